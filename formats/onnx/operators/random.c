/* A node with a seed gives the same numbers in every run. The others share the seed that each run is given.
 */
#include "base/half.h"
#include "formats/onnx/import.h"

static const td_symbol *seed_of_the_run(td_lowering *node) {
    td_import *import = node->import;
    if (import->seed) return import->seed;
    td_term *seed = td_new_terms(node, 1);
    td_set_facts(node, seed, TD_INT64, 0, NULL);
    if (!td_has_failed(node)) td_note_status(node, td_add_module_input(&import->builder, &seed->id));
    import->model->takes_seed = true;
    return import->seed = &seed->facts;
}

static const td_symbol *own_seed(td_lowering *node) {
    const bool is_integer = strcmp(td_row(node)->name, "Dropout") == 0;
    return td_integer(node, is_integer ? td_int_attribute(node, "seed", 0)
                                       : td_float_bits((float)td_float_attribute(node, "seed", 0)));
}

/* Each node and each step of a loop has a stream of its own. */
static const td_symbol *draw(td_lowering *node, const char *op, const td_symbol *shape, td_dtype dtype,
                             td_option first, td_option second) {
    const bool has_seed = td_has_attribute(node, "seed");
    const td_symbol *stream = td_integer(node, has_seed ? 0 : node->import->random_nodes++);
    if (node->import->step)
        stream = TD_APPLY(node, "add", stream,
                          TD_APPLY(node, "mul", node->import->step, td_integer(node, TD_MAX_NODES + 1)));
    return TD_EMIT(node, op, TD_OF(has_seed ? own_seed(node) : seed_of_the_run(node), stream),
                   td_with_value("shape", shape), td_with_int("dtype", dtype), first, second);
}

static const td_symbol *draw_fractions(td_lowering *node, const td_symbol *shape, td_dtype dtype) {
    return draw(node, "random_uniform", shape, dtype, (td_option){0}, (td_option){0});
}

enum { LIKE = 1, NORMAL = 2 };

static void lower_random(td_lowering *node) {
    const td_symbol *like = td_row(node)->variant & LIKE ? td_take(node, 0) : NULL;
    const td_symbol *shape =
        like ? td_shape_of(node, like) : td_integers(node, td_ints_attribute(node, "shape"));
    const td_dtype dtype = td_dtype_attribute(node, "dtype", like ? like->dtype : TD_FLOAT32);
    if (td_row(node)->variant & NORMAL)
        td_give(node, 0,
                draw(node, "random_normal", shape, dtype,
                     td_with_float("mean", td_float_attribute(node, "mean", 0)),
                     td_with_float("std", td_float_attribute(node, "scale", 1))));
    else
        td_give(node, 0,
                draw(node, "random_uniform", shape, dtype,
                     td_with_float("low", td_float_attribute(node, "low", 0)),
                     td_with_float("high", td_float_attribute(node, "high", 1))));
}

static void lower_bernoulli(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *chances = td_cast(node, x, td_widened(x->dtype));
    const td_symbol *hits =
        td_compare(node, draw_fractions(node, td_shape_of(node, x), chances->dtype), "lt", chances);
    td_give(node, 0, td_cast(node, hits, td_dtype_attribute(node, "dtype", x->dtype)));
}

/* A sample's class is the number of running sums that its fraction of the total has reached. */
static void lower_multinomial(td_lowering *node) {
    const td_symbol *x = td_cast(node, td_take(node, 0), TD_FLOAT64);
    const td_symbol *sums =
        td_unsqueeze(node, TD_APPLY(node, "cumsum", TD_APPLY(node, "softmax", x)), TD_INTS(1));
    const td_symbol *samples = td_integer(node, td_int_attribute(node, "sample_size", 1));
    const td_symbol *fractions = draw_fractions(
        node, td_join(node, TD_OF(td_dim(node, x, 0), samples, td_integer(node, 1))), TD_FLOAT64);
    const td_symbol *marks = TD_APPLY(node, "mul", fractions, td_narrow(node, sums, -1, -1, INT64_MAX));
    const td_symbol *reached = td_compare(node, td_narrow(node, sums, -1, 0, -1), "le", marks);
    td_give(node, 0,
            td_cast(node, TD_EMIT(node, "reduce_sum", TD_OF(reached), td_with_int("axes", -1)),
                    td_dtype_attribute(node, "dtype", TD_INT32)));
}

static void lower_dropout(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *is_training = td_take_optional(node, 2);
    if (!is_training || td_is_number(node, is_training, 0)) {
        const td_symbol *one = td_number(node, td_opset(node) < 10 ? x->dtype : TD_BOOL, 1);
        td_give(node, 0, x);
        if (td_wants(node, 1)) td_give(node, 1, td_broadcast(node, one, td_shape_of(node, x)));
        return;
    }
    const td_dtype wide = td_widened(x->dtype);
    const td_symbol *zero = td_number(node, wide, 0),
                    *ratio = td_take_optional(node, 1) ?: td_number(node, wide, 0.5);
    ratio = TD_APPLY(node, "select", is_training, td_cast(node, ratio, wide), zero);
    const td_symbol *is_kept =
        td_compare(node, draw_fractions(node, td_shape_of(node, x), wide), "ge", ratio);
    const td_symbol *scaled =
        TD_APPLY(node, "div", td_cast(node, x, wide), TD_APPLY(node, "sub", td_number(node, wide, 1), ratio));
    td_give(node, 0, td_cast(node, TD_APPLY(node, "select", is_kept, scaled, zero), x->dtype));
    td_give(node, 1, is_kept);
}

const td_operator td_onnx_random[] = {
    {"Bernoulli", lower_bernoulli},
    {"Dropout", lower_dropout},
    {"Multinomial", lower_multinomial},
    {"RandomNormal", lower_random, .variant = NORMAL},
    {"RandomNormalLike", lower_random, .variant = NORMAL | LIKE},
    {"RandomUniform", lower_random},
    {"RandomUniformLike", lower_random, .variant = LIKE},
    {0},
};
