/* The predictions of a tree ensemble. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/trees/trees.h"

/* On one core. */
double td_ensemble_nanoseconds(const td_ensemble *ensemble, int64_t rows);

/* A row's leaves are combined in the order of the trees. */
td_tree_fault td_ensemble_predict(td_runtime *runtime, const td_ensemble *ensemble, const void *x,
                                  int64_t rows, void *out);
