/* einsum's `equation` and `path`. */
#pragma once

#include "engine/ops/op.h"
#include "engine/ops/products/network.h"

/* The terms in characters, with TD_ELLIPSIS for "...". */
enum { TD_ELLIPSIS = -1 };
typedef struct {
    int operand_count;
    bool has_output; /* as term operand_count */
    int32_t *starts, *characters;
    int alphabet_size;
    int32_t *alphabet, *occurrences; /* the inputs' characters in order, and how often each stands there */
} td_equation;

/* Refuses what is wrong whatever the shapes. */
td_status td_parse_equation(td_call *call, td_text text, td_equation *equation);

/* Gives each axis of every input, and of the result, its label, and each label its extent. */
td_status td_bind_equation(td_call *call, const td_equation *equation, td_network *network);

/* Turns opt_einsum's positions in a shrinking list into input_count - 1 joins. */
td_status td_parse_path(td_call *call, td_ints path, td_join **joins);
