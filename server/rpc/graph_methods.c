/* prepare, load and describe. */
#include "protocol/graph.h"
#include "protocol/writer.h"
#include "server/rpc/methods.h"
#include "server/rpc/saving.h"

static td_status decode_definition(td_rpc_request *request, const td_item *body) {
    td_definition *definition;
    TD_ALLOCATE(definition, 1, request->arena, &request->error);
    *definition =
        (td_definition){body[TD_NODES], body[TD_OUTPUTS], body[TD_CONSTANTS], body[TD_ONNX], body[TD_FILES]};
    request->computation->definition = definition;
    request->computation->is_preparing = true;
    if (body[TD_BATCH])
        TD_TRY(td_read_integer(body[TD_BATCH], "batch", 1, &definition->batch, td_bad_request(request)));
    TD_TRY(td_decode_written_name(request, body[TD_NAME]));
    definition->keeps_payloads = td_needs_saving(request);
    if (definition->keeps_payloads || definition->onnx) {
        definition->payloads = request->payloads;
        request->payloads = NULL;
    }
    return TD_OK;
}

td_status td_decode_prepare(td_rpc_request *request, const td_item *body) {
    TD_TRY(decode_definition(request, body));
    return td_read_graph(&request->computation->message, true, body[TD_CONSTANTS], body[TD_NODES],
                         body[TD_OUTPUTS], &request->error);
}

td_status td_decode_load(td_rpc_request *request, const td_item *body) {
    TD_TRY(decode_definition(request, body));
    if (td_peek(body[TD_ONNX]).kind != TD_TOKEN_BYTES)
        return td_complain(body[TD_ONNX], "onnx", "the bytes of a model's file", td_bad_request(request));
    return TD_OK;
}

td_status td_decode_describe(td_rpc_request *request, const td_item *body) {
    return td_read_name(body[TD_NAME], "name", &request->name, td_bad_request(request));
}

td_status td_answer_prepare(td_rpc_request *request, td_rpc_reply *reply) {
    const td_signature *signature = &request->writes->binding->prepared->signature;
    msgpack_pack_map(&reply->packer, 1);
    td_put_word(&reply->packer, "inputs");
    msgpack_pack_array(&reply->packer, (size_t)signature->input_count);
    for (int i = 0; i < signature->input_count; i++) td_put_text(&reply->packer, signature->inputs[i].name);
    return TD_OK;
}

static void put_description(msgpack_packer *packer, const td_prepared *prepared) {
    td_put_signature(packer, &prepared->signature, prepared->batching.most_rows);
}

td_status td_answer_load(td_rpc_request *request, td_rpc_reply *reply) {
    put_description(&reply->packer, request->writes->binding->prepared);
    return TD_OK;
}

td_status td_answer_describe(td_rpc_request *request, td_rpc_reply *reply) {
    td_binding *binding;
    TD_TRY(td_find_binding(request, request->name, true, &binding));
    put_description(&reply->packer, binding->prepared);
    return TD_OK;
}
