/* A quicksort without branches on the keys. Partitions go back and forth between two buffers, and short
 * ranges end in a sorting network. */
#include "kernels/axes/key_sort.h"
#include "kernels/axes/network.h"

/* `keys` may be `result`. */
static void sort_few(const elem *keys, elem *result, int64_t count) {
    _Alignas(TD_VECTOR_BYTES) elem sorted[NETWORK_KEYS];
    if (count <= LANES)
        sort_in_registers(keys, count, 0, sorted);
    else if (count <= 2 * LANES)
        sort_in_registers(keys, count, 1, sorted);
    else if (count <= 4 * LANES)
        sort_in_registers(keys, count, 2, sorted);
    else if (count <= 8 * LANES)
        sort_in_registers(keys, count, 3, sorted);
    else
        sort_in_registers(keys, count, 4, sorted);
    /* Hides the bound on the size, which would make gcc choose a slow `rep movs` over the call. */
    __asm__("" : "+r"(count));
    memcpy(result, sorted, (size_t)count * sizeof(elem));
}

#ifdef __AVX2__
/* Stores one vector, with its `wanted` lanes below the pivot first, at both ends of the gap between `left`
 * and `right`. Each store spills into the gap, which later ones fill. Returns how many lanes were below. */
TD_INLINE int64_t split_vector(const elem *keys, key_vector pivot, int wanted, elem *left, elem *right) {
#ifdef __AVX512F__
    const key_vector x = _mm512_loadu_si512(keys);
    const unsigned below = KEYS_BELOW(x, pivot) & (unsigned)wanted;
    const int others = LANES - __builtin_popcount(below);
    _mm512_storeu_si512(left, ON_KEYS(mask_compress)(x, below, x));
    ON_KEYS(mask_storeu)(right - others, (1U << others) - 1, ON_KEYS(mask_compress)(x, ~below, x));
#else
    key_vector x = _mm256_loadu_si256((const key_vector *)keys);
#ifdef TD_IS_INT32
    unsigned below = (unsigned)(_mm256_movemask_ps((__m256)_mm256_cmpgt_epi32(pivot, x)) & wanted);
    const int32_t *order = td_front_order_32[below];
#else
    unsigned below = (unsigned)(_mm256_movemask_pd((__m256d)_mm256_cmpgt_epi64(pivot, x)) & wanted);
    const int32_t *order = td_front_order_64[below];
#endif
    x = _mm256_permutevar8x32_epi32(x, _mm256_loadu_si256((const key_vector *)order));
    _mm256_storeu_si256((key_vector *)left, x);
    _mm256_storeu_si256((key_vector *)(right - LANES), x);
#endif
    return __builtin_popcountl(below);
}
#endif

static int64_t partition(const void *from, void *to, int64_t count, int64_t pivot) {
    const elem *keys = from;
    elem *out = to;
    int64_t below = 0;
#ifdef __AVX2__
    if (count >= 2 * LANES) {
        /* The odd keys go first, so that the gap stays a whole number of vectors. */
        int64_t odd = count % LANES, whole = count - odd;
        key_vector pivots = splat_key((elem)pivot);
        below = split_vector(keys + count - LANES, pivots, -(1 << (LANES - odd)), out, out + count);
#pragma GCC unroll 2
        for (int64_t gap = whole; gap > 0; gap -= LANES, keys += LANES)
            below += split_vector(keys, pivots, -1, out + below, out + below + gap);
        return below;
    }
#endif
    for (int64_t gap = count; gap > 0; gap--) {
        elem key = *keys++;
        out[below] = out[below + gap - 1] = key;
        below += key < pivot;
    }
    return below;
}

TD_INLINE elem median_of_three(const elem *keys, int64_t step) {
    int64_t a = keys[0], b = keys[step], c = keys[2 * step];
    return (elem)td_max(td_min(a, b), td_min(td_max(a, b), c));
}

static elem sample_median(const elem *keys, int64_t count) {
    enum { SAMPLES = 15 };
    elem samples[SAMPLES];
    if (count < 2048) {
        int64_t step = count / 9;
        for (int i = 0; i < 3; i++) samples[i] = median_of_three(keys + step / 2 + i * step, 3 * step);
        return median_of_three(samples, 1);
    }
    int64_t step = (count / SAMPLES - 1) | 1;
    for (int i = 0; i < SAMPLES; i++) samples[i] = keys[step / 2 + i * step];
    sort_few(samples, samples, SAMPLES);
    return samples[SAMPLES / 2];
}

/* All keys lie from `low` to `high`, and `result` is `keys` or `other`. After `budget` levels the pivots stop
 * following the keys and halve the interval instead, so no input costs more than 64 further passes. */
static void quicksort(elem *keys, elem *other, elem *result, int64_t count, elem low, elem high, int budget) {
    while (count > NETWORK_KEYS && low < high) {
        elem pivot = budget-- > 0 ? (elem)td_max(sample_median(keys, count), low + 1)
                                  : (elem)(narrow(widen(low) + (widen(high) - widen(low)) / 2) + 1);
        int64_t below = partition(keys, other, count, pivot);
        quicksort(other, keys, result, below, low, pivot - 1, budget);
        elem *rest = other + below;
        other = keys + below;
        keys = rest;
        result += below;
        count -= below;
        low = pivot;
    }
    if (low < high)
        sort_few(keys, result, count);
    else if (keys != result)
        memcpy(result, keys, (size_t)count * sizeof(elem));
}

static void sort(void *keys, void *spare, int64_t count) {
    int levels = 64 - __builtin_clzll((uint64_t)count | 1);
    quicksort(keys, spare, keys, count, TD_LOWEST, TD_HIGHEST, 2 * levels);
}

const td_key_sorter TD_NAME(key_sorter) = {sizeof(elem), sort, partition};
