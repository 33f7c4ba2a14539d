/* A plan is one stage of a module at given dtypes, shapes and strides: its steps, their kernels, and where
 * each result lies. It holds no data of a run, so any number of runs can share it. */
#pragma once

#include "engine/graph/module.h"

typedef enum {
    TD_IN_CONSTANT,  /* the module's, or computed by the plan */
    TD_IN_REGISTER,  /* an argument of the stage */
    TD_IN_WORKSPACE, /* a small intermediate */
    TD_IN_BUFFER,    /* allocated when its step runs, and released after its last use */
} td_storage_kind;

enum { TD_NEVER_USED = -1, TD_USED_TO_THE_END = INT32_MAX };

/* The memory of one tensor and of its views. */
typedef struct {
    td_storage_kind kind;
    int index;             /* of the register or the buffer */
    int last_use;          /* a node of the stage, by position */
    bool outlives;         /* the stage may neither overwrite nor release it */
    bool is_channels_last; /* by a row's wish, or passed on from such a result */
    size_t bytes;
    size_t offset, reserved; /* in the workspace */
    const td_ndarray *constant;
} td_storage;

typedef struct {
    td_layout layout;
    td_storage *storage;
    int64_t offset; /* bytes */
    bool is_whole;  /* the storage's own tensor, not a view of it */
    const td_packer *packer;
    /* A literal number, or plain arithmetic on those alone, and then whether all were written as integers. */
    bool is_number, is_from_integers;
} td_place;

/* One node, or a fused chain of elementwise ones. */
typedef struct {
    const td_node *node; /* the last one */
    int position;        /* of that node in the stage */
    int input_count, output_count;
    const td_place **inputs, **outputs; /* an input is NULL where it is left out */
    double nanoseconds;
    bool has_work, has_unknown_extents, is_channels_last;
    bool updates; /* it costs less in the memory of input 0: see updates_in_place and appends */

    uint8_t *overwritable; /* or NULL; per output, a bit for each input whose buffer it could take over */
    const td_storage **endings; /* what to release after it */
    int ending_count;

    const void *config;
    void *state;
    const char *kernel;
    const void **packed; /* not NULL where the plan counts on a packed input */

    td_map_step *chain;          /* for elementwise ops only */
    const td_node **chain_nodes; /* where there are several */
    int chain_length;
} td_step;

/* An argument that is a literal, in the dtype that some node needs. Each run converts its own. */
typedef struct td_conversion {
    struct td_conversion *next;
    int register_index, input;
    const td_node *node; /* the first that needs it */
    const td_place *place;
} td_conversion;

/* A value that later stages, or the caller, read. */
typedef struct {
    td_id value;
    int register_index;
    const td_place *place;
} td_result;

typedef struct {
    td_cached head;
    td_conversion *conversions;
    td_step *steps;
    td_result *results;
    int step_count, result_count, buffer_count;
    size_t workspace_bytes;
    bool has_updates;
    double nanoseconds;
    bool has_unknown_extents; /* its last node sizes its own outputs */
} td_plan;

/* What a stage is planned for. */
typedef struct {
    const td_module *module;
    const td_stage *stage;
    const td_ndarray *registers;
    const int64_t *
        *contents;           /* per argument: its integers if the stage needs them and it has such, or NULL */
    const td_place **places; /* scratch, with room for each of the module's values */
    td_job *job;
} td_planning;

/* Checks every node, computes the shape arithmetic, drops the steps that nothing reads, fuses the rest and
 * lays out their memory. The plan lives in the arena. */
td_status td_make_plan(const td_planning *planning, td_arena *arena, td_plan **made);

/* NULL is allowed. */
static inline void td_plan_release(td_plan *plan) {
    if (plan) td_cached_release(&plan->head);
}
