/* Packing and unpacking: between a block of a tensor of any layout, and the dense words that the arithmetic
 * works on. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Where the rows or the columns of a block lie in a tensor, in elements. The offsets are consecutive within
 * runs of `run`, and the first is number `phase` of its run. */
typedef struct {
    const int64_t *offsets;
    int count, run, phase;
} td_pattern;

static inline td_pattern td_pattern_part(td_pattern whole, int first, int count) {
    return (td_pattern){whole.offsets + first, count, whole.run, (whole.phase + first) % whole.run};
}

/* Word (i, j) of a block is at i * row_stride + j / NR * panel_stride + j % NR. A plain matrix is the case
 * where panel_stride is NR. */
typedef struct {
    /* Fills each row up to a whole vector with zeros. */
    void (*pack)(void *block, int64_t row_stride, int64_t panel_stride, const void *tensor,
                 const td_pattern *rows, const td_pattern *columns);
    /* From a plain matrix. Only elements that are words can go past the caches. */
    void (*unpack)(const void *block, int64_t row_stride, void *tensor, const td_pattern *rows,
                   const td_pattern *columns, bool non_temporal);
    /* For a block that has no gaps, in the tensor or in words, however short its rows are. */
    void (*pack_dense)(void *block, const void *tensor, int count);
    void (*unpack_dense)(const void *block, void *tensor, int count);
} td_pack_kernels;
