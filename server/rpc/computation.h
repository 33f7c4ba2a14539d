/* The part of a request that the engine serves: its operands, its execution, and where its outputs go. */
#pragma once

#include "engine/run/execution.h"
#include "protocol/message.h"
#include "server/store/store.h"
#include "server/store/transcript.h"

typedef enum { TD_TO_REPLY, TD_TO_STORE, TD_TO_SHM } td_destination;

typedef struct {
    td_destination destination;
    td_text name; /* to store as, or of the shared memory */
    int64_t offset;
    td_shm_file *shm;
    td_item expected_dtype, expected_shape; /* what an `into` says it has room for, or NULL */
    td_ndarray result;                      /* counted references */
} td_target;

typedef struct {
    td_target *items; /* NULL until store, into or the module says how many */
    int count;
    bool has_into;
    bool column_major; /* for all but stored outputs */
    bool packs;        /* stored outputs are packed too */
} td_targets;

/* A binding that the request reads and replaces. */
typedef struct {
    td_binding *binding;
    struct td_write *write;
    int holds; /* how often the request names it */
} td_lender;

typedef struct {
    td_graph_message message;
    td_targets targets;
    td_definition *definition; /* of what it prepares */
    td_transcript *transcript; /* of that, if it is durable */
    bool is_preparing, runs_prepared, wants_timing, wants_profile;
    bool has_started;
    int64_t lifetime; /* of what it stores */

    /* What its names were bound to, held so that an update in place can count a tensor's holders. */
    td_binding *prepared, **bindings;
    struct td_bound_callee *callees;
    int binding_count, shm_capacity;

    /* For updates.c. */
    td_loan *loans;
    td_lender *lenders;
    int loan_count;
    int64_t patience, patience_ends;
    bool is_durable; /* its writes may yet be refused after the run, so they must all be undoable */

    /* For batch.c. */
    struct td_batch *batch;
    int64_t rows;
    bool has_slot, runs_alone;

    td_profile *profile;
    td_execution execution; /* last, because it is large and needs no clearing */
} td_computation;

/* ---- deliver.c: the end of a run ---- */

/* invalid_tensor unless the tensor is aligned, and lies in what is left of the shared memory. */
td_status td_check_shm_range(const td_shm_file *shm, int64_t offset, td_layout layout, td_error *error);

/* Where the sole output can be computed straight into shared memory, or NULL. */
char *td_direct_destination(const td_computation *computation, td_layout output);

/* What the copies for one output will cost. */
double td_delivery_nanoseconds(const td_computation *computation, int index, const td_ndarray *output);

/* Gives each target its result, dense, and copies those that go into shared memory. */
td_status td_deliver(td_computation *computation);
