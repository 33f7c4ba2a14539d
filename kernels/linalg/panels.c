#include "kernels/linalg/panels.h"

enum { TILE_FLOPS = 1 << 20 };

static void spread(const td_matrix_task *task, int64_t tiles, td_tile_fn *fn, const void *context) {
    if (task->runtime && tiles > 1)
        td_for_tiles(task->runtime, tiles, 0, fn, context);
    else
        for (int64_t tile = 0; tile < tiles; tile++) fn(context, tile, NULL);
}

static void do_nothing(const void *context, int64_t tile, void *scratch) {
    (void)context, (void)tile, (void)scratch;
}

void td_notice_cancel(const td_matrix_task *task) {
    if (task->runtime) td_for_tiles(task->runtime, 1, 0, do_nothing, NULL);
}

/* A multiple of `least`. */
static int span_for(int least, double flops_each) {
    return least * (1 + (int)(TILE_FLOPS / (least * flops_each + 1)));
}

typedef struct {
    const void *context;
    td_range_fn *fn;
    int total, span;
} ranges;

static void range_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const ranges *all = context;
    int first = (int)tile * all->span;
    all->fn(all->context, first, (int)td_min(all->span, all->total - first));
}

void td_for_ranges(const td_matrix_task *task, int total, int least, double flops_each, td_range_fn *fn,
                   const void *context) {
    ranges all = {context, fn, total, span_for(least, flops_each)};
    spread(task, td_ceil_div(total, all.span), range_tile, &all);
}

typedef struct {
    td_matrix_task *task;
    const td_panel_steps *steps;
    int first, width, span;
    bool *going;
} panel_step;

static void update_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const panel_step *step = context;
    td_matrix_task *task = step->task;
    int column = step->first + step->width + (int)tile * step->span;
    step->steps->update(task, step->first, step->width, column, (int)td_min(step->span, task->n - column));
    if (tile == 0 && column < task->k)
        *step->going = step->steps->factor(task, column, (int)td_min(step->width, task->k - column));
}

bool td_factor_by_panels(td_matrix_task *task, const td_panel_steps *steps) {
    int panel = (int)task->job->sizes.panel;
    bool going = steps->factor(task, 0, panel);
    for (int first = 0; going && first < task->k; first += panel) {
        int width = (int)td_min(panel, task->k - first);
        panel_step step = {task,  steps, first, width, span_for(panel, 2.0 * (task->m - first) * width),
                           &going};
        spread(task, td_ceil_div(task->n - first - width, step.span), update_tile, &step);
    }
    return going;
}
