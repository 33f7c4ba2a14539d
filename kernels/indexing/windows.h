/* StableHLO's gather and scatter: a batch of windows into a table, each placed by a vector of start indices.
 */
#pragma once

#include "kernels/indexing/walk.h"

enum { TD_BATCH_AXIS = -1 };

/* `data` is a gather's result or a scatter's updates. Its batch axes are, in order, those of the start
 * indices apart from `vector_axis`. */
typedef struct {
    int table_axis[TD_MAX_RANK]; /* for each axis of the data, or TD_BATCH_AXIS */
    int64_t
        size[TD_MAX_RANK]; /* of the window on each axis of the table; 1 where the data has no such axis */
    int vector_axis;       /* the rank of the indices if every vector is one element */
    int vector_length;
    int started_axis[TD_MAX_RANK]; /* the axis of the table that each element of a vector is a start on */
} td_windows;

/* `starts` is private, row-major and int64. Neither table nor data is empty, and a window fits the table. */

/* Moves each window inside the table. */
void td_gather_windows(td_runtime *runtime, const td_windows *windows, const td_view *table,
                       const td_view *starts, const td_view *data);

/* Takes the index input itself. False as td_gather_in_one_pass is, and where a window would have to be moved.
 */
bool td_gather_windows_in_one_pass(td_runtime *runtime, const td_windows *windows, const td_view *table,
                                   const td_view *indices, const td_view *data);

/* Skips each element that falls outside the table, which is row-major. May overwrite the starts. */
void td_scatter_windows(td_runtime *runtime, const td_windows *windows, const td_view *table,
                        const td_view *starts, const td_view *data, td_combine combine);

/* A rough time for that on one core. Reads no data. */
double td_scatter_windows_nanoseconds(const td_windows *windows, const td_view *table, const td_view *starts,
                                      const td_view *data, td_combine combine);
