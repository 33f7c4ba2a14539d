/* Sums and products into a table of half floats. Only the windows that are touched are copied to float32, so
 * the cost stays that of the update. */
#include <string.h>

#include "kernels/indexing/patch.h"

static int64_t *borrow_numbers(td_runtime *runtime, int64_t count) {
    return td_borrow(runtime, td_size_mul((size_t)count, sizeof(int64_t)));
}

/* Replaces each index by its place in `distinct`, and returns how many there are. Multiplying by the golden
 * ratio spreads any range evenly, so no choice of indices makes a chain much longer than limit / buckets. */
static int64_t number_indices(td_runtime *runtime, int64_t *indices, int64_t count, int64_t *distinct,
                              int64_t most) {
    int shift = __builtin_clzll((uint64_t)most);
    int64_t buckets = (int64_t)1 << (64 - shift), found = 0;
    int64_t *heads = borrow_numbers(runtime, buckets), *next = borrow_numbers(runtime, most);
    memset(heads, -1, (size_t)buckets * sizeof *heads);
    for (int64_t i = 0; i < count; i++) {
        if (indices[i] < 0) continue;
        int64_t *head = &heads[(uint64_t)indices[i] * 0x9e3779b97f4a7c15U >> shift], place = *head;
        while (place >= 0 && distinct[place] != indices[i]) place = next[place];
        if (place < 0) {
            distinct[found] = indices[i];
            next[found] = *head;
            place = *head = found++;
        }
        indices[i] = place;
    }
    td_give_back(runtime, next);
    td_give_back(runtime, heads);
    return found;
}

/* The same for indices that are about as many as their range, which a table can then list in full. */
static int64_t number_crowded_indices(td_runtime *runtime, int64_t *indices, int64_t count, int64_t *distinct,
                                      int64_t limit) {
    int64_t *table = borrow_numbers(runtime, limit + 1), *places = table + 1, found = 0;
    memset(places, 0, (size_t)limit * sizeof *places);
    for (int64_t i = 0; i < count; i++) places[td_max(indices[i], -1)] = 1;
    for (int64_t index = 0; index < limit; index++) {
        const int64_t is_used = places[index];
        distinct[found] = index;
        places[index] = found;
        found += is_used;
    }
    places[-1] = -1;
    for (int64_t i = 0; i < count; i++) indices[i] = places[td_max(indices[i], -1)];
    td_give_back(runtime, table);
    return found;
}

void td_scatter_accumulating(td_runtime *runtime, const td_walk *walk, td_scatter_rule rule,
                             const td_scatter_loops *loops) {
    td_walk update = *walk;
    int64_t count = 1, window = 1;
    for (int i = walk->rank - 1; i >= 0; i--) {
        td_walk_axis *axis = &update.axes[i];
        count += (axis->extent - 1) * axis->index;
        if (axis->index != 0) continue;
        axis->table = window;
        window *= axis->extent;
    }
    int64_t most = td_min(count, rule.limit), *distinct = borrow_numbers(runtime, most + 1);
    int64_t found = rule.limit / 2 <= count
                        ? number_crowded_indices(runtime, walk->indices, count, distinct, rule.limit)
                        : number_indices(runtime, walk->indices, count, distinct, most);
    if (found == 0) return;
    update.table = td_borrow(runtime, td_size_mul((size_t)(found * window), sizeof(float)));
    update.scale = window;

    td_walk transfer = {walk->dtype, walk->table, update.table, distinct, walk->scale};
    td_walk_add(&transfer, (td_walk_axis){found, .index = 1, .data = window});
    for (int i = 0; i < walk->rank; i++) {
        const td_walk_axis *axis = &walk->axes[i];
        if (axis->index == 0)
            td_walk_add(&transfer, (td_walk_axis){axis->extent, axis->table, 0, update.axes[i].table});
    }
    td_scatter_with(runtime, &transfer, rule, &loops->load);
    td_scatter_with(runtime, &update, (td_scatter_rule){rule.combine, found}, &loops->combine[rule.combine]);
    td_scatter_with(runtime, &transfer, rule, &loops->store);
}
