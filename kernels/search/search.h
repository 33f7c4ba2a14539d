/* Exact search for the rows of a table that are nearest to each query. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/search/scores.h"
#include "kernels/view.h"

typedef struct {
    td_view queries;     /* a row-major matrix of float32 or float64 */
    td_view table;       /* a matrix of floats or int8, without gaps in a row */
    const uint8_t *keep; /* for each row, or NULL */
    const float *scales; /* for each row of an int8 table */
    td_metric metric;
    int64_t k;
    void *scores; /* k for each query, best first; not empty */
    td_dtype score_dtype;
    int64_t *indices;
} td_search;

/* On one core. */
double td_search_nanoseconds(const td_view *table, int64_t queries, int64_t k);

void td_find_nearest(td_runtime *runtime, const td_search *search);
