/* For templates: arithmetic on the same element of LANES different matrices.
 *
 * A pack is two vectors. In a real dtype they hold two sets of matrices, which hides the latency of division;
 * in a complex dtype, the real and the imaginary parts of one set. A mask, and a real number that goes with
 * complex ones, is the same in both. */
#pragma once

#include "kernels/intrinsics.h"
#include "kernels/linalg/elements.h"

#ifdef __AVX2__
#ifdef PART_IS_FLOAT
#define AVX(name) _mm256_##name##_ps
#else
#define AVX(name) _mm256_##name##_pd
#endif
#endif

typedef struct {
    vector lo, hi;
} pack;

enum { WIDTH = TD_VECTOR_BYTES / sizeof(part), LANES = 2 * WIDTH / PARTS, ALL_LANES = (1 << LANES) - 1 };

/* A plain assignment may become a copy in 16-byte pieces, on which the next vector load stalls. */
static inline void put(pack *to, pack from) { to->lo = from.lo, to->hi = from.hi; }

/* ---- Vectors ---- */

#ifdef __AVX2__
static inline vector vec_minus_product(vector c, vector a, vector b) { return AVX(fnmadd)(a, b, c); }
/* gcc 12 puts a needless comparison before the intrinsic. */
static inline vector vec_select(vector mask, vector yes, vector no) {
    __asm__("vblendvps %3, %2, %1, %0" : "=x"(no) : "x"(no), "xm"(yes), "x"(mask));
    return no;
}
static inline vector vec_sqrt(vector x) { return AVX(sqrt)(x); }
static inline unsigned vec_signs(vector x) { return (unsigned)AVX(movemask)(x); }
#else
static inline vector vec_minus_product(vector c, vector a, vector b) { return c - a * b; }
static inline vector vec_select(vector mask, vector yes, vector no) {
    return (vector)(((vector_mask)mask & (vector_mask)yes) | (~(vector_mask)mask & (vector_mask)no));
}
static inline vector vec_sqrt(vector x) {
    for (int i = 0; i < WIDTH; i++) x[i] = _Generic(x[i], float : sqrtf, default : sqrt)(x[i]);
    return x;
}
static inline unsigned vec_signs(vector x) {
    unsigned signs = 0;
    for (int i = 0; i < WIDTH; i++) signs |= (unsigned)(((vector_mask)x)[i] < 0) << i;
    return signs;
}
#endif

static inline vector vec_abs(vector x) { return (vector)((vector_mask)x & ~(vector_mask)(-(vector){0})); }

/* ---- Masks ---- */

#define PACK_TEST(a, test, b) ((pack){(vector)((a).lo test(b).lo), (vector)((a).hi test(b).hi)})
#define PACK_BITS(a, op, b)                                                                                  \
    ((pack){(vector)((vector_mask)(a).lo op(vector_mask)(b).lo),                                             \
            (vector)((vector_mask)(a).hi op(vector_mask)(b).hi)})

static inline pack is_greater(pack a, pack b) { return PACK_TEST(a, >, b); }
static inline pack is_equal(pack a, pack b) { return PACK_TEST(a, ==, b); }
static inline pack either(pack a, pack b) { return PACK_BITS(a, |, b); }
static inline pack differ(pack a, pack b) { return PACK_BITS(a, ^, b); }
static inline pack choose(pack mask, pack yes, pack no) {
    return (pack){vec_select(mask.lo, yes.lo, no.lo), vec_select(mask.hi, yes.hi, no.hi)};
}
static inline pack is_not_finite(pack x) { return (pack){(vector)(x.lo * 0 != 0), (vector)(x.hi * 0 != 0)}; }

/* A bit per matrix. */
static inline unsigned lanes_of(pack mask) {
    return vec_signs(mask.lo) | vec_signs(mask.hi) << (PARTS == 1 ? WIDTH : 0);
}

/* ---- Numbers ---- */

static inline pack real_constant(part x) { return (pack){(vector){0} + x, (vector){0} + x}; }
static inline pack plus(pack a, pack b) { return (pack){a.lo + b.lo, a.hi + b.hi}; }
static inline pack minus(pack a, pack b) { return (pack){a.lo - b.lo, a.hi - b.hi}; }
static inline pack greater_of(pack a, pack b) { return choose(is_greater(a, b), a, b); }
static inline pack real_product_plus(pack a, pack b, pack c) {
    return (pack){vec_minus_product(c.lo, -a.lo, b.lo), vec_minus_product(c.hi, -a.hi, b.hi)};
}
static inline pack over_real(pack x, pack real) { return (pack){x.lo / real.lo, x.hi / real.hi}; }

#ifdef TD_IS_COMPLEX
static inline pack from_real(pack real) { return (pack){real.lo, (vector){0}}; }
static inline pack real_part(pack x) { return (pack){x.lo, x.lo}; }
static inline pack conjugate(pack x) { return (pack){x.lo, -x.hi}; }
static inline pack real_sqrt(pack real) { return real_part((pack){vec_sqrt(real.lo)}); }

/* |re| + |im|, by which LAPACK chooses pivots too. */
static inline pack magnitude(pack x) { return real_part((pack){vec_abs(x.lo) + vec_abs(x.hi)}); }

static inline pack minus_product(pack c, pack a, pack b) {
    return (pack){vec_minus_product(vec_minus_product(c.lo, a.lo, b.lo), -a.hi, b.hi),
                  vec_minus_product(vec_minus_product(c.hi, a.lo, b.hi), a.hi, b.lo)};
}

/* Smith's method, which squares nothing that could overflow. */
typedef struct {
    vector re, im, denominator;
} divisor;

static inline divisor as_divisor(pack x) {
    vector turned = (vector)(vec_abs(x.hi) > vec_abs(x.lo)), one = (vector){0} + 1;
    vector larger = vec_select(turned, x.hi, x.lo), smaller = vec_select(turned, x.lo, x.hi);
    vector ratio = smaller / larger;
    return (divisor){vec_select(turned, ratio, one), vec_select(turned, one, ratio),
                     larger + smaller * ratio};
}

static inline pack over(pack x, divisor d) {
    return (pack){(x.lo * d.re + x.hi * d.im) / d.denominator, (x.hi * d.re - x.lo * d.im) / d.denominator};
}
#else
static inline pack from_real(pack real) { return real; }
static inline pack real_part(pack x) { return x; }
static inline pack conjugate(pack x) { return x; }
static inline pack real_sqrt(pack real) { return (pack){vec_sqrt(real.lo), vec_sqrt(real.hi)}; }
static inline pack magnitude(pack x) { return (pack){vec_abs(x.lo), vec_abs(x.hi)}; }
static inline pack minus_product(pack c, pack a, pack b) {
    return (pack){vec_minus_product(c.lo, a.lo, b.lo), vec_minus_product(c.hi, a.hi, b.hi)};
}

/* A true division: with a reciprocal, equal rows would not always cancel, and a subnormal pivot would
 * overflow. */
typedef pack divisor;
static inline divisor as_divisor(pack x) { return x; }
static inline pack over(pack x, divisor d) { return over_real(x, d); }
#endif

static inline pack is_zero(pack x) { return is_equal(magnitude(x), real_constant(0)); }

/* ---- Between matrices and packs ---- */

/* Where the real (0) or the imaginary (1) part of one matrix's element lies in a pack. */
static inline part *lane_part(pack *element, int lane, int which) {
    return (part *)element + lane + which * WIDTH;
}

#ifdef __AVX2__
/* Transposes each 128-bit half of WIDTH / 2 vectors. Loads and stores of halves do the rest. */
static inline void transpose_halves(vector *v) {
#ifdef PART_IS_FLOAT
    vector a = _mm256_unpacklo_ps(v[0], v[1]), b = _mm256_unpackhi_ps(v[0], v[1]);
    vector c = _mm256_unpacklo_ps(v[2], v[3]), d = _mm256_unpackhi_ps(v[2], v[3]);
    v[0] = _mm256_shuffle_ps(a, c, 0x44);
    v[1] = _mm256_shuffle_ps(a, c, 0xee);
    v[2] = _mm256_shuffle_ps(b, d, 0x44);
    v[3] = _mm256_shuffle_ps(b, d, 0xee);
#else
    vector low = _mm256_unpacklo_pd(v[0], v[1]);
    v[1] = _mm256_unpackhi_pd(v[0], v[1]);
    v[0] = low;
#endif
}

enum { HALF = WIDTH / 2 };

/* Each moves the whole groups of HALF parts of WIDTH dense matrices, and returns how many parts that is. Part
 * p of theirs is vector p * step. */
static inline int load_dense(vector *to, int step, const part *const *from, int parts) {
    int at = 0;
    for (; at + HALF <= parts; at += HALF) {
        vector v[HALF];
        for (int i = 0; i < HALF; i++)
            v[i] = (vector)_mm256_loadu2_m128i((const void *)(from[i + HALF] + at),
                                               (const void *)(from[i] + at));
        transpose_halves(v);
        for (int i = 0; i < HALF; i++) to[(at + i) * step] = v[i];
    }
    return at;
}

static inline int store_dense(part *const *to, const vector *from, int step, int parts) {
    int at = 0;
    for (; at + HALF <= parts; at += HALF) {
        vector v[HALF];
        for (int i = 0; i < HALF; i++) v[i] = from[(at + i) * step];
        transpose_halves(v);
        for (int i = 0; i < HALF; i++)
            _mm256_storeu2_m128i((void *)(to[i + HALF] + at), (void *)(to[i] + at), (__m256i)v[i]);
    }
    return at;
}
#else
static inline int load_dense(vector *to, int step, const part *const *from, int parts) {
    for (int at = 0; at < parts; at++)
        for (int i = 0; i < WIDTH; i++) to[at * step][i] = from[i][at];
    return parts;
}

static inline int store_dense(part *const *to, const vector *from, int step, int parts) {
    for (int at = 0; at < parts; at++)
        for (int i = 0; i < WIDTH; i++) to[i][at] = from[at * step][i];
    return parts;
}
#endif

/* LANES matrices from `first` on. Lanes past `last` repeat that matrix, so they need no special care. */
typedef struct {
    const td_linalg_job *job;
    int64_t first, last;
    struct {
        uintptr_t start;
        size_t share; /* bytes per step */
    } ahead[3];
} group;

/* The hardware does not foresee many matrices being read side by side, so each step of a factorization asks
 * for its share of the next group's a, b and first output. On other layouts these are merely wasted hints. */
static inline void fetch_ahead(const group *g, int step) {
    for (int i = 0; i < 3; i++) {
        size_t share = g->ahead[i].share;
        uintptr_t start = g->ahead[i].start + (size_t)step * share;
        for (size_t at = 0; at < share; at += 64) __builtin_prefetch((const void *)(start + at));
    }
}

static inline bool is_whole(const group *g) { return g->first + LANES - 1 <= g->last; }
static inline int64_t group_index(const group *g, int lane) { return td_min(g->first + lane, g->last); }

/* Row-major. */
static inline void load_group(pack *to, const group *g, const td_stack *stack) {
    int rows = (int)stack->rows, columns = (int)stack->columns;
    const part *from[LANES];
    if (stack->rank <= 1 && is_whole(g)) {
        const char *matrix = td_stack_at(stack, g->first);
        for (int lane = 0; lane < LANES; lane++)
            from[lane] = (const part *)(matrix + lane * stack->byte_strides[0]);
    } else {
        for (int lane = 0; lane < LANES; lane++) from[lane] = td_stack_at(stack, group_index(g, lane));
    }
    int done = 0;
    if ((columns == 1 || stack->column_stride == 1) && (rows == 1 || stack->row_stride == columns))
        for (int set = 0; set < LANES / WIDTH; set++)
            done =
                load_dense((vector *)to + set, 2 / PARTS, from + set * WIDTH, rows * columns * PARTS) / PARTS;
    if (done == rows * columns) return;
    for (int row = done / columns, column = done % columns; row < rows; row++, column = 0)
        for (; column < columns; column++) {
            int64_t at = (row * stack->row_stride + column * stack->column_stride) * PARTS;
            for (int lane = 0; lane < LANES; lane++)
                for (int which = 0; which < PARTS; which++)
                    *lane_part(to + row * columns + column, lane, which) = from[lane][at + which];
        }
}

static inline void store_group(const group *g, int output, pack *from, int count) {
    part *to[LANES];
    part *first = td_job_output(g->job, output, g->first);
    int last = (int)td_min(g->last - g->first, LANES);
    for (int lane = 0; lane < LANES; lane++) to[lane] = first + (lane < last ? lane : last) * count * PARTS;
    int done = 0;
    for (int set = 0; set < LANES / WIDTH; set++)
        done = store_dense(to + set * WIDTH, (vector *)from + set, 2 / PARTS, count * PARTS) / PARTS;
    for (; done < count; done++)
        for (int lane = 0; lane < LANES; lane++)
            for (int which = 0; which < PARTS; which++)
                to[lane][done * PARTS + which] = *lane_part(from + done, lane, which);
}
