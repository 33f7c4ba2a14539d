/* What control flow asks of dtypes and shapes. They are checked ahead where they are known, and as it runs.
 */
#pragma once

#include "engine/run/execution.h"

td_status td_check_predicate(const td_ndarray *predicate, td_error *error);

/* The extent along axis 0 that a scan's sequences share. */
td_status td_scan_length(td_execution *execution, const td_node *scan, int64_t *length);

/* A body's output has the type that the node's output has so far: all of it for a carry, or all but axis 0.
 */
td_status td_check_body_output(const td_execution *execution, const td_node *loop, int index,
                               td_layout given);

/* The layout of `length` such results. */
td_status td_stack_layout(td_layout result, int64_t length, td_view *view, td_error *error);

/* Row `index` of a sequence, without references. `numbers` has room for twice its rank. */
td_ndarray td_slice_of(const td_ndarray *sequence, int64_t index, int64_t *numbers);

/* The dense layout of an elastic loop's output with one more piece. An empty one takes any shape. */
td_status td_appended_layout(td_layout pile, td_layout piece, int index, td_view *view, td_error *error);
