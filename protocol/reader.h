/* MessagePack, one token at a time, without allocating.
 *
 * Requests are decoded straight from their bytes: an unpacked tree would take 24 bytes for every plain
 * number, which is 400 MB for the largest request that the limits allow. */
#pragma once

#include "base/scalar.h"
#include "base/text.h"

typedef enum {
    TD_TOKEN_BOOL = TD_SCALAR_BOOL,
    TD_TOKEN_NATURAL = TD_SCALAR_NATURAL,
    TD_TOKEN_NEGATIVE = TD_SCALAR_NEGATIVE,
    TD_TOKEN_FLOAT = TD_SCALAR_FLOAT,
    TD_TOKEN_NIL,   /* msgpackr's `undefined` too */
    TD_TOKEN_BYTES, /* str and bin alike */
    TD_TOKEN_EXTENSION,
    TD_TOKEN_ARRAY,
    TD_TOKEN_MAP,
    TD_TOKEN_RESERVED, /* 0xc1, which no encoder writes */
} td_token_kind;

typedef struct {
    td_token_kind kind;
    uint32_t length; /* bytes that follow the header, items of an array, or pairs of a map */
    union {
        uint64_t natural; /* a bool and an extension's type too */
        int64_t negative;
        double real;
        const char *bytes; /* set by td_take */
    };
} td_token;

enum { TD_MAX_HEADER_BYTES = 9 };

/* The size of the header that starts with this byte. A number is all header. */
static inline size_t td_header_bytes(uint8_t first) {
    static const uint8_t sizes[32] = {1, 1, 1, 1, 2, 3, 5, 3, 4, 6, 5, 9, 2, 3, 5, 9,
                                      2, 3, 5, 9, 3, 2, 2, 2, 2, 2, 3, 5, 3, 5, 3, 5};
    return (first & 0xe0) == 0xc0 ? sizes[first & 0x1f] : 1;
}

td_token td_read_long_header(const uint8_t *header);

/* td_header_bytes(header[0]) bytes must be there. */
static inline td_token td_read_header(const uint8_t *header) {
    uint8_t first = header[0];
    if (first < 0x80) return (td_token){TD_TOKEN_NATURAL, .natural = first};
    if (first < 0x90) return (td_token){TD_TOKEN_MAP, first & 0x0f};
    if (first < 0xa0) return (td_token){TD_TOKEN_ARRAY, first & 0x0f};
    if (first < 0xc0) return (td_token){TD_TOKEN_BYTES, first & 0x1f};
    return td_read_long_header(header);
}

static inline bool td_token_has_payload(td_token token) {
    return token.kind == TD_TOKEN_BYTES || token.kind == TD_TOKEN_EXTENSION;
}

static inline uint64_t td_token_children(td_token token) {
    return token.kind == TD_TOKEN_MAP     ? 2 * (uint64_t)token.length
           : token.kind == TD_TOKEN_ARRAY ? token.length
                                          : 0;
}

/* A number or a bool. */
static inline bool td_token_is_scalar(td_token token) { return token.kind <= TD_TOKEN_FLOAT; }
static inline td_scalar td_token_scalar(td_token token) {
    return (td_scalar){(td_scalar_kind)token.kind, .natural = token.natural};
}

/* An integer, or a whole float, that an int64 holds. */
static inline bool td_token_integer(td_token token, int64_t *integer) {
    if (token.kind == TD_TOKEN_NATURAL && token.negative >= 0) {
        *integer = token.negative;
        return true;
    }
    return td_token_is_scalar(token) && td_scalar_integer(td_token_scalar(token), integer);
}

/* ---- Frames: messages that the scanner has passed, so that no bounds are left to check ---- */

/* A payload of this size or more lies outside the frame, and its address stands in its place. */
enum { TD_DIVERTED_BYTES = 4096 };

/* A position in a frame. Where one names a value, NULL means that the value is absent. */
typedef const uint8_t *td_item;

/* Reads a token and moves past it: past a payload, but only into an array or a map. */
static inline td_token td_take(td_item *cursor) {
    td_token token = td_read_header(*cursor);
    *cursor += td_header_bytes(**cursor);
    if (!td_token_has_payload(token)) return token;
    bool diverted = token.length >= TD_DIVERTED_BYTES;
    if (token.kind == TD_TOKEN_BYTES) {
        token.bytes = (const char *)*cursor;
        if (diverted) memcpy(&token.bytes, *cursor, sizeof token.bytes);
    }
    *cursor += diverted ? sizeof token.bytes : token.length;
    return token;
}

static inline td_token td_peek(td_item item) { return item ? td_take(&item) : (td_token){TD_TOKEN_NIL}; }
static inline td_text td_token_text(td_token token) { return (td_text){token.bytes, token.length}; }

/* The position after a whole value. */
static inline td_item td_skip(td_item item) {
    for (uint64_t pending = 1; pending > 0; pending--) pending += td_token_children(td_take(&item));
    return item;
}

/* Enters a list and returns its length. Any other value serves as a list of one, and an absent one as empty.
 */
static inline uint32_t td_enter_list(td_item *cursor) {
    if (!*cursor) return 0;
    return td_read_header(*cursor).kind == TD_TOKEN_ARRAY ? td_take(cursor).length : 1;
}

/* What a value is, for a message: `the string "x"`, `1.5`, `a map`. */
td_phrase td_describe(td_item item);
