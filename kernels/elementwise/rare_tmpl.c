/* The float functions that are seldom used, and so built at one vector level and without streaming twins. */
#include "kernels/elementwise/batch.h"
#include "kernels/elementwise/inverse_erf.h"
#include "kernels/elementwise/library_math.h"
#include "kernels/elementwise/vector_exp.h"

/* The floor of the exact quotient. The rounded one may have gone up to a whole number, which shows in the
 * sign of the exact rest. */
TD_INLINE vector floor_quotient(vector a, vector b) {
    const vector whole = round_down(a / b);
    vector rest = a;
    for (int i = 0; i < LANES; i++) rest[i] = LIBRARY_NAME(fma)(-whole[i], b[i], a[i]);
    const vector_mask is_over = ((rest < 0) & (b > 0)) | ((rest > 0) & (b < 0));
    return whole - keep(is_over & (td_vabs(whole) <= 2 * ALL_WHOLE), splat(1));
}

TD_INLINE vector next_after(vector a, vector b) {
    const vector_bits step = (vector_bits)(((b > a) ^ (a > 0)) | 1), least = 1 + (vector_bits){0};
    const vector next = td_select(a == 0, or_sign((vector)least, b), (vector)((vector_bits)a + step));
    return nan_where(nan_lanes(a) | nan_lanes(b), td_select(a == b, b, next));
}

/* The exponential would magnify the rounding of the gap, so what that lost is put back. */
TD_INLINE vector log_add_exp(vector a, vector b) {
    const vector large = td_vmax(a, b), small = td_vmin(b, a), gap = keep(a != b, small - large);
    const vector part_of_large = small - gap,
                 lost = (small - (gap + part_of_large)) + (part_of_large - large);
    const vector e = td_exp(gap);
    return large + (library_log1p(e) + keep(td_vabs(lost) < 1, lost * e / (1 + e)));
}

/* lgamma itself writes to a global. Among its roots left of -1, a double's digits are too few for float64. */
static elem log_gamma(elem x) {
    int sign;
    return sizeof x == sizeof(double) && x < -1 && x > -28 ? (elem)lgammal_r(x, &sign)
                                                           : (elem)lgamma_r(x, &sign);
}

UNARY(is_inf, elem, uint8_t, LIBRARY_NAME(fabs)(a) == INFINITE)
UNARY(signbit, BY_WIDTH(int32_t, int64_t), uint8_t, a < 0)
RARE_UNARY(trunc, or_sign(round_down(td_vabs(a)), a))
RARE_UNARY(erfc, library_erfc(a))
RARE_UNARY(erfinv, inverse_erf(a))
CALLS(lgamma, log_gamma)
RARE_BINARY(floor_divide, floor_quotient(a, b))
RARE_BINARY(hypot, hypotenuse(a, b))
RARE_BINARY(logaddexp, log_add_exp(a, b))
RARE_BINARY(copysign, with_sign(a, b))
RARE_BINARY(nextafter, next_after(a, b))

const td_loop_table TD_NAME(rare_loops) = {{
    [TD_FN_IS_INF] = {is_inf_loop, LIGHT},
    [TD_FN_SIGNBIT] = {signbit_loop, LIGHT},
    [TD_FN_TRUNC] = {trunc_loop, LIGHT},
    [TD_FN_ERFC] = {erfc_loop, 8 * LIGHT},
    [TD_FN_ERFINV] = {erfinv_loop, 12 * LIGHT},
    [TD_FN_LGAMMA] = {lgamma_loop, 20},
    [TD_FN_FLOOR_DIVIDE] = {floor_divide_loop, 3 * LIGHT},
    [TD_FN_HYPOT] = {hypot_loop, 3 * LIGHT},
    [TD_FN_LOGADDEXP] = {logaddexp_loop, 12 * LIGHT},
    [TD_FN_COPYSIGN] = {copysign_loop, LIGHT},
    [TD_FN_NEXTAFTER] = {nextafter_loop, 2 * LIGHT},
}};
