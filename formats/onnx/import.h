/* What the importer's own files share. Lowerings of plain operators need only lowering.h. */
#pragma once

#include "engine/graph/builder.h"
#include "formats/onnx/lowering.h"

/* ---- Names ---- */

typedef struct {
    struct td_name_slot *slots;
    int count, capacity;
} td_name_map;

/* NULL if the name is not there. */
void *td_name_find(const td_name_map *map, td_text name);

/* Replaces what the name meant before. */
void td_name_put(td_lowering *node, td_name_map *map, td_text name, const void *meaning);

/* ---- Values ---- */

/* All that lies behind a td_symbol. */
typedef struct {
    td_symbol facts;
    td_id id;          /* a constant or an extent gets one where it is used */
    int sibling_count; /* the outputs of one node are an array */

    const td_symbol *extent_of; /* set for an extent of that value */
    int64_t axis;
    const td_symbol *const *items; /* of a short int64 vector: where each one comes from */

    const struct td_sequence *sequence; /* set for a sequence, which has no facts */
    const td_symbol *is_present;        /* set for an optional: a bool scalar */
} td_term;

static inline td_term *td_term_of(const td_symbol *value) { return (td_term *)value; }

/* `count` of them, with no id. The shape is copied; NULL means that no extent is known. */
td_term *td_new_terms(td_lowering *node, int count);
void td_set_facts(td_lowering *node, td_term *term, td_dtype dtype, int rank, const int64_t *shape);

static inline bool td_is_exact(const td_symbol *x) {
    return x->rank != TD_UNKNOWN_RANK && td_has_known_shape(x->rank, x->shape);
}

/* The number of elements of a scalar or a vector, or TD_UNKNOWN_EXTENT. */
static inline int64_t td_length_of(const td_symbol *x) {
    return x->rank == 0 ? 1 : x->rank == 1 ? x->shape[0] : TD_UNKNOWN_EXTENT;
}

/* What every call gives after a failure: a float32 scalar. */
const td_symbol *td_placeholder(td_lowering *node);

/* The load takes a reference to the tensor's buffer. */
const td_symbol *td_constant_from(td_lowering *node, const td_ndarray *tensor);

/* The value's id in the module, for a node that is about to be added. */
td_id td_id_of(td_lowering *node, const td_symbol *value);

/* Element `index` of an int64 scalar or vector, as a value of one element, or NULL if that takes an op. */
const td_symbol *td_item_of(td_lowering *node, const td_symbol *x, int64_t index);

/* ---- A load ---- */

typedef struct {
    td_job *job;
    td_arena *scratch;
    td_builder builder;
    td_onnx_model *model;
    bool has_failed;
    td_term placeholder;
    struct td_held_buffer *held;

    td_name_map files; /* the external data that came with a request */
    td_text folder;    /* or where it lies; `bytes` is NULL for a request */
    td_name_map files_read;
    int data_file_capacity;

    td_name_map tensors; /* the large ones that have been read, by the address of their message */
    td_name_map functions;
    int nodes_lowered, random_nodes, nesting;
    const td_symbol *seed;
    const td_symbol *step; /* tells the steps of the enclosing loops apart, or NULL */
    struct td_open_scan *scan;
} td_import;

typedef struct {
    td_text message;
    const td_lowering *caller; /* whose attributes a subgraph in it may refer to */
} td_attribute;

typedef struct td_onnx_scope {
    const struct td_onnx_scope *outer;
    td_name_map values, types;
    const td_name_map *opsets;
    const td_lowering *caller; /* the node whose function this is part of, or NULL */
} td_onnx_scope;

/* Outside any node, only `import` is set. */
struct td_lowering {
    td_import *import;
    td_onnx_scope *scope;
    const td_operator *row;
    int opset, origin;
    int depth; /* of the open subgraphs around it */
    td_texts input_names, output_names;
    const td_symbol **inputs, **outputs;
    td_name_map attributes;
};

/* Remembers a failure whose error is filled in. True if the load goes on. */
bool td_note_status(td_lowering *node, td_status status);

/* Makes room for one more item, as td_arena_extend does. NULL on failure. */
void *td_scratch_extend(td_lowering *node, void *items, int count, int *capacity, size_t size);

/* Zeros, and a copy, that last as long as the model. */
void *td_model_allocate(td_lowering *node, size_t count, size_t size);
td_text td_model_text(td_lowering *node, td_text text);

/* Memory for a large constant, which the load holds until it ends. NULL on failure. */
td_buffer *td_hold_new_buffer(td_lowering *node, size_t bytes);
void td_hold_buffer(td_lowering *node, td_buffer *buffer);
void td_release_held_buffers(td_import *import);

/* td_take for a value that may be a sequence or an optional. */
const td_symbol *td_take_any(td_lowering *node, int input);

/* The message in an attribute of a type that lowering.h has no reader for. `bytes` is NULL if it is absent.
 */
td_text td_message_attribute(td_lowering *node, const char *name, uint32_t field);
