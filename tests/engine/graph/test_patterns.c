/* Each pass that replaces a pattern, alone. tests/python/test_fusion.py has more of their forms. */
#include <math.h>

#include "engine/passes/passes.h"
#include "tests/engine/graph/modules.h"

TestSuite(patterns, .init = start_engine, .fini = stop_engine, .timeout = 120);

static td_id scalar(td_dtype dtype, double value) {
    char element[8];
    td_scalar_store((td_scalar){TD_SCALAR_FLOAT, .real = value}, dtype, element);
    return constant(&(td_ndarray){{dtype, 0, (int64_t[]){0}}, element});
}

static td_id number(double value) { return scalar(TD_FLOAT64, value); }

/* So that the passes know its rank and its width. */
static td_id rows_of(td_id x) { return emit("add", IDS(x, constant(matrix(1, 40, 0.5)))); }

static void expect_pass(td_status (*pass)(td_module **, td_job *), td_id output, const char *nodes) {
    td_module *module = finish(IDS(output));
    const td_ndarray *x = matrix(40, 40, 0.25);
    const double before = run_with(module, x);
    expect_ok(pass(&module, &job));
    cr_assert_str_eq(listing(module), nodes);
    cr_assert_float_eq(run_with(module, x), before, 1e-6 * fabs(before));
    td_module_release(module);
}

Test(patterns, gelu_needs_its_own_constants) {
    for (int is_right = 0; is_right < 2; is_right++) {
        const td_id x = emit("neg", IDS(input()));
        const td_id curve =
            emit("erf", IDS(emit("div", IDS(x, number(is_right ? M_SQRT2 : (float)M_SQRT2)))));
        const td_id twice = emit("mul", IDS(emit("add", IDS(number(1), curve)), x));
        expect_pass(td_fuse_activations, emit("mul", IDS(twice, number(0.5))),
                    is_right ? "neg gelu" : "neg div erf add mul mul");
    }
}

Test(patterns, a_node_with_another_reader_stays) {
    const td_id x = input(), gate = emit("sigmoid", IDS(x));
    expect_pass(td_fuse_activations, emit("sub", IDS(emit("mul", IDS(x, gate)), gate)), "sigmoid mul sub");
}

Test(patterns, rms_norm_takes_its_scale) {
    const td_id x = rows_of(input());
    td_node mean = begin_op("reduce_mean", IDS(emit("mul", IDS(x, x))));
    *(td_ints *)td_setting(&mean, 0) = (td_ints){(int64_t[]){-1}, 1};
    *(bool *)td_setting(&mean, 1) = true;
    const td_id root = emit("sqrt", IDS(emit("add", IDS(end_op(&mean), number(0.125)))));
    expect_pass(td_fuse_norms, emit("mul", IDS(emit("div", IDS(x, root)), constant(matrix(1, 40, 3)))),
                "add rms_norm");
}

Test(patterns, attention_needs_matrices) {
    for (int is_known = 0; is_known < 2; is_known++) {
        const td_id given = input(), x = is_known ? rows_of(given) : given;
        const td_id weights = emit("softmax", IDS(emit("matmul", IDS(x, x))));
        expect_pass(td_fuse_attention, emit("matmul", IDS(weights, x)),
                    is_known ? "add attention" : "matmul softmax matmul");
    }
}

Test(patterns, of_two_products_in_a_sum_one_is_the_residual) {
    const td_id x = input(), w = constant(matrix(40, 40, 2));
    const td_id biased = emit("add", IDS(emit("matmul", IDS(x, w)), constant(matrix(1, 40, 1))));
    expect_pass(td_fuse_finishes, emit("relu", IDS(emit("add", IDS(emit("matmul", IDS(x, w)), biased)))),
                "linear linear");
}

Test(patterns, dequantized_operands_are_multiplied_as_bytes) {
    const td_id x = emit("quantize", IDS(input(), number(0.125), scalar(TD_UINT8, 7)));
    const td_id w = constant(&(td_ndarray){{TD_INT8, 2, (int64_t[]){40, 3, 0, 0}}, (char[]){-9}});
    const td_id left = emit("dequantize", IDS(x, scalar(TD_FLOAT32, 0.125), scalar(TD_UINT8, 7)));
    const td_id right = emit("dequantize", IDS(w, scalar(TD_FLOAT32, 0.5), scalar(TD_INT8, 1)));
    td_node widening = begin_op("convert", IDS(emit("matmul", IDS(left, right))));
    *(td_dtype *)td_setting(&widening, 0) = TD_FLOAT64;
    expect_pass(td_fuse_quantized, end_op(&widening), "quantize mul quantized_matmul convert");
}

Test(patterns, weights_are_dropped_unless_something_reads_them_unpacked) {
    for (int is_read = 0; is_read < 2; is_read++) {
        const td_ndarray *weights = matrix(40, 40, 2);
        const td_id w = constant(weights), y = emit("linear", IDS(input(), w));
        td_module *module = finish(IDS(is_read ? emit("add", IDS(y, w)) : y));
        expect_ok(td_pack_constants(&module, &job));
        expect_ok(td_drop_unpacked(&module, &job));
        cr_assert_eq(weights->buffer->references, 1 + (unsigned)is_read);
        cr_assert_eq(run_with(module, matrix(40, 40, 1)), 80 + 2 * is_read);
        td_module_release(module);
    }
}
