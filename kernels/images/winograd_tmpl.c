/* Winograd's F(4x4, 3x3): a square of 4 by 4 outputs takes 36 products for each pair of channels, not 144.
 *
 * Input and filters are evaluated at the points 0, +-A, +-B and infinity along both axes. At each of the 36
 * pairs of points, the squares are then the rows of an ordinary product. The filters are transformed anew for
 * each tile, in the cache: kept, they would take four times the memory, and as much longer to fetch. */
#include "kernels/images/conv.h"
#include "kernels/images/filters.h"
#include "kernels/products/finish_microtile.h"

enum { TAPS = 3, SIDE = 4, POINTS = 6, PAIRS = POINTS * POINTS };
enum { MOST_SQUARES = 36, MOST_KC = 64 };

/* Points that are nearly reciprocal keep their powers, and so the rounding errors, small. */
#define A 0.625F
#define B 1.5F

TD_INLINE vector plus_times(vector sum, elem factor, vector x) { return td_fma(td_splat(factor), x, sum); }

/* Each of these works along one axis, on vectors that are `step` apart, and writes them `to_step` apart. */
TD_INLINE void transform_input(const vector *d, int64_t step, vector *to, int64_t to_step) {
    const vector d1 = d[step], d2 = d[2 * step], d3 = d[3 * step], d4 = d[4 * step];
    const vector even_a = plus_times(d4, -B * B, d2), odd_a = plus_times(d3, -B * B, d1);
    const vector even_b = plus_times(d4, -A * A, d2), odd_b = plus_times(d3, -A * A, d1);
    to[0] = plus_times(even_a, -A * A, plus_times(d2, -B * B, d[0]));
    to[to_step] = plus_times(even_a, A, odd_a);
    to[2 * to_step] = plus_times(even_a, -A, odd_a);
    to[3 * to_step] = plus_times(even_b, B, odd_b);
    to[4 * to_step] = plus_times(even_b, -B, odd_b);
    to[5 * to_step] = plus_times(plus_times(d[5 * step], -B * B, d3), -A * A, odd_a);
}

TD_INLINE void transform_filter(const vector *g, int64_t step, vector *to, int64_t to_step) {
    const vector g0 = g[0], g1 = g[step], g2 = g[2 * step];
    const vector even_a = plus_times(g0, A * A, g2), even_b = plus_times(g0, B * B, g2);
    to[0] = g0;
    to[to_step] = plus_times(even_a, A, g1);
    to[2 * to_step] = plus_times(even_a, -A, g1);
    to[3 * to_step] = plus_times(even_b, B, g1);
    to[4 * to_step] = plus_times(even_b, -B, g1);
    to[5 * to_step] = g2;
}

/* It has the denominators of Lagrange's interpolation, which keeps the filters' transform short. */
TD_INLINE void transform_output(const vector *m, int64_t step, vector *to, int64_t to_step) {
    const elem at_0 = 1 / (A * A * B * B), at_a = 1 / (2 * A * A * (A * A - B * B)),
               at_b = 1 / (2 * B * B * (B * B - A * A));
    const vector even_a = (m[step] + m[2 * step]) * at_a, odd_a = (m[step] - m[2 * step]) * at_a;
    const vector even_b = (m[3 * step] + m[4 * step]) * at_b, odd_b = (m[3 * step] - m[4 * step]) * at_b;
    to[0] = plus_times(even_a + even_b, at_0, m[0]);
    to[to_step] = plus_times(odd_a * A, B, odd_b);
    to[2 * to_step] = plus_times(even_a * (A * A), B * B, even_b);
    to[3 * to_step] = plus_times(plus_times(m[5 * step], A * A * A, odd_a), B * B * B, odd_b);
}

/* There are three arrays of 36 matrices: the input's, the filters' and their products. Sizes count vectors,
 * and are odd to spread the matrices over the cache. */
typedef struct {
    const td_convolution *conv;
    const td_arithmetic *arithmetic;
    int64_t squares[TD_SPATIAL_AXES], square_count;
    int64_t mc, kc, nc, row_blocks;
    int64_t input_pitch, input_size, filter_size, product_size;
    int64_t a_rows[MOST_SQUARES], c_rows[MOST_SQUARES];

    /* With few squares, a tile has only NC columns, and the input has been transformed for all. */
    vector *shared_inputs;
} winograd_job;

typedef struct {
    int64_t image, row, column; /* of its first output */
} output_square;

static output_square square_at(const winograd_job *job, int64_t index) {
    int64_t at[TD_SPATIAL_AXES];
    const int64_t image = td_locate_pixel(index, job->squares, at);
    return (output_square){image, at[TD_ROW_AXIS] * SIDE, at[TD_COLUMN_AXIS] * SIDE};
}

static void transform_square(const winograd_job *job, output_square square, vector *to) {
    const td_image *x = &job->conv->x;
    const td_window_axis *down = &job->conv->window.axes[TD_ROW_AXIS], *across = down + 1;
    const elem *pixels[PAIRS];
    for (int i = 0; i < POINTS; i++)
        for (int j = 0; j < POINTS; j++) {
            const int64_t row = square.row + i - down->low, column = square.column + j - across->low;
            pixels[i * POINTS + j] =
                row >= 0 && row < down->input && column >= 0 && column < across->input
                    ? (const elem *)x->data +
                          ((square.image * down->input + row) * across->input + column) * x->pitch
                    : NULL;
        }
    const int64_t channels = x->channels, size = job->input_size;
    for (int64_t c = 0; c < channels; c += LANES, to++) {
        vector half[PAIRS];
#pragma GCC unroll 1
        for (int i = 0; i < POINTS; i++) {
            vector d[POINTS];
            for (int j = 0; j < POINTS; j++) {
                const elem *pixel = pixels[i * POINTS + j];
                d[j] = !pixel                 ? (vector){0}
                       : channels - c < LANES ? td_load_first(pixel + c, channels - c, 0)
                                              : td_load(pixel + c);
            }
            transform_input(d, 1, half + i * POINTS, 1);
        }
#pragma GCC unroll 1
        for (int j = 0; j < POINTS; j++) transform_input(half + j, POINTS, to + j * size, POINTS * size);
    }
}

/* `depth` channels of one panel. Its rows are as wide in `to`. */
static void transform_panel(const winograd_job *job, const vector *from, int64_t depth, vector *to) {
    const int64_t nr = NR / LANES, tap = job->conv->x.channels * nr, size = job->filter_size;
    for (int64_t at = 0; at < depth * nr; at++) {
        vector half[POINTS * TAPS];
        for (int j = 0; j < TAPS; j++) transform_filter(from + at + j * tap, TAPS * tap, half + j, TAPS);
        vector *row = to + at;
        for (int i = 0; i < POINTS; i++, row += POINTS * size) {
            __asm__("" : "+r"(row)); /* 36 addresses do not fit in the registers */
            transform_filter(half + i * TAPS, 1, row, size);
        }
    }
}

static void deliver_square(const winograd_job *job, output_square square, const vector *from, int64_t first,
                           int64_t columns) {
    const td_convolution *conv = job->conv;
    const td_window_axis *down = &conv->window.axes[TD_ROW_AXIS], *across = down + 1;
    const int64_t height = td_min(SIDE, down->output - square.row), size = job->product_size;
    const int64_t width = td_min(SIDE, across->output - square.column);
    int64_t rows[SIDE][SIDE], listed[SIDE * SIDE], count = 0;
    for (int64_t i = 0; i < height; i++) {
        const int64_t line = (square.image * down->output + square.row + i) * across->output + square.column;
        for (int64_t j = 0; j < SIDE; j++) rows[i][j] = (line + td_min(j, width - 1)) * conv->y.pitch;
        for (int64_t j = 0; j < width; j++) listed[count++] = rows[i][j];
    }
    for (int64_t c = 0; c < columns; c += LANES, from++) {
        vector half[SIDE * POINTS];
#pragma GCC unroll 1
        for (int j = 0; j < POINTS; j++) transform_output(from + j * size, POINTS * size, half + j, POINTS);
#pragma GCC unroll 1
        for (int64_t i = 0; i < height; i++) {
            vector y[SIDE];
            transform_output(half + i * POINTS, 1, y, 1);
            finish_microtile(&conv->finish,
                             (result_microtile){SIDE, 1, (int)td_min(LANES, columns - c), rows[i], first + c},
                             y);
        }
    }
    td_finish_smoothly(&conv->finish, &(td_result_block){listed, count, first, columns});
}

static void multiply(const winograd_job *job, const vector *inputs, vector *filters, vector *products,
                     int64_t rows, int64_t first, int64_t columns) {
    const int64_t channels = job->conv->x.channels;
    td_gemm_args args = {.a_rows = job->a_rows,
                         .c_rows = job->c_rows,
                         .a_step = 1,
                         .b_step = NR,
                         .b_panel = job->kc * NR,
                         .items = 1,
                         .rows = (int)rows,
                         .columns = (int)(td_ceil_div(columns, LANES) * LANES)};
    for (int64_t p = 0; p < channels; p += job->kc, args.accumulate = true) {
        args.depth = (int)td_min(job->kc, channels - p);
        for (int64_t j = 0; j < columns; j += NR)
            transform_panel(job,
                            (const vector *)((const elem *)job->conv->filters +
                                             (first + j) * TAPS * TAPS * channels + p * NR),
                            args.depth, filters + j * job->kc / LANES);
        for (int64_t pair = 0; pair < PAIRS; pair++) {
            args.a = (const elem *)(inputs + pair * job->input_size) + p;
            args.b = filters + pair * job->filter_size;
            args.c = products + pair * job->product_size;
            job->arithmetic->gemm(&args);
        }
    }
}

static vector *shared_block(const winograd_job *job, int64_t row_block) {
    return job->shared_inputs + row_block * PAIRS * job->input_size;
}

static void share_square(const void *context, int64_t index, __attribute__((unused)) void *scratch) {
    const winograd_job *job = context;
    transform_square(job, square_at(job, index),
                     shared_block(job, index / job->mc) + index % job->mc * job->input_pitch);
}

static void convolve_tile(const void *context, int64_t tile, void *scratch) {
    const winograd_job *job = context;
    const int64_t column_blocks = job->shared_inputs ? td_ceil_div(job->conv->y.channels, job->nc) : 1;
    const int64_t first = tile / column_blocks * job->mc, rows = td_min(job->mc, job->square_count - first);
    vector *filters = scratch, *products = filters + PAIRS * job->filter_size;
    vector *inputs =
        job->shared_inputs ? shared_block(job, tile / column_blocks) : products + PAIRS * job->product_size;
    for (int64_t i = 0; !job->shared_inputs && i < rows; i++)
        transform_square(job, square_at(job, first + i), inputs + i * job->input_pitch);
    for (int64_t column = tile % column_blocks * job->nc; column < job->conv->y.channels;
         column += column_blocks * job->nc) {
        const int64_t columns = td_min(job->nc, job->conv->y.channels - column);
        multiply(job, inputs, filters, products, rows, column, columns);
        for (int64_t i = 0; i < rows; i++)
            deliver_square(job, square_at(job, first + i), products + i * job->nc / LANES, column, columns);
    }
}

static void convolve(td_runtime *runtime, const td_convolution *conv) {
    enum { MOST_TILE_PAIRS = 1 << 18 }; /* of channels, which keeps a tile to a few milliseconds */
    const td_window_axis *axes = conv->window.axes;
    winograd_job job = {
        conv,
        td_filter_arithmetic(TD_DTYPE),
        {1, td_ceil_div(axes[TD_ROW_AXIS].output, SIDE), td_ceil_div(axes[TD_COLUMN_AXIS].output, SIDE)}};
    const int64_t channels = conv->x.channels, columns = conv->y.channels;
    job.square_count = conv->y.batch * job.squares[TD_ROW_AXIS] * job.squares[TD_COLUMN_AXIS];
    job.nc = columns > NR ? job.arithmetic->widest_nr : NR;
    job.kc = td_even_block(channels, MOST_KC, 1);
    job.mc = td_ceil_div(job.square_count, td_even_tiles(td_ceil_div(job.square_count, MOST_SQUARES)));
    job.row_blocks = td_ceil_div(job.square_count, job.mc);
    job.input_pitch = td_ceil_div(channels, LANES);
    job.input_size = job.mc * job.input_pitch | 1;
    job.filter_size = job.kc * job.nc / LANES | 1;
    job.product_size = job.mc * job.nc / LANES | 1;
    for (int64_t i = 0; i < job.mc; i++)
        job.a_rows[i] = i * job.input_pitch * LANES, job.c_rows[i] = i * job.nc;

    const size_t input_bytes = (size_t)(PAIRS * job.input_size) * sizeof(vector);
    const size_t scratch_bytes = (size_t)(PAIRS * (job.filter_size + job.product_size)) * sizeof(vector);
    if (columns <= job.nc ||
        (job.row_blocks >= TD_FEWEST_SHARED_TILES && channels * columns <= MOST_TILE_PAIRS)) {
        td_for_tiles(runtime, job.row_blocks, scratch_bytes + input_bytes, convolve_tile, &job);
        return;
    }
    job.shared_inputs = td_borrow(runtime, td_size_mul((size_t)job.row_blocks, input_bytes));
    td_for_tiles(runtime, job.square_count, 0, share_square, &job);
    td_for_tiles(runtime, job.row_blocks * td_ceil_div(columns, job.nc), scratch_bytes, convolve_tile, &job);
}

const td_conv_method TD_NAME(winograd) = {"winograd", convolve};
