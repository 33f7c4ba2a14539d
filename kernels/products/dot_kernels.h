/* For arithmetic_tmpl.c: dot products, with vectors along them or across them. */
#pragma once

#include "kernels/products/arithmetic.h"
#include "kernels/products/semiring.h"

TD_INLINE total add_vectors(td_semiring semiring, total sum, const word *a, const word *b) {
    return add_product(semiring, sum, factors(load(a)), load(b));
}

TD_INLINE total finish_dot(td_semiring semiring, total sum, const word *a, const word *b, int depth) {
    int p = 0;
    for (; p + LANES <= depth; p += LANES) sum = add_vectors(semiring, sum, a + p, b + p);
    if (p < depth) {
        vector zeros = empty_total(semiring).first; /* in each semiring zero times zero is zero */
        sum = add_product(semiring, sum, factors(load_few_over(zeros, a + p, depth - p)),
                          load_few_over(zeros, b + p, depth - p));
    }
    return fold(semiring, sum);
}

/* Independent sums, to hide the latency of an addition. */
#define CHAINS(semiring) ((semiring) == TD_LOG_SUM_EXP ? 1 : 4)

TD_INLINE total dot(td_semiring semiring, const word *a, const word *b, int depth) {
    const int chains = CHAINS(semiring);
    total sum = empty_total(semiring);
    int p = 0;
    if (chains > 1 && depth >= chains * LANES) {
        total sums[4] = {sum, sum, sum, sum};
        for (; p + chains * LANES <= depth; p += chains * LANES)
#pragma GCC unroll 4
            for (int i = 0; i < chains; i++)
                sums[i] = add_vectors(semiring, sums[i], a + p + i * LANES, b + p + i * LANES);
        sum = merge(semiring, merge(semiring, sums[0], sums[1]), merge(semiring, sums[2], sums[3]));
    }
    return finish_dot(semiring, sum, a + p, b + p, depth - p);
}

/* Four rows of a matrix, `apart` rows from each other, by one vector. */
TD_INLINE void dotxf(const td_dot_args *s, const word *matrix, const int64_t *rows, int apart, const word *x,
                     word *c) {
    const int second = sizeof(word) == sizeof(lane_value); /* a complex sum is two chains already */
    const word *a[4];
    total sums[4][2];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        a[i] = matrix + rows[i * apart], sums[i][0] = sums[i][1] = empty_total(TD_PLUS_TIMES);
    int p = 0;
    for (; p + NR <= s->depth; p += NR) {
        const total left = factors(load(x + p)), right = factors(load(x + p + LANES));
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) {
            sums[i][0] = add_product(TD_PLUS_TIMES, sums[i][0], left, load_once(a[i] + p));
            sums[i][second] = add_product(TD_PLUS_TIMES, sums[i][second], right, load_once(a[i] + p + LANES));
        }
    }
    if (p + LANES <= s->depth) {
        const total factor = factors(load(x + p));
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            sums[i][0] = add_product(TD_PLUS_TIMES, sums[i][0], factor, load_once(a[i] + p));
        p += LANES;
    }
    if (p < s->depth) {
        const total factor = factors(load_few(x + p, s->depth - p));
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            sums[i][second] =
                add_product(TD_PLUS_TIMES, sums[i][second], factor, load_few(a[i] + p, s->depth - p));
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        const total sum = second ? merge(TD_PLUS_TIMES, sums[i][0], sums[i][1]) : sums[i][0];
        deliver(TD_PLUS_TIMES, c + i * apart, fold(TD_PLUS_TIMES, (total){value_of(TD_PLUS_TIMES, sum)}),
                s->accumulate, LANES > 1);
    }
}

TD_INLINE int count_repeats(const int64_t *rows, int count) {
    int repeats = 1;
    while (repeats < count && rows[repeats] == rows[0]) repeats++;
    return repeats;
}

TD_INLINE void single_dots(td_semiring semiring, const td_dot_args *s, int first, int end) {
    for (int i = first; i < end; i++) {
        total sum =
            dot(semiring, (const word *)s->a + s->a_rows[i], (const word *)s->b + s->b_rows[i], s->depth);
        deliver(semiring, (word *)s->c + i, sum, s->accumulate, LANES > 1);
    }
}

/* Rows that share a vector are taken in fours, from the quarters of their matrix. That makes four long
 * streams, where neighbours would start new ones with each row. */
TD_INLINE void dots_along(td_semiring semiring, const td_dot_args *sums) {
    const td_dot_args s = *sums;
    const bool has_four = semiring == TD_PLUS_TIMES && s.count >= 4 && s.depth >= NR;
    const bool is_left = has_four && count_repeats(s.a_rows, 4) == 4;
    const bool may_share = is_left || (has_four && count_repeats(s.b_rows, 4) == 4);
    const int64_t *shared = is_left ? s.a_rows : s.b_rows, *rows = is_left ? s.b_rows : s.a_rows;
    for (int first = 0, count; first < s.count; first += count) {
        count = may_share ? count_repeats(shared + first, s.count - first) : s.count;
        const int quarter = may_share ? count / 4 : 0;
        const word *x = (const word *)(is_left ? s.a : s.b) + shared[first];
        for (int i = first; i < first + quarter; i++)
            dotxf(&s, is_left ? s.b : s.a, rows + i, quarter, x, (word *)s.c + i);
        single_dots(semiring, &s, first + 4 * quarter, first + count);
    }
}

TD_INLINE void dots_across(td_semiring semiring, const td_dot_args *sums) {
    const td_dot_args s = *sums;
    const word *a = s.a, *b = s.b;
    int i = 0;
    if (s.depth == 1 && semiring == TD_PLUS_TIMES)
        for (const word *x = a + s.a_rows[0], *y = b + s.b_rows[0]; i + LANES <= s.count; i += LANES)
            deliver(semiring, (word *)s.c + i, add_vectors(semiring, empty_total(semiring), x + i, y + i),
                    s.accumulate, 0);
    for (; i + LANES <= s.count; i += LANES) {
        total sum = empty_total(semiring);
        for (int p = 0; p < s.depth; p++)
            sum = add_vectors(semiring, sum, a + s.a_rows[p] + i, b + s.b_rows[p] + i);
        deliver(semiring, (word *)s.c + i, sum, s.accumulate, 0);
    }
    const int few = s.count % LANES;
    if (few > 0) {
        total sum = empty_total(semiring);
        for (int p = 0; p < s.depth; p++)
            sum = add_product(semiring, sum, factors(load_few(a + s.a_rows[p] + i, few)),
                              load_few(b + s.b_rows[p] + i, few));
        deliver(semiring, (word *)s.c + i, sum, s.accumulate, few);
    }
}
