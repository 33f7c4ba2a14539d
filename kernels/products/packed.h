/* A right-hand matrix, or a batch of them, kept in the microkernel's panel layout. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

/* The size of the packed form, or 0 where products would gain nothing from one (the dtype, a rank below 2, no
 * elements). SIZE_MAX if it overflows. */
size_t td_packed_bytes(const td_view *matrices);

/* `packed` is aligned to 64 bytes. */
void td_pack(td_runtime *runtime, const td_view *matrices, void *packed);
