/* A real daemon for one test, on a private socket, and short ways to state and check tensors. */
#pragma once

#include "tensord.h"

extern td_client *client;
extern char daemon_address[], daemon_folder[]; /* the folder is its --shm-dir too */

/* Starts the daemon and connects `client`. `token` may be NULL. */
void start_daemon(const char *token);
void stop_daemon(void);

/* Frees the tensor when the daemon stops. */
const td_tensor *kept(td_tensor *tensor);

/* A tensor from nested JSON values, which lives until the daemon stops. */
const td_tensor *tensor_of(const char *dtype, const char *json);

/* Calls, and checks that it succeeds. The caller frees the reply. */
td_reply *succeed(td_request *request);

/* `expected` is the shape and the values of each output: "[2] 1.5 3 [] nan". A complex value is two numbers.
 */
void expect_outputs(td_request *request, const char *expected);
void expect_status(td_reply *reply, td_status status);
