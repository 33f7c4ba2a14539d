#include "kernels/attention/online_softmax.h"

#include <math.h>

#include "kernels/elementwise/vector_exp.h"
#include "kernels/template.h"

enum { LANES = TD_VECTOR_BYTES / sizeof(elem) };

static void scale(void *words, int64_t count, double factor) {
    for (elem *at = words; count > 0; count -= LANES, at += LANES) td_store(at, td_load(at) * (elem)factor);
}

static void start(const td_running_softmax *running) {
    elem *rows = running->rows;
    memset(rows, 0, (size_t)((TD_FIRST_VALUE_ROW + running->width) * running->stride) * sizeof(elem));
    for (int i = 0; i < running->queries; i += LANES) td_store(rows + i, td_splat((elem)-INFINITY));
}

/* For x <= 0. A weight that would be subnormal is 0. */
TD_INLINE vector weight_of(vector x) {
    const elem least = sizeof(elem) == 4 ? -87 : -708;
    return (vector)((vector_mask)td_exp_in_range(td_vmax(td_splat(least), x)) & ~(x < least));
}

static void apply_mask(const td_running_softmax *running, const td_score_block *block) {
    const vector hidden = td_splat((elem)block->hidden_score);
    const elem *mask = block->mask;
    const int stride = running->stride, queries = running->queries;
    const bool is_shared = block->mask_is_shared, hides = block->mask_hides;
    for (int key = 0; key < block->keys; key++) {
        if (is_shared && mask[key] == 0) continue;
        elem *scores = (elem *)block->scores + key * stride;
        for (int i = 0; i < queries; i += LANES) {
            const vector term = is_shared ? td_splat(mask[key]) : td_load(mask + key * stride + i);
            const vector sum = td_load(scores + i) + term;
            td_store(scores + i, hides ? td_select(term == -INFINITY, hidden, sum) : sum);
        }
    }
}

static void hide_later_keys(const td_running_softmax *running, const td_score_block *block) {
    vector lanes = {0};
    for (int i = 0; i < LANES; i++) lanes[i] = (elem)i;
    for (int64_t key = block->diagonal < 0 ? 0 : block->diagonal + 1; key < block->keys; key++) {
        elem *scores = (elem *)block->scores + key * running->stride;
        for (int i = 0; i < running->queries && i + block->diagonal < key; i += LANES) {
            const vector_mask is_hidden = lanes < (elem)(key - block->diagonal - i);
            td_store(scores + i, td_select(is_hidden, td_splat((elem)-INFINITY), td_load(scores + i)));
        }
    }
}

/* A NaN may be lost from the greatest score, but not from the sum. */
static void weigh(const td_running_softmax *running, const td_score_block *block) {
    if (block->mask) apply_mask(running, block);
    hide_later_keys(running, block);
    const int64_t stride = running->stride, keys = block->keys, width = running->width;
    for (int i = 0; i < running->queries; i += LANES) {
        elem *scores = (elem *)block->scores + i, *rows = (elem *)running->rows + i;
        const vector before = td_load(rows + TD_GREATEST_ROW * stride);
        vector greatest = before, other = td_load(scores + (keys - 1) * stride);
        for (int64_t key = 0; key + 1 < keys; key += 2) {
            greatest = td_vmax(td_load(scores + key * stride), greatest);
            other = td_vmax(td_load(scores + (key + 1) * stride), other);
        }
        greatest = td_vmax(other, greatest);
        td_store(rows + TD_GREATEST_ROW * stride, greatest);

        const vector shift = td_select(greatest == -INFINITY, (vector){0}, greatest);
        vector sum = {0};
#pragma GCC unroll 2
        for (int64_t key = 0; key < keys; key++) {
            const vector weight = weight_of(td_load(scores + key * stride) - shift);
            td_store(scores + key * stride, weight);
            sum += weight;
        }
        const vector factor = weight_of(before - shift);
        td_store(rows + TD_SUM_ROW * stride, td_fma(td_load(rows + TD_SUM_ROW * stride), factor, sum));
        if (!td_any((before != greatest) & (before != -INFINITY))) continue;
        for (int64_t row = TD_FIRST_VALUE_ROW; row < TD_FIRST_VALUE_ROW + width; row++)
            td_store(rows + row * stride, td_load(rows + row * stride) * factor);
    }
}

static void end(const td_running_softmax *running, bool zeroes_nans) {
    const int64_t stride = running->stride, width = running->width;
    for (int i = 0; i < running->queries; i += LANES) {
        elem *rows = (elem *)running->rows + i;
        const vector sum = td_load(rows + TD_SUM_ROW * stride), factor = 1 / sum;
        const vector_mask is_kept = zeroes_nans ? sum > 0 : ~(vector_mask){0};
        for (int64_t row = TD_FIRST_VALUE_ROW; row < TD_FIRST_VALUE_ROW + width; row++)
            td_store(rows + row * stride,
                     (vector)((vector_mask)(td_load(rows + row * stride) * factor) & is_kept));
    }
}

const td_online_softmax TD_NAME(online_softmax) = {scale, start, weigh, end};
