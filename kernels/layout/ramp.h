/* The inner loop of iota. */
#pragma once

#include <stdint.h>

typedef struct {
    /* Writes first, first + 1, ... Integers wrap, floats round once, and a bool is true from 1 on. */
    void (*write)(void *out, int64_t first, int32_t count);
} td_ramp;
