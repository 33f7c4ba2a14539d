/* Linear models and support vector machines. */
#include "formats/onnx/flow.h"
#include "formats/onnx/operators/predictions.h"
#include "formats/onnx/subgraphs.h"

static const td_symbol *number(td_lowering *node, double value) { return td_number(node, TD_FLOAT32, value); }

static const td_symbol *vector_attribute(td_lowering *node, const char *name, int64_t count) {
    return td_float_constant(node, TD_FLOAT32, td_floats_attribute(node, name), TD_INTS(count), name);
}

/* The attribute has that many rows, and the result as many columns. */
static const td_symbol *columns_attribute(td_lowering *node, const char *name, td_dtype dtype, int64_t rows) {
    const td_floats numbers = td_floats_attribute(node, name);
    td_require_attribute(node, name);
    const td_symbol *matrix =
        td_float_constant(node, dtype, numbers, TD_INTS(rows, numbers.count / td_max(rows, 1)), name);
    return td_transpose(node, matrix, TD_INTS(1, 0));
}

static const td_symbol *row_sums(td_lowering *node, const td_symbol *x, bool keepdims) {
    return TD_EMIT(node, "reduce_sum", TD_OF(x), td_with_int("axes", -1), td_with_int("keepdims", keepdims));
}

static const td_symbol *row_dots(td_lowering *node, const td_symbol *a, const td_symbol *b) {
    return row_sums(node, TD_APPLY(node, "mul", a, b), true);
}

/* ---- Linear models ---- */

static const td_symbol *linear_scores(td_lowering *node, int64_t columns, const char *intercepts) {
    const td_symbol *x = td_take_rows(node, TD_FLOAT32);
    const td_symbol *y =
        TD_APPLY(node, "matmul", x, columns_attribute(node, "coefficients", TD_FLOAT32, columns));
    const int count = td_floats_attribute(node, intercepts).count;
    return count ? TD_APPLY(node, "add", y, vector_attribute(node, intercepts, count == 1 ? 1 : columns)) : y;
}

static void lower_linear_regressor(td_lowering *node) {
    const td_symbol *y = linear_scores(node, td_int_attribute(node, "targets", 1), "intercepts");
    td_give(node, 0, td_post_transformed(node, td_post_attribute(node), y));
}

static void lower_linear_classifier(td_lowering *node) {
    const td_onnx_classes classes = td_classes_attribute(node, "classlabels_ints");
    const td_post_transform post = td_post_attribute(node);
    const bool has_one_score = classes.count == 2 && td_floats_attribute(node, "intercepts").count == 1;
    const td_symbol *y = linear_scores(node, has_one_score ? 1 : classes.count, "intercepts");
    if (has_one_score)
        td_give_classes(node, classes, td_is_above(node, y, 0), td_two_classes(node, post, y, true));
    else
        td_give_classes(node, classes, td_best_column(node, y), td_post_transformed(node, post, y));
}

/* ---- Kernels ---- */

enum { LINEAR, POLY, RBF, SIGMOID };

/* exp(-gamma |x - v|^2). The square is expanded for the sake of a product, in float64 because
 * that cancels. */
static const td_symbol *radial_kernel(td_lowering *node, const td_symbol *x, const td_symbol *vectors,
                                      double gamma) {
    const td_symbol *lengths =
        TD_EMIT(node, "reduce_sum", TD_OF(TD_APPLY(node, "mul", vectors, vectors)), td_with_int("axes", 0));
    const td_symbol *products = TD_APPLY(node, "matmul", TD_APPLY(node, "add", x, x), vectors);
    const td_symbol *negated =
        TD_APPLY(node, "sub", TD_APPLY(node, "sub", products, lengths), row_dots(node, x, x));
    const td_symbol *exponent = TD_APPLY(node, "mul", negated, td_number(node, TD_FLOAT64, gamma));
    return TD_APPLY(node, "exp", td_cast(node, exponent, TD_FLOAT32));
}

/* Of each row with each support vector. */
static const td_symbol *kernel_matrix(td_lowering *node, int64_t count) {
    const int type = td_choice_attribute(node, "kernel_type", TD_CHOICES("LINEAR", "POLY", "RBF", "SIGMOID"));
    const td_floats given = td_floats_attribute(node, "kernel_params");
    const double *parameters =
        given.count >= 3 ? given.items : (const double[3]){0}; /* gamma, coef0, degree */
    const td_dtype dtype = type == RBF ? TD_FLOAT64 : TD_FLOAT32;
    const td_symbol *x = td_take_rows(node, dtype),
                    *vectors = columns_attribute(node, "support_vectors", dtype, count);
    if (type == RBF) return radial_kernel(node, x, vectors, parameters[0]);
    const td_symbol *y = TD_APPLY(node, "matmul", x, vectors);
    if (type == LINEAR) return y;
    y = TD_APPLY(node, "add", TD_APPLY(node, "mul", y, number(node, parameters[0])),
                 number(node, parameters[1]));
    return type == POLY ? TD_APPLY(node, "pow", y, number(node, parameters[2])) : TD_APPLY(node, "tanh", y);
}

static void lower_svm_regressor(td_lowering *node) {
    const int64_t count = td_int_attribute(node, "n_supports", 0);
    const td_symbol *x = count > 0 ? kernel_matrix(node, count) : td_take_rows(node, TD_FLOAT32);
    const td_symbol *sums =
        TD_APPLY(node, "matmul", x, columns_attribute(node, "coefficients", TD_FLOAT32, 1));
    const td_symbol *y = TD_APPLY(node, "add", sums, vector_attribute(node, "rho", 1));
    if (td_int_attribute(node, "one_class", 0))
        y = TD_APPLY(node, "select", td_compare(node, y, "gt", number(node, 0)), number(node, 1),
                     number(node, -1));
    td_give(node, 0, y);
}

/* ---- One class against one. The pairs go (0, 1), (0, 2), ..., (1, 2), ... ---- */

/* Class c's vectors have a row of coefficients for each other class. Their sums cancel, so they are in
 * float64. */
static const td_symbol *pair_scores(td_lowering *node, td_ints sizes, int64_t total) {
    const int64_t classes = sizes.count, pairs = classes * (classes - 1) / 2;
    const td_symbol *rho = vector_attribute(node, "rho", pairs),
                    *kernels = td_cast(node, kernel_matrix(node, total), TD_FLOAT64);
    const td_symbol *coefficients = columns_attribute(node, "coefficients", TD_FLOAT64, classes - 1);
    if (td_known_extent(coefficients, 0) != total)
        td_refuse(node, TD_SHAPE_MISMATCH,
                  "coefficients must have %" PRId64 " numbers for each support vector", classes - 1);
    td_symbol_list sums = {0};
    for (int64_t c = 0, start = 0; c < classes && !td_has_failed(node); start += sizes.items[c++]) {
        const int64_t end = start + sizes.items[c];
        td_append(node, &sums,
                  TD_APPLY(node, "matmul", td_narrow(node, kernels, 1, start, end),
                           td_narrow(node, coefficients, 0, start, end)));
    }
    void *firsts, *seconds;
    const td_symbol *first = td_new_constant(node, TD_INT64, TD_INTS(pairs), &firsts),
                    *second = td_new_constant(node, TD_INT64, TD_INTS(pairs), &seconds);
    if (td_has_failed(node)) return rho;
    for (int64_t i = 0, pair = 0; i < classes; i++)
        for (int64_t j = i + 1; j < classes; j++, pair++) {
            ((int64_t *)firsts)[pair] = i * (classes - 1) + j - 1;
            ((int64_t *)seconds)[pair] = j * (classes - 1) + i;
        }
    const td_symbol *all = td_concat(node, sums.list, 1);
    const td_symbol *both =
        TD_APPLY(node, "add", td_lookup(node, all, 1, first), td_lookup(node, all, 1, second));
    return td_cast(node, TD_APPLY(node, "add", both, td_cast(node, rho, TD_FLOAT64)), TD_FLOAT32);
}

/* [rows, i, j]: how likely i is to beat j, from that for each pair's first class. The diagonal is 0. */
static const td_symbol *chances_by_class(td_lowering *node, const td_symbol *chances, int64_t classes) {
    const int64_t pairs = classes * (classes - 1) / 2;
    void *data;
    const td_symbol *places = td_new_constant(node, TD_INT64, TD_INTS(classes, classes), &data);
    for (int64_t *place = data, i = 0, pair = 0; place && i < classes; i++) {
        place[i * classes + i] = 2 * pairs;
        for (int64_t j = i + 1; j < classes; j++, pair++) {
            place[i * classes + j] = pair;
            place[j * classes + i] = pairs + pair;
        }
    }
    const td_symbol *zeros = TD_APPLY(node, "mul", td_narrow(node, chances, 1, 0, 1), number(node, 0));
    const td_symbol *all =
        td_concat(node, TD_OF(chances, TD_APPLY(node, "sub", number(node, 1), chances), zeros), 1);
    return td_lookup(node, all, 1, places);
}

/* One sweep of Wu, Lin and Weng's method for the p that minimizes p'Qp and sums to 1. libsvm stops it early,
 * so only the same steps give the same probabilities. The state is p, Q and the identity matrix. */
static td_symbols coupling_sweep(td_lowering *node, const td_symbol *counter, td_symbols state) {
    (void)counter;
    const td_symbol *p = state.items[0], *q = state.items[1], *identity = state.items[2];
    const td_symbol *qp = row_sums(node, TD_APPLY(node, "mul", q, td_unsqueeze(node, p, TD_INTS(1))), false);
    const td_symbol *pqp = row_dots(node, p, qp),
                    *errors = TD_APPLY(node, "abs", TD_APPLY(node, "sub", qp, pqp));
    const td_symbol *is_off =
        td_compare(node, errors, "ge", number(node, 0.005 / (double)td_known_extent(identity, 0)));
    const td_symbol *goes_on =
        TD_EMIT(node, "reduce_max", TD_OF(is_off), td_with_int("axes", -1), td_with_int("keepdims", true));

    const td_symbol *now =
        td_begin_scan(node, TD_OF(p, pqp), TD_OF(td_move_axis(node, q, 1, 0), identity), false);
    const td_symbol *value = td_sibling(node, now, 1), *row = td_sibling(node, now, 2),
                    *unit = td_sibling(node, now, 3);
    const td_symbol *slope = row_dots(node, row, now);
    const td_symbol *step =
        TD_APPLY(node, "div", TD_APPLY(node, "sub", value, slope), row_dots(node, row, unit));
    const td_symbol *total = TD_APPLY(node, "add", step, number(node, 1));
    const td_symbol *moved = TD_APPLY(node, "add", now, TD_APPLY(node, "mul", step, unit));
    const td_symbol *grown =
        TD_APPLY(node, "add", value, TD_APPLY(node, "mul", step, TD_APPLY(node, "add", value, slope)));
    const td_symbol *swept =
        td_end_scan(node, TD_OF(TD_APPLY(node, "div", moved, total),
                                TD_APPLY(node, "div", grown, TD_APPLY(node, "mul", total, total))));

    td_symbol_list results = {0};
    td_append(node, &results, TD_APPLY(node, "reduce_max", goes_on));
    td_append(node, &results, TD_APPLY(node, "select", goes_on, swept, p));
    td_append(node, &results, q);
    td_append(node, &results, identity);
    return results.list;
}

/* Platt's sigmoid gives each pair's chance r. Then Q[i][j] is -r[i][j] r[j][i], and Q[i][i]
 * sums r[j][i]^2. */
static const td_symbol *probabilities(td_lowering *node, const td_symbol *scores, int64_t classes) {
    const int64_t pairs = classes * (classes - 1) / 2;
    const td_symbol *line =
        TD_APPLY(node, "add", TD_APPLY(node, "mul", scores, vector_attribute(node, "prob_a", pairs)),
                 vector_attribute(node, "prob_b", pairs));
    const td_symbol *chances = TD_APPLY(node, "sigmoid", TD_APPLY(node, "neg", line));
    const td_symbol *r = chances_by_class(
        node, TD_APPLY(node, "clamp", chances, number(node, 1e-7), number(node, 1 - 1e-7)), classes);
    const td_symbol *losses = td_transpose(node, r, TD_INTS(0, 2, 1)),
                    *indices = td_count_up(node, td_integer(node, classes));
    const td_symbol *identity =
        td_cast(node, td_compare(node, td_trail(node, indices, 1), "eq", indices), TD_FLOAT32);
    const td_symbol *q =
        TD_APPLY(node, "sub", TD_APPLY(node, "mul", row_dots(node, losses, losses), identity),
                 TD_APPLY(node, "mul", r, losses));
    const td_symbol *shape = td_join(node, TD_OF(td_dim(node, scores, 0), td_integer(node, classes)));
    const td_symbol *even = td_broadcast(node, number(node, 1.0 / (double)classes), shape);
    const td_symbols last =
        td_lower_loop(node, td_integer(node, 100), NULL, TD_OF(even, q, identity), coupling_sweep);
    return td_has_failed(node) ? scores : last.items[0];
}

static void lower_svm_classifier(td_lowering *node) {
    const td_onnx_classes classes = td_classes_attribute(node, "classlabels_ints");
    const td_post_transform post = td_post_attribute(node);
    const td_ints sizes = td_ints_attribute(node, "vectors_per_class");
    int64_t total = 0;
    for (int i = 0; i < sizes.count; i++)
        if (sizes.items[i] < 0 || !td_add_fits(total, sizes.items[i], &total))
            td_refuse(node, TD_INVALID_CONFIG, "vectors_per_class cannot hold %" PRId64, sizes.items[i]);
    if (total == 0) {
        const td_symbol *y = linear_scores(node, classes.count, "rho");
        td_give_classes(node, classes, td_best_column(node, y), td_post_transformed(node, post, y));
        return;
    }
    if (sizes.count != classes.count || classes.count < 2)
        td_refuse(node, TD_SHAPE_MISMATCH,
                  "vectors_per_class has %d items for %d classes; it needs one each, of two or more",
                  sizes.count, classes.count);
    const td_symbol *y = pair_scores(node, sizes, total);
    const td_symbol *wins = td_cast(node, td_compare(node, y, "gt", number(node, 0)), TD_FLOAT32);
    const td_symbol *winners =
        td_best_column(node, row_sums(node, chances_by_class(node, wins, classes.count), false));
    if (td_floats_attribute(node, "prob_a").count > 0)
        y = td_post_transformed(node, post, probabilities(node, y, classes.count));
    else
        y = classes.count == 2 ? td_two_classes(node, post, y, post != TD_POST_NONE)
                               : td_post_transformed(node, post, y);
    td_give_classes(node, classes, winners, y);
}

const td_operator td_onnx_linear_models[] = {
    {"LinearClassifier", lower_linear_classifier},
    {"LinearRegressor", lower_linear_regressor},
    {"SVMClassifier", lower_svm_classifier, .note = "With probabilities, the model cannot have `batch`."},
    {"SVMRegressor", lower_svm_regressor, .note = "`post_transform` is ignored, as in ONNX Runtime."},
    {0},
};
