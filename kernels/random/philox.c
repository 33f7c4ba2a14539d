#include "kernels/random/philox.h"

#include "kernels/isa.h"
#include "kernels/low_halves.h"

/* A lane of 64 bits holds one word of one block in its low half. The high half is ignored until the end,
 * which saves masking it in each round. */
typedef struct {
    td_u64v words[4];
} counters;

enum { ROUNDS = 10, LANES = TD_F64_LANES, CHAINS = 2 };
_Static_assert(TD_PHILOX_GRAIN % (CHAINS * LANES) == 0, "a grain is a whole number of turns");

TD_INLINE td_u64v spread(uint64_t x) { return x + (td_u64v){0}; }

TD_INLINE counters counters_from(td_philox generator, uint64_t first) {
    td_u64v numbers = spread(first);
    for (int i = 0; i < LANES; i++) numbers[i] += (uint64_t)i;
    return (counters){{numbers, numbers >> 32, spread(generator.stream), spread(generator.stream >> 32)}};
}

TD_INLINE counters round_of(counters x, uint64_t seed, uint64_t round) {
    const td_u64v first = td_times_low_halves(x.words[0], spread(0xd2511f53)),
                  second = td_times_low_halves(x.words[2], spread(0xcd9e8d57));
    const uint64_t key[] = {seed + round * 0x9e3779b9, (seed >> 32) + round * 0xbb67ae85};
    return (counters){{second >> 32 ^ x.words[1] ^ key[0], second, first >> 32 ^ x.words[3] ^ key[1], first}};
}

TD_INLINE td_u64v joined(td_u64v low, td_u64v high) { return (low & UINT32_MAX) | high << 32; }

/* A round waits for the last one's products, so independent chains take turns. */
static void fill(td_philox generator, uint64_t first, int64_t count, void *blocks) {
    for (int64_t start = 0; start < count; start += TD_PHILOX_GRAIN) {
        uint64_t low[TD_PHILOX_GRAIN], high[TD_PHILOX_GRAIN];
        for (int at = 0; at < TD_PHILOX_GRAIN; at += CHAINS * LANES) {
            counters x[CHAINS];
            for (int k = 0; k < CHAINS; k++)
                x[k] = counters_from(generator, first + (uint64_t)(start + at + k * LANES));
#pragma GCC unroll 10
            for (uint64_t round = 0; round < ROUNDS; round++)
                for (int k = 0; k < CHAINS; k++) x[k] = round_of(x[k], generator.seed, round);
            for (int k = 0; k < CHAINS; k++) {
                memcpy(low + at + k * LANES, &(td_u64v[]){joined(x[k].words[0], x[k].words[1])},
                       sizeof(td_u64v));
                memcpy(high + at + k * LANES, &(td_u64v[]){joined(x[k].words[2], x[k].words[3])},
                       sizeof(td_u64v));
            }
        }
        uint64_t *to = (uint64_t *)blocks + 2 * start;
        for (int i = 0; i < TD_PHILOX_GRAIN; i++) to[2 * i] = low[i], to[2 * i + 1] = high[i];
    }
}

static void block(td_philox generator, uint64_t number, void *to) {
    counters x = counters_from(generator, number);
    for (uint64_t round = 0; round < ROUNDS; round++) x = round_of(x, generator.seed, round);
    const uint64_t halves[] = {joined(x.words[0], x.words[1])[0], joined(x.words[2], x.words[3])[0]};
    memcpy(to, halves, sizeof halves);
}

const td_philox_kernels TD_ISA_NAME(philox) = {fill, block};
