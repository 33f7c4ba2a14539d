#include <math.h>

#include "formats/onnx/operators/forest.h"
#include "formats/onnx/operators/predictions.h"

/* ---- Checks ---- */

enum { UNSEEN = 0, ON_PATH = -1 };

/* Depth first. Trees may share branches, so each one's height is kept. */
static void check_tree(td_lowering *node, const td_forest *forest, int tree, int64_t features,
                       int32_t *heights, int32_t *path) {
    const int64_t id = forest->tree_ids[tree];
    path[0] = forest->roots[tree];
    for (int depth = path[0] >= 0; depth > 0;) {
        const td_tree_branch *branch = &forest->branches[path[depth - 1]];
        heights[path[depth - 1]] = ON_PATH;
        if (branch->feature < 0 || (features != TD_UNKNOWN_EXTENT && branch->feature >= features))
            td_refuse(node, TD_INDEX_OUT_OF_BOUNDS,
                      "tree %" PRId64 " tests feature %d, which the input lacks", id, branch->feature);
        int32_t below = 0, unseen = -1;
        for (int side = 0; side < 2; side++) {
            const int32_t next = branch->next[side];
            if (next < 0) continue;
            if (heights[next] == ON_PATH)
                td_refuse(node, TD_INVALID_VALUE, "the branches of tree %" PRId64 " loop", id);
            if (heights[next] == UNSEEN) unseen = next;
            below = (int32_t)td_max(below, heights[next]);
        }
        if (depth + below > TD_MAX_TREE_DEPTH)
            td_refuse(node, TD_LIMIT_EXCEEDED, "tree %" PRId64 " is more than %d branches deep", id,
                      TD_MAX_TREE_DEPTH);
        if (td_has_failed(node)) return;
        if (unseen >= 0)
            path[depth++] = unseen;
        else
            heights[path[--depth]] = below + 1;
    }
}

static void check_forest(td_lowering *node, const td_forest *forest, int64_t features) {
    if (forest->targets < 1 || forest->targets > INT32_MAX)
        td_refuse(node, TD_INVALID_CONFIG, "there cannot be %" PRId64 " targets", forest->targets);
    int32_t *heights = td_scratch(node, (size_t)forest->branch_count, sizeof *heights),
            *path =
                td_scratch(node, (size_t)td_min(forest->branch_count, TD_MAX_TREE_DEPTH) + 1, sizeof *path);
    for (int tree = 0; tree < forest->tree_count && !td_has_failed(node); tree++)
        check_tree(node, forest, tree, features, heights, path);
    for (int i = 0; i < forest->vote_count && !td_has_failed(node); i++)
        if (forest->votes[i].target < 0 || forest->votes[i].target >= forest->targets)
            td_refuse(node, TD_INDEX_OUT_OF_BOUNDS, "a leaf names target %" PRId64 ", but there are %" PRId64,
                      forest->votes[i].target, forest->targets);
}

/* ---- The op ---- */

static const double identities[] = {
    [TD_TREES_SUM] = 0, [TD_TREES_MIN] = INFINITY, [TD_TREES_MAX] = -INFINITY};

/* Sets each leaf's first column, and returns the widest span of targets that one changes. That is 1 for
 * boosting, and for a forest whose leaves are pure. */
static int64_t place_leaves(const td_forest *forest, int32_t *columns) {
    const td_vote *end = forest->votes + forest->vote_count;
    const double identity = identities[forest->aggregate];
    int64_t width = 1;
    for (int leaf = 0; leaf < forest->leaf_count; leaf++) columns[leaf] = INT32_MAX;
    for (const td_vote *vote = forest->votes; vote < end; vote++)
        if (vote->weight != identity)
            columns[vote->leaf] = (int32_t)td_min(columns[vote->leaf], vote->target);
    for (const td_vote *vote = forest->votes; vote < end; vote++)
        if (vote->weight != identity) width = td_max(width, vote->target - columns[vote->leaf] + 1);
    for (int leaf = 0; leaf < forest->leaf_count; leaf++)
        columns[leaf] = (int32_t)td_min(columns[leaf], forest->targets - width);
    return width;
}

static const td_symbol *leaf_values(td_lowering *node, const td_forest *forest, td_dtype dtype,
                                    const int32_t *columns, int64_t width) {
    const double identity = identities[forest->aggregate];
    const int64_t count = forest->leaf_count * width;
    if (count > INT32_MAX) td_refuse(node, TD_LIMIT_EXCEEDED, "the leaves have %" PRId64 " values", count);
    double *values = td_scratch(node, (size_t)count, sizeof *values);
    for (int64_t i = 0; values && i < count; i++) values[i] = identity;
    for (const td_vote *vote = forest->votes; values && vote < forest->votes + forest->vote_count; vote++) {
        if (vote->weight == identity) continue;
        double *value = &values[vote->leaf * width + vote->target - columns[vote->leaf]];
        *value = forest->aggregate == TD_TREES_SUM
                     ? *value + vote->weight
                     : (forest->aggregate == TD_TREES_MIN ? fmin : fmax)(*value, vote->weight);
    }
    return td_float_constant(node, dtype, (td_floats){values, (int)count}, TD_INTS(forest->leaf_count, width),
                             "leaves");
}

static const td_symbol *int32_constant(td_lowering *node, const void *items, td_ints shape) {
    void *data;
    const td_symbol *constant = td_new_constant(node, TD_INT32, shape, &data);
    if (data) memcpy(data, items, td_layout_bytes(constant->constant->layout));
    return constant;
}

static const td_symbol *predict(td_lowering *node, const td_forest *forest) {
    const td_dtype dtype = td_take(node, 0)->dtype == TD_FLOAT64 ? TD_FLOAT64 : TD_FLOAT32;
    const td_symbol *x = td_take_rows(node, dtype);
    check_forest(node, forest, td_known_extent(x, 1));
    int32_t *columns = td_scratch(node, (size_t)forest->leaf_count, sizeof *columns);
    if (td_has_failed(node)) return x;
    const int64_t width = place_leaves(forest, columns);
    const td_floats thresholds = {forest->thresholds, forest->branch_count};
    const td_symbol *y = TD_EMIT(
        node, "tree_ensemble",
        TD_OF(x, int32_constant(node, forest->roots, TD_INTS(forest->tree_count)),
              int32_constant(node, forest->branches, TD_INTS(forest->branch_count, 4)),
              td_float_constant(node, dtype, thresholds, TD_INTS(thresholds.count), "thresholds"),
              leaf_values(node, forest, dtype, columns, width),
              width < forest->targets ? int32_constant(node, columns, TD_INTS(forest->leaf_count)) : NULL),
        td_with_int("targets", forest->targets), td_with_int("aggregate", forest->aggregate));
    td_declare_like(node, y, &(td_symbol){dtype, 2, (int64_t[]){td_known_extent(x, 0), forest->targets}});
    if (forest->aggregate == TD_TREES_SUM) return y;
    const td_symbol *got_none =
        td_compare(node, y, "eq", td_number(node, dtype, identities[forest->aggregate]));
    return TD_APPLY(node, "select", got_none, td_number(node, dtype, 0), y);
}

static const td_symbol *add_base(td_lowering *node, const td_symbol *y, td_floats base, int64_t targets) {
    if (base.count == 0) return y;
    return TD_APPLY(
        node, "add", y,
        td_float_constant(node, y->dtype, base, TD_INTS(base.count == 1 ? 1 : targets), "base_values"));
}

/* ---- The operators ---- */

/* In the order of TreeEnsemble's numbers. */
enum { AVERAGE, SUM, MIN, MAX };

static const td_symbol *regress(td_lowering *node, td_forest forest, int64_t function,
                                td_post_transform post) {
    td_require_attribute(node, "n_targets");
    forest.targets = td_int_attribute(node, "n_targets", 1);
    forest.aggregate = function == MIN ? TD_TREES_MIN : function == MAX ? TD_TREES_MAX : TD_TREES_SUM;
    const td_symbol *y = predict(node, &forest);
    if (function == AVERAGE) y = TD_APPLY(node, "div", y, td_number(node, y->dtype, forest.tree_count));
    y = add_base(node, y, td_floats_or_tensor(node, "base_values"), forest.targets);
    return forest.targets > 1 || post == TD_POST_PROBIT ? td_post_transformed(node, post, y) : y;
}

/* scikit-learn's export of a leaf's id repeats it for each class, and counts on this. */
static void keep_first_votes(td_lowering *node, td_forest *forest) {
    bool *has_voted = td_scratch(node, (size_t)forest->leaf_count, sizeof *has_voted);
    int kept = 0;
    for (int i = 0; has_voted && i < forest->vote_count; i++) {
        const td_vote vote = forest->votes[i];
        if (!has_voted[vote.leaf]) forest->votes[kept++] = vote;
        has_voted[vote.leaf] = true;
    }
    forest->vote_count = kept;
}

static void lower_regressor(td_lowering *node) {
    static const int functions[] = {SUM, AVERAGE, MIN, MAX};
    const int choice =
        td_choice_attribute(node, "aggregate_function", TD_CHOICES("SUM", "AVERAGE", "MIN", "MAX"));
    td_forest forest = td_read_listed_trees(node, "target");
    if (td_int_attribute(node, "n_targets", 1) == 1) keep_first_votes(node, &forest);
    const td_symbol *y = regress(node, forest, functions[choice], td_post_attribute(node));
    td_give(node, 0, td_cast(node, y, TD_FLOAT32));
}

static void lower_ensemble(td_lowering *node) {
    const int64_t function = td_int_attribute(node, "aggregate_function", SUM),
                  post = td_int_attribute(node, "post_transform", TD_POST_NONE);
    if (function < AVERAGE || function > MAX)
        td_refuse(node, TD_INVALID_CONFIG, "aggregate_function cannot be %" PRId64, function);
    if (post < TD_POST_NONE || post > TD_POST_PROBIT)
        td_refuse(node, TD_INVALID_CONFIG, "post_transform cannot be %" PRId64, post);
    const td_symbol *y = regress(node, td_read_indexed_trees(node), function, (td_post_transform)post);
    td_give(node, 0, td_cast(node, y, td_take(node, 0)->dtype));
}

/* Of two classes, the exporters score only the second, and call it class 0. If no weight is negative, that
 * score is taken for a probability. */
static void lower_classifier(td_lowering *node) {
    const td_onnx_classes classes = td_classes_attribute(node, "classlabels_int64s");
    const td_post_transform post = td_post_attribute(node);
    const td_floats base = td_floats_or_tensor(node, "base_values");
    td_forest forest = td_read_listed_trees(node, "class");
    if (td_has_failed(node)) return;
    bool has_one_score = classes.count == 2, is_probability = true;
    for (int i = 0; i < forest.vote_count; i++) {
        has_one_score &= forest.votes[i].target == 0;
        is_probability &= forest.votes[i].weight >= 0;
    }
    forest.targets = has_one_score ? 1 : classes.count;
    const td_floats used = {base.items, has_one_score ? base.count > 0 : base.count};
    const td_symbol *y = add_base(node, predict(node, &forest), used, forest.targets);
    if (has_one_score)
        td_give_classes(node, classes, td_is_above(node, y, is_probability ? 0.5 : 0),
                        td_two_classes(node, post, y, is_probability));
    else
        td_give_classes(node, classes, td_best_column(node, y), td_post_transformed(node, post, y));
}

#define ONE_TARGET "With one target, only PROBIT of the post-transforms applies, as in ONNX Runtime."

const td_operator td_onnx_trees[] = {
    {"TreeEnsemble", lower_ensemble, .note = ONE_TARGET},
    {"TreeEnsembleClassifier", lower_classifier,
     .note = "Two classes that both have weights are treated as three or more would be."},
    {"TreeEnsembleRegressor", lower_regressor, .note = ONE_TARGET},
    {0},
};
