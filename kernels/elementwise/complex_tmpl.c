/* Complex arithmetic and comparisons. */
#include <math.h>

#include "kernels/elementwise/complex_vector.h"

/* z / |z|. It is first scaled by its larger part, so that |z| neither overflows nor is subnormal. */
TD_INLINE pair direction(pair z) {
    vector x = td_vabs(z.re), y = td_vabs(z.im), large = td_vmax(x, y);
    pair unit = {z.re / large, z.im / large};
    vector size = square_root(unit.re * unit.re + unit.im * unit.im);
    unit = (pair){unit.re / size, unit.im / size};
    unit = select_pair((x == INFINITE) & (y < INFINITE), (pair){or_sign(splat(1), z.re), splat(0)}, unit);
    unit = select_pair((y == INFINITE) & (x < INFINITE), (pair){splat(0), or_sign(splat(1), z.im)}, unit);
    return select_pair((x == 0) & (y == 0), (pair){splat(0), splat(0)}, unit);
}

PAIR_UNARY(real, store_real, a.re)
PAIR_UNARY(imag, store_real, a.im)
PAIR_UNARY(abs, store_real, hypotenuse(a.re, a.im))
PAIR_UNARY(neg, store_pair, ((pair){-a.re, -a.im}))
PAIR_UNARY(conj, store_pair, ((pair){a.re, -a.im}))
PAIR_UNARY(sign, store_pair, direction(a))
PAIR_UNARY(round, store_pair, ((pair){nearest(a.re), nearest(a.im)}))
PAIR_BINARY(mul, product(a, b))
PAIR_BINARY(div, quotient(a, b))

BINARY(add_parts, part, part, a + b)
BINARY(sub_parts, part, part, a - b)
LOOP(add) { return add_parts_loop(2 * count, operands, result, NULL); }
LOOP(sub) { return sub_parts_loop(2 * count, operands, result, NULL); }

/* `re` and `im` index the parts of one element in the operands a and b. */
#define PREDICATE(name, arity, expression)                                                                   \
    LOOP(name) {                                                                                             \
        __attribute__((unused)) const part *a = operands[0], *b = operands[(arity)-1];                       \
        const int64_t padded = td_whole_grains(count);                                                       \
        INDEPENDENT for (int64_t i = 0; i < padded; i++) {                                                   \
            const int64_t re = 2 * i, im = re + 1;                                                           \
            ((uint8_t *)result)[i] = (expression);                                                           \
        }                                                                                                    \
        return true;                                                                                         \
    }

PREDICATE(is_nan, 1, (a[re] != a[re]) | (a[im] != a[im]))
PREDICATE(is_finite, 1, (BY_WIDTH(fabsf, fabs)(a[re]) < INFINITE) & (BY_WIDTH(fabsf, fabs)(a[im]) < INFINITE))
PREDICATE(is_inf, 1, (BY_WIDTH(fabsf, fabs)(a[re]) == INFINITE) | (BY_WIDTH(fabsf, fabs)(a[im]) == INFINITE))
PREDICATE(eq, 2, (a[re] == b[re]) & (a[im] == b[im]))
PREDICATE(ne, 2, (a[re] != b[re]) | (a[im] != b[im]))

LOOP(select) {
    const uint8_t *predicate = operands[0];
    const elem *choices[] = {operands[2], operands[1]};
    for (int64_t i = 0; i < count; i++)
        memmove((elem *)result + i, choices[predicate[i] != 0] + i, sizeof(elem));
    return true;
}

const td_loop_table TD_NAME(arithmetic_loops) = {{
    [TD_FN_NEG] = {neg_loop, LIGHT},
    [TD_FN_ABS] = {abs_loop, 2 * LIGHT},
    [TD_FN_SIGN] = {sign_loop, 4 * LIGHT},
    [TD_FN_CONJ] = {conj_loop, LIGHT},
    [TD_FN_REAL] = {real_loop, LIGHT},
    [TD_FN_IMAG] = {imag_loop, LIGHT},
    [TD_FN_ROUND] = {round_loop, LIGHT},
    [TD_FN_IS_NAN] = {is_nan_loop, LIGHT},
    [TD_FN_IS_INF] = {is_inf_loop, LIGHT},
    [TD_FN_IS_FINITE] = {is_finite_loop, LIGHT},
    [TD_FN_ADD] = {add_loop, LIGHT},
    [TD_FN_SUB] = {sub_loop, LIGHT},
    [TD_FN_MUL] = {mul_loop, LIGHT},
    [TD_FN_DIV] = {div_loop, 3 * LIGHT},
    [TD_FN_EQ] = {eq_loop, LIGHT},
    [TD_FN_NE] = {ne_loop, LIGHT},
    [TD_FN_SELECT] = {select_loop, 2 * LIGHT},
}};
