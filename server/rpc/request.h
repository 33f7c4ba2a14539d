/* One request, from its frame to its reply. It lives in its own arena. */
#pragma once

#include "protocol/fields.h"
#include "server/rpc/computation.h"
#include "server/rpc/order.h"
#include "server/rpc/session.h"

typedef struct td_rpc_request td_rpc_request;

/* Every key that a body can have. */
typedef enum {
    TD_INPUTS,
    TD_CONFIG,
    TD_STORE,
    TD_INTO,
    TD_ORDER,
    TD_DEADLINE_MS,
    TD_TIMING,
    TD_PROFILE,
    TD_TENSORS,
    TD_ERRORS,
    TD_NODES,
    TD_OUTPUTS,
    TD_GRAPH,
    TD_CONSTANTS,
    TD_BATCH,
    TD_NAME,
    TD_TENSOR,
    TD_TTL_MS,
    TD_PACK,
    TD_PREFIX,
    TD_ID,
    TD_TOKEN,
    TD_ONNX,
    TD_FILES,
    TD_BODY_KEY_COUNT
} td_body_key;

typedef struct {
    const char *name;
    uint32_t keys; /* a bit per td_body_key, besides those that all methods take */

    /* Optional. Reads the method's own keys; on a worker if the frame is large. */
    td_status (*decode)(td_rpc_request *request, const td_item *body);

    /* Writes the result. For a method that computes, that is after the run and on the same thread; for the
     * others it is all of their work, on the loop. */
    td_status (*answer)(td_rpc_request *request, td_rpc_reply *reply);

    bool computes, is_public;
    enum { TD_TOUCHES_OPERANDS, TD_TOUCHES_ALL_NAMES, TD_TOUCHES_SHM } touches;
} td_method;

/* For a request in another protocol than MessagePack-RPC. */
typedef struct {
    /* Sets `params` from the body. It runs where the decoding does, as `write` runs where the work does. */
    td_status (*read)(td_rpc_request *request, const char *body);
    td_status (*write)(td_rpc_request *request, td_output *output);
    void (*fail)(td_rpc_request *request, const td_error *error); /* on the loop, maybe while those run */
    double value_nanoseconds;                                     /* to write one element of an output */
} td_translator;

/* A name that the request binds or drops. */
typedef struct td_write {
    td_tree_node lock; /* while the request holds a shared name */
    td_link waiters;
    td_binding *binding;
    td_loan *loan; /* of the old value, if the request reads that too */
} td_write;

typedef enum {
    TD_STAGE_LOOP,     /* in the loop's hands */
    TD_STAGE_DECODING, /* queued for a worker, or with one */
    TD_STAGE_BLOCKED,  /* behind an earlier request of its connection */
    TD_STAGE_WAITING,  /* in a list: for a shared name, or for the loop */
    TD_STAGE_RUNNING,  /* as DECODING */
    TD_STAGE_SAVING,   /* with the disk's thread */
    TD_STAGE_BATCHED,  /* the same, in the job of a batch */
} td_request_stage;

struct td_rpc_request {
    /* The envelope, fixed on arrival. */
    td_session *session;
    td_arena *arena;
    uint32_t id;
    bool is_notification, is_small;
    td_access access;
    td_text method_name;
    td_item start, params, end; /* the frame from the method on; `end` is NULL if it has diverted bytes */
    td_buffer *payloads;        /* the frame's diverted bytes, until they have been decoded */
    const td_method *method;
    const td_op_entry *op;
    td_translator *translator; /* with one, `payloads` is at first the body */

    /* From the body. */
    bool wants_values, wants_text_errors;
    td_text name; /* or the prefix, the token or the graph to run */
    int64_t cancel_id;
    td_computation *computation; /* for a method that computes */

    /* Its times; the limit is -1 if not given. */
    int64_t arrival, time_limit, deadline, started, ended;

    /* Its claims on names. */
    td_turn turn;
    td_write *writes;
    int write_count;
    bool is_bound, holds_locks, has_committed;

    /* Where it is. The loop's alone. */
    td_link link, waiting;
    td_request_stage stage;
    bool is_answered, was_queued, fails_as_text;
    size_t held_bytes;

    /* Its work and its answer. */
    td_job job;
    td_output reply; /* when a worker writes it */
    td_status status;
    td_error error; /* last, because it is large and needs no clearing */
};

/* ---- body.c ---- */

/* Checks the body, and calls the method's decode. */
td_status td_decode_body(td_rpc_request *request);

/* Reads the deadline and the error style ahead of the rest, where they are valid. */
void td_peek_body(td_rpc_request *request, const td_scanner *scanner, td_item frame);

/* Reads store and into. `output_count` is -1 where only the plan can tell. */
td_status td_decode_targets(td_rpc_request *request, const td_item *body, int output_count);
td_status td_check_target_count(td_rpc_request *request, int output_count);

/* Overwrites the dtype and the shape with those that an `into` gives. */
td_status td_read_expected_type(const td_target *target, td_view *view, td_error *error);

td_status td_decode_written_name(td_rpc_request *request, td_item name);

static inline td_complaint td_bad_request(td_rpc_request *request) {
    return (td_complaint){&request->error, TD_INVALID_REQUEST};
}

/* ---- names.c: on the loop ---- */

/* Refuses a request that would change a shared name, unless its token allows that. */
td_status td_check_writes(td_rpc_request *request);

td_status td_claim_names(td_rpc_request *request, td_claims *claims);

td_status td_find_binding(td_rpc_request *request, td_text name, bool wants_graph, td_binding **binding);

/* Locks the shared names that it writes, and looks up all that it reads, at one instant. If it has to wait,
 * it does neither, and `*queue` is the list to wait in, or NULL to try again soon. */
td_status td_bind_names(td_rpc_request *request, bool *must_wait, td_link **queue);

/* Whether it would lock a shared name while it makes a reply that may be large. */
bool td_replies_under_lock(const td_rpc_request *request);

void td_commit_names(td_rpc_request *request);

/* Moves the requests that were waiting for its shared names to a list. */
void td_unlock_names(td_rpc_request *request, td_link *woken);

/* Releases all that the request holds, and with that the request itself. Writers that were waiting for it go
 * on a list. */
void td_release_request(td_rpc_request *request, td_link *woken);

/* ---- compute.c: on the loop or a worker ---- */

/* On the loop: plans the request if that is quick; and says what it will cost, or guesses. */
td_status td_plan_quickly(td_rpc_request *request);
td_status td_estimate_request(td_rpc_request *request, double *nanoseconds);

/* If the execution stops, this must be called again. */
td_status td_compute(td_rpc_request *request, bool is_on_worker);

static inline bool td_request_has_stopped(const td_rpc_request *request) {
    const td_computation *computation = request->computation;
    return computation && computation->execution.module && td_execution_has_stopped(&computation->execution);
}

/* ---- methods.c ---- */

enum { TD_METHOD_COUNT = 16 };
extern const td_method td_methods[TD_METHOD_COUNT], td_op_method;

/* Sets method, and op for an op call; or neither. */
void td_find_method(td_rpc_request *request);
td_status td_refuse_method(td_rpc_request *request);

/* The reply of a request that has succeeded so far. A method that does not compute does its work here. */
td_status td_write_reply(td_rpc_request *request, td_output *output);
