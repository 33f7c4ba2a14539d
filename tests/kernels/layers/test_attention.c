/* Attention at every level, against its definition in long double. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "base/scalar.h"
#include "kernels/attention/attention.h"
#include "tests/support/levels.h"
#include "tests/support/random.h"
#include "tests/support/runtime.h"

TestSuite(attention, .timeout = 120);

enum { MOST_KEYS = 210 };

static td_view random_matrix(td_dtype dtype, int64_t rows, int64_t columns, bool by_columns, uint64_t *seed) {
    td_view view = {NULL, dtype, 2, {rows, columns}};
    (by_columns ? td_view_set_column_major : td_view_set_row_major)(&view);
    view.data = malloc(td_view_bytes(&view));
    for (size_t at = 0; at < td_view_bytes(&view); at += td_element_size(dtype))
        td_scalar_store((td_scalar){TD_SCALAR_FLOAT, .real = random_between(seed, -2, 2)}, dtype,
                        view.data + at);
    return view;
}

static long double element(const td_view *view, int64_t row, int64_t column) {
    const int64_t at = row * view->strides[0] + column * view->strides[1];
    return td_scalar_real(
        td_scalar_load(view->dtype, view->data + at * (int64_t)td_element_size(view->dtype)));
}

static void check_query(const td_attention *given, int64_t query) {
    const int64_t keys = td_min(given->k.shape[0], given->is_causal ? query + given->offset + 1 : MOST_KEYS);
    long double weights[MOST_KEYS], sum = 0;
    for (int64_t key = 0; key < keys; key++) {
        long double score = 0;
        for (int64_t i = 0; i < given->q.shape[1]; i++)
            score += element(&given->q, query, i) * element(&given->k, key, i);
        sum += weights[key] = expl(score * given->scale + element(&given->mask, query, key));
    }
    for (int64_t i = 0; i < given->v.shape[1]; i++) {
        long double expected = 0;
        for (int64_t key = 0; key < keys; key++) expected += weights[key] / sum * element(&given->v, key, i);
        if (!(fabsl(element(&given->result, query, i) - expected) <=
              (given->q.dtype == TD_FLOAT32 ? 4e-6 : 1e-14)))
            cr_assert_fail("query %d at level %s", (int)query, td_isa_text(td_isa_active));
    }
}

Test(attention, agrees_with_its_definition) {
    uint64_t seed = 1;
    td_runtime *runtime = test_runtime_new(1);
    FOR_EACH_ISA for (int trial = 0; trial < 16; trial++) {
        const td_dtype dtype = trial % 2 ? TD_FLOAT32 : TD_FLOAT64;
        const int64_t queries = 1 + random_below(&seed, 80), keys = 1 + random_below(&seed, MOST_KEYS);
        const int64_t depth = 1 + random_below(&seed, 20), width = 1 + random_below(&seed, 20);
        td_attention given = {random_matrix(dtype, queries, depth, trial & 2, &seed),
                              random_matrix(dtype, keys, depth, trial & 4, &seed),
                              random_matrix(dtype, keys, width, trial & 8, &seed),
                              random_matrix(dtype, queries, keys, trial & 4, &seed),
                              random_matrix(dtype, queries, width, false, &seed),
                              0.3,
                              .is_causal = trial % 3 == 0,
                              .offset = random_below(&seed, keys)};
        if (trial % 5 == 0) given.mask.strides[0] = 0;
        td_attend(runtime, &given);
        for (int64_t query = 0; query < queries; query++) check_query(&given, query);
        free(given.q.data), free(given.k.data), free(given.v.data), free(given.mask.data),
            free(given.result.data);
    }
    test_runtime_free(runtime);
}
