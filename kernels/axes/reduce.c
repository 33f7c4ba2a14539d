/* The axes are put in the order of memory and parted into the kept and the reduced. Where either has a long
 * dense run, the reducer reads the tensor in place; otherwise patches are gathered first. A tile takes some
 * outputs and some of their elements, and tiles that share outputs are merged in a fixed order. */
#include "kernels/axes/reduce.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/axes/staging.h"
#include "kernels/axes/walk.h"
#include "kernels/isa.h"
#include "kernels/vectors.h"

enum {
    MIN_ROW = 32, /* shorter runs are gathered */
    MIN_COLUMNS = 16,
    TOTALS_BYTES = 16384, /* these two share the first-level cache */
    PATCH_BYTES = 16384,
    PATCH_SIDE = 256,
    MIN_SPAN = 128, /* elements per output in a tile, below which merging would cost too much */
};

typedef struct {
    const td_reducer *reducer;
    const td_terms *terms; /* NULL for the elements themselves */
    const char *x;
    char *out;
    td_dtype dtype;
    int64_t element_size, out_size;
    td_axis_walk kept, reduced;
    bool as_rows, gathers;
    int64_t batch; /* outputs whose totals are held at once */
    int64_t tile_outputs, span,
        splits;         /* a tile takes `span` elements of each; `splits` tiles take them all */
    td_totals partials; /* with several splits: all outputs of the first, then of the second, ... */
    atomic_bool *refused;
} reduction_job;

static bool is_matrix(const reduction_job *job) { return job->kept.rank == 1 && job->reduced.rank == 1; }

/* ---- Feeding the reducer ---- */

static inline void add_patch(const reduction_job *job, td_totals totals, int64_t output,
                             const td_patch *patch) {
    if (job->terms)
        TD_VARIANT(td_term_adder, td_term_adder)
            ->add(&(td_term_source){job->terms, job->reducer, job->dtype, job->as_rows, output}, totals,
                  patch);
    else
        (job->as_rows ? job->reducer->add_rows : job->reducer->add_columns)(totals, patch);
}

TD_INLINE void gather_sized(char *to, const char *x, size_t size, const int64_t *outer, int64_t outer_count,
                            const int64_t *inner, int64_t inner_count) {
    for (int64_t i = 0; i < outer_count; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.*): td_cursor_list has filled both lists
        const char *from = x + outer[i] * (int64_t)size;
#pragma GCC unroll 4
        for (int64_t j = 0; j < inner_count; j++, to += size)
            memcpy(to, from + inner[j] * (int64_t)size, size);
    }
}

static void gather(char *to, const char *x, int64_t size, const int64_t *outer, int64_t outer_count,
                   const int64_t *inner, int64_t inner_count) {
    switch (size) {
    case 1: gather_sized(to, x, 1, outer, outer_count, inner, inner_count); break;
    case 2: gather_sized(to, x, 2, outer, outer_count, inner, inner_count); break;
    case 4: gather_sized(to, x, 4, outer, outer_count, inner, inner_count); break;
    case 8: gather_sized(to, x, 8, outer, outer_count, inner, inner_count); break;
    default: gather_sized(to, x, 16, outer, outer_count, inner, inner_count); break;
    }
}

/* The arguments of all three: `outputs` outputs from `output` on take their elements from `first` up to
 * `end`. */
static void add_gathered(const reduction_job *job, td_totals totals, int64_t output, int64_t outputs,
                         int64_t first, int64_t end) {
    _Alignas(64) char block[PATCH_BYTES];
    int64_t kept[PATCH_SIDE], reduced[PATCH_SIDE];
    td_axis_cursor cursor;
    td_cursor_seek(&cursor, &job->kept, output);
    td_cursor_list(&cursor, &job->kept, outputs, kept);
    td_cursor_seek(&cursor, &job->reduced, first);
    int64_t most = td_min(PATCH_SIDE, PATCH_BYTES / (outputs * job->element_size));
    for (td_patch patch = {.x = block, .outputs = outputs, .first = first}; patch.first < end;
         patch.first += most) {
        patch.count = td_min(most, end - patch.first);
        const char *x = job->x; /* along a single axis, the first patch's offsets serve them all */
        if (job->reduced.rank == 1 && patch.first > first)
            x += (patch.first - first) * job->reduced.strides[0] * job->element_size;
        else
            td_cursor_list(&cursor, &job->reduced, patch.count, reduced);
        patch.stride = job->as_rows ? patch.count : outputs;
        if (job->as_rows)
            gather(block, x, job->element_size, kept, outputs, reduced, patch.count);
        else
            gather(block, x, job->element_size, reduced, patch.count, kept, outputs);
        add_patch(job, totals, output, &patch);
    }
}

/* With one axis on each side a patch is a matrix, which a copy transposes with vectors. */
static void add_copied(const reduction_job *job, td_totals totals, int64_t output, int64_t outputs,
                       int64_t first, int64_t end) {
    _Alignas(64) char block[PATCH_BYTES];
    const int kept = !job->as_rows, reduced = job->as_rows;
    td_view from = {.dtype = job->dtype, .rank = 2};
    from.shape[kept] = outputs;
    from.strides[kept] = job->kept.strides[0];
    from.strides[reduced] = job->reduced.strides[0];
    const int64_t room = PATCH_BYTES / (outputs * job->element_size), most = room > 64 ? room & -64 : room;
    for (td_patch patch = {.x = block, .outputs = outputs, .first = first}; patch.first < end;
         patch.first += most) {
        from.shape[reduced] = patch.count = td_min(most, end - patch.first);
        from.data = (char *)job->x +
                    (output * from.strides[kept] + patch.first * from.strides[reduced]) * job->element_size;
        patch.stride = from.shape[1];
        td_copy_serial(&(td_view){block, job->dtype, 2, {from.shape[0], patch.stride}, {patch.stride, 1}},
                       &from);
        add_patch(job, totals, output, &patch);
    }
}

static void add_in_place(const reduction_job *job, td_totals totals, int64_t output, int64_t outputs,
                         int64_t first, int64_t end) {
    td_axis_cursor kept, reduced;
    td_patch patch = {.stride = job->as_rows ? job->kept.strides[0] : job->reduced.strides[0]};
    td_cursor_seek(&reduced, &job->reduced, first);
    for (patch.first = first; patch.first < end; patch.first += patch.count) {
        patch.count = td_cursor_run(&reduced, &job->reduced, end - patch.first);
        td_cursor_seek(&kept, &job->kept, output);
        for (int64_t done = 0; done < outputs; done += patch.outputs) {
            patch.outputs = td_cursor_run(&kept, &job->kept, outputs - done);
            patch.x = job->x + (kept.offset + reduced.offset) * job->element_size;
            add_patch(job, td_totals_from(job->reducer, totals, done), output + done, &patch);
            td_cursor_advance(&kept, &job->kept, patch.outputs);
        }
        td_cursor_advance(&reduced, &job->reduced, patch.count);
    }
}

/* ---- Tiles ---- */

static void finish(const reduction_job *job, td_totals totals, int64_t output, int64_t outputs) {
    if (!job->reducer->finish(totals, outputs, job->reduced.count, job->out + output * job->out_size))
        atomic_store_explicit(job->refused, true, memory_order_relaxed);
}

static td_totals partials_of(const reduction_job *job, int64_t split, int64_t output) {
    return td_totals_from(job->reducer, job->partials, split * job->kept.count + output);
}

static void reduce_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const reduction_job *job = context;
    _Alignas(64) char memory[TOTALS_BYTES];
    td_totals totals = td_totals_in(job->reducer, memory, job->batch);
    int64_t split = tile % job->splits, first = split * job->span,
            end = td_min(first + job->span, job->reduced.count);
    int64_t output = tile / job->splits * job->tile_outputs;
    for (int64_t last = td_min(output + job->tile_outputs, job->kept.count); output < last;
         output += job->batch) {
        int64_t outputs = td_min(job->batch, last - output);
        job->reducer->start(totals, outputs);
        const bool copies = is_matrix(job) && outputs * (end - first) > PATCH_SIDE;
        if (first < end)
            (!job->gathers ? add_in_place
             : copies      ? add_copied
                           : add_gathered)(job, totals, output, outputs, first, end);
        if (job->splits == 1)
            finish(job, totals, output, outputs);
        else
            td_totals_copy(job->reducer, partials_of(job, split, output), totals, outputs);
    }
}

static int64_t outputs_per_merge(const reduction_job *job) { return td_max((1 << 17) / job->splits, 64); }

static void merge_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const reduction_job *job = context;
    int64_t output = tile * outputs_per_merge(job),
            outputs = td_min(outputs_per_merge(job), job->kept.count - output);
    for (int64_t split = 1; split < job->splits; split++)
        job->reducer->merge(partials_of(job, 0, output), partials_of(job, split, output), outputs);
    finish(job, partials_of(job, 0, output), output, outputs);
}

/* ---- Planning ---- */

/* A broadcast axis is the slowest. */
static uint64_t memory_rank(int64_t stride) { return (uint64_t)llabs(stride) - 1; }

/* Fills the walks, and makes `target` the outputs as the kept walk meets them. With `in_order`, the reduced
 * axes keep their order and direction. */
static void part_axes(reduction_job *job, const td_view *x, uint32_t axes, bool in_order, td_view *target) {
    int order[TD_MAX_RANK], count = 0;
    int64_t out_strides[TD_MAX_RANK], out_stride = 1;
    td_walk_start(&job->kept);
    td_walk_start(&job->reduced);
    target->rank = 0;
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        if (x->shape[axis] == 1) continue;
        if (!(axes >> axis & 1)) {
            out_strides[axis] = out_stride;
            out_stride *= x->shape[axis];
            target->rank++;
        } else if (in_order) {
            td_walk_append(&job->reduced, x->shape[axis], x->strides[axis]);
            continue;
        }
        int place = count++;
        for (; place > 0 && memory_rank(x->strides[order[place - 1]]) > memory_rank(x->strides[axis]);
             place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
    bool is_empty = td_view_count(x) == 0;
    for (int i = 0, place = target->rank - 1; i < count; i++) {
        int axis = order[i];
        int64_t extent = x->shape[axis], stride = x->strides[axis];
        bool flips = stride < 0 && !is_empty;
        if (flips) job->x += (extent - 1) * stride * job->element_size;
        td_walk_append(axes >> axis & 1 ? &job->reduced : &job->kept, extent, llabs(stride));
        if (axes >> axis & 1) continue;
        if (flips) target->data += (extent - 1) * out_strides[axis] * job->out_size;
        target->shape[place] = extent;
        target->strides[place--] = flips ? -out_strides[axis] : out_strides[axis];
    }
}

static bool has_run(const td_axis_walk *walk, int64_t length) {
    return walk->strides[0] == 1 && walk->extents[0] >= length;
}

/* Sets how patches are read, and returns the fewest outputs that a tile should take to read memory well. */
static int64_t choose_patches(reduction_job *job) {
    const td_axis_walk *kept = &job->kept, *reduced = &job->reduced;
    job->batch = TOTALS_BYTES / (job->reducer->value_size + job->reducer->extra_size) / 64 * 64;
    job->as_rows = has_run(reduced, kept->count == 1 && reduced->rank == 1 ? 1 : MIN_ROW);
    job->gathers = !job->as_rows && !has_run(kept, MIN_COLUMNS);
    if (job->as_rows)
        return reduced->rank == 1 ? 1 : td_min(td_ceil_div(2048, td_max(reduced->extents[0], 1)), job->batch);
    if (!job->gathers) return job->batch;

    bool reduces_fastest = memory_rank(reduced->strides[0]) < memory_rank(kept->strides[0]);
    job->as_rows = reduced->count >= MIN_ROW && (reduces_fastest || kept->count < MIN_COLUMNS);
    if (job->as_rows) return job->batch = MIN_COLUMNS;
    const int64_t rows = is_matrix(job) ? td_min(td_max(reduced->count, 1), 8) : 8;
    return job->batch =
               td_min(is_matrix(job) ? job->batch : PATCH_SIDE, PATCH_BYTES / rows / job->element_size & -64);
}

/* A job that is worth sharing has two tiles or more, a large one has 32, and a huge one has more. */
static void choose_tiles(reduction_job *job, int64_t fewest_outputs) {
    int64_t outputs = job->kept.count, count = td_max(job->reduced.count, 1);
    double nanoseconds = job->reducer->nanoseconds + (job->gathers ? 0.5 : 0) +
                         (!job->terms                         ? 0
                          : job->terms->kind == TD_TERM_POWER ? 4
                                                              : 0.2);
    const int64_t worth_sharing = (int64_t)(TD_SHARED_NANOSECONDS / nanoseconds);
    int64_t elements =
        td_min(td_max(outputs * count / 32, worth_sharing), td_min(1 << 21, 128 * worth_sharing));
    if (outputs * count > worth_sharing) elements = td_min(elements, outputs * count / 2);
    int64_t group = td_ceil_div(outputs, td_ceil_div(outputs, fewest_outputs));
    job->splits = td_max(count / td_max(elements / group, MIN_SPAN), 1);
    job->span = td_ceil_div(count, job->splits);
    if (job->splits > 1 && job->as_rows) { /* vectors that straddle cache lines load at half the rate */
        job->span = td_ceil_div(job->span, 64) * 64;
        job->splits = td_ceil_div(count, job->span);
    }
    const int64_t groups = td_ceil_div(outputs, group),
                  tiles = td_ceil_div(groups, td_max(elements / job->span / group, 1));
    job->tile_outputs = td_ceil_div(groups, td_even_tiles(tiles)) * group;
}

static void run_tiles(td_runtime *runtime, reduction_job *job) {
    int64_t tiles = td_ceil_div(job->kept.count, job->tile_outputs) * job->splits;
    if (job->splits == 1) {
        td_for_tiles(runtime, tiles, 0, reduce_tile, job);
        return;
    }
    int64_t partials = job->splits * job->kept.count;
    job->partials =
        td_totals_in(job->reducer, td_borrow(runtime, td_totals_bytes(job->reducer, partials)), partials);
    td_for_tiles(runtime, tiles, 0, reduce_tile, job);
    td_for_tiles(runtime, td_ceil_div(job->kept.count, outputs_per_merge(job)), 0, merge_tile, job);
    td_give_back(runtime, job->partials.value);
}

/* For a small matrix that can be read in place, choosing tiles would take longer than the arithmetic. False
 * if it is not one, or if an answer is missing. */
static bool reduces_at_once(reduction_job *job) {
    enum { MOST_OUTPUTS = 64, MOST_ELEMENTS = 2048 };
    const td_axis_walk *kept = &job->kept, *reduced = &job->reduced;
    if (!is_matrix(job) || kept->count > MOST_OUTPUTS || reduced->count == 0 ||
        kept->count * reduced->count > MOST_ELEMENTS)
        return false;
    job->as_rows = has_run(reduced, kept->count == 1 ? 1 : MIN_ROW);
    if (!job->as_rows && !has_run(kept, MIN_COLUMNS)) return false;
    _Alignas(64) char memory[MOST_OUTPUTS * 32];
    const td_totals totals = td_totals_in(job->reducer, memory, MOST_OUTPUTS);
    job->reducer->start(totals, kept->count);
    add_patch(job, totals, 0,
              &(td_patch){job->x, kept->count, reduced->count, (job->as_rows ? kept : reduced)->strides[0]});
    return job->reducer->finish(totals, kept->count, reduced->count, job->out);
}

static bool run_passes(td_runtime *runtime, reduction_job *job, const td_reducer *reducer, char *out) {
    atomic_bool refused;
    job->reducer = reducer, job->out = out;
    if (reduces_at_once(job)) return true;
    job->refused = &refused;
    choose_tiles(job, choose_patches(job));
    do {
        atomic_init(&refused, false);
        run_tiles(runtime, job);
    } while (refused && (job->reducer = job->reducer->second_pass));
    job->refused = NULL;
    return !refused;
}

static void start_job(reduction_job *job, const td_view *x, td_view *target, td_dtype dtype, void *out) {
    target->data = out;
    target->dtype = dtype;
    job->terms = NULL;
    job->x = x->data;
    job->dtype = x->dtype;
    job->element_size = (int64_t)td_element_size(x->dtype);
    job->out_size = (int64_t)td_element_size(dtype);
}

bool td_reduce(td_runtime *runtime, td_reduction reduction, const td_view *x, uint32_t axes, void *out) {
    td_view target, dense;
    bool in_order = reduction == TD_REDUCE_ARGMAX || reduction == TD_REDUCE_ARGMIN;
    if (in_order && __builtin_popcount(axes) > 1) {
        dense = td_dense(runtime, x);
        x = &dense;
    }
    reduction_job job;
    start_job(&job, x, &target, td_reduction_dtype(reduction, x->dtype), out);
    part_axes(&job, x, axes, in_order, &target);
    const bool has_answers =
        run_passes(runtime, &job, td_reducer_for(reduction, x->dtype), td_stage(runtime, &target));
    td_deliver(runtime, &target, job.out);
    return has_answers;
}

void td_reduce_terms(td_runtime *runtime, td_reduction reduction, const td_terms *terms, const td_view *x,
                     uint32_t axes, double *out) {
    td_view target;
    reduction_job job;
    start_job(&job, x, &target, td_terms_dtype(terms, x->dtype), out);
    part_axes(&job, x, axes, false, &target);
    const bool changes_nothing =
        terms->kind == TD_TERM_VALUE && !terms->scales && !terms->centres && target.dtype == x->dtype;
    if (!changes_nothing) job.terms = terms;
    run_passes(runtime, &job, td_reducer_for(reduction, target.dtype), (char *)out);
}

td_view td_reduction_target(const td_view *x, uint32_t axes, td_dtype dtype, void *out) {
    td_view target;
    reduction_job job;
    start_job(&job, x, &target, dtype, out);
    part_axes(&job, x, axes, false, &target);
    return target;
}
