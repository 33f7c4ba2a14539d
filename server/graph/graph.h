/* A request's computation, decoded and checked for form. A single call is a graph of one node; `put` and
 * `get` are graphs of none. Everything in it lives in an arena and points into the request's frame. */
#pragma once

#include "engine/memory/shm.h"
#include "engine/ops/registry.h"
#include "protocol/reader.h"
#include "server/graph/tensor.h"

typedef enum {
    TD_FROM_DATA,
    TD_FROM_LITERAL,
    TD_FROM_REF,
    TD_FROM_SHM,
    TD_FROM_PARAMETER, /* in a prepared graph: each run supplies it */
} td_source;

/* A tensor that comes from outside the nodes. */
typedef struct {
    td_source source;
    bool is_constant;   /* `prepare` captures it */
    bool is_disposable; /* its buffer is this run's alone, and may be overwritten */
    bool has_raw_bools; /* bytes that are not yet all 0 or 1 */
    bool is_partial;    /* a folded constant that is a view of part of its buffer */
    bool is_updated;    /* a resident tensor whose name the request also stores to */
    td_tensor tensor;   /* counted references; for a ref or shared memory, set when the names are bound */
    td_item literal;
    td_dtype encoded_dtype; /* of the literal */
    td_item bytes_in_frame; /* what `tensor` is a plain copy of, or NULL */
    td_text name;           /* of the ref, the shared memory or the parameter */
    int64_t offset;
    td_shm *shm;
} td_operand;

typedef struct {
    td_text name;
    int operand; /* -1 for the result of a node */
} td_value;

typedef struct {
    const td_op_entry *entry;
    td_item config;
    int *inputs;
    int input_count;
    int first_output, output_count; /* a count of -1 leaves it to the op: the one node of a call */
    bool is_folded;
} td_node;

typedef struct {
    td_arena *arena;
    td_operand *operands;
    td_value *values;
    td_node *nodes;
    int *outputs; /* values; NULL for a call, which returns all that its node gives */
    int operand_count, value_count, node_count, output_count;
    int operand_capacity, value_capacity;
    int *name_slots; /* a hash table of value + 1 */
    int name_slot_count, name_count;
    int64_t plain_values;
    bool is_preparing; /* an undefined name is a parameter */
    bool is_slow_to_plan;
} td_graph;

void td_graph_init(td_graph *graph, td_arena *arena);

/* Releases the operands' buffers. */
void td_graph_clear(td_graph *graph);

/* The value of that name, or -1. */
int td_graph_find(const td_graph *graph, td_text name);

/* Each of these reads a part of a request into the graph; an item may be NULL. */
td_status td_graph_read_call(td_graph *graph, const td_op_entry *entry, td_item inputs, td_item config,
                             td_error *error);
td_status td_graph_read_named(td_graph *graph, const char *what, td_item tensors, td_error *error);
td_status td_graph_read_nodes(td_graph *graph, td_item nodes, td_item outputs, td_error *error);

/* Makes the graph return one tensor: the one given, or the resident one of that name. */
td_status td_graph_read_sole_tensor(td_graph *graph, td_item tensor, td_error *error);
td_status td_graph_get_resident(td_graph *graph, td_text name, td_error *error);

/* Appends an operand, all zero. */
td_status td_graph_add_operand(td_graph *graph, td_operand **operand, td_error *error);

/* Reads the tensor at the cursor into a new operand, and moves past it. */
td_status td_graph_read_operand(td_graph *graph, td_item *cursor, td_error *error);

/* Marks an error as that of a node. Returns its code. */
td_status td_graph_blame(const td_graph *graph, int node, td_error *error);
