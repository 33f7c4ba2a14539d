/* What the models of ai.onnx.ml share. Where that standard is silent, they do as ONNX Runtime does, because
 * the exporters are written against it. */
#pragma once

#include "formats/onnx/lowering.h"

/* In the order of TreeEnsemble's numbers. */
typedef enum {
    TD_POST_NONE,
    TD_POST_SOFTMAX,
    TD_POST_LOGISTIC,
    TD_POST_SOFTMAX_ZERO,
    TD_POST_PROBIT
} td_post_transform;

td_post_transform td_post_attribute(td_lowering *node);
const td_symbol *td_post_transformed(td_lowering *node, td_post_transform post, const td_symbol *scores);

/* A column for each of two classes, from one for the second. The first gets 1 - score if that is a
 * probability, and else -score. */
const td_symbol *td_two_classes(td_lowering *node, td_post_transform post, const td_symbol *score,
                                bool is_probability);

/* Input 0 as a matrix, in which a vector is one row. */
const td_symbol *td_take_rows(td_lowering *node, td_dtype dtype);

/* float32 or float64. Refused under the name `what` unless the numbers fill the shape exactly. */
const td_symbol *td_float_constant(td_lowering *node, td_dtype dtype, td_floats numbers, td_ints shape,
                                   const char *what);

/* From classlabels_strings, or from the attribute of that name. Refused if there are none. */
td_onnx_classes td_classes_attribute(td_lowering *node, const char *numbers);

/* Texts, which a label's index cannot do without, are never replaced. */
void td_offer_classes(td_lowering *node, td_onnx_classes classes);

/* A classifier's outputs. `winners` has an int64 index for each row. */
void td_give_classes(td_lowering *node, td_onnx_classes classes, const td_symbol *winners,
                     const td_symbol *scores);

/* For each row: the first of its highest columns, and whether its one column is above the bound. */
const td_symbol *td_best_column(td_lowering *node, const td_symbol *scores);
const td_symbol *td_is_above(td_lowering *node, const td_symbol *column, double bound);
