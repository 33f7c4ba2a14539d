/* A tile is a run of rows with its share of the entries, by a panel of columns. */
#include "kernels/sparse/csr.h"

#include <stdatomic.h>

#include "kernels/isa.h"
#include "kernels/sparse/rows.h"

#define EACH_CSR_DTYPE(X, t, n) X(t, n, TD_INT32, int32) X(t, n, TD_INT64, int64) TD_EACH_BLAS(X, t, n)
TD_DISPATCH(td_csr_loops, csr_loops, EACH_CSR_DTYPE)

enum { PANEL_BYTES = 1024, TILE_BYTES = 4 << 20, LINE_BYTES = 64 };

/* A longer row would make its tile too slow. It is cut into segments, which are then added. */
enum { LONG_ROW = 1 << 16, SEGMENT = LONG_ROW / TD_FEWEST_SHARED_TILES };

enum { STARTS_PER_TILE = 1 << 17 };

/* Tiles report positions here, and the lowest stays. */
typedef _Atomic int64_t first_position;

static void report(first_position *first, int64_t position) {
    int64_t known = *first;
    while ((known < 0 || position < known) && !atomic_compare_exchange_weak(first, &known, position))
        continue;
}

typedef struct {
    const int64_t *starts;
    int64_t rows;
    first_position *descent;
} descent_search;

static void find_descent(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const descent_search *job = context;
    const int64_t *starts = job->starts, end = td_min((tile + 1) * STARTS_PER_TILE, job->rows);
    int64_t row = tile * STARTS_PER_TILE, signs = 0;
    for (int64_t i = row; i < end; i++) signs |= starts[i + 1] - starts[i];
    if (signs >= 0) return;
    while (starts[row + 1] >= starts[row]) row++;
    report(job->descent, row + 1);
}

int64_t td_csr_first_descent(td_runtime *runtime, const int64_t *starts, int64_t rows) {
    first_position descent = -1;
    td_for_tiles(runtime, td_ceil_div(rows, STARTS_PER_TILE), 0, find_descent,
                 &(descent_search){starts, rows, &descent});
    return descent;
}

typedef struct {
    const td_csr_loops *loops;
    const td_csr *matrix;
    const int64_t *starts; /* of the matrix's rows, or of one row's segments */
    int64_t rows;
    const td_view *x;
    char *out;
    int64_t size, columns, panel, panels; /* the bytes of an element; the columns in all and in a panel */
    int64_t work_per_tile;
    first_position *refused;
    atomic_bool *has_long_rows;
} sparse_product;

/* An entry and a row each count as one. */
static int64_t work_before(const sparse_product *job, int64_t row) {
    return job->starts[row] - job->starts[0] + row;
}

static int64_t first_row_from(const sparse_product *job, int64_t work) {
    int64_t low = 0, high = job->rows;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (work_before(job, middle) < work)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* False if an index is refused. */
static bool multiply_block(const sparse_product *job, const td_csr_block *block) {
    const int64_t refused = job->loops->multiply(block);
    if (refused >= 0) report(job->refused, refused);
    return refused < 0;
}

/* How many of the rows fit in a chunk. */
static int64_t rows_in_chunk(const int64_t *starts, int64_t rows) {
    int64_t count = 0;
    for (int64_t step = TD_CSR_CHUNK; step > 0; step /= 2)
        if (count + step <= rows && starts[count + step] - starts[0] <= TD_CSR_CHUNK) count += step;
    return count;
}

static void multiply_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const sparse_product *job = context;
    const int64_t column = tile % job->panels * job->panel, work = tile / job->panels * job->work_per_tile;
    const int64_t end = first_row_from(job, work + job->work_per_tile), *starts = job->starts;
    td_csr_block block = {.values = job->matrix->values.data,
                          .indices = job->matrix->indices.data,
                          .index_size = (int)td_element_size(job->matrix->indices.dtype),
                          .x = job->x->data + column * job->size,
                          .depth = job->x->shape[0],
                          .width = td_min(job->panel, job->columns - column),
                          .stride = job->columns};
    for (int64_t row = first_row_from(job, work); row < end; row += block.rows) {
        block.out = job->out + (row * job->columns + column) * job->size;
        block.starts = starts + row;
        block.rows = rows_in_chunk(block.starts, end - row);
        block.accumulates = false;
        if (block.rows > 0) {
            if (!multiply_block(job, &block)) return;
            continue;
        }
        block.rows = 1;
        if (starts[row + 1] - starts[row] > LONG_ROW) {
            *job->has_long_rows = true;
            continue;
        }
        for (int64_t at = starts[row]; at < starts[row + 1]; at += TD_CSR_CHUNK, block.accumulates = true) {
            block.starts = (int64_t[]){at, td_min(at + TD_CSR_CHUNK, starts[row + 1])};
            if (!multiply_block(job, &block)) return;
        }
    }
}

static void multiply_rows(td_runtime *runtime, const sparse_product *job) {
    const int64_t tiles = td_ceil_div(work_before(job, job->rows), job->work_per_tile) * job->panels;
    td_for_tiles(runtime, tiles, 0, multiply_tile, job);
}

static void multiply_long_row(td_runtime *runtime, const sparse_product *job, int64_t row) {
    const int64_t first = job->starts[row], end = job->starts[row + 1], row_bytes = job->columns * job->size;
    sparse_product segments = *job;
    segments.rows = td_ceil_div(end - first, SEGMENT);
    int64_t *starts = td_borrow(runtime, (size_t)(segments.rows + 1) * sizeof *starts);
    for (int64_t i = 0; i <= segments.rows; i++) starts[i] = td_min(first + i * SEGMENT, end);
    segments.starts = starts;
    segments.work_per_tile = SEGMENT + 1;
    segments.out = td_borrow(runtime, td_size_mul((size_t)segments.rows, (size_t)row_bytes));
    multiply_rows(runtime, &segments);
    if (*job->refused < 0)
        job->loops->add_rows(job->out + row * row_bytes, segments.out, segments.rows, job->columns);
    td_give_back(runtime, segments.out);
    td_give_back(runtime, starts);
}

int64_t td_csr_multiply(td_runtime *runtime, const td_csr *matrix, const td_view *x, const td_view *out) {
    first_position refused = -1;
    atomic_bool has_long_rows = false;
    sparse_product job = {csr_loops_for(x->dtype),
                          matrix,
                          matrix->starts,
                          matrix->rows,
                          x,
                          out->data,
                          .refused = &refused,
                          .has_long_rows = &has_long_rows};
    job.size = (int64_t)td_element_size(x->dtype);
    job.columns = x->rank == 2 ? x->shape[1] : 1;
    job.panel = td_min(job.columns, PANEL_BYTES / job.size);
    job.panels = td_ceil_div(job.columns, job.panel);
    job.work_per_tile = TILE_BYTES / td_max(job.panel * job.size, LINE_BYTES);
    multiply_rows(runtime, &job);
    for (int64_t row = 0; has_long_rows && row < job.rows; row++)
        if (job.starts[row + 1] - job.starts[row] > LONG_ROW) multiply_long_row(runtime, &job, row);
    return refused;
}
