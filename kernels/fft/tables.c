/* A plan's tables. They are computed in double precision and rounded once. */
#include "kernels/fft/tables.h"

#include "kernels/fft/roots.h"
#include "kernels/fft/serial.h"

/* The limits of a plan that is made ahead, perhaps on the event loop. */
enum { LONGEST_KEPT = 1 << 15, MOST_KEPT_BYTES = 96 << 10, MOST_STACK_BYTES = 160 << 10 };

enum { TILE_ENTRIES = 1 << 14 };

typedef struct {
    char *memory; /* NULL to measure only */
    size_t used;
} table_space;

static void *reserve(table_space *space, int64_t count, size_t size) {
    void *table = space->memory ? space->memory + space->used : NULL;
    space->used += td_size_align((size_t)count * size, TD_SERIAL_ALIGNMENT);
    return table;
}

/* The plan comes first in its memory, and the tables follow. Returns the size of it all. */
static size_t lay_out(td_fft_plan *plan, char *memory) {
    const size_t size = td_element_size(plan->problem.dtype);
    const int64_t lanes = plan->smooth->lanes, height = plan->columns.length, width = plan->rows.length;
    table_space space = {memory};
    reserve(&space, 1, sizeof *plan);
    plan->columns.places = reserve(&space, height, sizeof(int32_t));
    plan->columns.roots = reserve(&space, height, size);
    plan->rows.places = reserve(&space, width, sizeof(int32_t));
    plan->rows.roots = reserve(&space, width, size);
    plan->block_twiddles = reserve(&space, td_ceil_div(width, lanes) * height, size);
    plan->lane_twiddles = reserve(&space, height * lanes, size);
    if (td_fft_is_convolution(plan)) {
        plan->chirp = reserve(&space, plan->length, size);
        plan->filter = reserve(&space, plan->smooth_length, size);
    }
    if (td_fft_is_halved(plan)) plan->real_twiddles = reserve(&space, plan->length / 2 + 1, size);
    return space.used;
}

/* The imaginary part lies `gap` parts after the real one. */
static inline void put_parts(const td_fft_plan *plan, void *table, int64_t at, int64_t gap, td_root root) {
    if (plan->problem.dtype == TD_COMPLEX64)
        ((float *)table)[at] = (float)root.re, ((float *)table)[at + gap] = (float)root.im;
    else
        ((double *)table)[at] = root.re, ((double *)table)[at + gap] = root.im;
}

static inline void put(const td_fft_plan *plan, void *table, int64_t index, td_root root) {
    put_parts(plan, table, 2 * index, 1, root);
}

static void fill_passes(const td_fft_plan *plan, const td_fft_passes *passes) {
    const int64_t length = passes->length;
    for (int64_t k = 0; 2 * k <= length; k++) {
        const td_root root = td_root_of_unity(k, length);
        put(plan, passes->roots, k, root);
        if (k > 0) put(plan, passes->roots, length - k, (td_root){root.re, -root.im});
    }
    passes->places[0] = 0;
    for (int32_t pass = 0, done = 1; pass < passes->count; done *= passes->radices[pass++]) {
        const int32_t radix = passes->radices[pass];
        for (int32_t j = done - 1; j >= 0; j--)
            for (int32_t digit = radix - 1; digit >= 0; digit--)
                passes->places[j * radix + digit] = digit * done + passes->places[j];
    }
}

typedef void table_fn(const td_fft_plan *plan, const td_roots *roots, int64_t first, int64_t end);

typedef struct {
    const td_fft_plan *plan;
    table_fn *fn;
    td_roots roots;
    int64_t count, per_tile;
} table_job;

static void fill_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const table_job *job = context;
    const int64_t first = tile * job->per_tile;
    job->fn(job->plan, &job->roots, first, td_min(first + job->per_tile, job->count));
}

/* Calls `fn` for `count` items that are `entries` each, with the roots of the given order. */
static void fill(td_runtime *runtime, const td_fft_plan *plan, table_fn *fn, int64_t order, int64_t count,
                 int64_t entries) {
    const table_job job = {plan, fn, td_borrow_roots(runtime, order), count,
                           td_ceil_div(TILE_ENTRIES, entries)};
    td_for_tiles(runtime, td_ceil_div(count, job.per_tile), 0, fill_tile, &job);
    td_give_back(runtime, job.roots.coarse);
}

static void fill_matrix_twiddles(const td_fft_plan *plan, const td_roots *roots, int64_t first, int64_t end) {
    const int64_t lanes = plan->smooth->lanes, height = plan->columns.length, width = plan->rows.length;
    for (int64_t block = 0; block * lanes < width; block++)
        for (int64_t k = first; k < end; k++)
            put(plan, plan->block_twiddles, block * height + k, td_root_at(roots, k * block * lanes));
    for (int64_t k = first; k < end; k++)
        for (int64_t lane = 0; lane < lanes; lane++)
            put_parts(plan, plan->lane_twiddles, 2 * k * lanes + lane, lanes,
                      td_root_at(roots, k * td_min(lane, width - 1)));
}

/* The filter wraps around, with zeros between its two ends. */
static void fill_chirp(const td_fft_plan *plan, const td_roots *roots, int64_t first, int64_t end) {
    const int64_t order = 2 * plan->length;
    int64_t square = (int64_t)((__int128)first * first % order);
    for (int64_t k = first; k < end; k++) {
        td_root conjugate = {0};
        if (k < plan->length) {
            const td_root root = td_root_at(roots, square);
            put(plan, plan->chirp, k, root);
            conjugate = (td_root){root.re, -root.im};
            square += 2 * k + 1;
            if (square >= order) square -= order;
        }
        put(plan, plan->filter, k, conjugate);
        if (k > 0) put(plan, plan->filter, plan->smooth_length - k, conjugate);
    }
}

static void fill_real_twiddles(const td_fft_plan *plan, const td_roots *roots, int64_t first, int64_t end) {
    for (int64_t k = first; k < end; k++) {
        const td_root root = td_root_at(roots, k);
        put(plan, plan->real_twiddles, k, (td_root){root.im, -root.re});
    }
}

static const td_fft_plan *complete(td_runtime *runtime, const td_fft_plan *factored, void *memory) {
    td_fft_plan *plan = memory;
    *plan = *factored;
    lay_out(plan, memory);
    const int64_t length = plan->length, smooth_length = plan->smooth_length, lanes = plan->smooth->lanes;
    fill_passes(plan, &plan->rows);
    if (td_fft_is_matrix(plan)) {
        fill_passes(plan, &plan->columns);
        fill(runtime, plan, fill_matrix_twiddles, smooth_length, plan->columns.length,
             plan->rows.length / lanes + lanes);
    }
    if (td_fft_is_convolution(plan)) {
        fill(runtime, plan, fill_chirp, 2 * length, smooth_length / 2 + 1, 2);
        const td_fft_rows filter = {plan->filter, 0, (int64_t)td_element_size(plan->problem.dtype)};
        plan->smooth->run(runtime, plan,
                          &(td_fft_task){filter, filter, 1, .scale = 1 / (double)smooth_length});
    }
    if (td_fft_is_halved(plan)) fill(runtime, plan, fill_real_twiddles, 2 * length, length / 2 + 1, 1);
    return plan;
}

const td_fft_plan *td_fft_borrow_plan(td_runtime *runtime, const td_fft_problem *problem) {
    td_fft_plan plan = td_fft_factor(problem);
    return complete(runtime, &plan, td_borrow(runtime, lay_out(&plan, NULL)));
}

size_t td_fft_kept_plan_bytes(const td_fft_problem *problem) {
    if (problem->n > LONGEST_KEPT) return 0;
    td_fft_plan plan = td_fft_factor(problem);
    const size_t bytes = lay_out(&plan, NULL);
    if (td_fft_is_convolution(&plan) && td_fft_smooth_work_bytes(&plan) > MOST_STACK_BYTES) return 0;
    return bytes <= MOST_KEPT_BYTES ? bytes + TD_SERIAL_ALIGNMENT : 0;
}

const td_fft_plan *td_fft_keep_plan(const td_fft_problem *problem, void *memory) {
    _Alignas(TD_SERIAL_ALIGNMENT) char stack[MOST_STACK_BYTES];
    td_serial_runtime serial = td_serial_runtime_on(stack, sizeof stack);
    const td_fft_plan plan = td_fft_factor(problem);
    return complete(&serial.runtime, &plan, (char *)memory + -(uintptr_t)memory % TD_SERIAL_ALIGNMENT);
}
