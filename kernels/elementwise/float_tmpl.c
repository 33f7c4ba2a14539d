/* The float functions whose results are exact, or nearly so from one or two IEEE 754 operations. */
#include <math.h>

#include "kernels/elementwise/batch.h"
#include "kernels/elementwise/ordered.h"

/* IEEE 754's maximum and minimum: NaN wins, and -0 is below +0. */
#ifdef __AVX512F__
#define EXTREME(a, b, choice)                                                                                \
    BY_WIDTH(_mm512_mask_range_ps(splat(NAN), _mm512_cmp_ps_mask(a, b, _CMP_ORD_Q), a, b, choice),           \
             _mm512_mask_range_pd(splat(NAN), _mm512_cmp_pd_mask(a, b, _CMP_ORD_Q), a, b, choice))
TD_INLINE vector larger(vector a, vector b) { return EXTREME(a, b, 5); }
TD_INLINE vector smaller(vector a, vector b) { return EXTREME(a, b, 4); }
#else
TD_INLINE vector larger(vector a, vector b) {
    return nan_where(nan_lanes(a) | nan_lanes(b),
                     (vector)((vector_mask)td_vmax(a, b) & (vector_mask)td_vmax(b, a)));
}
TD_INLINE vector smaller(vector a, vector b) {
    return nan_where(nan_lanes(a) | nan_lanes(b),
                     (vector)((vector_mask)td_vmin(a, b) | (vector_mask)td_vmin(b, a)));
}
#endif

/* fmod. While the quotient is small, the float one is at most 1 too large, and a fused multiply-add gives the
 * remainder exactly. */
TD_INLINE vector remainder_of(vector a, vector b) {
#ifdef __AVX2__
    vector dividend = td_vabs(a), divisor = td_vabs(b), quotient = round_down(dividend / divisor);
    if (!td_any(~((quotient < ALL_WHOLE) & (divisor < INFINITE)))) {
        vector rest = td_fma(-quotient, divisor, dividend);
        return or_sign(rest + keep(rest < 0, divisor), a);
    }
#endif
    elem rest[LANES];
    for (int i = 0; i < LANES; i++) rest[i] = BY_WIDTH(fmodf, fmod)(a[i], b[i]);
    return td_load(rest);
}

/* Python's %, from fmod. */
TD_INLINE vector with_sign_of_divisor(vector rest, vector b) {
    return with_sign(rest + keep((rest != 0) & ((rest < 0) ^ (b < 0)), b), b);
}

LOOP(is_nan) { return ne_loop(count, (const void *[]){operands[0], operands[0]}, result, NULL); }
#ifdef TD_PACKS_BYTES
LOOP(is_finite) {
    const elem_vector *xs = operands[0];
    COMPARE_ALL(td_vabs((vector)*xs++), splat(INFINITE), a < b)
    return true;
}
#else
UNARY(is_finite, elem, uint8_t, BY_WIDTH(fabsf, fabs)(a) < INFINITE)
#endif
VECTOR_UNARY(copy, a)
VECTOR_UNARY(zero, splat(0))
VECTOR_UNARY(neg, -a)
VECTOR_UNARY(abs, td_vabs(a))
VECTOR_UNARY(sign, td_select(td_vabs(a) > 0, or_sign(splat(1), a), a))
VECTOR_UNARY(sqrt, square_root(a))
VECTOR_UNARY(rsqrt, 1 / square_root(a))
VECTOR_UNARY(floor, round_down(a))
VECTOR_UNARY(ceil, -round_down(-a))
VECTOR_UNARY(round, nearest(a))
VECTOR_UNARY(relu, td_vmax(splat(0), a))
VECTOR_BINARY(add, a + b)
VECTOR_BINARY(sub, a - b)
VECTOR_BINARY(mul, (a * b))
VECTOR_BINARY(div, a / b)
RARE_BINARY(rem, remainder_of(a, b))
RARE_BINARY(remainder, with_sign_of_divisor(remainder_of(a, b), b))
VECTOR_BINARY(maximum, larger(a, b))
VECTOR_BINARY(minimum, smaller(a, b))

TWIN_LOOPS(leaky_relu) {
    const elem *xs = operands[0], slope = (elem)parameters[0];
    for (int64_t i = 0; i < count; i += BATCH_LANES) FOR_BATCH {
            const vector x = td_load(xs + i + k * LANES);
            put(streams, result + i + k * LANES, td_select(x < 0, slope * x, x));
        }
}

TWIN_LOOPS(clamp) {
    const elem *xs = operands[0], *lower = operands[1], *upper = operands[2];
    for (int64_t i = 0; i < count; i += LANES)
        put(streams, result + i, smaller(larger(td_load(xs + i), td_load(lower + i)), td_load(upper + i)));
}

LOOP(from_parts) {
    const elem *re = operands[0], *im = operands[1];
    elem *to = result;
    const int64_t padded = td_whole_grains(count);
    INDEPENDENT for (int64_t i = 0; i < padded; i++) {
        to[2 * i] = re[i];
        to[2 * i + 1] = im[i];
    }
    return true;
}

const td_loop_table TD_NAME(arithmetic_loops) = {{
    ORDERED_ENTRIES,
    UNORDERED_ENTRIES,
    [TD_FN_NEG] = TWINS(neg, LIGHT),
    [TD_FN_ABS] = TWINS(abs, LIGHT),
    [TD_FN_SIGN] = TWINS(sign, LIGHT),
    [TD_FN_CONJ] = TWINS(copy, LIGHT),
    [TD_FN_REAL] = TWINS(copy, LIGHT),
    [TD_FN_IMAG] = TWINS(zero, LIGHT),
    [TD_FN_SQRT] = TWINS(sqrt, 2 * LIGHT),
    [TD_FN_RSQRT] = TWINS(rsqrt, 3 * LIGHT),
    [TD_FN_FLOOR] = TWINS(floor, LIGHT),
    [TD_FN_CEIL] = TWINS(ceil, LIGHT),
    [TD_FN_ROUND] = TWINS(round, LIGHT),
    [TD_FN_RELU] = TWINS(relu, LIGHT),
    [TD_FN_LEAKY_RELU] = TWINS(leaky_relu, LIGHT),
    [TD_FN_IS_NAN] = {is_nan_loop, LIGHT},
    [TD_FN_IS_FINITE] = {is_finite_loop, LIGHT},
    [TD_FN_ADD] = BINARY_ENTRY(add, LIGHT),
    [TD_FN_SUB] = BINARY_ENTRY(sub, LIGHT),
    [TD_FN_MUL] = BINARY_ENTRY(mul, LIGHT),
    [TD_FN_DIV] = BINARY_ENTRY(div, 2 * LIGHT),
    [TD_FN_REM] = {rem_loop, 20}, /* far less if quotients are small, far more if they are astronomical */
    [TD_FN_REMAINDER] = {remainder_loop, 20},
    [TD_FN_MAXIMUM] = BINARY_ENTRY(maximum, LIGHT),
    [TD_FN_MINIMUM] = BINARY_ENTRY(minimum, LIGHT),
    [TD_FN_COMPLEX] = {from_parts_loop, 2 * LIGHT},
    [TD_FN_CLAMP] = TWINS(clamp, 2 * LIGHT),
}};
