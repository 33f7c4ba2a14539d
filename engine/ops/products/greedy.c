#include "engine/ops/products/greedy.h"

#include <math.h>
#include <stdlib.h>

/* Scoring a label visits all its holders. One with very many waits until others have thinned them out, and
 * rescoring stops altogether on a network so dense that it would take seconds. */
enum { MOST_HOLDERS = 32 };
#define CROWDED_SCORE 1e6
#define MOST_WORK 1e8

typedef struct {
    double size;
    uint64_t fingerprint; /* of its set of labels */
    int32_t node;
} member;

struct td_greedy {
    td_tree *tree;
    double relief, noise;
    double *scores;  /* by label; infinite once it cannot be summed */
    member *members; /* the nodes about to be joined */
    int32_t
        *winners; /* a tournament among the labels: entry 1 has the lowest score, and the leaves come last */
    int32_t *parents, *visits;        /* by node */
    int32_t *firsts, *counts, *slots; /* by label, its holders or their descendants */
    bool *in_result;
    int32_t visit;
};

td_greedy *td_greedy_new(td_tree *tree) {
    const td_network *network = tree->network;
    const size_t operands = (size_t)network->operand_count, labels = (size_t)network->label_count + 1;
    const size_t integers = 4 * labels + 4 * operands + (size_t)network->starts[operands];
    td_greedy *greedy = calloc(1, sizeof *greedy + labels * (sizeof(double) + sizeof(bool)) +
                                      operands * sizeof(member) + integers * sizeof(int32_t));
    if (!greedy) return NULL;
    greedy->tree = tree;
    greedy->scores = (double *)(greedy + 1);
    greedy->members = (member *)(greedy->scores + labels);
    greedy->winners = (int32_t *)(greedy->members + operands);
    greedy->parents = greedy->winners + 2 * labels, greedy->visits = greedy->parents + 2 * operands;
    greedy->firsts = greedy->visits + 2 * operands, greedy->counts = greedy->firsts + labels;
    greedy->slots = greedy->counts + labels;
    greedy->in_result = (bool *)(greedy->winners + integers);
    for (int i = 0; i < td_term_rank(network, network->operand_count); i++)
        greedy->in_result[td_term_labels(network, network->operand_count)[i]] = true;
    return greedy;
}

static int32_t root_of(td_greedy *greedy, int32_t node) {
    int32_t *parents = greedy->parents;
    for (; parents[node] != node; node = parents[node]) parents[node] = parents[parents[node]];
    return node;
}

/* Brings a label's slots up to date, so that they list each of its holders once. */
static const int32_t *holders_of(td_greedy *greedy, int32_t label) {
    int32_t *slots = greedy->slots + greedy->firsts[label], count = 0;
    greedy->visit++;
    for (int i = 0; i < greedy->counts[label]; i++) {
        const int32_t node = root_of(greedy, slots[i]);
        if (greedy->visits[node] != greedy->visit) slots[count++] = node;
        greedy->visits[node] = greedy->visit;
    }
    greedy->counts[label] = count;
    return slots;
}

static double score_of(td_greedy *greedy, int32_t label) {
    td_tree *tree = greedy->tree;
    if (greedy->in_result[label] || tree->holders[label] == 0) return INFINITY;
    if (tree->holders[label] > MOST_HOLDERS) return CROWDED_SCORE + tree->holders[label];
    const int32_t *holders = holders_of(greedy, label);
    const uint32_t stamp = ++tree->stamp;
    uint32_t *seen = tree->marks[0], *inside = tree->marks[1];
    double left = 1, taken = 0;
    for (int i = 0; i < greedy->counts[label]; i++) {
        const td_einsum_node *node = &tree->nodes[holders[i]];
        taken += node->size;
        tree->work += 10 + 4 * node->rank;
        for (int axis = 0; axis < node->rank; axis++) {
            const int32_t other = node->labels[axis];
            if (seen[other] != stamp) seen[other] = stamp, inside[other] = 0, left *= tree->extents[other];
            if (++inside[other] == (uint32_t)tree->holders[other]) left /= tree->extents[other];
        }
    }
    return fmin(log(left), CROWDED_SCORE) - greedy->relief * log(taken) +
           greedy->noise * td_tree_random(tree);
}

static void play_match(td_greedy *greedy, int match) {
    const int32_t x = greedy->winners[2 * match], y = greedy->winners[2 * match + 1];
    greedy->winners[match] = greedy->scores[y] < greedy->scores[x] ? y : x;
}

static void set_score(td_greedy *greedy, int32_t label, double score) {
    greedy->scores[label] = score;
    for (int match = (greedy->tree->network->label_count + label) / 2; match > 0; match /= 2)
        play_match(greedy, match);
    greedy->tree->work += 60;
}

static int compare_members(const void *first, const void *second) {
    const member *x = first, *y = second;
    if (x->size != y->size) return x->size < y->size ? -1 : 1;
    if (x->fingerprint != y->fingerprint) return x->fingerprint < y->fingerprint ? -1 : 1;
    return x->node - y->node;
}

static member member_for(const td_tree *tree, int32_t node) {
    member entry = {tree->nodes[node].size, 0, node};
    for (int axis = 0; axis < tree->nodes[node].rank; axis++) {
        const uint64_t mixed = (uint64_t)(tree->nodes[node].labels[axis] + 1) * 0x9e3779b97f4a7c15U;
        entry.fingerprint += mixed ^ mixed >> 29;
    }
    return entry;
}

static int32_t join(td_greedy *greedy, int32_t left, int32_t right) {
    const int32_t node = td_tree_join(greedy->tree, left, right);
    if (node >= 0) greedy->parents[left] = greedy->parents[right] = greedy->parents[node] = node;
    return node;
}

/* From the smallest up, after those with the same labels have been joined among themselves. -1 if too large.
 */
static int32_t join_members(td_greedy *greedy, int count) {
    const member *members = greedy->members;
    qsort(greedy->members, (size_t)count, sizeof(member), compare_members);
    int32_t all = -1;
    for (int i = 0; i < count;) {
        int32_t alike = members[i].node;
        for (i++; alike >= 0 && i < count && members[i].fingerprint == members[i - 1].fingerprint; i++)
            alike = join(greedy, alike, members[i].node);
        all = all < 0 || alike < 0 ? alike : join(greedy, all, alike);
        if (all < 0) break;
    }
    return all;
}

static void start_over(td_greedy *greedy) {
    td_tree *tree = greedy->tree;
    const int labels = tree->network->label_count;
    td_tree_reset(tree);
    for (int label = 0, first = 0; label < labels; label++) {
        greedy->firsts[label] = first, greedy->counts[label] = 0;
        first += tree->holders[label] - greedy->in_result[label];
    }
    for (int32_t node = 0; node < tree->node_count; node++) {
        greedy->parents[node] = node;
        for (int axis = 0; axis < tree->nodes[node].rank; axis++) {
            const int32_t label = tree->nodes[node].labels[axis];
            greedy->slots[greedy->firsts[label] + greedy->counts[label]++] = node;
        }
    }
    for (int label = 0; label < labels; label++)
        greedy->scores[label] = score_of(greedy, label), greedy->winners[labels + label] = label;
    for (int match = labels - 1; match > 0; match--) play_match(greedy, match);
}

bool td_greedy_build(td_greedy *greedy, double relief, double noise) {
    td_tree *tree = greedy->tree;
    const double enough_work = tree->work + MOST_WORK;
    greedy->relief = relief, greedy->noise = noise;
    start_over(greedy);
    while (tree->network->label_count > 0 && greedy->scores[greedy->winners[1]] < INFINITY) {
        const int32_t label = greedy->winners[1];
        set_score(greedy, label, INFINITY);
        if (tree->holders[label] == 0) continue; /* it went with another */
        const int32_t *holders = holders_of(greedy, label);
        for (int i = 0; i < greedy->counts[label]; i++) greedy->members[i] = member_for(tree, holders[i]);
        const int32_t node = join_members(greedy, greedy->counts[label]);
        if (node < 0) return false;
        for (int axis = 0; axis < tree->nodes[node].rank && tree->work < enough_work; axis++)
            set_score(greedy, tree->nodes[node].labels[axis],
                      score_of(greedy, tree->nodes[node].labels[axis]));
    }
    int count = 0;
    for (int32_t node = 0; node < tree->node_count; node++)
        if (greedy->parents[node] == node) greedy->members[count++] = member_for(tree, node);
    return join_members(greedy, count) >= 0;
}
