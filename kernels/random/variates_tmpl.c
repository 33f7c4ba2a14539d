/* Plain C that the compiler vectorizes. It uses only operations that IEEE 754 rounds correctly, and no fused
 * ones, so every level and every C library gives the same bits. */
#include "kernels/random/variates.h"

#include <math.h>
#include <string.h>

#include "kernels/template.h"

#ifdef TD_IS_FLOAT32
typedef uint32_t random_word;
enum { FRACTION_BITS = 23, LOG_TERMS = 5, SINE_TERMS = 5 };
#define SQUARE_ROOT sqrtf
#else
typedef uint64_t random_word;
enum { FRACTION_BITS = 52, LOG_TERMS = 11, SINE_TERMS = 9 };
#define SQUARE_ROOT sqrt
#endif

enum { WORD_BITS = 8 * sizeof(random_word), SPARE_BITS = WORD_BITS - FRACTION_BITS };
#define ONE ((random_word)1)
#define LAST_PLACE ((elem)1 / (elem)(ONE << FRACTION_BITS))

static inline random_word bits_of(elem x) {
    random_word bits;
    memcpy(&bits, &x, sizeof x);
    return bits;
}

static inline elem from_bits(random_word bits) {
    elem x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* `bits` times LAST_PLACE, for bits that fit the fraction. AVX2 cannot convert integers of 64 bits. */
static inline elem fraction(random_word bits) { return from_bits(bits_of(1) | bits) - 1; }

static void uniform(const td_float_distribution *distribution, int64_t count, const void *restrict words,
                    void *restrict values) {
    const double offset = distribution->offset, scale = distribution->scale;
    const elem least = (elem)distribution->least, most = (elem)distribution->most;
    for (int64_t i = 0; i < count; i++) {
        const random_word word = ((const random_word *)words)[i], next_bit = word >> (SPARE_BITS - 1) & 1;
        const elem unit = fraction(word >> SPARE_BITS) + from_bits(-next_bit & bits_of(LAST_PLACE / 2));
        const elem value = (elem)(offset + scale * (double)unit), raised = value > least ? value : least;
        ((elem *)values)[i] = raised < most ? raised : most;
    }
}

/* For a normal x below 1. With x = 2^-n m and s = (m - 1) / (m + 1), log m is 2 atanh s. */
static inline elem minus_log(elem x) {
    const random_word n = (bits_of((elem)M_SQRT2) - 1 - bits_of(x)) >> FRACTION_BITS;
    const elem m = from_bits(bits_of(x) + (n << FRACTION_BITS)), s = (m - 1) / (m + 1);
    elem series = (elem)2 / (2 * LOG_TERMS - 1);
#pragma GCC unroll 16
    for (int k = LOG_TERMS - 2; k >= 0; k--) series = series * (s * s) + (elem)2 / (elem)(2 * k + 1);
    return fraction(n) * ((elem)M_LN2 / LAST_PLACE) - s * series;
}

/* Taylor's series for |x| <= pi / 4: that of cos x from power 0, or of sin x / x from power 1. */
static inline elem circular_series(elem x, int first_power) {
    static const double factorials[] = {1,
                                        1,
                                        2,
                                        6,
                                        24,
                                        120,
                                        720,
                                        5040,
                                        40320,
                                        362880,
                                        3628800,
                                        39916800,
                                        479001600,
                                        6227020800,
                                        87178291200,
                                        1307674368000,
                                        20922789888000,
                                        355687428096000};
    elem sum = (elem)(1 / factorials[2 * SINE_TERMS - 2 + first_power]);
#pragma GCC unroll 16
    for (int k = SINE_TERMS - 2; k >= 0; k--)
        sum = (elem)(1 / factorials[2 * k + first_power]) - sum * (x * x);
    return sum;
}

/* Box and Muller's transform: one word gives a radius, the next an angle, and the point's coordinates are two
 * independent normals. The bits that do not fit a float extend the radius's, for longer tails. */
static void normal(const td_float_distribution *distribution, int64_t count, const void *restrict words,
                   void *restrict values) {
    const elem mean = (elem)distribution->offset, std = (elem)distribution->scale;
    const random_word spare = (ONE << SPARE_BITS) - 1, sign = ONE << (WORD_BITS - 1);
    for (int64_t i = 0; i < count; i += 2) {
        const random_word a = ((const random_word *)words)[i], b = ((const random_word *)words)[i + 1];
        const random_word extension = ((a & spare) << SPARE_BITS | (b & spare)) << 1 | 1;
        const elem unit = fraction(a >> SPARE_BITS) +
                          fraction(extension << (FRACTION_BITS - 2 * SPARE_BITS - 1)) * LAST_PLACE;
        const elem below_one = 1 - LAST_PLACE / 2;
        const elem radius = SQUARE_ROOT(2 * minus_log(unit < below_one ? unit : below_one));

        /* The top two bits count the nearest quarter turns, and the others are what is left of the angle. */
        const random_word turned = b + (sign >> 2), left = (turned << 2 >> (SPARE_BITS + 2) << 2) + 2;
        const elem angle = (fraction(left) - (elem)0.5) * (elem)M_PI_2;
        const random_word cosine = bits_of(circular_series(angle, 0)),
                          sine = bits_of(angle * circular_series(angle, 1));
        const random_word exchange = -(turned >> (WORD_BITS - 2) & 1) & (cosine ^ sine);
        const elem x = from_bits(cosine ^ exchange ^ ((turned ^ turned << 1) & sign)),
                   y = from_bits(sine ^ exchange ^ (turned & sign));
        ((elem *)values)[i] = mean + std * (radius * x);
        ((elem *)values)[i + 1] = mean + std * (radius * y);
    }
}

const td_variates TD_NAME(variates) = {uniform, normal};
