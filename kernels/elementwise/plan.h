/* Prepares a program for its inputs, and runs a range of it. */
#pragma once

#include <stdatomic.h>

#include "kernels/elementwise/blocks.h"

/* A plan that any thread can run as it is. td_map refines it for large inputs. */
void td_map_prepare(td_map_plan *plan, const td_map_program *program, const td_view *inputs,
                    const td_view *outputs);

/* Chooses the loops again, for outputs that are to be written past the cache or not. */
void td_map_choose_loops(td_map_plan *plan, bool streams);

/* Sets the bit of the lowest step that refuses its operands. */
void td_map_run_range(const td_map_plan *plan, int64_t start, int64_t end, atomic_uint *refusals);
