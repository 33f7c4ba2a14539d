#include "client/tools/common/number.h"

#include <math.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/scalar.h"

enum { LONGEST_NUMBER = 1100 }; /* a double written out in full */

typedef struct {
    td_text rest;
    char *plain; /* where the next character of the number as strtod wants it goes */
} rewriter;

static bool skip(rewriter *number, const char *word) {
    size_t length = strlen(word);
    if (number->rest.length < length || memcmp(number->rest.bytes, word, length) != 0) return false;
    number->rest = (td_text){number->rest.bytes + length, number->rest.length - length};
    return true;
}

static size_t copy_digits(rewriter *number) {
    size_t count = 0;
    for (; count < number->rest.length; count++) {
        char digit = number->rest.bytes[count];
        if (digit < '0' || digit > '9') break;
        *number->plain++ = digit;
    }
    number->rest = (td_text){number->rest.bytes + count, number->rest.length - count};
    return count;
}

static void copy_sign(rewriter *number) {
    if (skip(number, "-") || skip(number, "\u2212"))
        *number->plain++ = '-';
    else
        skip(number, "+");
}

/* What follows the first group of 1,234,567 or of the Indian 12,34,567. */
static bool copy_groups(rewriter *number, char decimal) {
    const char *const marks[] = {
        decimal == '.' ? "," : ".", " ", "'", "\u00a0", "\u202f", "\u2009", "\u2019", "\xa0"};
    for (size_t i = 0; i < TD_COUNT_OF(marks); i++) {
        size_t digits = 0;
        while (skip(number, marks[i])) {
            digits = copy_digits(number);
            if (digits != 3 && (digits != 2 || marks[i][0] != ',')) return false;
        }
        if (digits) return digits == 3;
    }
    return true;
}

static bool copy_finite(rewriter *number, char decimal) {
    const char *first = number->plain;
    size_t digits = copy_digits(number), ungrouped = number->rest.length;
    bool may_group = digits >= 1 && digits <= 3 && *first != '0';
    if (may_group && ungrouped > 0 && !copy_groups(number, decimal)) return false;
    bool grouped = number->rest.length < ungrouped;
    if (skip(number, decimal == '.' ? "." : ",")) {
        *number->plain++ = '.';
        digits += copy_digits(number);
    }
    if (digits == 0) return false;
    if (!grouped && (skip(number, "e") || skip(number, "E") || skip(number, "D"))) { /* D is Fortran's */
        *number->plain++ = 'e';
        copy_sign(number);
        if (copy_digits(number) == 0) return false;
    }
    return number->rest.length == 0;
}

static bool make_plain(td_text cell, char decimal, char plain[LONGEST_NUMBER]) {
    if (cell.length >= LONGEST_NUMBER) return false;
    rewriter number = {cell, plain};
    copy_sign(&number);
    bool is_nan = td_text_is_key(number.rest, "nan");
    if (is_nan || td_text_is_key(number.rest, "inf") || td_text_is_key(number.rest, "infinity")) {
        memcpy(number.plain, is_nan ? "nan" : "inf", 4);
        return true;
    }
    bool valid = copy_finite(&number, decimal);
    *number.plain = 0;
    return valid;
}

number_reading number_readings(td_text cell) {
    char plain[LONGEST_NUMBER];
    return make_plain(cell, '.', plain) * READS_WITH_POINT | make_plain(cell, ',', plain) * READS_WITH_COMMA;
}

/* A long double holds every 64-bit integer, however it is spelled. */
static bool store_whole(const char *plain, td_dtype dtype, void *element) {
    long double value = strtold(plain, NULL);
    if (!(value >= -0x1p63L && value < 0x1p64L) || value != truncl(value)) return false;
    td_scalar whole = value < 0 ? (td_scalar){TD_SCALAR_NEGATIVE, .negative = (int64_t)value}
                                : (td_scalar){TD_SCALAR_NATURAL, .natural = (uint64_t)value};
    return td_scalar_store(whole, dtype, element);
}

static bool store_inexact(const char *plain, td_dtype dtype, void *element) {
    double value = td_dtype_part(dtype) == TD_FLOAT32 ? strtof(plain, NULL) : strtod(plain, NULL);
    td_scalar_store((td_scalar){TD_SCALAR_FLOAT, .real = value}, dtype, element);
    return !isinf(td_scalar_load(dtype, element).real) || strchr(plain, 'i');
}

number_outcome store_number(td_text cell, char decimal, td_dtype dtype, void *element) {
    if (dtype == TD_BOOL && td_text_is_key(cell, "true")) cell = td_text_of("1");
    if (dtype == TD_BOOL && td_text_is_key(cell, "false")) cell = td_text_of("0");
    char plain[LONGEST_NUMBER];
    if (!make_plain(cell, decimal, plain)) return NUMBER_INVALID;
    bool fits = (td_dtype_in(dtype, TD_SET_INEXACT) ? store_inexact : store_whole)(plain, dtype, element);
    return fits ? NUMBER_STORED : NUMBER_DOES_NOT_FIT;
}
