/* What the passes share: copying a module through a builder, with changes. A constant is copied when it is
 * first read, so those that nothing reads are left behind. */
#pragma once

#include "engine/graph/builder.h"

typedef struct td_rewrite {
    const td_module *from;
    td_job *job;
    td_arena *scratch;
    td_builder builder;
    td_id *ids;               /* of the old values in the new module */
    td_ndarray *replacements; /* see td_replace_with_constant */

    /* Called for each node, in order and at any depth. At first it is td_copy_node. */
    td_status (*visit)(struct td_rewrite *self, const td_node *node);
    void *context;
} td_rewrite;

/* Runs a pass, which ends with td_rewrite_module or leaves the module as it is. */
td_status td_apply_pass(td_module **module, td_job *job, td_status (*pass)(td_rewrite *, td_module **),
                        void *context);

/* Zeros, one for each old value, until the pass ends. On NULL the error is filled in. */
void *td_per_value(td_rewrite *self, size_t size);

/* Where the value is read, this constant is read instead. The caller may go on to change the copy. */
td_ndarray *td_replace_with_constant(td_rewrite *self, td_id value, const td_ndarray *tensor);

/* The value's replacement, the value itself if it is a constant, or NULL. */
const td_ndarray *td_constant_of(const td_rewrite *self, td_id value);

/* One zero, repeated to that dtype and shape. `numbers` has room for twice the rank. */
td_ndarray td_stand_in(td_layout layout, int64_t *numbers);

/* An old value's number in the new module, and an old node's settings for a new one. */
td_status td_translate(td_rewrite *self, td_id value, bool reads_contents, td_id *id);
td_status td_translate_settings(td_rewrite *self, td_node *node, const td_node *from);

td_status td_copy_node(td_rewrite *self, const td_node *node);

/* Copies the inputs that have not been replaced, visits the nodes, and gives the new module. */
td_status td_rewrite_module(td_rewrite *self, td_module **module);

/* The same with no inputs, and these outputs. */
td_status td_rewrite_part(td_rewrite *self, const td_id *outputs, int count, td_module **module);

/* Calls `fn` for each value that a node names, leaving out its subgraphs. */
typedef void td_use_fn(void *context, td_id value);
void td_each_use(const td_node *node, td_use_fn *fn, void *context);
