/* A tile is a block of rows by a block of columns. It takes KC of the depth at a time, so that those filters
 * stay in the second-level cache while all its rows pass. */
#include "kernels/images/patches.h"

#include "kernels/cpu.h"
#include "kernels/images/filters.h"
#include "kernels/layout/copy.h"

TD_DISPATCH(td_patch_kernel, patch_kernel, TD_EACH_NATIVE_FLOAT)

enum { MR = TD_PATCH_MR, MOST_ROWS = 48 * MR, MOST_KC = 512, AXES = TD_SPATIAL_AXES };

typedef struct {
    const td_convolution *conv;
    const td_patch_kernel *kernel;
    const void *zeros;
    int64_t size, nr;          /* of an element, and of a panel */
    int64_t channels, columns; /* of a group */
    int64_t depth;             /* of a group's filters */
    int64_t phases[AXES], phase_count;
    int64_t tap_steps[AXES], inverses[AXES]; /* see find_taps */
    int64_t kc, mc, nc, row_blocks, column_blocks;
    bool shares_filters; /* neighbouring tiles have the same columns, not the same rows */
} patch_job;

/* Some of one tap's channels. Addresses are integers that may wrap, far out in the padding. */
typedef struct {
    int64_t shifts[AXES]; /* from a row's corner */
    uintptr_t offset;
    int64_t filter_row, length;
} patch_piece;

typedef struct {
    int64_t phase[AXES], rows;
    int64_t first_taps[AXES], taps[AXES], depth; /* of the phase */
    int64_t corners[AXES][MOST_ROWS], results[MOST_ROWS];
    uintptr_t addresses[MOST_ROWS];
    bool meets_padding[MOST_ROWS / MR];

    /* The block of the depth that is being multiplied, and the same with neighbours in memory joined. */
    patch_piece pieces[MOST_KC], joined[MOST_KC];
    int64_t piece_count, joined_count;
    td_patch_run runs[MOST_KC];
} patch_tile;

/* ---- Rows ---- */

/* Along one axis, the rows of a phase and those of them whose taps all lie in the image. */
typedef struct {
    int64_t extent, x_step, y_step, first_inside, end_inside;
} phase_axis;

static phase_axis phase_along(const td_window_axis *axis, bool is_transposed, int64_t phase) {
    const int64_t reach = (axis->taps - 1) * axis->dilation, stride = axis->stride;
    if (is_transposed)
        return (phase_axis){td_ceil_div(axis->output - phase, stride), 1, stride,
                            (reach - axis->low - phase) / stride, axis->input - (phase + axis->low) / stride};
    return (phase_axis){axis->output, stride, 1, td_ceil_div(axis->low, stride),
                        td_ceil_div(td_max(axis->input + axis->low - reach, 0), stride)};
}

static void mark_padding(patch_tile *tile, int64_t first, int64_t end) {
    for (int64_t row = first; row < end; row += MR - row % MR) tile->meets_padding[row / MR] = true;
}

/* Lists rows from `row` on, to the end of their line of the image, and returns how many. */
static int64_t list_line(const patch_job *job, patch_tile *tile, const phase_axis *axes, int64_t image,
                         const int64_t *at, int64_t row) {
    const td_convolution *conv = job->conv;
    const phase_axis across = axes[TD_COLUMN_AXIS];
    const int64_t column = at[TD_COLUMN_AXIS], count = td_min(across.extent - column, tile->rows - row);
    uintptr_t x = (uintptr_t)image;
    int64_t y = image;
    bool is_inside = true;
    for (int i = 0; i < AXES; i++) {
        x = x * (uintptr_t)conv->window.axes[i].input + (uintptr_t)(at[i] * axes[i].x_step);
        y = y * conv->window.axes[i].output + at[i] * axes[i].y_step + tile->phase[i];
        is_inside &= i == TD_COLUMN_AXIS || (at[i] >= axes[i].first_inside && at[i] < axes[i].end_inside);
    }
    const uintptr_t pixel = (uintptr_t)(conv->x.pitch * job->size), image_start = (uintptr_t)conv->x.data;
    const int64_t y_pitch = conv->y.pitch, plane = at[0] * axes[0].x_step, line = at[1] * axes[1].x_step;
    for (int64_t i = 0; i < count; i++) {
        tile->addresses[row + i] = image_start + (x + (uintptr_t)(i * across.x_step)) * pixel;
        tile->results[row + i] = (y + i * across.y_step) * y_pitch;
    }
    for (int64_t i = 0; job->zeros && i < count; i++) {
        tile->corners[0][row + i] = plane, tile->corners[1][row + i] = line;
        tile->corners[2][row + i] = (column + i) * across.x_step;
    }
    mark_padding(tile, row, row + (is_inside ? td_min(count, across.first_inside - column) : count));
    mark_padding(tile, row + td_max(across.end_inside - column, 0), row + count);
    return count;
}

static void list_rows(const patch_job *job, patch_tile *tile, int64_t first) {
    const td_convolution *conv = job->conv;
    phase_axis axes[AXES];
    int64_t extents[AXES], at[AXES], count = conv->y.batch;
    for (int i = 0; i < AXES; i++) {
        axes[i] = phase_along(&conv->window.axes[i], conv->is_transposed, tile->phase[i]);
        count *= extents[i] = axes[i].extent;
    }
    tile->rows = td_min(job->mc, count - first);
    memset(tile->meets_padding, 0, sizeof tile->meets_padding);
    int64_t image = td_locate_pixel(first, extents, at), row = 0;
    for (; row < tile->rows; image += td_next_pixel(extents, at)) {
        row += list_line(job, tile, axes, image, at, row);
        at[TD_COLUMN_AXIS] = extents[TD_COLUMN_AXIS];
    }
    for (; row % MR; row++) {
        tile->addresses[row] = tile->addresses[row - 1], tile->results[row] = tile->results[row - 1];
        for (int i = 0; job->zeros && i < AXES; i++) tile->corners[i][row] = tile->corners[i][row - 1];
    }
}

/* ---- The depth ---- */

/* Euclid's algorithm, extended: returns g = gcd(a, modulus), and sets *inverse so that a * inverse leaves g.
 */
static int64_t invert(int64_t a, int64_t modulus, int64_t *inverse) {
    int64_t divisor = modulus, factor = 0, next_factor = 1;
    for (int64_t rest = a % modulus; rest > 0;) {
        const int64_t quotient = divisor / rest, next_rest = divisor % rest,
                      after = factor - quotient * next_factor;
        divisor = rest, rest = next_rest;
        factor = next_factor, next_factor = after;
    }
    *inverse = (factor + modulus) % modulus;
    return divisor;
}

/* A phase meets the taps k for which k * dilation and phase + low leave the same remainder by the stride. */
static void find_taps(const patch_job *job, patch_tile *tile) {
    tile->depth = job->channels;
    for (int i = 0; i < AXES; i++) {
        const td_window_axis *axis = &job->conv->window.axes[i];
        tile->first_taps[i] = 0, tile->taps[i] = axis->taps;
        if (job->conv->is_transposed) {
            const int64_t step = job->tap_steps[i], divisor = axis->stride / step;
            const int64_t wanted = (tile->phase[i] + axis->low) % axis->stride;
            tile->first_taps[i] = wanted / divisor * job->inverses[i] % step;
            tile->taps[i] =
                wanted % divisor ? 0 : td_ceil_div(td_max(axis->taps - tile->first_taps[i], 0), step);
        }
        tile->depth *= tile->taps[i];
    }
}

/* For indices among the phase's taps. */
static patch_piece place_piece(const patch_job *job, const patch_tile *tile, const int64_t *at,
                               int64_t channel) {
    const td_convolution *conv = job->conv;
    patch_piece piece = {.length = td_min(job->channels - channel, job->kc)};
    uintptr_t pixel = 0;
    for (int i = 0; i < AXES; i++) {
        const td_window_axis *axis = &conv->window.axes[i];
        const int64_t tap = tile->first_taps[i] + at[i] * job->tap_steps[i],
                      shift = td_tap_position(axis, 0, tap);
        piece.shifts[i] = conv->is_transposed ? (tile->phase[i] - shift) / axis->stride : shift;
        piece.filter_row = piece.filter_row * axis->taps + tap;
        pixel = pixel * (uintptr_t)axis->input + (uintptr_t)piece.shifts[i];
    }
    piece.offset = (pixel * (uintptr_t)conv->x.pitch + (uintptr_t)channel) * (uintptr_t)job->size;
    piece.filter_row = piece.filter_row * (conv->is_transposed ? conv->x.channels : job->channels) + channel;
    return piece;
}

static void add_piece(const patch_job *job, patch_tile *tile, const patch_piece *piece) {
    tile->pieces[tile->piece_count++] = *piece;
    patch_piece *last = &tile->joined[tile->joined_count ? tile->joined_count - 1 : 0];
    if (tile->joined_count && last->offset + (uintptr_t)(last->length * job->size) == piece->offset &&
        last->filter_row + last->length == piece->filter_row)
        last->length += piece->length;
    else
        tile->joined[tile->joined_count++] = *piece;
}

/* Lists a block of the phase's depth: whole taps, or a part of one. Returns its length. */
static int64_t list_pieces(const patch_job *job, patch_tile *tile, int64_t position) {
    tile->piece_count = tile->joined_count = 0;
    if (tile->depth == 0) return 0;
    int64_t at[AXES], length = 0;
    td_locate_pixel(position / job->channels, tile->taps, at);
    do {
        const patch_piece piece = place_piece(job, tile, at, position % job->channels);
        add_piece(job, tile, &piece);
        length += piece.length;
    } while (length + job->channels <= job->kc && !td_next_pixel(tile->taps, at));
    return length;
}

/* Points MR rows to the block's pieces, and returns the number of runs. */
static int64_t list_runs(const patch_job *job, patch_tile *tile, int64_t row) {
    const td_window_axis *axes = job->conv->window.axes;
    const bool meets_padding = tile->meets_padding[row / MR];
    const patch_piece *piece = meets_padding ? tile->pieces : tile->joined;
    const int64_t count = meets_padding ? tile->piece_count : tile->joined_count;
    for (td_patch_run *run = tile->runs; run < tile->runs + count; run++, piece++) {
        run->filter_row = piece->filter_row, run->length = piece->length;
        for (int i = 0; i < MR; i++)
            run->pixels[i] = (const void *)(tile->addresses[row + i] + piece->offset);
        for (int i = 0; meets_padding && i < MR; i++) {
            bool is_inside = true;
            for (int axis = 0; axis < AXES; axis++)
                is_inside &= (uint64_t)(tile->corners[axis][row + i] + piece->shifts[axis]) <
                             (uint64_t)axes[axis].input;
            run->pixels[i] = is_inside ? run->pixels[i] : job->zeros;
        }
    }
    return count;
}

/* ---- Tiles ---- */

static void multiply_block(const patch_job *job, patch_tile *tile, td_patch_rows *rows, int64_t depth,
                           int64_t first, int64_t end) {
    const td_convolution *conv = job->conv;
    const int64_t first_group = first / job->columns;
    /* Each microtile prefetches its share of the next block's filters. */
    if (job->shares_filters && !conv->is_transposed)
        rows->ahead_step = (uintptr_t)td_ceil_div(job->nr * job->size, td_ceil_div(tile->rows, MR));
    for (int64_t row = 0; row < tile->rows; row += MR, rows->ahead += rows->ahead_step * (uintptr_t)depth) {
        rows->run_count = list_runs(job, tile, row);
        rows->results = tile->results + row;
        rows->count = (int)td_min(MR, tile->rows - row);
        for (int64_t group = first_group, column = first; column < end; group++) {
            const int64_t count = td_min(end, (group + 1) * job->columns) - column;
            rows->first_channel = group * job->channels;
            if (conv->is_transposed)
                rows->filters = (const char *)conv->filters + rows->first_channel * job->nr * job->size;
            job->kernel->multiply(rows, conv->is_transposed ? column - group * job->columns : column, column,
                                  count);
            column += count;
        }
    }
}

static void convolve_tile(const void *context, int64_t index, void *scratch) {
    const patch_job *job = context;
    const td_convolution *conv = job->conv;
    patch_tile *tile = scratch;
    index = td_locate_pixel(index, job->phases, tile->phase);
    list_rows(job, tile,
              (job->shares_filters ? index % job->row_blocks : index / job->column_blocks) * job->mc);
    if (tile->rows <= 0) return;
    const int64_t first =
        (job->shares_filters ? index / job->row_blocks : index % job->column_blocks) * job->nc;
    const int64_t end = td_min(first + job->nc, conv->y.channels);
    const td_finish unfinished = {conv->y.dtype, conv->y.data};
    td_patch_rows rows = {tile->runs, .filters = conv->filters,
                          .panel = job->depth * job->nr * (conv->is_transposed ? conv->groups : 1)};
    find_taps(job, tile);
    int64_t position = 0;
    do {
        const int64_t depth = list_pieces(job, tile, position);
        const bool is_last = (position += depth) == tile->depth;
        rows.finish = is_last ? &conv->finish : &unfinished;
        rows.ahead = (uintptr_t)((is_last ? job->nc / job->nr * rows.panel : position * job->nr) * job->size);
        multiply_block(job, tile, &rows, depth, first, end);
        rows.accumulate = true;
    } while (position < tile->depth);
    td_finish_smoothly(&conv->finish, &(td_result_block){tile->results, tile->rows, first, end - first});
}

static void choose_tiles(patch_job *job, int64_t rows) {
    enum { FEWEST_ROWS = 4 * MR, MOST_RESULT_BYTES = 64 << 10, MOST_PRODUCTS = 1 << 27 };
    const td_convolution *conv = job->conv;
    const int64_t columns = conv->y.channels, unit = td_filter_arithmetic(conv->y.dtype)->widest_nr;
    const int64_t cached = td_cpu.gemm[td_isa_active].packed_b_bytes / job->size;
    const int64_t depth = td_max(job->depth / job->phase_count, 1);
    const bool is_shared = conv->nanoseconds >= TD_SHARED_NANOSECONDS;
    const int64_t fewest_tiles = is_shared ? td_ceil_div(TD_FEWEST_SHARED_TILES, job->phase_count) : 1;

    /* Large filters come from memory, so each is used for many rows at once while the next is on its way. */
    job->shares_filters = depth > cached / columns || rows < columns;
    int64_t most_rows = MOST_RESULT_BYTES / job->size / columns, least_blocks = fewest_tiles;
    job->nc = columns;
    if (job->shares_filters) {
        job->nc = td_even_block(columns, td_min(cached / 4 / job->kc, columns / fewest_tiles), unit);
        most_rows = MOST_PRODUCTS / depth / job->nc;
        least_blocks = 1;
    }
    job->column_blocks = td_ceil_div(columns, job->nc);
    job->row_blocks =
        td_max(td_ceil_div(rows, td_min(td_max(most_rows, FEWEST_ROWS), MOST_ROWS)), least_blocks);
    if (job->column_blocks % 2 && job->column_blocks < fewest_tiles && rows > FEWEST_ROWS)
        job->row_blocks += job->row_blocks % 2;
    job->mc = td_ceil_div(td_ceil_div(rows, job->row_blocks), MR) * MR;
    job->row_blocks = td_ceil_div(rows, job->mc);
}

void td_convolve_patches(td_runtime *runtime, const td_convolution *conv) {
    const td_dtype dtype = conv->y.dtype;
    patch_job job = {conv,
                     patch_kernel_for(dtype),
                     .size = (int64_t)td_element_size(dtype),
                     .nr = td_filter_arithmetic(dtype)->nr,
                     .channels = conv->x.channels / conv->groups,
                     .columns = conv->y.channels / conv->groups,
                     .phase_count = 1};
    int64_t rows = conv->y.batch;
    bool has_padding = conv->is_transposed;
    for (int i = 0; i < AXES; i++) {
        const td_window_axis *axis = &conv->window.axes[i];
        job.phase_count *= job.phases[i] = conv->is_transposed ? td_min(axis->stride, axis->output) : 1;
        rows *= td_ceil_div(axis->output, job.phases[i]);
        job.tap_steps[i] =
            conv->is_transposed ? axis->stride / invert(axis->dilation, axis->stride, &job.inverses[i]) : 1;
        has_padding |= axis->low || axis->high;
    }
    if (has_padding) {
        const td_view zeros = {
            td_borrow(runtime, (size_t)(conv->x.channels * job.size)), dtype, 1, {conv->x.channels}, {1}};
        if (conv->x.channels > 0) td_fill(runtime, &zeros, NULL);
        job.zeros = zeros.data;
    }
    job.depth = td_window_taps(&conv->window) * job.channels;
    const int64_t most_kc = td_min(td_cpu.gemm[td_isa_active].kc, MOST_KC);
    job.kc = job.depth == 0           ? 1
             : job.channels > most_kc ? td_even_block(job.channels, most_kc, 1)
                                      : td_even_block(job.depth, most_kc, job.channels);
    choose_tiles(&job, rows);
    td_for_tiles(runtime, job.phase_count * job.row_blocks * job.column_blocks, sizeof(patch_tile),
                 convolve_tile, &job);
}
