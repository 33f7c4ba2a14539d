/* Exact search in a table of vectors. */
#include "engine/ops/shape/vectors.h"
#include "kernels/layout/copy.h"
#include "kernels/search/search.h"

enum { QUERIES, TABLE, KEEP, SCALES };
enum { NATIVE_FLOATS = 1 << TD_FLOAT32 | 1 << TD_FLOAT64 };

typedef struct {
    int64_t k;
    int metric;
} nearest_config;

static const td_key nearest_keys[] = {
    {"k", TD_KEY_COUNT, offsetof(nearest_config, k), TD_REQUIRED,
     .doc = "How many rows to give for each query."},
    {"metric", TD_KEY_CHOICE, offsetof(nearest_config, metric),
     .choices = (const char *const[]){"dot", "cosine", "l2", NULL},
     .doc = "The inner product or the cosine, highest first, or the Euclidean distance, lowest first. The "
            "cosine with a vector of zeros is 0."},
    {0},
};

/* A literal is float64, and goes with the other input. */
static td_status find_score_dtype(const td_call *call, td_dtype *dtype) {
    const td_dtype queries = call->inputs[QUERIES].dtype, table = call->inputs[TABLE].dtype;
    const bool has_literal_queries = call->literal_inputs >> QUERIES & 1;
    *dtype = has_literal_queries && table != TD_FLOAT64 ? TD_FLOAT32 : queries;
    if (td_dtype_in(table, NATIVE_FLOATS) && table != *dtype && !(call->literal_inputs >> TABLE & 1))
        return td_fail(call->error, TD_DTYPE_MISMATCH,
                       "the queries are %s but the table is %s; convert the queries", td_dtype_text(queries),
                       td_dtype_text(table));
    if (table == TD_INT8 && !td_has_input(call, SCALES))
        return td_fail(call->error, TD_DTYPE_MISMATCH,
                       "a table of int8 needs scales, one float32 for each row");
    if (table != TD_INT8 && td_has_input(call, SCALES))
        return td_fail(call->error, TD_DTYPE_MISMATCH, "scales are for a table of int8, but this one is %s",
                       td_dtype_text(table));
    return TD_OK;
}

static td_status nearest_infer(td_call *call) {
    const td_view *queries = &call->inputs[QUERIES], *table = &call->inputs[TABLE];
    td_dtype dtype;
    TD_TRY(find_score_dtype(call, &dtype));
    if (table->rank != 2)
        return td_fail(call->error, TD_SHAPE_MISMATCH, "the table must have two axes, but has shape %s",
                       td_shape_text(table).text);
    if (queries->rank == 0 || queries->shape[queries->rank - 1] != table->shape[1])
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "the queries have shape %s, but their last axis must match the rows of the table, %s",
                       td_shape_text(queries).text, td_shape_text(table).text);
    for (int i = KEEP; i <= SCALES; i++)
        if (td_has_input(call, i) &&
            (call->inputs[i].rank != 1 || call->inputs[i].shape[0] != table->shape[0]))
            return td_fail(call->error, TD_SHAPE_MISMATCH,
                           "%s has shape %s, but the table has %" PRId64 " rows", call->op->inputs[i].name,
                           td_shape_text(&call->inputs[i]).text, table->shape[0]);
    for (int i = 0; i < 2; i++) {
        td_set_shape(&call->outputs[i], i == 0 ? dtype : TD_INT64, queries->rank, queries->shape);
        call->outputs[i].shape[queries->rank - 1] = ((const nearest_config *)call->config)->k;
    }
    return TD_OK;
}

static int64_t query_count(const td_call *call) {
    const int64_t k = ((const nearest_config *)call->config)->k;
    return k ? td_view_count(call->outputs) / k : 0;
}

static td_status nearest_plan(td_call *call) {
    const nearest_config *config = call->config;
    call->nanoseconds = 5 * (double)td_view_count(call->outputs) +
                        td_search_nanoseconds(&call->inputs[TABLE], query_count(call), config->k);
    return TD_OK;
}

static const void *per_row(const td_call *call, int input) {
    return td_has_input(call, input) ? td_dense(call->runtime, &call->inputs[input]).data : NULL;
}

static td_status nearest_run(const td_call *call) {
    const nearest_config *config = call->config;
    const td_view *table = &call->inputs[TABLE], queries = td_dense(call->runtime, &call->inputs[QUERIES]);
    const int64_t width = table->shape[1];
    const td_search search = {
        .queries = {queries.data, queries.dtype, 2, {query_count(call), width}, {width, 1}},
        .table = width <= 1 || table->strides[1] == 1 ? *table : td_dense(call->runtime, table),
        .keep = per_row(call, KEEP),
        .scales = per_row(call, SCALES),
        .metric = config->metric,
        .k = config->k,
        .scores = call->outputs[0].data,
        .score_dtype = call->outputs[0].dtype,
        .indices = (int64_t *)call->outputs[1].data,
    };
    td_find_nearest(call->runtime, &search);
    return TD_OK;
}

static const td_op search_ops[] = {
    {"nearest",
     "The k rows of a table that are nearest to each query, best first, by exact search. A query lies along "
     "the last axis. The table has the queries' dtype, or is float16, bfloat16, or int8 whose rows are "
     "multiplied by scales. Only the rows where keep is true are read. A row that scores NaN is never a "
     "hit, and ties go to the lower index. Where fewer than k rows remain, the index is -1 and the score is "
     "the worst infinity.",
     .inputs = TD_TAKES({"queries", TD_ROLE_OWN, NATIVE_FLOATS},
                        {"table", TD_ROLE_OWN, TD_SET_FLOAT | 1 << TD_INT8},
                        {"keep", TD_ROLE_OWN, 1 << TD_BOOL, .optional = true},
                        {"scales", TD_ROLE_OWN, 1 << TD_FLOAT32, .optional = true}),
     .outputs = TD_GIVES("scores", "indices"), .dtypes = NATIVE_FLOATS, .keys = nearest_keys,
     .config_size = sizeof(nearest_config), .infer = nearest_infer, .plan = nearest_plan, .run = nearest_run},
    {0},
};

const td_op *const td_search_family[] = {search_ops, NULL};
