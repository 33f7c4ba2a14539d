/* Moving elements between layouts: the copy behind transposes, slices, broadcasts and dense replies. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

/* The two have one dtype and one shape, any strides, and do not overlap. */
void td_copy(td_runtime *runtime, const td_view *to, const td_view *from);

/* The same on the calling thread, for use inside a tile. */
void td_copy_serial(const td_view *to, const td_view *from);

/* td_copy_serial for one piece of a result of `whole_bytes`, which bypasses the cache if the whole would. */
void td_copy_piece(const td_view *to, const td_view *from, size_t whole_bytes);

/* A view with the dtype and shape of `like` that holds one element everywhere; for NULL, zero. */
void td_view_repeat(td_view *view, const td_view *like, const void *element);

/* Sets every element to the given one, or for NULL to zero. */
void td_fill(td_runtime *runtime, const td_view *to, const void *element);

/* The view itself if it is row-major, else a row-major copy in borrowed memory. */
td_view td_dense(td_runtime *runtime, const td_view *view);
