#include "engine/ops/linalg/steps.h"

#include <math.h>
#include <stdio.h>

static td_linalg_kind kind_of(const td_call *call) { return (td_linalg_kind)call->op->variant; }

static td_linalg_options options_of(const td_call *call) {
    td_linalg_options options = *(const td_linalg_options *)call->config;
    if (kind_of(call) == TD_LINALG_SOLVE || kind_of(call) == TD_LINALG_LSTSQ)
        options.vectors |= call->inputs[1].rank == 1;
    return options;
}

static int64_t rows_of(const td_view *matrix) { return matrix->shape[matrix->rank - 2]; }
static int64_t columns_of(const td_view *matrix) { return matrix->shape[matrix->rank - 1]; }

td_status td_svd_configure(td_call *call) {
    call->output_count = ((const td_linalg_options *)call->config)->compute_uv ? 3 : 1;
    return TD_OK;
}

td_status td_lstsq_configure(td_call *call) {
    if (!isnan(((const td_linalg_options *)call->config)->rcond)) return TD_OK;
    return td_fail(call->error, TD_INVALID_CONFIG, "rcond is NaN; expected a number, or leave it out");
}

/* ---- Shapes ---- */

static td_status check_a(const td_call *call) {
    const td_view *a = &call->inputs[0];
    td_linalg_kind kind = kind_of(call);
    if (a->rank < 2)
        return td_fail(call->error, TD_SHAPE_MISMATCH, "a has shape %s; expected a matrix or a batch of them",
                       td_shape_text(a).text);
    bool any_shape =
        kind == TD_LINALG_LU || kind == TD_LINALG_QR || kind == TD_LINALG_SVD || kind == TD_LINALG_LSTSQ;
    if (any_shape || rows_of(a) == columns_of(a)) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH,
                   "a has shape %s; expected square matrices in its last two axes", td_shape_text(a).text);
}

enum { ABSENT = -1 };

/* An output with a's batch axes, and then the extents that are not ABSENT. */
static void set_output(td_call *call, int output, td_dtype dtype, int64_t rows, int64_t columns) {
    td_view *view = &call->outputs[output];
    td_set_shape(view, dtype, call->inputs[0].rank - 2, call->inputs[0].shape);
    if (rows != ABSENT) view->shape[view->rank++] = rows;
    if (columns != ABSENT) view->shape[view->rank++] = columns;
}

td_status td_factorization_infer(td_call *call) {
    TD_TRY(check_a(call));
    td_linalg_options options = options_of(call);
    td_dtype dtype = call->inputs[0].dtype, real = td_dtype_part(dtype);
    int64_t m = rows_of(call->inputs), n = columns_of(call->inputs), k = td_min(m, n);
    int64_t q_columns = options.full_matrices ? m : k;
    switch (kind_of(call)) {
    case TD_LINALG_LU:
        set_output(call, 0, dtype, m, m);
        set_output(call, 1, dtype, m, k);
        set_output(call, 2, dtype, k, n);
        break;
    case TD_LINALG_QR:
        set_output(call, 0, dtype, m, q_columns);
        set_output(call, 1, dtype, q_columns, n);
        break;
    case TD_LINALG_SVD:
        set_output(call, options.compute_uv ? 1 : 0, real, k, ABSENT);
        if (!options.compute_uv) break;
        set_output(call, 0, dtype, m, q_columns);
        set_output(call, 2, dtype, options.full_matrices ? n : k, n);
        break;
    case TD_LINALG_EIGH:
        set_output(call, 0, real, n, ABSENT);
        set_output(call, 1, dtype, n, n);
        break;
    case TD_LINALG_EIG:
        dtype = real == TD_FLOAT32 ? TD_COMPLEX64 : TD_COMPLEX128;
        set_output(call, 0, dtype, n, ABSENT);
        set_output(call, 1, dtype, n, n);
        break;
    case TD_LINALG_SLOGDET:
        set_output(call, 0, dtype, ABSENT, ABSENT);
        set_output(call, 1, real, ABSENT, ABSENT);
        break;
    case TD_LINALG_DET: set_output(call, 0, dtype, ABSENT, ABSENT); break;
    default: set_output(call, 0, dtype, n, n);
    }
    return TD_OK;
}

td_status td_solver_infer(td_call *call) {
    TD_TRY(check_a(call));
    const td_view *a = &call->inputs[0], *b = &call->inputs[1];
    td_linalg_options options = options_of(call);
    bool triangular = kind_of(call) == TD_LINALG_TRIANGULAR_SOLVE,
         on_right = triangular && !options.left_side;
    int b_batch_rank = b->rank - (options.vectors ? 1 : 2);
    if (b_batch_rank < 0)
        return td_fail(call->error, TD_SHAPE_MISMATCH, "b has shape %s; expected %s", td_shape_text(b).text,
                       triangular ? "a matrix or a batch of them" : "a vector, a matrix or a batch of them");
    if (b->shape[b_batch_rank + on_right] != rows_of(a)) {
        bool could_be_vectors = !triangular && !options.vectors && columns_of(b) == rows_of(a);
        return td_fail(
            call->error, TD_SHAPE_MISMATCH, "a has shape %s, so b needs %" PRId64 " %s, but has shape %s%s",
            td_shape_text(a).text, rows_of(a),
            options.vectors ? "entries in its last axis"
            : on_right      ? "columns"
                            : "rows",
            td_shape_text(b).text, could_be_vectors ? "; for a batch of vectors set vectors to true" : "");
    }
    td_view *x = &call->outputs[0];
    set_output(call, 0, a->dtype, ABSENT, ABSENT);
    if (!td_broadcast_shape(x, b_batch_rank, b->shape))
        return td_fail(call->error, TD_SHAPE_MISMATCH, "the batch axes of shapes %s and %s do not broadcast",
                       td_shape_text(a).text, td_shape_text(b).text);
    x->shape[x->rank++] = on_right ? rows_of(b) : columns_of(a);
    if (!options.vectors) x->shape[x->rank++] = columns_of(b);
    return TD_OK;
}

/* ---- Running ---- */

static td_linalg_problem problem_of(const td_call *call) {
    const td_view *a = &call->inputs[0];
    td_linalg_problem problem = {kind_of(call), options_of(call),   a,          NULL,
                                 call->outputs, call->output_count, a->rank - 2};
    if (call->input_count == 2) {
        problem.b = &call->inputs[1];
        problem.batch_rank = call->outputs[0].rank - (problem.options.vectors ? 1 : 2);
    }
    problem.options.has_rcond = problem.kind == TD_LINALG_LSTSQ && td_has_key(call, "rcond");
    return problem;
}

td_status td_linalg_plan(td_call *call) {
    td_linalg_problem problem = problem_of(call);
    if (!td_linalg_fits(&problem))
        return td_fail(
            call->error, TD_LIMIT_EXCEEDED,
            "shape %s%s%s is too large for LAPACK, whose sizes and workspaces are counted in 32 bits",
            td_shape_text(problem.a).text, problem.b ? " with b of shape " : "",
            problem.b ? td_shape_text(problem.b).text : "");
    call->nanoseconds = td_linalg_nanoseconds(&problem);
    return TD_OK;
}

__attribute__((cold)) static td_status explain(const td_call *call, td_linalg_report report, bool batched) {
    const char *input = report.fault == TD_LINALG_B_NOT_FINITE ? "b" : "a";
    char matrix[64];
    snprintf(matrix, sizeof matrix, batched ? "%s at batch index %" PRId64 : "%s", input, report.batch);
    td_error *error = call->error;
    const bool is_exact = kind_of(call) == TD_LINALG_TRIANGULAR_SOLVE;
    switch (report.fault) {
    case TD_LINALG_NOT_POSITIVE:
        td_fail(error, TD_NOT_POSITIVE_DEFINITE,
                "%s is not positive definite in %s: pivot %" PRId64 " is not above zero", matrix,
                td_dtype_text(call->inputs[0].dtype), report.pivot);
        break;
    case TD_LINALG_SINGULAR:
        td_fail(error, TD_SINGULAR_MATRIX, "%s is singular: pivot %" PRId64 " is zero%s%s", matrix,
                report.pivot, is_exact ? "" : " to within the rounding of ",
                is_exact ? "" : td_dtype_text(call->inputs[0].dtype));
        break;
    case TD_LINALG_NOT_CONVERGED:
        td_fail(error, TD_NO_CONVERGENCE, "the iteration on %s did not converge", matrix);
        break;
    case TD_LINALG_REFUSED:
        td_fail(error, TD_INVALID_VALUE,
                "LAPACK refused %s; if its values are near the ends of %s, scale them", matrix,
                td_dtype_text(call->inputs[0].dtype));
        break;
    default:
        td_fail(error, TD_INVALID_VALUE, "%s holds a NaN or an infinity; expected finite values", matrix);
    }
    if (report.fault == TD_LINALG_NOT_POSITIVE || report.fault == TD_LINALG_SINGULAR)
        td_error_number(error, "pivot", report.pivot);
    return td_error_number(error, "batch", report.batch);
}

td_status td_linalg_run(const td_call *call) {
    td_linalg_problem problem = problem_of(call);
    td_linalg_report report = td_linalg(call->runtime, &problem);
    return report.fault == TD_LINALG_DONE ? TD_OK : explain(call, report, problem.batch_rank > 0);
}
