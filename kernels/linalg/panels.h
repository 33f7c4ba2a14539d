/* Sharing one large matrix among workers. The pieces follow from the shape alone, and are the same when the
 * task runs inside a tile and does them one after another. */
#pragma once

#include "kernels/linalg/job.h"

typedef void td_range_fn(const void *context, int first, int count);

/* Cuts [0, total) into independent ranges, each `least` long or more and worth a worker's time. */
void td_for_ranges(const td_matrix_task *task, int total, int least, double flops_each, td_range_fn *fn,
                   const void *context);

/* For the steps of long serial work: does not return if the request has been cancelled. */
void td_notice_cancel(const td_matrix_task *task);

/* The width of an even number of equal ranges: with an odd handful, a second worker would idle through the
 * last. */
static inline int td_even_width(int columns, int most) {
    enum { GRAIN = 8 };
    if (columns <= most) return most;
    return GRAIN * (int)td_ceil_div(columns, GRAIN * td_even_tiles(td_ceil_div(columns, most)));
}

typedef struct {
    /* Factors columns [first, first + width), from the diagonal down. False ends the factorization. */
    bool (*factor)(td_matrix_task *task, int first, int width);

    /* Applies that panel to columns [column, column + count), which lie to its right. */
    void (*update)(const td_matrix_task *task, int first, int width, int column, int count);
} td_panel_steps;

/* A right-looking factorization of task->a. Whoever updates the next panel factors it at once, while the
 * others are still updating, so the serial part is hidden. False if a panel ended it. */
bool td_factor_by_panels(td_matrix_task *task, const td_panel_steps *steps);
