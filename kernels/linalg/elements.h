/* For templates: scalar work that the lanes and the LAPACK path have in common. */
#pragma once

#include <float.h>
#include <math.h>

#include "kernels/linalg/job.h"
#include "kernels/scaled.h"
#include "kernels/template.h"

#ifdef TD_IS_COMPLEX
enum { PARTS = 2 };
#else
enum { PARTS = 1 };
#endif

/* Elimination with pivots within a factor MODERATE of 1 loses nothing to the ends of the range. An estimate
 * of the condition number below SOUND_CONDITION is too far from 1 / PART_EPSILON to hide a singular matrix.
 */
#if defined TD_IS_FLOAT32 || defined TD_IS_COMPLEX64
#define PART_IS_FLOAT
#define PART_EPSILON FLT_EPSILON
#define PART_MAX FLT_MAX
#define MODERATE 0x1p40F
#define SOUND_CONDITION 0x1p18F
typedef int32_t part_bits;
#else
#define PART_EPSILON DBL_EPSILON
#define PART_MAX DBL_MAX
#define MODERATE 0x1p400
#define SOUND_CONDITION 0x1p36
typedef int64_t part_bits;
#endif

/* The bits that elements must leave free for the sums of a factorization to grow into. */
enum { HEADROOM = 24 };
#define ROOMY (PART_MAX / (1 << HEADROOM))

static inline part larger_part(elem x) {
    const part re = (part)fabs(__real__ x), im = (part)fabs(__imag__ x);
    return im > re || isnan(im) ? im : re;
}

static inline bool is_zero_or_within(elem x, part bound) {
    const part size = larger_part(x);
    return size == 0 || (size > 1 / bound && size < bound);
}

/* Times two to that power. */
static inline elem shifted(elem x, int shift) {
    for (int i = 0; shift && i < PARTS; i++) ((part *)&x)[i] = (part)ldexp(((part *)&x)[i], shift);
    return x;
}

/* If so, a pivot of zero did not come from an underflow. */
static inline bool has_moderate_elements(const td_stack *stack, int64_t index) {
    const elem *matrix = td_stack_at(stack, index);
    for (int64_t i = 0; i < stack->rows; i++)
        for (int64_t j = 0; j < stack->columns; j++)
            if (!is_zero_or_within(matrix[i * stack->row_stride + j * stack->column_stride], MODERATE))
                return false;
    return true;
}

/* Without a branch, so that it vectorizes. */
static inline bool all_finite(const elem *run, int64_t count) {
    const part *parts = (const part *)run;
    part_bits any = 0;
    for (int64_t i = 0; i < count * PARTS; i++) any |= -(part_bits)(parts[i] * 0 != 0);
    return !any;
}

/* Writes the outputs of det or slogdet. Adding 0 keeps the row swaps' sign off a zero. */
static inline void store_determinant(const td_linalg_job *job, int64_t index, td_scaled x) {
    part *first = td_job_output(job, 0, index);
    if (job->problem->kind == TD_LINALG_DET) {
        x.re += 0, x.im += 0;
        for (int which = 0; which < PARTS; which++) first[which] = (part)td_scaled_part(x, which);
        return;
    }
    double size = PARTS == 2 ? hypot(x.re, x.im) : fabs(x.re);
    first[0] = (part)(size == 0 ? 0 : PARTS == 1 && size > 0 ? copysign(1, x.re) : x.re / size);
    if (PARTS == 2) first[1] = (part)(size == 0 ? 0 : x.im / size);
    *(part *)td_job_output(job, 1, index) = (part)(log(size) + (double)x.exponent * M_LN2);
}
