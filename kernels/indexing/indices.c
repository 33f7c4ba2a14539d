#include "kernels/indexing/indices.h"

#include <stdatomic.h>

#include "kernels/isa.h"
#include "kernels/layout/copy.h"

TD_DISPATCH(td_index_reader, index_reader, TD_EACH_REAL)

enum { TILE = 32768, CHUNK = 1024 };

typedef struct {
    const td_view *dense;
    int64_t *values;
    int64_t count, lowest, highest;
    atomic_bool *refused;
} reading;

bool td_indices_read_part(int64_t *to, const td_view *view, int64_t first, int64_t count, int64_t lowest,
                          int64_t highest) {
    const td_index_reader *reader = index_reader_for(view->dtype);
    int64_t width = (int64_t)td_element_size(view->dtype);
    bool accepted = true;
    for (int64_t at = 0; at < count; at += CHUNK)
        accepted &= reader->read(to + at, view->data + (first + at) * width, td_min(CHUNK, count - at),
                                 lowest, highest);
    return accepted;
}

static void read_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const reading *job = context;
    int64_t first = tile * TILE, count = td_min(TILE, job->count - first);
    if (!td_indices_read_part(job->values + first, job->dense, first, count, job->lowest, job->highest))
        *job->refused = true;
}

static int64_t first_refused(const reading *job) {
    int64_t first = -1;
    for (int64_t i = 0; i < job->count; i++) {
        if (job->values[i] == TD_NOT_AN_INDEX) return i;
        if (first < 0 && (job->values[i] < job->lowest || job->values[i] > job->highest)) first = i;
    }
    return first;
}

td_indices td_indices_read(td_runtime *runtime, const td_view *view, int64_t lowest, int64_t highest) {
    int64_t count = td_view_count(view);
    int64_t *values = td_borrow(runtime, td_size_mul((size_t)count, sizeof *values));
    td_view dense = td_dense(runtime, view);
    atomic_bool refused = false;
    reading job = {&dense, values, count, lowest, highest, &refused};
    td_for_tiles(runtime, td_ceil_div(count, TILE), 0, read_tile, &job);
    if (dense.data != view->data) td_give_back(runtime, dense.data);
    return (td_indices){values, refused ? first_refused(&job) : -1};
}
