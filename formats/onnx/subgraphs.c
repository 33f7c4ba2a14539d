#include "formats/onnx/subgraphs.h"

void td_append(td_lowering *node, td_symbol_list *list, const td_symbol *value) {
    const td_symbol **items = td_scratch_extend(node, (void *)list->list.items, list->list.count,
                                                &list->capacity, sizeof(const td_symbol *));
    if (!items) return;
    items[list->list.count++] = value;
    list->list.items = items;
}

const td_symbol *td_like(td_lowering *node, td_dtype dtype, int rank, const int64_t *shape) {
    td_term *term = td_new_terms(node, 1);
    td_set_facts(node, term, dtype, rank, shape);
    return &term->facts;
}

const td_symbol *td_like_stack(td_lowering *node, const td_symbol *x, int64_t length) {
    int64_t shape[TD_MAX_RANK + 1] = {length};
    for (int axis = 0; axis < x->rank; axis++) shape[axis + 1] = x->shape[axis];
    return td_like(node, x->dtype, x->rank + (x->rank != TD_UNKNOWN_RANK), shape);
}

const td_symbol *td_like_both(td_lowering *node, const td_symbol *a, const td_symbol *b) {
    if (a->dtype != b->dtype)
        td_refuse(node, TD_DTYPE_MISMATCH, "a value is %s in one case and %s in another",
                  td_dtype_text(a->dtype), td_dtype_text(b->dtype));
    int64_t shape[TD_MAX_RANK];
    const int rank = a->rank == b->rank ? a->rank : TD_UNKNOWN_RANK;
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = a->shape[axis] == b->shape[axis] ? a->shape[axis] : TD_UNKNOWN_EXTENT;
    return td_like(node, a->dtype, rank, shape);
}

static td_term *terms_like(td_lowering *node, td_symbols likes) {
    td_term *terms = td_new_terms(node, likes.count);
    for (int i = 0; i < likes.count && !td_has_failed(node); i++)
        td_set_facts(node, &terms[i], likes.items[i]->dtype, likes.items[i]->rank, likes.items[i]->shape);
    return terms;
}

static td_id *ids_of(td_lowering *node, td_symbols values) {
    td_id *ids = td_scratch(node, (size_t)values.count, sizeof *ids);
    for (int i = 0; ids && i < values.count; i++) ids[i] = td_id_of(node, values.items[i]);
    return td_has_failed(node) ? NULL : ids;
}

td_term *td_open_subgraph(td_lowering *node, td_symbols likes) {
    td_builder *builder = &node->import->builder;
    td_term *inputs = terms_like(node, likes);
    if (!td_has_failed(node)) td_note_status(node, td_begin_subgraph(builder));
    for (int i = 0; i < likes.count && !td_has_failed(node); i++)
        td_note_status(node, td_add_input(builder, &inputs[i].id));
    return inputs;
}

td_module_graph *td_close_subgraph(td_lowering *node, td_symbols outputs) {
    td_module_graph *graph = NULL;
    const td_id *ids = ids_of(node, outputs);
    if (ids) td_note_status(node, td_end_subgraph(&node->import->builder, ids, outputs.count, &graph));
    return graph;
}

static td_status add_node(td_builder *builder, td_node *node, const td_id *ids, int count) {
    TD_TRY(td_set_input_count(builder, node, (uint32_t)count));
    for (int i = 0; i < count; i++) node->inputs[i] = ids[i];
    TD_TRY(td_check_node(builder, node));
    return td_add_node(builder, node);
}

td_term *td_add_control_flow(td_lowering *node, td_node form, td_symbols inputs, td_symbols likes) {
    td_term *outputs = terms_like(node, likes);
    const td_id *ids = ids_of(node, inputs);
    form.origin = node->origin;
    form.output_count = likes.count;
    if (!ids || !td_note_status(node, add_node(&node->import->builder, &form, ids, inputs.count)))
        return outputs;
    for (int i = 0; i < likes.count; i++) outputs[i].id = form.first_output + i;
    return outputs;
}

/* ---- Scans ---- */

typedef struct td_open_scan {
    struct td_open_scan *outer;
    td_symbol_list inputs;
    int carries;
    int64_t length;
    bool reverse;
} td_open_scan;

const td_symbol *td_begin_scan(td_lowering *node, td_symbols carries, td_symbols sequences, bool reverse) {
    td_open_scan *scan = td_scratch(node, 1, sizeof *scan);
    if (!scan) return td_placeholder(node);
    *scan = (td_open_scan){node->import->scan, .carries = carries.count, TD_UNKNOWN_EXTENT, reverse};
    node->import->scan = scan;
    td_symbol_list likes = {0};
    for (int i = 0; i < carries.count; i++) {
        td_append(node, &scan->inputs, carries.items[i]);
        td_append(node, &likes, carries.items[i]);
    }
    for (int i = 0; i < sequences.count; i++) {
        const td_symbol *x = sequences.items[i];
        if (x->rank == 0) td_refuse(node, TD_SHAPE_MISMATCH, "a scalar cannot be scanned");
        scan->length = td_max(scan->length, td_known_extent(x, 0));
        td_append(node, &scan->inputs, x);
        td_append(node, &likes, x->rank > 0 ? td_like(node, x->dtype, x->rank - 1, x->shape + 1) : x);
    }
    return &td_open_subgraph(node, likes.list)->facts;
}

const td_symbol *td_end_scan(td_lowering *node, td_symbols results) {
    td_node form = {TD_NODE_SCAN, .subgraphs[TD_BODY] = td_close_subgraph(node, results)};
    if (td_has_failed(node)) return td_placeholder(node);
    const td_open_scan *scan = node->import->scan;
    node->import->scan = scan->outer;
    form.carries = scan->carries;
    form.reverse = scan->reverse;
    td_symbol_list likes = {0};
    for (int i = 0; i < results.count; i++)
        td_append(node, &likes,
                  i < scan->carries ? scan->inputs.list.items[i]
                                    : td_like_stack(node, results.items[i], scan->length));
    return &td_add_control_flow(node, form, scan->inputs.list, likes.list)->facts;
}
