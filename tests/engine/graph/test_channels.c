#include <math.h>

#include "engine/passes/passes.h"
#include "tests/engine/graph/modules.h"

TestSuite(channels, .init = start_engine, .fini = stop_engine, .timeout = 120);

/* [a, b, c], with `value` everywhere. */
static td_id block(int64_t a, int64_t b, int64_t c, double value) {
    td_ndarray tensor = *matrix(a * b, c, value);
    tensor.layout = (td_layout){TD_FLOAT64, 3, (const int64_t[]){a, b, c, b * c, c, 1}};
    return constant(&tensor);
}

static td_id image(void) { return emit("add", IDS(input(), block(1, 3, 4, 0))); }

static void expect_folded(td_id y, const char *nodes, double first) {
    td_module *module = finish(IDS(y));
    expect_ok(td_fold_channel_scales(&module, &job));
    cr_assert_str_eq(listing(module), nodes);
    cr_assert_eq(run_with(module, matrix(1, 1, 1)), first);
    td_module_release(module);
}

Test(channels, scales_and_shifts_go_into_the_convolution) {
    td_id y = emit("conv", IDS(image(), block(4, 3, 1, 2)));
    y = emit("add", IDS(y, constant(matrix(4, 1, 1))));
    y = emit("mul", IDS(block(1, 4, 1, 10), y));
    expect_folded(emit("add", IDS(y, constant(matrix(4, 1, 5)))), "add conv", 75);
}

Test(channels, other_scales_stay) {
    const td_id across = emit("conv", IDS(image(), block(4, 3, 1, 2)));
    expect_folded(emit("mul", IDS(across, constant(matrix(1, 4, 10)))), "add conv mul", 60);
    const td_id infinite = emit("conv", IDS(image(), block(4, 3, 1, 2)));
    expect_folded(emit("mul", IDS(infinite, constant(matrix(4, 1, INFINITY)))), "add conv mul", INFINITY);
}

Test(channels, shared_weights_are_not_copied) {
    const td_id w = block(3, 3, 1, 2), y = emit("conv", IDS(emit("conv", IDS(image(), w)), w));
    expect_folded(emit("mul", IDS(y, constant(matrix(3, 1, 10)))), "add conv conv mul", 360);
}
