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

typedef struct td_careful_steps td_careful_steps;

typedef struct {
    const td_linalg_problem *problem;
    td_linalg_sizes sizes;
    td_stack a, b;          /* for inv, b is the identity, which has no data */
    size_t output_bytes[3]; /* of one matrix's share */
    const td_careful_steps *careful;
} td_linalg_job;

static inline void *td_job_output(const td_linalg_job *job, int output, int64_t index) {
    return job->problem->outputs[output].data + (size_t)index * job->output_bytes[output];
}

/* What a solver has made of a. */
typedef enum { TD_PLAIN_LU, TD_SCALED_LU, TD_TRIANGLE } td_solver_form;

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
    bool same_a; /* the task before this one succeeded in these arrays, on the same a */
    td_solver_form form;
    int pivot; /* set with a fault that has one */
} td_matrix_task;

/* The powers of two by which a's rows and columns were multiplied. They follow the row swaps of LU. */
static inline int *td_row_shifts(const td_matrix_task *task) { return task->iwork + task->k; }
static inline int *td_column_shifts(const td_matrix_task *task) { return td_row_shifts(task) + task->k; }

struct td_careful_steps {
    /* Loads a, shifted so that partial pivoting is not misled. False if its zeros alone make it singular. */
    bool (*equilibrate)(const td_matrix_task *task);

    /* Given the LU factors of that, whether a is singular to within the rounding of its elements. */
    bool (*is_singular)(const td_matrix_task *task);

    /* Replaces the solutions that are not finite, or all, by those of a method that cannot overflow. */
    void (*solve_again)(const td_matrix_task *task, bool every_side);
};

typedef struct {
    td_linalg_fault (*run)(td_matrix_task *task);

    /* Optional: the length of `work` that LAPACK prefers. The task has sizes but no arrays. */
    double (*query)(const td_matrix_task *task);
} td_matrix_method;

typedef struct {
    td_matrix_method of[TD_LINALG_KINDS];
} td_matrix_methods;

typedef struct {
    /* Matrices [first, end) of a job that is in_lanes. Lists and counts those that are left to the LAPACK
     * path, because they may have a fault or need its care. */
    int (*run)(const td_linalg_job *job, int64_t first, int64_t end, void *scratch, int64_t *doubtful);
    size_t (*scratch_bytes)(const td_linalg_sizes *sizes);

    /* Whether one matrix of a stack is finite: all of it, or with 'L' or 'U' that triangle. */
    bool (*is_finite)(const td_stack *stack, int64_t index, char triangle);
} td_lane_method;

/* Counts the arguments that BLAS and LAPACK have rejected on this thread. */
extern _Thread_local unsigned td_lapack_refusals;
