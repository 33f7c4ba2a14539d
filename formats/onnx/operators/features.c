/* The steps of ai.onnx.ml that come before and after a model. */
#include <math.h>

#include "formats/onnx/operators/predictions.h"

static const td_symbol *floats_vector(td_lowering *node, td_dtype dtype, const char *name) {
    const td_floats numbers = td_floats_attribute(node, name);
    return td_float_constant(node, dtype, numbers, TD_INTS(numbers.count), name);
}

static td_dtype float_dtype(const td_symbol *x) { return x->dtype == TD_FLOAT64 ? TD_FLOAT64 : TD_FLOAT32; }

static void lower_scaler(td_lowering *node) {
    const td_dtype dtype = float_dtype(td_take(node, 0));
    const td_symbol *y = td_cast(node, td_take(node, 0), dtype);
    if (td_has_attribute(node, "offset")) y = TD_APPLY(node, "sub", y, floats_vector(node, dtype, "offset"));
    if (td_has_attribute(node, "scale")) y = TD_APPLY(node, "mul", y, floats_vector(node, dtype, "scale"));
    td_give(node, 0, td_cast(node, y, TD_FLOAT32));
}

/* MAX is the highest element, not the largest magnitude. */
static void lower_normalizer(td_lowering *node) {
    const int order = td_choice_attribute(node, "norm", TD_CHOICES("MAX", "L1", "L2"));
    const td_symbol *x = td_cast(node, td_take(node, 0), TD_FLOAT32);
    const td_symbol *norm = TD_EMIT(node, order ? "norm" : "reduce_max", TD_OF(x), td_with_int("axes", -1),
                                    td_with_int("keepdims", true), td_with_float(order ? "p" : NULL, order));
    const td_symbol *is_zero = td_compare(node, norm, "eq", td_number(node, TD_FLOAT32, 0));
    td_give(node, 0, TD_APPLY(node, "select", is_zero, x, TD_APPLY(node, "div", x, norm)));
}

static void lower_imputer(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *values, *is_missing;
    if (td_dtype_in(x->dtype, TD_SET_FLOAT)) {
        td_require_attribute(node, "imputed_value_floats");
        const double mark = td_float_attribute(node, "replaced_value_float", 0);
        values = floats_vector(node, TD_FLOAT32, "imputed_value_floats");
        is_missing = isnan(mark) ? TD_APPLY(node, "is_nan", x)
                                 : td_compare(node, x, "eq", td_number(node, x->dtype, mark));
    } else {
        td_require_attribute(node, "imputed_value_int64s");
        const td_symbol *mark = td_integer(node, td_int_attribute(node, "replaced_value_int64", 0));
        values = td_integers(node, td_ints_attribute(node, "imputed_value_int64s"));
        is_missing = td_compare(node, td_cast(node, x, TD_INT64), "eq", mark);
    }
    td_give(node, 0, TD_APPLY(node, "select", is_missing, td_cast(node, values, x->dtype), x));
}

static void lower_binarizer(td_lowering *node) {
    const td_symbol *x = td_take(node, 0),
                    *threshold = td_number(node, float_dtype(x), td_float_attribute(node, "threshold", 0));
    td_give(node, 0,
            td_cast(node, td_compare(node, td_cast(node, x, threshold->dtype), "gt", threshold), x->dtype));
}

static void refuse_strings(td_lowering *node, const char *name) {
    if (td_texts_attribute(node, name).count > 0)
        td_refuse(node, TD_UNSUPPORTED_DTYPE, "%s is not supported, because an input cannot hold strings",
                  name);
}

static void lower_one_hot_encoder(td_lowering *node) {
    refuse_strings(node, "cats_strings");
    td_require_attribute(node, "cats_int64s");
    const td_symbol *x = td_trail(node, td_cast(node, td_take(node, 0), TD_INT64), 1);
    const td_symbol *y = td_compare(node, x, "eq", td_integers(node, td_ints_attribute(node, "cats_int64s")));
    if (!td_int_attribute(node, "zeros",
                          1)) { /* an unknown category must fail the run, as a bad index does */
        const td_symbol *is_known =
            TD_EMIT(node, "reduce_max", TD_OF(y), td_with_int("axes", -1), td_with_int("keepdims", true));
        const td_symbol *index = td_cast(node, TD_APPLY(node, "not", is_known), TD_INT64);
        y = TD_APPLY(node, "and", y,
                     td_lookup(node, td_cast(node, td_integers(node, TD_INTS(1)), TD_BOOL), 0, index));
    }
    td_give(node, 0, td_cast(node, y, TD_FLOAT32));
}

/* LabelEncoder's keys or values, from whichever of the three attributes it has. */
static const td_symbol *encoder_list(td_lowering *node, const char *tensor, const char *floats,
                                     const char *ints) {
    if (td_has_attribute(node, tensor)) return td_tensor_attribute(node, tensor);
    if (td_has_attribute(node, floats)) return floats_vector(node, TD_FLOAT32, floats);
    td_require_attribute(node, ints);
    return td_integers(node, td_ints_attribute(node, ints));
}

static const td_symbol *encoder_default(td_lowering *node, td_dtype dtype) {
    const td_symbol *tensor = td_tensor_attribute(node, "default_tensor");
    if (tensor) return td_cast(node, td_scalar_of(node, tensor), dtype);
    if (td_dtype_in(dtype, TD_SET_FLOAT))
        return td_number(node, dtype, td_float_attribute(node, "default_float", -0.0));
    return td_cast(node, td_integer(node, td_int_attribute(node, "default_int64", -1)), dtype);
}

/* A binary search. A key of NaN matches NaN. */
static void lower_label_encoder(td_lowering *node) {
    refuse_strings(node, "keys_strings");
    const td_texts texts = td_texts_attribute(node, "values_strings");
    if (texts.count > 0) td_offer_classes(node, (td_onnx_classes){texts.count, texts.items});
    const td_symbol *x = td_take(node, 0),
                    *keys = encoder_list(node, "keys_tensor", "keys_floats", "keys_int64s");
    const td_symbol *values = texts.count > 0
                                  ? td_count_up(node, td_integer(node, texts.count))
                                  : encoder_list(node, "values_tensor", "values_floats", "values_int64s");
    const int64_t count = td_known_extent(keys, 0);
    if (keys->rank != 1 || values->rank != 1 || count == 0 || count != td_known_extent(values, 0))
        td_refuse(node, TD_SHAPE_MISMATCH,
                  "the keys and the values must be lists of one length, and not empty");
    const td_symbol *order = TD_APPLY(node, "argsort", keys), *sorted = td_lookup(node, keys, 0, order);
    const td_symbol *after = td_declare_like(node, TD_APPLY(node, "searchsorted", sorted, x), x);
    const td_symbol *place = TD_APPLY(node, "minimum", after, td_integer(node, count - 1)),
                    *key = td_lookup(node, sorted, 0, place);
    const td_symbol *is_found = td_compare(node, x, "eq", key);
    if (td_dtype_in(x->dtype, TD_SET_FLOAT))
        is_found =
            TD_APPLY(node, "or", is_found,
                     TD_APPLY(node, "and", TD_APPLY(node, "is_nan", x), TD_APPLY(node, "is_nan", key)));
    const td_symbol *found = td_lookup(node, td_lookup(node, values, 0, order), 0, place);
    td_give(node, 0, TD_APPLY(node, "select", is_found, found, encoder_default(node, values->dtype)));
}

static const td_symbol *with_rows(td_lowering *node, const td_symbol *x) {
    return x->rank == 1 ? td_unsqueeze(node, x, TD_INTS(0)) : x;
}

/* scikit-learn's radius neighbours ask for -1 where there is none, and then ignore it. */
static void lower_array_feature_extractor(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    const td_symbol *indices =
        td_wrap_index(node, td_join(node, TD_OF(td_take(node, 1))), td_dim(node, x, -1));
    td_give(node, 0, with_rows(node, td_lookup(node, x, -1, indices)));
}

/* Each input is cut, or padded with zeros, to its stated width. */
static void lower_feature_vectorizer(td_lowering *node) {
    const td_ints widths = td_ints_attribute(node, "inputdimensions");
    if (widths.count != td_input_count(node))
        td_refuse(node, TD_SHAPE_MISMATCH, "inputdimensions has %d items for %d inputs", widths.count,
                  td_input_count(node));
    const td_symbol **parts = td_scratch(node, (size_t)widths.count, sizeof(const td_symbol *));
    for (int i = 0; i < widths.count && !td_has_failed(node); i++) {
        const td_symbol *x = with_rows(node, td_cast(node, td_take(node, i), TD_FLOAT32));
        if (x->rank != 2) x = td_as_matrix(node, x, 1);
        if (td_known_extent(x, 1) < widths.items[i]) {
            const td_symbol *shape =
                td_join(node, TD_OF(td_dim(node, x, 0), td_integer(node, widths.items[i])));
            x = td_concat(node, TD_OF(x, td_broadcast(node, td_number(node, TD_FLOAT32, 0), shape)), 1);
        }
        parts[i] = td_narrow(node, x, 1, 0, widths.items[i]);
    }
    if (!td_has_failed(node)) td_give(node, 0, td_concat(node, (td_symbols){parts, widths.count}, 1));
}

static void lower_zip_map(td_lowering *node) {
    td_offer_classes(node, td_classes_attribute(node, "classlabels_int64s"));
    td_give(node, 0, with_rows(node, td_take(node, 0)));
}

const td_operator td_onnx_features[] = {
    {"ArrayFeatureExtractor", lower_array_feature_extractor},
    {"Binarizer", lower_binarizer},
    {"FeatureVectorizer", lower_feature_vectorizer},
    {"Imputer", lower_imputer},
    {"LabelEncoder", lower_label_encoder,
     .note = "Keys are numbers. A string comes back as its index, and the default string as -1."},
    {"Normalizer", lower_normalizer},
    {"OneHotEncoder", lower_one_hot_encoder,
     .note = "Categories are numbers. With zeros=0, an unknown one is index_out_of_bounds."},
    {"Scaler", lower_scaler},
    {"ZipMap", lower_zip_map,
     .note = "Gives its matrix, whose columns are the classes that `describe` lists."},
    {0},
};
