/* A graph that is kept under a name: an optimized module, and where each of its inputs comes from. */
#pragma once

#include "protocol/message.h"
#include "protocol/scope.h"

typedef struct {
    td_module *module;
    td_operands inputs; /* parameters, and the resident tensors and shared memory that its nodes name */
    td_scope parameters;
    bool has_lookups; /* of those last two */
} td_prepared;

/* From a message whose constants have been bound. It keeps nothing of the request. */
td_status td_prepare(td_graph_message *message, td_job *job, td_prepared **prepared);
void td_prepared_free(td_prepared *prepared);

static inline size_t td_prepared_bytes(const td_prepared *prepared) {
    return td_module_bytes(prepared->module) + prepared->inputs.arena->bytes;
}

/* Makes a message that has only the named inputs of a run into one for this graph. */
td_status td_apply_prepared(const td_prepared *prepared, td_graph_message *message, td_error *error);
