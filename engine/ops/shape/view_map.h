/* Ops whose result is a view: infer says where each output axis comes from, and one plan makes the strides.
 */
#pragma once

#include "engine/ops/op.h"

/* The part of a row that most shape ops share. */
#define TD_SHAPE_OP .inputs = TD_TAKES({"x"}), .outputs = TD_GIVES("y"), .dtypes = TD_SET_ALL

enum { TD_NO_AXIS = -1 };

/* Index i of an output axis is index start + i * step of input axis `source`, and index i of `twin`. */
typedef struct {
    int source, twin;
    int64_t start, step;
} td_view_axis;

/* Gives output 0 the input's dtype and `rank` axes of extent 1 that come from nowhere. */
td_status td_view_map_start(td_call *call, int64_t rank);

/* Makes an output axis the whole of an input axis, and returns it for further change. */
td_view_axis *td_view_map_take(td_call *call, int axis, int source);

/* Starts with the input as it is. */
td_status td_view_map_identity(td_call *call);

td_status td_view_map_plan(td_call *call);
