/* The inner loops of a search. They compute in double for a table of float64, and else in float. */
#pragma once

#include "kernels/search/hits.h"

typedef enum { TD_METRIC_DOT, TD_METRIC_COSINE, TD_METRIC_L2 } td_metric;

enum { TD_SEARCH_BLOCK = 16, TD_QUERY_ALIGNMENT = 64 };

/* Rows that stay in the first-level cache while the queries pass. The places past `count` repeat a row. */
typedef struct {
    int count;
    int64_t indices[TD_SEARCH_BLOCK];
    const char *rows[TD_SEARCH_BLOCK];
    float scales[TD_SEARCH_BLOCK];
} td_row_block;

/* Some queries, and what one stripe of the table has had for them. */
typedef struct {
    td_metric metric;
    int64_t count, width, stride; /* a query is padded with zeros to its stride */
    const void *queries;          /* for cosine, of length 1 or else zero */
    const void *origin;           /* a query of zeros */
    td_hit *heaps;                /* of k hits for each query; a distance is negated */
    int64_t k;
    _Atomic double *floors; /* for each query, a score that k rows of some stripe have reached */
} td_query_panel;

typedef struct {
    /* Offers every row to every query's heap, and meanwhile fetches the next rows. */
    void (*search)(const td_query_panel *panel, const td_row_block *block, const td_row_block *next);
} td_search_loops;
