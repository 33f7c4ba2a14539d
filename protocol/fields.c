#include "protocol/fields.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/fixed_limits.h"

td_status td_complain(td_item item, const char *key, const char *expected, td_complaint complaint) {
    if (!item) return td_fail(complaint.error, complaint.code, "%s is missing: give %s", key, expected);
    return td_fail(complaint.error, complaint.code, "%s must be %s, not %s", key, expected,
                   td_describe(item).text);
}

td_status td_enter_map(td_item *cursor, const char *what, uint32_t *pairs, td_complaint complaint) {
    *pairs = 0;
    if (!*cursor) return TD_OK;
    td_item item = *cursor;
    td_token token = td_take(cursor);
    if (token.kind == TD_TOKEN_MAP) *pairs = token.length;
    if (token.kind == TD_TOKEN_MAP || token.kind == TD_TOKEN_NIL) return TD_OK;
    if (token.kind != TD_TOKEN_ARRAY) return td_complain(item, what, "a map", complaint);
    if (token.length == 0) return TD_OK;
    return td_fail(complaint.error, complaint.code,
                   "%s must be a map, not a list of %u: encode structs with their field names (in Rust, "
                   "rmp_serde::to_vec_named)",
                   what, token.length);
}

/* What other libraries call our keys. A hint is offered only where its key is known. */
static const char *const key_aliases[][2] = {
    {"dim", "axis"},
    {"dim", "axes"},
    {"dims", "axes"},
    {"dims", "axis"},
    {"dims", "perm"},
    {"dims", "shape"},
    {"axes", "perm"},
    {"keepdim", "keepdims"},
    {"to", "dtype"},
    {"type", "dtype"},
    {"eps", "epsilon"},
    {"permutation", "perm"},
    {"newshape", "shape"},
    {"size", "shape"},
    {"fill_value", "value"},
    {"diagonal", "k"},
    {"subscripts", "equation"},
    {"negative_slope", "alpha"},
    {"args", "inputs"},
    {"timeout", "deadline_ms"},
};

static td_status refuse_key(td_text key, const char *what, const char *const *keys, int key_count,
                            uint32_t allowed, td_complaint complaint) {
    td_nearest nearest = {key};
    for (int i = 0; i < key_count; i++) {
        if (!(allowed >> i & 1)) continue;
        td_nearest_offer(&nearest, keys[i]);
        for (size_t j = 0; j < sizeof key_aliases / sizeof *key_aliases; j++)
            if (strcmp(key_aliases[j][1], keys[i]) == 0)
                td_nearest_offer_alias(&nearest, key_aliases[j][0], keys[i]);
    }
    if (!nearest.best)
        return td_fail(complaint.error, complaint.code, "%s takes no keys, but has %s", what,
                       td_quote(key).text);
    return td_fail(complaint.error, complaint.code, "unknown key %s in %s; the nearest known key is \"%s\"",
                   td_quote(key).text, what, nearest.best);
}

td_status td_read_fields(td_item *cursor, const char *what, const char *const *keys, int key_count,
                         uint32_t allowed, td_item *found, td_complaint complaint) {
    for (int i = 0; i < key_count; i++) found[i] = NULL;
    uint32_t pairs, seen = 0;
    TD_TRY(td_enter_map(cursor, what, &pairs, complaint));
    for (; pairs > 0; pairs--) {
        td_item key_item = *cursor;
        td_token key = td_take(cursor);
        if (key.kind != TD_TOKEN_BYTES)
            return td_fail(complaint.error, complaint.code, "the keys of %s must be strings, not %s", what,
                           td_describe(key_item).text);
        bool is_nil = td_read_header(*cursor).kind == TD_TOKEN_NIL;
        int i = 0;
        while (i < key_count && !(allowed >> i & 1 && td_text_is_key(td_token_text(key), keys[i]))) i++;
        if (i < key_count) {
            if (seen >> i & 1)
                return td_fail(complaint.error, complaint.code, "%s has the key \"%s\" twice", what, keys[i]);
            seen |= 1U << i;
            if (!is_nil) found[i] = *cursor;
        } else if (!is_nil) {
            return refuse_key(td_token_text(key), what, keys, key_count, allowed, complaint);
        }
        *cursor = td_skip(*cursor);
    }
    return TD_OK;
}

td_item td_find_field(td_item map, const char *key) {
    if (td_peek(map).kind != TD_TOKEN_MAP) return NULL;
    for (uint32_t pairs = td_take(&map).length; pairs > 0; pairs--) {
        td_token token = td_peek(map);
        map = td_skip(map);
        if (token.kind == TD_TOKEN_BYTES && td_text_is_key(td_token_text(token), key))
            return td_peek(map).kind == TD_TOKEN_NIL ? NULL : map;
        map = td_skip(map);
    }
    return NULL;
}

td_status td_read_integer(td_item item, const char *key, int64_t lowest, int64_t *value,
                          td_complaint complaint) {
    if (td_token_integer(td_peek(item), value) && *value >= lowest) return TD_OK;
    char expected[64] = "a 64-bit integer";
    if (lowest != INT64_MIN)
        snprintf(expected, sizeof expected, "a 64-bit integer of %" PRId64 " or more", lowest);
    return td_complain(item, key, expected, complaint);
}

td_status td_read_number(td_item item, const char *key, double *value, td_complaint complaint) {
    td_token token = td_peek(item);
    if (!td_token_is_scalar(token) || token.kind == TD_TOKEN_BOOL)
        return td_complain(item, key, "a number", complaint);
    *value = td_scalar_real(td_token_scalar(token));
    return TD_OK;
}

td_status td_read_bool(td_item item, const char *key, bool *value, td_complaint complaint) {
    td_token token = td_peek(item);
    if (token.kind != TD_TOKEN_BOOL) return td_complain(item, key, "true or false", complaint);
    *value = token.natural;
    return TD_OK;
}

td_status td_read_text(td_item item, const char *key, td_text *value, td_complaint complaint) {
    td_token token = td_peek(item);
    if (token.kind != TD_TOKEN_BYTES) return td_complain(item, key, "a string", complaint);
    *value = td_token_text(token);
    return TD_OK;
}

td_status td_read_dtype(td_item item, const char *key, td_dtype *value, td_complaint complaint) {
    td_token token = td_peek(item);
    if (token.kind != TD_TOKEN_BYTES) return td_complain(item, key, "a name such as \"float32\"", complaint);
    td_text text = td_token_text(token);
    if (td_dtype_from_text(text.bytes, text.length, value)) return TD_OK;
    if (td_text_is(text, "c64"))
        return td_fail(complaint.error, complaint.code,
                       "dtype \"c64\" means different things in different libraries: write complex64 (two "
                       "float32) or complex128 (two float64)");
    if (text.length > 0 && text.bytes[0] == '>')
        return td_fail(complaint.error, complaint.code, "dtype %s is big-endian: send little-endian bytes",
                       td_quote(text).text);
    td_nearest nearest = {text};
    for (td_dtype dtype = TD_BOOL; dtype <= TD_COMPLEX128; dtype++)
        td_nearest_offer(&nearest, td_dtype_text(dtype));
    td_nearest_offer_alias(&nearest, "float", "float32");
    td_nearest_offer_alias(&nearest, "double", "float64");
    td_nearest_offer_alias(&nearest, "half", "float16");
    return td_fail(complaint.error, complaint.code, "unknown dtype %s; the nearest is \"%s\"",
                   td_quote(text).text, nearest.best);
}

td_status td_read_choice(td_item item, const char *key, const char *const *choices, int *index,
                         td_complaint complaint) {
    td_token token = td_peek(item);
    for (int i = 0; choices[i] && token.kind == TD_TOKEN_BYTES; i++) {
        if (!td_text_is(td_token_text(token), choices[i])) continue;
        *index = i;
        return TD_OK;
    }
    char expected[256] = "one of";
    for (int i = 0; choices[i]; i++) {
        size_t used = strlen(expected);
        snprintf(expected + used, sizeof expected - used, "%s \"%s\"", i ? "," : "", choices[i]);
    }
    return td_complain(item, key, expected, complaint);
}

td_status td_read_name(td_item item, const char *key, td_text *name, td_complaint complaint) {
    TD_TRY(td_read_text(item, key, name, complaint));
    if (name->length > TD_MAX_NAME_BYTES)
        return td_fail(complaint.error, TD_LIMIT_EXCEEDED, "the name %s has %zu bytes; the limit is %d",
                       td_quote(*name).text, name->length, TD_MAX_NAME_BYTES);
    if (name->length == 0 || !td_utf8_valid(*name))
        return td_complain(item, key, "a name in UTF-8 that is not empty", complaint);
    return TD_OK;
}
