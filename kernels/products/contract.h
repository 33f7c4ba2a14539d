/* The contraction of two strided tensors over a semiring: the engine under every product. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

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

td_dtype_set td_semiring_dtypes(td_semiring semiring);

/* What products of this dtype accumulate in: float32 for the half types, and an unsigned type for integers.
 */
td_dtype td_accumulator_dtype(td_dtype dtype);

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
    char *data[TD_OPERANDS];
    td_dtype dtypes[TD_OPERANDS];

    /* NULL, or what td_pack made of the right operand. That operand's axes then come first, in order, among
     * axes that it lacks, and its last one is axes[packed_columns]. */
    const void *packed;
    int packed_columns;

    int rank;
    td_product_axis axes[TD_MAX_PRODUCT_AXES];
} td_contraction;

/* Starts a contraction with no axes. */
static inline void td_contraction_begin(td_contraction *contraction, td_semiring semiring,
                                        const td_view *left, const td_view *right, const td_view *result) {
    const td_view *views[] = {left, right, result};
    for (int operand = 0; operand < TD_OPERANDS; operand++) {
        contraction->data[operand] = views[operand]->data;
        contraction->dtypes[operand] = views[operand]->dtype;
    }
    contraction->semiring = semiring;
    contraction->packed = NULL;
    contraction->rank = 0;
}

static inline void td_contraction_add(td_contraction *contraction, int64_t extent, int64_t left,
                                      int64_t right, int64_t result) {
    contraction->axes[contraction->rank++] = (td_product_axis){extent, {left, right, result}};
}

void td_contract(td_runtime *runtime, const td_contraction *contraction);

/* The sum of the left operand alone: the right one is ignored. It has at most TD_MAX_RANK axes. */
void td_contract_alone(td_runtime *runtime, const td_contraction *contraction);

/* The rough time on one core for that many products, among operands and a result of that many elements. */
double td_contraction_nanoseconds(td_semiring semiring, td_dtype dtype, double products, double elements);
