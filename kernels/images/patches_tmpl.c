/* A convolution as a product: a row for each output pixel, which holds the input under its window, times the
 * filters. KC of the depth is taken at a time. A row that lies in one piece is read in place, and the others
 * are gathered for one tile only.
 *
 * A transposed convolution is one such product for each phase: the outputs that are a whole number of strides
 * apart, which all meet the same few taps. */
#include "kernels/cpu.h"
#include "kernels/images/conv.h"
#include "kernels/images/filters.h"
#include "kernels/simd.h"
#include "kernels/template.h"

enum { LANES = TD_VECTOR_BYTES / sizeof(elem), MOST_ROWS = 288, MOST_KC = 512, AXES = TD_SPATIAL_AXES };

typedef struct {
    const td_convolution *conv;
    const td_arithmetic *arithmetic;
    int64_t channels, columns; /* of a group */
    int64_t depth;             /* of a group's filters */
    int64_t panel;             /* words from one panel of filters to the next */
    int64_t phases[AXES], phase_count;
    int64_t kc, mc, nc, row_blocks, column_blocks;
    bool shares_filters; /* neighbouring tiles have the same columns, not the same rows */
} patch_job;

/* Some of one tap's channels, and where that tap lies from a row's corner. */
typedef struct {
    int64_t shifts[AXES], offset, length;
} patch_piece;

typedef struct {
    int64_t phase[AXES];
    int64_t rows, first_column, end_column;
    int64_t corners[MOST_ROWS][AXES], x_rows[MOST_ROWS], a_rows[MOST_ROWS], c_rows[MOST_ROWS];

    /* The block of the depth that is being multiplied. */
    patch_piece pieces[MOST_KC];
    struct {
        int64_t offset, length;
    } runs[MOST_KC]; /* the pieces, joined where they are neighbours in memory */
    int64_t piece_count, run_count, lowest[AXES], highest[AXES];

    _Alignas(64) elem patches[];
} patch_tile;

static int64_t patch_pitch(int64_t kc) { return (td_ceil_div(kc, LANES) + 1) * LANES; }

static void list_rows(const patch_job *job, patch_tile *tile, int64_t first) {
    const td_convolution *conv = job->conv;
    const td_window_axis *axes = conv->window.axes;
    int64_t extents[AXES], x_steps[AXES], y_steps[AXES], at[AXES], count = conv->y.batch;
    for (int i = 0; i < AXES; i++) {
        x_steps[i] = conv->is_transposed ? 1 : axes[i].stride;
        y_steps[i] = conv->is_transposed ? axes[i].stride : 1;
        count *= extents[i] = td_ceil_div(axes[i].output - tile->phase[i], y_steps[i]);
    }
    tile->rows = td_min(job->mc, count - first);
    int64_t image = td_locate_pixel(first, extents, at);
    for (int64_t row = 0; row < tile->rows; row++, image += td_next_pixel(extents, at)) {
        uint64_t x = (uint64_t)image; /* it may wrap, far out in the padding */
        int64_t y = image;
        for (int i = 0; i < AXES; i++) {
            tile->corners[row][i] = at[i] * x_steps[i];
            x = x * (uint64_t)axes[i].input + (uint64_t)tile->corners[row][i];
            y = y * axes[i].output + at[i] * y_steps[i] + tile->phase[i];
        }
        tile->x_rows[row] = (int64_t)(x * (uint64_t)conv->x.pitch);
        tile->c_rows[row] = y * conv->y.pitch;
    }
}

/* False if the tap does not belong to the tile's phase. */
static bool place_tap(const td_convolution *conv, const patch_tile *tile, const int64_t *tap,
                      patch_piece *piece) {
    uint64_t pixel = 0;
    for (int i = 0; i < AXES; i++) {
        const td_window_axis *axis = &conv->window.axes[i];
        int64_t shift = tap[i] * axis->dilation - axis->low;
        if (conv->is_transposed) {
            if ((tile->phase[i] - shift) % axis->stride) return false;
            shift = (tile->phase[i] - shift) / axis->stride;
        }
        piece->shifts[i] = shift;
        pixel = pixel * (uint64_t)axis->input + (uint64_t)shift;
    }
    piece->offset = (int64_t)(pixel * (uint64_t)conv->x.pitch);
    return true;
}

static int64_t wrapping_sum(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }

static void add_piece(patch_tile *tile, const patch_piece *piece) {
    for (int i = 0; i < AXES; i++) {
        tile->lowest[i] = tile->piece_count ? td_min(tile->lowest[i], piece->shifts[i]) : piece->shifts[i];
        tile->highest[i] = tile->piece_count ? td_max(tile->highest[i], piece->shifts[i]) : piece->shifts[i];
    }
    tile->pieces[tile->piece_count++] = *piece;
    const int64_t last = tile->run_count - 1;
    if (last >= 0 && wrapping_sum(tile->runs[last].offset, tile->runs[last].length) == piece->offset) {
        tile->runs[last].length += piece->length;
        return;
    }
    tile->runs[last + 1].offset = piece->offset;
    tile->runs[tile->run_count++].length = piece->length;
}

/* Lists the next block, from *first on or from the phase's next tap after that. Returns its depth. */
static int64_t list_pieces(const patch_job *job, patch_tile *tile, int64_t *first) {
    const td_window_axis *axes = job->conv->window.axes;
    const int64_t taps[] = {axes[0].taps, axes[1].taps, axes[2].taps};
    int64_t tap[AXES], channel = *first % job->channels, depth = 0;
    td_locate_pixel(*first / job->channels, taps, tap);
    tile->piece_count = tile->run_count = 0;
    for (; depth < job->kc && *first + depth < job->depth; td_next_pixel(taps, tap), channel = 0) {
        patch_piece piece;
        if (!place_tap(job->conv, tile, tap, &piece)) {
            *first += job->channels;
            continue;
        }
        piece.offset = wrapping_sum(piece.offset, channel);
        depth += piece.length = td_min(job->channels - channel, job->kc - depth);
        add_piece(tile, &piece);
        if (job->conv->is_transposed || job->kc <= job->channels) break;
    }
    return depth;
}

TD_INLINE bool lies_inside(const td_window_axis *axes, const int64_t *corner, const int64_t *lowest,
                           const int64_t *highest) {
    bool is_inside = true;
    for (int i = 0; i < AXES; i++)
        is_inside &= (corner[i] + lowest[i] >= 0) & (corner[i] + highest[i] < axes[i].input);
    return is_inside;
}

/* Zeros for NULL. It writes on to the end of a vector. */
TD_INLINE elem *append(elem *to, const elem *from, int64_t length) {
    int64_t i = 0;
    for (; i + LANES <= length; i += LANES) {
        td_store(to + i, from ? td_load(from + i) : (vector){0});
        __asm__(""); /* a call to memcpy would take longer */
    }
    if (i < length) td_store(to + i, from ? td_load_first(from + i, length - i, 0) : (vector){0});
    return to + length;
}

/* Sets a_rows, which count from the tile's patches also where a row stays in the image. */
static void gather(const patch_job *job, patch_tile *restrict tile, const elem *x) {
    const td_window_axis *axes = job->conv->window.axes;
    const int64_t pitch = patch_pitch(job->kc);
    const int64_t x_start = ((intptr_t)x - (intptr_t)tile->patches) / (int64_t)sizeof(elem);
    int64_t used = 0;
    for (int64_t row = 0; row < tile->rows; row++) {
        const int64_t *corner = tile->corners[row], start = tile->x_rows[row];
        const bool is_inside = lies_inside(axes, corner, tile->lowest, tile->highest);
        if (is_inside && tile->run_count == 1) {
            tile->a_rows[row] = x_start + wrapping_sum(start, tile->runs->offset);
            continue;
        }
        elem *to = tile->patches + (tile->a_rows[row] = used++ * pitch);
        for (int64_t i = 0; is_inside && i < tile->run_count; i++)
            to = append(to, x + wrapping_sum(start, tile->runs[i].offset), tile->runs[i].length);
        for (const patch_piece *piece = tile->pieces; !is_inside && piece < tile->pieces + tile->piece_count;
             piece++)
            to = lies_inside(axes, corner, piece->shifts, piece->shifts)
                     ? append(to, x + wrapping_sum(start, piece->offset), piece->length)
                     : append(to, NULL, piece->length);
    }
}

/* Adds a block of the depth to the tile's columns of one group. */
static void multiply_group(const patch_job *job, patch_tile *tile, int64_t group, int64_t p,
                           td_gemm_args *args) {
    const td_convolution *conv = job->conv;
    const int64_t nr = job->arithmetic->nr, end = td_min(tile->end_column, (group + 1) * job->columns);
    const bool is_last = p + args->depth == job->depth;
    gather(job, tile, (const elem *)conv->x.data + group * job->channels);
    if (conv->is_transposed)
        p = (p / job->channels * conv->groups + group) * job->channels + p % job->channels;
    for (int64_t column = td_max(tile->first_column, group * job->columns); column < end;
         column += args->columns) {
        const int64_t j = conv->is_transposed ? column - group * job->columns : column;
        const elem *panel = (const elem *)conv->filters + j / nr * job->panel;
        args->columns = (int)(j % nr ? td_min(nr - j % nr, end - column) : end - column);
        args->b = panel + p * nr + j % nr;
        args->c = (elem *)conv->y.data + column;
        if (job->shares_filters) {
            const int64_t next =
                is_last ? td_ceil_div(args->columns, nr) * job->panel : (p + args->depth) * nr;
            args->ahead = (uintptr_t)panel + (uintptr_t)next * sizeof(elem);
            args->ahead_per_row = td_ceil_div(args->depth * nr * (int64_t)sizeof(elem), args->rows);
        }
        job->arithmetic->gemm(args);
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
    tile->first_column =
        (job->shares_filters ? index / job->row_blocks : index % job->column_blocks) * job->nc;
    tile->end_column = td_min(tile->first_column + job->nc, conv->y.channels);
    td_gemm_args args = {.a = tile->patches,
                         .a_rows = tile->a_rows,
                         .c_rows = tile->c_rows,
                         .a_step = 1,
                         .b_step = job->arithmetic->nr,
                         .b_panel = job->panel,
                         .items = 1,
                         .rows = (int)tile->rows};
    for (int64_t p = 0; p < job->depth && (args.depth = (int)list_pieces(job, tile, &p)); p += args.depth) {
        for (int64_t group = tile->first_column / job->columns; group * job->columns < tile->end_column;
             group++)
            multiply_group(job, tile, group, p, &args);
        args.accumulate = true;
    }
    const td_result_block block = {tile->c_rows, tile->rows, tile->first_column,
                                   tile->end_column - tile->first_column};
    for (int64_t row = 0; !args.accumulate && row < tile->rows; row++)
        memset((elem *)conv->y.data + block.rows[row] + block.first_column, 0,
               (size_t)block.columns * sizeof(elem));
    td_finish_block(&conv->finish, &block);
}

/* The least multiple of `unit` that cuts `count` into as few blocks as `most` does. */
static int64_t even_block(int64_t count, int64_t most, int64_t unit) {
    const int64_t units = td_ceil_div(count, unit);
    return td_ceil_div(units, td_ceil_div(units, td_max(most / unit, 1))) * unit;
}

/* Whole taps, or equal parts of one. A long row of taps is a block alone, as it can be read in place. */
static int64_t choose_kc(const patch_job *job) {
    enum { LONG_ROW = 96 };
    const td_convolution *conv = job->conv;
    const td_window_axis *across = &conv->window.axes[TD_COLUMN_AXIS];
    const int64_t most = td_min(td_cpu.gemm[td_isa_active].kc, MOST_KC), row = across->taps * job->channels;
    if (job->channels > most || conv->is_transposed) return even_block(job->channels, most, 1);
    if (across->dilation > 1 || conv->groups > 1)
        return job->channels >= LONG_ROW ? job->channels : even_block(job->depth, most, job->channels);
    return even_block(row >= LONG_ROW ? row : job->depth, most, job->channels);
}

static void choose_tiles(patch_job *job, int64_t rows) {
    enum { ROW_UNIT = 24, RESULT_BYTES = 24 << 10, MOST_PRODUCTS = 1 << 27 };
    const td_convolution *conv = job->conv;
    const int64_t columns = conv->y.channels, unit = job->arithmetic->widest_nr;
    const int64_t cached = td_cpu.gemm[td_isa_active].packed_b_bytes / (int64_t)sizeof(elem);
    const int64_t depth = td_max(job->depth / job->phase_count, 1);
    const bool is_shared = td_conv_nanoseconds(conv) >= TD_SHARED_NANOSECONDS;
    const int64_t fewest_tiles = is_shared ? td_ceil_div(TD_FEWEST_SHARED_TILES, job->phase_count) : 1;

    /* Large filters come from memory, so each is used for many rows at once while the next is on its way. */
    job->shares_filters = depth > cached / columns || rows < columns;
    int64_t most_rows = td_min(MOST_ROWS, RESULT_BYTES / (int64_t)sizeof(elem) / columns);
    job->nc = columns;
    if (job->shares_filters) {
        job->nc = even_block(columns, td_min(cached / 4 / job->kc, columns / fewest_tiles), unit);
        most_rows = td_min(MOST_ROWS, MOST_PRODUCTS / depth / job->nc);
    }
    job->column_blocks = td_ceil_div(columns, job->nc);
    job->row_blocks = td_max(td_ceil_div(rows, td_max(most_rows / ROW_UNIT, 1) * ROW_UNIT),
                             job->shares_filters ? 1 : fewest_tiles);
    if (is_shared && job->column_blocks % 2 && job->column_blocks < fewest_tiles && rows > ROW_UNIT)
        job->row_blocks += job->row_blocks % 2;
    job->mc = td_ceil_div(td_ceil_div(rows, job->row_blocks), 6) * 6;
    job->row_blocks = td_ceil_div(rows, job->mc);
}

static void convolve(td_runtime *runtime, const td_convolution *conv) {
    patch_job job = {conv,
                     td_filter_arithmetic(TD_DTYPE),
                     conv->x.channels / conv->groups,
                     conv->y.channels / conv->groups,
                     .phase_count = 1,
                     .kc = 1};
    int64_t rows = conv->y.batch;
    for (int i = 0; i < AXES; i++) {
        const td_window_axis *axis = &conv->window.axes[i];
        job.phase_count *= job.phases[i] = conv->is_transposed ? td_min(axis->stride, axis->output) : 1;
        rows *= td_ceil_div(axis->output, job.phases[i]);
    }
    job.depth = td_window_taps(&conv->window) * job.channels;
    job.panel = job.depth * job.arithmetic->nr * (conv->is_transposed ? conv->groups : 1);
    if (job.depth > 0) job.kc = choose_kc(&job);
    choose_tiles(&job, rows);
    td_for_tiles(runtime, job.phase_count * job.row_blocks * job.column_blocks,
                 sizeof(patch_tile) + (size_t)(job.mc * patch_pitch(job.kc)) * sizeof(elem), convolve_tile,
                 &job);
}

const td_conv_method TD_NAME(patches) = {"patches", convolve};
