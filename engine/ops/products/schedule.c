#include "engine/ops/products/schedule.h"

#include <stdlib.h>

#include "engine/ops/products/order.h"
#include "engine/ops/products/order_cache.h"

/* Where a tensor's labels lie in its memory. */
typedef struct {
    int32_t tensor;
    int rank;
    const int32_t *labels;
    const int64_t *strides;
} layout;

typedef struct {
    td_call *call;
    td_semiring semiring;
    td_network network; /* without diagonals and axes of extent 1 */
    int64_t *strides;   /* beside network.labels */
    td_tree tree;
    layout *layouts; /* by node */
    td_schedule *schedule;
    size_t held_bytes;
} scheduler;

static int position_of(int32_t label, const int32_t *labels, int count) {
    while (--count >= 0 && labels[count] != label) continue;
    return count;
}

static bool has(const layout *tensor, int32_t label) {
    return position_of(label, tensor->labels, tensor->rank) >= 0;
}

static int64_t stride_in(const layout *tensor, int32_t label) {
    const int axis = position_of(label, tensor->labels, tensor->rank);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a layout with labels has strides
    return axis < 0 ? 0 : tensor->strides[axis];
}

/* A repeated label is one axis whose stride is the sum. An axis of extent 1 that broadcasts is no axis at
 * all. */
static td_status simplify(scheduler *s, const td_network *given) {
    td_call *call = s->call;
    const size_t terms = (size_t)given->operand_count + 1, mentions = (size_t)given->starts[terms];
    int32_t *starts = td_call_allocate(call, terms + 1 + mentions, sizeof *starts);
    s->strides = starts ? td_call_allocate(call, mentions + 1, sizeof *s->strides) : NULL;
    if (!s->strides) return call->error->code;
    int32_t *labels = starts + terms + 1, count = 0;
    for (int term = 0; term <= given->operand_count; term++) {
        const td_view *view = term < given->operand_count ? &call->inputs[term] : &call->outputs[0];
        const int first = starts[term] = count;
        for (int axis = 0; axis < view->rank; axis++) {
            if (view->shape[axis] == 1) continue;
            const int32_t label = td_term_labels(given, term)[axis];
            const int earlier = position_of(label, labels + first, count - first);
            if (earlier >= 0)
                s->strides[first + earlier] += view->strides[axis];
            else
                labels[count] = label, s->strides[count++] = view->strides[axis];
        }
    }
    starts[terms] = count;
    s->network = (td_network){given->operand_count, given->label_count, starts, labels, given->extents};
    return TD_OK;
}

static layout term_layout(const scheduler *s, int term) {
    const int first = s->network.starts[term];
    return (layout){term, td_term_rank(&s->network, term), s->network.labels + first, s->strides + first};
}

static double size_of(const scheduler *s, const layout *tensor) {
    double size = 1;
    for (int axis = 0; axis < tensor->rank; axis++) size *= (double)s->network.extents[tensor->labels[axis]];
    return size;
}

/* Appends the labels of `from` that the node keeps and the list lacks, the fastest first. */
static int append_in_memory_order(int32_t *labels, int count, const layout *from,
                                  const td_einsum_node *node) {
    const int first = count;
    for (int axis = 0; axis < from->rank; axis++) {
        const int32_t label = from->labels[axis];
        if (position_of(label, node->labels, node->rank) < 0 || position_of(label, labels, first) >= 0)
            continue;
        int place = count++;
        for (; place > first && llabs(stride_in(from, labels[place - 1])) > llabs(from->strides[axis]);
             place--)
            labels[place] = labels[place - 1];
        labels[place] = label;
    }
    return count;
}

/* An intermediate keeps the order of the larger operand, with the other's labels outside, so that the product
 * streams through both. Where it is a batch of real matrices, the batch goes outside them. */
static void order_labels(const scheduler *s, const layout *large, const layout *small,
                         const td_einsum_node *node, int32_t *labels) {
    append_in_memory_order(labels, append_in_memory_order(labels, 0, large, node), small, node);
    int32_t batch[TD_TREE_RANK];
    double rows = 1, columns = 1;
    for (int i = 0; i < node->rank; i++) {
        if (!has(large, labels[i])) rows *= s->tree.extents[labels[i]];
        if (!has(small, labels[i])) columns *= s->tree.extents[labels[i]];
    }
    if (rows < 4 || columns < 8 || rows * node->products / node->size < 32) return;
    int kept = 0, moved = 0;
    for (int i = 0; i < node->rank; i++)
        if (has(large, labels[i]) && has(small, labels[i]))
            batch[moved++] = labels[i];
        else
            labels[kept++] = labels[i];
    memcpy(labels + kept, batch, (size_t)moved * sizeof *batch);
}

static td_status refuse_size(const scheduler *s, bool path_given) {
    return td_fail(s->call->error, TD_LIMIT_EXCEEDED,
                   "%s needs an intermediate with more than %d axes or 2^60 bytes",
                   path_given ? "the path" : "the best contraction order found", TD_MAX_RANK);
}

static size_t word_size(const scheduler *s) {
    return td_element_size(td_accumulator_dtype(s->call->inputs[0].dtype));
}

static td_status lay_out(scheduler *s, const layout *left, const layout *right, const td_einsum_node *node,
                         layout *result) {
    int64_t *strides = td_call_allocate(s->call, (size_t)node->rank + 1, sizeof(int64_t) + sizeof(int32_t));
    if (!strides) return s->call->error->code;
    int32_t *labels = (int32_t *)(strides + node->rank);
    const bool left_leads = size_of(s, left) > size_of(s, right);
    order_labels(s, left_leads ? left : right, left_leads ? right : left, node, labels);
    int64_t stride = 1;
    for (int i = 0; i < node->rank; i++) strides[i] = stride, stride *= s->network.extents[labels[i]];
    *result = (layout){0, node->rank, labels, strides};
    return TD_OK;
}

/* Intermediates are in the accumulator dtype, so that half floats are rounded once. */
static td_status plan_step(scheduler *s, int32_t left, int32_t right, bool is_output,
                           td_contraction *product) {
    td_schedule *schedule = s->schedule;
    const int inputs = s->network.operand_count;
    const td_dtype words = td_accumulator_dtype(s->call->inputs[0].dtype);
    td_einsum_step *step = &schedule->steps[schedule->step_count++];
    *step = (td_einsum_step){{left, right}};
    if (!is_output) {
        product->dtypes[TD_RESULT] = words;
        step->bytes = td_element_size(words);
        for (int i = 0; i < product->rank; i++)
            if (product->axes[i].strides[TD_RESULT])
                step->bytes = td_size_mul(step->bytes, (size_t)product->axes[i].extent);
    }
    s->held_bytes = td_size_add(s->held_bytes, step->bytes);
    if (s->held_bytes > schedule->peak_bytes) schedule->peak_bytes = s->held_bytes;
    for (int side = 0; side < 2; side++) {
        if (step->sides[side] < inputs) continue;
        product->dtypes[side] = words;
        s->held_bytes -= schedule->steps[step->sides[side] - inputs].bytes;
    }
    product->is_unary = right < 0;
    return td_plan_contraction(s->call, product, &step->plan);
}

static const layout nothing = {.tensor = -1};

/* Makes `node` from the two, and records its layout. The last node is the call's output. */
static td_status add_step(scheduler *s, layout left, layout right, int32_t node) {
    const int inputs = s->network.operand_count;
    const bool is_output = node == 2 * inputs - 2;
    layout result = term_layout(s, inputs);
    if (!is_output) TD_TRY(lay_out(s, &left, &right, &s->tree.nodes[node], &result));
    result.tensor = inputs + s->schedule->step_count;
    s->layouts[node] = result;

    td_contraction product;
    td_contraction_begin(&product, s->semiring, s->call->inputs[0].dtype);
    if (right.tensor == 1 && inputs == 2 && right.rank == s->call->inputs[1].rank && right.rank >= 2)
        product.packed_columns = right.rank - 1;
    for (int i = 0; i < right.rank + left.rank; i++) {
        const int32_t label = i < right.rank ? right.labels[i] : left.labels[i - right.rank];
        if (i < right.rank || !has(&right, label))
            td_contraction_add(&product, s->network.extents[label], stride_in(&left, label),
                               stride_in(&right, label), stride_in(&result, label));
    }
    return plan_step(s, left.tensor, right.tensor, is_output, &product);
}

/* An input first sums the labels that are its alone. */
static td_status prepare(scheduler *s, int32_t node) {
    if (node >= s->network.operand_count) return TD_OK;
    s->layouts[node] = term_layout(s, node);
    if (s->tree.nodes[node].rank == s->layouts[node].rank && s->network.operand_count > 1) return TD_OK;
    return add_step(s, s->layouts[node], nothing, node);
}

static td_status find_order(scheduler *s, const td_join **found) {
    enum { WORTH_REMEMBERING = 4 };
    const int inputs = s->network.operand_count;
    static const td_join only_order = {{0, 1}};
    *found = &only_order;
    if (inputs <= 2) return TD_OK;
    td_join *joins = td_call_allocate(s->call, (size_t)inputs - 1, sizeof *joins);
    if (!joins) return s->call->error->code;
    *found = joins;
    if (inputs >= WORTH_REMEMBERING && td_recall_order(&s->network, joins)) return TD_OK;
    const td_order_outcome outcome = td_find_order(&s->tree, joins);
    if (outcome == TD_ORDER_TOO_LARGE) return refuse_size(s, false);
    if (outcome == TD_ORDER_NO_MEMORY)
        return td_fail(s->call->error, TD_OVERLOADED, "no memory to search for a contraction order");
    if (inputs >= WORTH_REMEMBERING) td_remember_order(&s->network, joins);
    td_tree_reset(&s->tree);
    return TD_OK;
}

static td_status add_steps(scheduler *s, const td_join *joins) {
    const int inputs = s->network.operand_count;
    const bool path_given = joins;
    if (!path_given) TD_TRY(find_order(s, &joins));
    if (inputs == 1) return prepare(s, 0);
    for (int i = 0; i < inputs - 1; i++) {
        const int32_t left = joins[i].sides[0], right = joins[i].sides[1],
                      node = td_tree_join(&s->tree, left, right);
        if (node < 0 || s->tree.nodes[node].rank > TD_MAX_RANK ||
            s->tree.nodes[node].size * (double)word_size(s) > 0x1p60)
            return refuse_size(s, path_given);
        TD_TRY(prepare(s, left));
        TD_TRY(prepare(s, right));
        TD_TRY(add_step(s, s->layouts[left], s->layouts[right], node));
    }
    return TD_OK;
}

/* A summed label of extent 0 leaves nothing to multiply: one step writes the semiring's zero. */
static td_status add_empty_sum(scheduler *s) {
    td_contraction sum;
    td_contraction_begin(&sum, s->semiring, s->call->inputs[0].dtype);
    td_contraction_add(&sum, 0, 0, 0, 0);
    td_contraction_add(&sum, td_view_count(&s->call->outputs[0]), 0, 0, 1);
    return plan_step(s, 0, -1, true, &sum);
}

td_status td_make_schedule(td_call *call, td_semiring semiring, const td_network *network,
                           const td_join *joins, td_schedule *schedule) {
    const size_t nodes = 2 * (size_t)network->operand_count - 1;
    call->nanoseconds = 0;
    scheduler s = {call, semiring, .schedule = schedule};
    *schedule = (td_schedule){.steps = td_call_allocate(call, nodes, sizeof(td_einsum_step))};
    s.layouts = schedule->steps ? td_call_allocate(call, nodes, sizeof(layout)) : NULL;
    if (!s.layouts) return call->error->code;
    for (int label = 0; label < network->label_count; label++)
        if (network->extents[label] == 0) return add_empty_sum(&s);

    TD_TRY(simplify(&s, network));
    if (!td_tree_create(&s.tree, &s.network))
        return td_fail(call->error, TD_OVERLOADED, "no memory to plan the contraction");
    const td_status status = add_steps(&s, joins);
    td_tree_destroy(&s.tree);
    return status;
}
