/* The keys of a body that several methods share. */
#include "base/clock.h"
#include "protocol/tensor.h"
#include "server/rpc/saving.h"
#include "server/util/settings.h"

static const char *const keys[TD_BODY_KEY_COUNT] = {
    [TD_INPUTS] = "inputs", [TD_CONFIG] = "config",       [TD_STORE] = "store",
    [TD_INTO] = "into",     [TD_ORDER] = "order",         [TD_DEADLINE_MS] = "deadline_ms",
    [TD_TIMING] = "timing", [TD_PROFILE] = "profile",     [TD_TENSORS] = "tensors",
    [TD_ERRORS] = "errors", [TD_NODES] = "nodes",         [TD_OUTPUTS] = "outputs",
    [TD_GRAPH] = "graph",   [TD_CONSTANTS] = "constants", [TD_BATCH] = "batch",
    [TD_NAME] = "name",     [TD_TENSOR] = "tensor",       [TD_TTL_MS] = "ttl_ms",
    [TD_PACK] = "pack",     [TD_PREFIX] = "prefix",       [TD_ID] = "id",
    [TD_TOKEN] = "token",   [TD_ONNX] = "onnx",           [TD_FILES] = "files",
};
enum { COMMON_KEYS = 1 << TD_DEADLINE_MS | 1 << TD_TENSORS | 1 << TD_ERRORS };

static td_status read_switch(td_item item, td_body_key key, const char *off, const char *on, bool *value,
                             td_error *error) {
    int choice;
    if (!item) return TD_OK;
    TD_TRY(td_read_choice(item, keys[key], (const char *const[]){off, on, NULL}, &choice,
                          (td_complaint){error, TD_INVALID_REQUEST}));
    *value = choice;
    return TD_OK;
}

static td_status read_error_style(td_rpc_request *request, td_item item, td_error *error) {
    return read_switch(item, TD_ERRORS, "map", "text", &request->wants_text_errors, error);
}

static td_status read_deadline(td_rpc_request *request, td_item item, td_error *error) {
    td_complaint complaint = {error, TD_INVALID_REQUEST};
    double milliseconds;
    if (!item) return TD_OK;
    TD_TRY(td_read_number(item, "deadline_ms", &milliseconds, complaint));
    if (!(milliseconds >= 0)) return td_complain(item, "deadline_ms", "0 or more", complaint);
    if (milliseconds > (double)td_settings.max_run_ms)
        return td_fail(error, TD_LIMIT_EXCEEDED, "deadline_ms is %s; the limit is %" PRId64 " (--max-run-ms)",
                       td_describe(item).text, td_settings.max_run_ms);
    request->time_limit = (int64_t)(milliseconds * TD_MILLISECOND);
    return TD_OK;
}

void td_peek_body(td_rpc_request *request, const td_scanner *scanner, td_item frame) {
    td_error ignored;
    for (uint32_t i = 0; i < scanner->body_key_count; i++) {
        td_item value = frame + scanner->body_keys[i];
        td_token key = td_take(&value);
        if (key.kind != TD_TOKEN_BYTES) continue;
        if (td_text_is_key(td_token_text(key), keys[TD_ERRORS])) read_error_style(request, value, &ignored);
        if (td_text_is_key(td_token_text(key), keys[TD_DEADLINE_MS])) read_deadline(request, value, &ignored);
    }
}

/* The keys that only a method that computes can have. */
static td_status begin_computation(td_rpc_request *request, const td_item *body) {
    const td_complaint complaint = td_bad_request(request);
    td_computation *computation;
    TD_ALLOCATE(computation, 1, request->arena, &request->error);
    memset(computation, 0, offsetof(td_computation, execution));
    computation->message.operands = td_no_operands(request->arena);
    computation->lifetime = computation->patience_ends = TD_NEVER;
    computation->execution.module = NULL;

    computation->execution.is_planned = false;
    request->computation = computation;
    TD_TRY(
        read_switch(body[TD_ORDER], TD_ORDER, "C", "F", &computation->targets.column_major, &request->error));
    if (body[TD_TIMING])
        TD_TRY(td_read_bool(body[TD_TIMING], "timing", &computation->wants_timing, complaint));
    return body[TD_PROFILE]
               ? td_read_bool(body[TD_PROFILE], "profile", &computation->wants_profile, complaint)
               : TD_OK;
}

/* The tensors hold their own payloads now, so each can be overwritten, or go with its last use. */
static void hand_over_payloads(td_rpc_request *request) {
    const td_operands *operands = &request->computation->message.operands;
    td_buffer_release_all(request->payloads);
    request->payloads = NULL;
    request->job.held_bytes = request->arena->bytes;
    for (int i = 0; i < operands->count; i++)
        request->job.held_bytes += td_tensor_held_bytes(&operands->items[i].tensor);
}

static td_status translate(td_rpc_request *request) {
    td_buffer *body = request->payloads;
    request->payloads = NULL;
    request->job.held_bytes = body ? body->size : 0;
    const td_status status = request->translator->read(request, body ? td_buffer_data(body) : "");
    td_buffer_release(body);
    return status;
}

td_status td_decode_body(td_rpc_request *request) {
    if (request->translator) TD_TRY(translate(request));
    td_complaint complaint = td_bad_request(request);
    td_item cursor = request->params, body[TD_BODY_KEY_COUNT];
    td_token params = td_take(&cursor);
    bool is_empty = params.kind == TD_TOKEN_NIL || (params.kind == TD_TOKEN_MAP && params.length == 0);
    if (!is_empty && (params.kind != TD_TOKEN_ARRAY || params.length > 1))
        return td_complain(request->params, "params", "a list of one map, the body", complaint);
    if (params.length == 0) cursor = NULL;
    TD_TRY(td_read_fields(&cursor, "the body", keys, TD_BODY_KEY_COUNT, request->method->keys | COMMON_KEYS,
                          body, complaint));

    TD_TRY(read_error_style(request, body[TD_ERRORS], &request->error));
    TD_TRY(read_switch(body[TD_TENSORS], TD_TENSORS, "bytes", "values", &request->wants_values,
                       &request->error));
    TD_TRY(read_deadline(request, body[TD_DEADLINE_MS], &request->error));
    if (request->method->computes) TD_TRY(begin_computation(request, body));
    if (request->method->decode) TD_TRY(request->method->decode(request, body));
    if (!request->method->computes) return TD_OK;
    request->computation->is_durable = td_needs_saving(request);
    hand_over_payloads(request);
    return TD_OK;
}

/* ---- Where the outputs go ---- */

static td_status add_write(td_rpc_request *request, td_item item, const char *key, td_text *name) {
    TD_TRY(td_read_name(item, key, name, td_bad_request(request)));
    td_write *write = &request->writes[request->write_count++];
    *write = (td_write){.lock.key = *name};
    td_list_init(&write->waiters);
    return TD_OK;
}

td_status td_decode_written_name(td_rpc_request *request, td_item name) {
    TD_ALLOCATE(request->writes, 1, request->arena, &request->error);
    return add_write(request, name, "name", &request->name);
}

static td_status read_into(td_rpc_request *request, td_item item, td_target *target) {
    enum { SHM, OFFSET, DTYPE, SHAPE, KEY_COUNT };
    static const char *const into_keys[KEY_COUNT] = {"shm", "offset", "dtype", "shape"};
    td_complaint complaint = td_bad_request(request);
    td_item found[KEY_COUNT];
    TD_TRY(td_read_fields(&item, "into", into_keys, KEY_COUNT, UINT32_MAX, found, complaint));
    *target = (td_target){TD_TO_SHM, .expected_dtype = found[DTYPE], .expected_shape = found[SHAPE]};
    request->computation->targets.has_into = true;
    TD_TRY(td_read_name(found[SHM], "shm", &target->name, complaint));
    return found[OFFSET] ? td_read_integer(found[OFFSET], "offset", 0, &target->offset, complaint) : TD_OK;
}

td_status td_read_expected_type(const td_target *target, td_view *view, td_error *error) {
    td_complaint complaint = {error, TD_INVALID_REQUEST};
    if (target->expected_dtype)
        TD_TRY(td_read_dtype(target->expected_dtype, "dtype", &view->dtype, complaint));
    return target->expected_shape ? td_read_shape(target->expected_shape, &view->rank, view->shape, complaint)
                                  : TD_OK;
}

static td_item next_given(td_item *cursor) {
    td_item item = *cursor;
    if (!item) return NULL;
    *cursor = td_skip(item);
    return td_peek(item).kind == TD_TOKEN_NIL ? NULL : item;
}

td_status td_check_target_count(td_rpc_request *request, int output_count) {
    const int count = request->computation->targets.count;
    if (count == output_count) return TD_OK;
    return td_fail(&request->error, TD_INVALID_REQUEST,
                   "there are %d outputs, but store or into has %d entries", output_count, count);
}

td_status td_decode_targets(td_rpc_request *request, const td_item *body, int output_count) {
    td_item store = body[TD_STORE], into = body[TD_INTO];
    uint32_t store_count = td_enter_list(&store), into_count = td_enter_list(&into);
    uint32_t count = store_count > into_count ? store_count : into_count;
    if (count == 0) return TD_OK;
    if (store_count && into_count && store_count != into_count)
        return td_fail(&request->error, TD_INVALID_REQUEST, "store has %u entries but into has %u",
                       store_count, into_count);
    if (!store_count) store = NULL;
    if (!into_count) into = NULL;
    request->computation->targets.count = (int)td_min(count, INT32_MAX);
    if (output_count >= 0) TD_TRY(td_check_target_count(request, output_count));
    if (count > TD_MAX_OUTPUTS)
        return td_fail(&request->error, TD_LIMIT_EXCEEDED, "store or into has %u entries; the limit is %d",
                       count, TD_MAX_OUTPUTS);

    td_target *targets;
    TD_ALLOCATE(request->writes, store_count, request->arena, &request->error);
    TD_ALLOCATE(targets, count, request->arena, &request->error);
    memset(targets, 0, count * sizeof *targets);
    request->computation->targets.items = targets;
    td_scope stored = {0};
    for (uint32_t i = 0; i < count; i++) {
        td_item name = next_given(&store), place = next_given(&into);
        if (name && place)
            return td_fail(&request->error, TD_INVALID_REQUEST, "output %u has both a store and an into", i);
        if (place) TD_TRY(read_into(request, place, &targets[i]));
        if (!name) continue;
        targets[i].destination = TD_TO_STORE;
        TD_TRY(add_write(request, name, "a name in store", &targets[i].name));
        if (td_scope_find(&stored, targets[i].name))
            return td_fail(&request->error, TD_INVALID_REQUEST, "store has the name %s twice",
                           td_quote(targets[i].name).text);
        if (i + 1 < count)
            TD_TRY(
                td_scope_define(&stored, (td_scope_entry){targets[i].name}, request->arena, &request->error));
    }
    return TD_OK;
}
