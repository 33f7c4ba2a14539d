/* The contraction of two strided tensors over a semiring: what every product is. */
#pragma once

#include "base/checked.h"
#include "base/dtype.h"

typedef enum {
    TD_PLUS_TIMES,
    TD_MAX_PLUS,
    TD_MIN_PLUS,
    TD_MAX_TIMES,
    TD_MAX_MIN,
    TD_LOG_SUM_EXP,
    TD_OR_AND,
    TD_SEMIRING_COUNT
} td_semiring;

static inline td_dtype_set td_semiring_dtypes(td_semiring semiring) {
    return semiring == TD_PLUS_TIMES ? TD_SET_NUMERIC : semiring == TD_OR_AND ? TD_SET_BOOL : TD_SET_FLOAT;
}

/* Integers wrap, so the sign makes no difference to the bits. */
static inline td_dtype td_without_sign(td_dtype dtype) {
    return dtype >= TD_INT8 && dtype <= TD_INT64 ? dtype - TD_INT8 + TD_UINT8 : dtype;
}

/* What products of this dtype accumulate in. An element of that dtype is called a word. */
static inline td_dtype td_accumulator_dtype(td_dtype dtype) {
    if (td_dtype_in(dtype, TD_SET_HALF)) return TD_FLOAT32;
    dtype = td_without_sign(dtype);
    return dtype == TD_UINT8 ? TD_UINT16 : dtype; /* no vector multiplies bytes */
}

enum { TD_LEFT, TD_RIGHT, TD_RESULT, TD_OPERANDS };
enum { TD_MAX_PRODUCT_AXES = 2 * TD_MAX_RANK };

/* One loop of the contraction. An operand that lacks the axis has stride 0 along it, and so the axes along
 * which the result has stride 0 are the summed ones. */
typedef struct {
    int64_t extent, strides[TD_OPERANDS];
} td_product_axis;

/* result[i...] = sum over j... of left[i..., j...] * right[i..., j...]
 *
 * The three dtypes share an accumulator dtype. The result fills its memory, with its axes in any order. The
 * product of the summed extents fits an int64. */
typedef struct {
    td_semiring semiring;
    td_dtype dtypes[TD_OPERANDS];

    /* The sum of the left operand alone, which has at most TD_MAX_RANK axes. The right one is ignored. */
    bool is_unary;

    /* Not 0 if td_pack has been applied to the right operand. That operand's axes then come first, in order,
     * among axes that it lacks, and its last one is axes[packed_columns]. */
    int packed_columns;

    int rank;
    td_product_axis axes[TD_MAX_PRODUCT_AXES];
} td_contraction;

/* Starts a contraction with no axes, and one dtype. */
static inline void td_contraction_begin(td_contraction *contraction, td_semiring semiring, td_dtype dtype) {
    for (int operand = 0; operand < TD_OPERANDS; operand++) contraction->dtypes[operand] = dtype;
    contraction->semiring = semiring;
    contraction->is_unary = false;
    contraction->packed_columns = contraction->rank = 0;
}

static inline void td_contraction_add(td_contraction *contraction, int64_t extent, int64_t left,
                                      int64_t right, int64_t result) {
    contraction->axes[contraction->rank++] = (td_product_axis){extent, {left, right, result}};
}

/* An operand's elements, without what broadcasting repeats. */
static inline double td_operand_count(const td_contraction *contraction, int operand) {
    double count = 1;
    for (int i = 0; i < contraction->rank; i++)
        if (contraction->axes[i].strides[operand]) count *= (double)contraction->axes[i].extent;
    return count;
}
