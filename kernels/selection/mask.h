/* Which elements are chosen. A mask is private, so its count stays true whatever becomes of the input. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

enum { TD_MASK_TILE = 1 << 16 };

/* In borrowed memory. */
typedef struct {
    const uint8_t *flags; /* 0 or 1 for each element, in row-major order */
    int64_t size, count;  /* of all the flags, and of those that are set */
    int64_t *before;      /* how many are set ahead of each tile */
} td_mask;

static inline int64_t td_mask_tiles(const td_mask *mask) { return td_ceil_div(mask->size, TD_MASK_TILE); }

/* The elements that are not zero. A NaN is one of them. */
td_mask td_mask_nonzero(td_runtime *runtime, const td_view *x);

/* The elements of a dense vector that do not equal the one before them. */
td_mask td_mask_changes(td_runtime *runtime, const td_view *x);

/* Writes the indices of each chosen element, taking the flags as a tensor of this shape. */
void td_mask_coordinates(td_runtime *runtime, const td_mask *mask, int rank, const int64_t *shape,
                         int64_t *out);

/* Their positions, and after them the mask's size, in borrowed memory. */
int64_t *td_mask_positions(td_runtime *runtime, const td_mask *mask);
