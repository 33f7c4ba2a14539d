#include "tests/engine/graph/modules.h"

TestSuite(plans, .init = start_engine, .fini = stop_engine, .timeout = 120);

static td_id reshape_to(td_id x, td_id shape) {
    td_node node = begin_op("reshape", IDS(x));
    expect_ok(td_add_late_setting(&builder, &node, (td_late_setting){shape, 0, TD_WHOLE_SETTING, true}));
    return end_op(&node);
}

Test(plans, small_intermediates_take_turns_in_the_workspace) {
    td_id y = input();
    for (int i = 0; i < 100; i++) y = emit("softmax", IDS(y));
    td_module *module = finish(IDS(y));
    const td_ndarray *x = matrix(8, 8, 5);
    const td_plan *plan = plan_with(module, x)->memos->plan;
    cr_assert_eq(plan->workspace_bytes, 2 * td_layout_bytes(x->layout));
    cr_assert_eq(plan->buffer_count, 1);
    cr_assert_eq(run_with(module, x), 0.125);
    td_module_release(module);
}

Test(plans, shape_arithmetic_takes_no_step_and_no_stage) {
    const td_id x = input();
    td_module *module = finish(IDS(reshape_to(x, emit("reduce_prod", IDS(emit("shape", IDS(x)))))));
    td_execution *execution = plan_with(module, matrix(3, 5, 0));
    const td_ndarray *output;
    cr_assert(execution->is_planned);
    cr_assert_eq(execution->memos->plan->step_count, 0);
    expect_ok(td_execution_output(execution, 0, &output));
    cr_assert_str_eq(td_layout_text(output->layout).text, "float64[15]");
    td_module_release(module);
}

Test(plans, a_setting_from_data_begins_a_stage) {
    const td_id x = input();
    const td_id count = emit("reduce_sum", IDS(emit("is_finite", IDS(x))));
    td_module *module = finish(IDS(emit("reduce_sum", IDS(reshape_to(x, count)))));
    cr_assert_eq(module->graph.stage_count, 2);
    cr_assert_eq(run_with(module, matrix(3, 5, 2)), 30);
    td_module_release(module);
}

Test(plans, each_shape_is_planned_once) {
    td_module *module = finish(IDS(emit("neg", IDS(input()))));
    const td_ndarray *wide = matrix(2, 3, 1), *tall = matrix(3, 2, 1);
    const td_plan *first = plan_with(module, wide)->memos->plan,
                  *second = plan_with(module, tall)->memos->plan;
    cr_assert_neq(first, second);
    cr_assert_eq(plan_with(module, matrix(2, 3, 9))->memos->plan, first);
    cr_assert_eq(plan_with(module, tall)->memos->plan, second);
    td_module_release(module);
}
