#include "kernels/selection/distinct.h"

#include "kernels/axes/sort.h"
#include "kernels/layout/copy.h"
#include "kernels/selection/take.h"

static td_view borrow_vector(td_runtime *runtime, td_dtype dtype, int64_t length) {
    return (td_view){
        td_borrow(runtime, td_size_mul((size_t)length, td_element_size(dtype))), dtype, 1, {length}, {1}};
}

static td_view order_of(td_runtime *runtime, const td_view *keys) {
    const td_view order = borrow_vector(runtime, TD_INT64, keys->shape[0]);
    td_argsort(runtime, keys, 0, false, &order);
    return order;
}

/* Two stable sorts, with the part that matters less first. */
static td_view complex_order(td_runtime *runtime, const td_view *x) {
    const td_dtype part = td_dtype_part(x->dtype);
    const td_view re = {x->data, part, 1, {x->shape[0]}, {2 * x->strides[0]}};
    td_view im = re;
    im.data += td_element_size(part);
    const td_view by_im = order_of(runtime, &im), keys = borrow_vector(runtime, part, x->shape[0]);
    td_take_slices(runtime, &re, 0, (int64_t *)by_im.data, &keys);
    const td_view by_re = order_of(runtime, &keys);
    td_give_back(runtime, keys.data);
    const td_view order = borrow_vector(runtime, TD_INT64, x->shape[0]);
    td_take_slices(runtime, &by_im, 0, (int64_t *)by_re.data, &order);
    td_give_back(runtime, by_re.data);
    td_give_back(runtime, by_im.data);
    return order;
}

/* The order is followed, so it is taken from a copy that cannot change under the sort. */
static int64_t *sort_with_order(td_runtime *runtime, const td_view *x, const td_view *sorted) {
    const td_view copy = borrow_vector(runtime, x->dtype, x->shape[0]);
    td_copy(runtime, &copy, x);
    const td_view order = (td_dtype_in(x->dtype, TD_SET_COMPLEX) ? complex_order : order_of)(runtime, &copy);
    td_take_slices(runtime, &copy, 0, (int64_t *)order.data, sorted);
    td_give_back(runtime, copy.data);
    return (int64_t *)order.data;
}

td_distinct td_find_distinct(td_runtime *runtime, const td_view *x, bool with_order) {
    if (x->shape[0] == 0) return (td_distinct){*x};
    td_distinct distinct = {borrow_vector(runtime, x->dtype, x->shape[0])};
    if (with_order || td_dtype_in(x->dtype, TD_SET_COMPLEX))
        distinct.order = sort_with_order(runtime, x, &distinct.sorted);
    else
        td_sort(runtime, x, 0, false, &distinct.sorted);
    distinct.firsts = td_mask_changes(runtime, &distinct.sorted);
    distinct.starts = td_mask_positions(runtime, &distinct.firsts);
    return distinct;
}

void td_distinct_values(td_runtime *runtime, const td_distinct *distinct, const td_view *out) {
    td_take_slices(runtime, &distinct->sorted, 0, distinct->starts, out);
}

void td_distinct_indices(td_runtime *runtime, const td_distinct *distinct, const td_view *out) {
    const td_view order = {(char *)distinct->order, TD_INT64, 1, {distinct->firsts.size}, {1}};
    td_take_slices(runtime, &order, 0, distinct->starts, out);
}

typedef struct {
    const td_distinct *distinct;
    int64_t *out;
} distinct_job;

static void count_runs(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const distinct_job *job = context;
    const int64_t *starts = job->distinct->starts;
    const int64_t end = td_min((tile + 1) * TD_MASK_TILE, job->distinct->firsts.count);
    for (int64_t i = tile * TD_MASK_TILE; i < end; i++) job->out[i] = starts[i + 1] - starts[i];
}

void td_distinct_counts(td_runtime *runtime, const td_distinct *distinct, int64_t *out) {
    td_for_tiles(runtime, td_ceil_div(distinct->firsts.count, TD_MASK_TILE), 0, count_runs,
                 &(distinct_job){distinct, out});
}

static void number_elements(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const distinct_job *job = context;
    const td_mask *firsts = &job->distinct->firsts;
    const int64_t end = td_min((tile + 1) * TD_MASK_TILE, firsts->size);
    for (int64_t i = tile * TD_MASK_TILE, run = firsts->before[tile] - 1; i < end; i++)
        job->out[job->distinct->order[i]] = run += firsts->flags[i];
}

void td_distinct_inverse(td_runtime *runtime, const td_distinct *distinct, int64_t *out) {
    td_for_tiles(runtime, td_mask_tiles(&distinct->firsts), 0, number_elements,
                 &(distinct_job){distinct, out});
}
