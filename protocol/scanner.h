/* Finds the messages in a stream of bytes and enforces the limits on them. It allocates and copies nothing.
 */
#pragma once

#include "base/error.h"
#include "base/fixed_limits.h"
#include "protocol/reader.h"

typedef enum {
    TD_SCAN_MORE,     /* all the bytes belong to the frame, and the message goes on */
    TD_SCAN_MESSAGE,  /* the consumed bytes complete the frame */
    TD_SCAN_PAYLOAD,  /* they end with the header of a payload to divert: take `payload` bytes, then go on */
    TD_SCAN_REFUSED,  /* past a limit: answer with the error; the scanner drops the rest of the message */
    TD_SCAN_DROPPED,  /* the consumed bytes belong to a refused message */
    TD_SCAN_MALFORMED /* not MessagePack-RPC: the stream is lost */
} td_scan_event;

enum { TD_MAX_BODY_KEYS = 12 };

/* All zero at first. */
typedef struct {
    /* The envelope, as far as it has been read; valid until the next message starts. */
    uint32_t id;
    bool is_notification;
    bool is_addressed; /* the two above are known */

    /* Where the body's keys lie in the frame, so that its deadline can be read without walking all of it. */
    uint32_t body_key_count;
    uint64_t body_keys[TD_MAX_BODY_KEYS];

    uint64_t payload; /* bytes left of the current str, bin or extension */

    uint64_t size;     /* of the message so far, its current payload included; 0 between messages */
    uint64_t diverted; /* how much shorter the frame is than that */
    uint64_t owed;     /* values that the open arrays and maps still lack */
    bool dropping;
    uint8_t depth, envelope_length, held_count;
    uint8_t held[TD_MAX_HEADER_BYTES]; /* a header that two reads share */
    uint8_t data_key;                  /* how much of the word "data" the last string has matched, plus 1 */
    uint64_t owed_outside[TD_MAX_NESTING];
} td_scanner;

td_scan_event td_scan(td_scanner *scanner, const uint8_t *bytes, size_t length, uint64_t max_bytes,
                      size_t *consumed, td_error *error);

/* Tells the scanner that the caller took this much of a diverted payload. True if that ends the message. */
bool td_scanner_took(td_scanner *scanner, size_t count);

/* Gives up on the current message, as after TD_SCAN_REFUSED. */
void td_scanner_drop(td_scanner *scanner);

static inline bool td_scanner_is_midway(const td_scanner *scanner) {
    return scanner->size || scanner->held_count;
}
