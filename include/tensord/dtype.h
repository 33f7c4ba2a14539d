/* The element types of a tensor. Part of tensord.h; the numbers are ABI and never change. */
#ifndef TENSORD_DTYPE_H
#define TENSORD_DTYPE_H

#define TD_MAX_RANK 32

typedef enum td_dtype {
    TD_BOOL = 0,
    TD_INT8 = 1,
    TD_INT16 = 2,
    TD_INT32 = 3,
    TD_INT64 = 4,
    TD_UINT8 = 5,
    TD_UINT16 = 6,
    TD_UINT32 = 7,
    TD_UINT64 = 8,
    TD_FLOAT16 = 9,
    TD_BFLOAT16 = 10,
    TD_FLOAT32 = 11,
    TD_FLOAT64 = 12,
    TD_COMPLEX64 = 13,
    TD_COMPLEX128 = 14
} td_dtype;

#endif
