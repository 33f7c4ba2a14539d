/* Results that are put together from pieces. Each `out` is row-major, and is written a slab at a time, so
 * that narrow pieces meet in the cache. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

/* Input i starts at index starts[i] of the axis, and starts[count] is the output's extent. What lies before
 * starts[0] is left as it is. */
void td_concatenate(td_runtime *runtime, const td_view *out, const td_view *inputs, int count, int axis,
                    const int64_t *starts);

/* Along one axis, source index i lands on first + i * step. What lands outside the output is dropped. */
typedef struct {
    int64_t first;
    uint64_t step;
} td_placement;

/* The rest of the output gets `element`, or for NULL zero. */
void td_pad(td_runtime *runtime, const td_view *out, const td_view *source, const td_placement *placements,
            const void *element);

/* Keeps, of each matrix, the diagonal where column - row is `k` and what is below it or, for `upper`, above.
 */
void td_triangle(td_runtime *runtime, const td_view *out, const td_view *source, int64_t k, bool upper);

/* Each element becomes its own index along the axis. */
void td_iota(td_runtime *runtime, const td_view *out, int axis);
