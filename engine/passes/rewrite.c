#include "engine/passes/rewrite.h"

void *td_per_value(td_rewrite *self, size_t size) {
    const size_t count = (size_t)self->from->value_count;
    void *items = td_arena_allocate(self->scratch, count, size, self->job->error);
    return items ? memset(items, 0, count * size) : NULL;
}

static td_status open_and_run(td_rewrite *self, td_status (*pass)(td_rewrite *, td_module **),
                              td_module **made) {
    if (!(self->ids = td_per_value(self, sizeof *self->ids)) ||
        !(self->replacements = td_per_value(self, sizeof *self->replacements)))
        return td_allocation_status(self->job->error);
    for (int i = 0; i < self->from->value_count; i++) self->ids[i] = TD_NO_VALUE;
    TD_TRY(td_builder_open(&self->builder, TD_NEED_TENSOR, self->job->error));
    return pass(self, made);
}

td_status td_apply_pass(td_module **module, td_job *job, td_status (*pass)(td_rewrite *, td_module **),
                        void *context) {
    td_rewrite self = {*module, job, td_arena_new(TD_NEED_TENSOR), .visit = td_copy_node, .context = context};
    if (!self.scratch) return td_memory_refusal(sizeof *self.scratch, job->error);
    td_module *made = NULL;
    const td_status status = open_and_run(&self, pass, &made);
    td_builder_close(&self.builder);
    for (int i = 0; self.replacements && i < self.from->value_count; i++)
        td_tensor_release(&self.replacements[i]);
    td_arena_free(self.scratch);
    if (!made) return status;
    td_module_release(*module);
    *module = made;
    return TD_OK;
}

td_ndarray *td_replace_with_constant(td_rewrite *self, td_id value, const td_ndarray *tensor) {
    td_tensor_retain(tensor);
    self->replacements[value] = *tensor;
    return &self->replacements[value];
}

const td_ndarray *td_constant_of(const td_rewrite *self, td_id value) {
    return self->replacements[value].layout.shape ? &self->replacements[value]
                                                  : self->from->values[value].constant;
}

void td_each_use(const td_node *node, td_use_fn *fn, void *context) {
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i] != TD_NO_VALUE) fn(context, node->inputs[i]);
    for (int i = 0; i < node->late_count; i++) fn(context, node->late[i].value);
}

td_ndarray td_stand_in(td_layout layout, int64_t *numbers) {
    static const _Alignas(16) char zero[16];
    for (int axis = 0; axis < layout.rank; axis++)
        numbers[axis] = layout.shape[axis], numbers[layout.rank + axis] = 0;
    return (td_ndarray){{layout.dtype, layout.rank, numbers}, (char *)zero};
}

/* Where only a constant's dtype and shape are read, its memory can go. */
static td_status add_stand_in(td_rewrite *self, td_layout layout, td_id *id) {
    int64_t numbers[2 * TD_MAX_RANK];
    const td_ndarray zeros = td_stand_in(layout, numbers);
    return td_add_constant(&self->builder, &zeros, id);
}

td_status td_translate(td_rewrite *self, td_id value, bool reads_contents, td_id *id) {
    *id = value == TD_NO_VALUE ? TD_NO_VALUE : self->ids[value];
    if (value == TD_NO_VALUE || *id != TD_NO_VALUE) return TD_OK;
    const td_ndarray *constant = td_constant_of(self, value);
    if (!reads_contents && constant->buffer && !constant->literal)
        return add_stand_in(self, constant->layout, id);
    TD_TRY(td_add_constant(&self->builder, constant, id));
    self->ids[value] = *id;
    return TD_OK;
}

static td_status copy_inputs(td_rewrite *self, const td_module_graph *graph) {
    for (int i = 0; i < graph->input_count; i++)
        if (!td_constant_of(self, graph->inputs[i]))
            TD_TRY(td_add_input(&self->builder, &self->ids[graph->inputs[i]]));
    return TD_OK;
}

static td_status copy_nodes(td_rewrite *self, const td_module_graph *graph, const td_id *outputs, int count,
                            td_id **ids) {
    for (int at = 0; at < graph->node_count; at++) TD_TRY(self->visit(self, &graph->nodes[at]));
    TD_ALLOCATE(*ids, count, self->scratch, self->job->error);
    for (int i = 0; i < count; i++) TD_TRY(td_translate(self, outputs[i], true, &(*ids)[i]));
    return TD_OK;
}

static td_status copy_subgraph(td_rewrite *self, const td_module_graph *graph, td_module_graph **copy) {
    td_id *outputs;
    TD_TRY(td_begin_subgraph(&self->builder));
    TD_TRY(copy_inputs(self, graph));
    TD_TRY(copy_nodes(self, graph, graph->outputs, graph->output_count, &outputs));
    return td_end_subgraph(&self->builder, outputs, graph->output_count, copy);
}

td_status td_translate_settings(td_rewrite *self, td_node *node, const td_node *from) {
    TD_TRY(td_copy_settings(&self->builder, node, from));
    for (int i = 0; i < from->late_count; i++)
        TD_TRY(td_translate(self, from->late[i].value, from->late[i].reads_contents, &node->late[i].value));
    return TD_OK;
}

td_status td_copy_node(td_rewrite *self, const td_node *node) {
    td_builder *builder = &self->builder;
    td_node copy;
    TD_TRY(td_begin_node(builder, node->kind, node->entry, node->origin, &copy));
    TD_TRY(td_translate_settings(self, &copy, node));
    TD_TRY(td_set_input_count(builder, &copy, (uint32_t)node->input_count));
    for (int i = 0; i < node->input_count; i++)
        TD_TRY(td_translate(self, node->inputs[i], td_node_reads(node, i), &copy.inputs[i]));
    for (int i = 0; i < TD_MAX_SUBGRAPHS && node->subgraphs[i]; i++)
        TD_TRY(copy_subgraph(self, node->subgraphs[i], &copy.subgraphs[i]));
    copy.output_count = node->output_count;
    TD_TRY(td_add_node(builder, &copy));
    for (int i = 0; i < node->output_count; i++) self->ids[node->first_output + i] = copy.first_output + i;
    return TD_OK;
}

td_status td_rewrite_part(td_rewrite *self, const td_id *outputs, int count, td_module **module) {
    td_id *ids;
    TD_TRY(copy_nodes(self, &self->from->graph, outputs, count, &ids));
    return td_builder_finish(&self->builder, ids, count, module);
}

td_status td_rewrite_module(td_rewrite *self, td_module **module) {
    const td_module_graph *graph = &self->from->graph;
    TD_TRY(copy_inputs(self, graph));
    return td_rewrite_part(self, graph->outputs, graph->output_count, module);
}
