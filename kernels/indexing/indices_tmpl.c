#include <math.h>

#include "kernels/indexing/indices.h"
#include "kernels/template.h"

static inline int64_t to_index(elem x) {
#if defined TD_IS_FLOAT
    double value = widen(x);
    if (fabs(value) < 0x1p63) return (double)(int64_t)value == value ? (int64_t)value : TD_NOT_AN_INDEX;
    return !isfinite(value) ? TD_NOT_AN_INDEX : value > 0 ? INT64_MAX : -INT64_MAX;
#elif defined TD_IS_UINT64
    return x > INT64_MAX ? INT64_MAX : (int64_t)x;
#else
    return td_max(x, -INT64_MAX);
#endif
}

static bool read(int64_t *restrict to, const void *restrict from, int64_t count, int64_t lowest,
                 int64_t highest) {
    const elem *values = from;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) to[i] = to_index(values[i]);
#ifndef TD_IS_FLOAT
    if (lowest == -INT64_MAX && highest == INT64_MAX) return true;
#endif
    uint64_t signs = 0; /* a difference can only wrap for a value that is outside */
    if (lowest == 0)
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++) signs |= (uint64_t)to[i] | ((uint64_t)highest - (uint64_t)to[i]);
    else
        for (int64_t i = 0; i < count; i++) signs |= -(uint64_t)((to[i] < lowest) | (to[i] > highest));
    return !(signs >> 63);
}

const td_index_reader TD_NAME(index_reader) = {read};
