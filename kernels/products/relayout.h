/* An operand whose blocks would take one element from each of their cache lines is first transposed whole,
 * and so is one that would be transposed piece by piece many times. */
#pragma once

#include "kernels/products/problem.h"
#include "kernels/runtime.h"

enum { TD_LEAST_RELAYOUT_BYTES = 128 << 10 };

typedef struct {
    int rank; /* 0 if the operand stays as it is */
    int operand;
    td_dtype dtype;
    const td_product_axis
        *axes; /* with the operand's own strides; the copy is dense, the first axis fastest */
} td_relayout;

/* If blocks made of order[0] and order[1] would lie scattered in the operand, plans a copy that is laid out
 * as the groups of `order`, the last of which may be NULL, and gives those groups its strides. `axes` is
 * room. */
void td_plan_relayout(td_relayout *plan, const td_problem *problem, int operand, td_group *const order[3],
                      td_product_axis *axes);

/* The left operand is packed anew for each block of columns. If this holds, it is copied once instead. */
bool td_is_packed_often(const td_problem *problem, int left, const td_group *columns);

/* The first returns the copy. The second delivers it if it is that of the result, and gives it back. */
char *td_relayout_begin(td_runtime *runtime, const td_relayout *plan, char *data);
void td_relayout_end(td_runtime *runtime, const td_relayout *plan, char *copy, char *result);
