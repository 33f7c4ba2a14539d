/* For extreme_tmpl.c, with elements of 4 bytes: the best of a short row and its position, in one pass.
 *
 * A search would end at a branch that no predictor can guess, which costs as much as reading such a row. */
#pragma once

#include "kernels/axes/bits.h"
#include "kernels/axes/reducer.h"
#include "kernels/simd.h"

enum { STRETCH = 4 * BIT_LANES, LONGEST_SHORT_ROW = 1024 };

TD_INLINE elem_vector pick_lanes(bool largest, elem_vector a, elem_vector b) {
#ifdef TD_IS_FLOAT
    return better_lanes(largest, a, b);
#elif defined __AVX512F__ /* at this width gcc takes the loop below apart lane by lane */
    const __m512i x = (__m512i)a, y = (__m512i)b;
    if (TD_DTYPE == TD_INT32) return (elem_vector)(largest ? _mm512_max_epi32(x, y) : _mm512_min_epi32(x, y));
    return (elem_vector)(largest ? _mm512_max_epu32(x, y) : _mm512_min_epu32(x, y));
#else
    elem_vector picked;
    for (int i = 0; i < BIT_LANES; i++) picked[i] = pick(largest, a[i], b[i]);
    return picked;
#endif
}

TD_INLINE elem_vector pick_across(bool largest, elem_vector x) {
#pragma GCC unroll 4
    for (size_t bytes = TD_VECTOR_BYTES / 2; bytes >= sizeof(elem); bytes /= 2)
        x = pick_lanes(largest, x, (elem_vector)td_swap_groups((td_i32v)x, bytes));
    return x;
}

TD_INLINE elem_vector where(td_i32v mask, elem_vector a, elem_vector b) {
    return (elem_vector)td_select(mask, (td_f32v)a, (td_f32v)b);
}

/* Each lane notes the stretch in which it last improved. The last stretch steps back and overlaps. */
TD_INLINE score best_of_short_row(bool largest, const elem *x, int64_t count, int64_t *position) {
    elem_vector best = worst(largest) - (elem_vector){0}, starts = {0};
    td_i32v nans = {0};
    for (int64_t next = 0; next < count; next += STRETCH) {
        const int32_t at = (int32_t)td_min(next, count - STRETCH);
        const elem_vector *v = (const elem_vector *)(x + at);
        const elem_vector found =
            pick_lanes(largest, pick_lanes(largest, v[0], v[1]), pick_lanes(largest, v[2], v[3]));
        starts = where(largest ? found > best : found < best, (elem)at - (elem_vector){0}, starts);
        best = pick_lanes(largest, found, best);
#ifdef TD_IS_FLOAT
        nans |= unordered(v[0], v[1]) | unordered(v[2], v[3]);
#endif
    }
    const elem_vector winner = pick_across(largest, best);
    const int64_t start = (int64_t)pick_across(
        false, where(best == winner, starts, (elem)(count - STRETCH) - (elem_vector){0}))[0];
    uint64_t places = 1ULL << (STRETCH - 1); /* in case a client has rewritten the value meanwhile */
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        places |= lane_bits(((const elem_vector *)(x + start))[i] == winner) << i * BIT_LANES;
    *position = start + __builtin_ctzll(places);
#ifdef TD_IS_FLOAT
    if (td_any(nans)) return NAN;
#endif
    (void)nans;
    return winner[0];
}

/* False, with nothing done, if the rows are not short. */
TD_INLINE bool locate_in_short_rows(bool largest, td_totals totals, td_patch patch) {
    if (patch.count < STRETCH || patch.count > LONGEST_SHORT_ROW) return false;
    score *best = totals.value;
    for (int64_t row = 0, position; row < patch.outputs; row++) {
        const score found =
            best_of_short_row(largest, (const elem *)patch.x + row * patch.stride, patch.count, &position);
        if (!beats(largest, found, best[row])) continue;
        best[row] = found;
        ((int64_t *)totals.extra)[row] = patch.first + position;
    }
    return true;
}
