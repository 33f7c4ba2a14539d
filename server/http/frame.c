#include "server/http/frame.h"

#include <endian.h>

enum { ARRAY_32 = 0xdd, MAP_32 = 0xdf };

static void *refuse(td_frame_builder *frame, size_t bytes, size_t held) {
    td_rpc_request *request = frame->request;
    frame->status = td_memory_refusal_beside(bytes, request->job.held_bytes + held, &request->error);
    return NULL;
}

static char *extend(td_frame_builder *frame, size_t length) {
    const size_t total = frame->length + length;
    const td_need need = total <= TD_DIVERTED_BYTES ? TD_NEED_REQUEST : TD_NEED_TENSOR;
    if (frame->status) return NULL;
    if (!td_buffer_grow(&frame->buffer, frame->length, total, need)) return refuse(frame, total, 0);
    frame->length = total;
    return td_buffer_data(frame->buffer) + total - length;
}

void td_frame_append(td_frame_builder *frame, const void *bytes, size_t length) {
    char *end = length > 0 ? extend(frame, length) : NULL;
    if (end) memcpy(end, bytes, length);
}

static int on_packed(void *frame, const char *bytes, size_t length) {
    td_frame_append(frame, bytes, length);
    return 0;
}

void td_frame_begin(td_frame_builder *frame, td_rpc_request *request) {
    *frame = (td_frame_builder){{frame, on_packed}, request};
}

char *td_frame_add_string(td_frame_builder *frame, size_t length) {
    td_rpc_request *request = frame->request;
    if (!frame->status && length > UINT32_MAX)
        frame->status = td_fail(&request->error, TD_LIMIT_EXCEEDED,
                                "a string or a tensor has %zu bytes; the limit is under 4 GiB", length);
    msgpack_pack_str(&frame->packer, length);
    if (frame->status || length < TD_DIVERTED_BYTES) return extend(frame, length);
    td_buffer *payload = td_buffer_new(length, TD_NEED_TENSOR);
    if (!payload) return refuse(frame, length, frame->length);
    payload->next = request->payloads;
    request->payloads = payload;
    request->job.held_bytes += payload->size;
    char *address = td_buffer_data(payload);
    td_frame_append(frame, &address, sizeof address);
    return address;
}

void td_frame_put_text(td_frame_builder *frame, td_text text) {
    char *bytes = td_frame_add_string(frame, text.length);
    if (bytes) memcpy(bytes, text.bytes, text.length);
}

size_t td_frame_open(td_frame_builder *frame, td_token_kind kind) {
    const uint8_t header[5] = {kind == TD_TOKEN_MAP ? MAP_32 : ARRAY_32};
    const size_t position = frame->length;
    td_frame_append(frame, header, sizeof header);
    return position;
}

void td_frame_close(td_frame_builder *frame, size_t position, uint32_t length) {
    length = htobe32(length);
    if (!frame->status) memcpy(td_buffer_data(frame->buffer) + position + 1, &length, sizeof length);
}

td_status td_frame_end(td_frame_builder *frame, td_status status) {
    if (status || frame->status) {
        td_buffer_release(frame->buffer);
        return status ?: frame->status;
    }
    td_arena_adopt(frame->request->arena, frame->buffer);
    frame->request->params = (td_item)td_buffer_data(frame->buffer);
    return TD_OK;
}
