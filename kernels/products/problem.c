#include "kernels/products/problem.h"

#include "kernels/layout/stream.h"
#include "kernels/products/packed.h"

static void describe_operands(td_problem *problem, const td_contraction *contraction) {
    problem->word_size = (int64_t)td_element_size(td_accumulator_dtype(contraction->dtypes[TD_RESULT]));
    for (int i = 0; i < TD_OPERANDS; i++) {
        td_product_operand *operand = &problem->operands[i];
        operand->dtype = contraction->dtypes[i];
        if (i == TD_RIGHT && problem->is_packed) operand->dtype = td_accumulator_dtype(operand->dtype);
        operand->element_size = (int64_t)td_element_size(operand->dtype);
        operand->is_words = operand->element_size == problem->word_size;
        operand->count = td_operand_count(contraction, i);
    }
}

/* The panels serve if the packed matrices' rows are all that is summed, the left operand lacks their columns,
 * and the semiring has a microkernel of their width. */
static bool can_use_packed(const td_contraction *contraction) {
    if (!contraction->packed_columns) return false;
    const td_product_axis *columns = &contraction->axes[contraction->packed_columns];
    for (const td_product_axis *axis = contraction->axes; axis < contraction->axes + contraction->rank;
         axis++)
        if (axis->extent > 1 && (axis->strides[TD_RESULT] == 0) != (axis == columns - 1)) return false;
    const td_dtype dtype = contraction->dtypes[TD_RIGHT];
    return columns->strides[TD_LEFT] == 0 &&
           td_product_level(contraction->semiring, dtype, columns->extent) ==
               td_packed_level(dtype, columns->extent);
}

static td_group *group_of(td_problem *problem, const td_contraction *contraction, int axis) {
    const int64_t *strides = contraction->axes[axis].strides;
    if (strides[TD_RESULT] == 0) return &problem->depth;
    if (problem->is_packed && axis == contraction->packed_columns) return &problem->columns;
    if (strides[TD_RIGHT] == 0) return &problem->rows;
    return strides[TD_LEFT] || problem->is_packed ? &problem->batch : &problem->columns;
}

static void sort_axes(td_problem *problem, const td_contraction *contraction, td_product_axis *axes) {
    td_group *const groups[] = {&problem->batch, &problem->rows, &problem->columns, &problem->depth};
    for (size_t g = 0; g < TD_COUNT_OF(groups); g++) {
        *groups[g] = td_group_in(axes);
        for (int i = contraction->rank - 1; i >= 0; i--)
            if (contraction->axes[i].extent > 1 && group_of(problem, contraction, i) == groups[g])
                td_group_add(groups[g], contraction->axes[i]);
        axes += groups[g]->rank;
    }
    problem->results = td_group_in(axes);
}

static void use_packed_strides(td_problem *problem) {
    int64_t stride =
        td_packed_words(problem->operands[TD_RIGHT].dtype, problem->depth.count, problem->columns.count);
    for (int i = 0; i < problem->batch.rank; stride *= problem->batch.axes[i++].extent)
        problem->batch.axes[i].strides[TD_RIGHT] = stride;
}

void td_problem_set_level(td_problem *problem, td_isa isa) {
    problem->isa = isa;
    problem->arithmetic = td_arithmetic_at(isa, problem->semiring, problem->operands[TD_RESULT].dtype);
    for (int i = 0; i < TD_OPERANDS; i++)
        problem->operands[i].kernels = td_pack_kernels_at(isa, problem->operands[i].dtype);
}

/* Packed panels have their level's width already. Otherwise the widest vectors need some rows to pay. */
static void choose_level(td_problem *problem) {
    enum { SOME_ROWS = 4 };
    const bool has_rows = problem->is_packed || problem->rows.count >= SOME_ROWS;
    td_problem_set_level(problem, td_product_level(problem->semiring, problem->operands[TD_RESULT].dtype,
                                                   has_rows ? problem->columns.count : 0));
}

/* A group that two operands share follows the larger, but takes in whole cache lines of the other. */
static void arrange_between(const td_problem *problem, td_group *group, int first, int second) {
    if (group->rank < 2) return;
    const int leader = td_larger_operand(problem, first, second);
    td_group_arrange(group, leader);
    td_group_promote(group, first + second - leader, problem->arithmetic->nr);
}

void td_problem_describe(td_problem *problem, const td_contraction *contraction, td_product_axis *axes) {
    problem->semiring = contraction->semiring;
    problem->is_transposed = false;
    problem->is_packed = can_use_packed(contraction);
    describe_operands(problem, contraction);
    sort_axes(problem, contraction, axes);
    if (problem->is_packed) use_packed_strides(problem);
    choose_level(problem);
    td_group_arrange(&problem->batch,
                     td_larger_operand(problem, TD_RESULT, td_larger_operand(problem, TD_LEFT, TD_RIGHT)));
    arrange_between(problem, &problem->rows, TD_RESULT, TD_LEFT);
    arrange_between(problem, &problem->columns, TD_RESULT, TD_RIGHT);
    arrange_between(problem, &problem->depth, TD_LEFT, TD_RIGHT);
}

static void swap_strides(td_group *group) {
    for (int i = 0; i < group->rank; i++) {
        int64_t *strides = group->axes[i].strides, left = strides[TD_LEFT];
        strides[TD_LEFT] = strides[TD_RIGHT], strides[TD_RIGHT] = left;
    }
}

void td_problem_transpose(td_problem *problem) {
    const td_product_operand left = problem->operands[TD_LEFT];
    problem->operands[TD_LEFT] = problem->operands[TD_RIGHT], problem->operands[TD_RIGHT] = left;
    const td_group rows = problem->rows;
    problem->rows = problem->columns, problem->columns = rows;
    swap_strides(&problem->batch), swap_strides(&problem->rows);
    swap_strides(&problem->columns), swap_strides(&problem->depth);
    problem->is_transposed = !problem->is_transposed;
    choose_level(problem);
}

void td_problem_order_results(td_problem *problem, int leader) {
    const td_group *const groups[] = {&problem->columns, &problem->rows, &problem->batch};
    problem->results = td_group_in(problem->results.axes);
    for (size_t g = 0; g < TD_COUNT_OF(groups); g++)
        for (int i = 0; i < groups[g]->rank; i++) td_group_add(&problem->results, groups[g]->axes[i]);
    td_group_arrange(&problem->results, leader);
}

double td_problem_bytes(const td_problem *problem) {
    double bytes = 0;
    for (int i = 0; i < TD_OPERANDS; i++)
        bytes += problem->operands[i].count * (double)problem->operands[i].element_size;
    return bytes;
}

bool td_is_result_non_temporal(const td_problem *problem, const td_group *consecutive) {
    enum { SMALL_K = 16, LONG_RUN_BYTES = 1024 };
    const td_product_operand *result = &problem->operands[TD_RESULT];
    return result->is_words && td_problem_bytes(problem) >= 2 * TD_STREAM_BYTES &&
           problem->depth.count <= SMALL_K &&
           td_group_run(consecutive, TD_RESULT) >= LONG_RUN_BYTES / result->element_size;
}
