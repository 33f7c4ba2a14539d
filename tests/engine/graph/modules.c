#include "tests/engine/graph/modules.h"

#include <stdio.h>

#include "kernels/isa.h"

td_builder builder;
td_job job;

static td_error error;
static td_arena *arena;
static td_execution execution;
static td_ndarray tensors[16];
static int tensor_count;

void start_engine(void) {
    td_isa_active = td_isa_detect();
    td_memory_init(64 << 20);
    td_caches_init();
    td_ops_register(false);
    td_job_init(&job, &error);
    cr_assert(arena = td_arena_new(TD_NEED_TENSOR));
    expect_ok(td_builder_open(&builder, TD_NEED_TENSOR, &error));
}

void stop_engine(void) {
    td_execution_close(&execution);
    td_builder_close(&builder);
    while (tensor_count > 0) td_tensor_release(&tensors[--tensor_count]);
    td_arena_free(arena);
    td_caches_empty();
    cr_assert_eq(td_memory_now().used, 0);
}

const td_ndarray *matrix(int64_t rows, int64_t columns, double value) {
    td_ndarray *tensor = &tensors[tensor_count++];
    expect_ok(td_layout_keep(&(td_view){NULL, TD_FLOAT64, 2, {rows, columns}, {columns, 1}}, arena,
                             &tensor->layout, &error));
    cr_assert(tensor->buffer = td_buffer_new(td_layout_bytes(tensor->layout), TD_NEED_TENSOR));
    tensor->data = td_buffer_data(tensor->buffer);
    for (int64_t i = 0; i < rows * columns; i++) ((double *)tensor->data)[i] = value;
    return tensor;
}

td_id input(void) {
    td_id id;
    expect_ok(td_add_input(&builder, &id));
    return id;
}

td_id constant(const td_ndarray *tensor) {
    td_id id;
    expect_ok(td_add_constant(&builder, tensor, &id));
    return id;
}

td_node begin_op(const char *op, const td_id *inputs, int count) {
    td_node node;
    expect_ok(td_begin_node(&builder, TD_NODE_OP, td_op_find(td_text_of(op)),
                            builder.module->graph.node_count, &node));
    expect_ok(td_set_input_count(&builder, &node, (uint32_t)count));
    memcpy(node.inputs, inputs, (size_t)count * sizeof *inputs);
    return node;
}

td_id end_op(td_node *node) {
    node->output_count = 1;
    expect_ok(td_check_node(&builder, node));
    expect_ok(td_add_node(&builder, node));
    return node->first_output;
}

td_id emit(const char *op, const td_id *inputs, int count) {
    td_node node = begin_op(op, inputs, count);
    return end_op(&node);
}

td_module *finish(const td_id *outputs, int count) {
    td_module *module;
    expect_ok(td_builder_finish(&builder, outputs, count, &module));
    expect_ok(td_builder_open(&builder, TD_NEED_TENSOR, &error));
    return module;
}

const char *listing(const td_module *module) {
    static char text[256];
    text[0] = 0;
    for (int at = 0; at < module->graph.node_count; at++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s", at ? " " : "",
                 td_node_name(&module->graph.nodes[at]));
    return text;
}

td_execution *plan_with(td_module *module, const td_ndarray *x) {
    td_execution_close(&execution);
    expect_ok(td_execution_open(&execution, module, &job, arena));
    for (int i = 0; i < module->graph.input_count; i++) {
        *td_execution_input(&execution, i) = *x;
        td_tensor_retain(x);
    }
    expect_ok(td_execution_plan(&execution, TD_PLAN_ALL));
    return &execution;
}

double run_with(td_module *module, const td_ndarray *x) {
    const td_ndarray *output;
    expect_ok(td_execution_run(plan_with(module, x)));
    expect_ok(td_execution_output(&execution, 0, &output));
    return td_scalar_real(td_scalar_load(output->layout.dtype, output->data));
}
