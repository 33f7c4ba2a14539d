/* Reductions of a function of the elements. A patch is turned into doubles a piece at a time, in the cache,
 * and the reducers of float64 take it from there. */
#pragma once

#include "kernels/axes/reducer.h"

/* Of y = (x * scale - centre) - residue. All but the first are real. */
typedef enum {
    TD_TERM_VALUE,
    TD_TERM_SQUARE,
    TD_TERM_MAGNITUDE,
    TD_TERM_NONZERO,
    TD_TERM_POWER, /* (|y| / unit) ^ order */
} td_term_kind;

/* The arrays have a number for each part of each output, but `units` one for each output. NULL has no effect.
 */
typedef struct {
    td_term_kind kind;
    const double *scales, *centres, *residues, *units;
    double order;
} td_terms;

static inline td_dtype td_terms_dtype(const td_terms *terms, td_dtype dtype) {
    return terms->kind == TD_TERM_VALUE && td_dtype_in(dtype, TD_SET_COMPLEX) ? TD_COMPLEX128 : TD_FLOAT64;
}

typedef struct {
    /* `count` parts of a narrower dtype. */
    void (*widen)(const void *x, int64_t count, double *to);
} td_widener;

typedef struct {
    const td_terms *terms;
    const td_reducer *reducer;
    td_dtype dtype;
    bool as_rows;
    int64_t output; /* the patch's first */
} td_term_source;

typedef struct {
    void (*add)(const td_term_source *source, td_totals totals, const td_patch *patch);
} td_term_adder;
