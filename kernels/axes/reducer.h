/* What a reduction supplies for one dtype. The drivers (reduce.c, sweep.c) cut a tensor into patches. */
#pragma once

#include <stdatomic.h>

#include "base/dtype.h"

/* What has been gathered so far for adjacent outputs, as two arrays whose meaning is the reducer's own. */
typedef struct {
    void *value, *extra;
} td_totals;

/* `count` elements for each of `outputs` outputs. As rows, output i has x[i * stride + j]; as columns, it has
 * x[j * stride + i]. `first` is the position of j = 0 among all of an output's elements. */
typedef struct {
    const void *x;
    int64_t outputs, count, stride, first;
} td_patch;

typedef struct td_reducer {
    int64_t value_size, extra_size; /* bytes per output: 32 together, unless it only takes rows */
    double nanoseconds;             /* per element */
    void (*start)(td_totals totals, int64_t outputs);
    void (*add_rows)(td_totals totals, const td_patch *patch);
    void (*add_columns)(td_totals totals, const td_patch *patch);
    void (*merge)(td_totals totals, td_totals later, int64_t outputs);

    /* Each output has seen `count` elements. False if one of them has no answer. */
    bool (*finish)(td_totals totals, int64_t outputs, int64_t count, void *out);

    /* Optional, for when finish was false. It has the same totals, and replaces only the missing answers. */
    const struct td_reducer *second_pass;
} td_reducer;

static inline size_t td_totals_bytes(const td_reducer *reducer, int64_t outputs) {
    return (size_t)((outputs + 63) / 64 * 64 * (reducer->value_size + reducer->extra_size));
}

static inline td_totals td_totals_in(const td_reducer *reducer, void *memory, int64_t outputs) {
    return (td_totals){memory, (char *)memory + (outputs + 63) / 64 * 64 * reducer->value_size};
}

static inline td_totals td_totals_from(const td_reducer *reducer, td_totals totals, int64_t output) {
    return (td_totals){(char *)totals.value + output * reducer->value_size,
                       (char *)totals.extra + output * reducer->extra_size};
}

static inline void td_totals_copy(const td_reducer *reducer, td_totals to, td_totals from, int64_t outputs) {
    __builtin_memcpy(to.value, from.value, (size_t)(outputs * reducer->value_size));
    __builtin_memcpy(to.extra, from.extra, (size_t)(outputs * reducer->extra_size));
}

/* A sweeper writes one result per element, given its line's totals. Results lie as the elements do. */
typedef struct {
    td_patch patch;
    void *out;
    int64_t line; /* of the patch's first row */
    const void *parameters;
    bool streams;            /* the whole output is too large to stay in the cache */
    atomic_bool *overflowed; /* set to ask for the second pass */
} td_sweep_patch;

typedef struct td_sweeper {
    const td_reducer *reducer;
    double nanoseconds; /* per element */
    bool is_running;    /* the totals cover only the elements before the patch, and may be overwritten */

    /* Given totals, part of one row. Given NULL, rows that are complete and adjacent, and then `scratch` has
     * this many bytes for each element of a row and for 16 more. */
    size_t scratch_size;
    void (*write_rows)(const td_totals *totals, const td_sweep_patch *sweep, void *scratch);
    void (*write_columns)(td_totals totals, const td_sweep_patch *sweep);

    const struct td_sweeper *second_pass; /* optional; it replaces only the results that are not finite */
} td_sweeper;

enum { TD_SWEEP_COLUMNS = 512 }; /* the most that write_columns is given */

/* Each is `length` elements per line, `stride` apart from line to line, or NULL. */
typedef struct {
    const void *scale, *bias;
    int64_t scale_stride, bias_stride;
    double epsilon;
    bool keeps_mean; /* as rms_norm does */
} td_layer_norm_parameters;
