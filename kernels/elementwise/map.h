/* The broadcasting iterator. It runs a short program of inner loops over cache-sized blocks, so a fused chain
 * crosses memory once; a single op is a program of one step. */
#pragma once

#include "kernels/elementwise/program.h"
#include "kernels/runtime.h"
#include "kernels/view.h"

/* The outputs are row-major and share a shape, to which every input broadcasts. An output may be the very
 * memory of a row-major input of that shape and element size, which every step still sees unchanged.
 * Returns -1, or the lowest step that refused its operands. */
int td_map(td_runtime *runtime, const td_map_program *program, const td_view *inputs, const td_view *outputs);
