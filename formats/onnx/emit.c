/* Adds ops to the module. Exporters spell a shape as Shape, Gather, Unsqueeze and Concat; where each of its
 * items comes from is traced through those, so that the settings name the extents and the rest is dead. */
#include "formats/onnx/facts.h"

enum { MOST_TRACED_ITEMS = 2 * TD_MAX_RANK };

static td_id add_op(td_lowering *node, const td_emission *use) {
    td_id *ids = td_scratch(node, (size_t)use->inputs.count, sizeof *ids);
    for (int i = 0; ids && i < use->inputs.count; i++) ids[i] = td_id_of(node, use->inputs.items[i]);
    td_node built = {.first_output = TD_NO_VALUE};
    if (!td_has_failed(node))
        td_note_status(node, td_build_op(node, &node->import->builder, use, ids, false, &built));
    return built.first_output;
}

td_id td_id_of(td_lowering *node, const td_symbol *value) {
    if (!value || td_has_failed(node)) return TD_NO_VALUE;
    td_term *term = td_term_of(value);
    if (term->extent_of) { /* made at each use, which may be in another subgraph */
        const td_option options[] = {td_with_ints("shape", (td_ints){0}), td_with_value("value", value),
                                     td_with_int("dtype", TD_INT64)};
        return add_op(node,
                      &(td_emission){td_op_find(td_text_of("full")), {0}, options, TD_COUNT_OF(options)});
    }
    if (term->id == TD_NO_VALUE && value->constant)
        td_note_status(node, td_add_constant(&node->import->builder, value->constant, &term->id));
    if (term->id == TD_NO_VALUE) td_refuse(node, TD_INVALID_REQUEST, "a value must be a tensor, but is not");
    return term->id;
}

/* ---- Tracing ---- */

/* How many of the op's inputs it merely moves elements of. */
static int moved_inputs(const td_emission *use) {
    static const char *const movers[] = {"index_select", "slice", "reshape", "squeeze", "unsqueeze"};
    for (size_t i = 0; i < TD_COUNT_OF(movers); i++)
        if (strcmp(use->entry->op->name, movers[i]) == 0) return 1;
    return strcmp(use->entry->op->name, "concatenate") == 0 ? use->inputs.count : 0;
}

/* Runs the op on the positions of its inputs' items in one list. NULL where that cannot be done. */
static const td_symbol *const *trace_items(td_lowering *node, const td_emission *use,
                                           const td_symbol *output) {
    const td_symbol *sources[MOST_TRACED_ITEMS], *inputs[MOST_TRACED_ITEMS];
    const int moved = moved_inputs(use);
    int count = 0;
    if (!moved || output->dtype != TD_INT64 || td_length_of(output) == TD_UNKNOWN_EXTENT ||
        td_length_of(output) > MOST_TRACED_ITEMS || use->inputs.count > MOST_TRACED_ITEMS ||
        td_has_late_options(use))
        return NULL;
    for (int i = 0; i < use->inputs.count; i++) {
        const td_symbol *x = inputs[i] = use->inputs.items[i];
        const int64_t length = td_length_of(x);
        if (i >= moved ? !x->constant : length == TD_UNKNOWN_EXTENT || length > MOST_TRACED_ITEMS - count)
            return NULL;
        if (i >= moved) continue;
        void *positions;
        inputs[i] = td_new_constant(node, TD_INT64, (td_ints){x->shape, x->rank}, &positions);
        for (int at = 0; at < length; at++) {
            if (!positions || !(sources[count] = td_item_of(node, x, at))) return NULL;
            ((int64_t *)positions)[at] = count++;
        }
    }
    const td_emission on_positions = {
        use->entry, {inputs, use->inputs.count}, use->options, use->option_count};
    const td_symbol *result = &td_foresee(node, &on_positions)->facts;
    if (!result->constant) return NULL;
    const td_ints taken = td_constant_ints(node, result, "a shape");
    const td_symbol **items = td_scratch(node, (size_t)taken.count, sizeof(const td_symbol *));
    for (int i = 0; items && i < taken.count; i++) items[i] = sources[taken.items[i]];
    return items;
}

/* A simpler value that equals the traced one, or NULL. */
static const td_symbol *simplified(td_lowering *node, const td_term *term) {
    int64_t numbers[MOST_TRACED_ITEMS];
    if (term->facts.rank == 0) return term->items[0]->rank == 0 ? term->items[0] : NULL;
    for (int i = 0; i < term->facts.shape[0]; i++) {
        if (!term->items[i]->constant) return NULL;
        numbers[i] = *(const int64_t *)term->items[i]->constant->data;
    }
    return td_integers(node, (td_ints){numbers, (int)term->facts.shape[0]});
}

const td_symbol *td_emit(td_lowering *node, const char *op, td_symbols inputs, const td_option *options,
                         int option_count) {
    const td_op_entry *entry = td_op_find(td_text_of(op));
    if (!entry) td_refuse(node, TD_UNKNOWN_OP, "there is no op %s", op);
    if (!entry || td_has_failed(node)) return td_placeholder(node);
    while (inputs.count > entry->required_inputs && !inputs.items[inputs.count - 1]) inputs.count--;
    const td_emission use = {entry, inputs, options, option_count};
    td_term *outputs = td_foresee(node, &use);
    if (!td_has_failed(node) && !outputs->facts.constant) {
        const td_symbol *simpler = NULL;
        if ((outputs->items = trace_items(node, &use, &outputs->facts))) simpler = simplified(node, outputs);
        if (simpler) return simpler;
        const td_id first = add_op(node, &use);
        for (int i = 0; i < outputs->sibling_count; i++) outputs[i].id = first + i;
    }
    return td_has_failed(node) ? td_placeholder(node) : &outputs->facts;
}

/* ---- Extents ---- */

const td_symbol *td_dim(td_lowering *node, const td_symbol *x, int64_t axis) {
    if (x->rank != TD_UNKNOWN_RANK) axis = td_axis(node, axis, x->rank);
    if (td_known_extent(x, axis) != TD_UNKNOWN_EXTENT) return td_integer(node, x->shape[axis]);
    td_term *term = td_new_terms(node, 1);
    if (td_has_failed(node)) return td_placeholder(node);
    term->facts.dtype = TD_INT64;
    term->extent_of = x;
    term->axis = axis;
    return &term->facts;
}

const td_symbol *td_shape_of(td_lowering *node, const td_symbol *x) {
    if (td_is_exact(x)) return td_integers(node, (td_ints){x->shape, x->rank});
    td_term *shape = td_term_of(TD_APPLY(node, "shape", x));
    td_set_facts(node, shape, TD_INT64, 1,
                 (int64_t[]){x->rank == TD_UNKNOWN_RANK ? TD_UNKNOWN_EXTENT : x->rank});
    const td_symbol **items =
        x->rank > 0 ? td_scratch(node, (size_t)x->rank, sizeof(const td_symbol *)) : NULL;
    for (int axis = 0; items && axis < x->rank; axis++) items[axis] = td_dim(node, x, axis);
    shape->items = items;
    return td_has_failed(node) ? td_placeholder(node) : &shape->facts;
}
