#include "kernels/images/blend.h"

#include "base/checked.h"
#include "kernels/simd.h"
#include "kernels/template.h"

enum { LANES = TD_VECTOR_BYTES / sizeof(elem) };

TD_INLINE void blend_lanes(const td_blend *blend, const td_blend_term *terms, const elem *from, elem *to,
                           int64_t lanes) {
    vector result =
        blend->accumulate ? td_load_first(to, lanes, 0) : td_splat((elem)(blend->takes_max ? -INFINITY : 0));
    for (const td_blend_term *term = terms; term < terms + blend->term_count; term++) {
        vector share = {0};
        if (term->weight != 0)
            share = (elem)term->weight * (lanes == LANES ? td_load(from + term->offset)
                                                         : td_load_first(from + term->offset, lanes, 0));
        result = blend->takes_max ? td_select(share != share, share, td_vmax(share, result)) : result + share;
    }
    if (lanes == LANES)
        td_store(to, result);
    else
        td_store_first(to, lanes, result);
}

/* Along the innermost axis, a row is one element. */
static void sum_elements(const td_blend *blend) {
    const elem *from = blend->from;
    const td_blend_term *term = blend->terms;
    const int64_t count = blend->term_count, rows = blend->rows, pitch = blend->pitch;
    elem *to = blend->to;
    for (int64_t row = 0; row < rows; row++) {
        elem sum = 0;
        for (const td_blend_term *end = term + count; term < end; term++)
            if (term->weight != 0) sum += (elem)term->weight * from[term->offset];
        to[row * pitch] = sum;
    }
}

static void blend_rows(const td_blend *restrict blend) {
    if (blend->length == 1 && !blend->accumulate && !blend->takes_max) {
        sum_elements(blend);
        return;
    }
    const elem *from = blend->from;
    for (int64_t row = 0; row < blend->rows; row++) {
        const td_blend_term *terms = blend->terms + row * blend->term_count;
        elem *to = (elem *)blend->to + row * blend->pitch;
        int64_t i = 0;
        for (; i + LANES <= blend->length; i += LANES) blend_lanes(blend, terms, from + i, to + i, LANES);
        if (i < blend->length) blend_lanes(blend, terms, from + i, to + i, blend->length - i);
    }
}

const td_blend_kernel TD_NAME(blend_kernel) = {blend_rows};
