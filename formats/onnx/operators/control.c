#include <assert.h>

#include "formats/onnx/flow.h"
#include "formats/onnx/graph.h"

static void give_all(td_lowering *node, td_symbols values) {
    for (int i = 0; i < values.count; i++) td_give(node, i, values.items[i]);
}

static void lower_if(td_lowering *node) { give_all(node, td_lower_branches(node, td_take(node, 0))); }

/* Some exporters declare the counter and the condition as vectors of one element. */
static const td_symbol *as_declared(td_lowering *node, int input, const td_symbol *scalar) {
    td_onnx_type type;
    td_read_body_type(node, false, input, &type);
    return td_trail(node, scalar, type.rank == 1);
}

static td_symbols loop_body(td_lowering *node, const td_symbol *counter, td_symbols state) {
    td_symbol_list inputs = {0};
    td_append(node, &inputs, as_declared(node, 0, counter));
    td_append(node, &inputs, as_declared(node, 1, td_number(node, TD_BOOL, 1)));
    for (int i = 0; i < state.count; i++) td_append(node, &inputs, state.items[i]);
    return td_lower_subgraph(node, "body", inputs.list);
}

static void lower_loop(td_lowering *node) {
    td_symbol_list state = {0};
    for (int i = 2; i < td_input_count(node); i++) td_append(node, &state, td_take_any(node, i));
    give_all(node, td_lower_loop(node, td_take_optional(node, 0), td_take_optional(node, 1), state.list,
                                 loop_body));
}

/* ---- Scan ---- */

static int64_t item_or_zero(td_ints list, int index) { return index < list.count ? list.items[index] : 0; }

static const td_symbol *reversed_if(td_lowering *node, const td_symbol *x, bool is_reversed) {
    return is_reversed ? TD_EMIT(node, "reverse", TD_OF(x), td_with_int("axes", 0)) : x;
}

static td_symbols siblings(td_lowering *node, const td_symbol *first, int count) {
    td_symbol_list all = {0};
    for (int i = 0; i < count; i++) td_append(node, &all, td_sibling(node, first, i));
    return all.list;
}

typedef td_symbols scan_body(td_lowering *node, td_symbols inputs, int state_count);

/* The last sequence that the engine scans is a counter. */
static td_symbols scan(td_lowering *node, td_symbols state, td_symbol_list sequences, int state_count,
                       scan_body *body) {
    if (td_has_failed(node)) return (td_symbols){0};
    assert(sequences.list.items);
    const int count = state.count + sequences.list.count;
    td_append(node, &sequences, td_count_up(node, td_dim(node, sequences.list.items[0], 0)));
    const td_symbol *first = td_begin_scan(node, state, sequences.list, false);
    const td_symbol *outer_step = td_enter_step(node, td_sibling(node, first, count));
    const td_symbols inputs = siblings(node, first, count);
    const td_symbols results = td_has_failed(node) ? (td_symbols){0} : body(node, inputs, state_count);
    node->import->step = outer_step;
    return siblings(node, td_end_scan(node, results), results.count);
}

static td_symbols scan_step(td_lowering *node, td_symbols inputs, int state_count) {
    (void)state_count;
    return td_lower_subgraph(node, "body", inputs);
}

static td_symbols scan_along_axes(td_lowering *node, td_symbols inputs, int state_count) {
    const td_ints axes = td_ints_attribute(node, "scan_input_axes"),
                  output_axes = td_ints_attribute(node, "scan_output_axes");
    const td_ints directions =
        td_ints_attribute(node, td_opset(node) < 9 ? "directions" : "scan_input_directions");
    const td_ints output_directions = td_ints_attribute(node, "scan_output_directions");
    td_symbol_list sequences = {0}, outputs = {0};
    assert(inputs.items);
    for (int i = 0; i < inputs.count - state_count; i++) {
        const td_symbol *x = td_move_axis(node, inputs.items[state_count + i], item_or_zero(axes, i), 0);
        td_append(node, &sequences, reversed_if(node, x, item_or_zero(directions, i)));
    }
    const td_symbols results =
        scan(node, (td_symbols){inputs.items, state_count}, sequences, state_count, scan_step);
    for (int i = 0; i < results.count; i++) {
        const td_symbol *y = results.items[i];
        if (i >= state_count)
            y = td_move_axis(node, reversed_if(node, y, item_or_zero(output_directions, i - state_count)), 0,
                             item_or_zero(output_axes, i - state_count));
        td_append(node, &outputs, y);
    }
    return outputs.list;
}

/* The last input is how many steps this member of the batch takes. Zeros fill its outputs. */
static td_symbols scan_to_length(td_lowering *node, td_symbols inputs, int state_count) {
    const td_symbol *zero = td_integer(node, 0), *length = inputs.items[inputs.count - 1];
    td_symbol_list cut = {0}, outputs = {0};
    for (int i = 0; i < inputs.count - 1; i++)
        td_append(node, &cut,
                  i < state_count ? inputs.items[i] : td_window(node, inputs.items[i], 0, zero, length));
    const td_symbol *missing = TD_APPLY(node, "sub", td_dim(node, inputs.items[state_count], 0), length);
    const td_symbols results =
        td_has_failed(node) ? (td_symbols){0} : scan_along_axes(node, cut.list, state_count);
    for (int i = 0; i < results.count; i++) {
        const td_symbol *y = results.items[i];
        if (i >= state_count) {
            const td_symbol *shape = td_join(node, TD_OF(missing, td_dims(node, y, 1, INT64_MAX)));
            y = td_concat(node, TD_OF(y, td_broadcast(node, td_number(node, y->dtype, 0), shape)), 0);
        }
        td_append(node, &outputs, y);
    }
    return outputs.list;
}

/* In opset 8, every input and output has a batch axis in front. */
static void lower_scan(td_lowering *node) {
    const bool has_batch = td_opset(node) < 9;
    td_symbol_list inputs = {0};
    for (int i = has_batch; i < td_input_count(node); i++) td_append(node, &inputs, td_take(node, i));
    const int64_t scanned = td_int_attribute(node, "num_scan_inputs", 0);
    if (scanned < 1 || scanned > inputs.list.count)
        td_refuse(node, TD_INVALID_CONFIG, "num_scan_inputs must be from 1 to %d, not %" PRId64,
                  inputs.list.count, scanned);
    if (td_has_failed(node)) return;
    const int state_count = inputs.list.count - (int)scanned;
    const td_symbol *lengths = has_batch ? td_take_optional(node, 0) : NULL;
    if (lengths) td_append(node, &inputs, lengths);
    give_all(node, has_batch ? scan(node, (td_symbols){0}, inputs, state_count,
                                    lengths ? scan_to_length : scan_along_axes)
                             : scan_along_axes(node, inputs.list, state_count));
}

const td_operator td_onnx_control[] = {
    {"If", lower_if},
    {"Loop", lower_loop},
    {"Scan", lower_scan},
    {0},
};
