/* A product of two dequantized operands is done on their bytes. This comes before folding, which would turn
 * the weights into floats. */
#include "engine/passes/match.h"
#include "engine/passes/passes.h"
#include "kernels/quantized/quantize.h"

static const td_phrase_rule phrases[] = {
    /* (s (x - z)) (t (w - u)) = s t ((x - z) (w - u)) */
    {"Product", "p=matmul(dequantize(x, $s, $z), Weights)"},
    {"Weights", "dequantize($w, $t, $u)"},
    {"Weights", "r=transpose(dequantize($w, $t, $u))"},
    {0},
};

/* The constant as a matrix, which is transposed if the weights are. `numbers` has room for its layout. */
static td_ndarray matrix_of(const td_match *match, char letter, int64_t numbers[4]) {
    td_ndarray tensor = *td_bound_constant(match, letter);
    td_view view;
    td_layout_view(tensor.layout, tensor.data, &view);
    const bool swaps = td_bound_node(match, 'r');
    for (int axis = 0; axis < 2; axis++) {
        const int own = (axis ^ swaps) + view.rank - 2;
        numbers[axis] = own < 0 ? 1 : view.shape[own], numbers[2 + axis] = own < 0 ? 0 : view.strides[own];
    }
    return (td_ndarray){
        {view.dtype, 2, numbers}, tensor.data, tensor.buffer, .is_partial = tensor.is_partial};
}

/* One for all of the weights, or for each of their columns. */
static bool suits_columns(const td_match *match, char letter) {
    int64_t own[4], weights[4];
    if (td_bound_constant(match, letter)->layout.rank > 2) return false;
    matrix_of(match, letter, own), matrix_of(match, 'w', weights);
    return own[0] == 1 && (own[1] == 1 || own[1] == weights[1]);
}

static bool swaps_axes(const td_node *transpose) {
    const td_ints *perm = td_fixed_setting(transpose, "perm");
    return perm && perm->count == 2 && perm->items[0] == 1 && perm->items[1] == 0;
}

static bool is_quantized(const td_match *match) {
    const td_layout s = td_bound_constant(match, 's')->layout, z = td_bound_constant(match, 'z')->layout;
    const td_layout w = td_bound_constant(match, 'w')->layout, t = td_bound_constant(match, 't')->layout;
    return td_is_plain_product(td_bound_node(match, 'p')) && s.rank == 0 && z.rank == 0 && w.rank == 2 &&
           s.dtype == TD_FLOAT32 && t.dtype == TD_FLOAT32 && td_dtype_in(z.dtype, TD_SET_BYTE) &&
           td_dtype_in(w.dtype, TD_SET_BYTE) &&
           (!td_bound_node(match, 'r') || swaps_axes(td_bound_node(match, 'r'))) &&
           suits_columns(match, 't') && suits_columns(match, 'u') &&
           w.shape[td_bound_node(match, 'r') ? 1 : 0] <= TD_LONGEST_EXACT_SUM;
}

static td_id put_part(td_match *match, char letter, int rank) {
    int64_t numbers[4];
    td_ndarray tensor = matrix_of(match, letter, numbers);
    if (rank == 1) numbers[0] = numbers[1], numbers[1] = numbers[3];
    tensor.layout.rank = rank;
    return td_put_constant(match, &tensor);
}

static td_id put_product(td_match *match) {
    const td_id scale =
        td_put_node(match, (td_new_node){"mul", 2, {td_carry(match, 's'), put_part(match, 't', 1)}});
    return td_put_node(match, (td_new_node){"quantized_matmul",
                                            5,
                                            {td_carry(match, 'x'), put_part(match, 'w', 2),
                                             td_carry(match, 'z'), put_part(match, 'u', 1), scale}});
}

/* One for all of the filters, or for each. */
static bool suits_filters(const td_match *match, char letter) {
    const td_layout own = td_bound_constant(match, letter)->layout, w = td_bound_constant(match, 'w')->layout;
    return own.rank == 0 ||
           (own.rank == w.rank && own.shape[0] == w.shape[0] && td_layout_count(own) == w.shape[0]);
}

static bool is_quantized_conv(const td_match *match) {
    const td_node *conv = td_bound_node(match, 'p');
    const td_layout s = td_bound_constant(match, 's')->layout, z = td_bound_constant(match, 'z')->layout;
    const td_layout w = td_bound_constant(match, 'w')->layout, t = td_bound_constant(match, 't')->layout;
    return !conv->late_count && *(const int64_t *)td_fixed_setting(conv, "groups") == 1 &&
           !*(const bool *)td_fixed_setting(conv, "transposed") &&
           !*(const int *)td_fixed_setting(conv, "activation") && s.rank == 0 && z.rank == 0 && w.rank > 2 &&
           s.dtype == TD_FLOAT32 && t.dtype == TD_FLOAT32 && td_dtype_in(z.dtype, TD_SET_BYTE) &&
           td_dtype_in(w.dtype, TD_SET_BYTE) && suits_filters(match, 't') && suits_filters(match, 'u') &&
           td_layout_count(w) / td_max(w.shape[0], 1) <= TD_LONGEST_EXACT_SUM;
}

static td_id put_first_axis(td_match *match, char letter) {
    const td_ndarray *own = td_bound_constant(match, letter);
    if (own->layout.rank == 0) return td_carry(match, letter);
    const int64_t numbers[] = {own->layout.shape[0], own->layout.shape[own->layout.rank]};
    return td_put_constant(
        match, &(td_ndarray){
                   {own->layout.dtype, 1, numbers}, own->data, own->buffer, .is_partial = own->is_partial});
}

static td_id put_conv(td_match *match) {
    const td_id scale =
        td_put_node(match, (td_new_node){"mul", 2, {td_carry(match, 's'), put_first_axis(match, 't')}});
    return td_put_node(match, (td_new_node){"quantized_conv",
                                            6,
                                            {td_carry(match, 'x'), td_carry(match, 'w'), td_carry(match, 'z'),
                                             put_first_axis(match, 'u'), scale, td_carry(match, 'b')},
                                            .like = td_bound_node(match, 'p')});
}

static const td_rule rules[] = {
    {"Product", is_quantized, put_product, "dequantize"},
    {"p=conv(dequantize(x, $s, $z), dequantize($w, $t, $u), b)", is_quantized_conv, put_conv, "dequantize"},
    {0},
};

td_status td_fuse_quantized(td_module **module, td_job *job) {
    return td_apply_rules(module, job, rules, phrases);
}
