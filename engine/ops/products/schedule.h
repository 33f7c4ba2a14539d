/* The steps of an einsum, with the layout of every intermediate. */
#pragma once

#include "engine/ops/op.h"
#include "engine/ops/products/network.h"
#include "engine/ops/products/products.h"

/* The inputs are tensors 0 to input_count - 1, and step i makes the next one. Each is used once. */
typedef struct {
    int32_t sides[2]; /* the second is -1 where one tensor is summed by itself */
    size_t bytes;     /* of its result, if that is an intermediate */
    const td_product_plan *plan;
} td_einsum_step;

typedef struct {
    int step_count;
    td_einsum_step *steps;
    size_t peak_bytes; /* of intermediates held at once */
} td_schedule;

/* `network` has a label for every axis of the call's inputs and output. Without `joins` an order is found.
 * Sets call->nanoseconds. */
td_status td_make_schedule(td_call *call, td_semiring semiring, const td_network *network,
                           const td_join *joins, td_schedule *schedule);
