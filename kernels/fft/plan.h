/* How a transform is reduced to butterflies. w(n) is exp(-2 pi i / n).
 *
 *   a long, even, real signal       is a complex one of half the length, whose spectrum is then untangled
 *   a length with a large factor    is a convolution with a chirp, of a smooth length (Bluestein)
 *   a long smooth length            is a matrix, whose columns and then rows are transformed (four-step)
 *   a short smooth length           is mixed-radix passes, with a transform of its own in each vector lane */
#pragma once

#include "base/checked.h"
#include "base/dtype.h"
#include "kernels/runtime.h"

typedef struct {
    td_dtype dtype; /* complex64 or complex128 */
    int64_t n;      /* the length of the signal, at least 1 */
    bool is_real;   /* the signal is real, and the spectrum has only its first n / 2 + 1 terms */
    bool is_inverse;
    double scale;
} td_fft_problem;

typedef struct td_fft_plan td_fft_plan;

/* A length is smooth if it has no prime factor above the largest radix. */
enum { TD_FFT_LARGEST_RADIX = 61, TD_FFT_MOST_PASSES = 40 };

/* Decimation in time, in place. */
typedef struct {
    int64_t length;
    int count;
    uint8_t radices[TD_FFT_MOST_PASSES];
    int32_t *places; /* where each input starts: its index with the digits reversed */
    void *roots;     /* w(length)^k */
} td_fft_passes;

/* Rows of numbers, with strides in bytes. */
typedef struct {
    char *data;
    int64_t row_stride, stride;
} td_fft_rows;

/* Up to `batch` rows. Each is dense, or they lie side by side if the plan allows. `in` may be `out`. */
typedef struct {
    td_fft_rows in, out;
    int64_t count;
    bool is_inverse;
    double scale;
} td_fft_task;

/* A transform of the plan's smooth length. It is complex unless td_fft_is_real_in_lanes. */
typedef struct {
    int lanes;
    void (*run)(td_runtime *runtime, const td_fft_plan *plan, const td_fft_task *task);
} td_fft_smooth_kernel;

/* The plan's whole problem. */
typedef struct {
    void (*run)(td_runtime *runtime, const td_fft_plan *plan, const td_fft_task *task);
} td_fft_row_kernel;

struct td_fft_plan {
    td_fft_problem problem;
    const td_fft_smooth_kernel *smooth;
    int64_t length;        /* of the complex transform */
    int64_t smooth_length; /* the same, or that of Bluestein's convolution */
    int64_t batch;         /* rows that are transformed together: a vector of them, or one matrix */

    /* The matrix has columns.length rows. A short length is all in `rows`, and columns.length is 0. */
    td_fft_passes columns, rows;

    /* Element (k, block * lanes + lane) of the matrix is multiplied by both of these. */
    void *block_twiddles; /* [block][k]: w(smooth_length)^(k * block * lanes) */
    void *lane_twiddles;  /* [k][real or imaginary][lane]: w(smooth_length)^(k * lane) */

    void *chirp;         /* w(2 length)^(k * k) */
    void *filter;        /* the spectrum of the chirp's conjugate, over smooth_length */
    void *real_twiddles; /* -i w(n)^k, up to k = length / 2 */
};

static inline bool td_fft_is_matrix(const td_fft_plan *plan) { return plan->columns.length > 0; }
static inline bool td_fft_is_convolution(const td_fft_plan *plan) {
    return plan->smooth_length != plan->length;
}
static inline bool td_fft_is_halved(const td_fft_plan *plan) { return plan->length != plan->problem.n; }

static inline bool td_fft_is_short(const td_fft_plan *plan) {
    return !td_fft_is_matrix(plan) && !td_fft_is_convolution(plan);
}

/* Whether the smooth kernel takes the real signal itself. */
static inline bool td_fft_is_real_in_lanes(const td_fft_plan *plan) {
    return plan->problem.is_real && !td_fft_is_halved(plan) && td_fft_is_short(plan);
}

/* Whether a task may have rows that lie side by side, as along an outer axis. */
static inline bool td_fft_takes_adjacent_rows(const td_fft_plan *plan) {
    return td_fft_is_short(plan) && !plan->problem.is_real;
}

/* All but the tables. */
td_fft_plan td_fft_factor(const td_fft_problem *problem);

/* The most that each of the two kernels borrows at once, on one thread. */
size_t td_fft_smooth_work_bytes(const td_fft_plan *plan);
size_t td_fft_work_bytes(const td_fft_plan *plan);

/* On one core, roughly. */
double td_fft_nanoseconds(const td_fft_problem *problem, int64_t rows);
