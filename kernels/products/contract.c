#include "kernels/products/contract.h"

#include "kernels/products/batched.h"
#include "kernels/products/blas.h"
#include "kernels/products/dots.h"
#include "kernels/products/gemm.h"
#include "kernels/products/gemv.h"
#include "kernels/products/relayout.h"
#include "kernels/products/skinny.h"

typedef enum { NO_DRIVER, GEMM, BLAS, SKINNY, BATCHED, GEMV, DOTS } product_driver;

struct td_product_plan {
    product_driver driver;
    const void *constants[2]; /* for an input that is the semiring's zero or one, else NULL */
    td_problem problem;
    td_relayout relayouts[TD_OPERANDS];
    union {
        td_gemm gemm;
        td_blas_gemm blas;
        td_skinny skinny;
        td_batched batched;
        td_gemv gemv;
        td_dots dots;
    };
    td_product_axis axes[]; /* of the problem's groups and of the relayouts */
};

/* ---- Choosing the driver ---- */

/* The ways in which the two general drivers, and the one for small matrices, can take a problem. */
typedef enum {
    AS_BATCHED,
    AS_BATCHED_TRANSPOSED,
    AS_GEMM,
    AS_GEMM_TRANSPOSED,
    AS_DOTS_ALONG,
    AS_DOTS_ACROSS_RESULT,
    AS_DOTS_ACROSS_INPUT,
    MAPPINGS
} product_mapping;

/* Long dot products that can be read where they lie, with at least one operand used only once. */
static bool is_long_dots(const td_problem *problem) {
    enum { LONG_VECTORS = 16 };
    const td_group *depth = &problem->depth;
    for (int i = TD_LEFT; i <= TD_RIGHT; i++)
        if (!problem->operands[i].is_words || td_group_run(depth, i) < depth->count) return false;
    return depth->count >= LONG_VECTORS * problem->arithmetic->lanes &&
           (problem->rows.count == 1 || problem->columns.count == 1);
}

static product_mapping cheapest_mapping(td_problem *problem) {
    double cycles[MAPPINGS];
    cycles[AS_BATCHED] = td_batched_cycles(problem, false);
    cycles[AS_BATCHED_TRANSPOSED] = td_batched_cycles(problem, true);
    cycles[AS_GEMM] = td_gemm_cycles(problem, false);
    cycles[AS_GEMM_TRANSPOSED] = td_gemm_cycles(problem, true);
    td_problem_order_results(problem, TD_RESULT);
    cycles[AS_DOTS_ACROSS_RESULT] = td_dots_cycles(problem, false);
    td_problem_order_results(problem, td_larger_operand(problem, TD_LEFT, TD_RIGHT));
    cycles[AS_DOTS_ACROSS_INPUT] = td_dots_cycles(problem, false);
    cycles[AS_DOTS_ALONG] = td_dots_cycles(problem, true);

    product_mapping best = 0;
    for (product_mapping mapping = 1; mapping < MAPPINGS; mapping++)
        if (cycles[mapping] < cycles[best]) best = mapping;
    return best;
}

/* Plans copies of the operands that would be read or written badly, and gives the problem their strides. */
static void plan_relayouts(td_product_plan *plan, td_group *const orders[TD_OPERANDS][3],
                           td_product_axis *spare) {
    for (int operand = 0; operand < TD_OPERANDS; operand++) {
        td_plan_relayout(&plan->relayouts[operand], &plan->problem, operand, orders[operand], spare);
        spare += plan->relayouts[operand].rank;
    }
}

/* docs/kernels.md has this as a table. */
static product_driver choose_driver(td_product_plan *plan, td_product_axis *spare) {
    td_problem *problem = &plan->problem;
    td_group *batch = &problem->batch, *rows = &problem->rows, *columns = &problem->columns,
             *depth = &problem->depth, *results = &problem->results;
    if (problem->is_packed) return GEMM;
    if (rows->count * batch->count == 1 && td_skinny_suits(problem)) return SKINNY;

    const product_mapping mapping = is_long_dots(problem) ? AS_DOTS_ALONG : cheapest_mapping(problem);
    if (mapping == AS_GEMM_TRANSPOSED && td_blas_suits(problem)) return BLAS;
    if (mapping == AS_BATCHED_TRANSPOSED || mapping == AS_GEMM_TRANSPOSED) td_problem_transpose(problem);
    if (mapping == AS_BATCHED || mapping == AS_BATCHED_TRANSPOSED) return BATCHED;
    if (mapping == AS_GEMM || mapping == AS_GEMM_TRANSPOSED) {
        plan_relayouts(
            plan, (td_group *[][3]){{depth, rows, batch}, {columns, depth, batch}, {columns, rows, batch}},
            spare);
        return td_blas_suits(problem) ? BLAS : td_skinny_suits(problem) ? SKINNY : GEMM;
    }

    td_problem_set_level(problem, td_min(problem->isa, TD_ISA_AVX2)); /* they wait for memory */
    if (mapping == AS_DOTS_ALONG && td_gemv_suits(problem)) return GEMV;
    td_problem_order_results(problem, mapping == AS_DOTS_ACROSS_RESULT
                                          ? TD_RESULT
                                          : td_larger_operand(problem, TD_LEFT, TD_RIGHT));
    plan->dots.along = mapping == AS_DOTS_ALONG;
    td_group *vectors = plan->dots.along ? depth : results, *lines = plan->dots.along ? results : depth;
    plan_relayouts(plan, (td_group *[][3]){{vectors, lines}, {vectors, lines}, {vectors, lines}}, spare);
    return DOTS;
}

/* ---- Planning ---- */

static bool has_empty_axis(const td_contraction *contraction, bool is_summed) {
    for (int i = 0; i < contraction->rank; i++)
        if (contraction->axes[i].extent == 0 && (contraction->axes[i].strides[TD_RESULT] == 0) == is_summed)
            return true;
    return false;
}

static const td_arithmetic *any_arithmetic(const td_contraction *contraction) {
    return td_arithmetic_at(TD_ISA_BASELINE, contraction->semiring, contraction->dtypes[TD_RESULT]);
}

/* Each result of an empty sum is a copy of the semiring's zero. Returns that. */
static const void *rewrite_empty_sum(td_contraction *contraction) {
    int64_t results = 1;
    for (int i = 0; i < contraction->rank; i++)
        if (contraction->axes[i].strides[TD_RESULT]) results *= contraction->axes[i].extent;
    contraction->rank = 0;
    td_contraction_add(contraction, results, 0, 0, 1);
    contraction->dtypes[TD_LEFT] = td_accumulator_dtype(contraction->dtypes[TD_RESULT]);
    contraction->is_unary = true;
    return any_arithmetic(contraction)->zero;
}

/* A sum is a product with the semiring's one, which is returned. Complex numbers are summed part by part,
 * because multiplying by 1 + 0i would turn an infinity into NaN. */
static const void *rewrite_unary(td_contraction *contraction) {
    td_dtype *dtypes = contraction->dtypes;
    const int parts = td_dtype_in(dtypes[TD_LEFT], TD_SET_COMPLEX) ? 2 : 1;
    for (int i = 0; i < contraction->rank; i++) {
        int64_t *strides = contraction->axes[i].strides;
        strides[TD_LEFT] *= parts, strides[TD_RIGHT] = 0, strides[TD_RESULT] *= parts;
    }
    td_contraction_add(contraction, parts, 1, 0, 1);
    dtypes[TD_LEFT] = td_dtype_part(dtypes[TD_LEFT]);
    dtypes[TD_RESULT] = td_dtype_part(dtypes[TD_RESULT]);
    dtypes[TD_RIGHT] = td_accumulator_dtype(dtypes[TD_RESULT]);
    contraction->packed_columns = 0;
    return any_arithmetic(contraction)->one;
}

size_t td_product_plan_bytes(const td_contraction *contraction) {
    double bytes = (double)td_element_size(td_accumulator_dtype(contraction->dtypes[TD_RESULT]));
    for (int i = 0; i < contraction->rank; i++) bytes *= (double)td_max(contraction->axes[i].extent, 1);
    const size_t copies = TD_PROBLEM_AXIS_COPIES + (bytes < TD_LEAST_RELAYOUT_BYTES ? 0 : TD_OPERANDS);
    const size_t rank = (size_t)contraction->rank + 1; /* rewrite_unary adds an axis */
    return sizeof(td_product_plan) + copies * rank * sizeof(td_product_axis);
}

const td_product_plan *td_plan_product(void *memory, const td_contraction *contraction) {
    td_product_plan *plan = memory;
    td_problem *problem = &plan->problem;
    memset(plan, 0, sizeof *plan);
    if (has_empty_axis(contraction, false)) return plan;

    td_contraction rewritten;
    const bool sums_nothing = has_empty_axis(contraction, true);
    if (sums_nothing || contraction->is_unary) {
        rewritten = *contraction;
        contraction = &rewritten;
        if (sums_nothing) plan->constants[TD_LEFT] = rewrite_empty_sum(&rewritten);
        plan->constants[TD_RIGHT] = rewrite_unary(&rewritten);
    }

    td_problem_describe(problem, contraction, plan->axes);
    plan->driver = choose_driver(plan, plan->axes + TD_PROBLEM_AXIS_COPIES * contraction->rank);
    switch (plan->driver) {
    case GEMM: td_gemm_plan(&plan->gemm, problem); break;
    case BLAS: td_blas_plan(&plan->blas, problem); break;
    case SKINNY: td_skinny_plan(&plan->skinny, problem, td_gemm_cycles(problem, false)); break;
    case BATCHED: td_batched_plan(&plan->batched, problem); break;
    case GEMV: td_gemv_plan(&plan->gemv, problem); break;
    case DOTS: td_dots_plan(&plan->dots, problem, plan->dots.along); break;
    case NO_DRIVER: break;
    }
    return plan;
}

const char *td_product_driver(const td_product_plan *plan) {
    static const char *const names[] = {
        [NO_DRIVER] = "empty", [GEMM] = "gemm", [BLAS] = "blas", [SKINNY] = "skinny",
        [BATCHED] = "batched", [GEMV] = "gemv", [DOTS] = "dots"};
    return plan->problem.is_packed ? "gemm_packed" : names[plan->driver];
}

bool td_product_reads_packed(const td_product_plan *plan) { return plan->problem.is_packed; }

double td_contraction_nanoseconds(const td_contraction *contraction) {
    const td_semiring semiring = contraction->semiring;
    const td_dtype dtype = contraction->dtypes[TD_LEFT];
    double products = 1, elements = 0;
    for (int i = 0; i < contraction->rank; i++) products *= (double)contraction->axes[i].extent;
    for (int operand = 0; operand < TD_OPERANDS; operand++)
        elements += td_operand_count(contraction, operand);
    const double per_element = (semiring == TD_LOG_SUM_EXP ? 3 : 0.1) + 0.03 * (double)td_element_size(dtype);
    const td_arithmetic *arithmetic = td_arithmetic_at(td_isa_active, semiring, dtype);
    return 200 + 0.4 * products * arithmetic->cycles / arithmetic->lanes + elements * per_element;
}

/* ---- Running ---- */

void td_contract(td_runtime *runtime, const td_product_plan *plan, const void *left, const void *right,
                 const void *packed, void *result) {
    const td_problem *problem = &plan->problem;
    if (plan->constants[TD_LEFT]) left = plan->constants[TD_LEFT];
    if (plan->constants[TD_RIGHT]) right = plan->constants[TD_RIGHT];
    if (problem->is_packed) right = packed;
    char *data[TD_OPERANDS] = {(char *)(problem->is_transposed ? right : left),
                               (char *)(problem->is_transposed ? left : right), result};
    for (int i = 0; i < TD_OPERANDS; i++)
        if (plan->relayouts[i].rank) data[i] = td_relayout_begin(runtime, &plan->relayouts[i], data[i]);

    switch (plan->driver) {
    case GEMM: td_gemm_run(runtime, &plan->gemm, data, NULL); break;
    case BLAS: td_blas_run(runtime, &plan->blas, data); break;
    case SKINNY: td_skinny_run(runtime, &plan->skinny, data); break;
    case BATCHED: td_batched_run(runtime, &plan->batched, data); break;
    case GEMV: td_gemv_run(runtime, &plan->gemv, data); break;
    case DOTS: td_dots_run(runtime, &plan->dots, data); break;
    case NO_DRIVER: break;
    }

    for (int i = 0; i < TD_OPERANDS; i++)
        if (plan->relayouts[i].rank) td_relayout_end(runtime, &plan->relayouts[i], data[i], result);
}

void td_contract_and_finish(td_runtime *runtime, const td_product_plan *plan, const void *left,
                            const void *packed, const td_finish *finish) {
    td_gemm_run(runtime, &plan->gemm, (char *[]){(char *)left, (char *)packed, finish->result}, finish);
}
