#include "kernels/elementwise/map.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "kernels/cpu.h"
#include "kernels/elementwise/bands.h"
#include "kernels/elementwise/plan.h"
#include "kernels/elementwise/short.h"
#include "kernels/isa.h"
#include "kernels/layout/copy.h"

enum {
    TILE_NANOSECONDS = 40000,
    REORDER_FROM = 2048, /* elements; fewer stay in the cache in any order */
    LONG_RUN_BYTES = 256,
    PREFETCH_FROM = 4 << 20, /* bytes of input */
    PREFETCH_BYTES = 3072,   /* per block */
};

/* Per byte. A loop that takes no longer hardly stops loading, and the processor prefetches better for it. */
#define LOAD_NANOSECONDS 0.05

/* Whether reading it in the outputs' order would use a little of each cache line, and come back for the rest
 * much later. */
static bool is_transposed(const td_map_source *source) {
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
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it takes input_count to change
        if (plan->sources[i].data == output->data) return true;
    return false;
}

/* Replaces a source with a row-major copy, made by the blocked transpose. The copy goes into the first output
 * if it fits there; else it is borrowed, and returned. */
static void *reorder(td_runtime *runtime, const td_map_plan *plan, td_map_source *source,
                     const td_view *input) {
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

/* How much the inputs hold, without what broadcasting repeats. */
static size_t input_bytes(const td_map_plan *plan) {
    size_t bytes = 0;
    for (int i = 0; i < plan->program->input_count; i++) {
        const td_map_source *source = &plan->sources[i];
        size_t own = (size_t)source->size;
        for (int axis = 0; axis < source->rank; axis++)
            if (source->strides[axis] != 0) own *= (size_t)source->shape[axis];
        bytes += own;
    }
    return bytes;
}

static size_t output_bytes(const td_map_plan *plan) {
    size_t bytes = 0;
    for (int i = 0; i < plan->program->output_count; i++)
        bytes += (size_t)plan->count * td_element_size(plan->outputs[i].dtype);
    return bytes;
}

/* Whether the outputs would leave the cache before anybody read them. One that overwrites an input is in the
 * cache already. */
static bool should_stream(const td_map_plan *plan, size_t moved) {
    for (int i = 0; i < plan->program->output_count; i++)
        if (is_an_input(plan, &plan->outputs[i])) return false;
    return moved >= td_cpu.cache_bytes;
}

/* A core keeps only a few dozen cache misses in flight. So the requests for the inputs' next blocks are
 * spread over the steps, and the more inputs there are, the shorter the blocks. */
static void plan_prefetches(td_map_plan *plan) {
    int64_t sizes = 0;
    for (int i = 0, s = 0; i < plan->program->input_count; i++) {
        const td_map_source *source = &plan->sources[i];
        if (!td_source_is_dense(source)) continue;
        plan->steps[s++ % plan->program->step_count].prefetches |= 1U << i;
        sizes += source->size;
    }
    if (sizes > 0) plan->block = td_min(plan->block, td_max(PREFETCH_BYTES / sizes & -64, 64));
}

typedef struct {
    const td_map_plan *plan;
    int64_t tile_length;
    atomic_uint *refusals; /* a bit per step */
} tiling;

static void run_tile(const void *context, int64_t tile, __attribute__((unused)) void *scratch) {
    const tiling *self = context;
    const int64_t start = tile * self->tile_length;
    td_map_run_range(self->plan, start, td_min(start + self->tile_length, self->plan->count), self->refusals);
}

static int run_tiles(td_runtime *runtime, td_map_plan *plan, const td_view *inputs) {
    const td_map_program *program = plan->program;
    void *borrowed[TD_MAP_MAX_INPUTS];
    int borrowed_count = 0;
    double nanoseconds = 0.01;
    for (int s = 0; s < program->step_count; s++) nanoseconds += program->steps[s].loop.nanoseconds;
    for (int i = 0; i < program->input_count; i++) {
        td_map_source *source = &plan->sources[i];
        void *copy = is_transposed(source) ? reorder(runtime, plan, source, &inputs[i]) : NULL;
        if (copy) borrowed[borrowed_count++] = copy;
        if (!td_source_is_dense(source) && source->period > plan->block) nanoseconds += 0.2;
    }
    const size_t read = input_bytes(plan), moved = read + output_bytes(plan);
    td_map_choose_loops(plan, should_stream(plan, moved));
    bool computes =
        program->step_count > 1 || nanoseconds * (double)plan->count > LOAD_NANOSECONDS * (double)read;
    if (read >= PREFETCH_FROM && computes && !plan->is_plain) plan_prefetches(plan);

    const int64_t blocks = td_ceil_div(plan->count, plan->block);
    const int64_t blocks_per_tile = 1 + (int64_t)(TILE_NANOSECONDS / (nanoseconds * (double)plan->block));
    const bool is_shared =
        nanoseconds * (double)plan->count >= TD_SHARED_NANOSECONDS || moved > TD_SHARED_BYTES;
    const int64_t least_tiles = is_shared ? TD_FEWEST_SHARED_TILES : 1;
    const int64_t even_blocks =
        td_ceil_div(blocks, td_even_tiles(td_max(td_ceil_div(blocks, blocks_per_tile), least_tiles)));
    atomic_uint refusals = 0;
    const tiling tiles = {plan, even_blocks * plan->block, &refusals};
    td_for_tiles(runtime, td_ceil_div(blocks, even_blocks), 0, run_tile, &tiles);
    while (borrowed_count > 0) td_give_back(runtime, borrowed[--borrowed_count]);
    return refusals ? __builtin_ctz(refusals) : -1;
}

static __attribute__((noinline)) int run_planned(td_runtime *runtime, const td_map_program *program,
                                                 const td_view *inputs, const td_view *outputs,
                                                 int64_t count) {
    if (count >= REORDER_FROM && td_suits_bands(program, inputs, outputs))
        return td_map_bands(runtime, program, inputs, outputs);
    td_map_plan plan; /* large, and filled only as far as it is used */
    td_map_prepare(&plan, program, inputs, outputs);
    if (plan.count > plan.block) return run_tiles(runtime, &plan, inputs);
    int refused = TD_VARIANT(td_block_runner, td_block_runner)->run(&plan, 0, plan.count);
    return refused < TD_MAP_MAX_STEPS ? refused : -1;
}

int td_map(td_runtime *runtime, const td_map_program *program, const td_view *inputs,
           const td_view *outputs) {
    const int64_t count = td_view_count(outputs);
    if (count == 0 || program->step_count < 1) return -1;
    const int refused =
        count > TD_SHORT_COUNT
            ? TD_NEEDS_PLAN
            : TD_VARIANT(td_short_runner, td_short_runner)->run(program, inputs, outputs, count);
    return refused == TD_NEEDS_PLAN ? run_planned(runtime, program, inputs, outputs, count) : refused;
}
