/* Finds the kernels that were built for a dtype and the active ISA level. */
#pragma once

#include "kernels/axes/reduce.h"
#include "kernels/axes/reducer.h"
#include "kernels/axes/sweep.h"

const td_reducer *td_reducer_for(td_reduction reduction, td_dtype dtype);
const td_sweeper *td_sweeper_for(td_sweep_kind kind, td_dtype dtype);
