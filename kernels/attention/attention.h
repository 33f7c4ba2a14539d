/* softmax(scale q k' + mask) v, a block of keys at a time, so that the scores never leave the cache. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

/* All have the result's rank and batch extents, but that k and v may have fewer along the last batch axis, by
 * a whole factor. q and the result share a float dtype, and the others have its accumulator's. */
typedef struct {
    td_view q;      /* [..., queries, depth] */
    td_view k;      /* [..., keys, depth] */
    td_view v;      /* [..., keys, width] */
    td_view mask;   /* [..., queries, keys], or its data is NULL */
    td_view result; /* [..., queries, width], row-major and not empty */
    double scale;
    bool mask_hides; /* where the mask is -inf, the score is hidden_score whatever it was */
    double hidden_score;
    bool is_causal; /* query i sees the keys up to i + offset */
    int64_t offset;
    bool zeroes_nans; /* a row whose weights would be NaN has weights of 0 */
} td_attention;

/* The most that depth and width may be. */
enum { TD_LARGEST_HEAD = 1 << 30 };

void td_attend(td_runtime *runtime, const td_attention *attention);
