#include "engine/passes/passes.h"
#include "tests/engine/graph/modules.h"

TestSuite(passes, .init = start_engine, .fini = stop_engine, .timeout = 120);

Test(passes, capture_turns_an_input_into_a_constant) {
    const td_id a = input(), b = input();
    td_module *module = finish(IDS(emit("sub", IDS(a, b))));
    expect_ok(td_capture_inputs(&module, (const td_ndarray *[]){matrix(1, 1, 10), NULL}, &job));
    cr_assert_eq(module->graph.input_count, 1);
    cr_assert_eq(run_with(module, matrix(1, 1, 3)), 7);
    td_module_release(module);
}

Test(passes, fold_leaves_no_trace_of_what_it_computed) {
    const td_ndarray *large = matrix(500, 500, 2);
    const td_id x = input();
    td_id sum = emit("reduce_sum", IDS(constant(large)));
    for (int i = 0; i < 1000; i++) sum = emit("neg", IDS(sum));
    td_module *module = finish(IDS(emit("add", IDS(x, sum))));
    expect_ok(td_fold_constants(&module, &job));
    cr_assert_str_eq(listing(module), "add");
    cr_assert_eq(module->graph.nodes->origin, 1001);
    cr_assert_eq(module->value_count, 3);
    cr_assert_eq(large->buffer->references, 1);
    cr_assert_eq(run_with(module, matrix(1, 1, 1)), 500001);
    td_module_release(module);
}

Test(passes, a_failed_pass_leaves_the_module_as_it_was) {
    td_module *module = finish(IDS(emit("inv", IDS(constant(matrix(2, 2, 1)))))), *before = module;
    cr_assert_eq(td_fold_constants(&module, &job), TD_SINGULAR_MATRIX);
    cr_assert_eq(module, before);
    td_module_release(module);
}

Test(passes, dead_nodes_go_with_their_constants_and_checks_stay) {
    const td_ndarray *unused = matrix(100, 100, 0);
    const td_id x = input();
    emit("exp", IDS(emit("matmul", IDS(x, constant(unused)))));
    emit("expect", IDS(x));
    td_module *module = finish(IDS(emit("neg", IDS(x))));
    expect_ok(td_drop_dead_nodes(&module, &job));
    cr_assert_str_eq(listing(module), "expect neg");
    cr_assert_eq(unused->buffer->references, 1);
    td_module_release(module);
}

Test(passes, fuse_moves_a_chain_down_to_its_reader) {
    const td_id x = input();
    const td_id gate =
        emit("relu", IDS(emit("add", IDS(emit("matmul", IDS(x, x)), constant(matrix(1, 1, 1))))));
    td_module *module = finish(IDS(emit("mul", IDS(gate, emit("matmul", IDS(x, x))))));
    const td_ndarray *twos = matrix(3, 3, 2);
    cr_assert_eq(plan_with(module, twos)->memos->plan->step_count, 4);
    expect_ok(td_fuse_elementwise(&module, &job));
    cr_assert_str_eq(listing(module), "matmul matmul add relu mul");
    cr_assert_eq(plan_with(module, twos)->memos->plan->step_count, 3);
    cr_assert_eq(run_with(module, twos), 13 * 12);
    td_module_release(module);
}

/* Moving the sums would keep every product alive until the last. */
Test(passes, fuse_leaves_a_running_sum_where_it_is) {
    const td_id x = input();
    td_id sum = x;
    for (int i = 0; i < 3; i++) sum = emit("add", IDS(sum, emit("matmul", IDS(x, x))));
    td_module *module = finish(IDS(sum));
    expect_ok(td_fuse_elementwise(&module, &job));
    cr_assert_str_eq(listing(module), "matmul add matmul add matmul add");
    td_module_release(module);
}

Test(passes, pack_packs_the_right_side_alone) {
    const td_id x = input(), left = constant(matrix(64, 64, 1)), right = constant(matrix(64, 64, 2));
    td_module *module = finish(IDS(emit("matmul", IDS(emit("matmul", IDS(left, x)), right))));
    expect_ok(td_pack_constants(&module, &job));
    const td_node *nodes = module->graph.nodes;
    cr_assert_null(module->values[nodes[0].inputs[0]].constant->packed);
    cr_assert_eq(td_packer_of(module->values[nodes[1].inputs[1]].constant), &td_matrix_packer);
    cr_assert_eq(run_with(module, matrix(64, 64, 1)), 64 * 64 * 2);
    td_module_release(module);
}
