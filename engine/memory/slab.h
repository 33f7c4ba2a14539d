/* Small buffers are slots in slabs of one size class. The budget is charged for the pages that slots lie on,
 * not for the slots, so the gaps that cannot go back to the system count too. malloc cannot tell that. */
#pragma once

#include "engine/memory/budget.h"
#include "engine/memory/header.h"

/* `size` is from td_round_size. NULL if it takes a page that the budget or the system refuses. Needs beyond a
 * tensor's have slabs of their own, or tensors would settle in the gaps of the reserve and keep it. */
td_buffer *td_slab_allocate(size_t size, td_need need);
void td_slab_free(td_buffer *buffer);

/* A page without slots in use is dirty, and stays charged, until a purge returns it to the system. */
size_t td_slabs_dirty_bytes(void);
size_t td_slabs_purge(size_t wanted);
