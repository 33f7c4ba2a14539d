#include "kernels/elementwise/plan.h"

#include "kernels/elementwise/functions.h"
#include "kernels/isa.h"

static td_loop_fn *conversion(td_dtype from, td_dtype to) {
    return from == to ? NULL : td_direct_conversion(from, to);
}

/* Finds each step's conversions, and returns how many of the widest elements in use make a block. */
static int64_t plan_conversions(td_map_plan *plan, const td_view *inputs) {
    const td_map_program *program = plan->program;
    size_t sizes = 0;
    for (int i = 0; i < program->input_count; i++) sizes |= td_element_size(inputs[i].dtype);
    for (int s = 0; s < program->step_count; s++) {
        const td_map_step *step = &program->steps[s];
        td_step_plan *own = &plan->steps[s];
        *own = (td_step_plan){.convert_result = conversion(step->loop.result_dtype, step->dtype)};
        own->converts = own->convert_result;
        for (int i = 0; i < step->arity; i++) {
            int value = step->operands[i];
            td_dtype dtype = value < TD_MAP_MAX_INPUTS ? inputs[value].dtype
                                                       : program->steps[value - TD_MAP_MAX_INPUTS].dtype;
            own->convert_operand[i] = conversion(dtype, step->loop.operand_dtypes[i]);
            own->converts |= own->convert_operand[i] != NULL;
            sizes |= td_element_size(step->loop.operand_dtypes[i]);
        }
        sizes |= td_element_size(step->loop.result_dtype) | td_element_size(step->dtype);
    }
    const bool is_long = program->step_count == 1 && !plan->steps[0].converts;
    return (is_long ? TD_LONG_BLOCK_BYTES : TD_BLOCK_BYTES) >> (63 - __builtin_clzl(sizes | 1));
}

typedef struct {
    unsigned taken, placed; /* a bit per buffer, and a bit per step */
} placement;

static void place(td_map_plan *plan, placement *state, int step) {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a chain has at most 16 steps
    if (state->placed >> step & 1) return;
    plan->steps[step].buffer = __builtin_ctz(~state->taken);
    state->taken |= 1U << plan->steps[step].buffer;
    state->placed |= 1U << step;
}

/* Walks backwards, so that a result takes a buffer at its last use and frees it at its own step. A long chain
 * then alternates between two. */
static void plan_buffers(td_map_plan *plan) {
    const td_map_step *steps = plan->program->steps;
    const int step_count = plan->program->step_count;
    placement state = {0};
    for (int s = 0; s < step_count; s++)
        if (steps[s].output >= 0) place(plan, &state, s);
    plan->output_steps = state.placed;
    for (int s = step_count - 1; s >= 0; s--) {
        place(plan, &state, s);
        for (int i = 0; i < steps[s].arity; i++)
            if (steps[s].operands[i] >= TD_MAP_MAX_INPUTS)
                place(plan, &state, steps[s].operands[i] - TD_MAP_MAX_INPUTS);
        state.taken &= ~(1U << plan->steps[s].buffer);
    }
}

void td_map_prepare(td_map_plan *plan, const td_map_program *program, const td_view *inputs,
                    const td_view *outputs) {
    plan->count = td_view_count(&outputs[0]);
    plan->program = program;
    plan->outputs = outputs;
    plan->streams = plan->last_streams = plan->is_plain = false;
    plan->block = plan_conversions(plan, inputs);
    plan_buffers(plan);
    for (int i = 0; i < program->input_count; i++) td_source_open(&plan->sources[i], &inputs[i], &outputs[0]);
}

void td_map_run_range(const td_map_plan *plan, int64_t start, int64_t end, atomic_uint *refusals) {
    int refused = TD_VARIANT(td_block_runner, td_block_runner)->run(plan, start, end);
    if (refused < TD_MAP_MAX_STEPS) atomic_fetch_or(refusals, 1U << refused);
}
