/* Cuts a batch into groups of rows, and stages those that the kernels cannot take as they lie. */
#include "kernels/fft/fft.h"

#include "kernels/axes/staging.h"
#include "kernels/fft/serial.h"
#include "kernels/isa.h"
#include "kernels/layout/slab.h"

TD_DISPATCH(td_fft_row_kernel, fft_rows, TD_EACH_COMPLEX)

/* A group has about this many elements. Rows that lie side by side are taken a cache line at a time. */
enum { GROUP_ELEMENTS = 1 << 15, LINE_BYTES = 64 };

/* All workers share each step of a row if it is this long, or as long as a group and nearly alone. */
enum { LONG_ROW = 1 << 18, FEW_GROUPS = 4 };

/* The input or the output, with the transformed axis last. */
typedef struct {
    td_view view;
    td_dtype dtype; /* these two are what the kernel expects of a row */
    int64_t length;
    bool is_staged;
} fft_side;

typedef struct {
    const td_fft_plan *plan;
    fft_side in, out;
    td_slabs groups;
    size_t scratch_bytes;
} fft_job;

/* Leaves as few batch axes as both views allow, and at least one. */
static void merge_batch_axes(td_view *a, td_view *b) {
    const int last = a->rank - 1;
    const int64_t lengths[] = {a->shape[last], b->shape[last]},
                  strides[] = {a->strides[last], b->strides[last]};
    int rank = 0;
    for (int axis = 0; axis < last; axis++) {
        int64_t extent = a->shape[axis];
        if (extent == 1) continue;
        if (rank > 0 && a->strides[rank - 1] == a->strides[axis] * extent &&
            b->strides[rank - 1] == b->strides[axis] * extent)
            extent *= a->shape[--rank];
        a->strides[rank] = a->strides[axis], b->strides[rank] = b->strides[axis];
        a->shape[rank] = b->shape[rank] = extent;
        rank++;
    }
    if (rank == 0) a->shape[0] = b->shape[0] = 1, a->strides[0] = b->strides[0] = 0, rank++;
    a->shape[rank] = lengths[0], b->shape[rank] = lengths[1];
    a->strides[rank] = strides[0], b->strides[rank] = strides[1];
    a->rank = b->rank = rank + 1;
}

static bool has_dense_rows(const td_view *view) {
    return view->strides[view->rank - 1] == 1 || view->shape[view->rank - 1] == 1;
}

static bool needs_staging(const fft_job *job, const fft_side *side) {
    const td_view *view = &side->view;
    const int last = view->rank - 1;
    const bool is_evenly_spaced = last == 1 || job->groups.axis == last - 1;
    if (!is_evenly_spaced || view->dtype != side->dtype || view->shape[last] < side->length) return true;
    return !has_dense_rows(view) && !(view->strides[last - 1] == 1 && td_fft_takes_adjacent_rows(job->plan));
}

static size_t stage_bytes(const fft_side *side, int64_t rows) {
    const size_t bytes = (size_t)(rows * side->length) * td_element_size(side->dtype);
    return side->is_staged ? td_size_align(bytes, TD_SERIAL_ALIGNMENT) : 0;
}

/* A group's own part of a side, or dense rows in its stead. */
static td_view rows_for(td_runtime *runtime, const fft_side *side, const td_view *window, int64_t count) {
    td_view rows = *window;
    if (!side->is_staged) return rows;
    rows.data = td_borrow(runtime, stage_bytes(side, count));
    rows.dtype = side->dtype;
    rows.shape[rows.rank - 1] = side->length;
    td_view_set_row_major(&rows);
    return rows;
}

static void stage_input(td_runtime *runtime, const td_view *rows, const td_view *window) {
    const int last = rows->rank - 1;
    if (rows->dtype != window->dtype || window->shape[last] < rows->shape[last]) td_fill(runtime, rows, NULL);
    td_view filled = *rows;
    filled.shape[last] = window->shape[last];
    if (rows->dtype != window->dtype) { /* the real parts */
        filled.dtype = window->dtype;
        for (int axis = 0; axis <= last; axis++) filled.strides[axis] *= 2;
    }
    td_copy(runtime, &filled, window);
}

static td_fft_rows rows_from(const td_view *view, int64_t first) {
    const int64_t size = (int64_t)td_element_size(view->dtype), *strides = view->strides + view->rank - 2;
    return (td_fft_rows){view->data + first * strides[0] * size, strides[0] * size,
                         has_dense_rows(view) ? size : strides[1] * size};
}

static void transform_group(td_runtime *runtime, const fft_job *job, int64_t group) {
    const td_fft_plan *plan = job->plan;
    const int last = job->in.view.rank - 1;
    td_box box;
    td_view source, target;
    td_slab_box(&job->groups, group, &box);
    box.start[last] = 0;
    box.extent[last] = td_min(job->in.view.shape[last], job->in.length);
    td_view_window(&source, &job->in.view, &box);
    box.extent[last] = job->out.length;
    td_view_window(&target, &job->out.view, &box);
    const int64_t count = td_view_count(&target) / job->out.length;

    const td_view in = rows_for(runtime, &job->in, &source, count);
    const td_view out = rows_for(runtime, &job->out, &target, count);
    if (job->in.is_staged) stage_input(runtime, &in, &source);
    const td_fft_row_kernel *kernel = fft_rows_for(plan->problem.dtype);
    for (int64_t row = 0; row < count; row += plan->batch)
        kernel->run(runtime, plan,
                    &(td_fft_task){rows_from(&in, row), rows_from(&out, row),
                                   td_min(plan->batch, count - row), plan->problem.is_inverse,
                                   plan->problem.scale});
    if (job->out.is_staged) {
        td_copy(runtime, &target, &out);
        td_give_back(runtime, out.data);
    }
    if (job->in.is_staged) td_give_back(runtime, in.data);
}

static void transform_tile(const void *context, int64_t group, void *scratch) {
    const fft_job *job = context;
    td_serial_runtime serial = td_serial_runtime_on(scratch, job->scratch_bytes);
    transform_group(&serial.runtime, job, group);
}

static fft_side side_of(const td_fft_problem *problem, const td_view *view, int axis, bool is_signal) {
    fft_side side = {td_axis_last(view, axis), problem->dtype, problem->n};
    if (problem->is_real && is_signal) side.dtype = td_dtype_part(problem->dtype);
    if (problem->is_real && !is_signal) side.length = problem->n / 2 + 1;
    return side;
}

static int64_t rows_per_group(const fft_job *job) {
    const td_fft_plan *plan = job->plan;
    int64_t rows = GROUP_ELEMENTS / (plan->smooth_length * (td_fft_is_convolution(plan) ? 2 : 1));
    if (!has_dense_rows(&job->in.view) || !has_dense_rows(&job->out.view))
        rows = td_max(rows, LINE_BYTES / (int64_t)td_element_size(plan->problem.dtype));
    rows = td_max(rows / plan->batch, 1) * plan->batch;
    return td_min(rows, td_view_count(&job->out.view) / job->out.length);
}

void td_fft(td_runtime *runtime, const td_fft_plan *plan, const td_view *x, int axis, const td_view *out) {
    if (x->shape[axis] == 0) {
        td_fill(runtime, out, NULL);
        return;
    }
    const td_fft_problem *problem = &plan->problem;
    fft_job job = {plan, side_of(problem, x, axis, !problem->is_inverse),
                   side_of(problem, out, axis, problem->is_inverse)};
    merge_batch_axes(&job.in.view, &job.out.view);
    const int64_t rows = rows_per_group(&job);
    job.groups = td_slabs_of(job.out.view.rank - 1, job.out.view.shape, rows);
    job.in.is_staged = needs_staging(&job, &job.in);
    job.out.is_staged = needs_staging(&job, &job.out);
    if (plan->smooth_length >= (job.groups.count < FEW_GROUPS ? GROUP_ELEMENTS : LONG_ROW)) {
        for (int64_t group = 0; group < job.groups.count; group++) transform_group(runtime, &job, group);
    } else {
        job.scratch_bytes =
            stage_bytes(&job.in, rows) + stage_bytes(&job.out, rows) + td_fft_work_bytes(plan);
        td_for_tiles(runtime, job.groups.count, job.scratch_bytes, transform_tile, &job);
    }
}
