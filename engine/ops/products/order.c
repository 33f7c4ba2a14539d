#include "engine/ops/products/order.h"

#include <math.h>
#include <stdlib.h>

#include "engine/ops/products/anneal.h"
#include "engine/ops/products/greedy.h"

/* In the units of tree->work. */
#define MOST_WORK 3.5e8
#define WORK_PER_COST 0.1

typedef struct {
    td_tree *tree;
    td_join *best;
    double best_cost;
} search;

/* The larger child goes first, while less else is held. Returns the node's number among the joins. */
static int32_t list_joins(const td_tree *tree, int32_t node, td_join *joins, int *count) {
    const int32_t *children = tree->nodes[node].children;
    if (children[0] < 0) return node;
    const int first = tree->nodes[children[1]].products > tree->nodes[children[0]].products;
    td_join join;
    join.sides[first] = list_joins(tree, children[first], joins, count);
    join.sides[!first] = list_joins(tree, children[!first], joins, count);
    joins[*count] = join;
    return tree->network->operand_count + (*count)++;
}

static void keep_if_best(search *state) {
    td_tree *tree = state->tree;
    const double cost = td_tree_cost(tree);
    tree->work += tree->node_count;
    if (cost >= state->best_cost) return;
    int count = 0;
    list_joins(tree, tree->node_count - 1, state->best, &count);
    state->best_cost = cost;
    tree->work += 10.0 * count;
}

static double budget(const search *state) {
    const double operands = state->tree->network->operand_count;
    const double exhaustive = 1000 * pow(operands - 2, 4); /* a few operands have few orders */
    return fmin(fmin(MOST_WORK, exhaustive), 2000 * operands + WORK_PER_COST * state->best_cost);
}

static void restore_best(search *state) {
    td_tree_reset(state->tree);
    for (int i = 0; i < state->tree->network->operand_count - 1; i++)
        td_tree_join(state->tree, state->best[i].sides[0], state->best[i].sides[1]);
}

/* Cools the tree in that much work. */
static void anneal(search *state, double work) {
    enum { HOT = 2, COLD = 20 };
    td_tree *tree = state->tree;
    for (const double start = tree->work; tree->work < start + work;) {
        const double progress = (tree->work - start) / work;
        td_anneal_sweep(tree, HOT + (COLD - HOT) * progress * progress);
        keep_if_best(state);
    }
    td_descend(tree, tree->work + work / 4);
    keep_if_best(state);
}

/* Builds random greedy trees for that much work. False unless the tree is left whole. */
static bool try_greedy(search *state, td_greedy *greedy, double work) {
    td_tree *tree = state->tree;
    bool built = false;
    for (const double until = tree->work + work; tree->work < until;) {
        const double relief = 1.5 * td_tree_random(tree), noise = 2 * td_tree_random(tree);
        built = td_greedy_build(greedy, relief, noise);
        if (built) keep_if_best(state);
    }
    return built;
}

td_order_outcome td_find_order(td_tree *tree, td_join *joins) {
    td_greedy *greedy = td_greedy_new(tree);
    if (!greedy) return TD_ORDER_NO_MEMORY;
    search state = {tree, joins, INFINITY};
    if (td_greedy_build(greedy, 1, 0)) {
        td_descend(tree, MOST_WORK / 2);
        keep_if_best(&state);
    }

    /* Rounds start from a fresh tree and from the best one in turn. They are short at first, because the
     * budget shrinks with the best cost. */
    double round_work = 1e4 * tree->network->operand_count;
    for (bool fresh = true; tree->work < budget(&state); fresh = !fresh) {
        const double work = fmin(round_work, budget(&state) - tree->work) + 1;
        const bool built = fresh && try_greedy(&state, greedy, work / 8);
        if (state.best_cost == INFINITY) continue;
        if (!built) restore_best(&state);
        anneal(&state, work);
        round_work *= 1.5;
    }
    free(greedy);
    return state.best_cost < INFINITY ? TD_ORDER_FOUND : TD_ORDER_TOO_LARGE;
}
