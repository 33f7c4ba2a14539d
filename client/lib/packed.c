#include "client/lib/packed.h"

#include "protocol/reader.h"

bool td_is_one_value(const void *bytes, size_t size) {
    const uint8_t *at = bytes;
    if (!at) return false;
    for (uint64_t pending = 1; pending > 0; pending--) {
        if (pending > size || td_header_bytes(*at) > size) return false;
        td_token token = td_read_header(at);
        size_t token_size = td_header_bytes(*at) + (td_token_has_payload(token) ? token.length : 0);
        if (token.kind == TD_TOKEN_RESERVED || token_size > size) return false;
        at += token_size;
        size -= token_size;
        pending += td_token_children(token);
    }
    return size == 0;
}
