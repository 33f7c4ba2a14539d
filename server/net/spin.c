#include "server/net/spin.h"

#include <sched.h>

#include "engine/workers/idle.h"

bool td_loop_should_spin(uint64_t traffic) {
    static uint64_t seen;
    static int64_t seen_at;
    static bool is_spinning;
    int64_t now = td_now();
    bool is_recent = now - seen_at < TD_SPIN_TIME;
    if (traffic != seen) {
        seen = traffic;
        seen_at = now;
        return is_spinning = is_recent;
    }
    if (!is_spinning || !is_recent) return false;
    sched_yield(); /* the client may be waiting for this very core */
    return true;
}
