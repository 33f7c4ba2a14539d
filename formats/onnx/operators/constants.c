/* Tensors made from attributes and extents. */
#include "formats/onnx/import.h"
#include "formats/onnx/protobuf.h"
#include "formats/onnx/tensors.h"

static const td_symbol *float_vector(td_lowering *node, td_floats numbers) {
    void *data;
    const td_symbol *vector = td_new_constant(node, TD_FLOAT32, TD_INTS(numbers.count), &data);
    for (int i = 0; data && i < numbers.count; i++) ((float *)data)[i] = (float)numbers.items[i];
    return vector;
}

static const td_symbol *constant_value(td_lowering *node) {
    if (td_has_attribute(node, "value_int")) return td_integer(node, td_int_attribute(node, "value_int", 0));
    if (td_has_attribute(node, "value_ints")) return td_integers(node, td_ints_attribute(node, "value_ints"));
    if (td_has_attribute(node, "value_float"))
        return td_number(node, TD_FLOAT32, td_float_attribute(node, "value_float", 0));
    if (td_has_attribute(node, "value_floats"))
        return float_vector(node, td_floats_attribute(node, "value_floats"));
    if (td_has_attribute(node, "sparse_value"))
        return td_read_sparse_tensor(node,
                                     td_message_attribute(node, "sparse_value", TD_ATTRIBUTE_SPARSE_TENSOR));
    if (td_has_attribute(node, "value_string") || td_has_attribute(node, "value_strings"))
        td_dtype_of_element(node, TD_ELEMENT_STRING);
    td_require_attribute(node, "value");
    return td_tensor_attribute(node, "value");
}

static void lower_constant(td_lowering *node) { td_give(node, 0, constant_value(node)); }

static void lower_constant_of_shape(td_lowering *node) {
    const td_symbol *value = td_tensor_attribute(node, "value") ?: td_number(node, TD_FLOAT32, 0);
    td_give(node, 0, td_broadcast(node, td_scalar_of(node, value), td_take(node, 0)));
}

static void lower_eye_like(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    const td_symbol *rows = td_unsqueeze(node, td_count_up(node, td_dim(node, x, 0)), TD_INTS(1));
    const td_symbol *diagonal = TD_APPLY(node, "sub", td_count_up(node, td_dim(node, x, 1)), rows);
    const td_symbol *is_on =
        td_compare(node, diagonal, "eq", td_integer(node, td_int_attribute(node, "k", 0)));
    td_give(node, 0, td_cast(node, is_on, td_dtype_attribute(node, "dtype", x->dtype)));
}

/* start + i delta, for i below ceil((limit - start) / delta) */
static void lower_range(td_lowering *node) {
    const td_dtype dtype = td_take(node, 0)->dtype,
                   wide = td_dtype_in(dtype, TD_SET_INT) ? TD_INT64 : TD_FLOAT64;
    const td_symbol *start = td_cast(node, td_scalar_of(node, td_take(node, 0)), wide);
    const td_symbol *limit = td_cast(node, td_scalar_of(node, td_take(node, 1)), wide);
    const td_symbol *delta = td_cast(node, td_scalar_of(node, td_take(node, 2)), wide);
    const bool from_zero = td_is_number(node, start, 0), by_one = td_is_number(node, delta, 1);
    const td_symbol *count = limit;
    if (!from_zero || !by_one || !td_term_of(limit)->extent_of) {
        const td_symbol *span = td_cast(
            node, td_cast(node, TD_APPLY(node, "sub", start, limit), wide == TD_INT64 ? wide : dtype), wide);
        const td_symbol *down = wide == TD_INT64
                                    ? TD_APPLY(node, "floor_divide", span, delta)
                                    : TD_APPLY(node, "floor", TD_APPLY(node, "div", span, delta));
        count = TD_APPLY(node, "relu", td_cast(node, TD_APPLY(node, "neg", down), TD_INT64));
    }
    const td_symbol *y = td_cast(node, td_count_up(node, count), wide);
    if (!by_one) y = TD_APPLY(node, "mul", y, delta);
    td_give(node, 0, td_cast(node, from_zero ? y : TD_APPLY(node, "add", y, start), dtype));
}

static void lower_shape(td_lowering *node) {
    const td_symbol *shape = td_shape_of(node, td_take(node, 0));
    const int64_t start = td_int_attribute(node, "start", 0), end = td_int_attribute(node, "end", INT64_MAX);
    td_give(node, 0, start == 0 && end == INT64_MAX ? shape : td_narrow(node, shape, 0, start, end));
}

static void lower_size(td_lowering *node) {
    td_give(node, 0, td_product(node, td_shape_of(node, td_take(node, 0))));
}

const td_operator td_onnx_constants[] = {
    {"Constant", lower_constant},
    {"ConstantOfShape", lower_constant_of_shape},
    {"EyeLike", lower_eye_like},
    {"Range", lower_range},
    {"Shape", lower_shape},
    {"Size", lower_size},
    {0},
};
