#include "server/rpc/methods.h"

#include "protocol/writer.h"

enum {
    OUTPUT_KEYS = 1 << TD_INTO | 1 << TD_ORDER | 1 << TD_TIMING,
    CALL_KEYS = OUTPUT_KEYS | 1 << TD_INPUTS | 1 << TD_STORE,
    GRAPH_KEYS = 1 << TD_NODES | 1 << TD_OUTPUTS,
};

const td_method td_op_method = {"call", CALL_KEYS | 1 << TD_CONFIG, td_decode_call, td_answer_outputs,
                                .computes = true};

const td_method td_methods[] = {
    {"run", CALL_KEYS | GRAPH_KEYS | 1 << TD_GRAPH | 1 << TD_PROFILE, td_decode_run, td_answer_outputs,
     .computes = true},
    {"prepare", GRAPH_KEYS | 1 << TD_NAME | 1 << TD_CONSTANTS | 1 << TD_BATCH, td_decode_prepare,
     td_answer_prepare, .computes = true},
    {"load", 1 << TD_NAME | 1 << TD_ONNX | 1 << TD_FILES | 1 << TD_BATCH, td_decode_load, td_answer_load,
     .computes = true},
    {"describe", 1 << TD_NAME, td_decode_describe, td_answer_describe, .touches = TD_TOUCHES_ALL_NAMES},
    {"put", 1 << TD_NAME | 1 << TD_TENSOR | 1 << TD_TTL_MS | 1 << TD_PACK, td_decode_put, td_answer_put,
     .computes = true},
    {"get", OUTPUT_KEYS | 1 << TD_NAME, td_decode_get, td_answer_outputs, .computes = true},
    {"drop", 1 << TD_NAME, td_decode_drop, td_answer_drop},
    {"list", 1 << TD_PREFIX, td_decode_list, td_answer_list, .touches = TD_TOUCHES_ALL_NAMES},
    {"shm_attach", 1 << TD_NAME, td_decode_shm, td_answer_shm_attach, .touches = TD_TOUCHES_SHM},
    {"shm_detach", 1 << TD_NAME, td_decode_shm, td_answer_shm_detach, .touches = TD_TOUCHES_SHM},
    {"ping", 0, NULL, td_answer_ping, .is_public = true},
    {"hello", 1 << TD_TOKEN, td_decode_hello, td_answer_hello, .is_public = true},
    {"info", 0, NULL, td_answer_info},
    {"ops", 1 << TD_NAME, td_decode_ops, td_answer_ops},
    {"stats", 0, NULL, td_answer_stats},
    {"cancel", 1 << TD_ID, td_decode_cancel, td_answer_cancel},
};

void td_find_method(td_rpc_request *request) {
    if ((request->op = td_op_find(request->method_name))) request->method = &td_op_method;
    for (int i = 0; i < TD_METHOD_COUNT && !request->method; i++)
        if (td_text_is(request->method_name, td_methods[i].name)) request->method = &td_methods[i];
}

td_status td_refuse_method(td_rpc_request *request) {
    td_nearest nearest = {request->method_name};
    for (int i = 0; i < TD_METHOD_COUNT; i++) td_nearest_offer(&nearest, td_methods[i].name);
    return td_refuse_unknown_op(nearest, &request->error);
}

td_status td_write_reply(td_rpc_request *request, td_output *output) {
    if (request->translator) return request->translator->write(request, output);
    td_rpc_reply reply;
    td_reply_begin(&reply, output);
    td_put_reply_head(&reply.packer, request->id);
    const td_status status = request->method->answer(request, &reply);
    if (!status && !request->is_notification) return td_reply_end(&reply, &request->error);
    td_reply_discard(&reply);
    return status;
}
