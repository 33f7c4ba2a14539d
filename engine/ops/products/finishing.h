/* What linear and quantized_matmul share: y = activation(product * scale + bias + residual). The terms
 * usually fit the product, and each tile then finishes itself. But they may broadcast it to a larger result.
 */
#pragma once

#include "engine/ops/products/finish.h"

typedef struct {
    td_finish_config finish;
} td_finishing_config;

extern const td_key td_finishing_keys[];

/* Each is NULL where it is left out. */
typedef struct {
    const td_view *scale, *bias, *residual;
} td_finish_terms;

static inline const td_view *td_optional_input(const td_call *call, int index) {
    return td_has_input(call, index) ? &call->inputs[index] : NULL;
}

/* For infer: broadcasts the output, which has the product's shape, with the terms. */
td_status td_broadcast_terms(td_call *call, td_finish_terms terms);

/* Whether it varies along its last axis at most. */
bool td_is_per_column(const td_view *term);

typedef struct {
    td_finish finish;     /* for the product's tiles; its result is where the product goes */
    const td_view *scale; /* for them too: for each column, or NULL */
    bool is_deferred;     /* the tiles leave everything to td_end_finishing */
    td_finish_terms terms;
    td_view product;
} td_finishing;

/* These two stand around the product, of whose view they need the shape and dtype. */
void td_begin_finishing(const td_call *call, td_finish_terms terms, const td_view *product,
                        td_finishing *self);
void td_end_finishing(const td_call *call, const td_finishing *self);
