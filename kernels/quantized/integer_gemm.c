/* The microkernels multiply unsigned bytes by signed ones. An operand of the other kind is moved by 128,
 * along with its zero point. A cell takes all of K at once, since bytes are small. */
#include "kernels/quantized/integer_gemm.h"

#include <stdlib.h>

#include "kernels/isa.h"
#include "kernels/products/costs.h"
#include "kernels/quantized/microkernels.h"

enum { SIGN_BIT = 0x80, MOST_MR = 6, BLOCK_BYTES = 256 << 10, CELL_PRODUCTS = 1 << 24, LEAST_CELLS = 8 };

static const td_byte_kernels *byte_kernels(void) { return TD_VARIANT(td_byte_kernels, td_byte_kernels); }

static size_t panel_bytes(int64_t depth) {
    const size_t quads =
        td_size_mul((size_t)td_ceil_div(depth, TD_QUAD), (size_t)byte_kernels()->nr * TD_QUAD);
    return td_size_align(td_size_add(sizeof(td_byte_panel), quads), 64);
}

/* ---- Packing ---- */

size_t td_packed_byte_matrix_size(const td_view *matrix) {
    return td_size_mul((size_t)td_ceil_div(matrix->shape[1], byte_kernels()->nr),
                       panel_bytes(matrix->shape[0]));
}

typedef struct {
    const td_view *matrix;
    char *packed;
    td_cell_tiling tiling;
} byte_packing;

static void pack_panel(const td_view *matrix, int64_t first, td_byte_panel *panel) {
    const int64_t nr = byte_kernels()->nr, columns = td_min(nr, matrix->shape[1] - first),
                  depth = matrix->shape[0];
    const int64_t down = matrix->strides[0], across = matrix->strides[1];
    const uint8_t flip = matrix->dtype == TD_UINT8 ? SIGN_BIT : 0;
    memset(panel, 0, panel_bytes(depth));
    for (int64_t p = 0; p < depth; p++) {
        const uint8_t *from = (const uint8_t *)matrix->data + p * down + first * across;
        int8_t *to = panel->quads + p / TD_QUAD * nr * TD_QUAD + p % TD_QUAD;
        for (int64_t j = 0; j < columns; j++) to[j * TD_QUAD] = (int8_t)(from[j * across] ^ flip);
    }
    uint32_t sums[TD_MOST_BYTE_NR] = {0}, is_large = false;
    for (const int8_t *quad = panel->quads; quad < panel->quads + td_ceil_div(depth, TD_QUAD) * nr * TD_QUAD;)
        for (int64_t j = 0; j < nr; j++, quad += TD_QUAD) {
            const int low = quad[0] + quad[1], high = quad[2] + quad[3];
            sums[j] += (uint32_t)(low + high);
            is_large |= (abs(low) > SIGN_BIT) | (abs(high) > SIGN_BIT);
        }
    memcpy(panel->sums, sums, sizeof sums);
    panel->is_small = !is_large;
}

static void pack_tile(const void *context, int64_t tile, __attribute__((unused)) void *scratch) {
    const byte_packing *job = context;
    const size_t bytes = panel_bytes(job->matrix->shape[0]);
    for (int64_t panel = td_first_cell(&job->tiling, tile); panel < td_first_cell(&job->tiling, tile + 1);
         panel++)
        pack_panel(job->matrix, panel * byte_kernels()->nr,
                   (td_byte_panel *)(job->packed + (size_t)panel * bytes));
}

void td_pack_byte_matrix(td_runtime *runtime, const td_view *matrix, void *packed) {
    const int64_t panels = td_ceil_div(matrix->shape[1], byte_kernels()->nr);
    const byte_packing job = {matrix, packed, td_tile_cells(2 * (double)td_view_count(matrix), 0, panels)};
    td_for_tiles(runtime, job.tiling.tiles, 0, pack_tile, &job);
}

/* ---- Multiplying ---- */

typedef struct {
    const td_integer_product *product;
    const td_byte_kernels *kernels;
    const int32_t *b_zeros;
    const float *scales;
    size_t panel_bytes;
    int64_t quads, cell_rows, cell_columns, cells_down;
    td_cell_tiling tiling;
} integer_job;

/* MR rows sweep across the cell's panels, and are finished while they are in the first-level cache. */
static void multiply_rows(const integer_job *job, int64_t row, int rows, int64_t column, int64_t end,
                          uint8_t *scratch) {
    const td_integer_product *product = job->product;
    const uint8_t flip = product->a_dtype == TD_INT8 ? SIGN_BIT : 0;
    int32_t a_zeros[MOST_MR], a_sums[MOST_MR];
    int64_t offsets[MOST_MR];
    char *gathered = (char *)scratch + job->kernels->mr * job->quads * TD_QUAD;
    if (product->gather) product->gather(product->gather_context, row, rows, gathered);
    const char *a = product->gather ? gathered : product->a + row * product->depth;
    for (int i = 0; i < rows; i++) {
        a_zeros[i] = (uint8_t)product->a_zeros.data[(row + i) * product->a_zeros.stride] ^ flip;
        a_sums[i] = job->kernels->pack_row(scratch + i * job->quads * TD_QUAD,
                                           (const uint8_t *)a + i * product->depth, product->depth, flip,
                                           job->b_zeros);
        offsets[i] = (row + i) * product->columns;
    }
    td_byte_tile tile = {scratch,
                         NULL,
                         job->quads,
                         product->depth,
                         rows,
                         .a_zeros = a_zeros,
                         .a_sums = a_sums,
                         .c_stride = product->columns};
    const int nr = job->kernels->nr;
    const char *panel = (const char *)product->packed_b + (size_t)(column / nr) * job->panel_bytes;
    for (int64_t j = column; j < end; j += nr, panel += job->panel_bytes) {
        tile.b = (const td_byte_panel *)panel;
        tile.columns = (int)td_min(nr, end - j);
        tile.b_zeros = job->b_zeros ? job->b_zeros + j : NULL;
        tile.scales = job->scales ? job->scales + j : NULL;
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a tile has a row
        tile.c = (int32_t *)product->finish.result + offsets[0] + j;
        job->kernels->multiply(&tile);
    }
    if (job->scales)
        td_finish_block(&product->finish, &(td_result_block){offsets, rows, column, end - column});
}

static void multiply_tile(const void *context, int64_t tile, void *scratch) {
    const integer_job *job = context;
    const int mr = job->kernels->mr;
    for (int64_t cell = td_first_cell(&job->tiling, tile); cell < td_first_cell(&job->tiling, tile + 1);
         cell++) {
        const int64_t first = cell % job->cells_down * job->cell_rows,
                      end = td_min(first + job->cell_rows, job->product->rows);
        const int64_t column = cell / job->cells_down * job->cell_columns;
        for (int64_t row = first; row < end; row += mr)
            multiply_rows(job, row, (int)td_min(mr, end - row), column,
                          td_min(column + job->cell_columns, job->product->columns), scratch);
    }
}

/* Spreads the columns' zero points and scales out to whole panels. Returns the memory. */
static void *spread_columns(td_runtime *runtime, integer_job *job, int64_t padded) {
    const td_integer_product *product = job->product;
    int32_t *zeros = td_borrow(runtime, td_size_mul((size_t)padded, sizeof(int32_t) + sizeof(float))),
            any = 0;
    float *scales = (float *)(zeros + padded);
    const uint8_t flip = product->b_dtype == TD_UINT8 ? SIGN_BIT : 0;
    const int64_t columns = product->columns, zero_stride = product->b_zeros.stride,
                  scale_stride = product->scale_stride;
    memset(zeros, 0, (size_t)padded * (sizeof *zeros + sizeof *scales));
    const char *given_zeros = product->b_zeros.data;
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): these are numbers, not text
    for (int64_t j = 0; j < columns; j++) any |= zeros[j] = (int8_t)(given_zeros[j * zero_stride] ^ flip);
    for (int64_t j = 0; product->scales && j < columns; j++) scales[j] = product->scales[j * scale_stride];
    job->b_zeros = any ? zeros : NULL;
    job->scales = product->scales ? scales : NULL;
    return zeros;
}

void td_multiply_integers(td_runtime *runtime, const td_integer_product *product) {
    integer_job job = {product, byte_kernels(), .panel_bytes = panel_bytes(product->depth),
                       .quads = td_ceil_div(product->depth, TD_QUAD)};
    const int64_t mr = job.kernels->mr, nr = job.kernels->nr, panels = td_ceil_div(product->columns, nr);
    void *borrowed = spread_columns(runtime, &job, panels * nr);

    /* Few rows are shared out by columns, so that each worker reads only its own part of b. */
    int64_t across = td_ceil_div(panels, td_max(BLOCK_BYTES / (int64_t)job.panel_bytes, 1));
    if (product->rows < LEAST_CELLS * mr) across = td_max(across, td_min(panels, LEAST_CELLS));
    job.cell_columns = td_ceil_div(panels, across) * nr;
    across = td_ceil_div(product->columns, job.cell_columns);
    const int64_t fitting = CELL_PRODUCTS / job.cell_columns / (product->depth + TD_QUAD);
    job.cell_rows =
        td_max(td_min(fitting, td_ceil_div(product->rows, td_ceil_div(LEAST_CELLS, across))) / mr, 1) * mr;
    if (product->rows < LEAST_CELLS * mr) job.cell_rows = product->rows;
    job.cells_down = td_ceil_div(product->rows, job.cell_rows);

    const double steps = (double)panels * (double)(job.quads + 16);
    job.tiling = td_tile_cells(2 * steps * (double)(product->rows + 4),
                               (double)panels * (double)job.panel_bytes, across * job.cells_down);
    td_for_tiles(runtime, job.tiling.tiles,
                 td_size_mul((size_t)job.quads, (size_t)mr * TD_QUAD * (product->gather ? 2 : 1)),
                 multiply_tile, &job);
    td_give_back(runtime, borrowed);
}
