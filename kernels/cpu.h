/* The processor's profile: all that tuning depends on. Set before main. */
#pragma once

#include "kernels/isa.h"

/* A larger last-level cache is shared by many cores, and slow. */
enum { TD_MOST_CACHE_BYTES = 32 << 20 };

/* The cache blocking of a product, for a processor of one ISA level. */
typedef struct {
    int packed_b_bytes;  /* KC by NC: half of a second-level cache that is small for the level */
    int kc, kc_in_place; /* for plain products, where a is packed and where it is not */
    int wide_row_bytes;  /* a row of b from which on there are too many blocks to transpose a for each */
} td_gemm_blocking;

typedef struct {
    td_gemm_blocking gemm[TD_ISA_AVX512 + 1];
    size_t cache_bytes;               /* what an op may count on of the last-level cache */
    double cache_nanoseconds;         /* what one core takes per byte to pass over data in that cache */
    bool has_vnni[TD_ISA_AVX512 + 1]; /* for the vectors of that level */
    bool can_zero_lines;              /* with AMD's clzero */
} td_cpu_profile;

extern td_cpu_profile td_cpu;
