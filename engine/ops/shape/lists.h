/* Checks on lists in a config, shared by the shape and the indexing ops. */
#pragma once

#include "engine/ops/op.h"

static inline td_phrase td_ints_text(td_ints list) { return td_list_text(list.count, list.items); }

static inline td_status td_require_same_length(const td_call *call, const char *key, td_ints list,
                                               const char *other_key, td_ints other) {
    if (list.count == other.count) return TD_OK;
    return td_fail(call->error, TD_INVALID_CONFIG,
                   "%s has %d entries and %s has %d; they must be equally long", key, list.count, other_key,
                   other.count);
}

static inline td_status td_require_one_per_axis(const td_call *call, const char *key, td_ints list,
                                                const td_view *view) {
    if (list.count == view->rank) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH, "%s %s needs one entry for each axis of shape %s", key,
                   td_ints_text(list).text, td_shape_text(view).text);
}
