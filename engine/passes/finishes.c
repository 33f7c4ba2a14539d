/* What follows a product or a convolution becomes its finish, and a matmul by a constant becomes linear. */
#include <math.h>

#include "engine/passes/match.h"
#include "engine/passes/passes.h"
#include "kernels/products/finish.h"

static const td_phrase_rule phrases[] = {
    /* activation(Product + b + r) */
    {"Finished", "relu(Sum)", TD_RELU},
    {"Finished", "mul(y=Sum, clamp(add(mul(y, #c), #d), 0, 1))", TD_HARD_SWISH},
    {"Finished", "clamp(add(mul(Sum, #c), #d), 0, 1)", TD_HARD_SIGMOID},
    {"Finished", "clamp(Sum, #c, #d)", TD_CLAMP},
    {"Finished", "f=leaky_relu(Sum)", TD_LEAKY_RELU},
    {"Finished", "f=gelu(Sum)", TD_GELU},
    {"Finished", "sigmoid(Sum)", TD_SIGMOID},
    {"Finished", "silu(Sum)", TD_SILU},
    {"Finished", "tanh(Sum)", TD_TANH},
    {"Finished", "Sum", TD_NO_ACTIVATION},
    {"Sum", "add(add(Product, $b), r)"},
    {"Sum", "add(Product, $b)"},
    {"Sum", "add(Product, r)"},
    {"Sum", "Product"},

    /* The letter a is a bias that it has already. */
    {"Product", "p=matmul(x, $w)"},
    {"Product", "p=linear(x, $w, a)"},
    {"Product", "p=conv(x, $w, a)"},
    {"Product", "p=quantized_matmul(x, w, z, u, $s, a)"},
    {"Product", "mul(t=convert(p=quantized_matmul(x, w, z, u)), s)"},
    {0},
};

static bool has_setting(const td_node *node, const char *key, int value) {
    const int *setting = td_fixed_setting(node, key);
    return setting && *setting == value;
}

static bool can_finish(const td_match *match) {
    const td_node *product = td_bound_node(match, 'p'), *conversion = td_bound_node(match, 't');
    if (product == td_last_node(match) && !td_node_is(product, "matmul")) return false;
    if (td_node_is(product, "matmul") ? !td_is_plain_product(product)
                                      : !has_setting(product, "activation", TD_NO_ACTIVATION))
        return false;
    if (td_node_is(product, "quantized_matmul"))
        return !conversion || has_setting(conversion, "dtype", TD_FLOAT32);
    const td_layout weights = td_bound_constant(match, 'w')->layout;
    if (td_node_is(product, "conv")) return true;
    return weights.rank == 2 && td_dtype_in(weights.dtype, TD_SET_FLOAT & ~TD_SET_HALF);
}

/* A conv's own bias is for its channels, which are not the last axis. */
static bool is_bias(const td_match *match) {
    const td_ndarray *bias = td_bound_constant(match, 'b');
    return !td_node_is(td_bound_node(match, 'p'), "conv") && td_bound(match, 'a') == TD_NO_VALUE &&
           td_layout_count(bias->layout) == td_max(td_bound_outline(match, 'b').width, 1);
}

static bool is_finish(const td_match *match) {
    const double c = td_bound_number(match, 'c', 0), d = td_bound_number(match, 'd', 0);
    if (!can_finish(match) || (td_bound(match, 'b') != TD_NO_VALUE && !is_bias(match)) || isunordered(c, d))
        return false;
    return td_bound(match, 'c') == TD_NO_VALUE || td_numbers_suit(match, 'p');
}

static td_id put_finish(td_match *match) {
    const td_node *product = td_bound_node(match, 'p'), *function = td_bound_node(match, 'f');
    td_activation activation = (td_activation)td_variant_of(match, "Finished");
    double alpha = td_bound_number(match, 'c', 0);
    if (activation == TD_LEAKY_RELU) alpha = *(const double *)td_fixed_setting(function, "alpha");
    if (activation == TD_GELU && !has_setting(function, "approximate", 0)) activation = TD_GELU_TANH;

    const bool is_new = td_node_is(product, "matmul");
    td_new_node node = {
        is_new ? "linear" : product->entry->op->name, .like = is_new ? NULL : product,
        .settings = {{"activation", activation}, {"alpha", alpha}, {"beta", td_bound_number(match, 'd', 0)}}};
    for (const char *letter = td_node_is(product, "quantized_matmul") ? "xwzus" : "xw"; *letter; letter++)
        node.inputs[node.input_count++] = td_carry(match, *letter);
    node.inputs[node.input_count++] = td_carry(match, td_bound(match, 'b') == TD_NO_VALUE ? 'a' : 'b');
    node.inputs[node.input_count++] = td_carry(match, 'r');
    return td_put_node(match, node);
}

/* A constant vector becomes a column, which can be packed. Then a row's bits do not depend on the others. */
static bool is_float_vector(const td_match *match) {
    const td_layout w = td_bound_constant(match, 'w')->layout;
    return w.rank == 1 && td_dtype_in(w.dtype, TD_SET_FLOAT) && td_is_plain_product(td_last_node(match));
}

static td_id put_column(td_match *match) {
    const td_ndarray *w = td_bound_constant(match, 'w');
    const int64_t numbers[] = {w->layout.shape[0], 1, w->layout.shape[1], 1};
    const td_id column = td_put_constant(
        match, &(td_ndarray){{w->layout.dtype, 2, numbers}, w->data, w->buffer, .is_partial = w->is_partial});
    const td_id product = td_put_node(match, (td_new_node){"matmul", 2, {td_carry(match, 'x'), column}});
    return td_put_node(match, (td_new_node){"squeeze", 1, {product}, {{"axes", -1}}});
}

static const td_rule rules[] = {
    {"Finished", is_finish, put_finish},
    {"matmul(x, $w)", is_float_vector, put_column},
    {0},
};

td_status td_fuse_finishes(td_module **module, td_job *job) {
    return td_apply_rules(module, job, rules, phrases);
}
