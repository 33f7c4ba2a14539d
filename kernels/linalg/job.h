/* What the batch driver hands to the methods, which are compiled per dtype. */
#pragma once

#include <stdatomic.h>

#include "kernels/linalg/sizes.h"

/* An input as a run of matrices. Its batch axes are broadcast and merged, innermost first. */
typedef struct {
    const char *data;
    int64_t rows, columns, row_stride, column_stride; /* strides count elements */
    int rank;
    int64_t extents[TD_MAX_RANK], byte_strides[TD_MAX_RANK];
} td_stack;

static inline const void *td_stack_at(const td_stack *stack, int64_t index) {
    const char *matrix = stack->data;
    int axis = 0;
    for (; axis < stack->rank - 1; index /= stack->extents[axis++])
        matrix += index % stack->extents[axis] * stack->byte_strides[axis];
    return matrix + index * stack->byte_strides[axis];
}

typedef struct {
    const td_linalg_problem *problem;
    td_linalg_sizes sizes;
    td_stack a, b;
    size_t output_bytes[3]; /* of one matrix's share */
    _Atomic uint64_t *first_fault;
} td_linalg_job;

static inline void *td_job_output(const td_linalg_job *job, int output, int64_t index) {
    return job->problem->outputs[output].data + (size_t)index * job->output_bytes[output];
}

/* Any thread may report; the earliest fault is kept. */
void td_job_report(const td_linalg_job *job, td_linalg_fault fault, int64_t index, int64_t pivot);

/* One matrix on the LAPACK path. The arrays are those of td_linalg_workspace, each aligned to 64 bytes
 * because some of OpenBLAS's kernels round differently at other alignments. */
typedef struct {
    const td_linalg_job *job;
    const td_linalg_options *options;
    td_runtime *runtime; /* NULL when the task is itself a tile */
    int64_t index;
    int m, n, k, lda, lwork, lrwork, liwork;
    void *a, *b, *u, *v, *work, *values, *rwork;
    int *iwork;
    bool same_a; /* the task before this one ran in these arrays, on the same a */
    int pivot;   /* set with a fault that has one */
} td_matrix_task;

typedef struct {
    td_linalg_fault (*run)(td_matrix_task *task);

    /* Optional: the length of `work` that LAPACK prefers. The task has sizes but no arrays. */
    double (*query)(const td_matrix_task *task);
} td_matrix_method;

typedef struct {
    td_matrix_method of[TD_LINALG_KINDS];
} td_matrix_methods;

typedef struct {
    /* Matrices [first, end) of a job that is in_lanes. */
    void (*run)(const td_linalg_job *job, int64_t first, int64_t end, void *scratch);
    size_t (*scratch_bytes)(const td_linalg_sizes *sizes);

    /* Whether one matrix of a stack is finite: all of it, or with 'L' or 'U' that triangle. */
    bool (*is_finite)(const td_stack *stack, int64_t index, char triangle);
} td_lane_method;

/* Counts the arguments that BLAS and LAPACK have rejected on this thread. */
extern _Thread_local unsigned td_lapack_refusals;
