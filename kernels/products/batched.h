/* The driver for small matrices, one or a batch. Packing each alone would cost more than its product, so the
 * macrokernel takes many at once: where they lie, or else after one pass that packs them all. */
#pragma once

#include "kernels/products/costs.h"
#include "kernels/products/problem.h"
#include "kernels/runtime.h"

typedef enum {
    TD_IN_PLACE,
    TD_CONVERTED, /* dense, so that many matrices become words as one run, in their layout */
    TD_REORDERED, /* packed row by row through a table of offsets */
} td_batch_access;

typedef struct {
    const td_arithmetic *arithmetic;
    td_product_axis batch, rows, columns, depth;
    struct {
        td_batch_access access;
        const td_pack_kernels *kernels;
        int64_t element_size;
        int64_t item_stride, row_stride, column_stride; /* as the macrokernel sees it */
        size_t scratch_at;
    } operands[TD_OPERANDS];
    int64_t items_per_cell;
    td_cell_tiling tiling;
    size_t scratch_bytes;
} td_batched;

/* Infinite for a problem that it cannot take. If `transposed`, the cost is that after td_problem_transpose.
 */
double td_batched_cycles(const td_problem *problem, bool transposed);
void td_batched_plan(td_batched *plan, const td_problem *problem);
void td_batched_run(td_runtime *runtime, const td_batched *plan, char *const data[TD_OPERANDS]);
