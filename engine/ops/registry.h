/* All the ops, by name and in order. */
#pragma once

#include "engine/ops/op.h"

enum { TD_MAX_OPS = 256 };

typedef struct {
    const td_op *op;
    const char *family;
    int index;
    int named_inputs, required_inputs, allowed_inputs, output_count, key_count;
    bool has_indices;
} td_op_entry;

/* Call once, after td_hash_seed. */
void td_ops_register(bool with_debug_ops);

int td_op_count(void);
const td_op_entry *td_op_at(int index);
const td_op_entry *td_op_find(td_text name);

/* unknown_op, with the nearest of the ops and of what `nearest` has been offered already. */
td_status td_refuse_unknown_op(td_nearest nearest, td_error *error);

static inline const td_input *td_input_of(const td_op *op, int index) {
    return &op->inputs[op->inputs[0].variadic ? 0 : index];
}
