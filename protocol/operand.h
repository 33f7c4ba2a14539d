/* From a tensor on the wire to one that the engine can take. */
#pragma once

#include "engine/literal.h"
#include "engine/memory/shm.h"
#include "protocol/reader.h"

typedef enum {
    TD_FROM_DATA, /* a literal too */
    TD_FROM_REF,
    TD_FROM_SHM,
    TD_FROM_GRAPH,     /* the prepared graph that a `call` node names */
    TD_FROM_PARAMETER, /* in a prepared graph: each run supplies it */
} td_origin;

/* An input of a module, as a request gives it. */
typedef struct {
    td_origin origin;
    bool is_constant;       /* `prepare` captures it */
    bool has_raw_bools;     /* bytes that are not yet all 0 or 1 */
    td_ndarray tensor;      /* counted references; for a ref or shared memory, set when the names are bound */
    td_item bytes_in_frame; /* what `tensor` is a plain copy of, or NULL */
    td_text label;          /* its name in the graph, if it has one */
    td_text name;           /* of the ref, the shared memory or the graph */
    int64_t offset;
    td_shm_file *shm;
} td_operand;

/* A request's operands, in its arena. */
typedef struct {
    td_arena *arena;
    td_operand *items;
    int count, capacity;
    int64_t plain_values;
} td_operands;

static inline td_operands td_no_operands(td_arena *arena) { return (td_operands){arena, td_no_items()}; }

/* Appends one, all zero. */
td_status td_add_operand(td_operands *operands, td_operand **operand, td_error *error);

/* Appends the tensor at the cursor, and moves past it. */
td_status td_read_operand(td_operands *operands, td_item *cursor, td_error *error);

/* Appends a map from names to tensors, which may be NULL. `what` names it in a message. */
td_status td_read_named_operands(td_operands *operands, const char *what, td_item tensors, td_error *error);

/* Releases their buffers. */
void td_operands_clear(td_operands *operands);
