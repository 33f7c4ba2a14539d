/* Whole plans, with their tables. Runs only read them. */
#pragma once

#include "kernels/fft/plan.h"

/* A plan that is small and quick to make can be made ahead, once for many runs. Its size is 0 if it is not.
 */
size_t td_fft_kept_plan_bytes(const td_fft_problem *problem);
const td_fft_plan *td_fft_keep_plan(const td_fft_problem *problem, void *memory);

/* Any plan, in borrowed memory. */
const td_fft_plan *td_fft_borrow_plan(td_runtime *runtime, const td_fft_problem *problem);
