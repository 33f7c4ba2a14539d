#include "server/http/inference.h"

#include <stdio.h>

#include "protocol/writer.h"
#include "server/http/json_reader.h"
#include "server/util/settings.h"

/* The protocol has no complex numbers; those two names are ours. */
static const char *const datatypes[TD_DTYPE_COUNT + 1] = {
    "BOOL",   "INT8", "INT16", "INT32", "INT64", "UINT8",     "UINT16",    "UINT32",
    "UINT64", "FP16", "BF16",  "FP32",  "FP64",  "COMPLEX64", "COMPLEX128"};

typedef struct {
    td_text name;
    bool is_binary;
    const td_ndarray *result;
} wanted_output;

typedef struct td_wishes {
    td_text id;
    bool is_binary; /* unless an output says otherwise */
    int count;      /* 0 asks for all outputs */
    wanted_output *outputs;
    td_scope by_name;
} td_wishes;

/* ---- The request. Keys that it does not know are passed over, as clients add their own. ---- */

enum { ID, INPUTS, OUTPUTS, PARAMETERS, NAME, DATATYPE, SHAPE, DATA, KEY_COUNT };

typedef struct {
    td_item start, end; /* NULL where the key is absent or null */
} field_span;

/* In one pass, as each walks over all the numbers. Returns the end of what may be a map. */
static td_item find_fields(td_item cursor, field_span found[KEY_COUNT]) {
    static const char *const keys[KEY_COUNT] = {"id",   "inputs",   "outputs", "parameters",
                                                "name", "datatype", "shape",   "data"};
    memset(found, 0, KEY_COUNT * sizeof *found);
    if (td_read_header(cursor).kind != TD_TOKEN_MAP) return td_skip(cursor);
    for (uint32_t pairs = td_take(&cursor).length; pairs > 0; pairs--) {
        const td_text key = td_token_text(td_take(&cursor));
        const field_span value = {cursor, td_skip(cursor)};
        for (int i = 0; i < KEY_COUNT && td_read_header(cursor).kind != TD_TOKEN_NIL; i++)
            if (td_text_is_key(key, keys[i])) found[i] = value;
        cursor = value.end;
    }
    return cursor;
}

static td_status enter_list(td_item *cursor, const char *key, uint32_t *count, td_complaint complaint) {
    if (!*cursor || td_read_header(*cursor).kind != TD_TOKEN_ARRAY)
        return td_complain(*cursor, key, "a list", complaint);
    *count = td_take(cursor).length;
    return TD_OK;
}

static td_status check_parameters(td_item parameters, td_complaint complaint) {
    static const char *const unsupported[] = {"classification", "shared_memory_region"};
    for (size_t i = 0; i < TD_COUNT_OF(unsupported); i++)
        if (td_find_field(parameters, unsupported[i]))
            return td_fail(complaint.error, complaint.code, "the parameter %s is not supported",
                           unsupported[i]);
    return TD_OK;
}

static td_status read_flag(td_item parameters, const char *key, bool *flag, td_complaint complaint) {
    const td_item item = td_find_field(parameters, key);
    return item ? td_read_bool(item, key, flag, complaint) : TD_OK;
}

static void copy_field(td_frame_builder *frame, const char *key, field_span value) {
    td_put_word(&frame->packer, key);
    td_frame_append(frame, value.start, (size_t)(value.end - value.start));
}

static td_status put_input_data(td_frame_builder *frame, const field_span *input, td_text *binary,
                                td_complaint complaint) {
    const td_item parameters = input[PARAMETERS].start, data = input[DATA].start;
    TD_TRY(check_parameters(parameters, complaint));
    const td_item size_item = td_find_field(parameters, "binary_data_size");
    if (!data == !size_item)
        return td_fail(complaint.error, complaint.code, "give either data or the parameter binary_data_size");
    if (data) {
        copy_field(frame, "values", input[DATA]);
        return frame->status;
    }
    int64_t size;
    TD_TRY(td_read_integer(size_item, "binary_data_size", 0, &size, complaint));
    if ((size_t)size > binary->length)
        return td_fail(complaint.error, complaint.code,
                       "binary_data_size is %" PRId64 ", but only %zu bytes are left after the JSON", size,
                       binary->length);
    td_put_word(&frame->packer, "data");
    td_frame_put_text(frame, (td_text){binary->bytes, (size_t)size});
    *binary = (td_text){binary->bytes + size, binary->length - (size_t)size};
    return frame->status;
}

static td_status put_input(td_frame_builder *frame, const field_span *input, td_text *binary,
                           td_complaint complaint) {
    int dtype;
    if (!input[SHAPE].start) return td_complain(NULL, "shape", "a list of extents", complaint);
    TD_TRY(td_read_choice(input[DATATYPE].start, "datatype", datatypes, &dtype,
                          (td_complaint){complaint.error, TD_INVALID_TENSOR}));
    msgpack_pack_map(&frame->packer, 3);
    td_put_word_field(&frame->packer, "dtype", td_dtype_text((td_dtype)dtype));
    copy_field(frame, "shape", input[SHAPE]);
    return put_input_data(frame, input, binary, complaint);
}

static td_status put_inputs(td_frame_builder *frame, td_item inputs, td_text binary, td_complaint complaint) {
    uint32_t count = 0;
    TD_TRY(enter_list(&inputs, "inputs", &count, complaint));
    msgpack_pack_map(&frame->packer, count);
    for (uint32_t i = 0; i < count; i++) {
        td_text name;
        field_span input[KEY_COUNT];
        inputs = find_fields(inputs, input);
        TD_TRY(td_read_name(input[NAME].start, "an input's name", &name, complaint));
        td_frame_put_text(frame, name);
        if (put_input(frame, input, &binary, complaint))
            return td_error_prefix(complaint.error, "input %s: ", td_quote(name).text);
    }
    if (binary.length == 0) return TD_OK;
    return td_fail(complaint.error, complaint.code, "the last %zu bytes belong to no input", binary.length);
}

static td_status keep_text(td_rpc_request *request, td_text *text) {
    char *copy;
    TD_ALLOCATE(copy, text->length + 1, request->arena, &request->error);
    text->bytes = memcpy(copy, text->bytes, text->length);
    return TD_OK;
}

static td_status read_wanted_outputs(td_rpc_request *request, td_item outputs, td_wishes *wishes) {
    const td_complaint complaint = td_bad_request(request);
    uint32_t count = 0;
    TD_TRY(enter_list(&outputs, "outputs", &count, complaint));
    if (count > TD_MAX_OUTPUTS)
        return td_fail(&request->error, TD_LIMIT_EXCEEDED, "%u outputs are asked for; the limit is %d", count,
                       TD_MAX_OUTPUTS);
    TD_ALLOCATE(wishes->outputs, count, request->arena, &request->error);
    for (; wishes->count < (int)count; wishes->count++) {
        wanted_output *output = &wishes->outputs[wishes->count];
        field_span found[KEY_COUNT];
        outputs = find_fields(outputs, found);
        const td_item parameters = found[PARAMETERS].start;
        *output = (wanted_output){.is_binary = wishes->is_binary};
        TD_TRY(td_read_name(found[NAME].start, "an output's name", &output->name, complaint));
        TD_TRY(keep_text(request, &output->name));
        TD_TRY(check_parameters(parameters, complaint));
        TD_TRY(read_flag(parameters, "binary_data", &output->is_binary, complaint));
        TD_TRY(td_scope_define(&wishes->by_name, (td_scope_entry){output->name, wishes->count},
                               request->arena, &request->error));
    }
    return TD_OK;
}

static td_status read_wishes(td_rpc_request *request, const field_span *message) {
    const td_complaint complaint = td_bad_request(request);
    const td_item id = message[ID].start, outputs = message[OUTPUTS].start;
    td_wishes *wishes;
    TD_ALLOCATE(wishes, 1, request->arena, &request->error);
    *wishes = (td_wishes){0};
    td_exchange_of(request)->wishes = wishes;
    if (id) {
        TD_TRY(td_read_text(id, "id", &wishes->id, complaint));
        if (!td_utf8_valid(wishes->id)) return td_complain(id, "id", "UTF-8", complaint);
        TD_TRY(keep_text(request, &wishes->id));
    }
    TD_TRY(read_flag(message[PARAMETERS].start, "binary_data_output", &wishes->is_binary, complaint));
    if (outputs) TD_TRY(read_wanted_outputs(request, outputs, wishes));
    bool is_all_binary = wishes->count > 0 || wishes->is_binary;
    for (int i = 0; i < wishes->count; i++) is_all_binary &= wishes->outputs[i].is_binary;
    if (is_all_binary) request->translator->value_nanoseconds = 0;
    return TD_OK;
}

static td_status put_run(td_frame_builder *frame, td_item message, td_text binary) {
    td_rpc_request *request = frame->request;
    const td_complaint complaint = td_bad_request(request);
    msgpack_packer *packer = &frame->packer;
    if (td_read_header(message).kind != TD_TOKEN_MAP)
        return td_complain(message, "the body", "a map", complaint);
    field_span found[KEY_COUNT];
    find_fields(message, found);
    const td_item timeout = td_find_field(found[PARAMETERS].start, "timeout");
    int64_t microseconds = 0;
    if (timeout) TD_TRY(td_read_integer(timeout, "timeout", 0, &microseconds, complaint));
    TD_TRY(read_wishes(request, found));

    msgpack_pack_array(packer, 1);
    msgpack_pack_map(packer, 2 + (microseconds > 0));
    if (microseconds > 0) {
        td_put_word(packer, "deadline_ms");
        msgpack_pack_double(packer, (double)td_min(microseconds, td_settings.max_run_ms * 1000) / 1000);
    }
    td_put_word(packer, "graph");
    td_frame_put_text(frame, td_exchange_of(request)->model);
    td_put_word(packer, "inputs");
    return put_inputs(frame, found[INPUTS].start, binary, complaint);
}

td_status td_read_inference(td_rpc_request *request, const char *body) {
    const td_exchange *exchange = td_exchange_of(request);
    const td_text binary = {body + exchange->json_bytes, exchange->body_bytes - exchange->json_bytes};
    td_frame_builder message, run;
    td_frame_begin(&message, request);
    td_frame_begin(&run, request);
    td_status status = td_read_json((td_text){body, exchange->json_bytes}, &message);
    request->job.held_bytes += message.length;
    if (!status) status = put_run(&run, (td_item)td_buffer_data(message.buffer), binary);
    td_buffer_release(message.buffer);
    return td_frame_end(&run, status);
}

/* ---- The response ---- */

td_phrase td_version_of(const td_prepared *model) {
    td_phrase version;
    snprintf(version.text, sizeof version.text, "%" PRIu64, model->has_version ? model->version : 1);
    return version;
}

void td_put_model_name(msgpack_packer *packer, const char *key, td_text name) {
    td_put_word(packer, key);
    td_put_text(packer, (td_text){name.bytes + 1, name.length - 1});
}

/* All but the extents, which follow. */
static void put_tensor_head(msgpack_packer *packer, size_t keys, td_text name, const char *datatype,
                            int rank) {
    msgpack_pack_map(packer, keys);
    td_put_word(packer, "name");
    td_put_text(packer, name);
    td_put_word_field(packer, "datatype", datatype);
    td_put_word(packer, "shape");
    msgpack_pack_array(packer, (size_t)rank);
}

static void put_output(td_rpc_reply *json, td_rpc_reply *binary, wanted_output output) {
    const td_ndarray *result = output.result;
    const td_layout layout = result->layout;
    put_tensor_head(&json->packer, 4, output.name, datatypes[layout.dtype], layout.rank);
    for (int axis = 0; axis < layout.rank; axis++) msgpack_pack_int64(&json->packer, layout.shape[axis]);
    td_put_word(&json->packer, output.is_binary ? "parameters" : "data");
    if (!output.is_binary) return json->put_elements(json, result, true);
    msgpack_pack_map(&json->packer, 1);
    td_put_count_field(&json->packer, "binary_data_size", td_layout_bytes(layout));
    td_reply_attach(binary, result->data, td_layout_bytes(layout), result->buffer);
}

static td_status find_results(td_rpc_request *request, const td_signature *signature, td_wishes *wishes) {
    for (int i = 0; i < signature->output_count && wishes->count > 0; i++) {
        const td_scope_entry *entry = td_scope_find(&wishes->by_name, signature->outputs[i].name);
        if (entry) wishes->outputs[entry->number].result = &request->computation->targets.items[i].result;
    }
    for (int i = 0; i < wishes->count; i++)
        if (!wishes->outputs[i].result)
            return td_fail(&request->error, TD_INVALID_REQUEST, "the model has no output %s",
                           td_quote(wishes->outputs[i].name).text);
    return TD_OK;
}

td_status td_write_inference(td_rpc_request *request, td_output *output) {
    const td_exchange *exchange = td_exchange_of(request);
    td_wishes *wishes = exchange->wishes;
    const td_prepared *model = request->computation->prepared->prepared;
    TD_TRY(find_results(request, &model->signature, wishes));

    td_json_writer json;
    msgpack_packer *packer = td_json_begin(&json, &request->job);
    msgpack_pack_map(packer, 3 + (wishes->id.bytes != NULL));
    td_put_model_name(packer, "model_name", exchange->model);
    td_put_word_field(packer, "model_version", td_version_of(model).text);
    if (wishes->id.bytes) {
        td_put_word(packer, "id");
        td_put_text(packer, wishes->id);
    }
    td_output tensors = {0};
    td_rpc_reply binary;
    td_reply_begin(&binary, &tensors);
    bool has_binary = false;
    const int count = wishes->count ?: model->signature.output_count;
    td_put_word(packer, "outputs");
    msgpack_pack_array(packer, (size_t)count);
    for (int i = 0; i < count; i++) {
        const wanted_output wanted =
            wishes->count ? wishes->outputs[i]
                          : (wanted_output){model->signature.outputs[i].name, wishes->is_binary,
                                            &request->computation->targets.items[i].result};
        put_output(&json.reply, &binary, wanted);
        has_binary |= wanted.is_binary;
    }
    td_status status = td_reply_end(&binary, &request->error);
    if (!status)
        status = td_respond(output, exchange->manner, HTTP_STATUS_OK, &json, has_binary ? &tensors : NULL,
                            &request->error);
    td_output_clear(&json.output);
    td_output_clear(&tensors);
    return status;
}

/* ---- Metadata ---- */

void td_put_server_metadata(msgpack_packer *packer) {
    msgpack_pack_map(packer, 3);
    td_put_word_field(packer, "name", "tensord");
    td_put_word_field(packer, "version", TD_VERSION);
    td_put_word(packer, "extensions");
    msgpack_pack_array(packer, 1);
    td_put_word(packer, "binary_tensor_data");
}

/* The protocol cannot say that a dtype or a rank is open, so those are "" and [-1]. */
static void put_ports(msgpack_packer *packer, const char *key, const td_onnx_port *ports, int count,
                      bool is_declared) {
    td_put_word(packer, key);
    msgpack_pack_array(packer, (size_t)count);
    for (const td_onnx_port *port = ports; port < ports + count; port++) {
        const bool has_rank = is_declared && port->rank != TD_UNKNOWN_RANK;
        const int rank = has_rank ? port->rank : 1;
        put_tensor_head(packer, 3, port->name, is_declared ? datatypes[port->dtype] : "", rank);
        for (int axis = 0; axis < rank; axis++) {
            const bool is_fixed = has_rank && port->extents[axis].number != TD_UNKNOWN_EXTENT;
            msgpack_pack_int64(packer, is_fixed ? port->extents[axis].number : -1);
        }
    }
}

void td_put_model_metadata(msgpack_packer *packer, td_text name, const td_prepared *model) {
    const td_signature *signature = &model->signature;
    msgpack_pack_map(packer, 5);
    td_put_model_name(packer, "name", name);
    td_put_word(packer, "versions");
    msgpack_pack_array(packer, 1);
    td_put_word(packer, td_version_of(model).text);
    td_put_word_field(packer, "platform", signature->is_declared ? "onnx_onnxv1" : "tensord_graph");
    put_ports(packer, "inputs", signature->inputs, signature->input_count, signature->is_declared);
    put_ports(packer, "outputs", signature->outputs, signature->output_count, signature->is_declared);
}
