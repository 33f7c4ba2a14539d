#include "kernels/random/random.h"

#include <math.h>
#include <stdalign.h>

#include "kernels/elementwise/functions.h"
#include "kernels/isa.h"

TD_DISPATCH(td_variates, variates, TD_EACH_NATIVE_FLOAT)

/* In elements. A chunk's words and values stay in the first-level cache. */
enum { CHUNK = 512, TILE = 32 * CHUNK };

/* Each element is made from one word, as a value of `dtype`, and then converted to the output's. */
typedef struct {
    td_philox generator;
    const td_view *output;
    int64_t word_bytes;
    td_dtype dtype;
    td_variates_fn *variates; /* NULL for integers */
    td_float_distribution distribution;
    uint64_t least, span;
} random_draw;

static const td_philox_kernels *philox(void) { return TD_VARIANT(td_philox_kernels, td_philox); }

/* The word that replaces a rejected one lies at the same place, 2^56 blocks on for each attempt. */
static uint64_t replacement(const random_draw *draw, int64_t index, uint64_t attempt) {
    const uint64_t byte = (uint64_t)(index * draw->word_bytes);
    char block[TD_PHILOX_BLOCK_BYTES];
    philox()->block(draw->generator, byte / sizeof block + (attempt << 56), block);
    uint64_t word = 0;
    memcpy(&word, block + byte % sizeof block, (size_t)draw->word_bytes);
    return word;
}

/* Lemire's method: the high half of word * (span + 1) is in range, and is unbiased once the words whose low
 * half is below 2^bits mod (span + 1) are rejected. */
static inline __attribute__((always_inline)) void scale_words(const random_draw *draw, bool is_wide,
                                                              int64_t first, int64_t count, const void *words,
                                                              uint64_t *restrict values) {
    const uint64_t span = draw->span, least = draw->least, all = is_wide ? UINT64_MAX : UINT32_MAX;
    const uint64_t rejected = span == all ? 0 : (all - span) % (span + 1);
    for (int64_t i = 0; i < count; i++) {
        uint64_t word = is_wide ? ((const uint64_t *)words)[i] : ((const uint32_t *)words)[i];
        for (uint64_t attempt = 1; __builtin_expect((word * (span + 1) & all) < rejected, 0); attempt++)
            word = replacement(draw, first + i, attempt);
        values[i] = least + (is_wide ? (uint64_t)(((unsigned __int128)word * span + word) >> 64)
                                     : word * (span + 1) >> 32);
    }
}

static void draw_tile(const void *context, int64_t tile, __attribute__((unused)) void *scratch) {
    const random_draw *draw = context;
    const td_dtype dtype = draw->output->dtype;
    const int64_t size = (int64_t)td_element_size(dtype);
    td_loop_fn *narrow =
        (size_t)size < td_element_size(draw->dtype) ? td_direct_conversion(draw->dtype, dtype) : NULL;
    alignas(64) uint64_t words[CHUNK], values[CHUNK];
    const int64_t end = td_min((tile + 1) * TILE, td_view_count(draw->output));
    for (int64_t first = tile * TILE; first < end; first += CHUNK) {
        const int64_t count = td_min(CHUNK, end - first), padded = td_whole_grains(count);
        philox()->fill(draw->generator, (uint64_t)(first * draw->word_bytes / TD_PHILOX_BLOCK_BYTES),
                       padded * draw->word_bytes / TD_PHILOX_BLOCK_BYTES, words);
        char *to = draw->output->data + first * size;
        void *drawn = count == padded && !narrow ? (void *)to : values;
        if (draw->variates)
            draw->variates(&draw->distribution, padded, words, drawn);
        else if (draw->word_bytes == 8)
            scale_words(draw, true, first, padded, words, drawn);
        else
            scale_words(draw, false, first, padded, words, drawn);
        if (narrow) narrow(count, (const void *[]){values}, drawn = words, NULL);
        if (drawn != to) memcpy(to, drawn, (size_t)(count * size));
    }
}
_Static_assert(TD_LOOP_GRAIN * 4 % (TD_PHILOX_GRAIN * TD_PHILOX_BLOCK_BYTES) == 0,
               "grains of words are whole");

static void draw_all(td_runtime *runtime, const random_draw *draw) {
    td_for_tiles(runtime, td_ceil_div(td_view_count(draw->output), TILE), 0, draw_tile, draw);
}

static random_draw float_draw(td_philox generator, td_float_distribution distribution,
                              const td_view *output) {
    const td_dtype dtype = output->dtype == TD_FLOAT64 ? TD_FLOAT64 : TD_FLOAT32;
    return (random_draw){generator, output, (int64_t)td_element_size(dtype), dtype,
                         .distribution = distribution};
}

void td_random_uniform(td_runtime *runtime, td_philox generator, td_float_distribution distribution,
                       const td_view *output) {
    random_draw draw = float_draw(generator, distribution, output);
    draw.variates = variates_for(draw.dtype)->uniform;
    draw_all(runtime, &draw);
}

void td_random_normal(td_runtime *runtime, td_philox generator, double mean, double std,
                      const td_view *output) {
    random_draw draw = float_draw(generator, (td_float_distribution){mean, std}, output);
    draw.variates = variates_for(draw.dtype)->normal;
    draw_all(runtime, &draw);
}

void td_random_integers(td_runtime *runtime, td_philox generator, uint64_t least, uint64_t span,
                        const td_view *output) {
    draw_all(runtime, &(random_draw){generator, output, span > UINT32_MAX ? 8 : 4, TD_UINT64, .least = least,
                                     .span = span});
}

/* To the dtype's precision, in the direction of `whole`, which is ceil, floor or rint. */
static double rounded_to(td_dtype dtype, double (*whole)(double), double x) {
    if (dtype == TD_FLOAT64 || x == 0) return x;
    const int fraction_bits = dtype == TD_FLOAT32 ? 23 : dtype == TD_FLOAT16 ? 10 : 7;
    const int last_place = (int)td_max(ilogb(x), dtype == TD_FLOAT16 ? -14 : -126) - fraction_bits;
    return ldexp(whole(ldexp(x, -last_place)), last_place);
}

/* The bounds hold whether a client compares with them as it gave them, or as the dtype rounds them. */
bool td_uniform_between(td_dtype dtype, double low, double high, td_float_distribution *distribution) {
    const double least = rounded_to(dtype, ceil, low), end = rounded_to(dtype, rint, high);
    *distribution =
        (td_float_distribution){low, high - low, least, rounded_to(dtype, floor, nextafter(end, low))};
    return least < end;
}
