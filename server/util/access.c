#include "server/util/access.h"

#include "base/log.h"
#include "server/util/settings.h"

td_access td_anonymous_access(void) {
    return td_settings.token.length || td_settings.read_token.length ? TD_ACCESS_NONE : TD_ACCESS_FULL;
}

/* The time depends on the length of the guess alone. */
static bool matches(td_text guess, td_text token) {
    if (token.length == 0) return false;
    volatile size_t difference = guess.length ^ token.length;
    for (size_t i = 0; i < guess.length; i++)
        difference |= (unsigned char)(guess.bytes[i] ^ token.bytes[i % token.length]);
    return difference == 0;
}

td_access td_access_of(td_text token) {
    if (td_anonymous_access() || matches(token, td_settings.token)) return TD_ACCESS_FULL;
    if (matches(token, td_settings.read_token)) return TD_ACCESS_READ;
    td_log_limited(TD_LOG_WARN, "wrong_token", "a client gave a wrong token");
    return TD_ACCESS_NONE;
}
