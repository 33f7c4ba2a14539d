/* Ensembles of decision trees. */
#include "engine/ops/shape/vectors.h"
#include "kernels/layout/copy.h"
#include "kernels/trees/ensemble.h"

enum { X, ROOTS, BRANCHES, THRESHOLDS, LEAVES, COLUMNS };

typedef struct {
    int64_t targets;
    int aggregate;
} ensemble_config;

static const td_key ensemble_keys[] = {
    {"targets", TD_KEY_COUNT, offsetof(ensemble_config, targets), TD_OPTIONAL,
     .doc = "The columns of the result. Without it, as many as a leaf has values."},
    {"aggregate", TD_KEY_CHOICE, offsetof(ensemble_config, aggregate),
     .choices = (const char *const[]){"sum", "min", "max", NULL},
     .doc = "How the trees' values combine. A column that gets none is 0, or infinity, or minus infinity."},
    {0},
};

static td_status require_one_each(const td_call *call, int input, int rows_of) {
    TD_TRY(td_require_vector(call, input));
    const int64_t count = call->inputs[input].shape[0], wanted = call->inputs[rows_of].shape[0];
    if (count == wanted) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH, "there are %" PRId64 " %s but %" PRId64 " %s", wanted,
                   call->op->inputs[rows_of].name, count, call->op->inputs[input].name);
}

static td_status ensemble_infer(td_call *call) {
    const td_view *inputs = call->inputs;
    for (int i = X; i <= LEAVES; i++)
        if (i != ROOTS && i != THRESHOLDS && inputs[i].rank != 2)
            return td_fail(call->error, TD_SHAPE_MISMATCH, "%s must have two axes, but has shape %s",
                           call->op->inputs[i].name, td_shape_text(&inputs[i]).text);
    if (inputs[BRANCHES].shape[1] != sizeof(td_tree_branch) / sizeof(int32_t))
        return td_fail(call->error, TD_SHAPE_MISMATCH, "branches must have four columns, but has shape %s",
                       td_shape_text(&inputs[BRANCHES]).text);
    TD_TRY(td_require_vector(call, ROOTS));
    TD_TRY(require_one_each(call, THRESHOLDS, BRANCHES));
    if (td_has_input(call, COLUMNS)) TD_TRY(require_one_each(call, COLUMNS, LEAVES));
    const int64_t width = inputs[LEAVES].shape[1],
                  targets =
                      td_has_key(call, "targets") ? ((const ensemble_config *)call->config)->targets : width;
    if (targets < width)
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "a leaf has %" PRId64 " values, but targets is %" PRId64, width, targets);
    td_set_shape(call->outputs, inputs[X].dtype, 2, (int64_t[]){inputs[X].shape[0], targets});
    return TD_OK;
}

static td_ensemble sizes_of(const td_call *call) {
    const td_view *inputs = call->inputs;
    return (td_ensemble){inputs[X].dtype,
                         .tree_count = inputs[ROOTS].shape[0],
                         .branch_count = inputs[BRANCHES].shape[0],
                         .leaf_count = inputs[LEAVES].shape[0],
                         .width = inputs[LEAVES].shape[1],
                         .features = inputs[X].shape[1],
                         .targets = call->outputs[0].shape[1],
                         .aggregate = ((const ensemble_config *)call->config)->aggregate};
}

static td_status ensemble_plan(td_call *call) {
    const td_ensemble ensemble = sizes_of(call);
    call->nanoseconds = td_ensemble_nanoseconds(&ensemble, call->inputs[X].shape[0]);
    for (int i = 0; i < call->input_count; i++)
        if (td_has_input(call, i) && !td_view_is_row_major(&call->inputs[i]))
            call->nanoseconds += (double)td_view_count(&call->inputs[i]);
    return TD_OK;
}

static td_status refuse_tree(const td_call *call, const td_ensemble *ensemble, td_tree_fault fault) {
    if (fault.kind == TD_TREE_DEPTH)
        return td_fail(call->error, TD_INVALID_VALUE,
                       "tree %" PRId64 " loops, or is more than %d branches deep", fault.tree,
                       TD_MAX_TREE_DEPTH);
    const struct {
        const char *what;
        int64_t end;
    } ranges[] = {[TD_TREE_BRANCH] = {"branch", ensemble->branch_count},
                  [TD_TREE_FEATURE] = {"feature", ensemble->features},
                  [TD_TREE_LEAF] = {"leaf", ensemble->leaf_count},
                  [TD_TREE_COLUMN] = {"column", ensemble->targets - ensemble->width + 1}};
    return td_fail(call->error, TD_INDEX_OUT_OF_BOUNDS,
                   "tree %" PRId64 " names %s %" PRId64 ", which is not in [0, %" PRId64 ")", fault.tree,
                   ranges[fault.kind].what, fault.value, ranges[fault.kind].end);
}

static const void *dense_input(const td_call *call, int input) {
    return td_has_input(call, input) ? td_dense(call->runtime, &call->inputs[input]).data : NULL;
}

static td_status ensemble_run(const td_call *call) {
    td_ensemble ensemble = sizes_of(call);
    ensemble.roots = dense_input(call, ROOTS);
    ensemble.branches = dense_input(call, BRANCHES);
    ensemble.thresholds = dense_input(call, THRESHOLDS);
    ensemble.leaves = dense_input(call, LEAVES);
    ensemble.columns = dense_input(call, COLUMNS);
    const td_tree_fault fault = td_ensemble_predict(call->runtime, &ensemble, dense_input(call, X),
                                                    call->inputs[X].shape[0], call->outputs[0].data);
    return fault.kind ? refuse_tree(call, &ensemble, fault) : TD_OK;
}

static const td_op tree_ops[] = {
    {"tree_ensemble",
     "Walks each row of x down decision trees, and combines the leaves that it reaches. roots has each "
     "tree's first node. A node i from 0 up is a row of branches, and a negative one is row -1 - i of "
     "leaves. A branch is [feature, when, next if not, next if so]. It compares that column of x with its "
     "threshold, and `when` adds up the outcomes that count as so: 1 for less, 2 for equal, 4 for greater "
     "and 8 for a feature that is NaN. A leaf's values go to the result from the column that columns gives "
     "it, or from the first. A walk that meets a bad index is index_out_of_bounds, and one that passes "
     "10,000 branches is invalid_value.",
     .inputs =
         TD_TAKES({"x"}, {"roots", TD_ROLE_OWN, 1 << TD_INT32}, {"branches", TD_ROLE_OWN, 1 << TD_INT32},
                  {"thresholds"}, {"leaves"}, {"columns", TD_ROLE_OWN, 1 << TD_INT32, .optional = true}),
     .outputs = TD_GIVES("y"), .dtypes = 1 << TD_FLOAT32 | 1 << TD_FLOAT64, .keys = ensemble_keys,
     .config_size = sizeof(ensemble_config), .infer = ensemble_infer, .plan = ensemble_plan,
     .run = ensemble_run},
    {0},
};

const td_op *const td_trees_family[] = {tree_ops, NULL};
