/* Reads the tensors of a .safetensors file as bindings that are not bound yet. Any thread. */
#pragma once

#include "server/store/store.h"

typedef struct {
    td_binding **items;
    size_t count;
} td_bindings;

/* Appends a binding named /PREFIX/key, or /key if the prefix is empty, for each tensor. */
td_status td_read_safetensors(int file, td_text prefix, td_bindings *bindings, td_error *error);

void td_bindings_clear(td_bindings *bindings);
