/* For templates: products of Householder reflectors, applied in blocks that workers share. */
#pragma once

#include "kernels/linalg/lapack.h"

/* A column-major matrix. */
typedef struct {
    elem *data;
    int leading;
} block;

static inline block from_corner(block x, int row, int column) {
    return (block){x.data + row + (ptrdiff_t)column * x.leading, x.leading};
}

/* Reflectors as QR leaves them, one below each diagonal element of `vectors`, and a matrix to apply them to.
 */
typedef struct {
    const td_matrix_task *task;
    block vectors;
    int rows, count;
    elem *triangles; /* per panel, the factor T that makes one block of its reflectors */
    block target;
    int columns;
    const elem *scalars; /* if given, the triangles are yet to be made from these */
    bool from_identity;  /* the target is to start as the identity */
} reflection;

static inline int panel_of(const td_matrix_task *task) { return (int)task->job->sizes.panel; }

/* Applies the panel that starts at `first` to some columns. Each column has its own piece of task->work. */
static void reflect_by_panel(const reflection *r, char transpose, int first, int column, int count) {
    int64_t panel = panel_of(r->task);
    LAPACK(larfb, 'L', transpose, 'F', 'C', r->rows - first, count, (int)td_min(panel, r->count - first),
           from_corner(r->vectors, first, first).data, r->vectors.leading, r->triangles + first * panel,
           (int)panel, from_corner(r->target, first, column).data, r->target.leading,
           (elem *)r->task->work + column * panel, count);
}

static void make_triangles(const void *context, int start, int count) {
    const reflection *r = context;
    int panel = panel_of(r->task);
    for (int first = start; first < start + count; first += panel)
        LAPACK(larft, 'F', 'C', r->rows - first, (int)td_min(panel, r->count - first),
               from_corner(r->vectors, first, first).data, r->vectors.leading, r->scalars + first,
               r->triangles + (int64_t)first * panel, panel);
}

static inline void set_identity_columns(block x, int rows, int first, int end) {
    for (int j = first; j < end; j++) {
        memset(from_corner(x, 0, j).data, 0, (size_t)rows * sizeof(elem));
        *from_corner(x, j, j).data = 1;
    }
}

/* The identity's early columns are zero where the later reflectors act. So the last columns cost most, and
 * the ranges are counted from that end. */
static void reflect_columns(const void *context, int from_end, int count) {
    const reflection *r = context;
    int panel = panel_of(r->task), end = r->columns - from_end, acting = r->count;
    if (r->from_identity) {
        set_identity_columns(r->target, r->rows, end - count, end);
        acting = (int)td_min(acting, end);
    }
    for (int first = (acting - 1) / panel * panel; first >= 0; first -= panel)
        reflect_by_panel(r, 'N', first, end - count, count);
}

/* Multiplies the target by Q, the product of the reflectors. */
static void reflect(const reflection *r) {
    int panel = panel_of(r->task);
    if (r->scalars) td_for_ranges(r->task, r->count, panel, 4.0 * r->rows * panel, make_triangles, r);
    const int least = r->from_identity ? 2 * panel : td_even_width(r->columns, 2 * panel);
    td_for_ranges(r->task, r->columns, least, 2.0 * r->rows * r->count, reflect_columns, r);
}

/* ---- QR of task->a by panels, with the triangles in task->b ---- */

static inline reflection q_times(const td_matrix_task *task, void *target, int columns) {
    return (reflection){task, {task->a, task->lda}, task->m, task->k, task->b, {target, task->lda}, columns};
}

static bool qr_panel(td_matrix_task *task, int first, int width) {
    LAPACK(geqrt3, task->m - first, width, entry(task, task->a, first, first), task->lda,
           (elem *)task->b + (int64_t)first * panel_of(task), panel_of(task));
    return true;
}

static void qr_update(const td_matrix_task *task, int first, int width, int column, int count) {
    (void)width;
    reflection q = q_times(task, task->a, task->n);
    reflect_by_panel(&q, REAL_OR_COMPLEX('T', 'C'), first, column, count);
}

static inline void factor_qr(td_matrix_task *task) {
    td_factor_by_panels(task, &(td_panel_steps){qr_panel, qr_update});
}
