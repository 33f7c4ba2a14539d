/* The iterator: layouts, programs of several steps, aliasing and refusals. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu.h"
#include "tests/kernels/elementwise/tensors.h"
#include "tests/support/random.h"
#include "tests/support/runtime.h"

TestSuite(map, .timeout = 300);

enum { STEP = TD_MAP_MAX_INPUTS };

static td_map_step step_of(td_function function, td_dtype dtype, int a, int b, int c, int output) {
    return (td_map_step){td_function_loop(function, dtype),
                         td_function_dtype(function, dtype),
                         td_function_arity(function),
                         {a, b, c},
                         output};
}

static int run(int threads, const td_map_program *program, const td_view *inputs, const td_view *outputs) {
    td_runtime *runtime = test_runtime_new(threads);
    int refused = td_map(runtime, program, inputs, outputs);
    test_runtime_free(runtime);
    return refused;
}

/* A view that broadcasts to the shape: with fewer axes, permuted, stepped, reversed or repeated. */
static td_view random_view(td_dtype dtype, const td_view *output, uint64_t *seed, void **memory) {
    td_view view = {.dtype = dtype, .rank = output->rank};
    if (random_below(seed, 4) == 0) view.rank = (int)random_below(seed, output->rank + 1);
    const bool permuted = random_below(seed, 3) == 0, plain = random_below(seed, 3) == 0;
    int order[TD_MAX_RANK] = {0};
    for (int i = 0; i < view.rank; i++) {
        const int other = permuted ? (int)random_below(seed, i + 1) : i;
        order[i] = order[other];
        order[other] = view.rank - 1 - i;
    }
    int64_t span = 1, first = 0;
    for (int i = 0; i < view.rank; i++) {
        const int axis = order[i], kind = plain ? -1 : (int)random_below(seed, 9);
        const int64_t extent = kind == 0 ? 1 : output->shape[output->rank - view.rank + axis];
        const int64_t stride = kind == 1 ? 0 : kind == 2 ? 2 * span : kind == 3 ? span + 1 : span;
        view.shape[axis] = extent;
        view.strides[axis] = kind == 4 ? -stride : stride;
        if (kind == 4) first += (extent - 1) * stride;
        span += (extent - 1) * stride;
    }
    td_view storage = new_tensor(dtype, 1, &span);
    for (size_t i = 0; i < td_view_bytes(&storage); i++)
        storage.data[i] = (char)(random_bits(seed) & (dtype == TD_BOOL ? 1 : 0x3f));
    *memory = storage.data;
    view.data = storage.data + first * (int64_t)td_element_size(dtype);
    return view;
}

static const char *address(const td_view *view, const td_view *output, int64_t position) {
    int64_t offset = 0;
    for (int axis = output->rank - 1, own = view->rank - 1; own >= 0; axis--, own--) {
        if (view->shape[own] != 1) offset += position % output->shape[axis] * view->strides[own];
        position /= output->shape[axis];
    }
    return view->data + offset * (int64_t)td_element_size(view->dtype);
}

static void check_layouts(td_dtype dtype, int rank, const int64_t *shape, uint64_t *seed) {
    td_view output = new_tensor(dtype, rank, shape), inputs[3];
    void *memory[3];
    for (int i = 0; i < 3; i++) inputs[i] = random_view(i == 0 ? TD_BOOL : dtype, &output, seed, &memory[i]);
    const size_t size = td_element_size(dtype);
    FOR_EACH_ISA {
        const td_map_step step = step_of(TD_FN_SELECT, dtype, 0, 1, 2, 0);
        memset(output.data, 0xff, td_view_bytes(&output));
        cr_assert_eq(run(1 + (int)random_below(seed, 3), &(td_map_program){3, 1, 1, &step}, inputs, &output),
                     -1);
        for (int64_t i = 0, count = td_view_count(&output); i < count; i++) {
            const char *expected = address(&inputs[*address(&inputs[0], &output, i) ? 1 : 2], &output, i);
            if (memcmp(output.data + (size_t)i * size, expected, size) != 0)
                cr_assert_fail("%s of rank %d differs at %d of %d", td_dtype_text(dtype), rank, (int)i,
                               (int)count);
        }
    }
    for (int i = 0; i < 3; i++) free(memory[i]);
    free(output.data);
}

Test(map, any_layout_of_any_element_size) {
    static const td_dtype dtypes[] = {TD_UINT8, TD_FLOAT16, TD_FLOAT32, TD_INT64, TD_COMPLEX128};
    static const int64_t longest[] = {3, 9, 70, 5000};
    uint64_t seed = 1;
    for (int round = 0; round < 1000; round++) {
        const int rank = (int)random_below(&seed, 7);
        int64_t shape[6], room = round % 50 < 5 ? 200000 : 12000;
        for (int axis = rank - 1; axis >= 0; axis--) {
            shape[axis] = 1 + random_below(&seed, td_min(room, longest[random_below(&seed, 4)]));
            room /= shape[axis];
        }
        check_layouts(dtypes[round % TD_COUNT_OF(dtypes)], rank, shape, &seed);
    }
}

Test(map, the_highest_rank) {
    int64_t shape[TD_MAX_RANK];
    for (int axis = 0; axis < TD_MAX_RANK; axis++) shape[axis] = axis % 3 ? 1 : 2;
    for (uint64_t round = 0, seed = 2; round < 20; round++)
        check_layouts(TD_INT32, TD_MAX_RANK, shape, &seed);
}

Test(map, an_empty_output_reads_nothing) {
    const td_view empty = {NULL, TD_INT32, 2, {INT64_C(1) << 60, 0}, {1, 1}}, zero = {NULL, TD_INT32};
    cr_assert_eq(map_one(td_function_loop(TD_FN_DIV, TD_INT32), 2, (td_view[]){empty, zero}, &empty), -1);
}

/* Runs a random program fused, with its outputs overwriting its inputs, and then a step at a time. */
static void check_program(td_dtype dtype, int64_t count, uint64_t *seed) {
    static const td_function functions[] = {TD_FN_ADD, TD_FN_SUB,     TD_FN_MUL,
                                            TD_FN_NEG, TD_FN_MAXIMUM, TD_FN_SELECT};
    td_map_step steps[TD_MAP_MAX_STEPS];
    td_map_program program = {1 + (int)random_below(seed, TD_MAP_MAX_INPUTS),
                              1 + (int)random_below(seed, TD_MAP_MAX_STEPS), 0, steps};
    td_view values[STEP + TD_MAP_MAX_STEPS] = {0}, outputs[TD_MAP_MAX_STEPS];
    for (int i = 0; i < program.input_count; i++) {
        values[i] = new_tensor(dtype, random_below(seed, 4) > 0, &count); /* some are scalars */
        fill_tensor(&values[i], seed);
    }
    for (int s = 0; s < program.step_count; s++) {
        const bool kept = s == program.step_count - 1 || random_below(seed, 4) == 0;
        steps[s] = step_of(functions[random_below(seed, TD_COUNT_OF(functions))], dtype, 0, 0, 0,
                           kept ? program.output_count++ : -1);
        td_view operands[TD_MAP_MAX_ARITY];
        for (int i = 0; i < steps[s].arity; i++) {
            const int pick = (int)random_below(seed, program.input_count + s);
            steps[s].operands[i] = pick < s ? STEP + pick : pick - s;
            operands[i] = values[steps[s].operands[i]];
        }
        values[STEP + s] = new_tensor(dtype, 1, &count);
        map_one(steps[s].loop, steps[s].arity, operands, &values[STEP + s]);
    }
    for (int i = 0; i < program.output_count; i++)
        outputs[i] = i < program.input_count && values[i].rank > 0 && random_below(seed, 2)
                         ? values[i]
                         : new_tensor(dtype, 1, &count);
    cr_assert_eq(run(2, &program, values, outputs), -1);
    for (int s = 0; s < program.step_count; s++)
        for (int64_t i = 0; steps[s].output >= 0 && i < count; i++)
            if (!is_same(creall(element(&outputs[steps[s].output], i)),
                         creall(element(&values[STEP + s], i))))
                cr_assert_fail("%s: step %d differs at %d of %d", td_dtype_text(dtype), s, (int)i,
                               (int)count);
    for (int i = 0; i < program.output_count; i++)
        if (outputs[i].data != values[i].data) free(outputs[i].data);
    for (size_t i = 0; i < TD_COUNT_OF(values); i++) free(values[i].data);
}

Test(map, a_fused_program_gives_the_bits_of_its_steps) {
    static const td_dtype dtypes[] = {TD_INT8, TD_UINT64, TD_FLOAT16, TD_BFLOAT16, TD_FLOAT32};
    uint64_t seed = 3;
    FOR_EACH_ISA for (int round = 0; round < 150; round++)
        check_program(dtypes[round % TD_COUNT_OF(dtypes)],
                      1 + random_below(&seed, round < 5   ? 60000
                                              : round % 2 ? 3000
                                                          : 300),
                      &seed);
}

static bool cubic_loop(int64_t count, const void *const *operands, void *result, const double *parameters) {
    for (int64_t i = 0; i < td_whole_grains(count); i++) {
        const double x = ((const double *)operands[0])[i];
        ((double *)result)[i] = parameters[0] + x * (parameters[1] + x * (parameters[2] + x * parameters[3]));
    }
    return true;
}

Test(map, a_loop_gets_all_its_parameters) {
    const td_loop cubic = {
        cubic_loop, {TD_FLOAT64}, TD_FLOAT64, .parameters = {1, 2, 3, 4}, .nanoseconds = 1};
    for (int64_t count = 1; count < 100000; count *= 9) {
        td_view ten = {(char *)&(double){10}, TD_FLOAT64}, output = new_tensor(TD_FLOAT64, 1, &count);
        cr_assert_eq(map_one(cubic, 1, &ten, &output), -1);
        cr_assert(element(&output, 0) == 4321 && element(&output, count - 1) == 4321);
        free(output.data);
    }
}

Test(map, outputs_larger_than_the_cache) {
    td_cpu.cache_bytes = 8 << 20;
    const int64_t count = (int64_t)td_cpu.cache_bytes / 4 + 37;
    td_view inputs[] = {new_tensor(TD_INT32, 1, &count), {(char *)&(int32_t){1000}, TD_INT32}};
    td_view outputs[] = {new_tensor(TD_INT32, 1, &count), new_tensor(TD_BOOL, 1, &count)};
    for (int32_t i = 0; i < count; i++) ((int32_t *)inputs[0].data)[i] = i % 4001;
    const td_map_step steps[] = {step_of(TD_FN_SUB, TD_INT32, 0, 1, 0, 0),
                                 step_of(TD_FN_LT, TD_INT32, STEP, 1, 0, 1)};
    FOR_EACH_ISA {
        for (int i = 0; i < 2; i++) memset(outputs[i].data, 0x55, td_view_bytes(&outputs[i]));
        cr_assert_eq(run(2, &(td_map_program){2, 2, 2, steps}, inputs, outputs), -1);
        for (int32_t i = 0; i < count; i++)
            if (((int32_t *)outputs[0].data)[i] != i % 4001 - 1000 || outputs[1].data[i] != (i % 4001 < 2000))
                cr_assert_fail("differs at %d", i);
    }
    free(inputs[0].data), free(outputs[0].data), free(outputs[1].data);
}

Test(map, the_lowest_refusing_step_is_reported_wherever_it_refuses) {
    const td_map_step steps[] = {step_of(TD_FN_NEG, TD_INT32, 0, 0, 0, -1),
                                 step_of(TD_FN_DIV, TD_INT32, STEP, 0, 0, -1),
                                 step_of(TD_FN_POW, TD_INT32, STEP + 1, 0, 0, 0)};
    const td_map_program program = {1, 3, 1, steps};
    FOR_EACH_ISA for (int64_t count = 3; count < 400000; count *= 7) {
        td_view input = new_tensor(TD_INT32, 1, &count), output = new_tensor(TD_INT32, 1, &count);
        int32_t *x = (int32_t *)input.data;
        for (int64_t i = 0; i < count; i++) x[i] = 2;
        cr_assert_eq(run(2, &program, &input, &output), -1, "the padding's zeros are no divisors");
        x[0] = -1;
        cr_assert_eq(run(2, &program, &input, &output), 2);
        x[count - 1] = 0;
        cr_assert_eq(run(2, &program, &input, &output), 1);
        free(input.data), free(output.data);
    }
}

Test(map, a_transposed_input_is_reordered_into_the_output_unless_that_is_an_input) {
    const int64_t shape[] = {300, 300};
    td_view inputs[] = {new_tensor(TD_INT32, 2, shape), new_tensor(TD_INT32, 2, shape)},
            output = new_tensor(TD_INT32, 2, shape);
    for (int32_t i = 0; i < 300 * 300; i++)
        ((int32_t *)inputs[0].data)[i] = ((int32_t *)inputs[1].data)[i] = i;
    td_view_set_column_major(&inputs[0]);
    const td_map_step step = step_of(TD_FN_SUB, TD_INT32, 0, 1, 0, 0);
    td_runtime *runtime = test_runtime_new(1);
    td_map(runtime, &(td_map_program){2, 1, 1, &step}, inputs, &output);
    cr_assert_lt(test_runtime_peak(runtime), td_view_bytes(&output));
    td_map(runtime, &(td_map_program){2, 1, 1, &step}, inputs, &inputs[1]);
    for (int32_t i = 0; i < 300 * 300; i++)
        if (((int32_t *)output.data)[i] != i % 300 * 300 + i / 300 - i) cr_assert_fail("differs at %d", i);
    cr_assert_arr_eq(inputs[1].data, output.data, td_view_bytes(&output));
    test_runtime_free(runtime);
    free(inputs[0].data), free(inputs[1].data), free(output.data);
}

Test(map, a_narrower_result_of_a_transposed_input) {
    const int64_t shape[] = {37, 5, 211};
    td_view input = new_tensor(TD_INT64, 3, shape), output = new_tensor(TD_INT16, 3, shape);
    for (int64_t i = 0; i < td_view_count(&input); i++) ((int64_t *)input.data)[i] = i - 20000;
    td_view_set_column_major(&input);
    FOR_EACH_ISA {
        memset(output.data, 0, td_view_bytes(&output));
        cr_assert_eq(map_one(td_convert_loop(TD_INT64, TD_INT16), 1, &input, &output), -1);
        for (int64_t i = 0; i < td_view_count(&input); i++)
            if (((int16_t *)output.data)[i] != *(const int64_t *)address(&input, &output, i))
                cr_assert_fail("differs at %d", (int)i);
    }
    free(input.data), free(output.data);
}
