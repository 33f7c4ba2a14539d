/* The softmax of rows that arrive in blocks. Everything is transposed: a query is a column, so each lane of a
 * vector works for one query, and nothing is ever summed across lanes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What the queries have gathered so far: a row of their greatest scores, a row of the sums of their weights,
 * and `width` rows of weighted values. */
enum { TD_GREATEST_ROW, TD_SUM_ROW, TD_FIRST_VALUE_ROW };
typedef struct {
    void *rows;
    int64_t width;
    int stride, queries; /* both are whole vectors */
} td_running_softmax;

typedef struct {
    void *scores; /* a row for each key, with the running softmax's stride */
    int keys;
    const void *mask; /* the same, or one element for each key, or NULL */
    bool mask_is_shared, mask_hides;
    double hidden_score;
    int64_t diagonal; /* query i sees the keys up to i + diagonal */
} td_score_block;

typedef struct {
    void (*scale)(void *words, int64_t count, double factor); /* of whole vectors */
    void (*start)(const td_running_softmax *running);

    /* Turns scores into weights, and rescales what has been gathered to their greatest. */
    void (*weigh)(const td_running_softmax *running, const td_score_block *block);

    /* Divides the values by the sums. */
    void (*end)(const td_running_softmax *running, bool zeroes_nans);
} td_online_softmax;
