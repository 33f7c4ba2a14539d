#include "kernels/recurrent/lstm.h"

#include "kernels/elementwise/functions.h"
#include "kernels/products/catalog.h"
#include "kernels/products/costs.h"
#include "kernels/products/packed.h"

enum { MOST_ROWS = 24, LEAST_SHARED_ROWS = 8, PASS_CYCLES = 8000000 };

typedef struct {
    const td_lstm *given;
    const td_arithmetic *arithmetic;
    td_loop_fn *sigmoid, *tanh, *mul, *add;
    int64_t word_size, state_bytes, cell_rows, first_step, end_step; /* the last two are of this pass */
    size_t line_bytes; /* of all the gates of a row, with room for the loops to run on */
    td_cell_tiling tiling;
    int64_t h_rows[MOST_ROWS], gate_rows[MOST_ROWS];
} lstm_job;

static void apply(td_loop_fn *loop, int64_t count, const void *a, const void *b, void *result) {
    loop(count, (const void *[]){a, b}, result, NULL);
}

/* c = forget * c + input * tanh(cell), and h = output * tanh(c). `spare` has three lines. */
static void update_row(const lstm_job *job, const char *gates, char *h, char *c, char *spare) {
    const int64_t size = job->given->size, bytes = job->state_bytes;
    char *opened = spare, *added = spare + job->line_bytes, *kept = added + job->line_bytes;
    apply(job->sigmoid, 3 * size, gates, NULL, opened);
    apply(job->tanh, size, gates + 3 * bytes, NULL, added);
    apply(job->mul, size, opened, added, added);
    memcpy(kept, c, (size_t)bytes);
    apply(job->mul, size, opened + 2 * bytes, kept, kept);
    apply(job->add, size, kept, added, kept);
    memcpy(c, kept, (size_t)bytes);
    apply(job->tanh, size, kept, NULL, added);
    apply(job->mul, size, opened + bytes, added, added);
    memcpy(h, added, (size_t)bytes);
}

static void run_cell(const lstm_job *job, int64_t direction, int64_t first_row, char *scratch) {
    const td_lstm *given = job->given;
    const int64_t bytes = job->state_bytes, at = (direction * given->rows + first_row) * bytes;
    const int rows = (int)td_min(job->cell_rows, given->rows - first_row), nr = job->arithmetic->nr;
    char *h = given->h + at, *c = given->c + at, *gates = scratch + 3 * job->line_bytes;
    const td_gemm_args product = {h,
                                  given->packed + direction * given->packed_words * job->word_size,
                                  gates,
                                  job->h_rows,
                                  job->gate_rows,
                                  1,
                                  nr,
                                  nr * given->size,
                                  .items = 1,
                                  .rows = rows,
                                  .columns = (int)(TD_LSTM_GATES * given->size),
                                  .depth = (int)given->size,
                                  .accumulate = true};
    for (int64_t done = job->first_step; done < job->end_step; done++) {
        const int64_t step = given->reverse != (direction == 1) ? given->steps - 1 - done : done;
        const int64_t first = ((step * given->rows + first_row) * given->directions + direction) * bytes,
                      stride = given->directions * bytes;
        for (int i = 0; i < rows; i++)
            memcpy(gates + (size_t)i * job->line_bytes, given->gates + TD_LSTM_GATES * (first + i * stride),
                   (size_t)(TD_LSTM_GATES * bytes));
        job->arithmetic->gemm(&product);
        for (int i = 0; i < rows; i++) {
            update_row(job, gates + (size_t)i * job->line_bytes, h + i * bytes, c + i * bytes, scratch);
            memcpy(given->y + first + i * stride, h + i * bytes, (size_t)bytes);
        }
    }
}

static size_t scratch_bytes(const lstm_job *job) { return (size_t)(3 + job->cell_rows) * job->line_bytes; }

static void run_tile(const void *context, int64_t tile, void *scratch) {
    const lstm_job *job = context;
    const int64_t cells_down = job->tiling.cells / job->given->directions;
    for (int64_t cell = td_first_cell(&job->tiling, tile); cell < td_first_cell(&job->tiling, tile + 1);
         cell++)
        run_cell(job, cell / cells_down, cell % cells_down * job->cell_rows,
                 memset(scratch, 0, scratch_bytes(job)));
}

void td_run_lstm(td_runtime *runtime, const td_lstm *lstm) {
    const td_dtype dtype = lstm->dtype;
    const int64_t width = TD_LSTM_GATES * lstm->size, word_size = (int64_t)td_element_size(dtype);
    lstm_job job = {lstm,
                    td_arithmetic_at(td_packed_level(dtype, width), TD_PLUS_TIMES, dtype),
                    td_function_loop(TD_FN_SIGMOID, dtype).fn,
                    td_function_loop(TD_FN_TANH, dtype).fn,
                    td_function_loop(TD_FN_MUL, dtype).fn,
                    td_function_loop(TD_FN_ADD, dtype).fn,
                    word_size,
                    lstm->size * word_size};
    const int64_t least_cells = lstm->directions == 1 && lstm->rows >= LEAST_SHARED_ROWS ? 2 : 1;
    job.cell_rows = td_ceil_div(lstm->rows, td_max(td_ceil_div(lstm->rows, MOST_ROWS), least_cells));
    job.line_bytes = (size_t)(td_whole_grains(width + TD_LOOP_GRAIN) * word_size);
    for (int i = 0; i < job.cell_rows; i++)
        job.h_rows[i] = i * lstm->size, job.gate_rows[i] = i * (int64_t)job.line_bytes / word_size;

    const int64_t cells = lstm->directions * td_ceil_div(lstm->rows, job.cell_rows);
    const double step_cycles =
        td_macrokernel_cycles(job.arithmetic, job.cell_rows, width, lstm->size) + 300 * (double)job.cell_rows;
    const int64_t span = 1 + (int64_t)(PASS_CYCLES / step_cycles);
    job.tiling = td_tile_cells(step_cycles * (double)td_min(span, lstm->steps) * (double)cells, 0, cells);
    for (; job.first_step < lstm->steps; job.first_step = job.end_step) {
        job.end_step = job.first_step + td_min(span, lstm->steps - job.first_step);
        td_for_tiles(runtime, job.tiling.tiles, scratch_bytes(&job), run_tile, &job);
    }
}
