/* A program as td_map prepares it, and the part of the iterator that runs it block by block. */
#pragma once

#include "kernels/elementwise/program.h"
#include "kernels/elementwise/source.h"

/* A block of the widest dtype. A program's buffers then stay in the first-level cache. One step without
 * conversions has few of them, and they can be longer. */
enum { TD_BLOCK_BYTES = 2048, TD_LONG_BLOCK_BYTES = 8192 };

typedef struct {
    td_loop_fn *fn; /* the loop, or its form for a scalar operand */
    td_loop_fn *convert_operand[TD_MAP_MAX_ARITY], *convert_result; /* NULL where the dtypes agree */
    bool converts;                                                  /* any of those */
    int buffer;                                                     /* which one holds the result */
    unsigned prefetches; /* a bit for each input whose next block is asked for after this step */
} td_step_plan;

typedef struct {
    const td_map_program *program;
    const td_view *outputs;
    int64_t count, block; /* in elements; a block is a whole number of grains */
    bool streams;         /* the outputs are written past the cache */
    bool last_streams;    /* by the last step's own loop */
    bool is_plain;        /* one loop takes the inputs and the output where they lie, so it needs no blocks */
    unsigned fed_inputs;  /* a bit for each input that a loop reads as a block, and not only as a scalar */
    unsigned output_steps; /* a bit for each step that has an output */
    td_step_plan steps[TD_MAP_MAX_STEPS];
    td_map_source sources[TD_MAP_MAX_INPUTS];
} td_map_plan;

typedef struct {
    /* Computes elements `start` to `end`. Returns TD_MAP_MAX_STEPS, or the lowest step that refused. */
    int (*run)(const td_map_plan *plan, int64_t start, int64_t end);
} td_block_runner;
