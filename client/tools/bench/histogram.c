#include "client/tools/bench/histogram.h"

#include <math.h>

#include "base/checked.h"

enum { STEPS = 1 << STEP_BITS }; /* in each doubling */

void histogram_record(histogram *self, int64_t nanoseconds) {
    nanoseconds = td_max(nanoseconds, 0);
    int shift = 63 - __builtin_clzll((uint64_t)nanoseconds | STEPS) - STEP_BITS;
    self->buckets[(int64_t)shift * STEPS + (nanoseconds >> shift)]++;
    self->count++;
    self->sum += (double)nanoseconds;
    self->largest = td_max(self->largest, nanoseconds);
}

void histogram_merge(histogram *self, const histogram *other) {
    for (size_t i = 0; i < BUCKETS; i++) self->buckets[i] += other->buckets[i];
    self->count += other->count;
    self->sum += other->sum;
    self->largest = td_max(self->largest, other->largest);
}

int64_t histogram_bound(size_t bucket) {
    size_t shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
    return (int64_t)(((bucket - shift * STEPS + 1) << shift) - 1);
}

int64_t histogram_percentile(const histogram *self, double percent) {
    uint64_t wanted = (uint64_t)fmax(ceil((double)self->count * percent / 100), 1), seen = 0;
    for (size_t i = 0; i < BUCKETS; i++) {
        seen += self->buckets[i];
        if (seen >= wanted) return td_min(histogram_bound(i), self->largest);
    }
    return 0;
}
