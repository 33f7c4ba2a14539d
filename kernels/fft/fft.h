/* Discrete Fourier transforms along one axis. The arithmetic on a row follows from its length and precision
 * alone, so its bits depend on neither the layout nor the rest of the batch. */
#pragma once

#include "kernels/fft/plan.h"
#include "kernels/view.h"

/* The axis of x is cut, or padded with zeros, to the length that the problem needs. x may be real where
 * complex numbers are expected. `out` is not empty. */
void td_fft(td_runtime *runtime, const td_fft_plan *plan, const td_view *x, int axis, const td_view *out);
