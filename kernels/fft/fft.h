/* Discrete Fourier transforms along one axis. The arithmetic on a row follows from its length and precision
 * alone, so its bits depend on neither the layout nor the rest of the batch. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

typedef struct {
    td_dtype dtype; /* complex64 or complex128 */
    int64_t n;      /* the length of the signal, at least 1 */
    bool is_real;   /* the signal is real, and the spectrum has only its first n / 2 + 1 terms */
    bool is_inverse;
    double scale;
} td_fft_problem;

/* On one core, roughly. */
double td_fft_nanoseconds(const td_fft_problem *problem, int64_t rows);

/* The factors and twiddles of a problem. Runs only read it. */
typedef struct td_fft_plan td_fft_plan;

/* A plan that is small and quick to make can be made ahead, once for many runs. Its size is 0 if it is not.
 */
size_t td_fft_kept_plan_bytes(const td_fft_problem *problem);
const td_fft_plan *td_fft_keep_plan(const td_fft_problem *problem, void *memory);

/* Any plan, in borrowed memory. */
const td_fft_plan *td_fft_borrow_plan(td_runtime *runtime, const td_fft_problem *problem);

/* The axis of x is cut, or padded with zeros, to the length that the problem needs. x may be real where
 * complex numbers are expected. `out` is not empty. */
void td_fft(td_runtime *runtime, const td_fft_plan *plan, const td_view *x, int axis, const td_view *out);
