/* Sorting plain int32 and int64 keys. Every dtype is sorted as these; see keys.h. */
#pragma once

#include "kernels/runtime.h"

typedef struct {
    size_t key_size;

    /* In place. `spare` has room for as many keys. */
    void (*sort)(void *keys, void *spare, int64_t count);

    /* Copies the keys below `pivot` to the front of `to` and the others behind them. Returns how many are
     * below. */
    int64_t (*partition)(const void *keys, void *to, int64_t count, int64_t pivot);
} td_key_sorter;

const td_key_sorter *td_key_sorter_for(size_t key_size);

/* The sorter's `sort`, spread over tiles. */
void td_sort_keys(td_runtime *runtime, const td_key_sorter *sorter, void *keys, void *spare, int64_t count);

#ifdef __x86_64__
/* For each set of lanes, the order of eight 32-bit words that moves those lanes to the front and keeps the
 * others in order behind them. */
extern int32_t td_front_order_32[256][8], td_front_order_64[16][8];
#endif
