/* A runtime on the calling thread, so that steps which are written with tiles can also run inside a tile. */
#pragma once

#include "kernels/runtime.h"

enum { TD_SERIAL_ALIGNMENT = 64 };

typedef struct {
    td_runtime runtime;
    char *free, *end;
} td_serial_runtime;

/* It lends out `memory`, which is aligned, as a stack: giving a block back also gives back the later ones. */
td_serial_runtime td_serial_runtime_on(void *memory, size_t bytes);
