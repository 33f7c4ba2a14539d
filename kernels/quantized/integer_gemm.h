/* The product of two matrices of bytes, less their zero points, summed exactly in int32. */
#pragma once

#include "kernels/products/finish.h"
#include "kernels/runtime.h"
#include "kernels/view.h"

/* The packed form of a right-hand matrix of int8 or uint8. It is aligned to 64 bytes. */
size_t td_packed_byte_matrix_size(const td_view *matrix);
void td_pack_byte_matrix(td_runtime *runtime, const td_view *matrix, void *packed);

/* A zero point for each row or column, or the same for all. */
typedef struct {
    const char *data;
    int64_t stride;
} td_zero_points;

typedef struct {
    td_dtype a_dtype, b_dtype;
    int64_t rows, depth, columns;
    const char *a; /* row-major */
    const void *packed_b;
    td_zero_points a_zeros, b_zeros;

    /* Without scales the result is int32. With them it is float32, and is finished. */
    const float *scales;
    int64_t scale_stride; /* from column to column */
    td_finish finish;

    /* Optional, in place of reading `a`: writes a few of its rows, one after the other. */
    void (*gather)(const void *context, int64_t first, int count, char *to);
    const void *gather_context;
} td_integer_product;

void td_multiply_integers(td_runtime *runtime, const td_integer_product *product);
