#include "protocol/reader.h"

#include <stdio.h>

#include "base/half.h"

static uint64_t big_endian(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) value = value << 8 | bytes[i];
    return value;
}

static td_token signed_token(uint64_t bits, size_t size) {
    if (!(bits >> (8 * size - 1))) return (td_token){TD_TOKEN_NATURAL, .natural = bits};
    return (td_token){TD_TOKEN_NEGATIVE, .natural = bits | UINT64_MAX << (8 * size - 1)};
}

td_token td_read_long_header(const uint8_t *header) {
    uint8_t first = header[0];
    size_t size = td_header_bytes(first) - 1;
    uint64_t bits = big_endian(header + 1, size);
    switch (first) {
    case 0xc0: return (td_token){TD_TOKEN_NIL};
    case 0xc1: return (td_token){TD_TOKEN_RESERVED};
    case 0xc2 ... 0xc3: return (td_token){TD_TOKEN_BOOL, .natural = first & 1};
    case 0xc4 ... 0xc6:
    case 0xd9 ... 0xdb: return (td_token){TD_TOKEN_BYTES, (uint32_t)bits};
    case 0xc7 ... 0xc9: return (td_token){TD_TOKEN_EXTENSION, (uint32_t)(bits >> 8), .natural = bits & 0xff};
    case 0xca: return (td_token){TD_TOKEN_FLOAT, .real = td_bits_float((uint32_t)bits)};
    case 0xcb: return (td_token){TD_TOKEN_FLOAT, .natural = bits};
    case 0xcc ... 0xcf: return (td_token){TD_TOKEN_NATURAL, .natural = bits};
    case 0xd0 ... 0xd3: return signed_token(bits, (size_t)1 << (first - 0xd0));
    case 0xd4: /* its one byte counts as header, to tell `undefined` at once */
        return (td_token){bits ? TD_TOKEN_EXTENSION : TD_TOKEN_NIL, .natural = bits >> 8};
    case 0xd5 ... 0xd8: return (td_token){TD_TOKEN_EXTENSION, 1U << (first - 0xd4), .natural = bits};
    case 0xdc ... 0xdd: return (td_token){TD_TOKEN_ARRAY, (uint32_t)bits};
    case 0xde ... 0xdf: return (td_token){TD_TOKEN_MAP, (uint32_t)bits};
    default: return signed_token(first, 1);
    }
}

td_phrase td_describe(td_item item) {
    enum { MSGPACKR_RECORD = 0x72 };
    td_token token = td_peek(item);
    td_phrase out;
    size_t size = sizeof out.text;
    switch (token.kind) {
    case TD_TOKEN_NIL: return (td_phrase){"nil"};
    case TD_TOKEN_MAP: return (td_phrase){"a map"};
    case TD_TOKEN_ARRAY: snprintf(out.text, size, "a list of %u", token.length); break;
    case TD_TOKEN_BYTES:
        snprintf(out.text, size, "the string %.140s", td_quote(td_token_text(token)).text);
        break;
    case TD_TOKEN_EXTENSION:
        if (token.natural == MSGPACKR_RECORD) return (td_phrase){"a msgpackr record (set useRecords: false)"};
        snprintf(out.text, size, "a value of extension type %d", (int8_t)token.natural);
        break;
    default: snprintf(out.text, size, "%s", td_scalar_text(td_token_scalar(token)).text);
    }
    return out;
}
