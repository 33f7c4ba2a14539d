/* Every indexing op is one walk: it pairs each element of `data` with an element of `table`,
 *
 *     table[sum(p * axis.table) + indices[sum(p * axis.index)] * scale]    data[sum(p * axis.data)]
 *
 * where p runs over the axes in row-major order. A gather copies to the right, a scatter combines to the
 * left. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

/* The strides count elements. */
typedef struct {
    int64_t extent, table, index, data;
} td_walk_axis;

typedef struct {
    td_dtype dtype;
    char *table, *data;
    int64_t *indices; /* a scatter may overwrite them */
    int64_t scale;
    bool is_cached; /* the table is small enough to stay in a core's own cache */
    int64_t table_count;
    int rank;
    td_walk_axis axes[TD_MAX_RANK]; /* the outermost first; no extent is 0 */
} td_walk;

static inline void td_walk_start(td_walk *walk, const td_view *table, const td_view *data, int64_t scale) {
    walk->dtype = table->dtype;
    walk->table = table->data;
    walk->data = data->data;
    walk->indices = NULL;
    walk->scale = scale;
    walk->is_cached = td_view_bytes(table) <= 512 << 10;
    walk->table_count = td_view_count(table);
    walk->rank = 0;
}

/* Adds an axis inside the others, merging it into the last where all three strides allow. */
static inline void td_walk_add(td_walk *walk, td_walk_axis axis) {
    if (axis.extent == 1) return;
    if (walk->rank > 0) {
        const td_walk_axis *last = &walk->axes[walk->rank - 1];
        if (last->table == axis.table * axis.extent && last->index == axis.index * axis.extent &&
            last->data == axis.data * axis.extent) {
            axis.extent *= last->extent;
            walk->rank--;
        }
    }
    walk->axes[walk->rank++] = axis;
}

static inline int64_t td_walk_count(const td_walk *walk) {
    int64_t count = 1;
    for (int i = 0; i < walk->rank; i++) count *= walk->axes[i].extent;
    return count;
}

/* How many of `indices` it reads. */
static inline int64_t td_walk_indices(const td_walk *walk) {
    int64_t count = 1;
    for (int i = 0; i < walk->rank; i++) count += (walk->axes[i].extent - 1) * walk->axes[i].index;
    return count;
}

/* `data` is row-major. */
void td_gather(td_runtime *runtime, const td_walk *walk);

/* The same in one pass, without `walk->indices`: each tile copies and checks the indices that it needs.
 * False, with `data` spoilt, if one is outside [0, limit), or if the indices are few, strided or shared by
 * tiles. */
bool td_gather_in_one_pass(td_runtime *runtime, const td_walk *walk, const td_view *indices, int64_t limit);

typedef enum { TD_COMBINE_ADD, TD_COMBINE_MUL, TD_COMBINE_MIN, TD_COMBINE_MAX, TD_COMBINE_SET } td_combine;

/* A scatter skips an index outside [0, limit). Each axis either moves through the indices or through the
 * table, which is row-major. */
typedef struct {
    td_combine combine;
    int64_t limit;
    bool overlapping; /* different indices can reach the same element */
} td_scatter_rule;

/* Sums and products of floats are kept apart, in more precision, until the last update. */
static inline bool td_scatter_accumulates(td_dtype dtype, td_combine combine) {
    return td_dtype_in(dtype, TD_SET_INEXACT) && (combine == TD_COMBINE_ADD || combine == TD_COMBINE_MUL);
}

/* Whether it is cheaper to keep the whole table so than to find the indices that repeat. With `overlapping`
 * there is no choice. */
static inline bool td_scatter_is_dense(int64_t table_count, int64_t updates, int64_t indices) {
    return (table_count - updates / 2) / 2 <= indices;
}

/* Each element of the table gets its updates in the order of the walk. All memory is borrowed before the
 * first write. Bool has no sum or product, and complex no minimum or maximum. */
void td_scatter(td_runtime *runtime, const td_walk *walk, td_scatter_rule rule);

/* A rough time on one core, for indices in no order. Reads no data. */
double td_scatter_nanoseconds(const td_walk *walk, td_scatter_rule rule);
