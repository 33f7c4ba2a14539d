/* Products of bytes by every method, and their quantizers, against plain loops. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/cpu.h"
#include "kernels/quantized/integer_gemm.h"
#include "kernels/quantized/quantize.h"
#include "tests/support/levels.h"
#include "tests/support/random.h"
#include "tests/support/runtime.h"

TestSuite(quantized, .timeout = 120);

enum { MOST = 80 };

static int value_of(td_dtype dtype, char byte) { return dtype == TD_INT8 ? (int8_t)byte : (uint8_t)byte; }

/* Half of them lie at the ends of the range, where a sum of pairs would saturate. */
static void fill_bytes(char *bytes, int count, int low, int high, uint64_t *seed) {
    for (int i = 0; i < count; i++) {
        const int64_t kind = random_below(seed, 4);
        bytes[i] = (char)(kind == 0 ? low : kind == 1 ? high : low + random_below(seed, high - low));
    }
}

static void check_product(td_runtime *runtime, int trial, uint64_t *seed) {
    static char a[MOST * MOST], b[MOST * MOST], zeros[2 * MOST];
    static int32_t c[MOST * MOST];
    td_integer_product product = {trial & 1 ? TD_INT8 : TD_UINT8,
                                  trial & 2 ? TD_INT8 : TD_UINT8,
                                  1 + trial % 13,
                                  1 + random_below(seed, MOST),
                                  1 + random_below(seed, MOST),
                                  a,
                                  NULL,
                                  {zeros, trial >> 2 & 1},
                                  {zeros + MOST, 1},
                                  .finish.result = c};
    const int centre = trial & 2 ? 0 : 128, reach = (int[]){64, 65, 128}[trial % 3];
    fill_bytes(a, MOST * MOST, trial & 1 ? -128 : 0, trial & 1 ? 127 : 255, seed);
    fill_bytes(b, MOST * MOST, centre - reach, centre + (int)td_min(reach, 127), seed);
    fill_bytes(zeros, 2 * MOST, 0, 255, seed);
    if (trial & 8) memset(zeros + MOST, centre, MOST);

    const td_view matrix = {b, product.b_dtype, 2, {product.depth, product.columns}, {product.columns, 1}};
    void *packed = td_borrow(runtime, td_packed_byte_matrix_size(&matrix));
    td_pack_byte_matrix(runtime, &matrix, packed);
    product.packed_b = packed;
    td_multiply_integers(runtime, &product);
    td_give_back(runtime, packed);
    for (int64_t at = 0; at < product.rows * product.columns; at++) {
        const int64_t i = at / product.columns, j = at % product.columns;
        int32_t sum = 0;
        for (int64_t p = 0; p < product.depth; p++)
            sum += (value_of(product.a_dtype, a[i * product.depth + p]) -
                    value_of(product.a_dtype, zeros[i * product.a_zeros.stride])) *
                   (value_of(product.b_dtype, b[p * product.columns + j]) -
                    value_of(product.b_dtype, zeros[MOST + j]));
        if (c[at] != sum)
            cr_assert_fail("trial %d at level %s: %d for %d", trial, td_isa_text(td_isa_active), c[at], sum);
    }
}

Test(quantized, products_are_exact_with_and_without_vnni) {
    uint64_t seed = 1;
    td_runtime *runtime = test_runtime_new(1);
    FOR_EACH_ISA for (int trial = 0; trial < 96; trial++) {
        td_cpu.has_vnni[level] &= trial < 48;
        check_product(runtime, trial, &seed);
    }
    test_runtime_free(runtime);
}

Test(quantized, every_level_rounds_to_even_and_saturates) {
    float xs[TD_LOOP_GRAIN], scales[TD_LOOP_GRAIN], back[TD_LOOP_GRAIN];
    int8_t zeros[TD_LOOP_GRAIN], steps[TD_LOOP_GRAIN];
    for (int i = 0; i < TD_LOOP_GRAIN; i++)
        xs[i] = (float)(i - 32) * 2.75F, scales[i] = 0.5F, zeros[i] = (int8_t)(i % 7 - 3);
    FOR_EACH_ISA {
        td_quantize_loop(TD_FLOAT32, TD_INT8)
            .fn(TD_LOOP_GRAIN, (const void *[]){xs, scales, zeros}, steps, NULL);
        td_dequantize_loop(TD_INT8, TD_FLOAT32)
            .fn(TD_LOOP_GRAIN, (const void *[]){steps, scales, zeros}, back, NULL);
        for (int i = 0; i < TD_LOOP_GRAIN; i++) {
            cr_assert_eq(steps[i], fmax(-128, fmin(127, rint(2.0 * xs[i]) + zeros[i])));
            cr_assert_eq(back[i], (steps[i] - zeros[i]) / 2.0);
        }
    }
}
