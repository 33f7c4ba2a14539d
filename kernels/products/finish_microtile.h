/* For templates: the finish of sums that are still in registers, all but the smooth activations. */
#pragma once

#include "kernels/products/finish.h"
#include "kernels/products/words.h"

/* `mr` rows of `vectors` vectors; both are constants. Row i starts at the result's element rows[i] + column,
 * and its last vector has `lanes` columns. Of rows that coincide, the first counts. */
typedef struct {
    int mr, vectors, lanes;
    const int64_t *rows;
    int64_t column;
} result_microtile;

enum { MOST_SUMS = 24 };

/* Over the indices of its vectors, row after row. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is declared here
#define FOR_EACH_SUM(i, tile) _Pragma("GCC unroll 24") for (int i = 0; i < (tile).mr * (tile).vectors; i++)

/* Masks cost nothing with AVX-512, and save a branch. */
TD_INLINE bool is_partial(result_microtile tile, int i) {
    return i % tile.vectors == tile.vectors - 1 && (TD_VECTOR_BYTES == 64 || tile.lanes < LANES);
}

TD_INLINE vector load_columns(result_microtile tile, const word *row, int i) {
    const word *from = row + tile.column + i % tile.vectors * LANES;
    return is_partial(tile, i) ? load_few(from, tile.lanes) : load(from);
}

/* Before the sums are formed, so that their stores and the residual's loads do not wait for memory. */
TD_INLINE void prefetch_results(const td_finish *finish, result_microtile tile) {
    enum { LINE = 64 / sizeof(word) };
    const word *result = finish->result, *residual = finish->residual ?: result;
#pragma GCC unroll 8
    for (int i = 0; i < tile.mr; i++)
#pragma GCC unroll 4
        for (int j = 0; j < tile.vectors * LANES; j += LINE) {
            __builtin_prefetch(result + tile.rows[i] + tile.column + j, 1);
            __builtin_prefetch(residual + tile.rows[i] + tile.column + j);
        }
}

/* Adds a matrix that is laid out as the result. */
TD_INLINE void add_matrix(result_microtile tile, vector *sums, const word *matrix) {
    FOR_EACH_SUM(i, tile) sums[i] += load_columns(tile, matrix + tile.rows[i / tile.vectors], i);
}

TD_INLINE vector clamp(vector x, vector low, vector high) { return td_vmin(high, td_vmax(low, x)); }

TD_INLINE void activate(const td_finish *finish, result_microtile tile, vector *x) {
    const td_activation activation = finish->activation;
    const vector zero = {0}, one = td_splat((word)1);
    if (activation == TD_RELU) {
        FOR_EACH_SUM(i, tile) x[i] = td_vmax(zero, x[i]);
        return;
    }
    const vector alpha = td_splat((word)finish->alpha), beta = td_splat((word)finish->beta);
    if (activation == TD_CLAMP) {
        FOR_EACH_SUM(i, tile) x[i] = clamp(x[i], alpha, beta);
    } else if (activation == TD_LEAKY_RELU) {
        FOR_EACH_SUM(i, tile) x[i] = td_select(x[i] < zero, x[i] * alpha, x[i]);
    } else if (activation == TD_HARD_SIGMOID) {
        FOR_EACH_SUM(i, tile) x[i] = clamp(x[i] * alpha + beta, zero, one);
    } else if (activation == TD_HARD_SWISH) {
        FOR_EACH_SUM(i, tile) x[i] *= clamp(x[i] * alpha + beta, zero, one);
    }
}

TD_INLINE void finish_and_store(const td_finish *finish, result_microtile tile, vector *sums) {
    const word *bias = finish->bias;
    word *result = (word *)finish->result + tile.column;
    if (bias) FOR_EACH_SUM(i, tile) sums[i] += load_columns(tile, bias, i);
    if (finish->residual) add_matrix(tile, sums, finish->residual);
    if (finish->activation) activate(finish, tile, sums);
#pragma GCC unroll 8
    for (int row = tile.mr - 1; row >= 0; row--) {
        word *to = result + tile.rows[row];
#pragma GCC unroll 4
        for (int j = 0; j < tile.vectors; j++)
            if (is_partial(tile, j))
                store_few(to + j * LANES, sums[row * tile.vectors + j], tile.lanes);
            else
                store(to + j * LANES, sums[row * tile.vectors + j]);
    }
}

/* Without masks a partial vector takes much code, so there is one copy of that. */
__attribute__((noinline, unused)) static void finish_one_by_one(const td_finish *finish,
                                                                result_microtile tile, vector *sums) {
    for (int row = tile.mr - 1; row >= 0; row--)
        for (int j = 0; j < tile.vectors; j++) {
            const int lanes = j == tile.vectors - 1 ? tile.lanes : LANES;
            finish_and_store(finish,
                             (result_microtile){1, 1, lanes, tile.rows + row, tile.column + j * LANES},
                             &sums[row * tile.vectors + j]);
        }
}

TD_INLINE void finish_microtile(const td_finish *finish, result_microtile tile, vector *sums) {
    if (TD_VECTOR_BYTES == 64 || tile.lanes == LANES) {
        finish_and_store(finish, tile, sums);
        return;
    }
    vector spilled[MOST_SUMS];
    FOR_EACH_SUM(i, tile) spilled[i] = sums[i];
    finish_one_by_one(finish, tile, spilled);
}
