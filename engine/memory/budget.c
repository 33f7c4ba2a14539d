#include "engine/memory/budget.h"

#include <stdatomic.h>

#include "base/checked.h"

enum { MAX_RESERVE = 8 << 20 };

static size_t ceilings[TD_NEED_REPLY + 1];
static _Atomic size_t charged_bytes;

void td_memory_init(size_t limit) {
    ceilings[TD_NEED_TENSOR] = limit - (size_t)td_min((int64_t)(limit / 32), MAX_RESERVE);
    ceilings[TD_NEED_REQUEST] = limit;
    ceilings[TD_NEED_REPLY] = INT64_MAX;
}

size_t td_memory_limit(void) { return ceilings[TD_NEED_REQUEST]; }
size_t td_budget_ceiling(td_need need) { return ceilings[need]; }
size_t td_budget_charged(void) { return charged_bytes; }

bool td_budget_charge(size_t bytes, td_need need) {
    if (bytes == 0) return true;
    for (size_t charged = charged_bytes; td_size_add(charged, bytes) <= ceilings[need];)
        if (atomic_compare_exchange_weak(&charged_bytes, &charged, charged + bytes)) return true;
    return false;
}

void td_budget_refund(size_t bytes) { charged_bytes -= bytes; }
