/* Sizes, names and families of the dtypes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensord/dtype.h"

enum { TD_DTYPE_COUNT = TD_COMPLEX128 + 1 };

typedef uint32_t td_dtype_set;
enum {
    TD_SET_BOOL = 1 << TD_BOOL,
    TD_SET_SIGNED = 1 << TD_INT8 | 1 << TD_INT16 | 1 << TD_INT32 | 1 << TD_INT64,
    TD_SET_UNSIGNED = 1 << TD_UINT8 | 1 << TD_UINT16 | 1 << TD_UINT32 | 1 << TD_UINT64,
    TD_SET_INT = TD_SET_SIGNED | TD_SET_UNSIGNED,
    TD_SET_HALF = 1 << TD_FLOAT16 | 1 << TD_BFLOAT16,
    TD_SET_FLOAT = TD_SET_HALF | 1 << TD_FLOAT32 | 1 << TD_FLOAT64,
    TD_SET_COMPLEX = 1 << TD_COMPLEX64 | 1 << TD_COMPLEX128,
    TD_SET_REAL = TD_SET_INT | TD_SET_FLOAT,
    TD_SET_INEXACT = TD_SET_FLOAT | TD_SET_COMPLEX,
    TD_SET_BLAS = TD_SET_INEXACT & ~TD_SET_HALF,
    TD_SET_NUMERIC = TD_SET_REAL | TD_SET_COMPLEX,
    TD_SET_ALL = TD_SET_NUMERIC | TD_SET_BOOL,
};

static inline bool td_dtype_in(td_dtype dtype, td_dtype_set set) { return set >> dtype & 1; }

static inline size_t td_element_size(td_dtype dtype) {
    static const uint8_t sizes[TD_DTYPE_COUNT] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
    return sizes[dtype];
}

/* The dtype of a complex number's parts; any other dtype is its own. */
static inline td_dtype td_dtype_part(td_dtype dtype) {
    return dtype == TD_COMPLEX64 ? TD_FLOAT32 : dtype == TD_COMPLEX128 ? TD_FLOAT64 : dtype;
}

const char *td_dtype_text(td_dtype dtype);

/* Accepts the long, the short (f32) and NumPy's (<f4) spelling. */
bool td_dtype_from_text(const char *text, size_t length, td_dtype *dtype);
