/* Runs one contraction on seeded operands, and checks it against a loop written from the definition. */
#pragma once

#include "kernels/products/contract.h"

typedef enum {
    LAYOUT_ROW_MAJOR,
    LAYOUT_SHUFFLED, /* each operand has its axes in an order of its own */
    LAYOUT_STRIDED,  /* the inputs also have gaps and reversed axes */
} trial_layout;

typedef struct {
    const char *equation; /* such as "ik,kj->ij"; without a comma, the sum of one operand */
    int64_t extents[26];  /* by letter, as in {AXIS('i') = 3} */
    td_dtype dtype;
    td_semiring semiring;
    trial_layout layout;
    bool packed;
    bool special; /* floats include a few infinities and NaNs */
    int threads;
    uint64_t seed;
    const char *driver; /* that must be chosen, or NULL */
} product_trial;

#define AXIS(letter) [(letter) - 'a']

/* Returns the most memory that the kernel borrowed at once. */
size_t check_trial(const product_trial *trial);
