#include "kernels/products/relayout.h"

#include <stdlib.h>

#include "kernels/cpu.h"
#include "kernels/layout/copy.h"

enum { BLOCK_SIDE = 128, NEAR_BYTES = 32 };

/* The shortest step in an operand within a block of the group, or 0 if it takes none. */
static int64_t shortest_step(const td_group *group, int operand) {
    int64_t shortest = 0, positions = 1;
    for (int i = 0; i < group->rank && positions < BLOCK_SIDE; positions *= group->axes[i++].extent) {
        const int64_t step = llabs(group->axes[i].strides[operand]);
        if (step && (!shortest || step < shortest)) shortest = step;
    }
    return shortest;
}

static bool is_scattered(const td_product_operand *tensor, int operand, td_group *const order[3]) {
    if (tensor->count * (double)tensor->element_size < TD_LEAST_RELAYOUT_BYTES) return false;
    const int64_t across = shortest_step(order[0], operand), down = shortest_step(order[1], operand);
    const int64_t shortest = across && down ? td_min(across, down) : across + down;
    return shortest > NEAR_BYTES / tensor->element_size;
}

bool td_is_packed_often(const td_problem *problem, int left, const td_group *columns) {
    enum { MOST_BYTES = 8 << 20, LARGE_K = 128 };
    const td_product_operand *operand = &problem->operands[left];
    const double bytes = operand->count * (double)operand->element_size;
    return operand->is_words && bytes >= TD_LEAST_RELAYOUT_BYTES && bytes <= MOST_BYTES &&
           problem->depth.count >= LARGE_K &&
           columns->count >= td_cpu.gemm[problem->isa].wide_row_bytes / problem->word_size &&
           llabs(td_group_step(&problem->depth, left)) > 2;
}

void td_plan_relayout(td_relayout *plan, const td_problem *problem, int operand, td_group *const order[3],
                      td_product_axis *axes) {
    const td_product_operand *tensor = &problem->operands[operand];
    *plan = (td_relayout){0, operand, tensor->dtype, axes};
    const bool has_rows = operand == TD_LEFT && order[1] == &problem->rows;
    if (!is_scattered(tensor, operand, order) &&
        !(has_rows && td_is_packed_often(problem, TD_LEFT, &problem->columns)))
        return;

    int64_t count = 1;
    for (int g = 0; g < 3 && order[g]; g++)
        for (int i = 0; i < order[g]->rank; i++) {
            td_product_axis *axis = &order[g]->axes[i];
            if (axis->strides[operand] == 0) continue;
            axes[plan->rank++] = *axis;
            axis->strides[operand] = count;
            count *= axis->extent;
        }
}

static void describe_views(const td_relayout *plan, td_view *original, td_view *copy) {
    original->dtype = copy->dtype = plan->dtype;
    original->rank = copy->rank = plan->rank;
    for (int i = 0; i < plan->rank; i++) {
        original->shape[i] = copy->shape[i] = plan->axes[i].extent;
        original->strides[i] = plan->axes[i].strides[plan->operand];
    }
    td_view_set_column_major(copy);
}

char *td_relayout_begin(td_runtime *runtime, const td_relayout *plan, char *data) {
    td_view from = {data}, to;
    describe_views(plan, &from, &to);
    to.data = td_borrow(runtime, td_size_mul((size_t)td_view_count(&to), td_element_size(to.dtype)));
    if (plan->operand != TD_RESULT) td_copy(runtime, &to, &from);
    return to.data;
}

void td_relayout_end(td_runtime *runtime, const td_relayout *plan, char *copy, char *result) {
    if (plan->operand == TD_RESULT) {
        td_view to = {result}, from = {copy};
        describe_views(plan, &to, &from);
        td_copy(runtime, &to, &from);
    }
    td_give_back(runtime, copy);
}
