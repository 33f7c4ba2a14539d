#include <math.h>

#include "kernels/products/finish.h"
#include "kernels/simd.h"
#include "kernels/template.h"

enum { LANES = TD_VECTOR_BYTES / sizeof(elem) };

TD_INLINE vector clamp(vector x, vector low, vector high) { return td_vmin(high, td_vmax(low, x)); }

TD_INLINE vector activate(td_activation activation, vector x, vector alpha, vector beta) {
    const vector zero = {0}, one = td_splat((elem)1);
    switch (activation) {
    case TD_LEAKY_RELU: return td_select(x < zero, x * alpha, x);
    case TD_HARD_SIGMOID: return clamp(x * alpha + beta, zero, one);
    case TD_HARD_SWISH: return x * clamp(x * alpha + beta, zero, one);
    default: return clamp(x, alpha, beta);
    }
}

TD_INLINE void finish_rows(td_activation activation, const td_finish *finish, td_result_block block,
                           elem alpha, elem beta) {
    const elem *bias = finish->bias, *residual = finish->residual;
    elem *result = finish->result;
    const int64_t end = block.first_column + block.columns;
    for (int64_t i = 0; i < block.row_count; i++) {
        const int64_t row = block.rows[i];
        int64_t j = block.first_column;
        for (; j + LANES <= end; j += LANES) {
            vector x = td_load(result + row + j);
            if (bias) x += td_load(bias + j);
            if (residual) x += td_load(residual + row + j);
            td_store(result + row + j, activate(activation, x, td_splat(alpha), td_splat(beta)));
        }
        if (j == end) continue;
        vector x = td_load_first(result + row + j, end - j, 0);
        if (bias) x += td_load_first(bias + j, end - j, 0);
        if (residual) x += td_load_first(residual + row + j, end - j, 0);
        td_store_first(result + row + j, end - j, activate(activation, x, td_splat(alpha), td_splat(beta)));
    }
}

static void finish_block(const td_finish *finish, const td_result_block *block) {
    elem alpha = (elem)finish->alpha, beta = (elem)finish->beta;
    switch (finish->activation) {
    case TD_LEAKY_RELU: finish_rows(TD_LEAKY_RELU, finish, *block, alpha, beta); return;
    case TD_HARD_SIGMOID: finish_rows(TD_HARD_SIGMOID, finish, *block, alpha, beta); return;
    case TD_HARD_SWISH: finish_rows(TD_HARD_SWISH, finish, *block, alpha, beta); return;
    case TD_CLAMP: break;
    default: alpha = finish->activation == TD_RELU ? 0 : -INFINITY, beta = INFINITY;
    }
    finish_rows(TD_CLAMP, finish, *block, alpha, beta);
}

const td_finish_kernel TD_NAME(finish_kernel) = {finish_block};
