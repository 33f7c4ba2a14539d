/* One column-major input that is wider than the one output is cheaper to compute as it lies. A tile takes a
 * band of the last axis, and transposes the results from its scratch. */
#pragma once

#include "kernels/elementwise/program.h"
#include "kernels/runtime.h"
#include "kernels/view.h"

bool td_suits_bands(const td_map_program *program, const td_view *input, const td_view *output);

/* As td_map. */
int td_map_bands(td_runtime *runtime, const td_map_program *program, const td_view *input,
                 const td_view *output);
