/* A sample suggests a window of keys, and each chunk counts its own. A key outside the window ends the
 * attempt. The input is counted in one reading, so it may change meanwhile. */
#include "kernels/axes/counting.h"

#include <stdatomic.h>

#include "base/checked.h"

enum { BINS = 1024, SAMPLES = 64, BLOCK = 512, LONGEST_CHUNK = 1 << 20 };

typedef struct {
    const td_lines *lines;
    int64_t line, low; /* the key of the first bin */
    int64_t chunk_length, chunks;
    int64_t (*counts)[BINS]; /* per chunk, and then each bin's first place in the result */
    uint16_t *bins;          /* of each element, if its position is wanted */
    atomic_bool *has_outlier;
    void *out;
} counting;

/* A line that seems to hold one value is quicker to sort by comparing. */
static bool choose_window(counting *job) {
    const td_lines *lines = job->lines;
    if (lines->codec->count_ties) return false; /* floats */
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (int i = 0; i < SAMPLES; i++) {
        int64_t key;
        lines->codec->encode_64(td_line_at(lines, job->line, (lines->length - 1) / (SAMPLES - 1) * i), 1,
                                lines->descending, &key);
        low = td_min(low, key), high = td_max(high, key);
        if ((uint64_t)high - (uint64_t)low > BINS * 3 / 4) return false;
    }
    const int64_t middle = low + (high - low) / 2;
    job->low = td_min(td_max(middle, INT64_MIN + BINS / 2), INT64_MAX - BINS / 2 + 1) - BINS / 2;
    return low < high;
}

static int64_t chunk_end(const counting *job, int64_t chunk) {
    return td_min((chunk + 1) * job->chunk_length, job->lines->length);
}

static void count_chunk(const void *context, int64_t chunk, __attribute__((unused)) void *scratch) {
    const counting job = *(const counting *)context;
    int64_t *counts = memset(job.counts[chunk], 0, sizeof *job.counts), keys[BLOCK];
    uint16_t own_bins[BLOCK];
    const int64_t end = chunk_end(&job, chunk);
    for (int64_t at = chunk * job.chunk_length; at < end && !*job.has_outlier; at += BLOCK) {
        const int64_t count = td_min(BLOCK, end - at);
        job.lines->codec->encode_64(td_line_at(job.lines, job.line, at), count, job.lines->descending, keys);
        uint16_t *bins = job.bins ? job.bins + at : own_bins;
        uint64_t all = 0;
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++) {
            const uint64_t bin = (uint64_t)keys[i] - (uint64_t)job.low;
            all |= bin;
            counts[bin % BINS]++;
            bins[i] = (uint16_t)bin;
        }
        if (all >= BINS) *job.has_outlier = true;
    }
}

/* On success the caller gives back `counts`. */
static bool count_line(td_runtime *runtime, counting *job) {
    const int64_t length = job->lines->length;
    job->chunk_length = td_min(td_ceil_div(length, TD_FEWEST_SHARED_TILES), LONGEST_CHUNK);
    job->chunks = td_ceil_div(length, job->chunk_length);
    job->counts = td_borrow(runtime, (size_t)(job->chunks + 1) * sizeof *job->counts);
    td_for_tiles(runtime, job->chunks, 0, count_chunk, job);
    if (*job->has_outlier) {
        td_give_back(runtime, job->counts);
        return false;
    }
    int64_t *starts = memset(job->counts[job->chunks], 0, sizeof *job->counts);
    for (int64_t chunk = 0; chunk < job->chunks; chunk++)
        for (int bin = 0; bin < BINS; bin++) starts[bin] += job->counts[chunk][bin];
    for (int64_t bin = 0, place = 0; bin < BINS; bin++) {
        const int64_t total = starts[bin];
        starts[bin] = place;
        place += total;
    }
    return true;
}

static void write_chunk(const void *context, int64_t chunk, __attribute__((unused)) void *scratch) {
    const counting *job = context;
    const td_lines *lines = job->lines;
    const int64_t *starts = job->counts[job->chunks], end = chunk_end(job, chunk);
    union {
        int32_t narrow[BLOCK];
        int64_t wide[BLOCK];
    } keys;
    for (int64_t at = chunk * job->chunk_length, bin = 0; at < end; bin++) {
        const int64_t bin_end = bin + 1 < BINS ? td_min(starts[bin + 1], end) : end;
        const int64_t filled = td_min(BLOCK, bin_end - at), key = job->low + bin;
        if (lines->codec->key_size == sizeof(int32_t))
            for (int64_t i = 0; i < filled; i++) keys.narrow[i] = (int32_t)key;
        else
            for (int64_t i = 0; i < filled; i++) keys.wide[i] = key;
        for (int64_t count; (count = td_min(BLOCK, bin_end - at)) > 0; at += count)
            lines->codec->decode(&keys, count, lines->descending,
                                 (char *)job->out + at * lines->element_size);
    }
}

bool td_sort_by_counting(td_runtime *runtime, const td_lines *lines, int64_t line, char *out) {
    atomic_bool has_outlier = false;
    counting job = {lines, line, .has_outlier = &has_outlier, .out = out};
    if (!choose_window(&job) || !count_line(runtime, &job)) return false;
    td_for_tiles(runtime, job.chunks, 0, write_chunk, &job);
    td_give_back(runtime, job.counts);
    return true;
}

/* Turns each count into the place of that chunk's first element of the bin. */
static void place_chunks(const counting *job) {
    int64_t *next = job->counts[job->chunks];
    for (int64_t chunk = 0; chunk < job->chunks; chunk++)
        for (int bin = 0; bin < BINS; bin++) {
            const int64_t count = job->counts[chunk][bin];
            job->counts[chunk][bin] = next[bin];
            next[bin] += count;
        }
}

static void scatter_chunk(const void *context, int64_t chunk, __attribute__((unused)) void *scratch) {
    const counting *job = context;
    const uint16_t *bins = job->bins;
    int64_t *places = job->counts[chunk], *order = job->out;
    for (int64_t at = chunk * job->chunk_length, end = chunk_end(job, chunk); at < end; at++) {
        int64_t *place = order + places[bins[at]]++;
        *place = at;
        __builtin_prefetch((const void *)((uintptr_t)place + 64), 1); /* too many streams for the processor */
    }
}

bool td_order_by_counting(td_runtime *runtime, const td_lines *lines, int64_t line, int64_t *order) {
    atomic_bool has_outlier = false;
    counting job = {lines, line, .has_outlier = &has_outlier, .out = order};
    if (!choose_window(&job)) return false;
    job.bins = td_borrow(runtime, td_size_mul((size_t)lines->length, sizeof *job.bins));
    const bool is_counted = count_line(runtime, &job);
    if (is_counted) {
        place_chunks(&job);
        td_for_tiles(runtime, job.chunks, 0, scatter_chunk, &job);
        td_give_back(runtime, job.counts);
    }
    td_give_back(runtime, job.bins);
    return is_counted;
}
