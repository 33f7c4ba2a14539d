#include "kernels/axes/terms.h"

#include <math.h>

#include "base/checked.h"
#include "kernels/elementwise/functions.h"
#include "kernels/isa.h"
#include "kernels/simd.h"

#define EACH_NARROW(X, t, n)                                                                                 \
    TD_EACH_HALF(X, t, n) X(t, n, TD_FLOAT32, float32) X(t, n, TD_COMPLEX64, complex64)
TD_DISPATCH(td_widener, widener, EACH_NARROW)

enum { PIECE = 1024, WIDEST_BAND = 256, LANES = TD_F64_LANES };

typedef struct {
    const td_terms *terms;
    const td_widener *widener; /* NULL for doubles */
    int64_t parts;
    bool is_row; /* all the elements of a run belong to one output */
} term_maker;

/* Multiplies `count` parts by their outputs' numbers, or subtracts those. */
TD_INLINE const double *adjust(bool multiplies, const term_maker *maker, const double *x, int64_t count,
                               const double *by, double *to) {
    td_f64v same = {0};
    for (int i = 0; maker->is_row && i < LANES; i++) same[i] = by[i & (maker->parts - 1)];
    int64_t at = 0;
    for (const bool is_row = maker->is_row; at + LANES <= count; at += LANES) {
        const td_f64v other = is_row ? same : td_load(by + at);
        td_store(to + at, multiplies ? td_load(x + at) * other : td_load(x + at) - other);
    }
    for (; at < count; at++) {
        const double other = by[maker->is_row ? at & (maker->parts - 1) : at];
        to[at] = multiplies ? x[at] * other : x[at] - other;
    }
    return to;
}

/* Replaces each size by (size / unit) ^ order. `room` holds two pieces. */
static void raise_ratios(const term_maker *maker, const double *units, int64_t count, double *restrict room,
                         double *restrict sizes) {
    const double order = maker->terms->order;
    const int64_t step = !maker->is_row;
    double *ratios = room, *powers = room + PIECE;
    for (int64_t i = 0; i < count; i++) ratios[i] = sizes[i] / units[i * step];
    for (int64_t i = count; i < td_whole_grains(count); i++) ratios[i] = 1;
    for (int64_t i = 0; i < td_whole_grains(count); i++) powers[i] = order;
    td_function_loop(TD_FN_POW, TD_FLOAT64).fn(count, (const void *[]){ratios, powers}, powers, NULL);

    /* A ratio that a double cannot hold still counts under an order near 0. */
    for (int64_t i = 0; i < count; i++)
        sizes[i] = isnormal(ratios[i]) || sizes[i] == 0
                       ? powers[i]
                       : exp2((log2(sizes[i]) - log2(units[i * step])) * order);
}

static void find_magnitudes(const term_maker *maker, const double *restrict y, int64_t count,
                            double *restrict to) {
    if (maker->parts == 1)
        for (int64_t i = 0; i < count; i++) to[i] = fabs(y[i]);
    else if (maker->widener) /* whose squares a double holds */
        for (int64_t i = 0; i < count; i++) to[i] = sqrt(y[2 * i] * y[2 * i] + y[2 * i + 1] * y[2 * i + 1]);
    else
        for (int64_t i = 0; i < count; i++) to[i] = hypot(y[2 * i], y[2 * i + 1]);
}

static void make_terms(const term_maker *maker, const void *x, int64_t count, int64_t output,
                       double *restrict to) {
    _Alignas(64) double room[2 * PIECE];
    const td_terms *terms = maker->terms;
    const int64_t parts = count * maker->parts, first = output * maker->parts;
    const bool is_complex = maker->parts == 2;
    double *work = terms->kind == TD_TERM_VALUE ? to : room;
    const double *y = x;
    if (maker->widener) maker->widener->widen(x, parts, work), y = work;
    if (terms->scales) y = adjust(true, maker, y, parts, terms->scales + first, work);
    if (terms->centres) y = adjust(false, maker, y, parts, terms->centres + first, work);
    if (terms->residues) y = adjust(false, maker, y, parts, terms->residues + first, work);
    switch (terms->kind) {
    case TD_TERM_VALUE:
        if (y != to) memcpy(to, y, (size_t)parts * sizeof(double));
        break;
    case TD_TERM_SQUARE:
        for (int64_t i = 0; !is_complex && i < count; i++) to[i] = y[i] * y[i];
        for (int64_t i = 0; is_complex && i < count; i++)
            to[i] = y[2 * i] * y[2 * i] + y[2 * i + 1] * y[2 * i + 1];
        break;
    case TD_TERM_MAGNITUDE: find_magnitudes(maker, y, count, to); break;
    case TD_TERM_NONZERO:
        for (int64_t i = 0; !is_complex && i < count; i++) to[i] = y[i] != 0;
        for (int64_t i = 0; is_complex && i < count; i++) to[i] = (y[2 * i] != 0) | (y[2 * i + 1] != 0);
        break;
    case TD_TERM_POWER:
        find_magnitudes(maker, y, count, to);
        raise_ratios(maker, terms->units + output, count, room, to);
    }
}

/* A piece is some runs: of one output each as rows, and across the outputs as columns. */
static void add(const td_term_source *source, td_totals totals, const td_patch *patch) {
    _Alignas(64) double terms[2 * PIECE];
    const bool as_rows = source->as_rows;
    const term_maker maker = {source->terms, widener_for(source->dtype),
                              1 + td_dtype_in(source->dtype, TD_SET_COMPLEX), as_rows};
    const int64_t size = (int64_t)td_element_size(source->dtype),
                  term_parts = 1 + (td_terms_dtype(source->terms, source->dtype) == TD_COMPLEX128);
    const int64_t runs = as_rows ? patch->outputs : patch->count,
                  length = as_rows ? patch->count : patch->outputs;
    const int64_t width = td_min(length, as_rows ? PIECE : WIDEST_BAND), height = PIECE / width;
    for (int64_t run = 0; run < runs; run += height)
        for (int64_t at = 0; at < length; at += width) {
            const int64_t some = td_min(height, runs - run), count = td_min(width, length - at);
            for (int64_t i = 0; i < some; i++)
                make_terms(&maker, (const char *)patch->x + ((run + i) * patch->stride + at) * size, count,
                           source->output + (as_rows ? run + i : at), terms + i * count * term_parts);
            const td_totals own = td_totals_from(source->reducer, totals, as_rows ? run : at);
            if (as_rows)
                source->reducer->add_rows(own, &(td_patch){terms, some, count, count});
            else
                source->reducer->add_columns(own, &(td_patch){terms, count, some, count});
        }
}

const td_term_adder TD_ISA_NAME(term_adder) = {add};
