/* A graph that is kept under a name: an optimized module, and where each of its inputs comes from. */
#pragma once

#include "engine/workers/queue.h"
#include "protocol/message.h"
#include "protocol/scope.h"
#include "server/store/signature.h"

/* For rpc/batch.c. */
typedef struct {
    int64_t most_rows; /* 0 without `batch` */
    int slots_taken;
    td_link waiting;
    td_flow flow;
} td_batching;

typedef struct {
    td_module *module;
    td_operands inputs; /* parameters, and the resident tensors and shared memory that its nodes name */
    td_scope parameters;
    bool has_lookups; /* of those last two */
    bool takes_seed;  /* its last input is drawn afresh for each run */
    bool has_version; /* from the name of its folder */
    uint64_t version;
    td_signature signature;
    td_batching batching;
} td_prepared;

/* The keys of a `prepare` or of a `load`, where they lie in its frame. */
typedef struct {
    td_item nodes, outputs, constants, onnx, files;
    int64_t batch;
    td_buffer *payloads; /* the frame's diverted bytes, where they are needed after decoding */
    bool keeps_payloads; /* else a model's go as soon as they have been read */
} td_definition;

/* A graph's message has been read from the definition, and its constants bound; a model's is empty. The
 * result keeps nothing of either. */
td_status td_prepare(td_definition *definition, td_graph_message *message, td_job *job,
                     td_prepared **prepared);

/* Takes over the model, whatever the outcome. */
td_status td_prepare_model(td_onnx_model *model, td_job *job, td_prepared **prepared);

/* Before it is bound: lets waiting runs share one of up to that many rows, unless the graph visibly mixes
 * rows. */
td_status td_prepared_set_batch(td_prepared *prepared, int64_t rows, td_error *error);

void td_prepared_free(td_prepared *prepared);

static inline size_t td_prepared_bytes(const td_prepared *prepared) {
    return td_module_bytes(prepared->module) + prepared->inputs.arena->bytes;
}

/* Makes a message that has only the named inputs of a run into one for this graph. */
td_status td_apply_prepared(const td_prepared *prepared, td_graph_message *message, td_error *error);

/* For a `call` of it: appends those of its inputs that are not parameters. */
td_status td_add_lookups(const td_prepared *prepared, td_operands *operands, td_error *error);
