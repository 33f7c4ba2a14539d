/* A contraction as the drivers see it: a batch of products of matrices. */
#pragma once

#include "kernels/products/catalog.h"
#include "kernels/products/groups.h"

typedef struct {
    const td_pack_kernels *kernels;
    int64_t element_size;
    double count;
    td_dtype dtype;
    bool is_words; /* the arithmetic can work on it where it lies */
} td_product_operand;

/* The left operand is rows by depth (M by K), and the right one depth by columns (K by N). */
typedef struct {
    td_semiring semiring;
    td_isa isa; /* of the arithmetic and the packing */
    const td_arithmetic *arithmetic;
    int64_t word_size;
    td_product_operand operands[TD_OPERANDS];
    bool is_transposed; /* the contraction's operands have changed sides */
    bool is_packed; /* the right operand is td_pack's panels, and its strides along `batch` count words there
                     */
    td_group batch, rows, columns, depth;
    td_group results; /* the first three as one, after td_problem_order_results */
} td_problem;

/* No extent is 0. `axes` has room for the contraction's that many times, and outlives the problem. */
enum { TD_PROBLEM_AXIS_COPIES = 2 };
void td_problem_describe(td_problem *problem, const td_contraction *contraction, td_product_axis *axes);

void td_problem_set_level(td_problem *problem, td_isa isa);

/* (AB)' = B'A', as the product of every semiring commutes. */
void td_problem_transpose(td_problem *problem);

/* Orders `results` as they lie in an operand. */
void td_problem_order_results(td_problem *problem, int leader);

/* The operand with more elements, of two; the first if they are alike. */
static inline int td_larger_operand(const td_problem *problem, int first, int second) {
    return problem->operands[first].count >= problem->operands[second].count ? first : second;
}

/* Of the operands and the result. */
double td_problem_bytes(const td_problem *problem);

/* Whether the result is so large, and so quickly made, that it is better written past the caches. */
bool td_is_result_non_temporal(const td_problem *problem, const td_group *consecutive);
