#include "kernels/elementwise/blocks.h"

#include <stdalign.h>

#include "kernels/elementwise/gather.h"
#include "kernels/isa.h"

/* The slack also keeps the buffers from lying a multiple of 4 KiB apart, where loads would wait for stores.
 */
typedef struct {
    alignas(64) char bytes[TD_BLOCK_BYTES + 64];
} buffer;

typedef struct {
    cursor at;
    bool repeats; /* `bytes` holds a period and a block more, so every block is already in it */
    alignas(64) char bytes[2 * TD_BLOCK_BYTES + 64];
} feed;

static void pad_to_grain(char *bytes, int64_t count, int64_t size) {
    for (int64_t at = count * size; at < td_whole_grains(count) * size; at += GATHER_SLACK)
        memset(bytes + at, 0, GATHER_SLACK);
}

static void open_feed(feed *self, const td_source *source, int64_t start, int64_t end, int64_t block) {
    self->repeats = source->period <= block && end - start > 2 * block;
    seek(source, &self->at, self->repeats ? 0 : start);
    if (self->repeats) gather(source, &self->at, block + source->period, self->bytes);
}

/* The input's own memory where that is dense for the whole padded block, else a copy. */
static inline const void *next_block(feed *self, const td_source *source, int64_t start, int64_t count) {
    if (self->repeats) return self->bytes + start % source->period * source->size;
    const char *from = source->data + self->at.offset;
    if (source->strides[0] == source->size &&
        self->at.index[0] + td_whole_grains(count) <= source->shape[0]) {
        advance(source, &self->at, 0, count);
        return from;
    }
    if (td_source_is_dense(source)) /* and so in its last block */
        td_move_bytes(self->bytes, from, count * source->size);
    else
        gather(source, &self->at, count, self->bytes);
    pad_to_grain(self->bytes, count, source->size);
    return self->bytes;
}

static inline bool run_step(const td_map_step *step, const td_step_plan *plan, const void *const *values,
                            int64_t count, void *result, buffer converted[TD_MAP_MAX_ARITY + 1]) {
    const void *operands[TD_MAP_MAX_ARITY];
    for (int i = 0; i < step->arity; i++) {
        operands[i] = values[step->operands[i]];
        if (!plan->convert_operand[i]) continue;
        plan->convert_operand[i](count, &operands[i], converted[i].bytes, 0);
        operands[i] = converted[i].bytes;
    }
    if (!plan->convert_result) return step->loop.fn(count, operands, result, step->loop.parameter);
    void *wide = converted[TD_MAP_MAX_ARITY].bytes;
    return step->loop.fn(count, operands, wide, step->loop.parameter) &&
           plan->convert_result(count, (const void *[]){wide}, result, 0);
}

static inline char *output_at(const td_view *output, int64_t position) {
    return output->data + position * (int64_t)td_element_size(output->dtype);
}

/* An output may be an input's memory, so nothing is written to one before the last step. */
static inline int run_block(const td_map_plan *plan, const void **values, int64_t start, int64_t count,
                            buffer *results, buffer *converted) {
    const td_map_step *steps = plan->program->steps;
    const int last = plan->program->step_count - 1;
    const bool direct = !plan->streams && count % TD_LOOP_GRAIN == 0 && steps[last].output >= 0;
    for (int s = 0; s <= last; s++) {
        void *result = direct && s == last ? output_at(&plan->outputs[steps[s].output], start)
                                           : results[plan->steps[s].buffer].bytes;
        if (!run_step(&steps[s], &plan->steps[s], values, count, result, converted)) return s;
        values[TD_MAP_MAX_INPUTS + s] = result;
    }
    for (int s = 0; s <= last - direct; s++) {
        if (steps[s].output < 0) continue;
        const td_view *output = &plan->outputs[steps[s].output];
        const int64_t bytes = count * (int64_t)td_element_size(output->dtype);
        if (plan->streams)
            td_stream_bytes(output_at(output, start), values[TD_MAP_MAX_INPUTS + s], bytes);
        else
            td_move_bytes(output_at(output, start), values[TD_MAP_MAX_INPUTS + s], bytes);
    }
    return TD_MAP_MAX_STEPS;
}

static int run(const td_map_plan *plan, int64_t start, int64_t end) {
    feed feeds[TD_MAP_MAX_INPUTS];
    buffer results[TD_MAP_MAX_STEPS], converted[TD_MAP_MAX_ARITY + 1];
    const void *values[TD_MAP_MAX_INPUTS + TD_MAP_MAX_STEPS];
    const int input_count = plan->program->input_count;
    for (int i = 0; i < input_count; i++) open_feed(&feeds[i], &plan->sources[i], start, end, plan->block);

    int refused = TD_MAP_MAX_STEPS;
    for (; start < end && refused > 0; start += plan->block) {
        const int64_t count = td_min(plan->block, end - start);
        for (int i = 0; i < input_count; i++)
            values[i] = next_block(&feeds[i], &plan->sources[i], start, count);
        refused = (int)td_min(refused, run_block(plan, values, start, count, results, converted));
    }
    if (plan->streams) td_stream_finish();
    return refused;
}

const td_block_runner TD_ISA_NAME(block_runner) = {run};
