#include <criterion/criterion.h>
#include <stdlib.h>

#include "kernels/isa.h"
#include "kernels/products/packed.h"
#include "tests/kernels/products/trial.h"
#include "tests/support/levels.h"
#include "tests/support/random.h"

TestSuite(products, .timeout = 300);

/* Calls `check` at each ISA level with every dtype and each semiring that it has. */
static void for_each_arithmetic(void (*check)(product_trial *t)) {
    product_trial t = {0};
    FOR_EACH_ISA {
        for (t.semiring = 0; t.semiring < TD_SEMIRING_COUNT; t.semiring++)
            for (t.dtype = 0; t.dtype <= TD_COMPLEX128; t.dtype++)
                if (td_dtype_in(t.dtype, td_semiring_dtypes(t.semiring))) check(&t);
    }
}

static void set_matrices(product_trial *t, const char *equation, int64_t batch, int64_t m, int64_t n,
                         int64_t k) {
    t->equation = equation, t->seed++;
    t->extents['b' - 'a'] = batch, t->extents['i' - 'a'] = m, t->extents['j' - 'a'] = n,
                     t->extents['k' - 'a'] = k;
}

static void check_edges(product_trial *t) {
    for (int size = 0; size <= 70; size++) {
        t->special = td_dtype_in(t->dtype, TD_SET_FLOAT) && size % 3 == 0;
        set_matrices(t, "ik,kj->ij", 1, 1 + size % 13, size, 5), check_trial(t);
        if (size % 6 < 2) set_matrices(t, "ik,kj->ij", 1, 17, 35, size / 3), check_trial(t);
        set_matrices(t, "ik,k->i", 1, 3, 1, 2 * size + size % 2), check_trial(t);
        set_matrices(t, "kb,kb->b", size, 1, 1, 1 + size % 4), check_trial(t);
    }
}

Test(products, every_edge_of_a_microtile_and_a_vector) { for_each_arithmetic(check_edges); }

/* With AVX-512: each count of rows left over, and each width of the last pair of panels. */
Test(products, every_edge_of_a_double_panel) {
    static const td_dtype dtypes[] = {TD_FLOAT32, TD_FLOAT64, TD_COMPLEX64, TD_COMPLEX128};
    FOR_EACH_ISA {
        for (size_t d = 0; d < TD_COUNT_OF(dtypes); d++) {
            const int64_t lanes = 64 / (int64_t)td_element_size(dtypes[d]);
            for (int edge = 0; edge < 24; edge++) {
                product_trial t = {.dtype = dtypes[d], .packed = edge % 5 == 0, .seed = (uint64_t)edge};
                t.special = td_dtype_in(t.dtype, TD_SET_FLOAT) && edge % 7 == 0;
                set_matrices(&t, edge % 5 == 1 ? "bki,bkj->bij" : "bik,bkj->bij", 1 + edge % 2, 5 + edge % 13,
                             (2 + edge / 3) * lanes + edge % 3 - 1, 16 + edge % 4 * 17);
                check_trial(&t);
            }
        }
    }
}

/* Narrow elements in short rows are converted MC rows at a time: whole blocks, a part of one, and batches. */
Test(products, short_rows_of_narrow_elements) {
    static const td_dtype dtypes[] = {TD_FLOAT16, TD_BFLOAT16, TD_INT8, TD_UINT8};
    static const int shapes[][4] = {{1, 1201, 4, 4}, {1, 97, 3, 7},    {3, 50, 17, 2},
                                    {1, 49, 64, 64}, {1, 49, 65, 65},  {1, 53, 5, 600},
                                    {1, 53, 300, 5}, {1, 9, 7, 40001}, {6001, 4, 5, 3}};
    FOR_EACH_ISA {
        for (size_t d = 0; d < TD_COUNT_OF(dtypes); d++)
            for (size_t s = 0; s < TD_COUNT_OF(shapes); s++)
                for (trial_layout layout = 0; layout <= LAYOUT_STRIDED; layout++) {
                    product_trial t = {.dtype = dtypes[d], .layout = layout, .threads = 2, .seed = s};
                    set_matrices(&t, "bik,bkj->bij", shapes[s][0], shapes[s][1], shapes[s][2], shapes[s][3]);
                    check_trial(&t);
                }
    }
}

/* A part of one cell of matrices, several with a remainder, and a side past the limit. */
static void check_small_batches(product_trial *t) {
    static const int shapes[][4] = {{5, 4, 4, 4},    {531, 3, 3, 3}, {90, 2, 7, 9},
                                    {21, 13, 18, 3}, {9, 32, 5, 32}, {3, 33, 5, 4}};
    for (size_t s = 0; s < TD_COUNT_OF(shapes); s++) {
        t->special = td_dtype_in(t->dtype, TD_SET_FLOAT) && s % 3 == 1;
        set_matrices(t, s % 3 == 2 ? "bki,bkj->bij" : "bik,bkj->bij", shapes[s][0], shapes[s][1],
                     shapes[s][2], shapes[s][3]);
        check_trial(t);
    }
}

Test(products, dense_batches_of_small_matrices) { for_each_arithmetic(check_small_batches); }

/* Either operand may be transposed, or the same matrix throughout, and a side may be a vector's. */
static void check_tiny_batches(product_trial *t) {
    static const char *const equations[] = {"bik,bjk->bij", "bki,bjk->bij", "ik,bkj->bij",
                                            "ik,bjk->bij",  "bki,kj->bij",  "bki,jk->bij",
                                            "bik,bkj->bji", "bik,bk->bi",   "ik,jk->ij"};
    static const int sides[][3] = {{4, 4, 4}, {2, 4, 4}, {4, 2, 2}, {3, 7, 8}, {6, 6, 9}};
    for (size_t e = 0; e < TD_COUNT_OF(equations); e++) {
        const int *side = sides[(e + t->seed / TD_COUNT_OF(equations)) % TD_COUNT_OF(sides)];
        t->layout = e % 4 == t->dtype % 4 ? LAYOUT_STRIDED : LAYOUT_ROW_MAJOR;
        set_matrices(t, equations[e], 131, side[0], side[1], side[2]), check_trial(t);
    }
}

Test(products, batches_of_tiny_matrices_in_any_layout) { for_each_arithmetic(check_tiny_batches); }

Test(products, each_driver_takes_its_kind) {
    static const struct {
        const char *driver, *equation;
        int64_t batch, m, n, k;
        bool packed;
    } cases[] = {
        {"gemm", "ik,kj->ij", 1, 40, 80, 90},      {"gemm_packed", "ik,kj->ij", 1, 3, 80, 90, true},
        {"skinny", "ik,kj->ij", 1, 2, 256, 200},   {"gemv", "ik,k->i", 1, 200, 1, 200},
        {"dots", "bk,bk->b", 9, 1, 1, 200},        {"batched", "ik,kj->ij", 1, 4, 4, 4},
        {"batched", "bik,bjk->bij", 100, 4, 4, 4}, {"batched", "ik,bkj->bij", 100, 4, 4, 4},
        {"empty", "ik,kj->ij", 1, 0, 4, 4},
    };
    FOR_EACH_ISA {
        for (size_t i = 0; i < TD_COUNT_OF(cases); i++) {
            product_trial t = {.dtype = TD_FLOAT64, .packed = cases[i].packed, .driver = cases[i].driver};
            set_matrices(&t, cases[i].equation, cases[i].batch, cases[i].m, cases[i].n, cases[i].k);
            check_trial(&t);
        }
    }
    td_isa_active = TD_ISA_BASELINE;
    product_trial t = {.dtype = TD_FLOAT32, .driver = "blas"};
    set_matrices(&t, "ik,kj->ij", 1, 60, 70, 80), check_trial(&t);
}

/* Long enough for a pass over all tiles for each block of the depth. 64-bit integers make that a small
 * product. */
Test(products, several_passes) {
    FOR_EACH_ISA {
        product_trial t = {.dtype = TD_INT64, .threads = 3, .packed = level == TD_ISA_AVX2};
        set_matrices(&t, "ik,kj->ij", 1, 151, 97, 1030), check_trial(&t);
    }
    product_trial halves = {
        .dtype = TD_FLOAT16, TD_MAX_PLUS, .threads = 2}; /* their partial sums need a copy */
    set_matrices(&halves, "ik,kj->ij", 1, 520, 310, 512), check_trial(&halves);
}

static void count_tiles(td_runtime *runtime, int64_t tiles, size_t scratch_bytes, td_tile_fn *fn,
                        const void *context) {
    (void)runtime, (void)scratch_bytes, (void)fn, (void)context;
    cr_expect_geq(tiles, 32, "%s", td_isa_text(td_isa_active));
}

Test(products, a_large_product_has_tiles_for_many_workers) {
    FOR_EACH_ISA {
        for (int packed = level == TD_ISA_BASELINE; packed <= 1; packed++) {
            td_contraction product;
            td_contraction_begin(&product, TD_PLUS_TIMES, TD_FLOAT32);
            td_contraction_add(&product, 1024, 1, 1024, 0);
            td_contraction_add(&product, 1024, 0, 1, 1);
            td_contraction_add(&product, 1024, 1024, 0, 1024);
            product.packed_columns = packed;
            void *memory = malloc(td_product_plan_bytes(&product));
            td_contract(&(td_runtime){.for_tiles = count_tiles}, td_plan_product(memory, &product), NULL,
                        NULL, NULL, NULL);
            free(memory);
        }
    }
}

static void check_layouts(product_trial *t) {
    static const char *const equations[] = {"bik,bkj->bij",    "ik,jk->ij",     "i,j->ij",      "bk,bk->b",
                                            "k,kj->j",         "bi,b->bi",      "ik->i",        "bik->k",
                                            "k,k->",           "ik,j->ij",      "bij,bij->bij", ",->",
                                            "aick,kdcj->adij", "abkc,cbdk->dba"};
    for (int round = 0; round < 70; round++) {
        uint64_t random = ++t->seed;
        t->equation = equations[round % TD_COUNT_OF(equations)];
        t->layout = (trial_layout)random_below(&random, 3);
        t->special = td_dtype_in(t->dtype, TD_SET_FLOAT) && random_below(&random, 4) == 0;
        int64_t products;
        do {
            uint32_t drawn = 0;
            products = 1;
            for (const char *label = t->equation; *label; label++) {
                if (*label < 'a' || drawn >> (*label - 'a') & 1) continue;
                drawn |= 1U << (*label - 'a');
                t->extents[*label - 'a'] = 1 + random_below(&random, 2 << random_below(&random, 7));
                products *= t->extents[*label - 'a'];
            }
        } while (products > 8000);
        check_trial(t);
    }
}

Test(products, any_roles_in_any_layout) { for_each_arithmetic(check_layouts); }

static void check_packed(product_trial *t) {
    t->packed = true;
    set_matrices(t, "k,kj->j", 1, 1, 77, 300), check_trial(t);
    set_matrices(t, "bik,kj->bij", 2, 7, 40, 9), check_trial(t);
    set_matrices(t, "bik,bkj->bij", 3, 5, 33, 1), check_trial(t);
    t->layout = LAYOUT_STRIDED;
    set_matrices(t, "ik,bkj->bij", 3, 9, 65, 11), check_trial(t);
    t->layout = LAYOUT_ROW_MAJOR;
}

Test(products, packed_weights) { for_each_arithmetic(check_packed); }

Test(products, what_is_not_worth_packing) {
    cr_expect_eq(td_packed_bytes(&(td_view){.dtype = TD_FLOAT32, .rank = 1, .shape = {64}}), 0);
    cr_expect_eq(td_packed_bytes(&(td_view){.dtype = TD_FLOAT32, .rank = 2, .shape = {0, 64}}), 0);
    cr_expect_eq(td_packed_bytes(&(td_view){.dtype = TD_INT32, .rank = 2, .shape = {64, 1}}), 0);
    cr_expect_eq(td_packed_bytes(&(td_view){.dtype = TD_FLOAT32, .rank = 2, .shape = {1 << 20, 1}}), 0);
    cr_expect_eq(td_packed_bytes(&(td_view){.dtype = TD_FLOAT32, .rank = 3, .shape = {9, 64, 1}}), 0);
    cr_expect_eq(td_packed_bytes(&(td_view){.dtype = TD_FLOAT16, .rank = 2, .shape = {1L << 31, 1L << 31}}),
                 SIZE_MAX);
}

/* Several blocks along each side, several tiles, split-K, and BLAS. */
Test(products, past_the_block_sizes) {
    static const struct {
        const char *equation;
        int64_t batch, m, n, k;
        bool packed;
    } cases[] = {
        {"ik,kj->ij", 1, 601, 50, 49},         {"ik,kj->ij", 1, 50, 49, 530},
        {"ki,jk->ij", 1, 49, 530, 51},         {"ik,kj->ij", 1, 13, 1100, 70},
        {"ik,kj->ij", 1, 5, 7, 40001},         {"k,kj->j", 1, 1, 1301, 301},
        {"ik,k->i", 1, 301, 1, 1301},          {"k,k->", 1, 1, 1, 300001},
        {"bik,bkj->bij", 3001, 3, 5, 4},       {"ij,ij->ij", 1, 301, 531, 1},
        {"i,j->ij", 1, 201, 1100, 1},          {"ikb,kjb->ijb", 37, 17, 33, 40},
        {"ik,kj->ij", 1, 301, 150, 140},       {"bik,bkj->bij", 2, 200, 70, 301},
        {"ik,kj->ij", 1, 2, 1100, 601, true},  {"ik,kj->ij", 1, 3, 40, 9001, true},
        {"ik,kj->ij", 1, 17, 150, 1100, true}, {"ki,kj->ij", 1, 97, 61, 530},
    };
    static const td_dtype dtypes[] = {TD_FLOAT32, TD_FLOAT64,   TD_FLOAT16,
                                      TD_INT8,    TD_COMPLEX64, TD_COMPLEX128};
    FOR_EACH_ISA {
        for (size_t i = 0; i < TD_COUNT_OF(cases); i++)
            for (size_t round = 0; round < 3; round++) {
                product_trial t = {.dtype = dtypes[round ? (2 * i + round) % TD_COUNT_OF(dtypes) : 0],
                                   .packed = cases[i].packed,
                                   .layout = (trial_layout)round,
                                   .threads = 1 + (int)round,
                                   .seed = i};
                set_matrices(&t, cases[i].equation, cases[i].batch, cases[i].m, cases[i].n, cases[i].k);
                check_trial(&t);
            }
    }
}

/* Each case has a matrix of at least this size, which goes to the skinny driver. */
enum { SKINNY_BYTES = 128 << 10 };

static void check_few_rows(product_trial *t) {
    const int64_t elements = SKINNY_BYTES / (int64_t)td_element_size(t->dtype);
    t->special = td_dtype_in(t->dtype, TD_SET_FLOAT) && t->semiring != TD_PLUS_TIMES;
    set_matrices(t, "k,kj->j", 1, 1, 288, elements / 288 + 1), check_trial(t);
    set_matrices(t, "bki,bkj->bij", 2, 2, elements / 13 + 2, 13), check_trial(t);
}

Test(products, few_rows_by_a_large_matrix_in_each_arithmetic) { for_each_arithmetic(check_few_rows); }

/* One tile and several, each with rows left over from dotxf, and the matrix on either side. */
static void check_matrix_by_vector(product_trial *t) {
    t->threads = 2;
    t->special = td_dtype_in(t->dtype, TD_SET_FLOAT) && t->semiring != TD_PLUS_TIMES;
    set_matrices(t, "ik,k->i", 1, 35, 1, 515), check_trial(t);
    t->layout = LAYOUT_STRIDED;
    set_matrices(t, "ik,k->i", 1, 33, 1, 513), check_trial(t);
    t->layout = LAYOUT_ROW_MAJOR;
    set_matrices(t, "k,jk->j", 1, 1, 263, 517), check_trial(t);
}

Test(products, a_matrix_by_a_vector_in_each_arithmetic) { for_each_arithmetic(check_matrix_by_vector); }

/* Remainders of the streams, several blocks of columns, split-K, and rows longer than the joined blocks. */
Test(products, large_matrices_and_vectors) {
    static const struct {
        const char *equation;
        int64_t batch, m, n, k;
    } cases[] = {
        {"k,kj->j", 1, 1, 70001, 9},   {"k,kj->j", 1, 1, 68, 5003},    {"ik,kj->ij", 1, 3, 22001, 17},
        {"ik,kj->ij", 1, 6, 203, 999}, {"ik,k->i", 1, 9, 1, 40001},    {"ik,k->i", 1, 19001, 1, 35},
        {"k,jk->j", 1, 1, 67, 3001},   {"bik,bk->bi", 37, 7, 1, 1030}, {"bk,bk->b", 11, 1, 1, 17000},
        {"ik,k->i", 1, 33, 1, 16384},  {"ik,k->i", 1, 16501, 1, 65},   {"ik,kj->ij", 1, 11, 333, 301},
        {"ik,kj->ij", 1, 61, 63, 997}, {"ik,kj->ij", 1, 5, 1001, 199},
    };
    static const td_dtype dtypes[] = {TD_FLOAT32, TD_COMPLEX128, TD_INT32};
    FOR_EACH_ISA {
        for (size_t i = 0; i < TD_COUNT_OF(cases); i++)
            for (size_t d = 0; d < TD_COUNT_OF(dtypes); d++) {
                product_trial t = {.dtype = dtypes[d], .threads = 2, .seed = i};
                set_matrices(&t, cases[i].equation, cases[i].batch, cases[i].m, cases[i].n, cases[i].k);
                check_trial(&t);
            }
    }
}

Test(products, many_short_axes) {
    product_trial t = {"abcdefghijklmn,nqcrhsop->pabdqefgrijksolm", .dtype = TD_FLOAT64,
                       .layout = LAYOUT_SHUFFLED, .threads = 2};
    for (int letter = 0; letter < 19; letter++) t.extents[letter] = 2;
    FOR_EACH_ISA {
        for (t.seed = 0; t.seed < 4; t.seed++) check_trial(&t);
    }
}

Test(products, scratch_is_of_the_order_of_the_operands) {
    product_trial t = {
        "ik,kj->ij", {AXIS('i') = 150, AXIS('j') = 150, AXIS('k') = 150}, TD_FLOAT32, TD_MAX_PLUS};
    cr_expect_leq(check_trial(&t), sizeof(float) * 3 * 150 * 150);
}
