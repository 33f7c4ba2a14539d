#include "engine/graph/builder.h"

#include <stdio.h>

#include "engine/graph/stages.h"

/* Appends to an array in the module's arena, or returns the failure from the calling function. */
#define APPEND(builder, items, count, capacity, item)                                                        \
    do {                                                                                                     \
        void *grown = td_arena_extend((builder)->module->head.arena, items, count, capacity,                 \
                                      sizeof *(items), (builder)->error);                                    \
        if (!grown) return td_allocation_status((builder)->error);                                           \
        (items) = grown;                                                                                     \
        (items)[(count)++] = (item);                                                                         \
    } while (0)

void *td_builder_allocate(td_builder *builder, size_t count, size_t size) {
    return td_arena_allocate(builder->module->head.arena, count, size, builder->error);
}

static td_status duplicate(td_builder *builder, const void *items, size_t bytes, void *copy) {
    void *memory = td_builder_allocate(builder, bytes, 1);
    if (!memory) return td_allocation_status(builder->error);
    if (bytes > 0) memcpy(memory, items, bytes);
    memcpy(copy, &memory, sizeof memory);
    return TD_OK;
}

/* ---- The module ---- */

static void finalize(td_cached *head) {
    td_module *module = (td_module *)head;
    if (module->cache != TD_NO_CACHE) td_cache_forget(module->cache, &module->plans);
    for (int i = 0; i < module->value_count; i++) {
        td_ndarray *constant = (td_ndarray *)module->values[i].constant;
        if (!constant) continue;
        td_literal_clear(constant->literal);
        td_tensor_release(constant);
    }
}

td_status td_builder_open(td_builder *builder, td_need need, td_error *error) {
    *builder = (td_builder){.error = error};
    td_arena *arena = td_arena_new(need);
    td_module *module = arena ? td_arena_allocate(arena, 1, sizeof *module, error) : NULL;
    if (!module) {
        td_arena_free(arena);
        td_memory_refusal(sizeof *module, error);
        return td_allocation_status(error);
    }
    *module = (td_module){{1, arena, finalize}};
    td_list_init(&module->plans);
    builder->module = module;
    builder->open[0].graph = &module->graph;
    return TD_OK;
}

static td_status set_outputs(td_builder *builder, td_module_graph *graph, const td_id *outputs, int count) {
    graph->output_count = count;
    return duplicate(builder, outputs, (size_t)count * sizeof *outputs, &graph->outputs);
}

td_status td_builder_finish(td_builder *builder, const td_id *outputs, int count, td_module **module) {
    TD_TRY(set_outputs(builder, &builder->module->graph, outputs, count));
    TD_TRY(td_cut_into_stages(builder->module, builder->error));
    *module = builder->module;
    builder->module = NULL;
    return TD_OK;
}

void td_builder_close(td_builder *builder) {
    td_module_release(builder->module);
    builder->module = NULL;
}

/* ---- Values ---- */

static td_status add_value(td_builder *builder, td_id *id) {
    td_module *module = builder->module;
    if (module->value_count == TD_MAX_VALUES)
        return td_fail(builder->error, TD_LIMIT_EXCEEDED, "the graph has more tensors than the limit of %d",
                       TD_MAX_VALUES);
    *id = module->value_count;
    APPEND(builder, module->values, module->value_count, &builder->value_capacity,
           ((td_module_value){NULL, TD_NO_REGISTER}));
    return TD_OK;
}

static td_status add_input_of(td_builder *builder, td_open_graph *open, td_id *id) {
    TD_TRY(add_value(builder, id));
    APPEND(builder, open->graph->inputs, open->graph->input_count, &open->input_capacity, *id);
    return TD_OK;
}

td_status td_add_input(td_builder *builder, td_id *id) {
    return add_input_of(builder, &builder->open[builder->depth], id);
}

td_status td_add_module_input(td_builder *builder, td_id *id) {
    return add_input_of(builder, builder->open, id);
}

/* From its lowest element to its highest, so that the strides still hold. */
static td_status duplicate_data(td_builder *builder, td_ndarray *tensor) {
    const td_layout layout = tensor->layout;
    const int64_t size = (int64_t)td_element_size(tensor->literal ? tensor->literal->stored : layout.dtype);
    if (td_layout_count(layout) == 0) return duplicate(builder, NULL, 0, &tensor->data);
    int64_t before = 0, after = size;
    for (int axis = 0; axis < layout.rank; axis++) {
        const int64_t reach = (layout.shape[axis] - 1) * layout.shape[layout.rank + axis] * size;
        *(reach < 0 ? &before : &after) += reach < 0 ? -reach : reach;
    }
    TD_TRY(duplicate(builder, tensor->data - before, (size_t)(before + after), &tensor->data));
    tensor->data += before;
    return TD_OK;
}

td_status td_add_constant(td_builder *builder, const td_ndarray *tensor, td_id *id) {
    td_module *module = builder->module;
    td_ndarray *constant;
    TD_TRY(add_value(builder, id));
    TD_TRY(duplicate(builder, tensor, sizeof *tensor, &constant));
    TD_TRY(td_layout_move(&constant->layout, module->head.arena, builder->error));
    if (!tensor->buffer) TD_TRY(duplicate_data(builder, constant));
    if (tensor->literal) {
        const td_literal untyped = {tensor->literal->stored, tensor->literal->written,
                                    tensor->literal->packer};
        TD_TRY(duplicate(builder, &untyped, sizeof untyped, &constant->literal));
    }
    td_tensor_retain(constant);
    module->values[*id].constant = constant;
    module->constant_bytes += td_tensor_held_bytes(constant);
    return TD_OK;
}

/* ---- Subgraphs ---- */

td_status td_begin_subgraph(td_builder *builder) {
    if (builder->depth == TD_MAX_MODULE_DEPTH)
        return td_fail(builder->error, TD_LIMIT_EXCEEDED, "subgraphs are nested deeper than the limit of %d",
                       TD_MAX_MODULE_DEPTH);
    td_module_graph *graph;
    TD_TRY(duplicate(builder, &(td_module_graph){0}, sizeof *graph, &graph));
    builder->open[++builder->depth] = (td_open_graph){graph};
    return TD_OK;
}

td_status td_end_subgraph(td_builder *builder, const td_id *outputs, int count, td_module_graph **subgraph) {
    *subgraph = builder->open[builder->depth--].graph;
    return set_outputs(builder, *subgraph, outputs, count);
}

/* ---- Settings ---- */

static void set_default(const td_key *key, void *field) {
    switch (key->type) {
    case TD_KEY_INT:
    case TD_KEY_COUNT: *(int64_t *)field = (int64_t)key->fallback; break;
    case TD_KEY_FLOAT: *(double *)field = key->fallback; break;
    case TD_KEY_BOOL: *(bool *)field = key->fallback != 0; break;
    case TD_KEY_CHOICE: *(int *)field = (int)key->fallback; break;
    case TD_KEY_DTYPE: *(td_dtype *)field = (td_dtype)key->fallback; break;
    case TD_KEY_SCALAR: *(td_scalar *)field = (td_scalar){TD_SCALAR_FLOAT, .real = key->fallback}; break;
    default: break;
    }
}

td_status td_begin_node(td_builder *builder, td_node_kind kind, const td_op_entry *entry, int origin,
                        td_node *node) {
    *node = (td_node){kind, origin, .entry = entry};
    builder->late_capacity = 0;
    if (!entry || entry->op->config_size == 0) return TD_OK;
    const td_op *op = entry->op;
    if (!(node->config = td_builder_allocate(builder, op->config_size, 1)))
        return td_allocation_status(builder->error);
    memset(node->config, 0, op->config_size);
    for (int i = 0; i < entry->key_count; i++)
        set_default(&op->keys[i], (char *)node->config + op->keys[i].offset);
    return TD_OK;
}

td_status td_add_late_setting(td_builder *builder, td_node *node, td_late_setting setting) {
    node->given_keys |= 1U << setting.key;
    APPEND(builder, node->late, node->late_count, &builder->late_capacity, setting);
    return TD_OK;
}

td_status td_copy_settings(td_builder *builder, td_node *node, const td_node *from) {
    node->carries = from->carries;
    node->reverse = from->reverse;
    node->is_elastic = from->is_elastic;
    if (!from->config) return TD_OK;
    const td_op *op = from->entry->op;
    memcpy(node->config, from->config, op->config_size);
    for (int i = 0; i < node->entry->key_count; i++) {
        if (!(from->given_keys >> i & 1)) continue;
        void *field = td_setting(node, i);
        td_ints *list = field;
        td_text *text = field;
        if (td_key_is_list(&op->keys[i]))
            TD_TRY(duplicate(builder, list->items, (size_t)list->count * sizeof *list->items, &list->items));
        if (op->keys[i].type == TD_KEY_TEXT)
            TD_TRY(duplicate(builder, text->bytes, text->length, &text->bytes));
    }
    builder->late_capacity = node->late_count = from->late_count;
    return duplicate(builder, from->late, (size_t)from->late_count * sizeof *from->late, &node->late);
}

/* ---- Nodes ---- */

td_status td_check_input_count(const td_op_entry *entry, uint32_t count, td_error *error) {
    if (count >= (uint32_t)entry->required_inputs && count <= (uint32_t)entry->allowed_inputs) return TD_OK;
    const bool is_variadic = entry->allowed_inputs > entry->named_inputs;
    if (is_variadic && count > 0)
        return td_fail(error, TD_LIMIT_EXCEEDED, "got %u inputs; the limit is %d", count, TD_MAX_OPERANDS);
    if (is_variadic) return td_fail(error, TD_INVALID_REQUEST, "takes one input or more, got 0");
    char names[160] = "";
    for (int i = 0; i < entry->named_inputs; i++) {
        const td_input *input = &entry->op->inputs[i];
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s%s", i ? ", " : "", input->name,
                 input->optional ? "?" : "");
    }
    return td_fail(error, TD_INVALID_REQUEST, "takes the inputs [%s], got %u", names, count);
}

td_status td_set_input_count(td_builder *builder, td_node *node, uint32_t count) {
    if (node->entry) TD_TRY(td_check_input_count(node->entry, count, builder->error));
    if (count > TD_MAX_OPERANDS)
        return td_fail(builder->error, TD_LIMIT_EXCEEDED, "got %u inputs; the limit is %d", count,
                       TD_MAX_OPERANDS);
    node->input_count = (int)count;
    node->inputs = td_builder_allocate(builder, count, sizeof *node->inputs);
    return node->inputs ? TD_OK : td_allocation_status(builder->error);
}

static td_status check_op(td_builder *builder, td_node *node) {
    const td_op *op = node->entry->op;
    td_call call = {op,
                    node->config,
                    node->given_keys,
                    node->input_count,
                    node->entry->output_count,
                    .error = builder->error,
                    .arena = builder->module->head.arena};
    const bool names_outputs = node->output_count != TD_ANY_OUTPUTS;
    if (names_outputs && !op->variable_outputs)
        TD_TRY(td_check_output_count(node, call.output_count, call.error));
    for (int i = 0; i < node->entry->key_count; i++)
        if (op->keys[i].presence == TD_REQUIRED && !(node->given_keys >> i & 1))
            return td_fail(call.error, TD_INVALID_CONFIG, "config lacks the key \"%s\". %s", op->keys[i].name,
                           op->keys[i].doc);
    if (node->late_count > 0) return TD_OK; /* the plan checks the rest */
    if (op->configure) TD_TRY(op->configure(&call));
    if (!names_outputs) node->output_count = call.output_count;
    return td_check_output_count(node, call.output_count, call.error);
}

static td_status check_subgraph(const td_node *node, int index, int inputs, int outputs, td_error *error) {
    const td_module_graph *graph = node->subgraphs[index];
    const char *name = td_subgraph_name(node->kind, index);
    if (graph->input_count != inputs)
        return td_fail(error, TD_INVALID_REQUEST, "%s must have %d inputs, not %d", name, inputs,
                       graph->input_count);
    if (graph->output_count != outputs)
        return td_fail(error, TD_INVALID_REQUEST, "%s must have %d outputs, not %d", name, outputs,
                       graph->output_count);
    return TD_OK;
}

static td_status check_scan(const td_node *node, td_error *error) {
    if (node->carries >= node->input_count)
        return td_fail(error, TD_INVALID_REQUEST,
                       "takes %d carries and then at least one sequence, but got %d inputs", node->carries,
                       node->input_count);
    if (node->carries > node->output_count)
        return td_fail(error, TD_INVALID_REQUEST, "gives its %d carries first, but the node names %d outputs",
                       node->carries, node->output_count);
    return check_subgraph(node, TD_BODY, node->input_count, node->output_count, error);
}

td_status td_check_node(td_builder *builder, td_node *node) {
    td_error *error = builder->error;
    if (node->output_count == 0 && (!node->entry || node->entry->op->variable_outputs))
        return td_fail(error, TD_INVALID_REQUEST, "the node names no outputs");
    switch (node->kind) {
    case TD_NODE_OP: return check_op(builder, node);
    case TD_NODE_CALL: return TD_OK;
    case TD_NODE_SCAN: return check_scan(node, error);
    case TD_NODE_IF:
        if (node->input_count != 1)
            return td_fail(error, TD_INVALID_REQUEST, "takes one input, the predicate, but got %d",
                           node->input_count);
        TD_TRY(check_subgraph(node, TD_THEN, 0, node->output_count, error));
        return check_subgraph(node, TD_ELSE, 0, node->output_count, error);
    default:
        if (!node->is_elastic) node->carries = node->input_count;
        TD_TRY(td_check_output_count(node, node->input_count, error));
        TD_TRY(check_subgraph(node, TD_COND, node->carries, 1, error));
        return check_subgraph(node, TD_BODY, node->carries, node->input_count, error);
    }
}

td_status td_expect_nodes(td_builder *builder, int count) {
    td_open_graph *open = &builder->open[builder->depth];
    TD_ALLOCATE(open->graph->nodes, count, builder->module->head.arena, builder->error);
    open->node_capacity = count;
    return TD_OK;
}

td_status td_add_node(td_builder *builder, td_node *node) {
    td_open_graph *open = &builder->open[builder->depth];
    node->first_output = builder->module->value_count;
    for (int i = 0; i < node->output_count; i++) TD_TRY(add_value(builder, &(td_id){0}));
    APPEND(builder, open->graph->nodes, open->graph->node_count, &open->node_capacity, *node);
    return TD_OK;
}
