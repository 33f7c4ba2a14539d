/* An operand whose blocks would take one element from each of their cache lines is first transposed whole,
 * and so is one that would be transposed piece by piece many times. */
#include <stdlib.h>

#include "kernels/layout/copy.h"
#include "kernels/products/problem.h"

enum { LEAST_BYTES = 128 << 10, BLOCK_SIDE = 128, NEAR_BYTES = 32 };

/* The shortest step in an operand within a block of the group, or 0 if it takes none. */
static int64_t shortest_step(const td_group *group, int operand) {
    int64_t shortest = 0, positions = 1;
    for (int i = 0; i < group->rank && positions < BLOCK_SIDE; positions *= group->axes[i++].extent) {
        const int64_t step = llabs(group->axes[i].strides[operand]);
        if (step && (!shortest || step < shortest)) shortest = step;
    }
    return shortest;
}

static bool is_scattered(const td_product_operand *tensor, int operand, td_group *const groups[3]) {
    if (tensor->count * (double)tensor->element_size < LEAST_BYTES) return false;
    const int64_t across = shortest_step(groups[0], operand), down = shortest_step(groups[1], operand);
    const int64_t shortest = across && down ? td_min(across, down) : across + down;
    return shortest > NEAR_BYTES / tensor->element_size;
}

bool td_is_gathered_often(const td_problem *problem, int left, const td_group *columns) {
    enum { MOST_BYTES = 8 << 20, DEEP = 128 };
    const int64_t least_row_bytes = problem->isa == TD_ISA_AVX512 ? 4096 : 1024; /* its blocks are wider */
    const td_product_operand *operand = &problem->operands[left];
    const double bytes = operand->count * (double)operand->element_size;
    return operand->is_words && bytes >= LEAST_BYTES && bytes <= MOST_BYTES && problem->depth.count >= DEEP &&
           columns->count >= least_row_bytes / problem->word_size &&
           llabs(td_group_step(&problem->depth, left)) > 2;
}

void td_restage(td_runtime *runtime, td_problem *problem, int operand, td_group *const groups[3],
                td_staged *staged) {
    td_product_operand *tensor = &problem->operands[operand];
    td_view *original = &staged->original, *copy = &staged->copy;
    copy->data = NULL;
    const bool has_rows = operand == TD_LEFT && groups[1] == &problem->rows;
    if (!is_scattered(tensor, operand, groups) &&
        !(has_rows && td_is_gathered_often(problem, TD_LEFT, &problem->columns)))
        return;

    *original = *copy = (td_view){tensor->data, tensor->dtype};
    int64_t count = 1;
    for (int g = 0; g < 3 && groups[g]; g++)
        for (int i = 0; i < groups[g]->rank; i++) {
            td_product_axis *axis = &groups[g]->axes[i];
            if (axis->strides[operand] == 0) continue;
            original->shape[original->rank] = copy->shape[copy->rank] = axis->extent;
            original->strides[original->rank++] = axis->strides[operand];
            copy->strides[copy->rank++] = axis->strides[operand] = count;
            count *= axis->extent;
        }
    copy->data = tensor->data = td_borrow(runtime, td_size_mul((size_t)count, (size_t)tensor->element_size));
    if (operand != TD_RESULT) td_copy(runtime, copy, original);
}

void td_unstage(td_runtime *runtime, const td_staged staged[TD_OPERANDS]) {
    if (staged[TD_RESULT].copy.data) td_copy(runtime, &staged[TD_RESULT].original, &staged[TD_RESULT].copy);
    for (int operand = 0; operand < TD_OPERANDS; operand++)
        if (staged[operand].copy.data) td_give_back(runtime, staged[operand].copy.data);
}
