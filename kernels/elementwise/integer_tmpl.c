/* Arithmetic and logic on the integers and bool. A loop that ignores the sign is built only for the unsigned
 * dtypes. */
#include "kernels/elementwise/ordered.h"

static inline elem larger(elem a, elem b) { return (elem)(a > b ? a : b); }
static inline elem smaller(elem a, elem b) { return (elem)(a < b ? a : b); }

LIGHT_BINARY(maximum, elem, larger(a, b))
LIGHT_BINARY(minimum, elem, smaller(a, b))

#ifndef TD_IS_SIGNED
LIGHT_BINARY(bit_and, elem, (a & b))
LIGHT_BINARY(bit_or, elem, a | b)
LIGHT_BINARY(bit_xor, elem, a ^ b)
#endif

#ifdef TD_IS_BOOL
UNARY(bit_not, elem, elem, a == 0)
#else
#include "kernels/elementwise/one_divisor.h"

#define WIDTH (8 * sizeof(elem))

#ifdef TD_IS_UNSIGNED
UNARY(bit_not, elem, elem, ~a)
UNARY(copy, elem, elem, a)
UNARY(zero, elem, elem, 0)
UNARY(neg, elem, elem, -widen(a))
LIGHT_BINARY(add, elem, widen(a) + widen(b))
LIGHT_BINARY(sub, elem, widen(a) - widen(b))
#if defined TD_IS_INT8 || defined TD_IS_UINT8
/* No vector multiplies bytes. Taking them in pairs spares the compiler's shuffles. */
TD_INLINE void multiply_bytes(const elem *as, td_u16v b, elem *result) {
    td_u16v a;
    memcpy(&a, as, sizeof a);
    const td_u16v products = (a * b & 0xff) | (a >> 8) * (b & 0xff00);
    memcpy(result, &products, sizeof products);
}

LOOP(mul) {
    const elem *as = operands[0], *bs = operands[1];
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; i += TD_VECTOR_BYTES) {
        td_u16v b;
        memcpy(&b, bs + i, sizeof b);
        multiply_bytes(as + i, b, (elem *)result + i);
    }
    return true;
}

SCALAR_LOOPS(mul) {
    (void)is_left;
    const td_u16v spread = (uint16_t)((uint8_t)scalar * 0x101) + (td_u16v){0};
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; i += TD_VECTOR_BYTES) multiply_bytes(xs + i, spread, (elem *)result + i);
}
#else
LIGHT_BINARY(mul, elem, widen(a) * widen(b))
#endif
UNARY(sign, elem, elem, a != 0)
BINARY(left_shift, elem, elem, b < WIDTH ? widen(a) << (b & (WIDTH - 1)) : 0)
BINARY(right_shift, elem, elem, b < WIDTH ? a >> (b & (WIDTH - 1)) : 0)
#define abs_loop copy_loop
#define relu_loop copy_loop
#else
UNARY(abs, elem, elem, a < 0 ? -widen(a) : widen(a))
UNARY(sign, elem, elem, smaller(larger(a, -1), 1))
UNARY(relu, elem, elem, larger(a, 0))
BINARY(right_shift, elem, elem, a >> (widen(b) < WIDTH ? widen(b) : WIDTH - 1))
#endif
TERNARY(clamp, elem, elem, smaller(larger(a, b), c))

/* Only floats have a vector division. With a mantissa wider than the integers, its truncation is exact.
 * A divisor of 0 is refused, but is still divided by: as padding, or when shared memory changes. */
static inline elem quotient(elem a, elem b) {
    b = (elem)(b + (b == 0));
    if (sizeof(elem) <= 2) return (elem)(int32_t)((float)a / (float)b);
#ifdef TD_IS_SIGNED
    bool negates = b == -1; /* the one divisor that can overflow */
    b = (elem)(negates ? 1 : b);
    a = narrow(negates ? -widen(a) : widen(a));
#endif
    if (sizeof(elem) == 4) return (elem)((double)a / (double)b);
    return (elem)(a / b);
}

/* Integers of 64 bits are divided one at a time, so their padding is left alone. */
TD_INLINE void divide_each(const elem *as, const elem *bs, int64_t count, bool remainder, elem *results) {
    const int64_t padded = td_whole_grains(count), end = sizeof(elem) == 8 ? count : padded;
    INDEPENDENT for (int64_t i = 0; i < end; i++) {
        const elem a = as[i], b = bs[i], whole = quotient(a, b);
        results[i] = narrow(remainder ? widen(a) - widen(whole) * widen(b) : widen(whole));
    }
    memset(results + end, 0, (size_t)(padded - end) * sizeof(elem));
}

static bool is_uniform(const elem *values, int64_t count) {
    if (values[0] != values[count - 1]) return false;
    elem differences = 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) differences |= values[i] ^ values[0];
    return !differences;
}

static bool has_zero(const elem *values, int64_t count) {
    elem found = 0;
    for (int64_t i = 0; i < count; i++) found |= values[i] == 0;
    return found;
}

/* Fewer quotients are quicker than a reciprocal. */
enum { FEW = 8 };

TD_INLINE bool divide(int64_t count, const void *const *operands, bool remainder, void *result) {
    const elem *divisors = operands[1], first = *(const volatile elem *)divisors;
    if (count >= FEW && negate_if((magnitude)first, sign_mask(first)) > 1 && is_uniform(divisors, count)) {
        divide_all(operands[0], first, count, remainder, result);
        return true;
    }
    if (has_zero(divisors, count)) return false;
    divide_each(operands[0], divisors, count, remainder, result);
    return true;
}

__attribute__((noinline)) LOOP(div) { return divide(count, operands, false, result); }
__attribute__((noinline)) LOOP(rem) { return divide(count, operands, true, result); }

#ifdef TD_IS_SIGNED
/* Division that rounds down differs where the truncated one leaves a rest with the wrong sign. */
TD_INLINE bool divide_down(int64_t count, const void *const *operands, bool remainder, elem *result) {
    elem truncated[2048 / sizeof(elem)];
    for (int64_t start = 0; start < count; start += TD_COUNT_OF(truncated)) {
        const int64_t length = td_min(count - start, TD_COUNT_OF(truncated)),
                      padded = td_whole_grains(length);
        const elem *as = (const elem *)operands[0] + start, *bs = (const elem *)operands[1] + start;
        if (!(remainder ? rem_loop : div_loop)(length, (const void *[]){as, bs}, truncated, NULL))
            return false;
        INDEPENDENT for (int64_t i = 0; i < padded; i++) {
            const elem b = bs[i], x = truncated[i];
            const elem rest = narrow(remainder ? widen(x) : widen(as[i]) - widen(x) * widen(b));
            const wide is_over = (rest != 0) & ((rest ^ b) < 0);
            result[start + i] = narrow(remainder ? widen(x) + (-is_over & widen(b)) : widen(x) - is_over);
        }
    }
    return true;
}

LOOP(floor_divide) { return divide_down(count, operands, false, result); }
LOOP(remainder) { return divide_down(count, operands, true, result); }
#else
#define floor_divide_loop div_loop
#define remainder_loop rem_loop
#endif

/* With one exponent, only its set bits cost a product. */
static void raise_all(const elem *bases, uint64_t exponent, int64_t count, elem *result) {
    for (int64_t start = 0; start < count; start += TD_LOOP_GRAIN) {
        const elem *base = bases + start;
        elem power[TD_LOOP_GRAIN];
        memcpy(power, base, sizeof power);
        for (int bit = 62 - __builtin_clzll(exponent); bit >= 0; bit--) {
            for (int i = 0; i < TD_LOOP_GRAIN; i++) power[i] = narrow(widen(power[i]) * widen(power[i]));
            if (exponent >> bit & 1)
                for (int i = 0; i < TD_LOOP_GRAIN; i++) power[i] = narrow(widen(power[i]) * widen(base[i]));
        }
        memcpy(result + start, power, sizeof power);
    }
}

/* Squares and multiplies a grain at a time, for as many bits as its longest exponent has. */
LOOP(pow) {
    const elem *bases = operands[0], *exponents = operands[1], first = *(const volatile elem *)exponents;
    if (first > 0 && is_uniform(exponents, count)) {
        raise_all(bases, (uint64_t)first, count, result);
        return true;
    }
    for (int64_t start = 0; start < count; start += TD_LOOP_GRAIN) {
        const int64_t length = td_min(count - start, TD_LOOP_GRAIN);
        elem power[TD_LOOP_GRAIN], square[TD_LOOP_GRAIN], bits = 0;
        for (int64_t i = 0; i < length; i++) bits |= exponents[start + i];
#ifdef TD_IS_SIGNED
        if (bits < 0) return false;
#endif
        memcpy(square, bases + start, sizeof square);
        for (int i = 0; i < TD_LOOP_GRAIN; i++) power[i] = exponents[start + i] & 1 ? square[i] : 1;
        for (elem bit = 2; bits >>= 1; bit = narrow(widen(bit) << 1))
            for (int i = 0; i < TD_LOOP_GRAIN; i++) {
                square[i] = narrow(widen(square[i]) * widen(square[i]));
                power[i] = narrow(widen(power[i]) * widen(exponents[start + i] & bit ? square[i] : 1));
            }
        memcpy((elem *)result + start, power, sizeof power);
    }
    return true;
}
#endif

const td_loop_table TD_NAME(arithmetic_loops) = {{
    ORDERED_ENTRIES,
    [TD_FN_MAXIMUM] = LIGHT_ENTRY(maximum),
    [TD_FN_MINIMUM] = LIGHT_ENTRY(minimum),
#ifndef TD_IS_SIGNED
    UNORDERED_ENTRIES,
    [TD_FN_AND] = LIGHT_ENTRY(bit_and),
    [TD_FN_OR] = LIGHT_ENTRY(bit_or),
    [TD_FN_XOR] = LIGHT_ENTRY(bit_xor),
    [TD_FN_NOT] = {bit_not_loop, LIGHT},
#endif
#ifdef TD_IS_UNSIGNED
    [TD_FN_NEG] = {neg_loop, LIGHT},
    [TD_FN_CONJ] = {copy_loop, LIGHT},
    [TD_FN_REAL] = {copy_loop, LIGHT},
    [TD_FN_IMAG] = {zero_loop, LIGHT},
    [TD_FN_ADD] = LIGHT_ENTRY(add),
    [TD_FN_SUB] = LIGHT_ENTRY(sub),
    [TD_FN_MUL] = LIGHT_ENTRY(mul),
    [TD_FN_LEFT_SHIFT] = {left_shift_loop, 2 * LIGHT},
#endif
#ifdef TD_IS_INT
    [TD_FN_ABS] = {abs_loop, LIGHT},
    [TD_FN_SIGN] = {sign_loop, LIGHT},
    [TD_FN_RELU] = {relu_loop, LIGHT},
    [TD_FN_DIV] = {div_loop, 8 * LIGHT},
    [TD_FN_REM] = {rem_loop, 8 * LIGHT},
    [TD_FN_FLOOR_DIVIDE] = {floor_divide_loop, 9 * LIGHT},
    [TD_FN_REMAINDER] = {remainder_loop, 9 * LIGHT},
    [TD_FN_POW] = {pow_loop, 16 * LIGHT},
    [TD_FN_RIGHT_SHIFT] = {right_shift_loop, 2 * LIGHT},
    [TD_FN_CLAMP] = {clamp_loop, LIGHT},
#endif
}};
