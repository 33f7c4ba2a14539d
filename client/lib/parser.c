#include "client/lib/parser.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/checked.h"
#include "protocol/reader.h"

#define INVALID(message) ((td_defect){TD_INVALID_REPLY, message})
#define TOO_LARGE INVALID("it is larger than the client's reply limit")
#define FINE ((td_defect){0})

enum {
    ALIGNMENT = 16,
    OWN_ALLOCATION_FROM = 4096,
    HUGE_PAGE = 2 << 20,
    KEPT_SCRATCH = 1 << 20,
    BYTES_OF_A_VALUE = 4 * sizeof(td_value), /* at the peak: open, finished, in the reply, and as an output */
};

static void free_values(td_values *values) {
    for (size_t i = 0; i < values->count; i++)
        if (values->items[i].owns_bytes) free(values->items[i].bytes);
    free(values->items);
}

void td_parser_reset(td_parser *parser) {
    free_values(&parser->open);
    free_values(&parser->finished);
    free(parser->bytes);
    *parser = (td_parser){.limit = parser->limit};
}

static bool make_room(td_values *values, size_t more) {
    size_t needed = values->count + more;
    return needed <= values->capacity ||
           td_grow_array(&values->items, &values->capacity, needed, sizeof(td_value));
}

static bool charge(td_parser *parser, size_t bytes) {
    parser->used = td_size_add(parser->used, bytes);
    return parser->used <= parser->limit;
}

/* Untouched, so a length that is only announced costs address space and no memory. */
static char *allocate_payload(size_t size) {
    void *payload;
    if (posix_memalign(&payload, 64, size) != 0) return NULL;
    if (size >= 2 * (size_t)HUGE_PAGE) { /* first touch is ten times cheaper on huge pages */
        size_t skipped = -(uintptr_t)payload & (HUGE_PAGE - 1);
        madvise((char *)payload + skipped, (size - skipped) & -(size_t)HUGE_PAGE, MADV_HUGEPAGE);
    }
    return payload;
}

static td_defect open_payload(td_parser *parser, td_value *value) {
    size_t size = td_size_align((size_t)value->length + 1, ALIGNMENT);
    bool is_large = value->length >= OWN_ALLOCATION_FROM;
    if (!charge(parser, is_large ? size : 2 * size)) return TOO_LARGE;
    if (is_large) {
        parser->window = value->bytes = allocate_payload(size);
        if (!value->bytes) return TD_NO_MEMORY;
        value->owns_bytes = true;
    } else {
        size_t needed = parser->length + size;
        if (needed > parser->capacity && !td_grow_array(&parser->bytes, &parser->capacity, needed, 1))
            return TD_NO_MEMORY;
        value->offset = parser->length;
        parser->window = parser->bytes + parser->length;
        parser->length = needed;
    }
    parser->window[value->length] = 0;
    parser->missing = value->length;
    return FINE;
}

static td_defect open_container(td_parser *parser, td_token token) {
    if (parser->depth == TD_PARSER_DEPTH) return INVALID("it is nested too deeply");
    parser->levels[parser->depth].start = parser->open.count;
    parser->levels[parser->depth++].end = parser->open.count + td_token_children(token);
    return FINE;
}

static td_defect add_token(td_parser *parser, const uint8_t *header) {
    td_token token = td_read_header(header);
    if (parser->depth == 0 && (token.kind != TD_TOKEN_ARRAY || token.length != 4))
        return INVALID("it is not MessagePack-RPC; is something else listening at this address?");
    if (!charge(parser, BYTES_OF_A_VALUE)) return TOO_LARGE;
    if (!make_room(&parser->open, 1)) return TD_NO_MEMORY;
    td_value *value = &parser->open.items[parser->open.count++];
    *value = (td_value){.length = token.length, .bits = token.natural};
    switch (token.kind) {
    case TD_TOKEN_BOOL: value->kind = TD_VALUE_BOOL; return FINE;
    case TD_TOKEN_NATURAL: value->kind = token.negative < 0 ? TD_VALUE_UINT : TD_VALUE_INT; return FINE;
    case TD_TOKEN_NEGATIVE: value->kind = TD_VALUE_INT; return FINE;
    case TD_TOKEN_FLOAT: value->kind = TD_VALUE_FLOAT; return FINE;
    case TD_TOKEN_NIL: value->kind = TD_VALUE_NIL; return FINE;
    case TD_TOKEN_ARRAY: value->kind = TD_VALUE_LIST; return open_container(parser, token);
    case TD_TOKEN_MAP: value->kind = TD_VALUE_MAP; return open_container(parser, token);
    case TD_TOKEN_BYTES:
        value->kind = *header >= 0xc4 && *header <= 0xc6 ? TD_VALUE_BYTES : TD_VALUE_TEXT;
        return open_payload(parser, value);
    default: return INVALID("it has a MessagePack type that the protocol does not use");
    }
}

static bool close_full_containers(td_parser *parser) {
    td_values *open = &parser->open, *finished = &parser->finished;
    while (parser->depth > 0 && open->count == parser->levels[parser->depth - 1].end) {
        size_t start = parser->levels[--parser->depth].start, count = open->count - start;
        if (!make_room(finished, count)) return false;
        for (size_t i = 0; i < count; i++) finished->items[finished->count + i] = open->items[start + i];
        open->items[start - 1].offset = finished->count;
        open->count = start;
        finished->count += count;
    }
    return true;
}

static td_defect make_reply(td_parser *parser, td_reply **result) {
    size_t count = parser->finished.count + 1;
    td_reply *reply = malloc(sizeof *reply + count * sizeof(td_value) + parser->length);
    if (!reply) return TD_NO_MEMORY;
    *reply = (td_reply){.value_count = count};
    char *bytes = (char *)(reply->values + count);
    if (parser->length > 0) memcpy(bytes, parser->bytes, parser->length);
    memcpy(reply->values, parser->finished.items, (count - 1) * sizeof(td_value));
    reply->values[count - 1] = parser->open.items[0];
    for (td_value *value = reply->values; value < reply->values + count; value++) {
        if (value->kind >= TD_VALUE_LIST)
            value->items = reply->values + value->offset;
        else if (value->kind >= TD_VALUE_TEXT && !value->owns_bytes)
            value->bytes = bytes + value->offset;
    }
    parser->open.count = parser->finished.count = parser->length = parser->used = 0;
    if (parser->capacity + parser->finished.capacity * sizeof(td_value) > KEPT_SCRATCH)
        td_parser_reset(parser);

    td_defect defect = td_reply_interpret(reply);
    if (defect.status == TD_OK)
        *result = reply;
    else
        td_reply_free(reply);
    return defect;
}

void td_parser_skip(td_parser *parser, size_t size) {
    if (size == 0) return;
    parser->window += size;
    parser->missing -= size;
}

/* A payload's place is whole multiples of ALIGNMENT, so a key takes one move and no call. */
static size_t fill_window(td_parser *parser, const char *bytes, size_t available, bool is_fresh) {
    size_t size = parser->missing < available ? parser->missing : available;
    if (is_fresh && size < ALIGNMENT && available >= ALIGNMENT) {
        memcpy(parser->window, bytes, ALIGNMENT);
        parser->window[size] = 0;
    } else {
        memcpy(parser->window, bytes, size);
    }
    td_parser_skip(parser, size);
    return size;
}

td_defect td_parser_feed(td_parser *restrict parser, const char **restrict at, const char *end,
                         td_reply **reply) {
    *reply = NULL;
    while (*at < end) {
        bool is_fresh = parser->missing == 0;
        if (is_fresh) {
            const uint8_t *header = (const uint8_t *)*at;
            size_t size = td_header_bytes(*header);
            if (size > (size_t)(end - *at)) break;
            *at += size;
            td_defect defect = add_token(parser, header);
            if (defect.status != TD_OK) return defect;
        }
        if (parser->missing > 0) *at += fill_window(parser, *at, (size_t)(end - *at), is_fresh);
        if (parser->missing > 0) break;
        if (!close_full_containers(parser)) return TD_NO_MEMORY;
        if (parser->depth == 0) return make_reply(parser, reply);
    }
    return FINE;
}
