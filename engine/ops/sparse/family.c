/* Products with a sparse matrix. */
#include "engine/ops/shape/vectors.h"
#include "kernels/indexing/indices.h"
#include "kernels/layout/copy.h"
#include "kernels/sparse/csr.h"

enum { VALUES, INDICES, INDPTR, X };
enum { SIGNED_WORDS = 1 << TD_INT32 | 1 << TD_INT64 };

static td_status csr_infer(td_call *call) {
    const td_view *inputs = call->inputs, *x = &inputs[X];
    for (int i = VALUES; i <= INDPTR; i++) TD_TRY(td_require_vector(call, i));
    if (inputs[VALUES].shape[0] != inputs[INDICES].shape[0])
        return td_fail(call->error, TD_SHAPE_MISMATCH, "there are %" PRId64 " values but %" PRId64 " indices",
                       inputs[VALUES].shape[0], inputs[INDICES].shape[0]);
    if (inputs[INDPTR].shape[0] == 0)
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "indptr is empty; it needs one entry more than there are rows");
    if (x->rank != 1 && x->rank != 2)
        return td_fail(call->error, TD_SHAPE_MISMATCH, "x must have one or two axes, but has shape %s",
                       td_shape_text(x).text);
    td_set_shape(call->outputs, x->dtype, x->rank, x->shape);
    call->outputs[0].shape[0] = inputs[INDPTR].shape[0] - 1;
    return TD_OK;
}

static td_status csr_plan(td_call *call) {
    const td_view *x = &call->inputs[X];
    const double row_bytes = (x->rank == 2 ? (double)x->shape[1] : 1) * (double)td_element_size(x->dtype);
    call->nanoseconds += (double)call->inputs[VALUES].shape[0] * (1 + 0.05 * row_bytes);
    return TD_OK;
}

static td_status read_starts(const td_call *call, const int64_t **result) {
    const int64_t entries = call->inputs[VALUES].shape[0], rows = call->outputs[0].shape[0];
    const td_indices read = td_indices_read(call->runtime, &call->inputs[INDPTR], 0, entries);
    const int64_t *starts = *result = read.values;
    if (read.refused >= 0)
        return td_refuse_entry(call, INDPTR, read.refused, TD_INDEX_OUT_OF_BOUNDS,
                               "must be from 0 to %" PRId64 ", the number of values", entries);
    if (starts[0] != 0) return td_refuse_entry(call, INDPTR, 0, TD_INVALID_VALUE, "must be 0");
    const int64_t descent = td_csr_first_descent(call->runtime, starts, rows);
    if (descent >= 0)
        return td_refuse_entry(call, INDPTR, descent, TD_INVALID_VALUE,
                               "must not be less than the %" PRId64 " before it", starts[descent - 1]);
    if (starts[rows] == entries) return TD_OK;
    return td_refuse_entry(call, INDPTR, rows, TD_INVALID_VALUE, "must be %" PRId64 ", the number of values",
                           entries);
}

static td_status refuse_column(const td_call *call, int64_t position) {
    return td_refuse_entry(call, INDICES, position, TD_INDEX_OUT_OF_BOUNDS,
                           "must be in [0, %" PRId64 "), the rows of x", call->inputs[X].shape[0]);
}

/* The kernel checks int32 and int64 indices as it uses them. The others, and unused ones, are checked here.
 */
static td_status read_columns(const td_call *call, td_view *columns) {
    const td_view *indices = &call->inputs[INDICES];
    if (td_dtype_in(indices->dtype, SIGNED_WORDS) && td_view_count(call->outputs) > 0) {
        *columns = td_dense(call->runtime, indices);
        return TD_OK;
    }
    const td_indices read = td_indices_read(call->runtime, indices, 0, call->inputs[X].shape[0] - 1);
    *columns = (td_view){(char *)read.values, TD_INT64, 1, {indices->shape[0]}, {1}};
    return read.refused < 0 ? TD_OK : refuse_column(call, read.refused);
}

static td_status csr_run(const td_call *call) {
    td_csr matrix = {.rows = call->outputs[0].shape[0]};
    TD_TRY(read_starts(call, &matrix.starts));
    TD_TRY(read_columns(call, &matrix.indices));
    if (td_view_count(call->outputs) == 0) return TD_OK;
    matrix.values = td_dense(call->runtime, &call->inputs[VALUES]);
    const td_view x = td_dense(call->runtime, &call->inputs[X]);
    const int64_t refused = td_csr_multiply(call->runtime, &matrix, &x, call->outputs);
    return refused < 0 ? TD_OK : refuse_column(call, refused);
}

static const td_op sparse_ops[] = {
    {"csr_matmul",
     "A sparse matrix, in SciPy's compressed rows, times a dense vector or matrix x. Row i has the values "
     "from "
     "position indptr[i] up to indptr[i + 1], in the columns that indices gives. A row's indices may come in "
     "any order and may repeat. indptr must rise from 0 to the number of values, and an index that names no "
     "row "
     "of x is index_out_of_bounds.",
     .inputs = TD_TAKES({"values"}, {"indices", TD_ROLE_INDEX}, {"indptr", TD_ROLE_INDEX}, {"x"}),
     .outputs = TD_GIVES("y"), .dtypes = SIGNED_WORDS | TD_SET_BLAS, .infer = csr_infer, .plan = csr_plan,
     .run = csr_run},
    {0},
};

const td_op *const td_sparse_family[] = {sparse_ops, NULL};
