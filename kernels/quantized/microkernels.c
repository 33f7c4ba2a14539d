#include "kernels/quantized/microkernels.h"

#include "base/checked.h"
#include "kernels/cpu.h"
#include "kernels/simd.h"

enum {
    LANES = TD_F32_LANES,
    VECTORS = TD_VECTOR_BYTES == 64 ? 4 : 2,
    NR = VECTORS * LANES,
    MR = 6,
    SHORT_MR = 4
};

/* How quads are multiplied. */
typedef enum {
    BY_VNNI,  /* in one instruction */
    BY_PAIRS, /* in pairs that are summed in int16, so only for a small panel */
    BY_WORDS, /* widened to int16 first */
} quad_method;

typedef TD_VECTOR_OF(int16_t) short_vector;

/* In each lane, the sum of the products of its two int16. */
TD_INLINE td_u32v multiply_words(short_vector a, short_vector b) {
#ifdef __SSE2__
    return (td_u32v)TD_X86(madd_epi16)((td_intv)a, (td_intv)b);
#else
    const td_u32v products = (td_u32v)(a * b); /* those of two bytes fit */
    return (td_u32v)(((td_i32v)(products << 16) >> 16) + ((td_i32v)products >> 16));
#endif
}

TD_INLINE td_u32v add_quads(quad_method method, td_u32v sum, td_u32v a, td_u32v b) {
#ifdef __AVX2__
    if (method == BY_VNNI) { /* in assembly, as the level's flags do not include it */
#ifdef __AVX512F__
        __asm__ volatile("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
        __asm__ volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
#endif
        return sum;
    }
    if (method == BY_PAIRS)
        return sum + multiply_words((short_vector)TD_X86(maddubs_epi16)((td_intv)a, (td_intv)b),
                                    (short_vector){0} + 1);
#endif
    (void)method;
    return sum + multiply_words((short_vector)((td_u16v)a & 0xff), (short_vector)((td_u16v)b << 8) >> 8) +
           multiply_words((short_vector)((td_u16v)a >> 8), (short_vector)b >> 8);
}

TD_INLINE td_u32v load_lanes(const void *from) {
    td_u32v lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

/* Takes the zero points out of the sums, in arithmetic that wraps, and stores them. */
__attribute__((noinline)) static void deliver(const td_byte_tile *given, int first, int rows,
                                              td_u32v sums[][VECTORS]) {
    const td_byte_tile tile = *given;
    for (int j = 0; j * LANES < tile.columns; j++) {
        const td_u32v b_zeros = tile.b_zeros ? load_lanes(tile.b_zeros + j * LANES) : (td_u32v){0};
        const td_u32v b_sums = load_lanes(tile.b->sums + j * LANES) - b_zeros * (uint32_t)tile.depth;
        const int count = (int)td_min(tile.columns - j * LANES, LANES);
        for (int i = first; i < first + rows; i++) {
            td_u32v sum = sums[i - first][j] - b_sums * (uint32_t)tile.a_zeros[i];
            if (tile.b_zeros) sum -= b_zeros * (uint32_t)tile.a_sums[i];
            const td_f32v bits = tile.scales ? __builtin_convertvector((td_i32v)sum, td_f32v) *
                                                   td_load(tile.scales + j * LANES)
                                             : (td_f32v)sum;
            float *to = (float *)tile.c + i * tile.c_stride + j * LANES;
            if (count == LANES)
                td_store(to, bits);
            else
                td_store_first(to, count, bits);
        }
    }
}

/* If fewer than `mr` rows are left, the last is repeated. */
TD_INLINE void microkernel(quad_method method, int mr, const td_byte_tile *tile, int first) {
    const int rows = (int)td_min(mr, tile->rows - first);
    const int64_t bytes = tile->quads * TD_QUAD;
    const uint8_t *a[MR];
    td_u32v sums[MR][VECTORS], done[MR][VECTORS];
#pragma GCC unroll 6
    for (int i = 0; i < mr; i++) {
        a[i] = tile->a + (first + td_min(i, rows - 1)) * bytes;
#pragma GCC unroll 4
        for (int j = 0; j < VECTORS; j++) sums[i][j] = (td_u32v){0};
    }
    const int8_t *b = tile->b->quads;
    for (int64_t at = 0; at < bytes; at += TD_QUAD, b += NR * TD_QUAD) {
        td_u32v right[VECTORS];
#pragma GCC unroll 4
        for (int j = 0; j < VECTORS; j++) right[j] = load_lanes(b + j * TD_VECTOR_BYTES);
#pragma GCC unroll 6
        for (int i = 0; i < mr; i++) {
            uint32_t quad;
            memcpy(&quad, a[i] + at, sizeof quad);
#pragma GCC unroll 4
            for (int j = 0; j < VECTORS; j++)
                sums[i][j] = add_quads(method, sums[i][j], (td_u32v){0} + quad, right[j]);
        }
    }
#pragma GCC unroll 6
    for (int i = 0; i < mr; i++)
#pragma GCC unroll 4
        for (int j = 0; j < VECTORS; j++) done[i][j] = sums[i][j];
    deliver(tile, first, rows, done);
}

/* The other methods need more registers for themselves, and take half of the rows at a time. */
static void multiply(const td_byte_tile *tile) {
#ifdef __AVX2__
    if (td_cpu.has_vnni[TD_VECTOR_BYTES == 64 ? TD_ISA_AVX512 : TD_ISA_AVX2]) {
        if (tile->rows > SHORT_MR)
            microkernel(BY_VNNI, MR, tile, 0);
        else if (tile->rows > 1)
            microkernel(BY_VNNI, SHORT_MR, tile, 0);
        else
            microkernel(BY_VNNI, 1, tile, 0);
        return;
    }
    if (tile->b->is_small && tile->rows > 1) {
        for (int first = 0; first < tile->rows; first += MR / 2) microkernel(BY_PAIRS, MR / 2, tile, first);
        return;
    }
#endif
    if (tile->rows == 1)
        microkernel(BY_WORDS, 1, tile, 0);
    else
        for (int first = 0; first < tile->rows; first += MR / 2) microkernel(BY_WORDS, MR / 2, tile, first);
}

static int32_t pack_row(uint8_t *restrict to, const uint8_t *restrict from, int64_t depth, uint8_t flip,
                        bool sums) {
    if (depth % TD_QUAD) memset(to + depth / TD_QUAD * TD_QUAD, 0, TD_QUAD);
    for (int64_t p = 0; p < depth; p++) to[p] = from[p] ^ flip;
    uint32_t sum = 0;
    for (int64_t p = 0; sums && p < depth; p++) sum += to[p];
    return (int32_t)sum;
}

const td_byte_kernels TD_ISA_NAME(byte_kernels) = {MR, NR, pack_row, multiply};
