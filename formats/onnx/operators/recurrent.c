/* RNN, GRU and LSTM. The input's product is done for all steps at once, and a scan adds the state's. */
#include <assert.h>
#include <math.h>
#include <strings.h>

#include "formats/onnx/lowering.h"

/* A row's variant, which is also its count of activations. */
enum { RNN = 1, GRU = 2, LSTM = 3 };
enum { INPUT_X, INPUT_W, INPUT_R, INPUT_B, INPUT_LENGTHS, INPUT_H, INPUT_C, INPUT_P };
enum { FORWARD, REVERSE, BIDIRECTIONAL };

/* ---- Activations ---- */

typedef enum {
    SIGMOID,
    TANH,
    RELU,
    SOFTSIGN,
    SOFTPLUS,
    LEAKY_RELU,
    THRESHOLDED_RELU,
    ELU,
    AFFINE,
    SCALED_TANH,
    HARD_SIGMOID
} gate_function;

typedef struct {
    gate_function function;
    double alpha, beta;
} gate_activation;

/* Those from LEAKY_RELU on take the next alpha of the node's list, and those from AFFINE on a beta too. */
static const struct {
    const char *name;
    double alpha, beta;
} gate_functions[] = {{"Sigmoid"},
                      {"Tanh"},
                      {"Relu"},
                      {"Softsign"},
                      {"Softplus"},
                      {"LeakyRelu", 0.01},
                      {"ThresholdedRelu", 1},
                      {"Elu", 1},
                      {"Affine", 1, 0},
                      {"ScaledTanh", 1, 1},
                      {"HardSigmoid", 0.2, 0.5}};

static gate_function find_function(td_lowering *node, td_text name) {
    for (size_t i = 0; i < TD_COUNT_OF(gate_functions); i++)
        if (name.length == strlen(gate_functions[i].name) &&
            !strncasecmp(name.bytes, gate_functions[i].name, name.length))
            return (gate_function)i;
    td_refuse(node, TD_INVALID_CONFIG, "there is no activation %s", td_quote(name).text);
    return TANH;
}

static void read_activations(td_lowering *node, int directions, gate_activation *into) {
    const int each = td_row(node)->variant;
    const td_texts names = td_texts_attribute(node, "activations");
    const td_floats alphas = td_floats_attribute(node, "activation_alpha"),
                    betas = td_floats_attribute(node, "activation_beta");
    if (names.count > 0 && names.count < directions * each)
        td_refuse(node, TD_INVALID_CONFIG, "there are %d activations; it needs %d", names.count,
                  directions * each);
    for (int i = 0, alpha = 0, beta = 0; i < directions * each; i++) {
        const gate_function usual = each > RNN && i % each == 0 ? SIGMOID : TANH;
        const gate_function function = i < names.count ? find_function(node, names.items[i]) : usual;
        into[i] = (gate_activation){function, gate_functions[function].alpha, gate_functions[function].beta};
        if (function >= LEAKY_RELU && alpha < alphas.count) into[i].alpha = alphas.items[alpha++];
        if (function >= AFFINE && beta < betas.count) into[i].beta = betas.items[beta++];
    }
}

static const td_symbol *activate(td_lowering *node, gate_activation how, const td_symbol *x) {
    static const char *const ops[] = {[SIGMOID] = "sigmoid", [TANH] = "tanh", [RELU] = "relu"};
    if (how.function <= RELU) return TD_APPLY(node, ops[how.function], x);
    const td_symbol *zero = td_number(node, x->dtype, 0), *one = td_number(node, x->dtype, 1);
    const td_symbol *alpha = td_number(node, x->dtype, how.alpha),
                    *beta = td_number(node, x->dtype, how.beta);
    switch (how.function) {
    case SOFTSIGN: return TD_APPLY(node, "div", x, TD_APPLY(node, "add", TD_APPLY(node, "abs", x), one));
    case SOFTPLUS: return TD_APPLY(node, "logaddexp", x, zero);
    case LEAKY_RELU: return TD_EMIT(node, "leaky_relu", TD_OF(x), td_with_float("alpha", how.alpha));
    case THRESHOLDED_RELU: return TD_APPLY(node, "select", td_compare(node, x, "gt", alpha), x, zero);
    case ELU:
        return TD_APPLY(node, "select", td_compare(node, x, "ge", zero), x,
                        TD_APPLY(node, "mul", TD_APPLY(node, "expm1", x), alpha));
    case SCALED_TANH:
        return TD_APPLY(node, "mul", TD_APPLY(node, "tanh", TD_APPLY(node, "mul", x, beta)), alpha);
    default: x = TD_APPLY(node, "add", TD_APPLY(node, "mul", x, alpha), beta);
    }
    return how.function == AFFINE ? x : TD_APPLY(node, "clamp", x, zero, one);
}

/* ---- One step ---- */

/* One direction's weights, as the right-hand sides of products. */
typedef struct {
    int64_t size;
    const gate_activation *activations;
    const td_symbol *r, *peepholes[3];
    const td_symbol *candidate_r, *candidate_bias; /* of a GRU, whose `r` then has the first two gates */
} recurrent_cell;

static const td_symbol *gate_of(td_lowering *node, const recurrent_cell *cell, const td_symbol *gates,
                                int gate) {
    return td_narrow(node, gates, -1, gate * cell->size, (gate + 1) * cell->size);
}

static const td_symbol *open_gate(td_lowering *node, gate_activation how, const td_symbol *x) {
    const double clip = td_float_attribute(node, "clip", INFINITY);
    if (clip != INFINITY)
        x = TD_APPLY(node, "clamp", x, td_number(node, x->dtype, -clip), td_number(node, x->dtype, clip));
    return activate(node, how, x);
}

static const td_symbol *plus_product(td_lowering *node, const td_symbol *sum, const char *op,
                                     const td_symbol *a, const td_symbol *b) {
    if (!b) return sum;
    const td_symbol *product = TD_APPLY(node, op, a, b);
    return sum ? TD_APPLY(node, "add", product, sum) : product;
}

static const td_symbol *step_gru(td_lowering *node, const recurrent_cell *cell, const td_symbol *x,
                                 const td_symbol *h) {
    const td_symbol *gates =
        plus_product(node, td_narrow(node, x, -1, 0, 2 * cell->size), "matmul", h, cell->r);
    gates = open_gate(node, cell->activations[0], gates);
    const td_symbol *update = gate_of(node, cell, gates, 0), *reset = gate_of(node, cell, gates, 1);
    const td_symbol *candidate = gate_of(node, cell, x, 2);
    if (td_int_attribute(node, "linear_before_reset", 0))
        candidate = plus_product(node, candidate, "mul", reset,
                                 plus_product(node, cell->candidate_bias, "matmul", h, cell->candidate_r));
    else
        candidate = TD_APPLY(node, "add", candidate,
                             plus_product(node, cell->candidate_bias, "matmul",
                                          TD_APPLY(node, "mul", reset, h), cell->candidate_r));
    candidate = open_gate(node, cell->activations[1], candidate);
    return plus_product(node, candidate, "mul", update, TD_APPLY(node, "sub", h, candidate));
}

/* The gates are input, output, forget and cell. */
static const td_symbol *step_lstm(td_lowering *node, const recurrent_cell *cell, const td_symbol *gates,
                                  const td_symbol **c) {
    const td_symbol *parts[4];
    for (int i = 0; i < 4; i++) parts[i] = gate_of(node, cell, gates, i);
    const gate_activation f = cell->activations[0];
    const td_symbol *input = open_gate(node, f, plus_product(node, parts[0], "mul", *c, cell->peepholes[0]));
    const td_symbol *forget =
        td_int_attribute(node, "input_forget", 0)
            ? TD_APPLY(node, "sub", td_number(node, gates->dtype, 1), input)
            : open_gate(node, f, plus_product(node, parts[2], "mul", *c, cell->peepholes[2]));
    const td_symbol *added = TD_APPLY(node, "mul", input, open_gate(node, cell->activations[1], parts[3]));
    *c = plus_product(node, added, "mul", forget, *c);
    const td_symbol *output = open_gate(node, f, plus_product(node, parts[1], "mul", *c, cell->peepholes[1]));
    return TD_APPLY(node, "mul", output, activate(node, cell->activations[2], *c));
}

/* ---- The layer ---- */

/* With the steps first, whatever the node's layout. */
typedef struct {
    int kind, state_count, way, directions;
    int64_t size, width; /* of the state, and of all the gates */
    const td_symbol *x, *states[2];
    const td_symbol *lengths;    /* [batch, 1], or NULL */
    const td_symbol *is_running; /* [steps, batch, 1], or NULL */
    gate_activation activations[2 * LSTM];
} recurrent_layer;

static const td_symbol *weights_of(td_lowering *node, int input, int direction) {
    return td_transpose(node, td_pick(node, td_take(node, input), 0, direction), TD_INTS(1, 0));
}

/* Gives the bias of the input's product, which takes in the state's as far as it can. */
static const td_symbol *read_cell(td_lowering *node, const recurrent_layer *layer, int direction,
                                  recurrent_cell *cell) {
    const int64_t size = layer->size, width = layer->width;
    *cell = (recurrent_cell){size, layer->activations + direction * layer->kind,
                             weights_of(node, INPUT_R, direction)};
    const td_symbol *peepholes = layer->kind == LSTM ? td_take_optional(node, INPUT_P) : NULL;
    for (int i = 0; peepholes && i < 3; i++)
        cell->peepholes[i] = gate_of(node, cell, td_pick(node, peepholes, 0, direction), i);
    if (layer->kind == GRU) {
        cell->candidate_r = gate_of(node, cell, cell->r, 2);
        cell->r = td_narrow(node, cell->r, 1, 0, 2 * size);
    }
    const td_symbol *biases = td_take_optional(node, INPUT_B);
    if (!biases) return NULL;
    biases = td_pick(node, biases, 0, direction);
    const td_symbol *second = td_narrow(node, biases, 0, width, INT64_MAX);
    if (layer->kind == GRU) {
        cell->candidate_bias = gate_of(node, cell, second, 2);
        const td_symbol *zeros =
            td_broadcast(node, td_number(node, biases->dtype, 0), td_integers(node, TD_INTS(size)));
        second = td_concat(node, TD_OF(td_narrow(node, second, 0, 0, 2 * size), zeros), 0);
    }
    return TD_APPLY(node, "add", td_narrow(node, biases, 0, 0, width), second);
}

/* Gives the last states and then all the outputs, for td_sibling. A row that has ended keeps its states. */
static const td_symbol *scan_direction(td_lowering *node, const recurrent_layer *layer, int direction) {
    const bool reverse = layer->way == REVERSE || direction == 1;
    recurrent_cell cell;
    const td_symbol *bias = read_cell(node, layer, direction, &cell);
    const td_symbol *sequences[] = {
        plus_product(node, bias, "matmul", layer->x, weights_of(node, INPUT_W, direction)),
        layer->is_running};
    const int count = layer->state_count;
    const td_symbol *next[3];
    for (int i = 0; i < count; i++) next[i] = td_pick(node, layer->states[i], 0, direction);

    const td_symbol *h = td_begin_scan(node, (td_symbols){next, count},
                                       (td_symbols){sequences, layer->is_running ? 2 : 1}, reverse);
    const td_symbol *x = td_sibling(node, h, count);
    if (layer->kind == LSTM) next[1] = td_sibling(node, h, 1);
    if (layer->kind == GRU) {
        next[0] = step_gru(node, &cell, x, h);
    } else {
        const td_symbol *gates = plus_product(node, x, "matmul", h, cell.r);
        next[0] = layer->kind == RNN ? open_gate(node, cell.activations[0], gates)
                                     : step_lstm(node, &cell, gates, &next[1]);
    }
    next[count] = next[0];
    for (int i = 0; layer->is_running && i <= count; i++)
        next[i] = TD_APPLY(node, "select", td_sibling(node, h, count + 1), next[i],
                           i < count ? td_sibling(node, h, i) : td_number(node, h->dtype, 0));
    return td_end_scan(node, (td_symbols){next, count + 1});
}

static const td_symbol *swap_if_batch_first(td_lowering *node, const td_symbol *x) {
    return td_int_attribute(node, "layout", 0) ? td_transpose(node, x, TD_INTS(1, 0, 2)) : x;
}

static void read_layer(td_lowering *node, recurrent_layer *layer) {
    layer->size = td_int_attribute(node, "hidden_size", td_known_extent(td_take(node, INPUT_R), -1));
    if (layer->size < 1 || layer->size > INT32_MAX) {
        td_refuse(node, TD_INVALID_CONFIG, "hidden_size is %" PRId64 "; it must be a positive int32",
                  layer->size);
        return;
    }
    layer->width = layer->size * (layer->kind == RNN ? 1 : layer->kind + 1);
    const td_symbol *x = layer->x = swap_if_batch_first(node, td_take(node, INPUT_X));
    const td_symbol *shape = td_join(
        node, TD_OF(td_integer(node, layer->directions), td_dim(node, x, 1), td_integer(node, layer->size)));
    for (int i = 0; i < layer->state_count; i++) {
        const td_symbol *given = td_take_optional(node, INPUT_H + i);
        layer->states[i] = given ? swap_if_batch_first(node, given)
                                 : td_broadcast(node, td_number(node, x->dtype, 0), shape);
    }
    const td_symbol *lengths = td_take_optional(node, INPUT_LENGTHS);
    if (lengths) {
        layer->lengths = td_unsqueeze(node, td_cast(node, lengths, TD_INT64), TD_INTS(1));
        const td_symbol *steps = td_unsqueeze(node, td_count_up(node, td_dim(node, x, 0)), TD_INTS(1, 2));
        layer->is_running = td_compare(node, steps, "lt", layer->lengths);
    }
    read_activations(node, layer->directions, layer->activations);
}

/* Each of these two gives the node's outputs, with the steps first. */
static void scan_layer(td_lowering *node, const recurrent_layer *layer, const td_symbol **outputs) {
    const int count = layer->state_count;
    const td_symbol *parts[3][2];
    for (int direction = 0; direction < layer->directions; direction++) {
        const td_symbol *first = scan_direction(node, layer, direction);
        for (int i = 0; i <= count; i++)
            parts[i][direction] = td_unsqueeze(node, td_sibling(node, first, i), TD_INTS(i == count));
    }
    outputs[0] = td_concat(node, (td_symbols){parts[count], layer->directions}, 1);
    for (int i = 0; i < count; i++) {
        const td_symbol *last = td_concat(node, (td_symbols){parts[i], layer->directions}, 0);
        if (layer->lengths) /* an empty row gives zeros, as in ONNX Runtime */
            last = TD_APPLY(node, "select", layer->lengths, last, td_number(node, last->dtype, 0));
        outputs[1 + i] = last;
    }
}

static void apply_lstm(td_lowering *node, const recurrent_layer *layer, const td_symbol **outputs) {
    const int64_t directions = layer->directions, width = layer->width;
    const td_symbol *w = td_transpose(node, td_as_matrix(node, td_take(node, INPUT_W), 2), TD_INTS(1, 0));
    const td_symbol *bias = td_take_optional(node, INPUT_B);
    if (bias) {
        bias = TD_APPLY(node, "add", td_narrow(node, bias, 1, 0, width),
                        td_narrow(node, bias, 1, width, INT64_MAX));
        bias = td_reshape(node, bias, td_integers(node, TD_INTS(-1)));
    }
    const td_symbol *shape =
        td_join(node, TD_OF(td_dims(node, layer->x, 0, 2), td_integers(node, TD_INTS(directions, width))));
    const td_symbol *gates = td_reshape(node, plus_product(node, bias, "matmul", layer->x, w), shape);
    const td_symbol *r = td_transpose(node, td_take(node, INPUT_R), TD_INTS(0, 2, 1));
    const td_symbol *y = TD_EMIT(node, "lstm", TD_OF(gates, r, layer->states[0], layer->states[1]),
                                 td_with_int("reverse", layer->way == REVERSE));
    outputs[0] = td_transpose(node, td_declare(node, y, gates->dtype, 4), TD_INTS(0, 2, 1, 3));
    for (int i = 1; i <= 2; i++) outputs[i] = td_declare(node, td_sibling(node, y, i), gates->dtype, 3);
}

/* A larger state's weights leave a core's cache, and it is then better that workers share each step. */
static bool suits_lstm(td_lowering *node, const recurrent_layer *layer) {
    enum { SMALL_STATE = 256 };
    if (layer->kind != LSTM || layer->size > SMALL_STATE || layer->lengths ||
        td_dtype_in(layer->x->dtype, TD_SET_HALF))
        return false;
    for (int i = 0; i < layer->directions * LSTM; i++)
        if (layer->activations[i].function != (i % LSTM ? TANH : SIGMOID)) return false;
    return !td_take_optional(node, INPUT_P) && !td_has_attribute(node, "clip") &&
           !td_int_attribute(node, "input_forget", 0);
}

static void lower_recurrent(td_lowering *node) {
    const int way = td_choice_attribute(node, "direction", TD_CHOICES("forward", "reverse", "bidirectional"));
    const int kind = td_row(node)->variant;
    recurrent_layer layer = {kind, kind == LSTM ? 2 : 1, way, way == BIDIRECTIONAL ? 2 : 1};
    read_layer(node, &layer);
    if (td_has_failed(node)) return;

    assert(layer.x);
    const td_symbol *outputs[3] = {0};
    (suits_lstm(node, &layer) ? apply_lstm : scan_layer)(node, &layer, outputs);
    td_give(node, 0,
            td_int_attribute(node, "layout", 0) ? td_transpose(node, outputs[0], TD_INTS(2, 0, 1, 3))
                                                : outputs[0]);
    for (int i = 1; i <= layer.state_count; i++) td_give(node, i, swap_if_batch_first(node, outputs[i]));
}

const td_operator td_onnx_recurrent[] = {
    {"RNN", lower_recurrent, .variant = RNN},
    {"GRU", lower_recurrent, .variant = GRU},
    {"LSTM", lower_recurrent, .variant = LSTM},
    {0},
};
