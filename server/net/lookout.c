#include "server/net/lookout.h"

#include <sched.h>

#include "engine/workers/workers.h"

bool td_lookout_goes_on(uint64_t traffic) {
    static uint64_t seen;
    static int64_t seen_at;
    static bool is_brisk;
    int64_t now = td_now();
    bool is_recent = now - seen_at < TD_LOOKOUT_TIME;
    if (traffic != seen) {
        seen = traffic;
        seen_at = now;
        return is_brisk = is_recent;
    }
    if (!is_brisk || !is_recent) return false;
    sched_yield(); /* the client may be waiting for this very core */
    return true;
}
