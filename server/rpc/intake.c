/* From a session's bytes to whole messages. A large payload goes straight into a buffer of its own. */
#include "base/clock.h"
#include "base/log.h"
#include "server/rpc/dispatch.h"
#include "server/rpc/stats.h"
#include "server/util/settings.h"

enum { ENVELOPE_BYTES = 128, MESSAGES_PER_CLOCK_CHECK = 16, DIRECT_READ_BYTES = 16 << 10 };

static size_t total_advance;

static void settle_advance(td_intake *intake) {
    total_advance -= intake->advance;
    intake->advance = 0;
}

void td_intake_clear(td_intake *intake) {
    settle_advance(intake);
    td_buffer_release(intake->frame);
    td_buffer_release_all(intake->payloads);
    intake->frame = intake->payloads = NULL;
    intake->frame_bytes = 0;
    intake->is_filling = false;
}

static void refuse(td_session *session, td_error *error) {
    const td_scanner *scanner = &session->intake.scanner;
    td_stats.requests++;
    td_stats_count(TD_UNKNOWN_METHOD, error->code);
    td_intake_clear(&session->intake);
    if (error->code == TD_LIMIT_EXCEEDED && !session->access) {
        td_fail(error, TD_LIMIT_EXCEEDED, "until hello has given the token, a request is limited to %d bytes",
                TD_MAX_UNAUTHENTICATED_BYTES);
        session->is_finished = true;
    }
    if (error->code == TD_PARSE_ERROR) {
        td_log_limited(TD_LOG_INFO, "parse_error", "%s", error->message);
        session->is_finished = true;
    }
    if (!scanner->is_addressed)
        td_session_reply_error(session, 0, error, session->wants_text_errors);
    else if (!scanner->is_notification || session->is_finished)
        td_session_reply_error(session, scanner->id, error, session->wants_text_errors);
}

static void refuse_for_memory(td_session *session, size_t bytes) {
    td_error error;
    size_t held = session->intake.frame_bytes;
    const td_buffer *payload = session->intake.payloads;
    if (payload && session->intake.is_filling) payload = payload->next; /* the first is `bytes` itself */
    for (; payload; payload = payload->next) held += payload->size;
    td_memory_refusal_beside(bytes, held, &error);
    td_scanner_drop(&session->intake.scanner);
    refuse(session, &error);
}

/* The envelope is kept whatever the budget says: a refusal needs its msgid. */
static bool keep(td_session *session, const void *bytes, size_t length) {
    td_intake *intake = &session->intake;
    size_t total = intake->frame_bytes + length;
    td_need need = total <= ENVELOPE_BYTES      ? TD_NEED_REPLY
                   : total <= TD_DIVERTED_BYTES ? TD_NEED_REQUEST
                                                : TD_NEED_TENSOR;
    if (!td_buffer_grow(&intake->frame, intake->frame_bytes, total, need)) {
        refuse_for_memory(session, total);
        return false;
    }
    memcpy(td_buffer_data(intake->frame) + intake->frame_bytes, bytes, length);
    intake->frame_bytes = total;
    return true;
}

static void begin_payload(td_session *session) {
    td_intake *intake = &session->intake;
    size_t bytes = intake->scanner.payload;
    td_memory_usage memory = td_memory_now();
    /* Uploads give way to the queue, or there would be no memory left for the results that empty it. */
    bool yields = td_workers_queued() > 0 && memory.used > memory.limit / 4 * 3;
    td_buffer *payload = yields ? NULL : td_buffer_announce(bytes, total_advance + bytes <= memory.limit / 8);
    if (!payload) {
        refuse_for_memory(session, bytes);
        return;
    }
    payload->next = intake->payloads;
    intake->payloads = payload;
    intake->filled = 0;
    intake->is_filling = true;
    total_advance += intake->advance = payload->charged;
    char *address = td_buffer_data(payload);
    keep(session, &address, sizeof address);
}

/* `tail` is the end of the frame, and for most messages all of it. */
static void complete(td_session *session, const uint8_t *tail, size_t length) {
    td_intake *intake = &session->intake;
    if ((intake->frame || length > TD_DIVERTED_BYTES / 2) && length > 0 && !keep(session, tail, length))
        return;
    td_error error;
    td_arena *arena = td_arena_new(TD_NEED_REQUEST);
    uint8_t *frame = NULL;
    if (arena)
        frame = intake->frame ? (uint8_t *)td_buffer_data(intake->frame)
                              : td_arena_allocate(arena, length, 1, &error);
    td_rpc_request *request = frame ? td_arena_allocate(arena, 1, sizeof *request, &error) : NULL;
    if (!request) {
        td_arena_free(arena);
        refuse_for_memory(session, sizeof *request);
        return;
    }
    if (intake->frame) {
        length = intake->frame_bytes;
        td_arena_adopt(arena, intake->frame);
    } else if (length > 0) {
        memcpy(frame, tail, length);
    }
    td_buffer *payloads = intake->payloads;
    intake->frame = intake->payloads = NULL;
    intake->frame_bytes = 0;
    td_request_arrive(request, session, arena, payloads, frame, length);
}

static size_t payload_space(const td_intake *intake, char **space) {
    *space = td_buffer_data(intake->payloads) + intake->filled;
    return intake->scanner.payload;
}

size_t td_session_direct_space(const td_session *session, char **space) {
    const td_intake *intake = &session->intake;
    return intake->is_filling && intake->scanner.payload >= DIRECT_READ_BYTES ? payload_space(intake, space)
                                                                              : 0;
}

void td_session_filled(td_session *session, size_t length) {
    td_intake *intake = &session->intake;
    size_t announced = intake->filled + intake->scanner.payload;
    bool is_whole = td_scanner_took(&intake->scanner, length);
    intake->filled += length;
    if (!td_buffer_arrived(intake->payloads, intake->filled)) {
        refuse_for_memory(session, announced);
        return;
    }
    if (intake->scanner.payload) return;
    intake->is_filling = false;
    settle_advance(intake);
    if (is_whole) complete(session, NULL, 0);
}

static size_t feed_once(td_session *session, const uint8_t *bytes, size_t length) {
    td_intake *intake = &session->intake;
    if (intake->is_filling) {
        char *space;
        size_t count = (size_t)td_min((int64_t)payload_space(intake, &space), (int64_t)length);
        memcpy(space, bytes, count);
        td_session_filled(session, count);
        return count;
    }
    size_t consumed = td_scanner_is_midway(&intake->scanner) ? 0 : td_request_repeat(session, bytes, length);
    if (consumed) return consumed;
    td_error error;
    uint64_t limit = (uint64_t)td_settings.max_request_bytes;
    if (!session->access && limit > TD_MAX_UNAUTHENTICATED_BYTES) limit = TD_MAX_UNAUTHENTICATED_BYTES;
    switch (td_scan(&intake->scanner, bytes, length, limit, &consumed, &error)) {
    case TD_SCAN_MESSAGE: complete(session, bytes, consumed); break;
    case TD_SCAN_MORE: keep(session, bytes, consumed); break;
    case TD_SCAN_PAYLOAD:
        if (keep(session, bytes, consumed)) begin_payload(session);
        break;
    case TD_SCAN_REFUSED:
    case TD_SCAN_MALFORMED: refuse(session, &error); break;
    case TD_SCAN_DROPPED: break;
    }
    return consumed;
}

size_t td_session_feed(td_session *session, const uint8_t *bytes, size_t length) {
    size_t taken = 0;
    int64_t turn_ends = 0;
    for (int count = 1; taken < length && !session->is_finished && !td_session_is_paused(session); count++) {
        taken += feed_once(session, bytes + taken, length - taken);
        if (count % MESSAGES_PER_CLOCK_CHECK) continue;
        int64_t now = td_now();
        if (!turn_ends) turn_ends = now + TD_LOOP_TURN;
        if (now > turn_ends) break;
    }
    return session->is_finished ? length : taken;
}

void td_session_end_input(td_session *session) {
    const td_scanner *scanner = &session->intake.scanner;
    if (!session->is_finished && td_scanner_is_midway(scanner) && !scanner->dropping) {
        td_error error;
        td_fail(&error, TD_PARSE_ERROR, "the input ended inside a message");
        refuse(session, &error);
    }
    session->is_finished = true;
    td_session_touch(session);
}
