/* A runtime for testing kernels without the daemon. Its memory is dirty, and exactly as large as was asked.
 */
#pragma once

#include "kernels/runtime.h"

/* With one thread the tiles run last to first, so that none can lean on an earlier one. */
td_runtime *test_runtime_new(int threads);

/* Also frees what is still borrowed. */
void test_runtime_free(td_runtime *runtime);

/* The most bytes that were out at once, tile scratch included. */
size_t test_runtime_peak(const td_runtime *runtime);
