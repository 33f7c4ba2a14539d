/* The functions of the half types that only look at bits. All others run in float32. */
#include "kernels/elementwise/loop.h"
#include "kernels/template.h"

enum { SIGN = 0x8000, MAGNITUDE = 0x7fff };
#ifdef TD_IS_FLOAT16
enum { INFINITE = 0x7c00 };
#else
enum { INFINITE = 0x7f80 };
#endif

/* Neighbouring values have neighbouring ranks, and both zeros have rank 0. */
static inline int rank_of(elem x) { return x & SIGN ? -(x & MAGNITUDE) : x; }

static inline elem next_after(elem a, elem b) {
    if ((a & MAGNITUDE) > INFINITE) return a;
    if ((b & MAGNITUDE) > INFINITE || rank_of(a) == rank_of(b)) return b;
    if (rank_of(a) == 0) return (b & SIGN) | 1;
    return (elem)((rank_of(b) > rank_of(a)) == (rank_of(a) > 0) ? a + 1 : a - 1);
}

UNARY(copy, elem, elem, a)
UNARY(zero, elem, elem, 0)
UNARY(neg, elem, elem, a ^ SIGN)
UNARY(abs, elem, elem, (a & MAGNITUDE))
UNARY(relu, elem, elem, a > SIGN && a <= (SIGN | INFINITE) ? 0 : a)
UNARY(is_nan, elem, uint8_t, (a & MAGNITUDE) > INFINITE)
UNARY(is_finite, elem, uint8_t, (a & MAGNITUDE) < INFINITE)
UNARY(is_inf, elem, uint8_t, (a & MAGNITUDE) == INFINITE)
UNARY(signbit, elem, uint8_t, a >> 15)
BINARY(copysign, elem, elem, (a & MAGNITUDE) | (b & SIGN))
BINARY(nextafter, elem, elem, next_after(a, b))
TERNARY(select, uint8_t, elem, a ? b : c)

const td_loop_table TD_NAME(arithmetic_loops) = {{
    [TD_FN_NEG] = {neg_loop, LIGHT},
    [TD_FN_ABS] = {abs_loop, LIGHT},
    [TD_FN_CONJ] = {copy_loop, LIGHT},
    [TD_FN_REAL] = {copy_loop, LIGHT},
    [TD_FN_IMAG] = {zero_loop, LIGHT},
    [TD_FN_RELU] = {relu_loop, LIGHT},
    [TD_FN_IS_NAN] = {is_nan_loop, LIGHT},
    [TD_FN_IS_FINITE] = {is_finite_loop, LIGHT},
    [TD_FN_IS_INF] = {is_inf_loop, LIGHT},
    [TD_FN_SIGNBIT] = {signbit_loop, LIGHT},
    [TD_FN_COPYSIGN] = {copysign_loop, LIGHT},
    [TD_FN_NEXTAFTER] = {nextafter_loop, 4 * LIGHT},
    [TD_FN_SELECT] = {select_loop, LIGHT},
}};
