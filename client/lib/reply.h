/* A parsed message, and what it means as a reply. */
#pragma once

#include "client/lib/tensor.h"

struct td_value {
    td_value_kind kind : 8;
    bool owns_bytes; /* they have an allocation to themselves */
    uint32_t length;
    union {
        uint64_t bits; /* a bool or an integer */
        double real;
        char *bytes;
        const td_value *items; /* a map's are key, value, key, ... */
        size_t offset;         /* in place of a pointer, while the parser's arrays can move */
    };
};

static inline bool td_has_bytes(const td_value *value) {
    return value && (value->kind == TD_VALUE_TEXT || value->kind == TD_VALUE_BYTES);
}

/* td_value_get, inline so that the comparison with a constant key takes no call. */
__attribute__((always_inline)) static inline const td_value *td_lookup(const td_value *map, const char *key) {
    if (!map || map->kind != TD_VALUE_MAP) return NULL;
    size_t length = strlen(key);
    for (const td_value *pair = map->items; pair < map->items + 2 * (size_t)map->length; pair += 2)
        if (pair->length == length && td_has_bytes(pair) && memcmp(pair->bytes, key, length) == 0)
            return pair + 1;
    return NULL;
}

/* One allocation: this, `value_count` values, then their short texts and bytes. */
struct td_reply {
    td_status status;
    uint32_t id;
    void *context;
    bool retryable;
    const char *code, *message;
    const td_value *result, *details;
    td_tensor *outputs;
    size_t output_count, value_count;
    _Alignas(16) td_value values[];
};

/* Fills a reply from its last value, the message's root. */
td_defect td_reply_interpret(td_reply *reply);

/* A reply that the client makes up. Never NULL. */
td_reply *td_reply_failure(td_status status, const char *message);

void td_reply_address(td_reply *reply, uint32_t id, void *context);
