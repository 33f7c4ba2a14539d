/* Transforms of a smooth length. Every lane holds a transform of its own: a row of the batch, or a
 * column and then a row of one matrix. The inverse is the forward transform with the two parts exchanged on
 * the way in and on the way out. */
#include "kernels/fft/butterflies.h"

enum { CACHED_POINTS = (32 << 10) / sizeof(point), TILE_POINTS = (128 << 10) / sizeof(point) };

/* Joins each `radix` transforms of length `done` into one, in all of `count` points. */
TD_INLINE void join_by(int radix, const td_fft_passes *passes, point *points, int64_t count, int64_t done) {
    const part *roots = passes->roots;
    const int64_t radix_stride = 2 * (passes->length / radix), stride = radix_stride / done;
    for (point *group = points; group < points + count; group += radix * done) {
        for (int64_t k = 0; k < done; k++) {
            point x[TD_FFT_LARGEST_RADIX];
            for (int j = 0; j < radix; j++) x[j] = group[k + j * done];
            if (k > 0)
                for (int j = 1; j < radix; j++) x[j] = times(x[j], broadcast(roots + j * k * stride));
            butterfly(x, radix, roots, radix_stride);
            for (int j = 0; j < radix; j++) group[k + j * done] = x[j];
        }
    }
}

static void join(int radix, const td_fft_passes *passes, point *points, int64_t count, int64_t done) {
    switch (radix) {
    case 2: join_by(2, passes, points, count, done); break;
    case 3: join_by(3, passes, points, count, done); break;
    case 4: join_by(4, passes, points, count, done); break;
    case 5: join_by(5, passes, points, count, done); break;
    case 7: join_by(7, passes, points, count, done); break;
    case 8: join_by(8, passes, points, count, done); break;
    default: join_by(radix | 1, passes, points, count, done);
    }
}

/* The first `pass_count` passes. Depth first, so that most of them find their points in the nearest cache. */
static void run_passes(const td_fft_passes *passes, int pass_count, point *points, int64_t count) {
    int pass = 0;
    int64_t done = 1;
    if (count > CACHED_POINTS) {
        pass = pass_count - 1;
        done = count / passes->radices[pass];
        for (int64_t at = 0; at < count; at += done) run_passes(passes, pass, points + at, done);
    }
    for (; pass < pass_count; done *= passes->radices[pass++])
        join(passes->radices[pass], passes, points, count, done);
}

static void transform(const td_fft_passes *passes, point *points) {
    run_passes(passes, passes->count, points, passes->length);
}

TD_INLINE vector *part_of(point *x, int which) { return which ? &x->im : &x->re; }

/* Takes `count` transforms that lie side by side, with `stride` bytes from one point to the next. */
static void load_adjacent(const td_fft_passes *passes, point *points, const char *from, int64_t stride,
                          int64_t count, bool swaps) {
    for (int64_t j = 0; j < passes->length; j++) {
        const point x = load_point((const part *)(from + j * stride), count);
        *part_of(&points[passes->places[j]], swaps) = x.re;
        *part_of(&points[passes->places[j]], !swaps) = x.im;
    }
}

static void store_adjacent(const td_fft_task *task, point *points, int64_t length, char *to, int64_t stride,
                           int64_t count) {
    const bool swaps = task->is_inverse;
    const part scale = (part)task->scale;
    for (int64_t k = 0; k < length; k++) {
        const point x = {*part_of(&points[k], swaps), *part_of(&points[k], !swaps)};
        store_point((part *)(to + k * stride), count, scaled(x, scale));
    }
}

typedef struct {
    const td_fft_plan *plan;
    const td_fft_task *task;
    point *matrix;    /* for each vector of its rows, their points */
    int64_t per_tile; /* vectors of columns, or of rows */
} smooth_job;

/* ---- A short row in each lane ---- */

/* Transposing a square of parts also separates the real ones from the imaginary ones. */
TD_INLINE void load_square(const td_fft_task *task, const int32_t *places, point *points, int64_t at,
                           int64_t parts, bool is_real) {
    vector square[LANES];
    const char *row = task->in.data;
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++) {
        square[lane] = load_parts((const part *)row + at, parts);
        if (lane + 1 < task->count) row += task->in.row_stride;
    }
    transpose(square);
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++) {
        if (i >= parts) break;
        if (is_real)
            points[places[at + i]] = (point){square[i]};
        else
            *part_of(&points[places[at / 2 + i / 2]], i % 2 != task->is_inverse) = square[i];
    }
}

TD_INLINE void store_square(const td_fft_task *task, point *points, int64_t at, int64_t parts, bool is_real) {
    vector square[LANES];
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++) {
        const int i = lane < parts ? lane : 0;
        square[lane] =
            is_real ? points[at + i].im : *part_of(&points[at / 2 + i / 2], i % 2 != task->is_inverse);
        square[lane] *= (part)task->scale;
    }
    transpose(square);
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++)
        if (lane < task->count)
            store_parts((part *)(task->out.data + lane * task->out.row_stride) + at, parts, square[lane]);
}

/* Dense rows of `length` real or complex numbers. */
static void load_rows(td_fft_task task, const int32_t *places, point *points, int64_t length, bool is_real) {
    const int64_t parts = is_real ? length : 2 * length, whole = parts / LANES * LANES;
    for (int64_t at = 0; at < whole; at += LANES) load_square(&task, places, points, at, LANES, is_real);
    if (whole < parts) load_square(&task, places, points, whole, parts - whole, is_real);
}

static void store_rows(td_fft_task task, point *points, int64_t length, bool is_real) {
    const int64_t parts = is_real ? length : 2 * length, whole = parts / LANES * LANES;
    for (int64_t at = 0; at < whole; at += LANES) store_square(&task, points, at, LANES, is_real);
    if (whole < parts) store_square(&task, points, whole, parts - whole, is_real);
}

static void transform_complex_rows(const void *context, int64_t tile, void *points) {
    (void)tile;
    const td_fft_task *task = ((const smooth_job *)context)->task;
    const td_fft_passes *passes = &((const smooth_job *)context)->plan->rows;
    if (task->in.stride == sizeof(elem))
        load_rows(*task, passes->places, points, passes->length, false);
    else
        load_adjacent(passes, points, task->in.data, task->in.stride, task->count, task->is_inverse);
    transform(passes, points);
    if (task->out.stride == sizeof(elem))
        store_rows(*task, points, passes->length, false);
    else
        store_adjacent(task, points, passes->length, task->out.data, task->out.stride, task->count);
}

/* A real signal as a complex one. In an inverse the parts are exchanged, so `re` is the imaginary one. */
static void transform_real_rows(const void *context, int64_t tile, void *scratch) {
    (void)tile;
    const td_fft_task *task = ((const smooth_job *)context)->task;
    const td_fft_passes *passes = &((const smooth_job *)context)->plan->rows;
    const int32_t *places = passes->places;
    const int64_t n = passes->length, other_real_term = n % 2 ? 0 : n / 2;
    point *points = scratch;
    if (task->is_inverse) {
        load_rows(*task, places, points, n / 2 + 1, false);
        points[0].re = points[places[other_real_term]].re = (vector){0};
        for (int64_t k = 1; 2 * k < n; k++)
            points[places[n - k]] = (point){-points[places[k]].re, points[places[k]].im};
        transform(passes, points);
        store_rows(*task, points, n, true);
    } else {
        load_rows(*task, places, points, n, true);
        transform(passes, points);
        points[0].im = points[other_real_term].im = (vector){0};
        store_rows(*task, points, n / 2 + 1, false);
    }
}

/* ---- One row as a matrix ---- */

TD_INLINE void turn_square(point *to, const int32_t *places, point *from, int64_t rows, int64_t columns) {
#pragma GCC unroll 2
    for (int which = 0; which < 2; which++) {
        vector square[LANES];
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++) square[i] = *part_of(&from[i < rows ? i : 0], which);
        transpose(square);
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            if (i < columns) *part_of(&to[places[i]], which) = square[i];
    }
}

/* Makes the lanes of transformed columns into those of rows, at the places where their transforms start. */
static void turn_columns(const smooth_job *job, point *points, int64_t column) {
    const int64_t height = job->plan->columns.length, width = job->plan->rows.length;
    const int32_t *places = job->plan->rows.places + column;
    point *to = job->matrix;
    for (int64_t row = 0; row < height; row += LANES, to += width) {
        if (row + LANES <= height && column + LANES <= width)
            turn_square(to, places, points + row, LANES, LANES);
        else
            turn_square(to, places, points + row, height - row, width - column);
    }
}

TD_INLINE void prefetch_point(const char *at) {
    for (size_t line = 0; line < sizeof(point); line += 64) __builtin_prefetch(at + line, 0, 2);
}

/* The processor does not foresee a walk down columns. So where rows fit the cache, each point also fetches
 * its share of the output and of the next row. A convolution's row is there already. */
static void twiddle_columns(const smooth_job *job, point *points, int64_t column) {
    const td_fft_plan *plan = job->plan;
    const int64_t height = plan->columns.length, offset = column * height * (int64_t)sizeof(elem);
    const point *lane_twiddles = plan->lane_twiddles;
    const part *block_twiddles = (const part *)plan->block_twiddles + 2 * (column / LANES) * height;
    const bool prefetches = plan->smooth_length <= TILE_POINTS * LANES && !td_fft_is_convolution(plan);
    const char *next = job->task->in.data + job->task->in.row_stride + offset,
               *out = job->task->out.data + offset;
    for (int64_t k = 0; k < height; k++, next += sizeof(point), out += sizeof(point)) {
        if (prefetches) prefetch_point(next), prefetch_point(out);
        if (k > 0) points[k] = times(points[k], times(lane_twiddles[k], broadcast(block_twiddles + 2 * k)));
    }
}

static void transform_columns(const void *context, int64_t tile, void *points) {
    const smooth_job *job = context;
    const td_fft_plan *plan = job->plan;
    const int64_t width = plan->rows.length, span = job->per_tile * LANES;
    for (int64_t column = tile * span; column < td_min((tile + 1) * span, width); column += LANES) {
        load_adjacent(&plan->columns, points, job->task->in.data + column * (int64_t)sizeof(elem),
                      width * (int64_t)sizeof(elem), td_min(LANES, width - column), job->task->is_inverse);
        transform(&plan->columns, points);
        twiddle_columns(job, points, column);
        turn_columns(job, points, column);
    }
}

static void transform_rows(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const smooth_job *job = context;
    const int64_t height = job->plan->columns.length, width = job->plan->rows.length;
    const int64_t span = job->per_tile * LANES;
    for (int64_t row = tile * span; row < td_min((tile + 1) * span, height); row += LANES) {
        point *points = job->matrix + row / LANES * width;
        transform(&job->plan->rows, points);
        store_adjacent(job->task, points, width, job->task->out.data + row * (int64_t)sizeof(elem),
                       height * (int64_t)sizeof(elem), td_min(LANES, height - row));
    }
}

static void run(td_runtime *runtime, const td_fft_plan *plan, const td_fft_task *task) {
    const int64_t height = plan->columns.length, width = plan->rows.length;
    smooth_job job = {plan, task};
    if (!td_fft_is_matrix(plan)) {
        td_for_tiles(runtime, 1, (size_t)width * sizeof(point),
                     td_fft_is_real_in_lanes(plan) ? transform_real_rows : transform_complex_rows, &job);
        return;
    }
    job.matrix = td_borrow(runtime, (size_t)(td_ceil_div(height, LANES) * width) * sizeof(point));
    job.per_tile = td_ceil_div(TILE_POINTS, height);
    td_for_tiles(runtime, td_ceil_div(width, job.per_tile * LANES), (size_t)height * sizeof(point),
                 transform_columns, &job);
    job.per_tile = td_ceil_div(TILE_POINTS, width);
    td_for_tiles(runtime, td_ceil_div(height, job.per_tile * LANES), 0, transform_rows, &job);
    td_give_back(runtime, job.matrix);
}

const td_fft_smooth_kernel TD_NAME(fft_smooth) = {LANES, run};
