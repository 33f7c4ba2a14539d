/* Real signals and lengths with a large factor, as steps along the rows around smooth transforms. */
#include "kernels/fft/plan.h"
#include "kernels/fft/points.h"

enum { TILE_ELEMENTS = 1 << 14 };

typedef struct row_step row_step;

/* Does positions `first` up to `end` of one row. */
typedef void row_step_fn(const row_step *step, part *to, const part *from, int64_t first, int64_t end);

struct row_step {
    row_step_fn *fn;
    td_fft_rows to, from;
    int64_t rows, positions;
    int64_t length; /* of the transform */
    const part *table;
    bool is_inverse; /* the table is conjugated */
};

static void run_step_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const row_step *step = context;
    const int64_t first = tile * TILE_ELEMENTS, end = td_min(first + TILE_ELEMENTS, step->positions);
    for (int64_t row = 0; row < step->rows; row++)
        step->fn(step, (part *)(step->to.data + row * step->to.row_stride),
                 (const part *)(step->from.data + row * step->from.row_stride), first, end);
}

static void run_step(td_runtime *runtime, row_step step) {
    td_for_tiles(runtime, td_ceil_div(step.positions, TILE_ELEMENTS), 0, run_step_tile, &step);
}

static td_fft_rows borrow_rows(td_runtime *runtime, int64_t count, int64_t length) {
    const int64_t row_bytes = length * (int64_t)sizeof(elem);
    return (td_fft_rows){td_borrow(runtime, (size_t)(count * row_bytes)), row_bytes, sizeof(elem)};
}

/* ---- Any length ---- */

/* Complex products in interleaved lanes. `signs` is -1, 1, -1, ... or, to conjugate b, the opposite. */
TD_INLINE vector interleaved_product(vector a, vector b, vector signs) {
    const vector re = shuffle(b, b, lane_numbers() & ~1), im = shuffle(b, b, lane_numbers() | 1);
    return td_fma(a, re, td_swap_pairs(a) * (im * signs));
}

/* Multiplies by the table, and pads with zeros past `length`. */
static void multiply(const row_step *step, part *to, const part *from, int64_t first, int64_t end) {
    const int64_t last = td_max(td_min(end, step->length), first);
    const part *table = step->table;
    const vector signs =
        __builtin_convertvector((lane_numbers() & 1) * 2 - 1, vector) * (part)(step->is_inverse ? -1 : 1);
    int64_t at = 2 * first;
    for (; at + LANES <= 2 * last; at += LANES)
        td_store(to + at, interleaved_product(td_load(from + at), td_load(table + at), signs));
    const int64_t rest = 2 * last - at;
    store_parts(to + at, rest,
                interleaved_product(load_parts(from + at, rest), load_parts(table + at, rest), signs));
    memset(to + 2 * last, 0, (size_t)(end - last) * sizeof(elem));
}

/* Bluestein's: as 2 j k = j^2 + k^2 - (k - j)^2, a transform is a convolution between two products. */
static void transform(td_runtime *runtime, const td_fft_plan *plan, const td_fft_task *task) {
    if (!td_fft_is_convolution(plan)) {
        plan->smooth->run(runtime, plan, task);
        return;
    }
    const int64_t rows = task->count, length = plan->length, padded = plan->smooth_length;
    const bool is_inverse = task->is_inverse;
    const td_fft_rows work = borrow_rows(runtime, rows, padded);
    run_step(runtime, (row_step){multiply, work, task->in, rows, padded, length, plan->chirp, is_inverse});
    plan->smooth->run(runtime, plan, &(td_fft_task){work, work, rows, false, 1});
    run_step(runtime, (row_step){multiply, work, work, rows, padded, padded, plan->filter, is_inverse});
    plan->smooth->run(runtime, plan, &(td_fft_task){work, work, rows, true, task->scale});
    run_step(runtime, (row_step){multiply, task->out, work, rows, length, length, plan->chirp, is_inverse});
    td_give_back(runtime, work.data);
}

/* ---- Real signals of even length ---- */

/* The conjugates of the first `count` lanes, in reverse order. */
TD_INLINE point mirrored(point x, int count) {
    const vector_mask numbers = (count - 1 - lane_numbers()) & (LANES - 1);
    return (point){shuffle(x.re, x.re, numbers), -shuffle(x.im, x.im, numbers)};
}

/* Terms k and length - k of the half-length spectrum hold those of the even samples and of the odd ones. One
 * butterfly leads from them to the same terms of the real signal's spectrum, doubled, and its conjugate leads
 * back. */
TD_INLINE void untangle_lanes(const row_step *step, part *to, const part *from, int64_t k, int count) {
    const int64_t opposite = step->length - k - (count - 1);
    const point a = load_point(from + 2 * k, count),
                b = mirrored(load_point(from + 2 * opposite, count), count);
    point twiddle = load_point(step->table + 2 * k, count);
    if (step->is_inverse) twiddle.im = -twiddle.im;
    const point even = plus(a, b), odd = times(minus(a, b), twiddle);
    store_point(to + 2 * opposite, count, mirrored(minus(even, odd), count));
    store_point(to + 2 * k, count, plus(even, odd));
}

static void untangle(const row_step *step, part *to, const part *from, int64_t first, int64_t end) {
    int64_t k = first;
    if (k == 0) { /* the first and last terms are real, and share one of the half-length spectrum */
        const part a = from[0], b = step->is_inverse ? from[2 * step->length] : from[1];
        if (step->is_inverse) {
            to[0] = a + b, to[1] = a - b;
        } else {
            to[0] = 2 * (a + b), to[1] = 0;
            to[2 * step->length] = 2 * (a - b), to[2 * step->length + 1] = 0;
        }
        k++;
    }
    for (; k + LANES <= end; k += LANES) untangle_lanes(step, to, from, k, LANES);
    if (k < end) untangle_lanes(step, to, from, k, (int)(end - k));
}

static void transform_halved(td_runtime *runtime, const td_fft_plan *plan, const td_fft_task *task) {
    row_step step = {untangle,     task->out,           task->out,       task->count, plan->length / 2 + 1,
                     plan->length, plan->real_twiddles, task->is_inverse};
    td_fft_task half = *task;
    if (task->is_inverse) {
        step.from = task->in;
        run_step(runtime, step);
        half.in = half.out = step.to;
        half.in.stride = half.out.stride = sizeof(elem);
        transform(runtime, plan, &half);
    } else {
        half.in.stride = sizeof(elem);
        half.scale /= 2;
        transform(runtime, plan, &half);
        run_step(runtime, step);
    }
}

/* ---- Real signals of odd length, as complex ones ---- */

static void make_complex(const row_step *step, part *restrict to, const part *restrict from, int64_t first,
                         int64_t end) {
    (void)step;
    for (int64_t k = first; k < end; k++) to[2 * k] = from[k], to[2 * k + 1] = 0;
}

static void take_real(const row_step *step, part *restrict to, const part *restrict from, int64_t first,
                      int64_t end) {
    (void)step;
    for (int64_t k = first; k < end; k++) to[k] = from[2 * k];
}

static void take_half(const row_step *step, part *to, const part *from, int64_t first, int64_t end) {
    (void)step;
    memcpy(to + 2 * first, from + 2 * first, (size_t)(end - first) * sizeof(elem));
    if (first == 0) to[1] = 0;
}

static void mirror_half(const row_step *step, part *to, const part *from, int64_t first, int64_t end) {
    take_half(step, to, from, first, end);
    for (int64_t k = td_max(first, 1); k < end; k++)
        to[2 * (step->length - k)] = from[2 * k], to[2 * (step->length - k) + 1] = -from[2 * k + 1];
}

static void transform_odd(td_runtime *runtime, const td_fft_plan *plan, const td_fft_task *task) {
    const int64_t rows = task->count, length = plan->length, half = length / 2 + 1;
    const td_fft_rows whole = borrow_rows(runtime, rows, length);
    run_step(runtime, task->is_inverse ? (row_step){mirror_half, whole, task->in, rows, half, length}
                                       : (row_step){make_complex, whole, task->in, rows, length});
    transform(runtime, plan, &(td_fft_task){whole, whole, rows, task->is_inverse, task->scale});
    run_step(runtime, task->is_inverse ? (row_step){take_real, task->out, whole, rows, length}
                                       : (row_step){take_half, task->out, whole, rows, half});
    td_give_back(runtime, whole.data);
}

static void run(td_runtime *runtime, const td_fft_plan *plan, const td_fft_task *task) {
    if (!plan->problem.is_real || td_fft_is_real_in_lanes(plan))
        transform(runtime, plan, task);
    else if (td_fft_is_halved(plan))
        transform_halved(runtime, plan, task);
    else
        transform_odd(runtime, plan, task);
}

const td_fft_row_kernel TD_NAME(fft_rows) = {run};
