/* An inner loop, and a short program of them for td_map to run. */
#pragma once

#include "base/dtype.h"

enum { TD_MAP_MAX_ARITY = 3, TD_MAP_MAX_INPUTS = 8, TD_MAP_MAX_STEPS = 16 };

/* Loops have no tails: the iterator pads every block to a whole number of grains. */
enum { TD_LOOP_GRAIN = 64 };

enum { TD_LOOP_MAX_PARAMETERS = 4 };

static inline int64_t td_whole_grains(int64_t count) { return (count + TD_LOOP_GRAIN - 1) & -TD_LOOP_GRAIN; }

/* Computes `count` results from dense operands, and may read and write on to td_whole_grains(count). The
 * result may be the memory of an operand with its element size. False if one of the `count` operands is
 * outside the domain, such as an integer divisor 0. */
typedef bool td_loop_fn(int64_t count, const void *const *operands, void *result, const double *parameters);

/* The iterator converts between a value's dtype and the loop's where they differ, as for the half types. */
typedef struct {
    td_loop_fn *fn;
    td_dtype operand_dtypes[TD_MAP_MAX_ARITY], result_dtype;
    double parameters[TD_LOOP_MAX_PARAMETERS]; /* constants of the function, such as a slope */
    double nanoseconds;                        /* per element, roughly */
    td_loop_fn *streaming_fn; /* optional: the same, but past the cache, for a result aligned to 64 bytes */
    /* Optional: the same where that operand of two is one element. They never refuse. */
    td_loop_fn *scalar_fns[2];
    bool is_copy; /* the result has the operand's bits, so a caller can use the operand instead */
} td_loop;

typedef struct {
    td_loop loop;
    td_dtype dtype; /* of the result as a tensor; later steps see it rounded to this */
    int arity;
    int operands[TD_MAP_MAX_ARITY]; /* i below TD_MAP_MAX_INPUTS: input i; TD_MAP_MAX_INPUTS + s: step s */
    int output;                     /* which output receives the result, or -1 */
} td_map_step;

typedef struct {
    int input_count, step_count, output_count;
    const td_map_step *steps;
} td_map_program;
