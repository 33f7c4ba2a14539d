/* The one executor: carries out a plan, and brings the outputs to where they are wanted. */
#pragma once

#include "engine/workers/job.h"
#include "server/graph/plan.h"

typedef enum { TD_TO_REPLY, TD_TO_STORE, TD_TO_SHM } td_destination;

typedef struct {
    td_destination destination;
    td_text name; /* to store as, or of the shared memory */
    int64_t offset;
    td_shm *shm;
    td_item expected_dtype, expected_shape; /* what an `into` says it has room for, or NULL */
    td_tensor result;                       /* counted references */
} td_target;

typedef struct {
    char *data;
    td_buffer *buffer;
    bool is_writable;
} td_slot;

typedef struct {
    td_job *job;
    td_arena *arena;
    const td_graph *graph;
    td_operand *operands;
    const td_plan *plan;
    td_target *targets;        /* one per output */
    bool column_major;         /* for all but stored outputs */
    bool packs;                /* stored outputs are packed too */
    double longest_commitment; /* nanoseconds for which an update in place may refuse to stop */

    td_slot *slots;
    td_buffer *seized;
} td_run;

/* What the whole run costs, the copies of its inputs and outputs included. */
double td_run_nanoseconds(const td_run *run);

/* The stages, in order. Errors go to the job's. */
td_status td_run_steps(td_run *run);
td_status td_run_deliver(td_run *run);

/* Releases the slots. The results stay with the targets. */
void td_run_clear(td_run *run);

/* For td_run_deliver's part of td_run_nanoseconds, and for the steps to write straight into shared memory. */
double td_delivery_nanoseconds(const td_run *run);
char *td_direct_destination(const td_run *run, const td_place *place);

/* invalid_tensor unless the tensor is aligned, and lies in what is left of the shared memory. */
td_status td_check_shm_range(const td_shm *shm, int64_t offset, td_layout layout, td_error *error);

/* Adds the packed form to a tensor, if products can use one. */
td_status td_pack_tensor(td_job *job, td_tensor *tensor);

/* Copies under the fault guard. */
td_status td_guarded_copy(td_job *job, const td_view *to, const td_view *from);

static inline char *td_place_data(const td_run *run, const td_place *place) {
    return run->slots[place->slot].data + place->offset;
}
