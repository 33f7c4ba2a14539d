#include "protocol/scanner.h"

#include <inttypes.h>

#include "base/checked.h"

enum { DATA_KEY_MATCHED = sizeof "data", BODY_DEPTH = 3 /* envelope, params, body */ };

static bool finish_if_whole(td_scanner *scanner) {
    if (scanner->owed || scanner->payload) return false;
    scanner->size = 0;
    scanner->dropping = false;
    return true;
}

bool td_scanner_took(td_scanner *scanner, size_t count) {
    scanner->payload -= count;
    return finish_if_whole(scanner);
}

void td_scanner_drop(td_scanner *scanner) {
    scanner->dropping = true;
    if (!scanner->held_count) finish_if_whole(scanner);
}

static td_status begin_message(td_scanner *scanner, const uint8_t *header, td_token token, td_error *error) {
    scanner->id = 0;
    scanner->is_notification = scanner->is_addressed = false;
    scanner->depth = 0;
    scanner->diverted = scanner->body_key_count = 0;
    scanner->owed = 1;
    scanner->envelope_length = (uint8_t)token.length;
    if (token.kind == TD_TOKEN_ARRAY && (token.length == 3 || token.length == 4)) return TD_OK;
    const char *hint = header[0] >= 'A' && header[0] <= 'Z'
                           ? "; this port does not speak HTTP (see --listen http://)"
                       : header[0] == 0x16                    ? "; this port does not speak TLS"
                       : header[0] == '{' || header[0] == '[' ? "; this port does not speak JSON"
                                                              : "";
    return td_fail(error, TD_PARSE_ERROR,
                   "expected a MessagePack-RPC request [0, msgid, method, params], got the byte 0x%02x%s",
                   header[0], hint);
}

static td_status check_envelope(td_scanner *scanner, td_token token, td_error *error) {
    int position = scanner->envelope_length - (int)scanner->owed;
    bool is_request = scanner->envelope_length == 4;
    int64_t number = 0;
    if (position == 0) {
        if (!td_token_integer(token, &number) || number != (is_request ? 0 : 2))
            return td_fail(
                error, TD_PARSE_ERROR,
                "expected a request [0, msgid, method, params] or a notification [2, method, params]");
        scanner->is_notification = scanner->is_addressed = !is_request;
    } else if (position == 1 && is_request) {
        if (!td_token_integer(token, &number) || number < 0 || number > UINT32_MAX)
            return td_fail(error, TD_PARSE_ERROR, "msgid must be an integer from 0 to %" PRIu32, UINT32_MAX);
        scanner->id = (uint32_t)number;
        scanner->is_addressed = true;
    } else if (scanner->owed == 2 && token.kind != TD_TOKEN_BYTES) {
        return td_fail(error, TD_PARSE_ERROR, "the method must be a string");
    }
    return TD_OK;
}

/* Every value that is still owed takes a byte at least, so a header alone can show a message to be too long.
 */
static td_status check_limits(td_scanner *scanner, td_token token, uint64_t max_bytes, td_error *error) {
    uint64_t least = scanner->size + scanner->owed;
    if (least > max_bytes && scanner->is_addressed)
        return td_fail(error, TD_LIMIT_EXCEEDED,
                       "the request has at least %" PRIu64 " bytes; the limit is %" PRIu64
                       " (--max-request-bytes)",
                       least, max_bytes);
    if (token.kind != TD_TOKEN_ARRAY && token.kind != TD_TOKEN_MAP) return TD_OK;
    if (scanner->depth == TD_MAX_NESTING)
        return td_fail(error, TD_LIMIT_EXCEEDED,
                       "the request nests deeper than the limit of %d; send the values flat, with a shape",
                       TD_MAX_NESTING);
    if (token.length > TD_MAX_PLAIN_VALUES && scanner->data_key != DATA_KEY_MATCHED)
        return td_fail(
            error, TD_LIMIT_EXCEEDED,
            "a list has %u values; the limit is %d plain values in a request: send bytes in `data`",
            token.length, TD_MAX_PLAIN_VALUES);
    return TD_OK;
}

static void match_data_key(td_scanner *scanner, const uint8_t *bytes, size_t count) {
    for (size_t i = 0; i < count && scanner->data_key; i++)
        scanner->data_key = (bytes[i] | 0x20) == "data"[scanner->data_key - 1] ? scanner->data_key + 1 : 0;
}

static void note_body_key(td_scanner *scanner) {
    bool is_key = (scanner->owed - scanner->owed_outside[BODY_DEPTH - 1]) % 2 == 0;
    if (is_key && scanner->body_key_count < TD_MAX_BODY_KEYS)
        scanner->body_keys[scanner->body_key_count++] = scanner->size - scanner->diverted;
}

static td_scan_event scan_header(td_scanner *scanner, const uint8_t *header, size_t size, uint64_t max_bytes,
                                 td_error *error) {
    td_token token = td_read_header(header);
    if (scanner->size == 0) {
        if (begin_message(scanner, header, token, error)) return TD_SCAN_MALFORMED;
    } else if (scanner->depth == 1 && !scanner->dropping) {
        if (check_envelope(scanner, token, error)) return TD_SCAN_MALFORMED;
    }
    if (token.kind == TD_TOKEN_RESERVED) {
        td_fail(error, TD_PARSE_ERROR, "the byte 0xc1 at offset %" PRIu64 " is not MessagePack",
                scanner->size);
        return TD_SCAN_MALFORMED;
    }
    if (scanner->depth == BODY_DEPTH && !scanner->dropping) note_body_key(scanner);
    uint64_t owed_outside = scanner->owed - 1;
    scanner->owed = td_size_add(owed_outside, td_token_children(token));
    scanner->payload = td_token_has_payload(token) ? token.length : 0;
    scanner->size += size + scanner->payload;
    if (scanner->dropping) return TD_SCAN_MORE;

    if (check_limits(scanner, token, max_bytes, error)) return TD_SCAN_REFUSED;
    scanner->data_key = token.kind == TD_TOKEN_BYTES && token.length == 4;
    if (scanner->owed > owed_outside) scanner->owed_outside[scanner->depth++] = owed_outside;
    while (scanner->depth && scanner->owed == scanner->owed_outside[scanner->depth - 1]) scanner->depth--;
    if (scanner->payload < TD_DIVERTED_BYTES) return TD_SCAN_MORE;
    scanner->diverted += scanner->payload - sizeof(void *);
    return TD_SCAN_PAYLOAD;
}

/* The next whole header, or NULL once what there is of it has been put by. */
static const uint8_t *next_header(td_scanner *scanner, const uint8_t **cursor, const uint8_t *end,
                                  size_t *size) {
    const uint8_t *header = *cursor;
    *size = td_header_bytes(scanner->held_count ? scanner->held[0] : header[0]);
    if (!scanner->held_count && *size <= (size_t)(end - header)) {
        *cursor += *size;
        return header;
    }
    if (scanner->size == 0) scanner->is_addressed = false;
    while (scanner->held_count < *size && *cursor < end) scanner->held[scanner->held_count++] = *(*cursor)++;
    if (scanner->held_count < *size) return NULL;
    scanner->held_count = 0;
    return scanner->held;
}

td_scan_event td_scan(td_scanner *scanner, const uint8_t *bytes, size_t length, uint64_t max_bytes,
                      size_t *consumed, td_error *error) {
    const uint8_t *cursor = bytes, *end = bytes + length;
    bool dropping = scanner->dropping;
    td_scan_event event = TD_SCAN_MORE;
    while (event == TD_SCAN_MORE && cursor < end) {
        if (!scanner->payload) {
            size_t size;
            const uint8_t *header = next_header(scanner, &cursor, end, &size);
            if (!header) break;
            event = scan_header(scanner, header, size, max_bytes, error);
            if (event != TD_SCAN_MORE) break;
        }
        if (scanner->payload) {
            size_t count = (size_t)td_min((int64_t)scanner->payload, end - cursor);
            if (!dropping) match_data_key(scanner, cursor, count);
            scanner->payload -= count;
            cursor += count;
        }
        if (finish_if_whole(scanner)) event = TD_SCAN_MESSAGE;
    }
    *consumed = (size_t)(cursor - bytes);
    if (event == TD_SCAN_REFUSED) td_scanner_drop(scanner);
    return dropping && event != TD_SCAN_MALFORMED ? TD_SCAN_DROPPED : event;
}
