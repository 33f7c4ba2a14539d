/* The general driver: blocks for the caches, packing, and the microkernel, with vectors along the columns. */
#pragma once

#include "kernels/products/costs.h"
#include "kernels/products/finish.h"
#include "kernels/products/split_k.h"

/* The rows of a that are packed at once: a multiple of every MR, and of a cache line. */
enum { TD_MC = 48 };

typedef struct {
    const td_problem *problem;
    bool in_place[TD_OPERANDS];
    bool dense_left, dense_result;      /* short rows with no gaps: MC of them are converted as one run */
    bool non_temporal;                  /* the result goes past the caches */
    bool items_at_once;                 /* the macrokernel itself loops over the batch */
    bool as_dots;                       /* b is one packed column, and vectors go along it */
    bool in_passes;                     /* all tiles take one block of the depth before any takes the next */
    td_cut batch, rows, columns, depth; /* the last two have blocks of NC and KC */
    td_split_k split_k;
    td_cell_tiling tiling;

    /* The scratch memory holds the packed b, then the packed a, then the sums of c. */
    int64_t a_stride, c_stride; /* between rows, in words */
    size_t a_at, c_at, scratch_bytes;
} td_gemm;

/* If `transposed`, the cost is that after td_problem_transpose. */
double td_gemm_cycles(const td_problem *problem, bool transposed);
void td_gemm_plan(td_gemm *plan, const td_problem *problem);

/* `finish` is optional, and for a row-major result of a packed right operand. */
void td_gemm_run(td_runtime *runtime, const td_gemm *plan, char *const data[TD_OPERANDS],
                 const td_finish *finish);
