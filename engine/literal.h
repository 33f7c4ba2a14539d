/* A literal is a dense tensor of numbers that takes its dtype from each use. Its layout has the dtype that it
 * takes alone, float64 or bool, and its data is in whichever dtype holds the numbers exactly. */
#pragma once

#include "engine/tensor.h"

typedef struct td_literal {
    td_dtype stored;
    td_dtype written;        /* bool, int64 or uint64 if every number was written as one, else float64 */
    const td_packer *packer; /* for its typed forms, or NULL */
    _Atomic(struct td_typed_literal *) typed;
} td_literal;

enum { TD_LITERAL_NANOSECONDS = 10 }; /* to convert one number */

/* The literal in that dtype, or dtype_mismatch. Each form is made once, from any thread, and is the literal's
 * until td_literal_clear. Any other tensor is given as it is. */
td_status td_literal_as(const td_ndarray *tensor, td_dtype dtype, td_job *job, const td_ndarray **typed);

/* NULL is allowed. */
void td_literal_clear(td_literal *literal);
