/* The steps of an einsum, with the layout of every intermediate. */
#pragma once

#include "engine/ops/op.h"
#include "engine/ops/products/network.h"
#include "kernels/products/contract.h"

/* The inputs are tensors 0 to input_count - 1, and step i makes the next one. Each is used once. */
typedef struct {
    int32_t sides[2]; /* the second is -1 where one tensor is summed by itself */
    int64_t elements; /* of its result */
    int rank;
    int packed_columns; /* not 0 if input 1 is on the right and all its axes come first: its last one */
    td_product_axis *axes;
} td_einsum_step;

typedef struct {
    int step_count;
    td_einsum_step *steps;
    size_t peak_bytes; /* of intermediates held at once */
    double nanoseconds;
} td_schedule;

/* `network` has a label for every axis of the call's inputs and output. Without `joins` an order is found. */
td_status td_make_schedule(td_call *call, td_semiring semiring, const td_network *network,
                           const td_join *joins, td_schedule *schedule);
