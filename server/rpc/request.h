/* One request, from its frame to its reply. It lives in its own arena. */
#pragma once

#include "protocol/fields.h"
#include "server/rpc/order.h"
#include "server/rpc/session.h"

typedef struct td_request td_request;

/* Every key that a body can have. */
typedef enum {
    TD_INPUTS,
    TD_CONFIG,
    TD_STORE,
    TD_INTO,
    TD_ORDER,
    TD_DEADLINE_MS,
    TD_TIMING,
    TD_TENSORS,
    TD_ERRORS,
    TD_NODES,
    TD_OUTPUTS,
    TD_GRAPH,
    TD_CONSTANTS,
    TD_NAME,
    TD_TENSOR,
    TD_TTL_MS,
    TD_PACK,
    TD_PREFIX,
    TD_ID,
    TD_TOKEN,
    TD_BODY_KEY_COUNT
} td_body_key;

typedef struct {
    const char *name;
    uint32_t keys; /* a bit per td_body_key, besides those that all methods take */

    /* Optional. Reads the method's own keys; on a worker if the frame is large. */
    td_status (*decode)(td_request *request, const td_item *body);

    /* Writes the result. For a method that computes, that is after the run and on the same thread; for the
     * others it is all of their work, on the loop. */
    td_status (*answer)(td_request *request, td_reply *reply);

    bool computes, is_public;
    enum { TD_TOUCHES_OPERANDS, TD_TOUCHES_ALL_NAMES, TD_TOUCHES_SHM } touches;
} td_method;

/* A name that the request binds or drops. */
typedef struct {
    td_tree_node in_request;
    td_tree_node lock; /* while the request holds a shared name */
    td_link waiters;
    td_binding *binding;
} td_write;

typedef enum {
    TD_STAGE_LOOP,     /* in the loop's hands */
    TD_STAGE_DECODING, /* queued for a worker, or with one */
    TD_STAGE_BLOCKED,  /* behind an earlier request of its connection */
    TD_STAGE_WAITING,  /* in a list: for a shared name, or for the loop */
    TD_STAGE_RUNNING,  /* as DECODING */
} td_stage;

struct td_request {
    /* The loop's alone. */
    td_link link, waiting;
    td_turn turn;
    td_stage stage;
    bool is_answered, was_queued, holds_locks, fails_as_text;
    int64_t deadline;
    size_t held_bytes;

    /* Fixed on arrival. */
    td_session *session;
    td_arena *arena;
    uint32_t id;
    bool is_notification, is_small;
    int64_t arrival;
    td_text method_name;
    td_item params;
    const td_method *method;
    const td_op_entry *op;

    /* From the body. */
    bool wants_values, wants_text_errors, wants_timing, has_into, runs_program;
    int64_t time_limit; /* nanoseconds; -1 if not given */
    int64_t lifetime;   /* of what it stores */
    int64_t cancel_id;
    td_text name;     /* or the prefix, the token or the graph to run */
    td_graph graph;   /* for a run of a prepared graph: its inputs */
    int target_count; /* -1 until store, into or the plan says */
    td_write *writes;
    int write_count;
    td_tree_node *written;

    /* What its names were bound to. */
    td_binding *program;
    td_binding **bindings;
    int binding_count, shm_capacity;

    /* For repeats.c. */
    struct {
        td_item start,
            end; /* the frame from the method on; `end` is NULL unless that is the message as it came */
        bool wanted_values, wanted_text_errors; /* by the session */
        td_buffer *arena_buffers;
        char *arena_free;
    } repeat;

    td_job job;
    td_run run;
    td_plan plan;
    td_kept_plan *kept_plan;
    td_prepared *prepared; /* what `prepare` has made */
    int64_t started, ended;
    td_output reply; /* when a worker writes it */
    td_status status;
    td_error error; /* last, because it is large and needs no clearing */
};

/* ---- body.c ---- */

/* Checks the body, and calls the method's decode. */
td_status td_decode_body(td_request *request);

/* Reads the deadline and the error style ahead of the rest, where they are valid. */
void td_peek_body(td_request *request, const td_scanner *scanner, td_item frame);

/* Reads store and into. `output_count` is -1 where only the plan can tell. */
td_status td_decode_targets(td_request *request, const td_item *body, int output_count);
td_status td_check_target_count(td_request *request, int output_count);

/* Overwrites the dtype and the shape with those that an `into` gives. */
td_status td_read_expected_type(const td_target *target, td_view *view, td_error *error);

td_status td_decode_written_name(td_request *request, td_item name);

static inline td_complaint td_bad_request(td_request *request) {
    return (td_complaint){&request->error, TD_INVALID_REQUEST};
}

/* ---- names.c: on the loop ---- */

td_status td_claim_names(td_request *request, td_claims *claims);

/* Locks the shared names that it writes, and looks up all that it reads, at one instant. If it has to wait,
 * it does neither, and `*queue` is the list to wait in, or NULL to try again soon. */
td_status td_bind_names(td_request *request, bool *must_wait, td_link **queue);

void td_commit_names(td_request *request);

/* Moves the requests that were waiting for its shared names to a list. */
void td_unlock_names(td_request *request, td_link *woken);

/* Releases all that the request holds, and with that the request itself. */
void td_release_request(td_request *request);

/* ---- compute.c: on the loop or a worker ---- */

/* Plans the request unless that is more than `quickly` allows; then run.plan stays NULL. */
td_status td_plan_request(td_request *request, bool quickly);
double td_request_nanoseconds(const td_request *request);
td_status td_compute(td_request *request);

/* ---- methods.c ---- */

enum { TD_METHOD_COUNT = 14 };
extern const td_method td_methods[TD_METHOD_COUNT], td_op_method;

/* Sets method, and op for an op call; or neither. */
void td_find_method(td_request *request);
td_status td_refuse_method(td_request *request);
