/* The inner loops of a sparse product. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Some rows of the sparse matrix, by some columns of the dense one. */
typedef struct {
    const int64_t *starts; /* of the rows, and the end of the last */
    int64_t rows;
    const void *values;     /* these two begin at starts[0] */
    const int64_t *indices; /* checked */
    const void *x;
    void *out;
    int64_t width, stride; /* the columns to compute, and those of x and `out` */
    bool accumulates;      /* onto what `out` holds */
} td_csr_block;

typedef struct {
    void (*multiply)(const td_csr_block *block);

    /* `out` becomes the sum of `count` dense rows. */
    void (*add_rows)(void *out, const void *rows, int64_t count, int64_t width);
} td_csr_loops;
