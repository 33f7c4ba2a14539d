/* Symbols: what is known of them, the constants among them, and a node's own. */
#include <math.h>

#include "formats/onnx/import.h"

const td_symbol *td_placeholder(td_lowering *node) {
    static const int64_t zeros[TD_MAX_RANK];
    node->import->placeholder = (td_term){{TD_FLOAT32, 0, zeros}, TD_NO_VALUE, 1};
    return &node->import->placeholder.facts;
}

td_term *td_new_terms(td_lowering *node, int count) {
    td_term *terms = td_scratch(node, (size_t)td_max(count, 1), sizeof *terms);
    for (int i = 0; terms && i < td_max(count, 1); i++)
        terms[i] = (td_term){*td_placeholder(node), TD_NO_VALUE, count - i};
    return terms ?: td_term_of(td_placeholder(node));
}

void td_set_facts(td_lowering *node, td_term *term, td_dtype dtype, int rank, const int64_t *shape) {
    if (rank > TD_MAX_RANK)
        td_refuse(node, TD_LIMIT_EXCEEDED, "a tensor has rank %d; the limit is %d", rank, TD_MAX_RANK);
    int64_t *extents = td_scratch(node, (size_t)td_max(rank, 0), sizeof *extents);
    if (!extents) return;
    for (int axis = 0; axis < rank; axis++) extents[axis] = shape ? shape[axis] : TD_UNKNOWN_EXTENT;
    term->facts = (td_symbol){dtype, rank, extents};
}

const td_symbol *td_sibling(td_lowering *node, const td_symbol *first, int output) {
    if (output < td_term_of(first)->sibling_count) return &td_term_of(first)[output].facts;
    td_refuse(node, TD_INVALID_REQUEST, "there is no output %d", output);
    return td_placeholder(node);
}

const td_symbol *td_declare(td_lowering *node, const td_symbol *value, td_dtype dtype, int rank) {
    if (!value->constant && (value->dtype != dtype || value->rank != rank))
        td_set_facts(node, td_term_of(value), dtype, rank, NULL);
    return value;
}

int td_rank(td_lowering *node, const td_symbol *x) {
    if (x->rank != TD_UNKNOWN_RANK) return x->rank;
    td_refuse(node, TD_INVALID_REQUEST,
              "the rank of an input is not known until it runs; declare its shape in the model");
    return 0;
}

int td_axis(td_lowering *node, int64_t axis, int rank) {
    if (axis >= -rank && axis < rank) return (int)(axis < 0 ? axis + rank : axis);
    td_refuse(node, TD_AXIS_OUT_OF_BOUNDS, "axis %" PRId64 " is out of bounds for rank %d", axis, rank);
    return 0;
}

int64_t td_known_extent(const td_symbol *x, int64_t axis) {
    if (axis < -x->rank || axis >= x->rank) return TD_UNKNOWN_EXTENT;
    return x->shape[axis < 0 ? axis + x->rank : axis];
}

/* ---- Constants ---- */

const td_symbol *td_constant_from(td_lowering *node, const td_ndarray *tensor) {
    td_term *term = td_new_terms(node, 1);
    td_ndarray *constant = td_scratch(node, 1, sizeof *constant);
    if (!constant) return td_placeholder(node);
    *constant = (td_ndarray){tensor->layout, tensor->data, tensor->buffer};
    td_note_status(node, td_layout_move(&constant->layout, node->import->scratch, node->import->job->error));
    if (tensor->buffer) td_hold_buffer(node, tensor->buffer);
    if (td_has_failed(node)) return td_placeholder(node);
    term->facts =
        (td_symbol){constant->layout.dtype, constant->layout.rank, constant->layout.shape, constant};
    return &term->facts;
}

static bool lay_out(td_lowering *node, td_dtype dtype, td_ints shape, td_view *view) {
    bool is_valid = shape.count <= TD_MAX_RANK;
    for (int axis = 0; axis < shape.count && is_valid; axis++) is_valid = shape.items[axis] >= 0;
    if (!is_valid)
        td_refuse(node, TD_INVALID_TENSOR, "the shape %s has a negative extent, or more than %d axes",
                  td_list_text(shape.count, shape.items).text, TD_MAX_RANK);
    if (td_has_failed(node)) return false;
    td_set_shape(view, dtype, shape.count, shape.items);
    return td_note_status(node, td_lay_out_output(view, node->import->job->error));
}

const td_symbol *td_new_constant(td_lowering *node, td_dtype dtype, td_ints shape, void **data) {
    enum { MOST_IN_ARENA = 256 };
    td_view view;
    int64_t numbers[2 * TD_MAX_RANK];
    *data = NULL;
    if (!lay_out(node, dtype, shape, &view)) return td_placeholder(node);
    td_ndarray tensor = {td_layout_in(&view, numbers)};
    if (td_view_bytes(&view) <= MOST_IN_ARENA)
        tensor.data = td_scratch(node, td_view_bytes(&view), 1);
    else if ((tensor.buffer = td_hold_new_buffer(node, td_view_bytes(&view))))
        tensor.data = td_buffer_data(tensor.buffer);
    const td_symbol *constant = td_constant_from(node, &tensor);
    if (constant->constant) *data = tensor.data;
    return constant;
}

const td_symbol *td_number(td_lowering *node, td_dtype dtype, double number) {
    void *data;
    const td_symbol *constant = td_new_constant(node, dtype, (td_ints){0}, &data);
    td_scalar value = {TD_SCALAR_FLOAT, .real = number};
    if (dtype == TD_BOOL) value.real = number != 0;
    if (td_dtype_in(dtype, TD_SET_INT)) value.real = isnan(number) ? 0 : trunc(number);
    if (!data || td_scalar_store(value, dtype, data) || !td_dtype_in(dtype, TD_SET_INT)) return constant;
    const bool is_signed = td_dtype_in(dtype, TD_SET_SIGNED);
    const uint64_t highest = UINT64_MAX >> (64 - 8 * td_element_size(dtype) + is_signed);
    memcpy(data, &(uint64_t){number > 0 ? highest : ~highest}, td_element_size(dtype));
    return constant;
}

const td_symbol *td_integer(td_lowering *node, int64_t number) {
    void *data;
    const td_symbol *constant = td_new_constant(node, TD_INT64, (td_ints){0}, &data);
    if (data) memcpy(data, &number, sizeof number);
    return constant;
}

const td_symbol *td_integers(td_lowering *node, td_ints numbers) {
    void *data;
    const td_symbol *constant = td_new_constant(node, TD_INT64, TD_INTS(numbers.count), &data);
    if (data && numbers.count) memcpy(data, numbers.items, (size_t)numbers.count * sizeof *numbers.items);
    return constant;
}

static td_scalar element_of(const td_ndarray *tensor, int64_t index) {
    const td_layout layout = tensor->layout;
    int64_t offset = 0;
    for (int axis = layout.rank - 1; axis >= 0; index /= layout.shape[axis--])
        offset += index % layout.shape[axis] * layout.shape[layout.rank + axis];
    return td_scalar_load(layout.dtype, tensor->data + offset * (int64_t)td_element_size(layout.dtype));
}

static int constant_count(td_lowering *node, const td_symbol *x, const char *what) {
    if (!x || !x->constant)
        td_refuse(node, TD_INVALID_REQUEST, "%s must be a constant", what);
    else if (td_layout_count(x->constant->layout) > INT32_MAX)
        td_refuse(node, TD_LIMIT_EXCEEDED, "%s has too many elements", what);
    else
        return (int)td_layout_count(x->constant->layout);
    return 0;
}

td_ints td_constant_ints(td_lowering *node, const td_symbol *x, const char *what) {
    const int count = constant_count(node, x, what);
    int64_t *items = td_scratch(node, (size_t)count, sizeof *items);
    for (int i = 0; i < count && !td_has_failed(node); i++) {
        const td_scalar value = element_of(x->constant, i);
        items[i] = value.negative;
        if (value.kind != TD_SCALAR_BOOL && !td_scalar_integer(value, &items[i]))
            td_refuse(node, TD_INVALID_VALUE, "%s holds %s, which is no int64", what,
                      td_scalar_text(value).text);
    }
    return td_has_failed(node) ? (td_ints){td_no_items()} : (td_ints){items, count};
}

td_floats td_constant_floats(td_lowering *node, const td_symbol *x, const char *what) {
    const int count = constant_count(node, x, what);
    double *items = td_scratch(node, (size_t)count, sizeof *items);
    for (int i = 0; i < count && !td_has_failed(node); i++)
        items[i] = td_scalar_real(element_of(x->constant, i));
    return td_has_failed(node) ? (td_floats){td_no_items()} : (td_floats){items, count};
}

const td_symbol *td_item_of(td_lowering *node, const td_symbol *x, int64_t index) {
    if (x->dtype != TD_INT64 || index < 0 || index >= td_length_of(x)) return NULL;
    if (x->constant) return td_integer(node, element_of(x->constant, index).negative);
    return td_term_of(x)->items ? td_term_of(x)->items[index] : td_length_of(x) == 1 ? x : NULL;
}

/* ---- A node's inputs and outputs ---- */

const td_operator *td_row(const td_lowering *node) { return node->row; }
int td_opset(const td_lowering *node) { return node->opset; }
int td_input_count(const td_lowering *node) { return node->input_names.count; }
int td_output_count(const td_lowering *node) { return node->output_names.count; }

static const td_symbol *input_at(const td_lowering *node, int input) {
    return input < td_input_count(node) ? node->inputs[input] : NULL;
}

const td_symbol *td_take_any(td_lowering *node, int input) {
    if (!input_at(node, input)) td_refuse(node, TD_INVALID_REQUEST, "input %d is missing", input);
    return input_at(node, input) ?: td_placeholder(node);
}

const td_symbol *td_take(td_lowering *node, int input) {
    const td_term *term = td_term_of(td_take_any(node, input));
    if (!term->sequence && !term->is_present) return &term->facts;
    td_refuse(node, TD_INVALID_REQUEST, "input %d must be a tensor, not a sequence or an optional", input);
    return td_placeholder(node);
}

const td_symbol *td_take_optional(td_lowering *node, int input) {
    return input_at(node, input) ? td_take(node, input) : NULL;
}

bool td_wants(const td_lowering *node, int output) {
    return output < td_output_count(node) && node->output_names.items[output].length > 0;
}

void td_give(td_lowering *node, int output, const td_symbol *value) {
    if (td_wants(node, output)) node->outputs[output] = value;
}

void td_set_classes(td_lowering *node, td_onnx_classes classes) {
    td_text *texts = classes.texts ? td_model_allocate(node, (size_t)classes.count, sizeof *texts) : NULL;
    int64_t *numbers =
        classes.numbers ? td_model_allocate(node, (size_t)classes.count, sizeof *numbers) : NULL;
    for (int i = 0; texts && i < classes.count; i++) texts[i] = td_model_text(node, classes.texts[i]);
    for (int i = 0; numbers && i < classes.count; i++) numbers[i] = classes.numbers[i];
    node->import->model->classes = (td_onnx_classes){classes.count, texts, numbers};
}
