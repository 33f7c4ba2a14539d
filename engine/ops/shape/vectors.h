/* Inputs that an op takes as a list of numbers. */
#pragma once

#include "engine/ops/op.h"

/* The elements in row-major order as a dense vector, which is a copy only if it has to be. */
td_view td_flat(td_runtime *runtime, const td_view *view);

/* shape_mismatch unless the input has one axis. */
td_status td_require_vector(const td_call *call, int input);

/* Fails with "indptr[3] is 7, but " and the rule. For a value that is not whole, the code is invalid_value
 * and the rule is that it must be. The input has one axis or none. */
td_status td_refuse_entry(const td_call *call, int input, int64_t position, td_status code, const char *rule,
                          ...) __attribute__((format(printf, 5, 6)));
