/* Index inputs. They may lie in memory that a client is rewriting, so only a private copy is checked or used.
 */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

/* Stands for a fraction, an infinity or a NaN. Every other value saturates at -INT64_MAX and INT64_MAX. */
#define TD_NOT_AN_INDEX INT64_MIN

typedef struct {
    int64_t *values; /* row-major, in borrowed memory */
    int64_t
        refused; /* the position of the first TD_NOT_AN_INDEX, else of the first outside the range, else -1 */
} td_indices;

/* Takes any int or float dtype. The range includes both ends. */
td_indices td_indices_read(td_runtime *runtime, const td_view *view, int64_t lowest, int64_t highest);

/* On the calling thread, `count` values of a row-major view from position `first` on. False if one is
 * refused. */
bool td_indices_read_part(int64_t *to, const td_view *view, int64_t first, int64_t count, int64_t lowest,
                          int64_t highest);

/* The inner loop. False if a value is outside the range. */
typedef struct {
    bool (*read)(int64_t *to, const void *from, int64_t count, int64_t lowest, int64_t highest);
} td_index_reader;
