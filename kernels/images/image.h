/* Images have the shape [batch, channels, spatial...]. Kernels compute on them with the channels innermost,
 * in float32 or float64; other layouts and dtypes are converted on the way in and out. */
#pragma once

#include "kernels/layout/channels.h"
#include "kernels/runtime.h"

/* Channel c of pixel p, counted through the whole batch, is element p * pitch + c. */
typedef struct {
    char *data;
    td_dtype dtype;
    int64_t batch, channels, pitch;
} td_image;

/* float32 where that holds every value of the dtype, else float64. */
static inline td_dtype td_image_dtype(td_dtype dtype) {
    return dtype == TD_FLOAT32 || td_element_size(dtype) <= 2 ? TD_FLOAT32 : TD_FLOAT64;
}

/* A row-major view in that dtype: the view itself, or a copy in borrowed memory. */
td_view td_dense_as(td_runtime *runtime, const td_view *view, td_dtype dtype);

/* Reads the view where it lies if it can. */
td_image td_read_image(td_runtime *runtime, const td_view *view);

/* Where to compute a dense output with the channels innermost, and the step that then delivers it. */
td_image td_begin_image(td_runtime *runtime, const td_view *output);
void td_end_image(td_runtime *runtime, const td_image *image, const td_view *output);

/* Between two views of one shape; `to` is row-major. */
void td_convert(td_runtime *runtime, const td_view *to, const td_view *from);

/* The least multiple of `unit` that cuts `count` into as few blocks as `most` does. */
static inline int64_t td_even_block(int64_t count, int64_t most, int64_t unit) {
    const int64_t units = td_ceil_div(count, unit);
    return td_ceil_div(units, td_ceil_div(units, td_max(most / unit, 1))) * unit;
}

/* How many of `count` items, each of that cost, make a tile. */
int64_t td_items_per_tile(int64_t count, double nanoseconds);
