/* For arithmetic_tmpl.c: each semiring's product and sum, on vectors. The semiring is a constant wherever
 * these are inlined, so every switch folds away. */
#pragma once

#include <math.h>

#include "kernels/elementwise/vector_exp.h"
#include "kernels/products/contraction.h"
#include "kernels/products/words.h"

/* Subtracting zero keeps every value, -0 too, and compiles to nothing. */
TD_INLINE vector splat(lane_value x) { return x - (vector){0}; }

/* A sum in progress. Most semirings use `first` alone. A complex sum keeps the products with a's real and
 * imaginary parts apart, and log_sum_exp stands for first + log(1 + second). */
typedef struct {
    vector first, second;
} total;

TD_INLINE vector multiply_add(vector a, vector b, vector c) {
#if defined TD_IS_FLOAT || defined TD_IS_COMPLEX
    return td_fma(a, b, c);
#elif defined TD_IS_BOOL
    return (a & b) | c;
#else
    return a * b + c;
#endif
}

#ifdef TD_IS_FLOAT

/* td_vmax and td_vmin keep only their second operand's NaN. A lane of ones is a NaN. */
TD_INLINE vector with_nans_of(vector x, vector result) {
    return (vector)((vector_mask)result | (x != x)); // NOLINT(misc-redundant-expression)
}
TD_INLINE vector larger(vector x, vector y) { return with_nans_of(x, td_vmax(x, y)); }
TD_INLINE vector smaller(vector x, vector y) { return with_nans_of(x, td_vmin(x, y)); }

TD_INLINE total log_add_inline(total x, total y) {
    vector_mask x_leads = x.first > y.first;
    vector top = larger(x.first, y.first), bottom = td_vmin(x.first, y.first);
    vector gap = (vector)((vector_mask)(bottom - top) & (bottom != top)); /* 0 for equal infinities */
    const vector vanishing = splat(sizeof(lane_value) == sizeof(float) ? -87 : -708);
    vector ratio = (vector)((vector_mask)td_exp_in_range(td_vmax(gap, vanishing)) & (gap > vanishing));
    vector leading = td_select(x_leads, x.second, y.second),
           trailing = td_select(x_leads, y.second, x.second);
    return (total){top, multiply_add(trailing + 1, ratio, leading)};
}

__attribute__((noinline)) static total log_add(total x, total y) { return log_add_inline(x, y); }

__attribute__((noinline)) static vector log_value(total sum) {
    for (int i = 0; i < LANES; i++)
        if (sum.second[i] > 0)
            sum.first[i] += _Generic((lane_value)0, float : log1pf, double : log1p)(sum.second[i]);
    return sum.first;
}

#define ZERO_OF(semiring)                                                                                    \
    ((semiring) == TD_PLUS_TIMES || (semiring) == TD_MAX_TIMES ? 0                                           \
     : (semiring) == TD_MIN_PLUS                               ? INFINITY                                    \
                                                               : -INFINITY)
#define ONE_OF(semiring)                                                                                     \
    ((semiring) == TD_PLUS_TIMES || (semiring) == TD_MAX_TIMES ? 1                                           \
     : (semiring) == TD_MAX_MIN                                ? INFINITY                                    \
                                                               : -0.0F)

TD_INLINE total merge(td_semiring semiring, total x, total y) {
    switch (semiring) {
    case TD_PLUS_TIMES: return (total){x.first + y.first};
    case TD_MIN_PLUS: return (total){smaller(y.first, x.first)};
    case TD_LOG_SUM_EXP: return log_add(x, y);
    default: return (total){larger(y.first, x.first)};
    }
}

TD_INLINE total add_product(td_semiring semiring, total sum, total a, vector b) {
    switch (semiring) {
    case TD_PLUS_TIMES: return (total){multiply_add(a.first, b, sum.first)};
    case TD_LOG_SUM_EXP: return log_add_inline(sum, (total){a.first + b});
    case TD_MAX_TIMES: return merge(semiring, sum, (total){a.first * b});
    case TD_MAX_MIN: return merge(semiring, sum, (total){smaller(b, a.first)});
    default: return merge(semiring, sum, (total){a.first + b});
    }
}

/* For the semirings of max and min, where the product is known not to be NaN. */
TD_INLINE total add_number_product(td_semiring semiring, total sum, total a, vector b) {
    const vector product = semiring == TD_MAX_TIMES ? a.first * b
                           : semiring == TD_MAX_MIN ? td_vmin(a.first, b)
                                                    : a.first + b;
    return (total){semiring == TD_MIN_PLUS ? td_vmin(sum.first, product) : td_vmax(sum.first, product)};
}

TD_INLINE vector value_of(td_semiring semiring, total sum) {
    return semiring == TD_LOG_SUM_EXP ? log_value(sum) : sum.first;
}

#else /* the other dtypes have one semiring each */

#define ZERO_OF(semiring) 0
#define ONE_OF(semiring) 1
#define add_number_product add_product
#define UNUSED __attribute__((unused))

TD_INLINE total merge(UNUSED td_semiring semiring, total x, total y) {
#ifdef TD_IS_BOOL
    return (total){x.first | y.first};
#else
    return (total){x.first + y.first, x.second + y.second};
#endif
}

TD_INLINE total add_product(UNUSED td_semiring semiring, total sum, total a, vector b) {
    sum.first = multiply_add(a.first, b, sum.first);
#ifdef TD_IS_COMPLEX
    sum.second = multiply_add(a.second, b, sum.second);
#endif
    return sum;
}

TD_INLINE vector value_of(UNUSED td_semiring semiring, total sum) {
#ifdef TD_IS_COMPLEX
    vector signs = {0};
    for (int i = 0; i < 2 * LANES; i++) signs[i] = i % 2 ? 1 : -1;
    return multiply_add(td_swap_pairs(sum.second), signs, sum.first);
#else
    return sum.first;
#endif
}

#endif

TD_INLINE total empty_total(__attribute__((unused)) td_semiring semiring) {
    return (total){splat(ZERO_OF(semiring))};
}

/* The left factor as add_product takes it: one word in every lane, or a vector of words. */
#ifdef TD_IS_COMPLEX
TD_INLINE total factor_everywhere(const word *a) {
    return (total){splat(((const lane_value *)a)[0]), splat(((const lane_value *)a)[1])};
}
TD_INLINE total factors(vector a) {
#if defined __AVX2__ && defined TD_IS_COMPLEX64
    return (total){TD_X86(moveldup_ps)(a), TD_X86(movehdup_ps)(a)};
#elif defined __AVX2__
    return (total){TD_X86(unpacklo_pd)(a, a), TD_X86(unpackhi_pd)(a, a)};
#elif defined TD_IS_COMPLEX64
    return (total){{a[0], a[0], a[2], a[2]}, {a[1], a[1], a[3], a[3]}};
#else
    return (total){splat(a[0]), splat(a[1])};
#endif
}
#else
TD_INLINE total factor_everywhere(const word *a) { return (total){splat(*a)}; }
TD_INLINE total factors(vector a) { return (total){a}; }
#endif

/* Brings the bytes from `bytes` to twice that to the front. */
TD_INLINE vector upper_half(vector v, size_t bytes) {
    td_u64v q = (td_u64v)v;
#if TD_VECTOR_BYTES == 64
    if (bytes >= 8)
        return (vector)_mm512_permutexvar_epi64((__m512i)((td_u64v){0, 1, 2, 3, 4, 5, 6, 7} ^ bytes / 8),
                                                (__m512i)q);
#elif TD_VECTOR_BYTES == 32
    if (bytes == 16) return (vector)(td_u64v){q[2], q[3], q[0], q[1]};
    if (bytes == 8) return (vector)(td_u64v){q[1], q[0], q[3], q[2]};
#else
    if (bytes == 8) return (vector)(td_u64v){q[1], q[0]};
#endif
    return (vector)(q >> (8 * bytes % 64));
}

/* The sum of all lanes, in the first word. */
TD_INLINE total fold(td_semiring semiring, total sum) {
#pragma GCC unroll 5
    for (size_t bytes = TD_VECTOR_BYTES / 2; bytes >= sizeof(word); bytes /= 2)
        sum = merge(semiring, sum, (total){upper_half(sum.first, bytes), upper_half(sum.second, bytes)});
    return sum;
}

/* `few` is 0 for a whole vector, else the number of words. */
TD_INLINE void deliver(td_semiring semiring, word *c, total sum, bool accumulate, int few) {
    if (accumulate) sum = merge(semiring, sum, (total){few ? load_few(c, few) : load(c)});
    if (few)
        store_few(c, value_of(semiring, sum), few);
    else
        store(c, value_of(semiring, sum));
}
