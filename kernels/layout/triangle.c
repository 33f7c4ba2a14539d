#include <string.h>

#include "kernels/layout/assemble.h"
#include "kernels/layout/copy.h"
#include "kernels/layout/slab.h"

enum { MASK_BYTES = 4096 };

/* Row r is divided before column r + `divide`: the upper triangle is on the right, the lower on the left. */
typedef struct {
    const td_view *out, *source;
    int64_t divide;
    bool upper;
    td_slabs slabs;
} triangle;

typedef struct {
    int64_t rows, columns, divide, width;
} matrix_part;

static void clear_matrix(char *data, matrix_part part, bool upper) {
    int64_t row_bytes = part.columns * part.width;
    int64_t first = td_min(td_max(1 - part.divide, 0), part.rows); /* earlier rows are all upper */
    int64_t end = td_min(td_max(part.columns - part.divide, first), part.rows); /* later rows are all lower */
    if (upper)
        memset(data + end * row_bytes, 0, (size_t)((part.rows - end) * row_bytes));
    else
        memset(data, 0, (size_t)(first * row_bytes));
    for (int64_t row = first; row < end; row++) {
        int64_t left = (row + part.divide) * part.width;
        memset(data + row * row_bytes + (upper ? 0 : left), 0, (size_t)(upper ? left : row_bytes - left));
    }
}

/* A memset per row would cost far more than the rows of small matrices do. */
static void mask_matrices(char *data, int64_t bytes, matrix_part part, bool upper) {
    char mask[MASK_BYTES];
    int64_t period = part.rows * part.columns * part.width;
    memset(mask, -1, (size_t)period);
    clear_matrix(mask, part, upper);
    for (; 2 * period <= td_min(MASK_BYTES, bytes); period *= 2) memcpy(mask + period, mask, (size_t)period);
    for (; bytes > 0; data += period, bytes -= period)
        for (int64_t i = 0, count = td_min(period, bytes); i < count; i++)
            data[i] = (char)(data[i] & mask[i]);
}

static void triangle_slab(const void *context, int64_t slab, void *scratch) {
    (void)scratch;
    const triangle *job = context;
    td_box box;
    td_slab_box(&job->slabs, slab, &box);
    td_view to, from;
    td_view_window(&to, job->out, &box);
    td_view_window(&from, job->source, &box);
    td_copy_serial(&to, &from);

    int row = to.rank - 2, column = to.rank - 1;
    matrix_part part = {box.extent[row], box.extent[column], job->divide + box.start[row] - box.start[column],
                        (int64_t)td_element_size(to.dtype)};
    int64_t matrix_bytes = part.rows * part.columns * part.width, bytes = (int64_t)td_view_bytes(&to);
    if (matrix_bytes < bytes && matrix_bytes <= MASK_BYTES)
        mask_matrices(to.data, bytes, part, job->upper);
    else
        for (int64_t at = 0; at < bytes; at += matrix_bytes) clear_matrix(to.data + at, part, job->upper);
}

void td_triangle(td_runtime *runtime, const td_view *out, const td_view *source, int64_t k, bool upper) {
    k = td_min(td_max(k, -out->shape[out->rank - 2]), out->shape[out->rank - 1]);
    triangle job = {out, source, upper ? k : k + 1, upper, td_slabs_of_view(out)};
    td_for_tiles(runtime, job.slabs.count, 0, triangle_slab, &job);
}
