/* Each key is packed into one word, with its position in the low bits, and the words are sorted as plain
 * keys. Only the bits in which the keys differ are packed. If those are too many, the highest are, and each
 * run of words that tie on them is then ordered in the same way. */
#include "kernels/axes/rank.h"

#include "base/checked.h"
#include "kernels/axes/key_sort.h"
#include "kernels/isa.h"

enum { FEW = 8, CHUNK = 1 << 15 };

typedef struct {
    int64_t low, high;
    uint64_t varying; /* the bits in which some keys differ */
} spread;

typedef struct {
    const int64_t *keys;
    int64_t *order, *spare;
    int64_t count;
    int position_bits;
    bool is_run; /* `order` holds the positions to be ordered, ascending; else they are all positions */

    /* The packing. 32-bit words lie in the first half of `spare`, and 64-bit words in `order`. */
    int64_t low;
    int shift;
    bool is_narrow, is_exact;
} ranking;

static int bit_length(uint64_t x) { return x ? 64 - __builtin_clzll(x) : 0; }
static inline int64_t position_at(const ranking *job, int64_t i) { return job->is_run ? job->order[i] : i; }

static spread measure(const ranking *job, int64_t begin, int64_t end) {
    int64_t first = job->keys[position_at(job, 0)], low = first, high = first, varying = 0;
    for (int64_t i = begin; i < end; i++) {
        int64_t key = job->keys[position_at(job, i)];
        low = td_min(low, key);
        high = td_max(high, key);
        varying |= key ^ first;
    }
    return (spread){low, high, (uint64_t)varying};
}

static void choose_packing(ranking *job, spread keys) {
    int idle = keys.varying ? __builtin_ctzll(keys.varying) : 0;
    int length = bit_length(((uint64_t)keys.high - (uint64_t)keys.low) >> idle) + job->position_bits;
    job->low = keys.low;
    job->is_narrow = length <= 32;
    job->is_exact = length <= 64;
    job->shift = job->is_exact ? idle : idle + length - 64;
}

/* The words are sorted as signed, so their top bit is flipped. */
static void pack(const ranking *shared, int64_t begin, int64_t end) {
    const ranking job = *shared;
    for (int64_t i = begin; i < end; i++) {
        int64_t position = position_at(&job, i);
        uint64_t digits = ((uint64_t)job.keys[position] - (uint64_t)job.low) >> job.shift;
        uint64_t word = digits << job.position_bits | (uint64_t)position;
        if (job.is_narrow)
            ((uint32_t *)job.spare)[i] = (uint32_t)word ^ 1U << 31;
        else
            job.order[i] = (int64_t)word ^ INT64_MIN;
    }
}

static inline bool words_tie(const ranking *job, int64_t i, int64_t j) {
    return (job->order[i] ^ job->order[j]) >> job->position_bits == 0;
}

static void strip_keys(const ranking *shared, int64_t begin, int64_t end) {
    const ranking job = *shared;
    int64_t mask = ((int64_t)1 << job.position_bits) - 1;
    if (job.is_narrow)
        for (int64_t i = begin; i < end; i++) job.order[i] = (((uint32_t *)job.spare)[i] ^ 1U << 31) & mask;
    else
        for (int64_t i = begin; i < end; i++) job.order[i] &= mask;
}

static ranking run_within(const ranking *job, int64_t begin, int64_t end) {
    return (ranking){job->keys,   job->order + begin, job->spare + begin,
                     end - begin, job->position_bits, true};
}

static void rank_here(ranking *job);

/* No run of ties crosses `begin` or `end`. */
static void unpack(const ranking *job, int64_t begin, int64_t end) {
    for (int64_t i = job->is_exact ? end : begin + 1; i < end; i++) {
        if (!words_tie(job, i - 1, i)) continue;
        ranking run = run_within(job, i - 1, i);
        for (; i < end && words_tie(job, i - 1, i); i++) run.count++;
        strip_keys(job, begin, i);
        rank_here(&run);
        begin = i;
    }
    strip_keys(job, begin, end);
}

/* An element's place is the number of those that go before it. */
static void rank_few(const ranking *job) {
    int64_t positions[FEW], keys[FEW];
    int count = (int)job->count;
#pragma GCC unroll 1
    for (int i = 0; i < count; i++) keys[i] = job->keys[positions[i] = position_at(job, i)];
#pragma GCC unroll 1
    for (int i = 0; i < count; i++) {
        int place = 0;
        for (int j = 0; j < count; j++) place += j < i ? keys[j] <= keys[i] : keys[j] < keys[i];
        job->order[place] = positions[i];
    }
}

static void rank_here(ranking *job) {
    if (job->count <= FEW) {
        rank_few(job);
        return;
    }
    spread keys = measure(job, 0, job->count);
    if (job->is_run && !keys.varying) return;
    choose_packing(job, keys);
    pack(job, 0, job->count);
    if (job->is_narrow)
        td_key_sorter_for(4)->sort(job->spare, (uint32_t *)job->spare + job->count, job->count);
    else
        td_key_sorter_for(8)->sort(job->order, job->spare, job->count);
    unpack(job, 0, job->count);
}

/* ---- The same steps, each spread over tiles ---- */

typedef struct {
    ranking *job;
    spread *spreads; /* per chunk */
    int64_t *cuts;   /* chunks + 2 positions, none inside a run of ties */
} rank_tiling;

static int64_t chunk_end(const ranking *job, int64_t chunk) {
    return td_min((chunk + 1) * CHUNK, job->count);
}

static void measure_tile(const void *context, int64_t chunk, void *scratch) {
    (void)scratch;
    const rank_tiling *tiles = context;
    tiles->spreads[chunk] = measure(tiles->job, chunk * CHUNK, chunk_end(tiles->job, chunk));
}

static void pack_tile(const void *job, int64_t chunk, void *scratch) {
    (void)scratch;
    pack(job, chunk * CHUNK, chunk_end(job, chunk));
}

static void strip_tile(const void *job, int64_t chunk, void *scratch) {
    (void)scratch;
    strip_keys(job, chunk * CHUNK, chunk_end(job, chunk));
}

/* A piece this long is a single run. */
static bool is_long_piece(const rank_tiling *tiles, int64_t piece) {
    return tiles->cuts[piece + 1] - tiles->cuts[piece] > 2 * CHUNK;
}

static void unpack_tile(const void *context, int64_t piece, void *scratch) {
    (void)scratch;
    const rank_tiling *tiles = context;
    if (!is_long_piece(tiles, piece)) unpack(tiles->job, tiles->cuts[piece], tiles->cuts[piece + 1]);
}

/* Cuts before the run that holds a chunk's first word, or behind it if it held the previous chunk's too. */
static void cut_between_runs(const rank_tiling *tiles, int64_t chunks) {
    const ranking *job = tiles->job;
    tiles->cuts[0] = 0;
    for (int64_t chunk = 1; chunk <= chunks; chunk++) {
        int64_t at = td_min(chunk * CHUNK, job->count - 1), previous = (chunk - 1) * CHUNK;
        bool continues = words_tie(job, previous, at);
        int64_t low = continues ? at : previous, high = continues ? job->count : at;
        while (high - low > 1) {
            int64_t middle = low + (high - low) / 2;
            if (words_tie(job, middle, at) == continues)
                low = middle;
            else
                high = middle;
        }
        tiles->cuts[chunk] = high;
    }
    tiles->cuts[chunks + 1] = job->count;
}

static void rank_tiled(td_runtime *runtime, ranking *job) {
    int64_t chunks = td_ceil_div(job->count, CHUNK);
    rank_tiling tiles = {job, td_borrow(runtime, (size_t)(chunks + 2) * (sizeof(spread) + sizeof(int64_t)))};
    tiles.cuts = (int64_t *)(tiles.spreads + chunks);
    td_for_tiles(runtime, chunks, 0, measure_tile, &tiles);
    spread keys = tiles.spreads[0];
    for (int64_t chunk = 1; chunk < chunks; chunk++) {
        spread more = tiles.spreads[chunk];
        keys =
            (spread){td_min(keys.low, more.low), td_max(keys.high, more.high), keys.varying | more.varying};
    }
    choose_packing(job, keys);
    td_for_tiles(runtime, chunks, 0, pack_tile, job);
    if (keys.varying && job->is_narrow)
        td_sort_keys(runtime, td_key_sorter_for(4), job->spare, (uint32_t *)job->spare + job->count,
                     job->count);
    else if (keys.varying)
        td_sort_keys(runtime, td_key_sorter_for(8), job->order, job->spare, job->count);

    if (job->is_exact) {
        td_for_tiles(runtime, chunks, 0, strip_tile, job);
    } else {
        cut_between_runs(&tiles, chunks);
        td_for_tiles(runtime, chunks + 1, 0, unpack_tile, &tiles);
        for (int64_t piece = 0; piece <= chunks; piece++) {
            if (!is_long_piece(&tiles, piece)) continue;
            ranking run = run_within(job, tiles.cuts[piece], tiles.cuts[piece + 1]);
            td_for_tiles(runtime, td_ceil_div(run.count, CHUNK), 0, strip_tile, &run);
            rank_tiled(runtime, &run);
        }
    }
    td_give_back(runtime, tiles.spreads);
}

static void serial(const int64_t *keys, int64_t count, int64_t *order, int64_t *spare) {
    rank_here(&(ranking){keys, order, spare, count, bit_length((uint64_t)count - 1)});
}

static void tiled(td_runtime *runtime, const int64_t *keys, int64_t count, int64_t *order, int64_t *spare) {
    rank_tiled(runtime, &(ranking){keys, order, spare, count, bit_length((uint64_t)count - 1)});
}

const td_ranker TD_ISA_NAME(ranker) = {serial, tiled};
