/* Sorts a contraction's axes into roles, and picks the cheapest method. */
#include <string.h>

#include "kernels/products/packed.h"
#include "kernels/products/problem.h"

static void describe_operands(td_problem *problem, const td_contraction *contraction) {
    const td_dtype dtype = contraction->dtypes[TD_RESULT];
    problem->semiring = contraction->semiring;
    problem->word_size = (int64_t)td_element_size(td_accumulator_dtype(dtype));
    for (int i = 0; i < TD_OPERANDS; i++) {
        td_product_operand *operand = &problem->operands[i];
        operand->data = contraction->data[i];
        operand->dtype = contraction->dtypes[i];
        operand->element_size = (int64_t)td_element_size(operand->dtype);
        operand->is_words = operand->element_size == problem->word_size;
        operand->count = 1;
        for (int axis = 0; axis < contraction->rank; axis++)
            if (contraction->axes[axis].strides[i]) operand->count *= (double)contraction->axes[axis].extent;
    }
}

/* The panels serve if the packed matrices' rows are all that is summed, and the left operand lacks their
 * columns. */
static bool can_use_packed(const td_contraction *contraction) {
    if (!contraction->packed) return false;
    const int columns = contraction->packed_columns;
    for (int i = 0; i < contraction->rank; i++) {
        const td_product_axis *axis = &contraction->axes[i];
        if (axis->extent > 1 && (axis->strides[TD_RESULT] == 0) != (i == columns - 1)) return false;
    }
    return contraction->axes[columns].strides[TD_LEFT] == 0;
}

static void sort_axes(td_problem *problem, const td_contraction *contraction) {
    td_group_clear(&problem->batch), td_group_clear(&problem->rows);
    td_group_clear(&problem->columns), td_group_clear(&problem->depth);
    int64_t packed_stride = 0;
    if (problem->is_packed) {
        const td_product_axis *columns = &contraction->axes[contraction->packed_columns];
        packed_stride = td_packed_words(contraction->dtypes[TD_RIGHT], columns[-1].extent, columns->extent);
    }
    for (int i = contraction->rank - 1; i >= 0; i--) {
        td_product_axis axis = contraction->axes[i];
        if (axis.extent == 1) continue;
        if (axis.strides[TD_RESULT] == 0) {
            td_group_add(&problem->depth, axis);
        } else if (problem->is_packed && i == contraction->packed_columns) {
            axis.strides[TD_RIGHT] = 1;
            td_group_add(&problem->columns, axis);
        } else if (axis.strides[TD_RIGHT] == 0) {
            td_group_add(&problem->rows, axis);
        } else if (problem->is_packed) {
            axis.strides[TD_RIGHT] = packed_stride;
            packed_stride *= axis.extent;
            td_group_add(&problem->batch, axis);
        } else {
            td_group_add(axis.strides[TD_LEFT] ? &problem->batch : &problem->columns, axis);
        }
    }
}

/* Packed panels have their level's width already. Otherwise the widest vectors need some rows to pay. */
static void choose_level(td_problem *problem) {
    enum { SOME_ROWS = 4 };
    const td_dtype dtype = problem->operands[TD_RESULT].dtype;
    const bool has_rows = problem->is_packed || problem->rows.count >= SOME_ROWS;
    problem->isa = td_level_for_columns(dtype, has_rows ? problem->columns.count : 0);
    problem->arithmetic = td_arithmetic_at(problem->isa, problem->semiring, dtype);
    for (int i = 0; i < TD_OPERANDS; i++)
        problem->operands[i].storage = td_storage_at(problem->isa, problem->operands[i].dtype);
}

/* A group that two operands share follows the larger, but takes in whole cache lines of the other. */
static void arrange_between(const td_problem *problem, td_group *group, int first, int second) {
    if (group->rank < 2) return;
    const int leader = td_larger_operand(problem, first, second);
    td_group_arrange(group, leader);
    td_group_promote(group, first + second - leader, 2 * problem->arithmetic->lanes);
}

static void add_all(td_group *to, const td_group *from) {
    for (int i = 0; i < from->rank; i++) td_group_add(to, from->axes[i]);
}

static void exchange_strides(td_group *group) {
    for (int i = 0; i < group->rank; i++) {
        int64_t *strides = group->axes[i].strides, left = strides[TD_LEFT];
        strides[TD_LEFT] = strides[TD_RIGHT], strides[TD_RIGHT] = left;
    }
}

/* The product of every semiring commutes. */
static void exchange_sides(td_problem *problem) {
    td_product_operand left = problem->operands[TD_LEFT];
    problem->operands[TD_LEFT] = problem->operands[TD_RIGHT], problem->operands[TD_RIGHT] = left;
    td_group rows;
    td_group_clear(&rows), add_all(&rows, &problem->rows);
    td_group_clear(&problem->rows), add_all(&problem->rows, &problem->columns);
    td_group_clear(&problem->columns), add_all(&problem->columns, &rows);
    exchange_strides(&problem->batch), exchange_strides(&problem->rows);
    exchange_strides(&problem->columns), exchange_strides(&problem->depth);
}

static void list_results(const td_problem *problem, td_group *results, int leader) {
    td_group_clear(results);
    add_all(results, &problem->columns), add_all(results, &problem->rows), add_all(results, &problem->batch);
    td_group_arrange(results, leader);
}

static void run_streamed(td_runtime *runtime, td_problem *problem, td_group *results, bool along,
                         double cycles) {
    td_group *const inputs[] = {along ? &problem->depth : results, along ? results : &problem->depth, NULL};
    td_staged staged[TD_OPERANDS];
    td_restage(runtime, problem, TD_LEFT, inputs, &staged[TD_LEFT]);
    td_restage(runtime, problem, TD_RIGHT, inputs, &staged[TD_RIGHT]);
    td_restage(runtime, problem, TD_RESULT, inputs, &staged[TD_RESULT]);
    td_streamed_run(runtime, problem, results, along, cycles);
    td_unstage(runtime, staged);
}

static void run_matrices(td_runtime *runtime, td_problem *problem, double cycles) {
    td_group *batch = &problem->batch, *rows = &problem->rows, *columns = &problem->columns,
             *depth = &problem->depth;
    td_staged staged[TD_OPERANDS];
    td_restage(runtime, problem, TD_LEFT, (td_group *[]){depth, rows, batch}, &staged[TD_LEFT]);
    td_restage(runtime, problem, TD_RIGHT, (td_group *[]){columns, depth, batch}, &staged[TD_RIGHT]);
    td_restage(runtime, problem, TD_RESULT, (td_group *[]){columns, rows, batch}, &staged[TD_RESULT]);
    if (!td_blas_run(runtime, problem))
        (td_is_thin(problem) ? td_thin_run : td_blocked_run)(runtime, problem, cycles);
    td_unstage(runtime, staged);
}

/* Long dot products that can be read where they lie, with at least one operand used only once. */
static bool is_plainly_dots(const td_problem *problem) {
    enum { LONG_VECTORS = 16 };
    const td_group *depth = &problem->depth;
    for (int i = TD_LEFT; i <= TD_RIGHT; i++)
        if (!problem->operands[i].is_words || td_group_run(depth, i) < depth->count) return false;
    return depth->count >= LONG_VECTORS * problem->arithmetic->lanes &&
           (problem->rows.count == 1 || problem->columns.count == 1);
}

static void run_cheapest(td_runtime *runtime, td_problem *problem) {
    const bool is_dots = is_plainly_dots(problem);
    if (is_dots && td_matvec_run(runtime, problem)) return;
    if (problem->rows.count * problem->batch.count == 1 && td_is_thin(problem)) {
        td_thin_run(runtime, problem, td_blocked_cycles(problem, false));
        return; /* a vector by a matrix, which would take little longer than the estimates */
    }
    const int input = td_larger_operand(problem, TD_LEFT, TD_RIGHT);
    td_group by_input, by_result;
    list_results(problem, &by_input, input);
    if (is_dots) { /* which spares a small product the other estimates */
        run_streamed(runtime, problem, &by_input, true, td_streamed_cycles(problem, &by_input, true));
        return;
    }
    list_results(problem, &by_result, TD_RESULT);
    enum { BLOCKED, EXCHANGED, WIDENED, ALONG, ACROSS_RESULT, ACROSS_INPUT, METHODS };
    const double cycles[METHODS] = {
        [BLOCKED] = td_blocked_cycles(problem, false),
        [EXCHANGED] = td_blocked_cycles(problem, true),
        [WIDENED] = td_widened_cycles(problem),
        [ALONG] = td_streamed_cycles(problem, &by_input, true),
        [ACROSS_RESULT] = td_streamed_cycles(problem, &by_result, false),
        [ACROSS_INPUT] = td_streamed_cycles(problem, &by_input, false),
    };
    int best = BLOCKED;
    for (int method = 0; method < METHODS; method++)
        if (cycles[method] < cycles[best]) best = method;

    if (best == EXCHANGED) {
        if (td_blas_run(runtime, problem)) return; /* now, for it cannot write a transposed result */
        exchange_sides(problem);
    }
    if (best == BLOCKED || best == EXCHANGED)
        run_matrices(runtime, problem, cycles[best]);
    else if (best == WIDENED)
        td_widened_run(runtime, problem, cycles[best]);
    else
        run_streamed(runtime, problem, best == ACROSS_RESULT ? &by_result : &by_input, best == ALONG,
                     cycles[best]);
}

/* Each result of an empty sum is zero times one. */
static void fill_with_zero(td_runtime *runtime, const td_contraction *contraction, int64_t count) {
    const td_dtype dtype = contraction->dtypes[TD_RESULT], words = td_accumulator_dtype(dtype);
    td_contraction fill = {contraction->semiring, .dtypes = {words, words, dtype}};
    fill.data[TD_LEFT] = (char *)td_arithmetic_at(td_isa_active, contraction->semiring, dtype)->zero;
    fill.data[TD_RESULT] = contraction->data[TD_RESULT];
    td_contraction_add(&fill, count, 0, 0, 1);
    td_contract_alone(runtime, &fill);
}

void td_contract(td_runtime *runtime, const td_contraction *contraction) {
    bool sums_nothing = false;
    int64_t results = 1;
    for (int i = 0; i < contraction->rank; i++) {
        const td_product_axis *axis = &contraction->axes[i];
        if (axis->strides[TD_RESULT])
            results *= axis->extent;
        else if (axis->extent == 0)
            sums_nothing = true;
    }
    if (results == 0) return;
    if (sums_nothing) {
        fill_with_zero(runtime, contraction, results);
        return;
    }

    td_problem problem;
    describe_operands(&problem, contraction);
    problem.is_packed = can_use_packed(contraction);
    sort_axes(&problem, contraction);
    choose_level(&problem);
    td_group_arrange(&problem.batch,
                     td_larger_operand(&problem, TD_RESULT, td_larger_operand(&problem, TD_LEFT, TD_RIGHT)));
    arrange_between(&problem, &problem.rows, TD_RESULT, TD_LEFT);
    arrange_between(&problem, &problem.columns, TD_RESULT, TD_RIGHT);
    arrange_between(&problem, &problem.depth, TD_LEFT, TD_RIGHT);
    if (problem.is_packed) {
        td_product_operand *right = &problem.operands[TD_RIGHT];
        right->data = (char *)contraction->packed;
        right->element_size = problem.word_size;
        right->is_words = true;
        td_blocked_run(runtime, &problem, td_blocked_cycles(&problem, false));
    } else {
        run_cheapest(runtime, &problem);
    }
}

void td_contract_alone(td_runtime *runtime, const td_contraction *contraction) {
    td_contraction scaled = *contraction;
    /* Complex numbers are summed part by part: multiplying by 1 + 0i would turn an infinity into NaN. */
    const int parts = td_dtype_in(contraction->dtypes[TD_LEFT], TD_SET_COMPLEX) ? 2 : 1;
    for (int i = 0; i < scaled.rank; i++) {
        int64_t *strides = scaled.axes[i].strides;
        strides[TD_LEFT] *= parts, strides[TD_RIGHT] = 0, strides[TD_RESULT] *= parts;
    }
    td_contraction_add(&scaled, parts, 1, 0, 1);
    scaled.dtypes[TD_LEFT] = td_dtype_part(scaled.dtypes[TD_LEFT]);
    scaled.dtypes[TD_RESULT] = td_dtype_part(scaled.dtypes[TD_RESULT]);
    scaled.dtypes[TD_RIGHT] = td_accumulator_dtype(scaled.dtypes[TD_RESULT]);
    scaled.data[TD_RIGHT] =
        (char *)td_arithmetic_at(td_isa_active, scaled.semiring, scaled.dtypes[TD_RESULT])->one;
    scaled.packed = NULL;
    td_contract(runtime, &scaled);
}
