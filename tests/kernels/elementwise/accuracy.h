/* Measures the error of the inexact real functions, in units in the last place (ULP). */
#pragma once

#include "kernels/elementwise/functions.h"
#include "kernels/isa.h"

#define ULP_LIMIT 4.0

typedef struct {
    const char *name;
    td_function function;
    long double (*unary)(long double);
    long double (*binary)(long double, long double);
    double limit;
} measured_function;

/* Ends with {0}. */
extern const measured_function measured_functions[];

/* A NaN out of place, or a zero of the wrong sign, is an infinite error. */
typedef struct {
    double ulps, x, y;
} worst_case;

typedef struct {
    worst_case at[TD_ISA_AVX512 + 1]; /* up to td_isa_detect() */
} accuracy;

/* Every pair of special values, and `count` seeded inputs, against the C library's long double. */
accuracy measure_sample(const measured_function *measured, td_dtype dtype, int64_t count);

/* Every `step`th run of 4096 float32 bit patterns, so all of them for a step of 1, against the float64
 * kernel. That kernel is the subject of measure_sample, and each run also checks it at one input. */
accuracy measure_float32_runs(const measured_function *measured, int64_t step);
