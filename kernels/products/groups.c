#include "kernels/products/groups.h"

#include <stdlib.h>

static bool comes_before(const td_product_axis *x, const td_product_axis *y, int leader) {
    if (x->strides[leader] != y->strides[leader])
        return llabs(x->strides[leader]) < llabs(y->strides[leader]);
    return x->strides[TD_RESULT] < y->strides[TD_RESULT];
}

static bool continues(const td_product_axis *inner, const td_product_axis *outer, int operand) {
    int64_t end;
    return td_mul_fits(inner->strides[operand], inner->extent, &end) && end == outer->strides[operand];
}

static void move_forward(td_group *group, int from, int to) {
    td_product_axis axis = group->axes[from];
    for (int i = from; i > to; i--) group->axes[i] = group->axes[i - 1];
    group->axes[to] = axis;
}

void td_group_arrange(td_group *group, int leader) {
    if (group->rank < 2) return;
    td_product_axis *axes = group->axes;
    for (int i = 1; i < group->rank; i++) {
        int place = i;
        while (place > 0 && comes_before(&axes[i], &axes[place - 1], leader)) place--;
        move_forward(group, i, place);
    }
    int last = 0;
    for (int i = 1; i < group->rank; i++)
        if (continues(&axes[last], &axes[i], TD_LEFT) && continues(&axes[last], &axes[i], TD_RIGHT) &&
            continues(&axes[last], &axes[i], TD_RESULT))
            axes[last].extent *= axes[i].extent;
        else
            axes[++last] = axes[i];
    group->rank = last + 1;
}

void td_group_promote(td_group *group, int operand, int64_t ahead) {
    enum { LINE = 8 }; /* elements that make a cache line worth its fetch */
    int place = 0;
    for (int64_t count = 1; place < group->rank && count < ahead; place++) count *= group->axes[place].extent;
    for (int64_t stride = 1; stride < LINE; stride++)
        for (int i = place; i < group->rank; i++)
            if (llabs(group->axes[i].strides[operand]) == stride) move_forward(group, i, place++);
}

int64_t td_group_even(const td_group *group, int operand) {
    int64_t count = 1;
    for (int i = 0; i < group->rank; i++) {
        if (i > 0 && !continues(&group->axes[i - 1], &group->axes[i], operand)) break;
        count *= group->axes[i].extent;
    }
    return count;
}

void td_cut_choose(td_cut *cut, const td_group *group, int64_t limit, int granule) {
    limit = td_max(1, td_min(limit, TD_MAX_BLOCK));
    cut->group = group;
    cut->split = 0;
    cut->chunk = cut->chunks = cut->blocks = 1;
    int64_t inner = 1;
    while (cut->split < group->rank && inner * group->axes[cut->split].extent <= limit)
        inner *= group->axes[cut->split++].extent;
    if (cut->split < group->rank) {
        int64_t extent = group->axes[cut->split].extent, most = limit / inner, unit = 1;
        while (unit * inner % granule) unit++;
        if (unit > most) unit = 1;
        int64_t units = td_ceil_div(extent, unit);
        cut->chunk = unit * td_ceil_div(units, td_ceil_div(units, most / unit));
        cut->chunks = td_ceil_div(extent, cut->chunk);
        cut->blocks = group->count / inner / extent * cut->chunks;
    }
    cut->inner = (int)inner;
    cut->size = (int)(inner * cut->chunk);
}

const int64_t td_no_offsets[TD_MAX_BLOCK];

void td_cut_tabulate(const td_cut *cut, int operand, td_offsets *offsets) {
    const td_group *group = cut->group;
    int64_t *at = offsets->at;
    at[0] = 0;
    for (int axis = 0, filled = 1; filled < cut->size; axis++) {
        const int64_t stride = group->axes[axis].strides[operand];
        const int end = axis < cut->split ? filled * (int)group->axes[axis].extent : cut->size;
        if (filled == 1)
            for (int64_t i = 1, offset = stride; i < end; i++, offset += stride) at[i] = offset;
        else
            for (int i = filled; i < end; i++) at[i] = at[i - filled] + stride;
        filled = end;
    }
    offsets->run = (int)td_min(td_group_run(group, operand), cut->size);
}

int td_cut_locate(const td_cut *cut, int64_t block, int64_t origin[TD_OPERANDS]) {
    if (cut->blocks == 1) return cut->size;
    const td_product_axis *axis = &cut->group->axes[cut->split];
    int64_t index = block % cut->chunks * cut->chunk, rest = block / cut->chunks;
    const int size = cut->inner * (int)td_min(cut->chunk, axis->extent - index);
    for (;;) {
        for (int operand = 0; operand < TD_OPERANDS; operand++)
            origin[operand] += index * axis->strides[operand];
        if (rest == 0) return size;
        axis++;
        index = rest % axis->extent;
        rest /= axis->extent;
    }
}
