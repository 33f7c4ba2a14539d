/* A module is a graph of ops with its constants and subgraphs. It is counted and never changes, and it knows
 * no shapes: a plan adds those. builder.h makes one. */
#pragma once

#include "base/fixed_limits.h"
#include "engine/cache.h"
#include "engine/literal.h"
#include "engine/ops/registry.h"

/* A value of a module. Subgraphs share the numbering, so a body simply names the values around it. */
typedef int32_t td_id;
enum { TD_NO_VALUE = -1, TD_NO_REGISTER = -1, TD_NO_ORIGIN = -1, TD_WHOLE_SETTING = -1 };

typedef struct {
    const td_ndarray *constant; /* or NULL */
    int register_index;         /* where an execution keeps it, if it leaves its stage */
} td_module_value;

/* An integer of a config, or a whole list, that comes from a value: an extent of it, or its contents. */
typedef struct {
    td_id value;
    int key, item; /* in the row's keys, and in that key's list or TD_WHOLE_SETTING */
    bool reads_contents;
    int64_t axis;
} td_late_setting;

typedef enum { TD_NODE_OP, TD_NODE_IF, TD_NODE_WHILE, TD_NODE_SCAN, TD_NODE_CALL } td_node_kind;

/* A node's subgraphs. */
enum { TD_THEN = 0, TD_ELSE = 1, TD_BODY = 0, TD_COND = 1, TD_MAX_SUBGRAPHS = 2 };

/* When a node is computed. */
typedef enum {
    TD_AT_RUN,
    TD_AT_PLAN_IF_SMALL, /* it depends on shapes and constants alone */
    TD_AT_PLAN,          /* the same, and a late setting needs it */
} td_evaluation;

/* A message cannot nest this deep, but a model can. A profile takes two of TD_MAX_NESTING for each level. */
enum { TD_MAX_MODULE_DEPTH = 12 };

typedef struct td_module_graph td_module_graph;

typedef struct {
    td_node_kind kind;
    int origin; /* its place in the graph that its author wrote, for errors and profiles */
    int input_count, output_count;
    td_id *inputs; /* TD_NO_VALUE for an optional one that is left out */
    td_id first_output;
    td_evaluation evaluation;

    /* An op. */
    const td_op_entry *entry;
    void *config;
    uint32_t given_keys;
    int late_count;
    td_late_setting *late;

    /* Control flow. */
    td_module_graph *subgraphs[TD_MAX_SUBGRAPHS];
    int carries; /* the inputs that are passed from step to step: for a plain `while`, all */
    bool reverse;

    /* A `while` whose carries may change shape. To each of its other inputs, the body's output in the same
     * place is appended along the first axis. */
    bool is_elastic;
} td_node;

/* A value that a stage reads from a register. */
typedef struct {
    td_id value;
    bool reads_contents; /* so its plans depend on those too */
    bool is_last_use;
} td_argument;

/* One control-flow node, or as many ops as can be planned together. A new stage begins where a shape or a
 * setting depends on data that the stage before it computes. */
typedef struct {
    const td_node *nodes;
    int node_count, argument_count;
    int index; /* among all of the module's */
    td_argument *arguments;
    int passed_on, expiring; /* lists of registers: those that a loop takes over, and those free after it */
} td_stage;

struct td_module_graph {
    int input_count, node_count, output_count, stage_count;
    td_id *inputs, *outputs;
    td_node *nodes;
    td_stage *stages;
    int expiring; /* the registers that are free once its outputs have been taken */
};

typedef struct {
    td_cached head;
    td_module_graph graph;
    td_module_value *values;
    int value_count, register_count, stage_count;
    int *next_register; /* links the lists of registers */
    bool is_slow_to_plan;
    size_t constant_bytes; /* outside the arena */

    td_cache cache; /* for its plans; whoever made the module may change it before the first run */
    td_link plans;
} td_module;

static inline td_module *td_module_retain(td_module *module) {
    td_cached_retain(&module->head);
    return module;
}

/* NULL is allowed. */
static inline void td_module_release(td_module *module) {
    if (module) td_cached_release(&module->head);
}

static inline size_t td_module_bytes(const td_module *module) {
    return module->head.arena->bytes + module->constant_bytes;
}

/* Whether one plan covers all of it. */
static inline bool td_module_is_straight(const td_module *module) {
    const td_module_graph *graph = &module->graph;
    return graph->stage_count == 0 || (graph->stage_count == 1 && graph->nodes->kind == TD_NODE_OP);
}

/* Whether the op reads that input's elements, and not only its dtype and shape. */
static inline bool td_node_reads(const td_node *node, int input) {
    return node->inputs[input] != TD_NO_VALUE &&
           (node->kind != TD_NODE_OP || td_input_of(node->entry->op, input)->role != TD_ROLE_TYPE);
}

/* The op's name, or "if", "while", "scan" or "call"; and "then", "body" and so on. */
const char *td_node_name(const td_node *node);
const char *td_subgraph_name(td_node_kind kind, int subgraph);

/* invalid_request unless the node names as many outputs as its op gives. */
td_status td_check_output_count(const td_node *node, int given, td_error *error);

/* Mark an error as that of an op's input, of a node, or of something in a node's subgraph. Each returns its
 * code. */
td_status td_blame_input(const td_node *node, int input, td_error *error);
td_status td_blame_node(const td_node *node, td_error *error);
td_status td_blame_subgraph(const td_node *node, int subgraph, td_error *error);
