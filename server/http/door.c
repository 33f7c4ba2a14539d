#include "server/http/door.h"

#include "server/http/routes.h"
#include "server/rpc/dispatch.h"
#include "server/rpc/stats.h"
#include "server/util/settings.h"

enum {
    MAX_HEAD_BYTES = 32 << 10, /* and as much between two pieces of a body, or after the last */
    KEPT_BYTES = 3600,         /* of a head: the longest token, the longest name in %XX, and some */
    MAX_SKIPPED_BYTES = 64 << 10,
};

struct td_door {
    llhttp_t parser;
    td_session *session;
    const char *loopback;
    td_access owner; /* of the session's private names */

    /* The request that is arriving. */
    enum { BETWEEN, IN_HEAD, IN_BODY, SKIPPING_BODY } stage;
    int64_t began;
    uint64_t data_left; /* of the body, or of its chunk */
    size_t line_bytes;  /* since the last data */
    char previous;
    td_head head;
    td_route route;
    td_buffer *body;
    size_t body_bytes;
    size_t kept_bytes, name_length;
    td_header header;
    char name[32];
    char kept[KEPT_BYTES];
};

static void drop_body(td_door *self) {
    td_buffer_release(self->body);
    self->body = NULL;
}

static void refuse(td_door *self, llhttp_status_t status, const td_error *error) {
    td_stats.requests++;
    td_stats_count(TD_UNKNOWN_METHOD, error->code);
    td_respond_with_error(self->session, self->route.manner, status, error);
}

/* Returns what stops the parser. */
static int refuse_and_close(td_door *self, llhttp_status_t status, const td_error *error) {
    self->route.manner.closes = true;
    if (self->stage != SKIPPING_BODY) refuse(self, status, error);
    self->session->is_finished = true;
    drop_body(self);
    return -1;
}

static int refuse_head(td_door *self) {
    td_error error;
    td_fail(&error, TD_LIMIT_EXCEEDED, "the path or the headers are too long");
    return refuse_and_close(self, HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE, &error);
}

/* ---- The head ---- */

static int on_begin(llhttp_t *parser) {
    td_door *self = parser->data;
    self->stage = IN_HEAD;
    self->began = td_now();
    self->head = (td_head){.target = self->kept};
    self->route = (td_route){0};
    self->body_bytes = self->kept_bytes = self->name_length = 0;
    return 0;
}

static int keep(td_door *self, const char *bytes, size_t length, size_t *total) {
    if (length > KEPT_BYTES - self->kept_bytes) return refuse_head(self);
    memcpy(self->kept + self->kept_bytes, bytes, length);
    self->kept_bytes += length;
    *total += length;
    return 0;
}

static int on_target(llhttp_t *parser, const char *bytes, size_t length) {
    td_door *self = parser->data;
    return keep(self, bytes, length, &self->head.target_length);
}

static int on_name(llhttp_t *parser, const char *bytes, size_t length) {
    td_door *self = parser->data;
    for (size_t i = 0; i < length && self->name_length < sizeof self->name; i++)
        self->name[self->name_length++] = bytes[i];
    return 0;
}

static int on_name_complete(llhttp_t *parser) {
    td_door *self = parser->data;
    const td_text name = {self->name, self->name_length};
    self->header = self->stage == IN_HEAD ? td_header_named(name) : TD_HEADER_COUNT;
    self->name_length = 0;
    if (self->header == TD_HEADER_COUNT) return 0;
    if (self->head.headers[self->header].bytes) {
        td_error error;
        td_fail(&error, TD_PARSE_ERROR, "the header %s comes twice", td_quote(name).text);
        return refuse_and_close(self, HTTP_STATUS_BAD_REQUEST, &error);
    }
    self->head.headers[self->header].bytes = self->kept + self->kept_bytes;
    return 0;
}

static int on_value(llhttp_t *parser, const char *bytes, size_t length) {
    td_door *self = parser->data;
    return self->header == TD_HEADER_COUNT
               ? 0
               : keep(self, bytes, length, &self->head.headers[self->header].length);
}

static td_status check_size(const td_door *self, uint64_t bytes, td_error *error) {
    const uint64_t limit =
        self->session->access ? (uint64_t)td_settings.max_request_bytes : TD_MAX_UNAUTHENTICATED_BYTES;
    if (bytes > limit)
        return td_fail(error, TD_LIMIT_EXCEEDED,
                       "the body has at least %" PRIu64 " bytes; the limit is %" PRIu64 " (%s)", bytes, limit,
                       self->session->access ? "--max-request-bytes" : "without a token");
    return bytes > td_memory_limit() ? td_memory_refusal(bytes, error) : TD_OK;
}

static td_status admit(td_door *self, td_error *error) {
    td_session *session = self->session;
    for (td_text *value = self->head.headers; value < self->head.headers + TD_HEADER_COUNT; value++)
        while (value->length > 0 && strchr(" \t", value->bytes[value->length - 1])) value->length--;
    TD_TRY(td_check_site(&self->head, self->loopback, error));
    TD_TRY(td_read_access(&self->head, &session->access, error));
    /* A proxy may send the requests of many clients over one connection. */
    if (session->access && session->access != self->owner) {
        td_store_clear(&session->names);
        self->owner = session->access;
    }
    TD_TRY(td_find_route(session, &self->head, &self->route, error));
    return check_size(self, self->parser.content_length, error);
}

static int on_head_complete(llhttp_t *parser) {
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    td_door *self = parser->data;
    td_error error;
    parser->upgrade = false; /* an offer of HTTP/2 is passed over */
    self->head.method = parser->method;
    self->route.manner = (td_manner){!llhttp_should_keep_alive(parser), parser->method == HTTP_HEAD};
    const td_status status = admit(self, &error);
    const bool waits =
        parser->http_minor > 0 && td_text_is_key(self->head.headers[TD_EXPECT], "100-continue");
    if (status) {
        self->route.manner.closes |=
            waits || parser->flags & F_CHUNKED || parser->content_length > MAX_SKIPPED_BYTES;
        refuse(self, self->route.manner.allowed ? HTTP_STATUS_METHOD_NOT_ALLOWED : td_status_for(status),
               &error);
    } else if (waits) {
        td_rpc_reply reply;
        td_reply_begin(&reply, &self->session->output);
        td_reply_write(&reply, go_on, sizeof go_on - 1);
        td_reply_end(&reply, &error); /* without it, a client goes on after a while */
    }
    self->data_left = parser->content_length;
    self->stage = status ? SKIPPING_BODY : IN_BODY;
    return self->session->is_finished ? -1 : 0;
}

/* ---- The body ---- */

static int on_chunk(llhttp_t *parser) {
    ((td_door *)parser->data)->data_left = parser->content_length;
    return 0;
}

static int on_body(llhttp_t *parser, const char *bytes, size_t length) {
    td_door *self = parser->data;
    const size_t total = self->body_bytes + length;
    td_error error;
    if (self->stage == SKIPPING_BODY || length == 0) return 0;
    td_status status = check_size(self, total, &error);
    if (!status && !td_buffer_grow(&self->body, self->body_bytes, total,
                                   total <= TD_DIVERTED_BYTES ? TD_NEED_REQUEST : TD_NEED_TENSOR))
        status = td_memory_refusal(total, &error);
    if (status) return refuse_and_close(self, td_status_for(status), &error);
    memcpy(td_buffer_data(self->body) + self->body_bytes, bytes, length);
    self->body_bytes = total;
    return 0;
}

static int on_complete(llhttp_t *parser) {
    td_door *self = parser->data;
    td_error error;
    td_buffer *body = self->body;
    self->body = NULL;
    if (self->stage == IN_BODY &&
        td_follow_route(self->session, &self->route, body, self->body_bytes, &error))
        refuse(self, td_status_for(error.code), &error);
    self->session->is_finished |= self->route.manner.closes;
    self->route.manner = (td_manner){0};
    self->stage = BETWEEN;
    self->line_bytes = 0;
    return 0;
}

/* ---- The stream ---- */

/* Up to llhttp 8, a lone CR could end a line and a header could be folded. A proxy in front may see other
 * headers in that, and so another end of the request. */
static bool is_strict(td_door *self, const char *bytes, size_t length) {
    for (size_t i = 0; i < length; self->previous = bytes[i++])
        if ((self->previous == '\r') != (bytes[i] == '\n') ||
            (self->previous == '\n' && (bytes[i] == ' ' || bytes[i] == '\t')))
            return false;
    return true;
}

static void refuse_syntax(td_door *self, const char *reason) {
    td_error error;
    td_fail(&error, TD_PARSE_ERROR, "this address takes HTTP/1.1: %s", reason);
    refuse_and_close(self, HTTP_STATUS_BAD_REQUEST, &error);
}

/* Some of a body's data, or else one line, so never more than the rest of one request. */
static size_t feed_once(td_door *self, const char *bytes, size_t length) {
    if (self->data_left > 0) {
        if (length > self->data_left) length = self->data_left;
        self->data_left -= length;
        self->line_bytes = 0;
    } else {
        const char *end = memchr(bytes, '\n', length);
        if (end) length = (size_t)(end + 1 - bytes);
        if ((self->line_bytes += length) > MAX_HEAD_BYTES)
            refuse_head(self);
        else if (!is_strict(self, bytes, length))
            refuse_syntax(self, "a line must end with CR LF, and not start with a space");
    }
    if (!self->session->is_finished && llhttp_execute(&self->parser, bytes, length) &&
        !self->session->is_finished)
        refuse_syntax(self, llhttp_get_error_reason(&self->parser));
    return length;
}

size_t td_door_feed(td_door *door, const uint8_t *bytes, size_t length) {
    const td_session *session = door->session;
    const int64_t turn_ends = td_now() + TD_LOOP_TURN;
    size_t taken = 0;
    while (taken < length && !session->is_finished && !session->unfinished &&
           !td_session_is_paused(session) && (taken == 0 || td_now() < turn_ends))
        taken += feed_once(door, (const char *)bytes + taken, length - taken);
    return session->is_finished ? length : taken;
}

void td_door_end_input(td_door *door) {
    td_session *session = door->session;
    if (!session->is_finished && door->stage != BETWEEN)
        refuse_syntax(door, "the input ended inside a request");
    session->is_finished = true;
    td_session_abort(session, TD_CANCELLED, "the client has closed the connection");
}

int64_t td_door_waits_since(const td_door *door, int64_t last_input) {
    return door->stage == BETWEEN ? TD_NEVER : door->stage == IN_HEAD ? door->began : last_input;
}

void td_door_time_out(td_door *door) {
    td_error error;
    td_fail(&error, TD_DEADLINE_EXCEEDED, "the request stalled for %g s (--io-timeout)",
            td_settings.io_timeout);
    refuse_and_close(door, HTTP_STATUS_REQUEST_TIMEOUT, &error);
}

td_door *td_door_open(td_session *session, const char *loopback) {
    static const llhttp_settings_t callbacks = {
        .on_message_begin = on_begin,
        .on_url = on_target,
        .on_header_field = on_name,
        .on_header_field_complete = on_name_complete,
        .on_header_value = on_value,
        .on_headers_complete = on_head_complete,
        .on_chunk_header = on_chunk,
        .on_body = on_body,
        .on_message_complete = on_complete,
    };
    td_buffer *buffer = td_buffer_new(sizeof(td_door), TD_NEED_REQUEST);
    if (!buffer) return NULL;
    td_door *door = (td_door *)td_buffer_data(buffer);
    *door = (td_door){.session = session, .loopback = loopback};
    llhttp_init(&door->parser, HTTP_REQUEST, &callbacks);
    door->parser.data = door;
    return door;
}

void td_door_close(td_door *door) {
    if (!door) return;
    drop_body(door);
    td_buffer_release(td_buffer_of(door));
}
