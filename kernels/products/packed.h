/* A right-hand matrix, or a batch of them, kept in the microkernel's panel layout. */
#pragma once

#include "kernels/isa.h"
#include "kernels/runtime.h"
#include "kernels/view.h"

/* The size of the packed form, or 0 where products would gain nothing from one (the dtype, a rank below 2, no
 * elements). SIZE_MAX if it overflows. */
size_t td_packed_bytes(const td_view *matrices);

/* `packed` is aligned to 64 bytes. */
void td_pack(td_runtime *runtime, const td_view *matrices, void *packed);

/* The words in one packed matrix. Each panel of columns is stored row after row, for the whole depth.
 * Matrices follow in row-major order, leaving out the repeats along axes of stride 0. */
int64_t td_packed_words(td_dtype dtype, int64_t depth, int64_t columns);

/* The level whose NR the panels have. */
td_isa td_packed_level(td_dtype dtype, int64_t columns);
