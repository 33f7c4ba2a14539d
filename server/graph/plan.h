/* How to run a graph on operands of given layouts. A plan holds no data, so runs can share it. */
#pragma once

#include "server/graph/graph.h"

/* Where a value lies: in a slot, which is an operand (the first slots) or memory that a step fills. */
typedef struct {
    td_layout layout;
    int slot;
    bool is_whole;     /* the slot's own tensor, not a view of it */
    int64_t offset;    /* bytes */
    size_t slot_bytes; /* of the slot's own tensor */
} td_place;

enum { TD_NEVER_USED = -1, TD_USED_TO_THE_END = INT32_MAX };

typedef struct {
    int last_use;    /* a node */
    bool is_scratch; /* a step fills it */
} td_slot_plan;

/* A literal, written out in the dtype that one of its uses needs. */
typedef struct td_literal_step {
    struct td_literal_step *next;
    int operand, node;
    td_place place;
} td_literal_step;

/* One node, or a fused chain of elementwise ones. */
typedef struct {
    int node; /* the last one */
    int input_count, output_count;
    const td_place **inputs, **outputs;
    double nanoseconds;

    const td_op *op;
    const void *config;
    void *state;
    uint32_t given_keys;

    td_map_step *chain; /* for elementwise ops only */
    int *chain_nodes;
    int chain_length;
} td_step;

typedef struct {
    td_literal_step *literals;
    td_step *steps;
    td_slot_plan *slots;
    const td_place **outputs;
    const td_place **places; /* of every value; NULL where folding could not know it */
    int step_count, slot_count, output_count;
    int most_views; /* the inputs and outputs of the widest step */
    double nanoseconds;
} td_plan;

/* Checks every node, then drops the dead ones and fuses the rest.
 *
 * For a graph that is being prepared it plans the nodes that depend on constants alone, and marks them
 * folded; the outputs are then those of their results that the rest of the graph needs. */
td_status td_plan_graph(const td_graph *graph, const td_operand *operands, bool folding, td_arena *arena,
                        td_plan *plan, td_error *error);

/* The second half of that: `plan` has a step for each node that computes. */
td_status td_plan_schedule(td_plan *plan, td_arena *arena, td_error *error);

/* What copying that many bytes costs, roughly. */
static inline double td_copy_nanoseconds(size_t bytes) { return (double)bytes / 8; }
