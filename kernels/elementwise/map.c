#include "kernels/elementwise/map.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "kernels/elementwise/blocks.h"
#include "kernels/elementwise/functions.h"
#include "kernels/isa.h"
#include "kernels/layout/copy.h"
#include "kernels/layout/stream.h"

enum {
    TILE_NANOSECONDS = 40000,
    REORDER_FROM = 2048, /* elements; fewer stay in the cache in any order */
    LONG_RUN_BYTES = 256,
};

static td_loop_fn *conversion(td_dtype from, td_dtype to) {
    return from == to ? NULL : td_direct_conversion(from, to);
}

/* Finds each step's conversions, and returns the size of the widest element that any step handles. */
static size_t plan_conversions(td_map_plan *plan, const td_view *inputs) {
    const td_map_program *program = plan->program;
    size_t sizes = 0;
    for (int i = 0; i < program->input_count; i++) sizes |= td_element_size(inputs[i].dtype);
    for (int s = 0; s < program->step_count; s++) {
        const td_map_step *step = &program->steps[s];
        for (int i = 0; i < step->arity; i++) {
            int value = step->operands[i];
            td_dtype dtype = value < TD_MAP_MAX_INPUTS ? inputs[value].dtype
                                                       : program->steps[value - TD_MAP_MAX_INPUTS].dtype;
            plan->steps[s].convert_operand[i] = conversion(dtype, step->loop.operand_dtypes[i]);
            sizes |= td_element_size(step->loop.operand_dtypes[i]);
        }
        plan->steps[s].convert_result = conversion(step->loop.result_dtype, step->dtype);
        sizes |= td_element_size(step->loop.result_dtype) | td_element_size(step->dtype);
    }
    return (size_t)1 << (63 - __builtin_clzl(sizes | 1));
}

/* Walks backwards, so that a result takes a buffer at its last use and frees it at its own step. A long chain
 * then alternates between two. */
static void plan_buffers(td_map_plan *plan) {
    const td_map_program *program = plan->program;
    unsigned taken = 0, placed = 0;
    for (int s = 0; s < program->step_count; s++) {
        if (program->steps[s].output < 0) continue;
        plan->steps[s].buffer = __builtin_ctz(~taken);
        taken = taken << 1 | 1;
        placed |= 1U << s;
    }
    for (int s = program->step_count - 1; s >= 0; s--) {
        const td_map_step *step = &program->steps[s];
        for (int i = -1; i < step->arity; i++) {
            int value = i < 0 ? s : step->operands[i] - TD_MAP_MAX_INPUTS;
            if (value < 0 || placed >> value & 1) continue;
            plan->steps[value].buffer = __builtin_ctz(~taken);
            taken |= 1U << plan->steps[value].buffer;
            placed |= 1U << value;
        }
        taken &= ~(1U << plan->steps[s].buffer);
    }
}

/* Whether reading it in the outputs' order would use a little of each cache line, and come back for the rest
 * much later. */
static bool is_transposed(const td_source *source) {
    if (source->period < REORDER_FROM) return false;
    if (llabs(source->strides[0]) <= source->size && source->shape[0] * source->size >= LONG_RUN_BYTES)
        return false;
    int64_t inner = 0;
    for (int axis = 0; axis < source->rank; axis++) {
        int64_t stride = llabs(source->strides[axis]);
        if (stride == 0) continue;
        if (stride < inner) return true;
        inner = stride;
    }
    return false;
}

static bool is_an_input(const td_map_plan *plan, const td_view *output) {
    for (int i = 0; i < plan->program->input_count; i++)
        if (plan->sources[i].data == output->data) return true;
    return false;
}

/* Replaces a source with a row-major copy, made by the blocked transpose. The copy goes into the first output
 * if it fits there; else it is borrowed, and returned. */
static void *reorder(td_runtime *runtime, const td_map_plan *plan, td_source *source, const td_view *input) {
    td_view from = *input;
    for (int axis = 0; axis < from.rank; axis++)
        if (from.strides[axis] == 0) from.shape[axis] = 1;
    td_view to = from;
    td_view_set_row_major(&to);
    const td_view *output = &plan->outputs[0];
    bool fits = td_view_count(&to) == plan->count && td_element_size(output->dtype) == (size_t)source->size &&
                !is_an_input(plan, output);
    to.data = fits ? output->data : td_borrow(runtime, td_view_bytes(&to));
    td_copy(runtime, &to, &from);
    td_source_open(source, &to, output);
    return fits ? NULL : to.data;
}

/* An output that overwrites an input is in the cache already. */
static bool should_stream(const td_map_plan *plan) {
    size_t bytes = 0;
    for (int i = 0; i < plan->program->output_count; i++) {
        if (is_an_input(plan, &plan->outputs[i])) return false;
        bytes += (size_t)plan->count * td_element_size(plan->outputs[i].dtype);
    }
    return bytes >= TD_STREAM_BYTES;
}

typedef struct {
    const td_map_plan *plan;
    int64_t tile_length;
    atomic_uint *refusals; /* a bit per step */
} tiling;

static void run_tile(const void *context, int64_t tile, __attribute__((unused)) void *scratch) {
    const tiling *self = context;
    const int64_t start = tile * self->tile_length,
                  end = td_min(start + self->tile_length, self->plan->count);
    int refused = TD_VARIANT(td_block_runner, td_block_runner)->run(self->plan, start, end);
    if (refused < TD_MAP_MAX_STEPS) atomic_fetch_or(self->refusals, 1U << refused);
}

static int run_tiles(td_runtime *runtime, td_map_plan *plan, const td_view *inputs) {
    const td_map_program *program = plan->program;
    void *borrowed[TD_MAP_MAX_INPUTS];
    int borrowed_count = 0;
    double nanoseconds = 0.01;
    for (int s = 0; s < program->step_count; s++) nanoseconds += program->steps[s].loop.nanoseconds;
    for (int i = 0; i < program->input_count; i++) {
        td_source *source = &plan->sources[i];
        void *copy = is_transposed(source) ? reorder(runtime, plan, source, &inputs[i]) : NULL;
        if (copy) borrowed[borrowed_count++] = copy;
        if (!td_source_is_dense(source) && source->period > plan->block) nanoseconds += 0.2;
    }
    plan->streams = should_stream(plan);

    const int64_t blocks = td_ceil_div(plan->count, plan->block);
    const int64_t blocks_per_tile = 1 + (int64_t)(TILE_NANOSECONDS / (nanoseconds * (double)plan->block));
    const int64_t even_blocks = td_ceil_div(blocks, td_ceil_div(blocks, blocks_per_tile));
    atomic_uint refusals = 0;
    const tiling tiles = {plan, even_blocks * plan->block, &refusals};
    td_for_tiles(runtime, td_ceil_div(blocks, even_blocks), 0, run_tile, &tiles);
    while (borrowed_count > 0) td_give_back(runtime, borrowed[--borrowed_count]);
    return refusals ? __builtin_ctz(refusals) : -1;
}

int td_map(td_runtime *runtime, const td_map_program *program, const td_view *inputs,
           const td_view *outputs) {
    td_map_plan plan; /* large, and filled only as far as it is used */
    plan.count = td_view_count(&outputs[0]);
    if (plan.count == 0) return -1;
    plan.program = program;
    plan.outputs = outputs;
    plan.streams = false;
    plan.block = (int64_t)(TD_BLOCK_BYTES / plan_conversions(&plan, inputs));
    plan_buffers(&plan);
    for (int i = 0; i < program->input_count; i++) td_source_open(&plan.sources[i], &inputs[i], &outputs[0]);
    if (plan.count > plan.block) return run_tiles(runtime, &plan, inputs);
    int refused = TD_VARIANT(td_block_runner, td_block_runner)->run(&plan, 0, plan.count);
    return refused < TD_MAP_MAX_STEPS ? refused : -1;
}
