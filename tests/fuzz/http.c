/* An HTTP client's bytes, through a door and a session to the kernels. Whatever is sent back must be whole
 * responses, and all memory must come back. */
#include <stdio.h>
#include <stdlib.h>

#include "server/http/door.h"
#include "tests/fuzz/daemon.h"

static void feed(td_door *door, td_session *session, td_text text, size_t piece, msgpack_sbuffer *sent) {
    for (size_t at = 0; at < text.length; work_off(session, sent))
        at += td_door_feed(door, (const uint8_t *)text.bytes + at,
                           text.length - at < piece ? text.length - at : piece);
}

/* The right Content-Length is too much to ask of a mutation. */
static void post(td_door *door, td_session *session, td_text path, td_text body, msgpack_sbuffer *sent) {
    char head[400];
    snprintf(head, sizeof head, "POST %.*s HTTP/1.1\r\nContent-Length: %zu\r\n\r\n", (int)(path.length % 256),
             path.bytes, body.length);
    feed(door, session, td_text_of(head), SIZE_MAX, sent);
    feed(door, session, body, SIZE_MAX, sent);
}

static void check_responses(const char *at, const char *end, bool may_lack_bodies) {
    while (at < end) {
        const char *head_end = memmem(at, (size_t)(end - at), "\r\n\r\n", 4);
        if (!head_end || memcmp(at, "HTTP/1.1 ", 9) != 0) abort();
        const char *header = memmem(at, (size_t)(head_end - at), "\nContent-Length:", 16);
        const bool is_json = memmem(at, (size_t)(head_end - at), "application/json", 16);
        const size_t length = header ? strtoul(header + 16, NULL, 10) : 0;
        at = head_end + 4;
        if (may_lack_bodies && (at == end || *at == 'H')) continue;
        if (length > (size_t)(end - at) || (is_json && !td_utf8_valid((td_text){at, length}))) abort();
        at += length;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    static const char model[] = "{\"name\": \"/m\", \"outputs\": [\"y\", \"x\"],"
                                " \"nodes\": [{\"op\": \"neg\", \"inputs\": [\"x\"], \"outputs\": [\"y\"]}]}";
    const char *text = (const char *)bytes, *line_end = memchr(text, '\n', length);
    td_session *session = td_session_open(NULL, false);
    td_door *door = session ? td_door_open(session, "localhost:1") : NULL;
    if (!door) abort();
    msgpack_sbuffer sent;
    msgpack_sbuffer_init(&sent);
    post(door, session, td_text_of("/rpc/prepare"), td_text_of(model), &sent);
    if (line_end && text[0] == '/')
        post(door, session, (td_text){text, (size_t)(line_end - text)},
             (td_text){line_end + 1, (size_t)(text + length - line_end) - 1}, &sent);
    else
        feed(door, session, (td_text){text, length}, length % 3 ? length : 7, &sent);
    td_door_end_input(door);
    work_off(session, &sent);
    check_responses(sent.data, sent.data + sent.size, memmem(text, length, "HEAD", 4));
    msgpack_sbuffer_destroy(&sent);
    td_door_close(door);
    close_session(session);
    return 0;
}
