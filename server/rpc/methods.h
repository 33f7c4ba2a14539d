/* The steps of the methods in methods.c's table. */
#pragma once

#include "server/rpc/request.h"

/* tensor_methods.c: op calls, runs, resident tensors and shared memory. */
td_status td_decode_call(td_rpc_request *request, const td_item *body);
td_status td_decode_run(td_rpc_request *request, const td_item *body);
td_status td_decode_put(td_rpc_request *request, const td_item *body);
td_status td_decode_get(td_rpc_request *request, const td_item *body);
td_status td_decode_drop(td_rpc_request *request, const td_item *body);
td_status td_decode_list(td_rpc_request *request, const td_item *body);
td_status td_decode_shm(td_rpc_request *request, const td_item *body);
td_status td_answer_outputs(td_rpc_request *request, td_rpc_reply *reply);
td_status td_answer_put(td_rpc_request *request, td_rpc_reply *reply);
td_status td_answer_drop(td_rpc_request *request, td_rpc_reply *reply);
td_status td_answer_list(td_rpc_request *request, td_rpc_reply *reply);
td_status td_answer_shm_attach(td_rpc_request *request, td_rpc_reply *reply);
td_status td_answer_shm_detach(td_rpc_request *request, td_rpc_reply *reply);

/* graph_methods.c: prepared graphs and models. */
td_status td_decode_prepare(td_rpc_request *request, const td_item *body);
td_status td_decode_load(td_rpc_request *request, const td_item *body);
td_status td_decode_describe(td_rpc_request *request, const td_item *body);
td_status td_answer_prepare(td_rpc_request *request, td_rpc_reply *reply);
td_status td_answer_load(td_rpc_request *request, td_rpc_reply *reply);
td_status td_answer_describe(td_rpc_request *request, td_rpc_reply *reply);

/* daemon_methods.c: those about the daemon and the connection. */
td_status td_decode_hello(td_rpc_request *request, const td_item *body);
td_status td_decode_ops(td_rpc_request *request, const td_item *body);
td_status td_decode_cancel(td_rpc_request *request, const td_item *body);
td_status td_answer_ping(td_rpc_request *request, td_rpc_reply *reply);
td_status td_answer_hello(td_rpc_request *request, td_rpc_reply *reply);
td_status td_answer_info(td_rpc_request *request, td_rpc_reply *reply);
td_status td_answer_ops(td_rpc_request *request, td_rpc_reply *reply);
td_status td_answer_stats(td_rpc_request *request, td_rpc_reply *reply);
td_status td_answer_cancel(td_rpc_request *request, td_rpc_reply *reply);
