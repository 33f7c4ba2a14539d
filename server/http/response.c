#include "server/http/response.h"

#include <stdio.h>

#include "protocol/writer.h"

llhttp_status_t td_status_for(td_status code) {
    switch (code) {
    case TD_UNAUTHENTICATED: return HTTP_STATUS_UNAUTHORIZED;
    case TD_PERMISSION_DENIED: return HTTP_STATUS_FORBIDDEN;
    case TD_UNKNOWN_OP:
    case TD_NOT_FOUND: return HTTP_STATUS_NOT_FOUND;
    case TD_LIMIT_EXCEEDED: return HTTP_STATUS_PAYLOAD_TOO_LARGE;
    case TD_INVALID_VALUE ... TD_NO_CONVERGENCE: return HTTP_STATUS_UNPROCESSABLE_ENTITY;
    case TD_CANCELLED: return HTTP_STATUS_CLIENT_CLOSED_REQUEST;
    case TD_KERNEL_FAULT: return HTTP_STATUS_INTERNAL_SERVER_ERROR;
    case TD_OVERLOADED:
    case TD_SHUTTING_DOWN: return HTTP_STATUS_SERVICE_UNAVAILABLE;
    case TD_DEADLINE_EXCEEDED: return HTTP_STATUS_GATEWAY_TIMEOUT;
    default: return HTTP_STATUS_BAD_REQUEST;
    }
}

static const char *header_for(llhttp_status_t status) {
    switch (status) {
    case HTTP_STATUS_UNAUTHORIZED: return "WWW-Authenticate: Bearer\r\n";
    case HTTP_STATUS_SERVICE_UNAVAILABLE: return "Retry-After: 1\r\n";
    default: return "";
    }
}

td_status td_respond(td_output *output, td_manner manner, llhttp_status_t status, td_json_writer *json,
                     td_output *tensors, td_error *error) {
    if (!tensors) td_reply_write(&json->reply, "\n", 1);
    TD_TRY(td_reply_end(&json->reply, error));
    char head[400], type[100] = "application/json", allow[40] = "";
    if (tensors)
        snprintf(type, sizeof type, "application/octet-stream\r\nInference-Header-Content-Length: %zu",
                 json->output.bytes);
    if (tensors) td_output_move(&json->output, tensors);
    if (manner.allowed) snprintf(allow, sizeof allow, "Allow: %s\r\n", manner.allowed);
    const int length =
        snprintf(head, sizeof head,
                 "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\nConnection: %s\r\n%s%s\r\n",
                 status, llhttp_status_name(status), type, json->output.bytes,
                 manner.closes ? "close" : "keep-alive", header_for(status), allow);
    td_rpc_reply reply;
    td_reply_begin(&reply, output);
    td_reply_write(&reply, head, (size_t)length);
    const td_status outcome = td_reply_end(&reply, error);
    if (outcome || manner.omits_body) td_output_clear(&json->output);
    td_output_move(output, &json->output);
    return outcome;
}

/* The inference protocol's clients read `error`, which is the protocol's text form. */
bool td_put_error_response(td_output *output, td_manner manner, llhttp_status_t status,
                           const td_error *error) {
    td_json_writer json;
    td_error refusal;
    msgpack_packer *packer = td_json_begin(&json, NULL);
    td_put_error_map(packer, error, 1);
    td_put_word(packer, "error");
    td_put_error_text(packer, error);
    return td_respond(output, manner, status, &json, NULL, &refusal) == TD_OK;
}

void td_respond_with_error(td_session *session, td_manner manner, llhttp_status_t status,
                           const td_error *error) {
    if (session->is_closed) return;
    manner.closes |= error->code == TD_SHUTTING_DOWN;
    if (!td_put_error_response(&session->output, manner, status, error) || manner.closes)
        session->is_finished = true;
    td_session_touch(session);
}
