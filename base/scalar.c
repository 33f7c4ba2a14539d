#include "base/scalar.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/half.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensor data is little-endian");

static long double exact(td_scalar value) {
    switch (value.kind) {
    case TD_SCALAR_BOOL:
    case TD_SCALAR_NATURAL: return (long double)value.natural;
    case TD_SCALAR_NEGATIVE: return (long double)value.negative;
    default: return value.real;
    }
}

double td_scalar_real(td_scalar value) { return (double)exact(value); }

/* Rewrites a whole float as an integer. */
static bool make_whole(td_scalar *value) {
    if (value->kind < TD_SCALAR_FLOAT) return true;
    double x = value->real;
    if (value->imaginary != 0 || x != trunc(x) || x < -0x1p63 || x >= 0x1p64) return false;
    *value = x < 0 ? (td_scalar){TD_SCALAR_NEGATIVE, .negative = (int64_t)x}
                   : (td_scalar){TD_SCALAR_NATURAL, .natural = (uint64_t)x};
    return true;
}

bool td_scalar_integer(td_scalar value, int64_t *integer) {
    if (value.kind == TD_SCALAR_BOOL || !make_whole(&value)) return false;
    if (value.kind == TD_SCALAR_NATURAL && value.natural > INT64_MAX) return false;
    *integer = value.negative;
    return true;
}

static bool store_integer(td_scalar value, td_dtype dtype, void *element) {
    if (!make_whole(&value)) return false;
    size_t size = td_element_size(dtype);
    bool is_signed = td_dtype_in(dtype, TD_SET_SIGNED);
    uint64_t highest = dtype == TD_BOOL ? 1 : UINT64_MAX >> (64 - 8 * size + is_signed);
    if (value.kind == TD_SCALAR_NEGATIVE ? !is_signed || ~value.natural > highest : value.natural > highest)
        return false;
    memcpy(element, &value.natural, size);
    return true;
}

static void store_inexact(td_scalar value, td_dtype dtype, void *element) {
    if (td_dtype_in(dtype, TD_SET_HALF)) {
        float odd = td_round_to_odd(exact(value));
        uint16_t half = dtype == TD_FLOAT16 ? td_float16_narrow(odd) : td_bfloat16_narrow(odd);
        memcpy(element, &half, sizeof half);
    } else if (td_dtype_part(dtype) == TD_FLOAT32) {
        float parts[2] = {(float)exact(value), (float)value.imaginary};
        memcpy(element, parts, td_element_size(dtype));
    } else {
        double parts[2] = {td_scalar_real(value), value.imaginary};
        memcpy(element, parts, td_element_size(dtype));
    }
}

bool td_scalar_store(td_scalar value, td_dtype dtype, void *element) {
    if (!td_dtype_in(dtype, TD_SET_INEXACT)) return store_integer(value, dtype, element);
    if (value.imaginary != 0 && !td_dtype_in(dtype, TD_SET_COMPLEX)) return false;
    store_inexact(value, dtype, element);
    double real = td_scalar_real(value);
    if (fabs(real) < 65504 && fabs(value.imaginary) < 65504) return true; /* finite in every dtype */
    td_scalar stored = td_scalar_load(dtype, element);
    return !isinf(stored.real) == !isinf(real) && !isinf(stored.imaginary) == !isinf(value.imaginary);
}

bool td_scalar_vanishes(td_scalar value, td_dtype dtype) {
    if (value.kind < TD_SCALAR_FLOAT || !td_dtype_in(dtype, TD_SET_INEXACT)) return false;
    const double size = fabs(value.real) + fabs(value.imaginary);
    if (size == 0 || size >= 0x1p-23) return false; /* every dtype holds half of that */
    double element[2];
    store_inexact(value, dtype, element);
    const td_scalar stored = td_scalar_load(dtype, element);
    return stored.real == 0 && stored.imaginary == 0;
}

td_scalar td_scalar_load(td_dtype dtype, const void *element) {
    union {
        uint64_t bits;
        float singles[2];
        double doubles[2];
    } raw = {.doubles = {0, 0}};
    size_t size = td_element_size(dtype);
    memcpy(&raw, element, size);
    switch (dtype) {
    case TD_BOOL: return (td_scalar){TD_SCALAR_BOOL, .natural = raw.bits != 0};
    case TD_FLOAT16: return (td_scalar){TD_SCALAR_FLOAT, .real = td_float16_widen((uint16_t)raw.bits)};
    case TD_BFLOAT16: return (td_scalar){TD_SCALAR_FLOAT, .real = td_bfloat16_widen((uint16_t)raw.bits)};
    case TD_FLOAT32: return (td_scalar){TD_SCALAR_FLOAT, .real = raw.singles[0]};
    case TD_FLOAT64: return (td_scalar){TD_SCALAR_FLOAT, .real = raw.doubles[0]};
    case TD_COMPLEX64: return (td_scalar){TD_SCALAR_COMPLEX, .real = raw.singles[0], raw.singles[1]};
    case TD_COMPLEX128: return (td_scalar){TD_SCALAR_COMPLEX, .real = raw.doubles[0], raw.doubles[1]};
    default: break;
    }
    if (td_dtype_in(dtype, TD_SET_SIGNED) && raw.bits >> (8 * size - 1))
        return (td_scalar){TD_SCALAR_NEGATIVE, .natural = raw.bits | UINT64_MAX << (8 * size - 1)};
    return (td_scalar){TD_SCALAR_NATURAL, .natural = raw.bits};
}

td_scalar_string td_scalar_text(td_scalar value) {
    td_scalar_string out;
    size_t size = sizeof out.text;
    switch (value.kind) {
    case TD_SCALAR_BOOL: snprintf(out.text, size, "%s", value.natural ? "true" : "false"); break;
    case TD_SCALAR_NATURAL: snprintf(out.text, size, "%" PRIu64, value.natural); break;
    case TD_SCALAR_NEGATIVE: snprintf(out.text, size, "%" PRId64, value.negative); break;
    case TD_SCALAR_COMPLEX: snprintf(out.text, size, "[%g, %g]", value.real, value.imaginary); break;
    case TD_SCALAR_FLOAT:
        snprintf(out.text, size, "%.15g", value.real);
        if (strtod(out.text, NULL) != value.real) snprintf(out.text, size, "%.17g", value.real);
    }
    return out;
}
