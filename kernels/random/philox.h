/* Philox4x32-10, from Salmon, Moraes, Dror and Shaw's "Parallel random numbers: as easy as 1, 2, 3". It maps
 * a key and a counter to a block of 128 bits, so any part of its sequence can be had without the rest. */
#pragma once

#include <stdint.h>

/* The seed is the key. The counter is the block's number, and above it the stream. */
typedef struct {
    uint64_t seed, stream;
} td_philox;

enum { TD_PHILOX_BLOCK_BYTES = 16, TD_PHILOX_GRAIN = 16 };

typedef struct {
    /* Writes `count` blocks, a multiple of TD_PHILOX_GRAIN, from number `first` on. */
    void (*fill)(td_philox generator, uint64_t first, int64_t count, void *blocks);
    void (*block)(td_philox generator, uint64_t number, void *block);
} td_philox_kernels;
