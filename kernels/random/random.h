/* Random tensors. Element i of a row-major output is a function of the seed, the stream and i alone, with the
 * same bits on every processor. docs/random.md has the formulas, which clients may rely on. */
#pragma once

#include "kernels/random/philox.h"
#include "kernels/random/variates.h"
#include "kernels/runtime.h"
#include "kernels/view.h"

/* Uniform on [low, high), for finite bounds. False if the float dtype has no value there. */
bool td_uniform_between(td_dtype dtype, double low, double high, td_float_distribution *distribution);

void td_random_uniform(td_runtime *runtime, td_philox generator, td_float_distribution distribution,
                       const td_view *output);

void td_random_normal(td_runtime *runtime, td_philox generator, double mean, double std,
                      const td_view *output);

/* From `least` to `least + span`, both included, modulo 2^64. */
void td_random_integers(td_runtime *runtime, td_philox generator, uint64_t least, uint64_t span,
                        const td_view *output);
