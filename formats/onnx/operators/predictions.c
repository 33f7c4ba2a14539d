#include "formats/onnx/operators/predictions.h"

#include <math.h>

#include "formats/onnx/import.h"

td_post_transform td_post_attribute(td_lowering *node) {
    return td_choice_attribute(node, "post_transform",
                               TD_CHOICES("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"));
}

static const td_symbol *softmax(td_lowering *node, const td_symbol *scores) {
    return TD_EMIT(node, "softmax", TD_OF(scores), td_with_int("axis", -1));
}

/* Scores of 0 take no part. */
static const td_symbol *softmax_zero(td_lowering *node, const td_symbol *scores) {
    const td_symbol *counts =
        td_compare(node, TD_APPLY(node, "abs", scores), "gt", td_number(node, scores->dtype, 1e-7));
    return softmax(node, TD_APPLY(node, "select", counts, scores, td_number(node, scores->dtype, -INFINITY)));
}

/* sqrt(2) erfinv(2 p - 1) */
static const td_symbol *probit(td_lowering *node, const td_symbol *p) {
    const td_symbol *centred =
        TD_APPLY(node, "sub", TD_APPLY(node, "add", p, p), td_number(node, p->dtype, 1));
    return TD_APPLY(node, "mul", TD_APPLY(node, "erfinv", centred), td_number(node, p->dtype, M_SQRT2));
}

const td_symbol *td_post_transformed(td_lowering *node, td_post_transform post, const td_symbol *scores) {
    switch (post) {
    case TD_POST_SOFTMAX: return softmax(node, scores);
    case TD_POST_LOGISTIC: return TD_APPLY(node, "sigmoid", scores);
    case TD_POST_SOFTMAX_ZERO: return softmax_zero(node, scores);
    case TD_POST_PROBIT: return probit(node, scores);
    default: return scores;
    }
}

const td_symbol *td_two_classes(td_lowering *node, td_post_transform post, const td_symbol *score,
                                bool is_probability) {
    const td_symbol *whole = td_number(node, score->dtype, is_probability && post != TD_POST_LOGISTIC);
    const td_symbol *both = td_concat(node, TD_OF(TD_APPLY(node, "sub", whole, score), score), -1);
    return post == TD_POST_LOGISTIC || post == TD_POST_PROBIT ? td_post_transformed(node, post, both) : both;
}

const td_symbol *td_take_rows(td_lowering *node, td_dtype dtype) {
    const td_symbol *x = td_cast(node, td_take(node, 0), dtype);
    return x->rank == 2 ? x : x->rank == 1 ? td_unsqueeze(node, x, TD_INTS(0)) : td_as_matrix(node, x, -1);
}

const td_symbol *td_float_constant(td_lowering *node, td_dtype dtype, td_floats numbers, td_ints shape,
                                   const char *what) {
    int64_t count;
    if (!td_dense_bytes(1, shape.count, shape.items, &count) || count != numbers.count)
        td_refuse(node, TD_SHAPE_MISMATCH, "%s has %d numbers, which do not make the shape %s", what,
                  numbers.count, td_list_text(shape.count, shape.items).text);
    void *data;
    const td_symbol *constant = td_new_constant(node, dtype, shape, &data);
    for (int i = 0; data && i < numbers.count; i++) {
        if (dtype == TD_FLOAT64)
            ((double *)data)[i] = numbers.items[i];
        else
            ((float *)data)[i] = (float)numbers.items[i];
    }
    return constant;
}

td_onnx_classes td_classes_attribute(td_lowering *node, const char *numbers) {
    const td_texts texts = td_texts_attribute(node, "classlabels_strings");
    if (texts.count > 0) return (td_onnx_classes){texts.count, texts.items};
    const td_ints labels = td_ints_attribute(node, numbers);
    if (labels.count == 0)
        td_refuse(node, TD_INVALID_REQUEST, "classlabels_strings and %s are both missing", numbers);
    return (td_onnx_classes){labels.count, .numbers = labels.items};
}

void td_offer_classes(td_lowering *node, td_onnx_classes classes) {
    const td_onnx_classes *known = &node->import->model->classes;
    if (!known->texts) td_set_classes(node, classes);
    if (!classes.texts || !known->texts || td_has_failed(node)) return;
    bool are_same = known->count == classes.count;
    for (int i = 0; are_same && i < classes.count; i++)
        are_same = td_text_equal(known->texts[i], classes.texts[i]);
    if (!are_same) td_refuse(node, TD_UNSUPPORTED_DTYPE, "strings are supported only as one list of classes");
}

void td_give_classes(td_lowering *node, td_onnx_classes classes, const td_symbol *winners,
                     const td_symbol *scores) {
    bool are_indices = true;
    for (int i = 0; classes.numbers && i < classes.count; i++) are_indices &= classes.numbers[i] == i;
    if (!are_indices)
        winners = td_lookup(node, td_integers(node, (td_ints){classes.numbers, classes.count}), 0, winners);
    if (td_wants(node, 0)) td_offer_classes(node, classes);
    td_give(node, 0, winners);
    td_give(node, 1, td_cast(node, scores, TD_FLOAT32));
}

const td_symbol *td_best_column(td_lowering *node, const td_symbol *scores) {
    return TD_EMIT(node, "argmax", TD_OF(scores), td_with_int("axis", 1));
}

const td_symbol *td_is_above(td_lowering *node, const td_symbol *column, double bound) {
    const td_symbol *values = td_squeeze(node, column, TD_INTS(1));
    return td_cast(node, td_compare(node, values, "gt", td_number(node, column->dtype, bound)), TD_INT64);
}
