/* One connection. client.c is its core, which never blocks; blocking.c and connect.c wait on top of it. */
#pragma once

#include "client/lib/ledger.h"
#include "client/lib/parser.h"

enum { TD_INPUT_SIZE = 32 * 1024 };

struct td_client {
    int socket;          /* or -1 */
    unsigned generation; /* of the process that connected */
    td_status status;
    char message[512];
    uint32_t timeout;
    char *token;

    td_ledger ledger;
    td_rope output;
    uint64_t sent, received;
    bool cannot_write; /* what the daemon said before it left is still worth reading */
    td_reply *early;   /* a refusal that came while its request's data is still being sent */

    td_parser parser;
    char *input; /* TD_INPUT_SIZE bytes */
    size_t input_length;
};

/* A client that could not be allocated has no buffer, and nothing may change it. */
static inline bool td_client_is_real(const td_client *client) { return client->input; }

/* Ends the connection, and with it every unanswered request. Returns `status`. */
td_status td_client_fail(td_client *client, td_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

void td_client_disconnect(td_client *client);

/* Deadlines are milliseconds on the monotonic clock, or 0 for none. */
int64_t td_deadline_after(uint32_t milliseconds);
int td_deadline_left(int64_t deadline); /* as poll wants it */
td_reply *td_client_wait_until(td_client *client, uint32_t id, int64_t deadline);
