/* The inner loops of a sparse product. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The most entries of a block. */
enum { TD_CSR_CHUNK = 1024 };

/* Some rows of the sparse matrix, by some columns of the dense one. */
typedef struct {
    const int64_t *starts; /* of the rows, and the end of the last */
    int64_t rows;
    const void *values;
    const char *indices;
    int index_size; /* 4 or 8 */
    const void *x;
    int64_t depth; /* the rows of x */
    void *out;
    int64_t width, stride; /* the columns to compute, and those of x and `out` */
    bool accumulates;      /* onto what `out` holds */
} td_csr_block;

typedef struct {
    /* Returns -1, or the position of an index that names no row of x. */
    int64_t (*multiply)(const td_csr_block *block);

    /* `out` becomes the sum of `count` dense rows. */
    void (*add_rows)(void *out, const void *rows, int64_t count, int64_t width);
} td_csr_loops;
