/* Moving elements between layouts: the copy behind transposes, slices, broadcasts and dense replies. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

/* The two have one dtype and one shape, any strides, and do not overlap. */
void td_copy(td_runtime *runtime, const td_view *to, const td_view *from);

/* The same on the calling thread, for use inside a tile. */
void td_copy_serial(const td_view *to, const td_view *from);

/* The view itself if it is row-major, else a row-major copy in borrowed memory. */
td_view td_dense(td_runtime *runtime, const td_view *view);
