/* Elements as sort keys: signed integers that ascend in the wanted order. The two zeros share a key, and so
 * do all NaNs, which count as larger than infinity. */
#pragma once

#include "base/dtype.h"

/* Positions in a sorted line, or counts, for the values whose keys do not tell them apart. */
typedef struct {
    int64_t zeros, nans;
} td_ties;

/* Candidates for the lowest keys of a line, equal keys in order of position. */
typedef struct {
    int64_t *keys, *positions;
    int64_t count, capacity;
} td_candidates;

typedef struct {
    size_t key_size; /* of `encode` and `decode`: 4 or 8 */

    /* True if `decode` would not give the same bits back, because of a NaN or a -0. */
    bool (*encode)(const void *x, int64_t count, bool descending, void *keys);
    void (*decode)(const void *keys, int64_t count, bool descending, void *x);
    void (*encode_64)(const void *x, int64_t count, bool descending, int64_t *keys);

    /* out[i] = x[positions[i]] */
    void (*take)(const void *x, const int64_t *positions, int64_t count, void *out);

    /* Adds the elements from `start` on whose keys are at most `limit`, until the candidates are nearly
     * full. Returns where it stopped, having moved on if there was room for TD_COLLECT_STEP. */
    int64_t (*collect)(const void *x, int64_t start, int64_t count, bool descending, int64_t limit,
                       td_candidates *candidates);

    /* The lowest key in each of `width` columns, over `rows` rows that are `stride` apart. */
    void (*lowest_keys)(const void *x, int64_t rows, int64_t stride, int64_t width, bool descending,
                        int64_t *keys);

    /* Floats only. The first adds to `ties`, and returns how many numbers sort ahead of zero. The second
     * copies zeros and NaNs to their places in `sorted`, from `next` up to `end` at most. */
    int64_t (*count_ties)(const void *x, int64_t count, bool descending, td_ties *ties);
    void (*restore_ties)(const void *x, int64_t count, td_ties next, td_ties end, void *sorted);
} td_key_codec;

enum { TD_COLLECT_STEP = 64, TD_KEY_COLUMNS = 32 /* `width` is a multiple of this */ };
