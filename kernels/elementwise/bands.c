#include "kernels/elementwise/bands.h"

#include "kernels/elementwise/plan.h"
#include "kernels/layout/copy.h"

enum { BAND_BYTES = 128 << 10, LEAST_ROW_BYTES = 256, LONGEST_COLUMN = 4096 };

typedef struct {
    const td_map_program *program;
    const td_view *input, *output;
    int64_t column_length, band;
    atomic_uint *refusals;
} banding;

bool td_suits_bands(const td_map_program *program, const td_view *input, const td_view *output) {
    const int64_t count = td_view_count(output);
    return program->input_count == 1 && program->output_count == 1 &&
           td_element_size(output->dtype) < td_element_size(input->dtype) && input->rank == output->rank &&
           td_view_count(input) == count && td_view_is_column_major(input) && !td_view_is_row_major(input) &&
           count / output->shape[output->rank - 1] <= LONGEST_COLUMN;
}

static void run_band(const void *context, int64_t tile, void *scratch) {
    const banding *self = context;
    const int last = self->output->rank - 1;
    const int64_t first = tile * self->band;
    td_view window = *self->output;
    window.data += first * (int64_t)td_element_size(window.dtype);
    window.shape[last] = td_min(self->band, window.shape[last] - first);

    const td_view flat = {self->input->data +
                              first * self->column_length * (int64_t)td_element_size(self->input->dtype),
                          self->input->dtype,
                          1,
                          {td_view_count(&window)},
                          {1}};
    const td_view results = {scratch, window.dtype, 1, {flat.shape[0]}, {1}};
    td_map_plan plan;
    td_map_prepare(&plan, self->program, &flat, &results);
    td_map_run_range(&plan, 0, plan.count, self->refusals);

    td_view columns = window;
    columns.data = scratch;
    td_view_set_column_major(&columns);
    td_copy_piece(&window, &columns, td_view_bytes(self->output));
}

int td_map_bands(td_runtime *runtime, const td_map_program *program, const td_view *input,
                 const td_view *output) {
    const int64_t columns = output->shape[output->rank - 1], length = td_view_count(output) / columns;
    const int64_t size = (int64_t)td_element_size(output->dtype), least = LEAST_ROW_BYTES / size;
    const int64_t tiles = td_even_tiles(td_ceil_div(columns, td_max(BAND_BYTES / size / length, least)));
    atomic_uint refusals = 0;
    const banding bands = {program, input, output, length, td_ceil_div(columns, tiles), &refusals};
    td_for_tiles(runtime, td_ceil_div(columns, bands.band), (size_t)(bands.band * length * size), run_band,
                 &bands);
    return refusals ? __builtin_ctz(refusals) : -1;
}
