/* The axes that play one role in a contraction, taken as one long axis and cut into blocks. */
#pragma once

#include "kernels/products/contraction.h"
#include "kernels/products/pack.h"

/* The fastest axis comes first. None has extent 1. */
typedef struct {
    int64_t count;
    int rank;
    td_product_axis *axes;
} td_group;

/* An empty group that will keep its axes there. */
static inline td_group td_group_in(td_product_axis *axes) { return (td_group){1, 0, axes}; }

static inline void td_group_add(td_group *group, td_product_axis axis) {
    group->count *= axis.extent;
    group->axes[group->rank++] = axis;
}

/* Orders the axes as they lie in the operand `leader`, and joins those that are one axis to every operand. */
void td_group_arrange(td_group *group, int leader);

/* Moves the axis along which `operand` is consecutive to the front, behind those that make `ahead` elements.
 */
void td_group_promote(td_group *group, int operand, int64_t ahead);

/* The distance between the first two positions in an operand, and how many positions keep that spacing. */
static inline int64_t td_group_step(const td_group *group, int operand) {
    return group->rank ? group->axes[0].strides[operand] : 1;
}
int64_t td_group_even(const td_group *group, int operand);

/* How many positions are consecutive in an operand. */
static inline int64_t td_group_run(const td_group *group, int operand) {
    return td_group_step(group, operand) == 1 ? td_group_even(group, operand) : 1;
}

/* A block is the whole of the axes before `split` and a chunk of that one. So all blocks lie alike in an
 * operand, and one table of offsets serves them all, however many axes there are. */
enum { TD_MAX_BLOCK = 1024 };
typedef struct {
    const td_group *group;
    int split, inner, size; /* `inner` positions in the whole axes, and `size` in a full block */
    int64_t chunk, chunks, blocks;
} td_cut;

/* Blocks of nearly equal size, at most `limit`, and a multiple of `granule` where the axes allow it. */
void td_cut_choose(td_cut *cut, const td_group *group, int64_t limit, int granule);

/* Where a block's positions lie in one operand. Too large for a plan, so each run makes those that it needs.
 */
typedef struct {
    int run;
    int64_t at[TD_MAX_BLOCK];
} td_offsets;
void td_cut_tabulate(const td_cut *cut, int operand, td_offsets *offsets);

extern const int64_t td_no_offsets[TD_MAX_BLOCK]; /* all 0 */

/* Adds a block's place in each operand to `origin`, and returns its size. */
int td_cut_locate(const td_cut *cut, int64_t block, int64_t origin[TD_OPERANDS]);

static inline bool td_cut_is_even(const td_cut *cut, int operand) {
    return td_group_even(cut->group, operand) >= cut->size;
}

static inline bool td_cut_is_consecutive(const td_cut *cut, int operand) {
    return td_group_run(cut->group, operand) >= cut->size;
}

/* For the first `count` positions. */
static inline td_pattern td_pattern_of(const td_offsets *offsets, int count) {
    return (td_pattern){offsets->at, count, offsets->run, 0};
}
