/* The loops whose results are exact, against their definitions. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/elementwise/blocks.h"
#include "tests/kernels/elementwise/tensors.h"

TestSuite(loops, .timeout = 300);

#define SLOPE 0.25

static int bits_of(td_dtype dtype) { return dtype == TD_BOOL ? 1 : 8 * (int)td_element_size(dtype); }

static long double wrapped(td_dtype dtype, uint64_t x) {
    const int spare = 64 - bits_of(dtype);
    if (td_dtype_in(dtype, TD_SET_SIGNED)) return (int64_t)(x << spare) >> spare;
    return x << spare >> spare;
}

static uint64_t integer_power(uint64_t base, uint64_t exponent) {
    uint64_t power = 1;
    for (int bit = 63; bit >= 0; bit--) power *= power * (exponent >> bit & 1 ? base : 1);
    return power;
}

static __int128 floor_quotient(__int128 a, __int128 b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

static __int128 integer_reference(td_function function, __int128 a, __int128 b, __int128 c) {
    const int places = b < 0 || b > 64 ? 64 : (int)b;
    switch (function) {
    case TD_FN_NEG: return -a;
    case TD_FN_ABS: return a < 0 ? -a : a;
    case TD_FN_SIGN: return (a > 0) - (a < 0);
    case TD_FN_CONJ:
    case TD_FN_REAL: return a;
    case TD_FN_IMAG: return 0;
    case TD_FN_RELU: return a < 0 ? 0 : a;
    case TD_FN_NOT: return ~a;
    case TD_FN_ADD: return a + b;
    case TD_FN_SUB: return a - b;
    case TD_FN_MUL: return (__int128)((unsigned __int128)a * (unsigned __int128)b);
    case TD_FN_DIV: return a / b;
    case TD_FN_REM: return a % b;
    case TD_FN_FLOOR_DIVIDE: return floor_quotient(a, b);
    case TD_FN_REMAINDER: return a - floor_quotient(a, b) * b;
    case TD_FN_POW: return integer_power((uint64_t)a, (uint64_t)b);
    case TD_FN_MAXIMUM: return a > b ? a : b;
    case TD_FN_MINIMUM: return a < b ? a : b;
    case TD_FN_AND: return a & b;
    case TD_FN_OR: return a | b;
    case TD_FN_XOR: return a ^ b;
    case TD_FN_LEFT_SHIFT: return (__int128)((unsigned __int128)a << places);
    case TD_FN_RIGHT_SHIFT: return a >> places;
    case TD_FN_CLAMP: return a > c || b > c ? c : a < b ? b : a;
    default: abort();
    }
}

static long double larger(long double a, long double b) {
    if (isnan(a) || isnan(b)) return NAN;
    return a > b || (a == b && signbit(b)) ? a : b;
}

static double python_remainder(double a, double b) {
    const double rest = fmod(a, b);
    return rest == 0 ? copysign(0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

/* A quotient too large to have a fraction is the rounded one. */
static long double floored(td_dtype computed, double a, double b) {
    const long double quotient = computed == TD_FLOAT64 ? a / b : (float)a / (float)b;
    if (a == 0 || isinf(b) || !(fabsl(quotient) <= (computed == TD_FLOAT64 ? 0x1p53 : 0x1p24)))
        return quotient;
    const long double rest = fmod(a, b), truncated = fabsl(rintl((a - rest) / b));
    return (a < 0) == (b < 0) ? truncated : -truncated - (rest != 0);
}

/* For the half types, it lengthens a step until it shows. */
static long double next_value(td_dtype dtype, double a, double b) {
    if (dtype == TD_FLOAT64) return nextafter(a, b);
    if (dtype == TD_FLOAT32) return nextafterf((float)a, (float)b);
    if (isnan(a) || isnan(b) || a == b) return isnan(a) ? a : b;
    if (isinf(a)) return copysign(dtype == TD_FLOAT16 ? 65504 : 0x1.fep127, a);
    long double step = fmaxl(fabs(a) * 0x1p-14, 0x1p-140) * (b > a ? 1 : -1);
    while (rounded_to(dtype, a + step) == a) step *= 1.25;
    return a + step;
}

/* A long double would round a float64 result twice. A double has enough digits for the narrower ones. */
static long double float_reference(td_function function, td_dtype dtype, double a, double b, double c) {
    switch (function) {
    case TD_FN_NEG: return -a;
    case TD_FN_ABS: return fabs(a);
    case TD_FN_SIGN: return a > 0 ? 1 : a < 0 ? -1 : a;
    case TD_FN_CONJ:
    case TD_FN_REAL: return a;
    case TD_FN_IMAG: return 0;
    case TD_FN_SQRT: return sqrt(a);
    case TD_FN_FLOOR: return floor(a);
    case TD_FN_CEIL: return ceil(a);
    case TD_FN_TRUNC: return trunc(a);
    case TD_FN_ROUND: return rint(a);
    case TD_FN_RELU: return a < 0 ? 0 : a;
    case TD_FN_LEAKY_RELU: return a < 0 ? SLOPE * a : a;
    case TD_FN_IS_NAN: return isnan(a) != 0;
    case TD_FN_IS_INF: return isinf(a) != 0;
    case TD_FN_IS_FINITE: return isfinite(a) != 0;
    case TD_FN_SIGNBIT: return signbit(a) != 0;
    case TD_FN_ADD: return a + b;
    case TD_FN_SUB: return a - b;
    case TD_FN_MUL: return a * b;
    case TD_FN_DIV: return a / b;
    case TD_FN_REM: return fmod(a, b);
    case TD_FN_FLOOR_DIVIDE: return floored(dtype == TD_FLOAT64 ? dtype : TD_FLOAT32, a, b);
    case TD_FN_REMAINDER: return python_remainder(a, b);
    case TD_FN_COPYSIGN: return copysign(a, b);
    case TD_FN_NEXTAFTER: return next_value(dtype, a, b);
    case TD_FN_MAXIMUM: return larger(a, b);
    case TD_FN_MINIMUM: return -larger(-a, -b);
    case TD_FN_CLAMP: return -larger(-larger(a, b), -c);
    default: abort();
    }
}

static exact_number reference(td_function function, td_dtype dtype, const exact_number x[3]) {
    const long double a = creall(x[0]), b = creall(x[1]), c = creall(x[2]);
    switch (function) {
    case TD_FN_EQ: return x[0] == x[1];
    case TD_FN_NE: return x[0] != x[1];
    case TD_FN_LT: return a < b;
    case TD_FN_LE: return a <= b;
    case TD_FN_GT: return a > b;
    case TD_FN_GE: return a >= b;
    case TD_FN_SELECT: return x[0] != 0 ? x[1] : x[2];
    case TD_FN_COMPLEX: return __builtin_complex(a, b);
    default: break;
    }
    if (td_dtype_in(dtype, TD_SET_FLOAT))
        return rounded_to(dtype, float_reference(function, dtype, (double)a, (double)b, (double)c));
    return wrapped(dtype, (uint64_t)integer_reference(function, (__int128)a, (__int128)b, (__int128)c));
}

/* Moves an integer's second operand into the function's domain. */
static void admit(td_function function, const td_view *b) {
    const int64_t size = (int64_t)td_element_size(b->dtype);
    for (int64_t i = 0; i < b->shape[0]; i++) {
        const long double value = creall(element(b, i));
        if (function == TD_FN_POW && value < 0) b->data[(i + 1) * size - 1] &= 0x7f;
        if (function >= TD_FN_DIV && function <= TD_FN_REMAINDER && function != TD_FN_POW && value == 0)
            b->data[i * size] = 7;
    }
}

static bool is_same_number(exact_number a, exact_number b) {
    return is_same(creall(a), creall(b)) && is_same(cimagl(a), cimagl(b));
}

enum { LEFT, RIGHT, NEITHER }; /* which operand is a scalar */

static void check(td_function function, td_dtype dtype, int64_t count, int scalar, uint64_t *seed) {
    td_view inputs[3], output = new_tensor(td_function_dtype(function, dtype), 1, &count);
    for (int i = 0; i < 3; i++) {
        const bool predicate = function == TD_FN_SELECT && i == 0;
        inputs[i] = new_tensor(predicate ? (td_dtype)(count % TD_DTYPE_COUNT) : dtype, 1, &count);
        fill_tensor(&inputs[i], seed);
    }
    if (td_dtype_in(dtype, TD_SET_INT)) admit(function, &inputs[1]);
    if (scalar != NEITHER) inputs[scalar].strides[0] = 0;
    td_loop loop = td_function_loop(function, dtype);
    loop.parameters[0] = SLOPE;
    if (map_one(loop, td_function_arity(function), inputs, &output) != -1)
        cr_assert_fail("function %d refused", function);
    for (int64_t i = 0; i < count; i++) {
        const exact_number x[] = {element(&inputs[0], scalar == LEFT ? 0 : i),
                                  element(&inputs[1], scalar == RIGHT ? 0 : i), element(&inputs[2], i)};
        const exact_number expected = reference(function, dtype, x), got = element(&output, i);
        if (!is_same_number(got, expected))
            cr_assert_fail("function %d, %s, %s: (%La, %La, %La) gave %La, not %La", function,
                           td_dtype_text(dtype), td_isa_text(td_isa_active), creall(x[0]), creall(x[1]),
                           creall(x[2]), creall(got), creall(expected));
    }
    for (int i = 0; i < 3; i++) free(inputs[i].data);
    free(output.data);
}

Test(loops, every_exact_function_in_every_dtype_and_tail) {
    enum { ORDERED = TD_SET_REAL | TD_SET_BOOL, BITS = TD_SET_INT | TD_SET_BOOL };
    static const td_dtype_set dtypes[TD_FN_COUNT] = {
        [TD_FN_NEG... TD_FN_IMAG] = TD_SET_REAL,
        [TD_FN_SQRT] = TD_SET_FLOAT,
        [TD_FN_FLOOR... TD_FN_ROUND] = TD_SET_FLOAT,
        [TD_FN_RELU] = TD_SET_REAL,
        [TD_FN_LEAKY_RELU] = TD_SET_FLOAT,
        [TD_FN_IS_NAN... TD_FN_SIGNBIT] = TD_SET_FLOAT,
        [TD_FN_NOT] = BITS,
        [TD_FN_ADD... TD_FN_DIV] = TD_SET_REAL,
        [TD_FN_POW] = TD_SET_INT,
        [TD_FN_REM... TD_FN_REMAINDER] = TD_SET_REAL,
        [TD_FN_COPYSIGN... TD_FN_NEXTAFTER] = TD_SET_FLOAT,
        [TD_FN_LEFT_SHIFT... TD_FN_RIGHT_SHIFT] = TD_SET_INT,
        [TD_FN_MAXIMUM... TD_FN_MINIMUM] = ORDERED,
        [TD_FN_COMPLEX] = TD_SET_FLOAT & ~TD_SET_HALF,
        [TD_FN_AND... TD_FN_XOR] = BITS,
        [TD_FN_EQ... TD_FN_NE] = TD_SET_ALL,
        [TD_FN_LT... TD_FN_GE] = ORDERED,
        [TD_FN_SELECT] = TD_SET_ALL,
        [TD_FN_CLAMP] = TD_SET_REAL,
    };
    uint64_t seed = 1;
    FOR_EACH_ISA for (td_function function = 0; function < TD_FN_COUNT; function++) {
        for (td_dtype dtype = TD_BOOL; dtype <= TD_COMPLEX128; dtype++) {
            if (!td_dtype_in(dtype, dtypes[function])) continue;
            for (int64_t count = 0; count <= TD_LOOP_GRAIN + 1; count++)
                check(function, dtype, count, NEITHER, &seed);
            check(function, dtype, 2100, NEITHER, &seed);
        }
    }
}

/* Past one block, a scalar has loops of its own. Each round draws another. */
Test(loops, a_scalar_on_either_side) {
    uint64_t seed = 7;
    int loops = 0;
    FOR_EACH_ISA for (td_function function = 0; function < TD_FN_COUNT; function++) {
        for (td_dtype dtype = TD_BOOL; dtype <= TD_FLOAT64; dtype++) {
            if (td_dtype_in(dtype, TD_SET_HALF) || !td_function_loop(function, dtype).scalar_fns[LEFT])
                continue;
            const int64_t block = TD_LONG_BLOCK_BYTES / (int64_t)td_element_size(dtype);
            for (int round = 0; round < 6; round++, loops++)
                check(function, dtype, block + TD_LOOP_GRAIN + round / 2 * 31, round % 2, &seed);
        }
    }
    cr_assert_gt(loops, 0);
}

Test(loops, division_by_one_integer) {
    uint64_t seed = 5;
    FOR_EACH_ISA for (td_dtype dtype = TD_INT8; dtype <= TD_UINT64; dtype++) {
        static const td_function functions[] = {TD_FN_DIV, TD_FN_REM, TD_FN_FLOOR_DIVIDE, TD_FN_REMAINDER};
        for (int round = 0; round < 400; round++) check(functions[round % 4], dtype, 150, RIGHT, &seed);
    }
}

Test(loops, powers_with_one_integer_exponent) {
    const int64_t count = 150;
    uint64_t seed = 6;
    FOR_EACH_ISA for (td_dtype dtype = TD_INT8; dtype <= TD_UINT64; dtype++) {
        for (int round = 0; round < 50; round++) check(TD_FN_POW, dtype, count, RIGHT, &seed);
        td_view x = new_tensor(dtype, 1, &count), y = new_tensor(dtype, 1, &count);
        fill_tensor(&x, &seed);
        for (uint64_t exponent = 0; exponent < 18; exponent++) {
            map_one(td_function_loop(TD_FN_POW, dtype), 2, (td_view[]){x, {(char *)&exponent, dtype}}, &y);
            for (int64_t i = 0; i < count; i++) {
                const uint64_t base = (uint64_t)(__int128)creall(element(&x, i));
                if (element(&y, i) != wrapped(dtype, integer_power(base, exponent)))
                    cr_assert_fail("%s to the power of %d", td_dtype_text(dtype), (int)exponent);
            }
        }
        free(x.data), free(y.data);
    }
}

Test(loops, every_byte_by_every_divisor) {
    const int64_t count = 256;
    FOR_EACH_ISA for (int kind = 0; kind < 4; kind++) {
        const td_dtype dtype = kind % 2 ? TD_INT8 : TD_UINT8;
        td_view x = new_tensor(dtype, 1, &count), y = new_tensor(dtype, 1, &count);
        for (int i = 0; i < count; i++) x.data[i] = (char)i;
        for (int d = 1; d < count; d++) {
            map_one(td_function_loop(kind < 2 ? TD_FN_DIV : TD_FN_REM, dtype), 2,
                    (td_view[]){x, {x.data + d, dtype}}, &y);
            for (int i = 0; i < count; i++) {
                const int a = (int)creall(element(&x, i)), b = (int)creall(element(&x, d));
                if (y.data[i] != (char)(kind < 2 ? a / b : a % b))
                    cr_assert_fail("%d by %d, kind %d", a, b, kind);
            }
        }
        free(x.data), free(y.data);
    }
}

static exact_number converted(exact_number x, td_dtype from, td_dtype to) {
    const long double real = creall(x);
    if (to == TD_BOOL) return x != 0;
    if (td_dtype_in(to, TD_SET_FLOAT)) return rounded_to(to, real);
    if (td_dtype_in(to, TD_SET_COMPLEX))
        return __builtin_complex(rounded_to(td_dtype_part(to), real),
                                 rounded_to(td_dtype_part(to), cimagl(x)));
    if (!td_dtype_in(from, TD_SET_INEXACT)) return wrapped(to, (uint64_t)(__int128)real);
    const long double lowest = td_dtype_in(to, TD_SET_SIGNED) ? -ldexpl(1, bits_of(to) - 1) : 0;
    const long double highest = ldexpl(1, bits_of(to)) - 1 + lowest;
    return isnan(real) || fabsl(real) < 1 ? 0 : fminl(fmaxl(truncl(real), lowest), highest);
}

/* One large value sends its whole grain down the general path, so the quick one needs a stretch without any.
 */
static void keep_within_int32(const td_view *floats, int64_t count) {
    const int64_t size = (int64_t)td_element_size(floats->dtype);
    for (int64_t i = 0; i < count; i++)
        if (cabsl(element(floats, i)) >= 0x1p31) memset(floats->data + i * size, 0, (size_t)size);
}

Test(loops, every_conversion) {
    const int64_t count = 6007;
    uint64_t seed = 2;
    for (td_dtype from = TD_BOOL; from <= TD_COMPLEX128; from++) {
        td_view input = new_tensor(from, 1, &count);
        fill_tensor(&input, &seed);
        if (from == TD_FLOAT32 || from == TD_FLOAT64) keep_within_int32(&input, count / 2);
        FOR_EACH_ISA for (td_dtype to = TD_BOOL; to <= TD_COMPLEX128; to++) {
            td_view output = new_tensor(to, 1, &count);
            cr_assert_eq(map_one(td_convert_loop(from, to), 1, &input, &output), -1);
            for (int64_t i = 0; i < count; i++)
                if (!is_same_number(element(&output, i), converted(element(&input, i), from, to)))
                    cr_assert_fail("%s %La to %s gave %La at %s", td_dtype_text(from),
                                   creall(element(&input, i)), td_dtype_text(to), creall(element(&output, i)),
                                   td_isa_text(td_isa_active));
            free(output.data);
        }
        free(input.data);
    }
}

/* A special neighbour sends a whole vector down another path, which must give the same bits. */
Test(loops, no_result_depends_on_its_neighbours) {
    const int64_t count = 1000;
    uint64_t seed = 3;
    FOR_EACH_ISA for (td_dtype dtype = TD_FLOAT32; dtype <= TD_COMPLEX128; dtype++) {
        for (td_function function = 0; function < TD_FN_SELECT; function++) {
            const td_loop loop = td_function_loop(function, dtype);
            if (!loop.fn) continue;
            td_view inputs[] = {new_tensor(dtype, 1, &count), new_tensor(dtype, 1, &count)};
            td_view together = new_tensor(loop.result_dtype, 1, &count),
                    alone = new_tensor(loop.result_dtype, 1, &(int64_t){TD_LOOP_GRAIN});
            fill_tensor(&inputs[0], &seed);
            fill_tensor(&inputs[1], &seed);
            map_one(loop, td_function_arity(function), inputs, &together);
            for (int64_t i = 0; i < count; i++) {
                const int64_t offset = i * (int64_t)td_element_size(dtype);
                const td_view scalars[] = {{inputs[0].data + offset, dtype},
                                           {inputs[1].data + offset, dtype}};
                map_one(loop, td_function_arity(function), scalars, &alone);
                if (!is_same_number(element(&together, i), element(&alone, 0)))
                    cr_assert_fail("function %d, %s, %s, element %d", function, td_dtype_text(dtype),
                                   td_isa_text(td_isa_active), (int)i);
            }
            free(inputs[0].data), free(inputs[1].data), free(together.data), free(alone.data);
        }
    }
}
