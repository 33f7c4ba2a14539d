/* Nanoseconds in buckets that are less than 1% wide. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { STEP_BITS = 7, BUCKETS = (64 - STEP_BITS) << STEP_BITS };

typedef struct {
    uint64_t count;
    int64_t largest;
    double sum;
    uint64_t buckets[BUCKETS];
} histogram;

void histogram_record(histogram *self, int64_t nanoseconds);
void histogram_merge(histogram *self, const histogram *other);

/* The largest value that a bucket holds. */
int64_t histogram_bound(size_t bucket);

/* Never below the true value. 0 when empty. */
int64_t histogram_percentile(const histogram *self, double percent);
