/* The search at every level, against sums in double. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "base/scalar.h"
#include "kernels/search/search.h"
#include "tests/support/levels.h"
#include "tests/support/random.h"
#include "tests/support/runtime.h"

TestSuite(search, .timeout = 120);

enum { QUERIES = 5, ROWS = 37 };

static td_view random_matrix(td_dtype dtype, int64_t rows, int64_t width, uint64_t *seed) {
    td_view view = {NULL, dtype, 2, {rows, width}, {width, 1}};
    view.data = malloc(td_view_bytes(&view));
    for (size_t at = 0; at < td_view_bytes(&view); at += td_element_size(dtype)) {
        const double whole = (double)random_below(seed, 255) - 127;
        td_scalar_store((td_scalar){TD_SCALAR_FLOAT, .real = dtype == TD_INT8 ? whole : whole / 97}, dtype,
                        view.data + at);
    }
    return view;
}

static double value_at(const void *data, td_dtype dtype, int64_t index) {
    return td_scalar_real(
        td_scalar_load(dtype, (const char *)data + index * (int64_t)td_element_size(dtype)));
}

/* The error of a score, as a share of what bounds it. */
static double score_error(const td_search *search, int64_t query, int64_t row, double score) {
    const int64_t width = search->table.shape[1];
    double dot = 0, query_squares = 0, row_squares = 0, squares = 0;
    for (int64_t at = 0; at < width; at++) {
        const double q = value_at(search->queries.data, search->queries.dtype, query * width + at),
                     x = value_at(search->table.data, search->table.dtype, row * width + at) *
                         (search->scales ? search->scales[row] : 1);
        dot += q * x, query_squares += q * q, row_squares += x * x, squares += (q - x) * (q - x);
    }
    const double lengths = sqrt(query_squares * row_squares);
    if (search->metric == TD_METRIC_L2)
        return fabs(score - sqrt(squares)) / sqrt(query_squares + row_squares);
    if (lengths == 0) return fabs(score);
    return search->metric == TD_METRIC_DOT ? fabs(score - dot) / lengths : fabs(score - dot / lengths);
}

static void check(td_search search) {
    double scores[QUERIES * ROWS], alone[ROWS];
    int64_t indices[QUERIES * ROWS];
    const size_t size = td_element_size(search.score_dtype);
    const double tolerance = search.score_dtype == TD_FLOAT32 ? 5e-7 : 2e-15,
                 sign = search.metric == TD_METRIC_L2 ? -1 : 1;
    td_runtime *runtime = test_runtime_new(1);
    search.scores = scores, search.indices = indices;
    td_find_nearest(runtime, &search);
    for (int query = 0; query < QUERIES; query++) {
        uint64_t seen = 0;
        bool is_right = true;
        for (int at = query * ROWS; at < (query + 1) * ROWS; at++) {
            const double score = value_at(scores, search.score_dtype, at);
            is_right &= score_error(&search, query, indices[at], score) <= tolerance;
            is_right &= !seen || sign * score <= sign * value_at(scores, search.score_dtype, at - 1);
            seen |= 1ULL << indices[at];
        }
        cr_assert(is_right && seen == (1ULL << ROWS) - 1, "%s, width %ld, metric %d, query %d, at %s",
                  td_dtype_text(search.table.dtype), search.table.shape[1], search.metric, query,
                  td_isa_text(td_isa_active));
    }
    search.queries.shape[0] = 1, search.scores = alone;
    td_find_nearest(runtime, &search);
    cr_assert_eq(memcmp(alone, scores, ROWS * size), 0);
    test_runtime_free(runtime);
}

Test(search, every_dtype_metric_and_width) {
    const td_dtype pairs[][2] = {{TD_FLOAT32, TD_FLOAT32},  {TD_FLOAT32, TD_FLOAT16},
                                 {TD_FLOAT32, TD_BFLOAT16}, {TD_FLOAT32, TD_INT8},
                                 {TD_FLOAT64, TD_FLOAT64},  {TD_FLOAT64, TD_INT8}};
    const int64_t widths[] = {1, 3, 16, 31, 100};
    uint64_t seed = 0;
    float scales[ROWS];
    for (int row = 0; row < ROWS; row++) scales[row] = (float)(row - 3) / 1000;
    for (size_t pair = 0; pair < TD_COUNT_OF(pairs); pair++)
        for (size_t i = 0; i < TD_COUNT_OF(widths); i++) {
            td_search search = {random_matrix(pairs[pair][0], QUERIES, widths[i], &seed),
                                random_matrix(pairs[pair][1], ROWS, widths[i], &seed),
                                .scales = pairs[pair][1] == TD_INT8 ? scales : NULL, .k = ROWS,
                                .score_dtype = pairs[pair][0]};
            for (search.metric = TD_METRIC_DOT; search.metric <= TD_METRIC_L2; search.metric++)
                FOR_EACH_ISA check(search);
            free(search.queries.data), free(search.table.data);
        }
}
