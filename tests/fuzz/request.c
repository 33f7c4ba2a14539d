/* A client's bytes, through a session and real workers to the kernels. The fault guard is not installed, so a
 * crash is a finding. Replies must be well-formed, and all memory must come back. */
#include <stdlib.h>

#include "tests/fuzz/daemon.h"

static void check_strings(msgpack_object object) {
    if (object.type == MSGPACK_OBJECT_STR &&
        !td_utf8_valid((td_text){object.via.str.ptr, object.via.str.size}))
        abort();
    for (uint32_t i = 0; object.type == MSGPACK_OBJECT_ARRAY && i < object.via.array.size; i++)
        check_strings(object.via.array.ptr[i]);
    for (uint32_t i = 0; object.type == MSGPACK_OBJECT_MAP && i < object.via.map.size; i++)
        check_strings(object.via.map.ptr[i].val);
}

static void check_replies(td_session *session) {
    msgpack_sbuffer sent;
    msgpack_sbuffer_init(&sent);
    work_off(session, &sent);
    msgpack_unpacked reply;
    msgpack_unpacked_init(&reply);
    for (size_t at = 0; at < sent.size;) {
        if (msgpack_unpack_next(&reply, sent.data, sent.size, &at) != MSGPACK_UNPACK_SUCCESS) abort();
        if (reply.data.type != MSGPACK_OBJECT_ARRAY || reply.data.via.array.size != 4) abort();
        const msgpack_object *parts = reply.data.via.array.ptr;
        if ((parts[2].type == MSGPACK_OBJECT_NIL) == (parts[3].type == MSGPACK_OBJECT_NIL)) abort();
        check_strings(reply.data);
    }
    msgpack_unpacked_destroy(&reply);
    msgpack_sbuffer_destroy(&sent);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    td_session *session = td_session_open(NULL, true);
    if (!session) abort();
    size_t piece = length % 3 ? length : 61; /* so that some messages arrive in parts */
    for (size_t at = 0; at < length;) {
        at += td_session_feed(session, bytes + at, length - at < piece ? length - at : piece);
        if (td_session_is_paused(session)) check_replies(session);
    }
    td_session_end_input(session);
    check_replies(session);
    close_session(session);
    return 0;
}
