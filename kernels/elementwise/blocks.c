#include "kernels/elementwise/blocks.h"

#include <stdalign.h>

#include "kernels/elementwise/gather.h"
#include "kernels/elementwise/prefetch.h"
#include "kernels/layout/stream.h"

/* The slack also keeps the buffers from lying a multiple of 4 KiB apart, where loads would wait for stores.
 */
typedef struct {
    alignas(64) char bytes[TD_BLOCK_BYTES + 64];
} buffer;

typedef enum {
    FEED_DENSE,   /* read in place, but for a last block that needs padding */
    FEED_REPEATS, /* `bytes` holds a period and a block more, so every block is already in it */
    FEED_STRIDED, /* read in place while a row lasts, and gathered otherwise */
} feed_kind;

typedef struct {
    feed_kind kind;
    source_cursor at;
    alignas(64) char bytes[2 * TD_LONG_BLOCK_BYTES + GATHER_SLACK];
} feed;

static void open_feed(feed *self, const td_map_source *source, int64_t start, int64_t end, int64_t block) {
    if (td_source_is_dense(source)) {
        self->kind = FEED_DENSE;
    } else if (source->period <= block && end - start > 2 * block) {
        self->kind = FEED_REPEATS;
        seek(source, &self->at, 0);
        TD_ISA_NAME(gather_source)(source, &self->at, block + source->period, self->bytes);
    } else {
        self->kind = FEED_STRIDED;
        seek(source, &self->at, start);
    }
}

/* The padding is zeroed, because stale bytes could send a loop down a slow path. */
static __attribute__((noinline)) const void *copy_block(feed *self, const td_map_source *source,
                                                        int64_t start, int64_t count) {
    const int64_t bytes = count * source->size, padded = td_whole_grains(count) * source->size;
    if (self->kind == FEED_DENSE)
        td_move_bytes(self->bytes, source->data + start * source->size, bytes);
    else
        TD_ISA_NAME(gather_source)(source, &self->at, count, self->bytes);
    fill_lines(self->bytes + bytes, (td_u64v){0}, padded - bytes);
    return self->bytes;
}

static inline const void *next_block(feed *self, const td_map_source *source, int64_t start, int64_t count) {
    if (self->kind == FEED_DENSE) {
        if (count % TD_LOOP_GRAIN == 0) return source->data + start * source->size;
    } else if (self->kind == FEED_REPEATS) {
        return self->bytes + (source->period == 1 ? 0 : start % source->period * source->size);
    } else if (source->strides[0] == source->size &&
               self->at.index[0] + td_whole_grains(count) <= source->shape[0]) {
        const char *from = source->data + self->at.offset;
        advance(source, &self->at, 0, count);
        return from;
    }
    return copy_block(self, source, start, count);
}

/* One thread's state while it works through a range. */
typedef struct {
    const void *values[TD_MAP_MAX_INPUTS + TD_MAP_MAX_STEPS]; /* the block of each input and step */
    union {
        buffer results[TD_MAP_MAX_STEPS];
        char long_result[TD_LONG_BLOCK_BYTES];
    };
    buffer converted[TD_MAP_MAX_ARITY + 1];
    feed feeds[TD_MAP_MAX_INPUTS];
} workspace;

static __attribute__((noinline)) bool run_converted(const td_map_step *step, const td_step_plan *plan,
                                                    workspace *work, int64_t count, const void **operands,
                                                    void *result) {
    for (int i = 0; i < step->arity; i++) {
        if (!plan->convert_operand[i]) continue;
        plan->convert_operand[i](count, &operands[i], work->converted[i].bytes, NULL);
        operands[i] = work->converted[i].bytes;
    }
    if (!plan->convert_result) return step->loop.fn(count, operands, result, step->loop.parameters);
    void *wide = work->converted[TD_MAP_MAX_ARITY].bytes;
    return step->loop.fn(count, operands, wide, step->loop.parameters) &&
           plan->convert_result(count, (const void *[]){wide}, result, NULL);
}

static inline bool run_step(const td_map_step *step, const td_step_plan *plan, workspace *work, int64_t count,
                            void *result, bool streams) {
    const void *operands[TD_MAP_MAX_ARITY] = {work->values[step->operands[0]]};
    if (step->arity > 1) operands[1] = work->values[step->operands[1]];
    if (step->arity > 2) operands[2] = work->values[step->operands[2]];
    if (plan->converts) return run_converted(step, plan, work, count, operands, result);
    return (streams ? step->loop.streaming_fn : plan->fn)(count, operands, result, step->loop.parameters);
}

static inline char *output_at(const td_view *output, int64_t position) {
    return output->data + position * (int64_t)td_element_size(output->dtype);
}

/* An output may be an input's memory, so nothing is written to one before the last step. */
static inline int run_block(const td_map_plan *plan, workspace *work, int64_t start, int64_t count) {
    const td_map_step *steps = plan->program->steps;
    const int last = plan->program->step_count - 1;
    const bool direct =
        (!plan->streams || plan->last_streams) && count % TD_LOOP_GRAIN == 0 && steps[last].output >= 0;
    for (int s = 0; s <= last; s++) {
        void *result = direct && s == last ? output_at(&plan->outputs[steps[s].output], start)
                       : last == 0         ? work->long_result
                                           : work->results[plan->steps[s].buffer].bytes;
        if (!run_step(&steps[s], &plan->steps[s], work, count, result, direct && s == last && plan->streams))
            return s;
        work->values[TD_MAP_MAX_INPUTS + s] = result;
        for (unsigned inputs = plan->steps[s].prefetches; inputs; inputs &= inputs - 1) {
            const int i = __builtin_ctz(inputs);
            const int64_t bytes = count * plan->sources[i].size;
            td_prefetch(work->values[i], bytes, bytes);
        }
    }
    for (unsigned left = plan->output_steps & ~((unsigned)direct << last); left; left &= left - 1) {
        const int s = __builtin_ctz(left);
        const td_view *output = &plan->outputs[steps[s].output];
        const int64_t bytes = count * (int64_t)td_element_size(output->dtype);
        if (plan->streams)
            td_stream_bytes(output_at(output, start), work->values[TD_MAP_MAX_INPUTS + s], bytes);
        else
            td_move_bytes(output_at(output, start), work->values[TD_MAP_MAX_INPUTS + s], bytes);
    }
    return TD_MAP_MAX_STEPS;
}

static int run(const td_map_plan *plan, int64_t start, int64_t end) {
    workspace work;
    for (int i = 0; i < plan->program->input_count; i++) {
        work.values[i] = plan->sources[i].data;
        if (plan->fed_inputs >> i & 1) open_feed(&work.feeds[i], &plan->sources[i], start, end, plan->block);
    }

    int refused = TD_MAP_MAX_STEPS;
    for (int64_t count; start < end && refused > 0; start += count) {
        count = td_min(plan->block, end - start);
        if (plan->is_plain) count = end - start;
        if (count > TD_LOOP_GRAIN) count &= -TD_LOOP_GRAIN; /* only the last grain is copied and padded */
        for (unsigned left = plan->fed_inputs; left; left &= left - 1) {
            const int i = __builtin_ctz(left);
            work.values[i] = next_block(&work.feeds[i], &plan->sources[i], start, count);
        }
        refused = (int)td_min(refused, run_block(plan, &work, start, count));
    }
    if (plan->streams) td_stream_finish();
    return refused;
}

const td_block_runner TD_ISA_NAME(block_runner) = {run};
