/* Works on the elements' bits, so that the half types need no conversion. */
#include "kernels/axes/keys.h"

#include "base/checked.h"
#include "kernels/axes/bits.h"

#if defined TD_IS_INT64 || defined TD_IS_UINT64 || defined TD_IS_FLOAT64
typedef int64_t sort_key;
#else
typedef int32_t sort_key;
#endif

#if defined TD_IS_FLOAT16
#define INFINITE 0x7c00
#elif defined TD_IS_BFLOAT16
#define INFINITE 0x7f80
#elif defined TD_IS_FLOAT32
#define INFINITE 0x7f800000
#elif defined TD_IS_FLOAT64
#define INFINITE 0x7ff0000000000000
#endif

/* `flip` is 0, or -1 for descending order. */
#ifdef TD_IS_FLOAT
#define HIGHEST_KEY (INFINITE + 1)
static inline bool is_nan(bits x) { return (bits)(x & MAGNITUDE) > INFINITE; }
static inline bits key_of(bits x, bits flip) {
    bits magnitude = (bits)(x & MAGNITUDE), number = (bits)(x < 0 ? -magnitude : magnitude);
    return (bits)((is_nan(x) ? HIGHEST_KEY : number) ^ flip);
}
static inline bits value_of(bits key, bits flip) {
    bits number = (bits)(key ^ flip);
    return (bits)(number < 0 ? SIGN - number : number);
}
#else
#define HIGHEST_KEY MAGNITUDE
static inline bits key_of(bits x, bits flip) { return (bits)(x ^ flip ^ (TD_LOWEST == 0 ? SIGN : 0)); }
static inline bits value_of(bits key, bits flip) { return key_of(key, flip); }
#endif

static bool encode(const void *from, int64_t count, bool descending, void *to) {
    const stored_bits *restrict x = from;
    sort_key *restrict keys = to;
    bits flip = (bits)-descending, changed = 0;
    for (int64_t i = 0; i < count; i++) {
        bits value = x[i];
        keys[i] = (sort_key)key_of(value, flip);
#ifdef TD_IS_FLOAT
        changed |= (bits) - (is_nan(value) | (value == SIGN));
#endif
    }
    return changed != 0;
}

static void decode(const void *from, int64_t count, bool descending, void *to) {
    const sort_key *restrict keys = from;
    stored_bits *restrict x = to;
    for (int64_t i = 0; i < count; i++) x[i] = value_of((bits)keys[i], (bits)-descending);
}

static void encode_64(const void *from, int64_t count, bool descending, int64_t *restrict keys) {
    const stored_bits *restrict x = from;
    for (int64_t i = 0; i < count; i++) keys[i] = (int64_t)key_of(x[i], (bits)-descending);
}

static void take(const void *x, const int64_t *positions, int64_t count, void *out) {
    for (int64_t i = 0; i < count; i++) ((stored_bits *)out)[i] = ((const stored_bits *)x)[positions[i]];
}

static void lowest_keys(const void *from, int64_t rows, int64_t stride, int64_t width, bool descending,
                        int64_t *keys) {
    for (int64_t column = 0; column < width; column += TD_KEY_COLUMNS) {
        const stored_bits *x = (const stored_bits *)from + column;
        bits lowest[TD_KEY_COLUMNS];
        for (int i = 0; i < TD_KEY_COLUMNS; i++) lowest[i] = MAGNITUDE;
        for (int64_t row = 0; row < rows; row++) {
#pragma GCC unroll 1
            for (int i = 0; i < TD_KEY_COLUMNS; i++) {
                bits key = key_of(x[row * stride + i], (bits)-descending);
                lowest[i] = (bits)(key < lowest[i] ? key : lowest[i]);
            }
        }
        for (int i = 0; i < TD_KEY_COLUMNS; i++) keys[column + i] = (int64_t)lowest[i];
    }
}

/* ---- Collecting: whole vectors are compared with the limit, and only their promising lanes are keyed ----
 */

enum { VECTORS = TD_COLLECT_STEP / BIT_LANES };

/* The lanes whose keys are at most `limit`. Native floats are compared as numbers, which is cheaper; then a
 * NaN limit lets every lane through. */
static inline bit_vector promising(const stored_bits *from, bool descending, bits limit) {
    bits flip = (bits)-descending;
#if defined TD_IS_FLOAT32 || defined TD_IS_FLOAT64
    vector x;
    elem edge;
    bits bound = value_of(limit, flip);
    memcpy(&x, from, sizeof x);
    memcpy(&edge, &bound, sizeof edge);
    return descending ? ~(bit_vector)(x < edge) : (bit_vector)(x <= edge) | (bits)-is_nan(bound);
#else
    bit_vector x;
    memcpy(&x, from, sizeof x);
#ifdef TD_IS_HALF
    bit_vector nan = (x & MAGNITUDE) > INFINITE, negative = x < 0;
    x = (nan & HIGHEST_KEY) | (~nan & (((x & MAGNITUDE) ^ negative) - negative));
#endif
    return (bit_vector)((x ^ key_of(0, flip)) <= limit);
#endif
}

static inline void consider(td_candidates *found, const stored_bits *x, int64_t at, bool descending,
                            bits limit) {
    bits key = key_of(x[at], (bits)-descending);
    found->keys[found->count] = (int64_t)key;
    found->positions[found->count] = at;
    found->count += key <= limit;
}

TD_INLINE int64_t collect_steps(const stored_bits *x, int64_t at, int64_t count, bool descending, bits limit,
                                td_candidates *found) {
    for (; at + TD_COLLECT_STEP <= count; at += TD_COLLECT_STEP) {
        bit_vector any = {0};
        for (int v = 0; v < VECTORS; v++) any |= promising(x + at + v * BIT_LANES, descending, limit);
        if (!lane_bits(any)) continue;
        if (found->count + TD_COLLECT_STEP > found->capacity) break;
        for (int word = 0; word < LANE_STEP; word++) {
            int64_t first = at + word * (TD_COLLECT_STEP / LANE_STEP);
            uint64_t set = 0;
            for (int v = 0; v < VECTORS / LANE_STEP; v++)
                set |= lane_bits(promising(x + first + v * BIT_LANES, descending, limit))
                       << v * BIT_LANES * LANE_STEP;
            for (; set; set &= set - 1)
                consider(found, x, first + __builtin_ctzll(set) / LANE_STEP, descending, limit);
        }
    }
    return at;
}

static int64_t collect(const void *x, int64_t at, int64_t count, bool descending, int64_t limit,
                       td_candidates *candidates) {
    if (limit < SIGN) return count;
    td_candidates found = *candidates;
    bits edge = (bits)td_min(limit, HIGHEST_KEY);
    at = descending ? collect_steps(x, at, count, true, edge, &found)
                    : collect_steps(x, at, count, false, edge, &found);
    if (found.count + TD_COLLECT_STEP <= found.capacity)
        for (; at < count; at++) consider(&found, x, at, descending, edge);
    candidates->count = found.count;
    return at;
}

#ifdef TD_IS_FLOAT
static int64_t count_ties(const void *from, int64_t count, bool descending, td_ties *ties) {
    const stored_bits *x = from;
    int64_t zeros = 0, nans = 0, ahead = 0;
    for (int64_t i = 0; i < count; i++) {
        bool zero = (x[i] & MAGNITUDE) == 0, nan = is_nan(x[i]);
        zeros += zero;
        nans += nan;
        ahead += !zero & !nan & ((x[i] < 0) != descending);
    }
    ties->zeros += zeros;
    ties->nans += nans;
    return ahead;
}

static void restore_ties(const void *from, int64_t count, td_ties next, td_ties end, void *to) {
    const stored_bits *x = from;
    stored_bits *sorted = to;
    for (int64_t i = 0; i < count && next.zeros < end.zeros; i++) {
        bits value = sorted[next.zeros] = x[i];
        next.zeros += (value & MAGNITUDE) == 0;
    }
    for (int64_t i = 0; i < count && next.nans < end.nans; i++) {
        bits value = sorted[next.nans] = x[i];
        next.nans += is_nan(value);
    }
}
#endif

const td_key_codec TD_NAME(key_codec) = {
    .key_size = sizeof(sort_key),
    .encode = encode,
    .decode = decode,
    .encode_64 = encode_64,
    .take = take,
    .collect = collect,
    .lowest_keys = lowest_keys,
#ifdef TD_IS_FLOAT
    .count_ties = count_ties,
    .restore_ties = restore_ties,
#endif
};
