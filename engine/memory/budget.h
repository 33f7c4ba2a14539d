/* The one count of the pages that buffers keep from the system, against --max-memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How far into the budget an allocation may reach. */
typedef enum {
    TD_NEED_TENSOR,  /* leaves a reserve, so that a full daemon can still take a `drop` or a `get` */
    TD_NEED_REQUEST, /* may use the reserve */
    TD_NEED_REPLY,   /* small and owed to a client: may overdraw, and the connection then stops reading */
} td_need;

void td_memory_init(size_t limit);
size_t td_memory_limit(void);

size_t td_budget_ceiling(td_need need);
size_t td_budget_charged(void);

/* Frees nothing to make room. 0 bytes are always granted. */
bool td_budget_charge(size_t bytes, td_need need);
void td_budget_refund(size_t bytes);
