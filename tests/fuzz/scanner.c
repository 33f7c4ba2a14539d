/* The scanner must say the same however the bytes are cut up, and agree with msgpack-c on what it passes. */
#include <msgpack.h>
#include <stdlib.h>

#include "protocol/scanner.h"

enum { MAX_MESSAGE_BYTES = 6000 };

static void check_with_msgpack(const uint8_t *message, size_t length) {
    msgpack_unpacked unpacked;
    size_t used = 0;
    msgpack_unpacked_init(&unpacked);
    if (msgpack_unpack_next(&unpacked, (const char *)message, length, &used) != MSGPACK_UNPACK_SUCCESS ||
        used != length)
        abort();
    msgpack_unpacked_destroy(&unpacked);
    if (length < TD_DIVERTED_BYTES && td_skip(message) != message + length) abort();
}

/* A digest of where each message ended, and how. */
static uint64_t scan(const uint8_t *bytes, size_t length, size_t piece) {
    td_scanner scanner = {0};
    td_error error;
    uint64_t digest = 0;
    for (size_t at = 0, start = 0, consumed; at < length;) {
        if (!td_scanner_is_midway(&scanner)) start = at;
        td_scan_event event = td_scan(&scanner, bytes + at, length - at < piece ? length - at : piece,
                                      MAX_MESSAGE_BYTES, &consumed, &error);
        if (consumed == 0) abort();
        at += consumed;
        if (event == TD_SCAN_PAYLOAD) {
            if (scanner.payload > length - at) break;
            at += scanner.payload;
            if (td_scanner_took(&scanner, scanner.payload)) event = TD_SCAN_MESSAGE;
        }
        if (event == TD_SCAN_MESSAGE) check_with_msgpack(bytes + start, at - start);
        if (event != TD_SCAN_MORE && event != TD_SCAN_DROPPED)
            digest = (digest * 31 + at) * 31 + event + scanner.id;
        if (event == TD_SCAN_MALFORMED) break;
    }
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    uint64_t whole = scan(bytes, length, SIZE_MAX);
    if (scan(bytes, length, 1) != whole || scan(bytes, length, 7) != whole) abort();
    return 0;
}
