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

/* The operand that the step can take as one element, or -1. */
static int scalar_operand(const td_map_plan *plan, const td_map_step *step) {
    for (int i = 0; i < 2; i++)
        if (step->loop.scalar_fns[i] && step->operands[i] < TD_MAP_MAX_INPUTS &&
            plan->sources[step->operands[i]].period == 1)
            return i;
    return -1;
}

void td_map_choose_loops(td_map_plan *plan, bool streams) {
    const td_map_step *steps = plan->program->steps;
    const int last = plan->program->step_count - 1;
    const bool is_direct = steps[last].output >= 0 && !plan->steps[last].converts;
    plan->streams = streams;
    plan->last_streams = streams && is_direct && steps[last].loop.streaming_fn &&
                         (uintptr_t)plan->outputs[steps[last].output].data % 64 == 0;
    plan->is_plain = last == 0 && is_direct && plan->last_streams == streams;
    plan->fed_inputs = 0;
    for (int s = 0; s <= last; s++) {
        const bool needs_blocks = plan->steps[s].converts || (s == last && plan->last_streams);
        const int scalar = needs_blocks ? -1 : scalar_operand(plan, &steps[s]);
        plan->steps[s].fn = scalar < 0 ? steps[s].loop.fn : steps[s].loop.scalar_fns[scalar];
        for (int i = 0; i < steps[s].arity; i++) {
            const int value = steps[s].operands[i];
            if (i == scalar || value >= TD_MAP_MAX_INPUTS) continue;
            plan->fed_inputs |= 1U << value;
            plan->is_plain &= td_source_is_dense(&plan->sources[value]);
        }
    }
}

void td_map_prepare(td_map_plan *plan, const td_map_program *program, const td_view *inputs,
                    const td_view *outputs) {
    plan->count = td_view_count(&outputs[0]);
    plan->program = program;
    plan->outputs = outputs;
    plan->block = plan_conversions(plan, inputs);
    plan_buffers(plan);
    for (int i = 0; i < program->input_count; i++) td_source_open(&plan->sources[i], &inputs[i], &outputs[0]);
    td_map_choose_loops(plan, false);
}

void td_map_run_range(const td_map_plan *plan, int64_t start, int64_t end, atomic_uint *refusals) {
    int refused = TD_VARIANT(td_block_runner, td_block_runner)->run(plan, start, end);
    if (refused < TD_MAP_MAX_STEPS) atomic_fetch_or(refusals, 1U << refused);
}
