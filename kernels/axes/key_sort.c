/* A sample sort. Splitters from a sample cut the keys' range into buckets that fit the cache. Each chunk of
 * the input is partitioned by them, and then each bucket collects its piece of every chunk and is sorted. */
#include "kernels/axes/key_sort.h"

#include <string.h>

#include "base/checked.h"
#include "kernels/isa.h"

enum { BUCKET_KEYS = 1 << 15, MIN_LEVELS = 3, MAX_LEVELS = 12, SAMPLES_PER_BUCKET = 32 };

#ifdef __x86_64__
_Alignas(32) int32_t td_front_order_32[256][8];
_Alignas(32) int32_t td_front_order_64[16][8];

static void fill_front_orders(int32_t (*orders)[8], int words_per_lane) {
    for (int lanes = 0; lanes < 1 << 8 / words_per_lane; lanes++) {
        int32_t *next = orders[lanes];
        for (int in_set = 1; in_set >= 0; in_set--)
            for (int word = 0; word < 8; word++)
                if ((lanes >> word / words_per_lane & 1) == in_set) *next++ = word;
    }
}

__attribute__((constructor)) static void prepare_front_orders(void) {
    fill_front_orders(td_front_order_32, 1);
    fill_front_orders(td_front_order_64, 2);
}
#endif

const td_key_sorter *td_key_sorter_for(size_t key_size) {
    return key_size == 4 ? TD_VARIANT(td_key_sorter, td_key_sorter_int32)
                         : TD_VARIANT(td_key_sorter, td_key_sorter_int64);
}

typedef struct {
    const td_key_sorter *sorter;
    char *keys, *spare;
    int64_t count, chunk_keys, chunks, buckets;
    int levels;
    int64_t *floors; /* per bucket, its lowest possible key */
    int64_t *pieces; /* per chunk, buckets + 1 positions in `spare` */
    int64_t *starts; /* buckets + 1 positions in the result */
} sample_sort;

static int64_t highest_key(const sample_sort *job) {
    return job->sorter->key_size == 4 ? INT32_MAX : INT64_MAX;
}

/* The sample's positions are seeded by an address, so that no input is bad every time. The sorted keys do not
 * depend on them. A key that fills several buckets' worth of the sample gets a bucket to itself. */
static void choose_floors(td_runtime *runtime, const sample_sort *job) {
    int64_t count = job->buckets * SAMPLES_PER_BUCKET;
    int64_t *samples = td_borrow(runtime, (size_t)count * 2 * sizeof *samples);
    uint64_t state = (uintptr_t)job->keys;
    for (int64_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        uint64_t at = (state >> 16) % (uint64_t)job->count;
        samples[i] = job->sorter->key_size == 4 ? ((int32_t *)job->keys)[at] : ((int64_t *)job->keys)[at];
    }
    td_key_sorter_for(sizeof *samples)->sort(samples, samples + count, count);
    job->floors[0] = -highest_key(job) - 1;
    for (int64_t bucket = 1; bucket < job->buckets; bucket++) {
        int64_t key = samples[bucket * SAMPLES_PER_BUCKET];
        job->floors[bucket] = key + (key <= job->floors[bucket - 1] && key < highest_key(job));
    }
    td_give_back(runtime, samples);
}

static void partition_chunk(const void *context, int64_t chunk, void *scratch) {
    const sample_sort *job = context;
    int64_t size = (int64_t)job->sorter->key_size, first = chunk * job->chunk_keys;
    int64_t *pieces = job->pieces + chunk * (job->buckets + 1);
    pieces[0] = first;
    pieces[job->buckets] = td_min(first + job->chunk_keys, job->count);
    const char *from = job->keys + first * size;
    for (int level = job->levels - 1; level >= 0; level--) {
        char *to = level % 2 ? scratch : job->spare + first * size;
        int64_t half = (int64_t)1 << level;
        for (int64_t bucket = 0; bucket < job->buckets; bucket += 2 * half) {
            int64_t offset = (pieces[bucket] - first) * size;
            int64_t count = pieces[bucket + 2 * half] - pieces[bucket];
            int64_t below =
                job->sorter->partition(from + offset, to + offset, count, job->floors[bucket + half]);
            pieces[bucket + half] = pieces[bucket] + below;
        }
        from = to;
    }
}

static bool holds_one_value(const sample_sort *job, int64_t bucket) {
    if (job->floors[bucket] == highest_key(job)) return true;
    return bucket + 1 < job->buckets && job->floors[bucket] + 1 >= job->floors[bucket + 1];
}

static void sort_bucket(const void *context, int64_t bucket, void *scratch) {
    const sample_sort *job = context;
    int64_t size = (int64_t)job->sorter->key_size, count = 0;
    char *keys = job->keys + job->starts[bucket] * size;
    for (int64_t chunk = 0; chunk < job->chunks; chunk++) {
        const int64_t *piece = job->pieces + chunk * (job->buckets + 1) + bucket;
        memcpy(keys + count * size, job->spare + piece[0] * size, (size_t)((piece[1] - piece[0]) * size));
        count += piece[1] - piece[0];
    }
    if (!holds_one_value(job, bucket)) job->sorter->sort(keys, scratch, count);
}

/* Returns the size of the largest bucket that needs sorting. */
static int64_t place_buckets(const sample_sort *job) {
    memset(job->starts, 0, (size_t)(job->buckets + 1) * sizeof *job->starts);
    for (int64_t chunk = 0; chunk < job->chunks; chunk++) {
        const int64_t *pieces = job->pieces + chunk * (job->buckets + 1);
        for (int64_t bucket = 0; bucket <= job->buckets; bucket++)
            job->starts[bucket] += pieces[bucket] - pieces[0];
    }
    int64_t largest = 0;
    for (int64_t bucket = 0; bucket < job->buckets; bucket++)
        if (!holds_one_value(job, bucket))
            largest = td_max(largest, job->starts[bucket + 1] - job->starts[bucket]);
    return largest;
}

void td_sort_keys(td_runtime *runtime, const td_key_sorter *sorter, void *keys, void *spare, int64_t count) {
    sample_sort job = {.sorter = sorter, .keys = keys, .spare = spare, .count = count, .levels = MIN_LEVELS};
    while (job.levels < MAX_LEVELS && count >> job.levels > BUCKET_KEYS) job.levels++;
    job.buckets = (int64_t)1 << job.levels;
    job.chunk_keys = td_max(BUCKET_KEYS / 2, job.buckets * 128);
    job.chunks = td_ceil_div(count, job.chunk_keys);
    job.floors = td_borrow(runtime, (size_t)((job.chunks + 2) * (job.buckets + 1)) * sizeof(int64_t));
    job.starts = job.floors + job.buckets + 1;
    job.pieces = job.starts + job.buckets + 1;

    choose_floors(runtime, &job);
    td_for_tiles(runtime, job.chunks, (size_t)job.chunk_keys * sorter->key_size, partition_chunk, &job);
    td_for_tiles(runtime, job.buckets, (size_t)place_buckets(&job) * sorter->key_size, sort_bucket, &job);
    td_give_back(runtime, job.floors);
}
