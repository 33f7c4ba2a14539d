/* Packs and unpacks blocks in squares of one vector's side, each by the fastest way that its layout
 * allows. */
#include "kernels/layout/stream.h"
#include "kernels/products/pack.h"
#include "kernels/products/words.h"

#if defined TD_IS_FLOAT16 && defined __F16C__
TD_INLINE word to_word(elem x) { return _cvtsh_ss(x); }
TD_INLINE elem from_word(word x) { return _cvtss_sh(x, _MM_FROUND_TO_NEAREST_INT); }
#elif defined TD_IS_HALF
TD_INLINE word to_word(elem x) { return widen(x); }
TD_INLINE elem from_word(word x) { return narrow(x); }
#else
TD_INLINE word to_word(elem x) { return x; }
TD_INLINE elem from_word(word x) { return (elem)x; }
#endif

TD_INLINE vector load_elements(const elem *from) {
#if defined TD_IS_FLOAT16 && defined __AVX512F__
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from));
#elif defined TD_IS_BFLOAT16 && defined __AVX512F__
    return (vector)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from)), 16);
#elif defined TD_IS_FLOAT16 && defined __F16C__
    return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)from));
#elif defined TD_IS_BFLOAT16 && defined __AVX2__
    return (vector)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)from)), 16);
#elif defined TD_IS_UINT8 && defined __AVX2__
    return (vector)_mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)from));
#elif defined TD_IS_HALF || defined TD_IS_UINT8
    word words[LANES];
    for (int i = 0; i < LANES; i++) words[i] = to_word(from[i]);
    return load(words);
#else
    return load(from);
#endif
}

TD_INLINE void store_elements(elem *restrict to, const word *restrict from, int count) {
    int done = 0;
#if defined TD_IS_FLOAT16 && defined __F16C__
    for (; done + LANES <= count; done += LANES) {
        const __auto_type halves = TD_X86(cvtps_ph)(load(from + done), _MM_FROUND_TO_NEAREST_INT);
        memcpy(to + done, &halves, sizeof halves);
    }
#elif !defined TD_IS_HALF && !defined TD_IS_UINT8
    for (; done + LANES <= count; done += LANES) store(to + done, load(from + done));
    copy_few(to + done, from + done, count - done);
    done = count;
#endif
    for (; done < count; done++) to[done] = from_word(from[done]);
}

/* Interleaving row i with row i + LANES / 2, log2(LANES) times over, transposes a square. AVX2 interleaves
 * within halves, so there the halves are exchanged first and each half is a square of its own. */
#if defined __AVX512F__
enum { TRANSPOSES = true };

TD_INLINE vector interleave(vector x, vector y, bool high) {
    const int pieces = sizeof(word) / 4;
    const td_i32v piece = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, place = piece / pieces;
    const td_i32v from = place % 2 * 16 + place / 2 * pieces + piece % pieces + 8 * high;
    return (vector)_mm512_permutex2var_ps((__m512)x, (__m512i)from, (__m512)y);
}

TD_INLINE void pack_transposed(word *to, int64_t row_stride, const elem *from, const int64_t *columns) {
    vector rows[LANES], mixed[LANES];
#pragma GCC unroll 16
    for (int j = 0; j < LANES; j++) rows[j] = load_elements(from + columns[j]);
#pragma GCC unroll 4
    for (int round = 1; round < LANES; round *= 2) {
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++) mixed[i] = interleave(rows[i / 2], rows[i / 2 + LANES / 2], i % 2);
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++) rows[i] = mixed[i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++) store(to + i * row_stride, rows[i]);
}
#elif defined __AVX2__
enum { TRANSPOSES = LANES <= 16, SIDE = LANES / 2 };

TD_INLINE vector interleave(vector x, vector y, bool high) {
    __m256i a = (__m256i)x, b = (__m256i)y;
    switch (sizeof(word)) {
    case 2: return (vector)(high ? _mm256_unpackhi_epi16(a, b) : _mm256_unpacklo_epi16(a, b));
    case 4: return (vector)(high ? _mm256_unpackhi_epi32(a, b) : _mm256_unpacklo_epi32(a, b));
    default: return (vector)(high ? _mm256_unpackhi_epi64(a, b) : _mm256_unpacklo_epi64(a, b));
    }
}

TD_INLINE void pack_transposed(word *to, int64_t row_stride, const elem *from, const int64_t *columns) {
    vector halves[2][SIDE];
#pragma GCC unroll 8
    for (int j = 0; j < SIDE; j++) {
        __m256i x = (__m256i)load_elements(from + columns[j]),
                y = (__m256i)load_elements(from + columns[j + SIDE]);
        halves[0][j] = (vector)_mm256_permute2x128_si256(x, y, 0x20);
        halves[1][j] = (vector)_mm256_permute2x128_si256(x, y, 0x31);
    }
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        vector *rows = halves[half], mixed[SIDE];
#pragma GCC unroll 3
        for (int round = 1; round < SIDE; round *= 2) {
#pragma GCC unroll 8
            for (int i = 0; i < SIDE; i++) mixed[i] = interleave(rows[i / 2], rows[i / 2 + SIDE / 2], i % 2);
#pragma GCC unroll 8
            for (int i = 0; i < SIDE; i++) rows[i] = mixed[i];
        }
#pragma GCC unroll 8
        for (int i = 0; i < SIDE; i++) store(to + (half * SIDE + i) * row_stride, rows[i]);
    }
}
#else
enum { TRANSPOSES = true };

TD_INLINE void pack_transposed(word *to, int64_t row_stride, const elem *from, const int64_t *columns) {
    for (int j = 0; j < LANES; j++)
        for (int i = 0; i < LANES; i++) to[i * row_stride + j] = to_word(from[columns[j] + i]);
}
#endif

/* Walks a pattern in equal steps without dividing. */
typedef struct {
    int phase, step, run;
} pattern_cursor;

TD_INLINE pattern_cursor cursor_at(const td_pattern *pattern, int step) {
    if (pattern->run < step) return (pattern_cursor){0, 0, pattern->run};
    return (pattern_cursor){pattern->phase, step, pattern->run};
}

/* Whether the next vector's worth is consecutive; moves past it. */
TD_INLINE bool next_is_consecutive(pattern_cursor *at) {
    bool consecutive = at->phase + LANES <= at->run;
    at->phase += at->step;
    if (at->phase >= at->run) at->phase -= at->run;
    return consecutive;
}

TD_INLINE void pack_singly(word *to, int64_t row_stride, const elem *from, const int64_t *rows, int height,
                           const int64_t *columns, int width) {
    for (int i = 0; i < height; i++, to += row_stride) {
        const elem *row = from + rows[i];
        if (width == LANES) {
#pragma GCC unroll 8
            for (int j = 0; j < LANES; j++) to[j] = to_word(row[columns[j]]);
        } else {
            store(to, (vector){0});
            for (int j = 0; j < width; j++) to[j] = to_word(row[columns[j]]);
        }
    }
}

TD_INLINE word *column_of(word *block, int64_t panel_stride, unsigned j) {
    return block + j / NR * panel_stride + j % NR;
}

/* For a tensor that is consecutive along the block's rows, or along neither side. A few rows at a time give
 * the prefetcher streams that it can follow. */
static void pack_by_rows(word *block, int64_t row_stride, int64_t panel_stride, const elem *tensor,
                         td_pattern rows, td_pattern columns) {
    enum { STREAMS = 8 };
    for (int i = 0; i < rows.count; i += STREAMS) {
        const int height = (int)td_min(STREAMS, rows.count - i);
        pattern_cursor across = cursor_at(&columns, LANES);
        for (int j = 0; j < columns.count; j += LANES) {
            const int width = (int)td_min(LANES, columns.count - j);
            word *to = column_of(block, panel_stride, j) + i * row_stride;
            if (next_is_consecutive(&across) && width == LANES) {
                const elem *from = tensor + columns.offsets[j];
                for (int r = 0; r < height; r++)
                    store(to + r * row_stride, load_elements(from + rows.offsets[i + r]));
                if (j % NR == 0 && i + 2 * STREAMS <= rows.count)
                    for (int r = 0; r < STREAMS; r++)
                        __builtin_prefetch(from + rows.offsets[i + STREAMS + r]);
            } else {
                pack_singly(to, row_stride, tensor, rows.offsets + i, height, columns.offsets + j, width);
            }
        }
    }
}

static void pack_by_columns(word *block, int64_t row_stride, int64_t panel_stride, const elem *tensor,
                            td_pattern rows, td_pattern columns) {
    enum { AHEAD = LANES < 8 ? 8 : LANES }; /* the pieces are too short for the prefetcher */
    for (int j = 0; j < columns.count; j += LANES) {
        const int width = (int)td_min(LANES, columns.count - j);
        pattern_cursor down = cursor_at(&rows, LANES);
        for (int i = 0; i < rows.count; i += LANES) {
            const int height = (int)td_min(LANES, rows.count - i);
            word *to = column_of(block, panel_stride, j) + i * row_stride;
            if (i * sizeof(elem) % 64 == 0)
                for (int later = j + AHEAD; later < td_min(j + AHEAD + LANES, columns.count); later++)
                    __builtin_prefetch(tensor + rows.offsets[i] + columns.offsets[later]);
            if (TRANSPOSES && next_is_consecutive(&down) && height == LANES && width == LANES)
                pack_transposed(to, row_stride, tensor + rows.offsets[i], columns.offsets + j);
            else
                pack_singly(to, row_stride, tensor, rows.offsets + i, height, columns.offsets + j, width);
        }
    }
}

static void pack(void *block, int64_t row_stride, int64_t panel_stride, const void *tensor,
                 const td_pattern *rows, const td_pattern *columns) {
    if (columns->run < LANES && rows->run >= LANES)
        pack_by_columns(block, row_stride, panel_stride, tensor, *rows, *columns);
    else
        pack_by_rows(block, row_stride, panel_stride, tensor, *rows, *columns);
}

static void unpack(const void *block, int64_t row_stride, void *tensor, const td_pattern *rows,
                   const td_pattern *columns, bool non_temporal) {
    const int width = columns->count, run = columns->run;
    for (int i = 0; i < rows->count; i++) {
        const word *from = (const word *)block + i * row_stride;
        elem *to = (elem *)tensor + rows->offsets[i];
        if (run * sizeof(word) < 32) {
#pragma GCC unroll 4
            for (int j = 0; j < width; j++) to[columns->offsets[j]] = from_word(from[j]);
            continue;
        }
        for (int j = 0, length = run - columns->phase; j < width; j += length, length = run)
            if (sizeof(elem) == sizeof(word) && non_temporal)
                td_stream_bytes((char *)(to + columns->offsets[j]), (const char *)(from + j),
                                td_min(length, width - j) * (int64_t)sizeof(word));
            else
                store_elements(to + columns->offsets[j], from + j, (int)td_min(length, width - j));
    }
    if (non_temporal) td_stream_finish();
}

static void pack_dense(void *block, const void *tensor, int count) {
    word *to = block;
    const elem *from = tensor;
    int done = 0;
    for (; done + LANES <= count; done += LANES) store(to + done, load_elements(from + done));
    for (; done < count; done++) to[done] = to_word(from[done]);
}

static void unpack_dense(const void *block, void *tensor, int count) { store_elements(tensor, block, count); }

const td_pack_kernels TD_NAME(pack_kernels) = {pack, unpack, pack_dense, unpack_dense};
