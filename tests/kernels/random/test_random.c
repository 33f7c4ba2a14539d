/* The generator against its authors' library, and the distributions against the formulas of docs/random.md.
 */
#include <Random123/philox.h>
#include <criterion/criterion.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/random/random.h"
#include "tests/support/levels.h"
#include "tests/support/random.h"
#include "tests/support/runtime.h"

TestSuite(random_numbers, .timeout = 300);

TD_DISPATCH(td_variates, variates, TD_EACH_NATIVE_FLOAT)

static const td_philox generator = {0x0123456789abcdef, 0xfedcba9876543210};

static philox4x32_ctr_t reference_block(td_philox from, uint64_t number) {
    const philox4x32_ctr_t counter = {
        {(uint32_t)number, (uint32_t)(number >> 32), (uint32_t)from.stream, (uint32_t)(from.stream >> 32)}};
    return philox4x32(counter, ((philox4x32_key_t){{(uint32_t)from.seed, (uint32_t)(from.seed >> 32)}}));
}

static uint64_t reference_word(int bits, int64_t index, uint64_t attempt) {
    const int64_t at = index * bits / 32;
    const philox4x32_ctr_t block = reference_block(generator, (uint64_t)at / 4 + (attempt << 56));
    return block.v[at % 4] | (bits == 64 ? (uint64_t)block.v[at % 4 + 1] << 32 : 0);
}

Test(random_numbers, philox_gives_the_published_answers) {
    static const struct {
        td_philox from;
        uint64_t number;
        uint32_t words[4];
    } answers[] = {
        {{0, 0}, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
        {{UINT64_MAX, UINT64_MAX}, UINT64_MAX, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
        {{0x299f31d0a4093822, 0x0370734413198a2e},
         0x85a308d3243f6a88,
         {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
    };
    FOR_EACH_ISA for (size_t i = 0; i < TD_COUNT_OF(answers); i++) {
        uint64_t blocks[2 * TD_PHILOX_GRAIN];
        TD_VARIANT(td_philox_kernels, td_philox)
            ->fill(answers[i].from, answers[i].number, TD_PHILOX_GRAIN, blocks);
        cr_assert_arr_eq(blocks, answers[i].words, TD_PHILOX_BLOCK_BYTES);
    }
}

Test(random_numbers, philox_agrees_with_random123_where_the_counter_carries) {
    enum { COUNT = 4 * TD_PHILOX_GRAIN };
    uint64_t seed = 1;
    FOR_EACH_ISA for (int round = 0; round < 100; round++) {
        const td_philox from = {random_bits(&seed), random_bits(&seed)};
        const uint64_t first = (random_bits(&seed) << 32) - (uint64_t)round;
        uint64_t blocks[COUNT][2];
        TD_VARIANT(td_philox_kernels, td_philox)->fill(from, first, COUNT, blocks);
        for (uint64_t i = 0; i < COUNT; i++) {
            const philox4x32_ctr_t expected = reference_block(from, first + i);
            if (memcmp(blocks[i], expected.v, sizeof expected.v) != 0) cr_assert_fail("block %d", (int)i);
        }
    }
}

static td_view new_vector(td_dtype dtype, int64_t count) {
    return (td_view){malloc((size_t)count * td_element_size(dtype)), dtype, 1, {count}, {1}};
}

static double float_at(const td_view *x, int64_t i) {
    return x->dtype == TD_FLOAT32 ? ((const float *)x->data)[i] : ((const double *)x->data)[i];
}

/* Odd, and more than two tiles. */
enum { LENGTH = 33001 };

Test(random_numbers, uniforms_are_the_top_bits_of_their_words) {
    td_runtime *runtime = test_runtime_new(2);
    FOR_EACH_ISA for (td_dtype dtype = TD_FLOAT32; dtype <= TD_FLOAT64; dtype++) {
        const int bits = dtype == TD_FLOAT32 ? 32 : 64, digits = dtype == TD_FLOAT32 ? 24 : 53;
        td_view x = new_vector(dtype, LENGTH);
        td_float_distribution distribution;
        cr_assert(td_uniform_between(dtype, -0.3, 7, &distribution));
        td_random_uniform(runtime, generator, distribution, &x);
        for (int64_t i = 0; i < LENGTH; i++) {
            const double y =
                -0.3 + 7.3 * ldexp((double)(reference_word(bits, i, 0) >> (bits - digits)), -digits);
            if (float_at(&x, i) != (dtype == TD_FLOAT32 ? (float)y : y)) cr_assert_fail("element %d", (int)i);
        }
        free(x.data);
    }
    test_runtime_free(runtime);
}

static void check_pair(const td_view *x, int64_t i, uint64_t a, uint64_t b) {
    const bool single = x->dtype == TD_FLOAT32;
    const int bits = single ? 32 : 64, spare = single ? 9 : 12;
    const unsigned __int128 digits = ((unsigned __int128)a << spare | b % (1U << spare)) * 2 + 1;
    const long double u = single ? fminf((float)digits * 0x1p-42F, nextafterf(1, 0))
                                 : fmin((double)digits * 0x1p-77, nextafter(1, 0));
    const long double radius = sqrtl(-2 * logl(u)),
                      angle = 2 * M_PIl * ldexpl((b >> spare) + 0.5L, spare - bits);
    for (int k = 0; k < 2 && i + k < x->shape[0]; k++) {
        const long double expected = radius * (k ? sinl : cosl)(angle);
        if (!(fabsl(float_at(x, i + k) - expected) <= 3 * (single ? FLT_EPSILON : DBL_EPSILON) * radius))
            cr_assert_fail("%s %d: %a, not %La", td_dtype_text(x->dtype), (int)i, float_at(x, i + k),
                           expected);
    }
}

Test(random_numbers, normals_follow_box_and_muller_with_the_same_bits_at_every_level) {
    for (td_dtype dtype = TD_FLOAT32; dtype <= TD_FLOAT64; dtype++) {
        const int bits = dtype == TD_FLOAT32 ? 32 : 64;
        td_view first = new_vector(dtype, LENGTH), x = new_vector(dtype, LENGTH);
        FOR_EACH_ISA {
            td_runtime *runtime = test_runtime_new(1 + (int)level);
            td_random_normal(runtime, generator, 0, 1, level == TD_ISA_BASELINE ? &first : &x);
            if (level != TD_ISA_BASELINE) cr_assert(memcmp(first.data, x.data, td_view_bytes(&x)) == 0);
            test_runtime_free(runtime);
        }
        for (int64_t i = 0; i < LENGTH; i += 2)
            check_pair(&first, i, reference_word(bits, i, 0), reference_word(bits, i + 1, 0));
        free(first.data), free(x.data);
    }
}

/* No seed that a test could find gives these words. */
Test(random_numbers, the_most_extreme_words_stay_in_range) {
    FOR_EACH_ISA for (td_dtype dtype = TD_FLOAT32; dtype <= TD_FLOAT64; dtype++) {
        const int bits = dtype == TD_FLOAT32 ? 32 : 64;
        td_view x = new_vector(dtype, 2), words = new_vector(TD_UINT64, 2);
        for (int k = 0; k < 4 * bits; k++) {
            const uint64_t all = UINT64_MAX >> (64 - bits), low = all >> k / 4 >> 1;
            const uint64_t a = k & 1 ? all ^ low : low, b = k & 2 ? all : 0;
            memcpy(words.data, (uint64_t[]){bits == 32 ? a | b << 32 : a, b}, 16);
            variates_for(dtype)->normal(&(td_float_distribution){0, 1}, 2, words.data, x.data);
            check_pair(&x, 0, a, b);
        }
        td_float_distribution distribution;
        cr_assert(td_uniform_between(dtype, 100.1, 101, &distribution));
        memcpy(words.data, (uint64_t[]){UINT64_MAX >> (64 - bits), 0}, 16);
        variates_for(dtype)->uniform(&distribution, 2, words.data, x.data);
        cr_assert(float_at(&x, 0) < 101 && float_at(&x, 0) > 100.9999 && float_at(&x, 1) >= 100.1);
        free(x.data), free(words.data);
    }
}

static uint64_t reference_integer(uint64_t span, int64_t index) {
    const int bits = span >> 32 ? 64 : 32;
    const unsigned __int128 range = (unsigned __int128)span + 1, words = (unsigned __int128)1 << bits;
    for (uint64_t attempt = 0;; attempt++) {
        const unsigned __int128 product = reference_word(bits, index, attempt) * range;
        if (product % words >= words % range) return (uint64_t)(product / words);
    }
}

Test(random_numbers, integers_reject_the_words_that_would_bias_them) {
    static const uint64_t spans[] = {0,
                                     5,
                                     255,
                                     60000,
                                     1U << 31,
                                     UINT32_MAX - 1,
                                     UINT32_MAX,
                                     UINT64_C(1) << 32,
                                     UINT64_C(1) << 63,
                                     UINT64_MAX - 1,
                                     UINT64_MAX};
    td_runtime *runtime = test_runtime_new(2);
    FOR_EACH_ISA for (td_dtype dtype = TD_INT8; dtype <= TD_UINT64; dtype++) {
        const size_t size = td_element_size(dtype);
        td_view x = new_vector(dtype, dtype == TD_INT64 ? LENGTH : 700);
        for (size_t s = 0; s < TD_COUNT_OF(spans) && spans[s] <= UINT64_MAX >> (64 - 8 * size); s++) {
            const uint64_t least = td_dtype_in(dtype, TD_SET_SIGNED) ? ~(spans[s] / 2) : 0;
            td_random_integers(runtime, generator, least, spans[s], &x);
            for (int64_t i = 0; i < x.shape[0]; i++)
                if (memcmp(x.data + (size_t)i * size, &(uint64_t){least + reference_integer(spans[s], i)},
                           size) != 0)
                    cr_assert_fail("%s, span %d, element %d", td_dtype_text(dtype), (int)s, (int)i);
        }
        free(x.data);
    }
    test_runtime_free(runtime);
}
