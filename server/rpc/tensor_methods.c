#include "base/clock.h"
#include "protocol/writer.h"
#include "server/rpc/methods.h"

/* ---- Decoding ---- */

td_status td_decode_call(td_request *request, const td_item *body) {
    const td_op_entry *entry = request->op;
    TD_TRY(td_decode_targets(request, body, entry->op->variable_outputs ? -1 : entry->output_count));
    return td_graph_read_call(&request->graph, entry, body[TD_INPUTS], body[TD_CONFIG], &request->error);
}

td_status td_decode_run(td_request *request, const td_item *body) {
    if (body[TD_GRAPH] && (body[TD_NODES] || body[TD_OUTPUTS]))
        return td_fail(&request->error, TD_INVALID_REQUEST,
                       "give either graph, or nodes and outputs, not both");
    TD_TRY(td_graph_read_named(&request->graph, "inputs", body[TD_INPUTS], &request->error));
    request->runs_program = body[TD_GRAPH];
    if (request->runs_program)
        TD_TRY(td_read_name(body[TD_GRAPH], "graph", &request->name, td_bad_request(request)));
    else
        TD_TRY(td_graph_read_nodes(&request->graph, body[TD_NODES], body[TD_OUTPUTS], &request->error));
    return td_decode_targets(request, body, request->runs_program ? -1 : request->graph.output_count);
}

td_status td_decode_prepare(td_request *request, const td_item *body) {
    request->graph.is_preparing = true;
    TD_TRY(td_decode_written_name(request, body[TD_NAME]));
    TD_TRY(td_graph_read_named(&request->graph, "constants", body[TD_CONSTANTS], &request->error));
    return td_graph_read_nodes(&request->graph, body[TD_NODES], body[TD_OUTPUTS], &request->error);
}

td_status td_decode_put(td_request *request, const td_item *body) {
    td_complaint complaint = td_bad_request(request);
    TD_TRY(td_decode_written_name(request, body[TD_NAME]));
    if (body[TD_PACK]) TD_TRY(td_read_bool(body[TD_PACK], "pack", &request->run.packs, complaint));
    if (body[TD_TTL_MS]) {
        double milliseconds;
        TD_TRY(td_read_number(body[TD_TTL_MS], "ttl_ms", &milliseconds, complaint));
        if (!(milliseconds >= 0)) return td_complain(body[TD_TTL_MS], "ttl_ms", "0 or more", complaint);
        if (milliseconds * TD_MILLISECOND < 0x1p62)
            request->lifetime = (int64_t)(milliseconds * TD_MILLISECOND);
    }
    TD_ALLOCATE(request->run.targets, 1, request->arena, &request->error);
    *request->run.targets = (td_target){TD_TO_STORE, request->name};
    request->target_count = 1;
    return td_graph_read_sole_tensor(&request->graph, body[TD_TENSOR], &request->error);
}

td_status td_decode_get(td_request *request, const td_item *body) {
    TD_TRY(td_read_name(body[TD_NAME], "name", &request->name, td_bad_request(request)));
    TD_TRY(td_decode_targets(request, body, 1));
    return td_graph_get_resident(&request->graph, request->name, &request->error);
}

td_status td_decode_drop(td_request *request, const td_item *body) {
    return td_decode_written_name(request, body[TD_NAME]);
}

td_status td_decode_list(td_request *request, const td_item *body) {
    return body[TD_PREFIX] ? td_read_text(body[TD_PREFIX], "prefix", &request->name, td_bad_request(request))
                           : TD_OK;
}

td_status td_decode_shm(td_request *request, const td_item *body) {
    return td_read_name(body[TD_NAME], "name", &request->name, td_bad_request(request));
}

/* ---- Answers ---- */

static void put_named_field(msgpack_packer *packer, const char *key, td_text name) {
    td_put_word(packer, key);
    td_put_text(packer, name);
}

static void put_target(const td_request *request, const td_target *target, td_reply *reply) {
    msgpack_packer *packer = &reply->packer;
    const td_tensor *result = &target->result;
    td_layout layout = result->layout;
    bool is_column_major = request->run.column_major && target->destination != TD_TO_STORE;
    msgpack_pack_map(packer, 3 + (target->destination == TD_TO_SHM) + is_column_major);
    if (target->destination != TD_TO_REPLY)
        put_named_field(packer, target->destination == TD_TO_STORE ? "ref" : "shm", target->name);
    if (target->destination == TD_TO_SHM) td_put_count_field(packer, "offset", (uint64_t)target->offset);
    td_put_type_fields(packer, layout.dtype, layout.rank, layout.shape);
    if (is_column_major) td_put_word_field(packer, "order", "F");
    if (target->destination != TD_TO_REPLY) return;
    td_put_word(packer, request->wants_values ? "values" : "data");
    if (request->wants_values)
        td_put_values(packer, layout.dtype, result->data, (size_t)td_layout_count(layout));
    else
        td_reply_put_bytes(reply, result->data, td_layout_bytes(layout), result->buffer);
}

/* To the nearest, but what took any time is not reported as 0. */
static void put_microseconds(msgpack_packer *packer, const char *key, int64_t nanoseconds) {
    const int64_t nearest = (nanoseconds + TD_MICROSECOND / 2) / TD_MICROSECOND;
    td_put_count_field(packer, key, (uint64_t)td_max(nearest, nanoseconds > 0));
}

td_status td_answer_outputs(td_request *request, td_reply *reply) {
    msgpack_packer *packer = &reply->packer;
    if (request->is_notification) return TD_OK;
    msgpack_pack_map(packer, 1 + request->wants_timing);
    td_put_word(packer, "outputs");
    msgpack_pack_array(packer, (size_t)request->target_count);
    for (int i = 0; i < request->target_count && !reply->refused_bytes; i++)
        put_target(request, &request->run.targets[i], reply);
    if (!request->wants_timing) return TD_OK;
    td_put_word(packer, "timing");
    msgpack_pack_map(packer, 2);
    put_microseconds(packer, "queue_us", request->started - request->arrival);
    put_microseconds(packer, "run_us", request->ended - request->started);
    return TD_OK;
}

td_status td_answer_put(td_request *request, td_reply *reply) {
    put_target(request, request->run.targets, reply);
    return TD_OK;
}

td_status td_answer_prepare(td_request *request, td_reply *reply) {
    const td_operand *operands = request->graph.operands, *end = operands + request->graph.operand_count;
    size_t count = 0;
    for (const td_operand *operand = operands; operand < end; operand++)
        count += operand->source == TD_FROM_PARAMETER;
    msgpack_pack_map(&reply->packer, 1);
    td_put_word(&reply->packer, "inputs");
    msgpack_pack_array(&reply->packer, count);
    for (const td_operand *operand = operands; operand < end; operand++)
        if (operand->source == TD_FROM_PARAMETER) td_put_text(&reply->packer, operand->name);
    return TD_OK;
}

td_status td_answer_drop(td_request *request, td_reply *reply) {
    msgpack_pack_map(&reply->packer, 1);
    td_put_bool_field(&reply->packer, "dropped", td_store_drop(&request->session->names, request->name));
    return TD_OK;
}

static void put_listing(td_request *request, bool graphs, size_t count, msgpack_packer *packer) {
    td_put_word(packer, graphs ? "graphs" : "tensors");
    msgpack_pack_array(packer, count);
    for (const td_binding *binding = NULL; count > 0;) {
        binding = td_store_next(&request->session->names, request->name, binding);
        if ((binding->prepared != NULL) != graphs) continue;
        count--;
        if (graphs) {
            td_put_text(packer, binding->by_name.key);
            continue;
        }
        td_layout layout = binding->tensor.layout;
        msgpack_pack_map(packer, 4);
        put_named_field(packer, "name", binding->by_name.key);
        td_put_type_fields(packer, layout.dtype, layout.rank, layout.shape);
        td_put_count_field(packer, "bytes", td_layout_bytes(layout));
    }
}

td_status td_answer_list(td_request *request, td_reply *reply) {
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
    msgpack_pack_map(&reply->packer, 2);
    put_listing(request, false, tensors, &reply->packer);
    put_listing(request, true, graphs, &reply->packer);
    return TD_OK;
}

td_status td_answer_shm_attach(td_request *request, td_reply *reply) {
    if (!request->session->is_local)
        return td_fail(&request->error, TD_INVALID_REQUEST,
                       "shared memory needs a connection over a unix socket");
    td_shm *shm;
    TD_TRY(td_shm_attach(&request->session->attached, request->name, &shm, &request->error));
    msgpack_pack_map(&reply->packer, 1);
    td_put_count_field(&reply->packer, "bytes", shm->bytes);
    return TD_OK;
}

td_status td_answer_shm_detach(td_request *request, td_reply *reply) {
    msgpack_pack_map(&reply->packer, 1);
    td_put_bool_field(&reply->packer, "detached", td_shm_detach(&request->session->attached, request->name));
    return TD_OK;
}
