/* A convolution as a product: a row for each output pixel, which holds the patch of input under its window,
 * times the filters. The patches are never built. For each tap, the microkernel is pointed to that tap's
 * channels in the image, or to zeros in the padding.
 *
 * A transposed convolution is one such product for each phase: the outputs that are a whole number of strides
 * apart, which all meet the same few taps. */
#pragma once

#include "kernels/images/conv.h"

void td_convolve_patches(td_runtime *runtime, const td_convolution *conv);

/* ---- The inner loop; sizes count elements ---- */

enum { TD_PATCH_MR = 6 };

/* A stretch of the depth that is contiguous in each row's patch, and in the filters. */
typedef struct {
    const void *pixels[TD_PATCH_MR];
    int64_t filter_row, length;
} td_patch_run;

/* MR rows, of which those from `count` on repeat the last, by one block of the depth. */
typedef struct {
    const td_patch_run *runs;
    int64_t run_count, first_channel; /* where every run starts from its pixels */
    const void *filters;
    int64_t panel;          /* from one panel of filters to the next */
    const int64_t *results; /* where each row starts */
    int count;
    bool accumulate;
    const td_finish *finish;
    uintptr_t ahead,
        ahead_step; /* bytes: from the filters to those to prefetch, and how many for each step */
} td_patch_rows;

typedef struct {
    /* That many columns, from one of the filters' and one of the result's on. */
    void (*multiply)(const td_patch_rows *rows, int64_t filter, int64_t column, int64_t count);
} td_patch_kernel;
