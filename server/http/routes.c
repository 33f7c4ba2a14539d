#include "server/http/routes.h"

#include <ctype.h>
#include <stdlib.h>

#include "protocol/writer.h"
#include "server/http/inference.h"
#include "server/http/json_reader.h"
#include "server/rpc/dispatch.h"

/* Copying a binary tensor is so much quicker than reading JSON. */
enum { BINARY_DISCOUNT = 32 };

/* ---- From a head to a route ---- */

static td_text decode_path(char *target, size_t length) {
    size_t end = 0;
    for (size_t i = 0; i < length && target[i] != '?'; i++) {
        const bool is_escape = target[i] == '%' && i + 2 < length && isxdigit((uint8_t)target[i + 1]) &&
                               isxdigit((uint8_t)target[i + 2]);
        target[end++] =
            (char)(is_escape ? strtol((char[]){target[i + 1], target[i + 2], 0}, NULL, 16) : target[i]);
        i += is_escape ? 2 : 0;
    }
    return (td_text){target, end - (end > 1 && target[end - 1] == '/')};
}

/* Each of these two leaves something of the path. */
static bool cut_start(td_text *path, const char *word) {
    const size_t length = strlen(word);
    if (path->length <= length || memcmp(path->bytes, word, length) != 0) return false;
    *path = (td_text){path->bytes + length, path->length - length};
    return true;
}

static bool cut_end(td_text *path, const char *word) {
    const size_t length = strlen(word);
    if (path->length <= length || memcmp(path->bytes + path->length - length, word, length) != 0)
        return false;
    path->length -= length;
    return true;
}

/* A model's name may have slashes, so its path is read from the end. */
static void read_model_path(td_text path, td_route *route) {
    route->kind = cut_end(&path, "/infer")   ? TD_PATH_INFER
                  : cut_end(&path, "/ready") ? TD_PATH_MODEL_READY
                                             : TD_PATH_MODEL;
    const char *last = memrchr(path.bytes, '/', path.length);
    td_text name = {path.bytes, (size_t)(last - path.bytes)};
    const bool has_version = cut_end(&name, "/versions");
    route->name = has_version ? name : path;
    if (has_version) route->version = (td_text){last + 1, (size_t)(path.bytes + path.length - last) - 1};
}

static bool read_path(td_text path, td_route *route) {
    static const char *const plain[] = {
        [TD_PATH_LIVE] = "/v2/health/live", [TD_PATH_READY] = "/v2/health/ready", [TD_PATH_SERVER] = "/v2"};
    for (route->kind = 0; route->kind < TD_COUNT_OF(plain); route->kind++)
        if (td_text_is(path, plain[route->kind])) return true;
    route->kind = TD_PATH_RPC;
    route->name = path;
    if (cut_start(&route->name, "/rpc/")) return true;
    if (!cut_start(&path, "/v2/models") || path.bytes[0] != '/') return false;
    read_model_path(path, route);
    return true;
}

static td_status find_model(const td_route *route, const td_prepared **model, td_error *error) {
    const td_binding *binding = td_store_find(NULL, route->name);
    if (!(*model = binding ? binding->prepared : NULL))
        return td_fail(error, TD_NOT_FOUND, "there is no model %s", td_quote(route->name).text);
    if (!route->version.bytes || td_text_is(route->version, td_version_of(*model).text)) return TD_OK;
    return td_fail(error, TD_NOT_FOUND, "the model %s has version %s, not %s", td_quote(route->name).text,
                   td_version_of(*model).text, td_quote(route->version).text);
}

static td_status read_json_length(td_text header, int64_t *length, td_error *error) {
    size_t digits = 0;
    for (*length = 0; digits < header.length && digits < 18 && isdigit((uint8_t)header.bytes[digits]);
         digits++)
        *length = *length * 10 + header.bytes[digits] - '0';
    if (digits > 0 && digits == header.length) return TD_OK;
    return td_fail(error, TD_INVALID_REQUEST, "Inference-Header-Content-Length must be a number, not %s",
                   td_quote(header).text);
}

static bool is_public(const td_route *route) {
    return route->kind == TD_PATH_LIVE || route->kind == TD_PATH_READY ||
           (route->kind == TD_PATH_RPC && td_text_is(route->name, "ping"));
}

td_status td_find_route(const td_session *session, const td_head *head, td_route *route, td_error *error) {
    const td_text path = decode_path(head->target, head->target_length);
    const td_text encoding = head->headers[TD_CONTENT_ENCODING];
    if (!read_path(path, route))
        return td_fail(error, TD_NOT_FOUND, "there is nothing at %s; try /v2/models/NAME or POST /rpc/METHOD",
                       td_quote(path).text);
    if (!session->access && !is_public(route))
        return td_fail(error, TD_UNAUTHENTICATED,
                       "this daemon needs a token: send Authorization: Bearer TOKEN");
    const bool is_call = route->kind == TD_PATH_INFER || route->kind == TD_PATH_RPC;
    if (is_call ? head->method != HTTP_POST : head->method != HTTP_GET && head->method != HTTP_HEAD) {
        route->manner.allowed = is_call ? "POST" : "GET, HEAD";
        return td_fail(error, TD_INVALID_REQUEST, "%s takes %s, not %s", td_quote(path).text,
                       route->manner.allowed, llhttp_method_name(head->method));
    }
    if (encoding.bytes && !td_text_is_key(encoding, "identity"))
        return td_fail(error, TD_INVALID_REQUEST,
                       "the body must not be compressed, but Content-Encoding is %s",
                       td_quote(encoding).text);
    route->json_bytes = -1;
    if (route->kind != TD_PATH_INFER) return TD_OK;
    const td_prepared *model;
    TD_TRY(find_model(route, &model, error));
    const td_text json_length = head->headers[TD_JSON_LENGTH];
    return json_length.bytes ? read_json_length(json_length, &route->json_bytes, error) : TD_OK;
}

/* ---- Health and metadata ---- */

static td_status answer_at_once(td_session *session, const td_route *route, td_error *error) {
    const td_prepared *model = NULL;
    if (route->kind == TD_PATH_MODEL || route->kind == TD_PATH_MODEL_READY)
        TD_TRY(find_model(route, &model, error));
    td_json_writer json;
    msgpack_packer *packer = td_json_begin(&json, NULL);
    bool is_well = true;
    if (route->kind == TD_PATH_SERVER) {
        td_put_server_metadata(packer);
    } else if (route->kind == TD_PATH_MODEL) {
        td_put_model_metadata(packer, route->name, model);
    } else {
        is_well = route->kind == TD_PATH_LIVE || !td_dispatch_refuses_new();
        msgpack_pack_map(packer, model ? 2 : 1);
        if (model) td_put_model_name(packer, "name", route->name);
        td_put_bool_field(packer, route->kind == TD_PATH_LIVE ? "live" : "ready", is_well);
    }
    return td_respond(&session->output, route->manner,
                      is_well ? HTTP_STATUS_OK : HTTP_STATUS_SERVICE_UNAVAILABLE, &json, NULL, error);
}

/* ---- Calls ---- */

static td_status read_call(td_rpc_request *request, const char *body) {
    const size_t length = td_exchange_of(request)->body_bytes;
    td_frame_builder frame;
    td_frame_begin(&frame, request);
    request->wants_values = true;
    msgpack_pack_array(&frame.packer, length > 0);
    return td_frame_end(&frame, length > 0 ? td_read_json((td_text){body, length}, &frame) : TD_OK);
}

static td_status write_result(td_rpc_request *request, td_output *output) {
    td_json_writer json;
    td_json_begin(&json, &request->job);
    const td_status status = request->method->answer(request, &json.reply);
    if (!status)
        return td_respond(output, td_exchange_of(request)->manner, HTTP_STATUS_OK, &json, NULL,
                          &request->error);
    td_reply_discard(&json.reply);
    return status;
}

static void write_failure(td_rpc_request *request, const td_error *error) {
    td_respond_with_error(request->session, td_exchange_of(request)->manner, td_status_for(error->code),
                          error);
}

/* After TD_OK the request has the arena and the body. */
static td_status begin_call(td_session *session, const td_route *route, td_arena *arena, td_buffer *body,
                            size_t length, td_error *error) {
    const size_t json_bytes = route->json_bytes < 0 ? length : (size_t)route->json_bytes;
    if (json_bytes > length)
        return td_fail(error, TD_INVALID_REQUEST,
                       "Inference-Header-Content-Length is %zu, but the body has %zu bytes", json_bytes,
                       length);
    td_rpc_request *request;
    td_exchange *exchange;
    char *copy;
    TD_ALLOCATE(request, 1, arena, error);
    TD_ALLOCATE(exchange, 1, arena, error);
    TD_ALLOCATE(copy, route->name.length, arena, error);
    const td_text name = {memcpy(copy, route->name.bytes, route->name.length), route->name.length};
    const bool infers = route->kind == TD_PATH_INFER;
    *exchange =
        (td_exchange){{infers ? td_read_inference : read_call, infers ? td_write_inference : write_result,
                       write_failure, TD_JSON_VALUE_NANOSECONDS},
                      route->manner,
                      json_bytes,
                      length,
                      name};
    td_request_arrive_foreign(request, session, arena, body,
                              json_bytes + (length - json_bytes) / BINARY_DISCOUNT,
                              infers ? td_text_of("run") : name, &exchange->translator);
    return TD_OK;
}

td_status td_follow_route(td_session *session, const td_route *route, td_buffer *body, size_t length,
                          td_error *error) {
    if (route->kind != TD_PATH_INFER && route->kind != TD_PATH_RPC) {
        td_buffer_release(body);
        return answer_at_once(session, route, error);
    }
    td_arena *arena = td_arena_new(TD_NEED_REQUEST);
    const td_status status = arena ? begin_call(session, route, arena, body, length, error)
                                   : td_memory_refusal(sizeof(td_rpc_request), error);
    if (!status) return TD_OK;
    td_arena_free(arena);
    td_buffer_release(body);
    return status;
}
