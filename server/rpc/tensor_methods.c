#include "base/clock.h"
#include "protocol/call.h"
#include "protocol/graph.h"
#include "protocol/writer.h"
#include "server/rpc/methods.h"
#include "server/rpc/profile.h"

/* ---- Decoding ---- */

td_status td_decode_call(td_rpc_request *request, const td_item *body) {
    const td_op_entry *entry = request->op;
    TD_TRY(td_decode_targets(request, body, entry->op->variable_outputs ? -1 : entry->output_count));
    return td_read_call(&request->computation->message, entry, body[TD_INPUTS], body[TD_CONFIG],
                        &request->error);
}

td_status td_decode_run(td_rpc_request *request, const td_item *body) {
    if (body[TD_GRAPH] && (body[TD_NODES] || body[TD_OUTPUTS]))
        return td_fail(&request->error, TD_INVALID_REQUEST,
                       "give either graph, or nodes and outputs, not both");
    td_graph_message *message = &request->computation->message;
    request->computation->runs_prepared = body[TD_GRAPH];
    if (body[TD_GRAPH]) {
        TD_TRY(td_read_named_operands(&message->operands, "inputs", body[TD_INPUTS], &request->error));
        TD_TRY(td_read_name(body[TD_GRAPH], "graph", &request->name, td_bad_request(request)));
    } else {
        TD_TRY(td_read_graph(message, false, body[TD_INPUTS], body[TD_NODES], body[TD_OUTPUTS],
                             &request->error));
    }
    return td_decode_targets(request, body, message->module ? message->module->graph.output_count : -1);
}

td_status td_decode_put(td_rpc_request *request, const td_item *body) {
    td_complaint complaint = td_bad_request(request);
    td_computation *computation = request->computation;
    td_item tensor = body[TD_TENSOR];
    TD_TRY(td_decode_written_name(request, body[TD_NAME]));
    if (body[TD_PACK]) TD_TRY(td_read_bool(body[TD_PACK], "pack", &computation->targets.packs, complaint));
    if (body[TD_TTL_MS]) {
        double milliseconds;
        TD_TRY(td_read_number(body[TD_TTL_MS], "ttl_ms", &milliseconds, complaint));
        if (!(milliseconds >= 0)) return td_complain(body[TD_TTL_MS], "ttl_ms", "0 or more", complaint);
        if (milliseconds * TD_MILLISECOND < 0x1p62)
            computation->lifetime = (int64_t)(milliseconds * TD_MILLISECOND);
    }
    TD_ALLOCATE(computation->targets.items, 1, request->arena, &request->error);
    computation->targets.items[computation->targets.count++] = (td_target){TD_TO_STORE, request->name};
    if (!tensor) return td_complain(NULL, "tensor", "the tensor to store", complaint);
    TD_TRY(td_read_operand(&computation->message.operands, &tensor, &request->error));
    return td_return_operand(&computation->message, &request->error);
}

td_status td_decode_get(td_rpc_request *request, const td_item *body) {
    td_operand *operand;
    TD_TRY(td_read_name(body[TD_NAME], "name", &request->name, td_bad_request(request)));
    TD_TRY(td_decode_targets(request, body, 1));
    TD_TRY(td_add_operand(&request->computation->message.operands, &operand, &request->error));
    *operand = (td_operand){TD_FROM_REF, .name = request->name};
    return td_return_operand(&request->computation->message, &request->error);
}

td_status td_decode_drop(td_rpc_request *request, const td_item *body) {
    return td_decode_written_name(request, body[TD_NAME]);
}

td_status td_decode_list(td_rpc_request *request, const td_item *body) {
    return body[TD_PREFIX] ? td_read_text(body[TD_PREFIX], "prefix", &request->name, td_bad_request(request))
                           : TD_OK;
}

td_status td_decode_shm(td_rpc_request *request, const td_item *body) {
    return td_read_name(body[TD_NAME], "name", &request->name, td_bad_request(request));
}

/* ---- Answers ---- */

static void put_named_field(msgpack_packer *packer, const char *key, td_text name) {
    td_put_word(packer, key);
    td_put_text(packer, name);
}

static void put_target(const td_rpc_request *request, const td_target *target, td_rpc_reply *reply) {
    msgpack_packer *packer = &reply->packer;
    const td_ndarray *result = &target->result;
    td_layout layout = result->layout;
    bool is_column_major = request->computation->targets.column_major && target->destination != TD_TO_STORE;
    const td_binding *graph = request->computation->prepared;
    const td_signature *signature =
        graph && graph->prepared->signature.is_declared ? &graph->prepared->signature : NULL;
    msgpack_pack_map(packer, 3 + (target->destination == TD_TO_SHM) + is_column_major + (signature != NULL));
    if (signature)
        put_named_field(packer, "name",
                        signature->outputs[target - request->computation->targets.items].name);
    if (target->destination != TD_TO_REPLY)
        put_named_field(packer, target->destination == TD_TO_STORE ? "ref" : "shm", target->name);
    if (target->destination == TD_TO_SHM) td_put_count_field(packer, "offset", (uint64_t)target->offset);
    td_put_type_fields(packer, layout.dtype, layout.rank, layout.shape);
    if (is_column_major) td_put_word_field(packer, "order", "F");
    if (target->destination != TD_TO_REPLY) return;
    td_put_word(packer, request->wants_values ? "values" : "data");
    reply->put_elements(reply, result, request->wants_values);
}

/* To the nearest, but what took any time is not reported as 0. */
static void put_microseconds(msgpack_packer *packer, const char *key, int64_t nanoseconds) {
    const int64_t nearest = (nanoseconds + TD_MICROSECOND / 2) / TD_MICROSECOND;
    td_put_count_field(packer, key, (uint64_t)td_max(nearest, nanoseconds > 0));
}

td_status td_answer_outputs(td_rpc_request *request, td_rpc_reply *reply) {
    msgpack_packer *packer = &reply->packer;
    const td_computation *computation = request->computation;
    if (request->is_notification) return TD_OK;
    msgpack_pack_map(packer, 1 + computation->wants_timing + computation->wants_profile);
    td_put_word(packer, "outputs");
    msgpack_pack_array(packer, (size_t)computation->targets.count);
    for (int i = 0; i < computation->targets.count && !reply->refused_bytes; i++)
        put_target(request, &computation->targets.items[i], reply);
    if (computation->wants_profile) td_put_profile_field(packer, computation->profile);
    if (!computation->wants_timing) return TD_OK;
    td_put_word(packer, "timing");
    msgpack_pack_map(packer, 2);
    put_microseconds(packer, "queue_us", request->started - request->arrival);
    put_microseconds(packer, "run_us", request->ended - request->started);
    return TD_OK;
}

td_status td_answer_put(td_rpc_request *request, td_rpc_reply *reply) {
    put_target(request, request->computation->targets.items, reply);
    return TD_OK;
}

td_status td_answer_drop(td_rpc_request *request, td_rpc_reply *reply) {
    msgpack_pack_map(&reply->packer, 1);
    td_put_bool_field(&reply->packer, "dropped", td_store_find(&request->session->names, request->name));
    return TD_OK;
}

typedef enum { LIST_TENSORS, LIST_GRAPH_NAMES, LIST_GRAPH_SIZES } listing;

static void put_listing(td_rpc_request *request, listing kind, size_t count, msgpack_packer *packer) {
    td_put_word(packer, (const char *const[]){"tensors", "graphs", "prepared"}[kind]);
    msgpack_pack_array(packer, count);
    for (const td_binding *binding = NULL; count > 0;) {
        binding = td_store_next(&request->session->names, request->name, binding);
        if ((binding->prepared == NULL) != (kind == LIST_TENSORS)) continue;
        count--;
        if (kind == LIST_GRAPH_NAMES) {
            td_put_text(packer, binding->by_name.key);
            continue;
        }
        const td_layout layout = binding->tensor.layout;
        msgpack_pack_map(packer, binding->prepared ? 2 : 4);
        put_named_field(packer, "name", binding->by_name.key);
        if (!binding->prepared) td_put_type_fields(packer, layout.dtype, layout.rank, layout.shape);
        td_put_count_field(packer, "bytes",
                           binding->prepared ? td_prepared_bytes(binding->prepared)
                                             : td_layout_bytes(layout));
    }
}

td_status td_answer_list(td_rpc_request *request, td_rpc_reply *reply) {
    size_t tensors = 0, graphs = 0;
    td_store_expire();
    for (const td_binding *binding = NULL;
         (binding = td_store_next(&request->session->names, request->name, binding));) {
        ++*(binding->prepared ? &graphs : &tensors);
        if (tensors + graphs > TD_MAX_LISTED_NAMES)
            return td_fail(&request->error, TD_LIMIT_EXCEEDED,
                           "more names match than the limit of %d; give a longer prefix",
                           TD_MAX_LISTED_NAMES);
    }
    msgpack_pack_map(&reply->packer, 2 + (graphs > 0));
    put_listing(request, LIST_TENSORS, tensors, &reply->packer);
    put_listing(request, LIST_GRAPH_NAMES, graphs, &reply->packer);
    if (graphs > 0) put_listing(request, LIST_GRAPH_SIZES, graphs, &reply->packer);
    return TD_OK;
}

td_status td_answer_shm_attach(td_rpc_request *request, td_rpc_reply *reply) {
    if (!request->session->is_local)
        return td_fail(&request->error, TD_INVALID_REQUEST,
                       "shared memory needs a connection over a unix socket");
    td_shm_file *shm;
    TD_TRY(td_shm_attach(&request->session->attached, request->name, &shm, &request->error));
    msgpack_pack_map(&reply->packer, 1);
    td_put_count_field(&reply->packer, "bytes", shm->bytes);
    return TD_OK;
}

td_status td_answer_shm_detach(td_rpc_request *request, td_rpc_reply *reply) {
    msgpack_pack_map(&reply->packer, 1);
    td_put_bool_field(&reply->packer, "detached", td_shm_detach(&request->session->attached, request->name));
    return TD_OK;
}
