/* The float functions whose results are exact, or nearly so from one or two IEEE 754 operations. */
#include <math.h>

#include "kernels/elementwise/batch.h"
#include "kernels/elementwise/ordered.h"

/* IEEE 754's maximum and minimum: NaN wins, and -0 is below +0. */
TD_INLINE vector larger(vector a, vector b) {
    return nan_where(nan_lanes(a) | nan_lanes(b), (vector)((mask)td_vmax(a, b) & (mask)td_vmax(b, a)));
}
TD_INLINE vector smaller(vector a, vector b) {
    return nan_where(nan_lanes(a) | nan_lanes(b), (vector)((mask)td_vmin(a, b) | (mask)td_vmin(b, a)));
}

TD_INLINE vector round_down(vector x) {
    vector whole = nearest(x);
    return whole - keep(whole > x, splat(1));
}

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

UNARY(copy, elem, elem, a)
UNARY(zero, elem, elem, 0)
UNARY(is_nan, elem, uint8_t, a != a)
UNARY(is_finite, elem, uint8_t, BY_WIDTH(fabsf, fabs)(a) < INFINITE)
VECTOR_UNARY(neg, -a)
VECTOR_UNARY(abs, td_vabs(a))
VECTOR_UNARY(sign, td_select(td_vabs(a) > 0, or_sign(splat(1), a), a))
VECTOR_UNARY(sqrt, square_root(a))
VECTOR_UNARY(rsqrt, 1 / square_root(a))
VECTOR_UNARY(floor, round_down(a))
VECTOR_UNARY(ceil, -round_down(-a))
VECTOR_UNARY(round, nearest(a))
VECTOR_UNARY(relu, td_vmax(splat(0), a))
VECTOR_UNARY(leaky_relu, td_select(a < 0, (elem)parameter *a, a))
VECTOR_BINARY(add, a + b)
VECTOR_BINARY(sub, a - b)
VECTOR_BINARY(mul, (a * b))
VECTOR_BINARY(div, a / b)
SERIAL_BINARY(rem, remainder_of(a, b))
VECTOR_BINARY(maximum, larger(a, b))
VECTOR_BINARY(minimum, smaller(a, b))

LOOP(clamp) {
    const elem *xs = operands[0], *lower = operands[1], *upper = operands[2];
    for (int64_t i = 0; i < count; i += LANES)
        td_store((elem *)result + i,
                 smaller(larger(td_load(xs + i), td_load(lower + i)), td_load(upper + i)));
    return true;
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
    [TD_FN_NEG] = {neg_loop, LIGHT},
    [TD_FN_ABS] = {abs_loop, LIGHT},
    [TD_FN_SIGN] = {sign_loop, LIGHT},
    [TD_FN_CONJ] = {copy_loop, LIGHT},
    [TD_FN_REAL] = {copy_loop, LIGHT},
    [TD_FN_IMAG] = {zero_loop, LIGHT},
    [TD_FN_SQRT] = {sqrt_loop, 2 * LIGHT},
    [TD_FN_RSQRT] = {rsqrt_loop, 3 * LIGHT},
    [TD_FN_FLOOR] = {floor_loop, LIGHT},
    [TD_FN_CEIL] = {ceil_loop, LIGHT},
    [TD_FN_ROUND] = {round_loop, LIGHT},
    [TD_FN_RELU] = {relu_loop, LIGHT},
    [TD_FN_LEAKY_RELU] = {leaky_relu_loop, LIGHT},
    [TD_FN_IS_NAN] = {is_nan_loop, LIGHT},
    [TD_FN_IS_FINITE] = {is_finite_loop, LIGHT},
    [TD_FN_ADD] = {add_loop, LIGHT},
    [TD_FN_SUB] = {sub_loop, LIGHT},
    [TD_FN_MUL] = {mul_loop, LIGHT},
    [TD_FN_DIV] = {div_loop, 2 * LIGHT},
    [TD_FN_REM] = {rem_loop, 20}, /* far less if quotients are small, far more if they are astronomical */
    [TD_FN_MAXIMUM] = {maximum_loop, LIGHT},
    [TD_FN_MINIMUM] = {minimum_loop, LIGHT},
    [TD_FN_COMPLEX] = {from_parts_loop, 2 * LIGHT},
    [TD_FN_CLAMP] = {clamp_loop, 2 * LIGHT},
}};
