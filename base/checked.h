/* Arithmetic on sizes that a client chose. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TD_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Each is false on overflow. */
static inline bool td_add_fits(int64_t a, int64_t b, int64_t *sum) {
    return !__builtin_add_overflow(a, b, sum);
}
static inline bool td_mul_fits(int64_t a, int64_t b, int64_t *product) {
    return !__builtin_mul_overflow(a, b, product);
}

/* These stick at SIZE_MAX, which every allocator refuses. */
static inline size_t td_size_add(size_t a, size_t b) {
    size_t sum;
    return __builtin_add_overflow(a, b, &sum) ? SIZE_MAX : sum;
}
static inline size_t td_size_mul(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}
static inline size_t td_size_align(size_t size, size_t power_of_two) {
    return size > SIZE_MAX - power_of_two ? SIZE_MAX : (size + power_of_two - 1) & ~(power_of_two - 1);
}

static inline int64_t td_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t td_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t td_ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0); }

/* The bytes of a dense tensor. As in NumPy, the product of the nonzero extents must fit even when another
 * extent is 0, so no stride of an accepted shape can overflow. */
static inline bool td_dense_bytes(size_t element_size, int rank, const int64_t *shape, int64_t *bytes) {
    int64_t product = (int64_t)element_size;
    bool empty = false;
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] == 0)
            empty = true;
        else if (shape[axis] < 0 || !td_mul_fits(product, shape[axis], &product))
            return false;
    }
    *bytes = empty ? 0 : product;
    return true;
}
