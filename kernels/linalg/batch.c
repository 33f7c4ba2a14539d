/* Cuts a batch into tiles, lays out each matrix's workspace and keeps the earliest fault. */
#include <math.h>
#include <string.h>

#include "kernels/isa.h"
#include "kernels/linalg/job.h"

TD_DISPATCH(td_lane_method, linalg_small, TD_EACH_BLAS)
TD_DISPATCH(td_matrix_methods, linalg_triangular, TD_EACH_BLAS)
TD_DISPATCH(td_matrix_methods, linalg_orthogonal, TD_EACH_BLAS)
TD_DISPATCH(td_careful_steps, linalg_careful, TD_EACH_BLAS)
#define EACH_DOUBLE(X, t, n) X(t, n, TD_FLOAT64, float64) X(t, n, TD_COMPLEX128, complex128)
TD_DISPATCH(td_matrix_method, linalg_least_squares, EACH_DOUBLE)

enum { TILE_NANOSECONDS = 50000, MOST_LANES = 16 };

static void make_stack(td_stack *stack, const td_linalg_problem *problem, const td_view *view, bool vectors) {
    int axis = view->rank - (vectors ? 1 : 2);
    stack->data = view->data;
    stack->rows = view->shape[axis];
    stack->row_stride = view->strides[axis];
    stack->columns = vectors ? 1 : view->shape[axis + 1];
    stack->column_stride = vectors ? 1 : view->strides[axis + 1];
    stack->rank = 0;
    stack->byte_strides[0] = 0;
    for (int batch_axis = problem->batch_rank - 1; batch_axis >= 0; batch_axis--) {
        int64_t extent = problem->outputs[0].shape[batch_axis], stride = 0;
        if (--axis >= 0 && view->shape[axis] != 1)
            stride = view->strides[axis] * (int64_t)td_element_size(view->dtype);
        if (extent == 1) continue;
        int last = stack->rank - 1;
        if (last >= 0 && stride == stack->extents[last] * stack->byte_strides[last]) {
            stack->extents[last] *= extent;
        } else {
            stack->extents[stack->rank] = extent;
            stack->byte_strides[stack->rank++] = stride;
        }
    }
}

typedef struct {
    td_linalg_job job;
    const td_lane_method *lanes;
    const td_matrix_method *method;
    td_linalg_workspace space;
    size_t task_bytes;
    int64_t per_tile;
    _Atomic uint64_t *first_fault;
} batch_job;

/* A fault is one word, ordered as faults take precedence: its kind, then its matrix, then its pivot. */
enum { FAULT_SHIFT = 61 };

static uint64_t fault_word(const batch_job *all, td_linalg_fault fault, int64_t index, int64_t pivot) {
    return (uint64_t)fault << FAULT_SHIFT | (uint64_t)(index * all->job.sizes.k + pivot);
}

static void report(const batch_job *all, td_linalg_fault fault, int64_t index, int64_t pivot) {
    uint64_t word = fault_word(all, fault, index, pivot), known = *all->first_fault;
    while (word < known && !atomic_compare_exchange_weak(all->first_fault, &known, word)) {
    }
}

static bool follows_a_fault(const batch_job *all, int64_t index) {
    uint64_t known = *all->first_fault;
    td_linalg_fault fault = (td_linalg_fault)(known >> FAULT_SHIFT);
    return fault != TD_LINALG_DONE && known < fault_word(all, fault, index, 0);
}

static int64_t tile_end(const batch_job *all, int64_t tile) {
    return td_min((tile + 1) * all->per_tile, all->job.sizes.count);
}

static int64_t matrices_per_tile(double nanoseconds_each) {
    return 1 + (int64_t)(TILE_NANOSECONDS / nanoseconds_each);
}

static void run_tiles(td_runtime *runtime, batch_job *all, int64_t per_tile, size_t scratch_bytes,
                      td_tile_fn *fn) {
    all->per_tile = per_tile;
    td_for_tiles(runtime, td_ceil_div(all->job.sizes.count, per_tile), scratch_bytes, fn, all);
}

/* ---- The LAPACK path ---- */

static bool needs_finite(td_linalg_kind kind) {
    return kind != TD_LINALG_TRIANGULAR_SOLVE && kind != TD_LINALG_DET && kind != TD_LINALG_SLOGDET;
}

static void scan_matrix(const batch_job *all, int64_t index) {
    const td_linalg_job *job = &all->job;
    td_linalg_kind kind = job->problem->kind;
    char triangle = 0;
    if (kind == TD_LINALG_CHOLESKY || kind == TD_LINALG_EIGH)
        triangle = job->problem->options.upper ? 'U' : 'L';
    if (!all->lanes->is_finite(&job->a, index, triangle)) report(all, TD_LINALG_A_NOT_FINITE, index, 0);
    if (job->problem->b && !all->lanes->is_finite(&job->b, index, 0))
        report(all, TD_LINALG_B_NOT_FINITE, index, 0);
}

static void scan_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const batch_job *all = context;
    for (int64_t index = tile * all->per_tile; index < tile_end(all, tile); index++) scan_matrix(all, index);
}

static void *carve(char *memory, size_t *used, double count, size_t size) {
    void *array = memory ? memory + *used : NULL;
    *used = td_size_add(*used, td_size_align(td_size_mul((size_t)count, size), 64));
    return array;
}

/* Returns the bytes that the task's arrays take; with no memory it only measures. */
static size_t make_task(td_matrix_task *task, const batch_job *all, char *memory) {
    const td_linalg_job *job = &all->job;
    const td_linalg_workspace *space = &all->space;
    size_t size = td_element_size(job->sizes.dtype), used = 0;
    size_t part_size = td_element_size(td_dtype_part(job->sizes.dtype));
    *task = (td_matrix_task){.job = job,
                             .options = &job->problem->options,
                             .m = (int)job->sizes.m,
                             .n = (int)job->sizes.n,
                             .k = (int)job->sizes.k,
                             .lda = (int)td_leading_dimension(job->sizes.m),
                             .lwork = (int)space->work,
                             .lrwork = (int)space->rwork,
                             .liwork = (int)space->iwork};
    task->a = carve(memory, &used, space->a, size);
    task->b = carve(memory, &used, space->b, size);
    task->u = carve(memory, &used, space->u, size);
    task->v = carve(memory, &used, space->v, size);
    task->work = carve(memory, &used, space->work, size);
    task->values = carve(memory, &used, space->values, part_size);
    task->rwork = carve(memory, &used, space->rwork, part_size);
    task->iwork = carve(memory, &used, space->iwork, sizeof(int));

    /* OpenBLAS's complex gemv reads one stride past the end of its vector. */
    carve(memory, &used, (double)td_leading_dimension(td_max(task->lda, task->n)), size);
    return used;
}

static void fill_with_nan(const td_linalg_job *job, int64_t index) {
    const bool is_single = td_dtype_part(job->problem->a->dtype) == TD_FLOAT32;
    for (int output = 0; output < job->problem->output_count; output++) {
        void *parts = td_job_output(job, output, index);
        for (size_t i = 0; is_single && i < job->output_bytes[output] / sizeof(float); i++)
            ((float *)parts)[i] = NAN;
        for (size_t i = 0; !is_single && i < job->output_bytes[output] / sizeof(double); i++)
            ((double *)parts)[i] = NAN;
    }
}

static void run_matrices(const batch_job *all, td_runtime *runtime, int64_t first, int64_t end,
                         void *memory) {
    const td_linalg_job *job = &all->job;
    td_matrix_task task;
    make_task(&task, all, memory);
    task.runtime = runtime;
    bool has_succeeded = false;
    for (int64_t index = first; index < end && !follows_a_fault(all, index); index++) {
        unsigned refusals = td_lapack_refusals;
        task.index = index;
        task.same_a = has_succeeded && td_stack_at(&job->a, index) == td_stack_at(&job->a, index - 1);
        td_linalg_fault fault = all->method->run(&task);
        if (td_lapack_refusals != refusals) fault = TD_LINALG_REFUSED;
        has_succeeded = fault == TD_LINALG_DONE;
        if (has_succeeded) continue;
        if (job->problem->options.on_error == TD_ON_ERROR_NAN)
            fill_with_nan(job, index);
        else
            report(all, fault, index,
                   fault == TD_LINALG_NOT_POSITIVE || fault == TD_LINALG_SINGULAR ? task.pivot : 0);
    }
}

static void matrices_tile(const void *context, int64_t tile, void *scratch) {
    const batch_job *all = context;
    run_matrices(all, NULL, tile * all->per_tile, tile_end(all, tile), scratch);
}

static void choose_method(batch_job *all) {
    const td_linalg_kind kind = all->job.problem->kind;
    const td_dtype dtype = all->job.sizes.dtype;
    all->method = kind == TD_LINALG_LSTSQ ? linalg_least_squares_for(dtype)
                  : kind < TD_LINALG_QR   ? &linalg_triangular_for(dtype)->of[kind]
                                          : &linalg_orthogonal_for(dtype)->of[kind];
    all->job.careful = linalg_careful_for(dtype);
    all->space = td_linalg_minimum(all->job.problem, &all->job.sizes);
    td_matrix_task task;
    if (all->method->query) {
        make_task(&task, all, NULL);
        all->space.work = fmin(fmax(all->space.work, all->method->query(&task)), INT32_MAX);
    }
    all->task_bytes = make_task(&task, all, NULL);
}

static void run_on_lapack(td_runtime *runtime, batch_job *all, double nanoseconds_each) {
    const td_linalg_problem *problem = all->job.problem;
    const td_linalg_sizes *sizes = &all->job.sizes;

    /* So that a NaN in the last matrix is refused before the first is factored. Each method checks its own
     * copy again, because shared memory may have changed since. */
    if (sizes->count > 1 && needs_finite(problem->kind) && problem->options.on_error == TD_ON_ERROR_FAIL) {
        double elements = (double)sizes->m * (double)(sizes->n + sizes->b_columns);
        run_tiles(runtime, all, matrices_per_tile(10 + elements / 4), 0, scan_tile);
        if (*all->first_fault >> FAULT_SHIFT != TD_LINALG_DONE) return;
    }

    /* A few large matrices take turns, and the workers share each. */
    bool shareable = problem->kind <= TD_LINALG_QR && nanoseconds_each > 5e6;
    if (sizes->count == 1 || (shareable && sizes->count < 8)) {
        void *memory = td_borrow(runtime, all->task_bytes);
        run_matrices(all, runtime, 0, sizes->count, memory);
        td_give_back(runtime, memory);
    } else {
        run_tiles(runtime, all, matrices_per_tile(nanoseconds_each), all->task_bytes, matrices_tile);
    }
}

/* ---- In the lanes ---- */

/* The scratch serves the lanes and then the LAPACK path. The list of doubtful matrices follows it. */
static void lanes_tile(const void *context, int64_t tile, void *scratch) {
    const batch_job *all = context;
    int64_t *doubtful = (int64_t *)((char *)scratch + all->task_bytes);
    const int count =
        all->lanes->run(&all->job, tile * all->per_tile, tile_end(all, tile), scratch, doubtful);
    for (int i = 0; i < count; i++) {
        if (!follows_a_fault(all, doubtful[i]))
            run_matrices(all, NULL, doubtful[i], doubtful[i] + 1, scratch);
        else if (needs_finite(all->job.problem->kind))
            scan_matrix(all, doubtful[i]);
    }
}

static void run_in_lanes(td_runtime *runtime, batch_job *all, double nanoseconds_each) {
    const int64_t per_tile = td_min(td_ceil_div(matrices_per_tile(nanoseconds_each), MOST_LANES) * MOST_LANES,
                                    all->job.sizes.count);
    all->task_bytes =
        (size_t)td_max((int64_t)all->task_bytes, (int64_t)all->lanes->scratch_bytes(&all->job.sizes));
    run_tiles(runtime, all, per_tile, all->task_bytes + (size_t)per_tile * sizeof(int64_t), lanes_tile);
}

/* ---- Matrices without elements ---- */

/* Every output that has elements is an identity (P, Q, U, Vh, a determinant and its sign) or zero. */
static void empty_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const batch_job *all = context;
    const td_linalg_problem *problem = all->job.problem;
    for (int output = 0; output < problem->output_count; output++) {
        const td_view *view = &problem->outputs[output];
        size_t bytes = all->job.output_bytes[output], size = td_element_size(view->dtype);
        if (bytes == 0) continue;
        bool zero = problem->kind == TD_LINALG_LSTSQ || (problem->kind == TD_LINALG_SLOGDET && output == 1);
        size_t order = view->rank > problem->batch_rank ? (size_t)view->shape[view->rank - 1] : 1;
        for (int64_t index = tile * all->per_tile; index < tile_end(all, tile); index++) {
            char *matrix = memset(td_job_output(&all->job, output, index), 0, bytes);
            for (size_t at = 0; !zero && at < bytes; at += (order + 1) * size) {
                if (td_dtype_part(view->dtype) == TD_FLOAT32)
                    *(float *)(matrix + at) = 1;
                else
                    *(double *)(matrix + at) = 1;
            }
        }
    }
}

td_linalg_report td_linalg(td_runtime *runtime, const td_linalg_problem *problem) {
    _Atomic uint64_t first_fault = (uint64_t)TD_LINALG_DONE << FAULT_SHIFT;
    batch_job all;
    td_linalg_job *job = &all.job;
    job->problem = problem;
    job->sizes = td_linalg_measure(problem);
    all.first_fault = &first_fault;
    for (int output = 0; output < problem->output_count; output++)
        job->output_bytes[output] = td_view_bytes(&problem->outputs[output]) / (size_t)job->sizes.count;
    double nanoseconds_each = td_linalg_matrix_nanoseconds(problem, &job->sizes);
    if (job->sizes.k == 0) {
        run_tiles(runtime, &all, matrices_per_tile(nanoseconds_each), 0, empty_tile);
        return (td_linalg_report){TD_LINALG_DONE};
    }

    make_stack(&job->a, problem, problem->a, false);
    if (problem->b)
        make_stack(&job->b, problem, problem->b, problem->options.vectors);
    else
        job->b.data = NULL,
        job->b.rows = job->b.columns = job->b.row_stride = job->b.column_stride = job->sizes.n;
    all.lanes = linalg_small_for(problem->a->dtype);
    choose_method(&all);
    (job->sizes.in_lanes ? run_in_lanes : run_on_lapack)(runtime, &all, nanoseconds_each);

    uint64_t word = first_fault;
    int64_t place = (int64_t)(word & (((uint64_t)1 << FAULT_SHIFT) - 1));
    return (td_linalg_report){(td_linalg_fault)(word >> FAULT_SHIFT), place / job->sizes.k,
                              place % job->sizes.k};
}
