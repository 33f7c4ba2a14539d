/* Builds a frame (protocol/reader.h) for a request that did not arrive as one, within the budget. */
#pragma once

#include "server/rpc/request.h"

/* After a refusal it takes nothing more, and `status` and the request's error say why. */
typedef struct {
    msgpack_packer packer; /* for all but strings that may be long */
    td_rpc_request *request;
    td_buffer *buffer;
    size_t length;
    td_status status;
} td_frame_builder;

void td_frame_begin(td_frame_builder *frame, td_rpc_request *request);
void td_frame_append(td_frame_builder *frame, const void *bytes, size_t length);

/* Adds a string and returns where its bytes go, or NULL. A long one joins the request's payloads. */
char *td_frame_add_string(td_frame_builder *frame, size_t length);
void td_frame_put_text(td_frame_builder *frame, td_text text);

/* Adds a list or a map whose length comes later. Returns its position, for that. */
size_t td_frame_open(td_frame_builder *frame, td_token_kind kind);
void td_frame_close(td_frame_builder *frame, size_t position, uint32_t length);

/* Makes it the request's params if all went well, and else frees it. Returns the first failure. */
td_status td_frame_end(td_frame_builder *frame, td_status status);
