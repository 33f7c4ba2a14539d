/* What the indexing ops share. */
#pragma once

#include "engine/ops/shape/lists.h"
#include "kernels/indexing/walk.h"
#include "kernels/layout/slab.h"

extern const char *const td_combine_choices[];

#define TD_COMBINE_KEY(config_type)                                                                          \
    {                                                                                                        \
        "combine", TD_KEY_CHOICE, offsetof(config_type, combine),                                            \
            .fallback = TD_COMBINE_ADD, .choices = td_combine_choices,                                       \
            .doc = "How an update meets the element that is there. Bool has no add or mul, and complex no "  \
                   "min or max; in min and max a NaN wins. Sums and products of floats are as accurate as "  \
                   "reduce_sum and reduce_prod."                                                             \
    }

#define TD_IN_PLACE_DOC                                                                                      \
    "Stored back to the name of its first input, which nothing else holds, it costs only the update."

/* shape_mismatch unless a window of these sizes fits inside input 0. */
td_status td_check_window(const td_call *call, const char *name, td_ints sizes);

/* unsupported_dtype if input 0 has no such arithmetic. */
td_status td_check_combine(const td_call *call, td_combine combine);

/* A private row-major int64 copy of an index input, which must hold whole numbers. */
td_status td_read_starts(const td_call *call, int input, td_view *starts);

/* The same, for indices that must lie inside an axis of input 0. */
td_status td_read_indices(const td_call *call, int input, int axis, td_view *indices);

/* The view, or a row-major copy where reading `elements` of it in row-major order would waste more than that.
 */
td_view td_readable(const td_call *call, const td_view *view, int64_t elements);

/* With call->undo: saves the part of a box that lies inside output 0. */
td_status td_save_box(const td_call *call, td_box box);

/* Makes output 0 equal to input 0, unless it is the same memory. */
void td_start_update(const td_call *call);

/* The cost of moving `data` to or from `lookups` places in a table, however large that is. */
double td_indexing_cost(const td_view *data, int64_t lookups);

/* The cost of reading an index input, with that of the call. */
static inline double td_read_indices_cost(const td_view *indices) {
    return 100 + (double)td_view_count(indices);
}
