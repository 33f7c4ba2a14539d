/* Small calls tend to come in bursts that differ only in the bytes of their tensors. So a few finished ones
 * are kept, decoded and planned, and a message that matches one in every other byte runs in its place. On the
 * loop.
 */
#pragma once

#include "server/rpc/request.h"

/* Takes over a request that has just succeeded on the loop, if it depends on nothing but its own frame. */
bool td_repeats_keep(td_rpc_request *request);

/* If the bytes start with a whole message that repeats a kept request, hands that back with the message's id
 * and tensors, ready to run, and sets `*consumed`. */
td_rpc_request *td_repeats_take(const td_session *session, const uint8_t *bytes, size_t length,
                                size_t *consumed);

/* Releases them all. They are worth their memory only within one turn of the loop. */
void td_repeats_forget(void);
