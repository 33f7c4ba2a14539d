/* For templates: scalar work that the lanes and the LAPACK path have in common. */
#pragma once

#include <float.h>
#include <math.h>

#include "kernels/linalg/job.h"
#include "kernels/template.h"

#ifdef TD_IS_COMPLEX
enum { PARTS = 2 };
#else
enum { PARTS = 1 };
#endif

#if defined TD_IS_FLOAT32 || defined TD_IS_COMPLEX64
#define PART_IS_FLOAT
#define PART_EPSILON FLT_EPSILON
typedef int32_t part_bits;
#else
#define PART_EPSILON DBL_EPSILON
typedef int64_t part_bits;
#endif

/* Without a branch, so that it vectorizes. */
static inline bool all_finite(const elem *run, int64_t count) {
    const part *parts = (const part *)run;
    part_bits any = 0;
    for (int64_t i = 0; i < count * PARTS; i++) any |= -(part_bits)(parts[i] * 0 != 0);
    return !any;
}

/* The product of a diagonal, with the exponent held apart so that only the final result can overflow. */
typedef struct {
    double re, im;
    int64_t exponent;
} scaled;

static inline scaled normalized(scaled x) {
    double size = PARTS == 2 ? fabs(x.re) / 2 + fabs(x.im) / 2 : fabs(x.re);
    if (__builtin_expect(size > 0x1p-400 && size < 0x1p400, 1) || !isfinite(size)) return x;
    int shift;
    frexp(fmax(fabs(x.re), fabs(x.im)), &shift);
    return (scaled){ldexp(x.re, -shift), ldexp(x.im, -shift), x.exponent + shift};
}

static inline scaled scaled_times(scaled x, double re, double im) {
    scaled y = normalized((scaled){re, im, x.exponent});
    if (PARTS == 1) return normalized((scaled){x.re * y.re, 0, y.exponent});
    return normalized((scaled){x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re, y.exponent});
}

/* Writes the outputs of det or slogdet. Adding 0 keeps the row swaps' sign off a zero. */
static inline void store_determinant(const td_linalg_job *job, int64_t index, scaled x) {
    part *first = td_job_output(job, 0, index);
    if (job->problem->kind == TD_LINALG_DET) {
        int shift = (int)td_max(td_min(x.exponent, 4096), -4096);
        first[0] = (part)(shift ? ldexp(x.re + 0, shift) : x.re + 0);
        if (PARTS == 2) first[1] = (part)(shift ? ldexp(x.im + 0, shift) : x.im + 0);
        return;
    }
    double size = PARTS == 2 ? hypot(x.re, x.im) : fabs(x.re);
    first[0] = (part)(size == 0 ? 0 : PARTS == 1 && size > 0 ? copysign(1, x.re) : x.re / size);
    if (PARTS == 2) first[1] = (part)(size == 0 ? 0 : x.im / size);
    *(part *)td_job_output(job, 1, index) = (part)(log(size) + (double)x.exponent * M_LN2);
}
