/* The best rows so far, as a heap with the worst of them on top. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

/* A higher score is better, and then a lower index. */
typedef struct {
    double score;
    int64_t index;
} td_hit;

/* A heap starts full of these, which any row beats unless it scores NaN. */
#define TD_NO_HIT ((td_hit){-INFINITY, INT64_MAX})

/* Replaces the worst hit, if this one is better. */
void td_offer_hit(td_hit *heap, int64_t size, td_hit hit);

/* Takes out the worst, and leaves a heap of size - 1. */
td_hit td_pop_hit(td_hit *heap, int64_t size);
