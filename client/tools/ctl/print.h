/* Tensors and results on standard output. */
#pragma once

#include "tensord.h"

typedef struct {
    int precision; /* the most digits after the point */
    bool full;     /* no "..." in a large tensor */
} print_style;

/* As NumPy's print does. */
void print_tensor(const td_tensor *tensor, print_style style);

void print_json(const td_value *value);
void print_json_line(const td_value *value);
void print_json_outputs(const td_reply *reply, bool with_values);
void print_json_error(const td_reply *reply);
