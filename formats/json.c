#include "formats/json.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* jansson cannot hold every number, so the others pass through it as strings that start with a 0 byte. */
#define DISGUISE "\"\\u0000"

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_in_word(char c) { return isalnum((unsigned char)c) || c == '+' || c == '-' || c == '.'; }

static bool needs_disguise(td_text word) {
    const char *digits = word.bytes + (word.bytes[0] == '-' || word.bytes[0] == '+');
    if (digits[0] == '0' && isalnum((unsigned char)digits[1]) && tolower((unsigned char)digits[1]) != 'e')
        return false; /* 007 and 0x7 are for jansson to refuse */
    char *end;
    errno = 0;
    double value = strtod(word.bytes, &end);
    if (end != word.bytes + word.length || (errno == ERANGE && isinf(value))) return false;
    const char *point = memchr(word.bytes, '.', word.length);
    bool is_strict = word.bytes[0] != '+' && is_digit(digits[0]) && (!point || is_digit(point[1]));
    return !is_strict || fabs(value) >= 0x1p63 || td_text_is(word, "-0");
}

/* A string, a bare word or one other character. */
static td_text next_token(const char *text) {
    size_t length = 0;
    while (is_in_word(text[length])) length++;
    if (text[0] == '"') {
        for (length = 1; text[length] && text[length] != '"';)
            length += text[length] == '\\' && text[length + 1] ? 2 : 1;
        length += text[length] == '"';
    }
    return (td_text){text, length ? length : 1};
}

/* Returns the number of bytes that the token becomes. `strict` may be NULL. */
static size_t rewrite_token(td_text token, FILE *strict) {
    bool disguised = is_in_word(token.bytes[0]) && needs_disguise(token);
    if (td_text_is(token, "True")) token.bytes = "true";
    if (td_text_is(token, "False")) token.bytes = "false";
    if (td_text_is(token, "None")) token.bytes = "null";
    if (strict) {
        if (disguised) fputs(DISGUISE, strict);
        fwrite(token.bytes, 1, token.length, strict);
        if (disguised) fputc('"', strict);
    }
    return token.length + (disguised ? strlen(DISGUISE "\"") : 0);
}

/* jansson's position is where its offending token ends, in the rewritten text. */
static void report(const char *text, const json_error_t *problem, td_error *error) {
    size_t line = 1, column = 1, position = 0;
    for (td_text token; *text; text += token.length) {
        token = next_token(text);
        position += rewrite_token(token, NULL);
        if (position >= (size_t)problem->position) break;
        for (size_t i = 0; i < token.length; i++) column += (text[i] & 0xc0) != 0x80;
        if (*text == '\n') line++, column = 1;
    }
    char cause[sizeof problem->text];
    for (size_t i = 0; i < sizeof cause; i++) {
        cause[i] = problem->text[i];
        if (!cause[i]) break;
        if (iscntrl((unsigned char)cause[i])) cause[i] = '?';
    }
    td_fail(error, TD_PARSE_ERROR, "line %zu, column %zu: invalid JSON: %s", line, column, cause);
}

json_t *td_json_parse(const char *text, td_error *error) {
    char *strict = NULL;
    size_t size;
    FILE *stream = open_memstream(&strict, &size);
    td_text token;
    for (const char *at = text; stream && *at; at += token.length)
        rewrite_token(token = next_token(at), stream);
    bool is_whole = stream && !ferror(stream);
    if (stream) is_whole &= fclose(stream) == 0;
    json_error_t problem;
    size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES;
    json_t *value = is_whole ? json_loadb(strict, size, flags, &problem) : NULL;
    free(strict);
    if (!is_whole)
        td_fail(error, TD_OUT_OF_MEMORY, "out of memory");
    else if (!value)
        report(text, &problem, error);
    return value;
}

static void pack_number(msgpack_packer *packer, const char *text) {
    char *end;
    errno = 0;
    if (text[0] == '-') {
        int64_t integer = strtoll(text, &end, 10);
        if (!errno && !*end && integer != 0) return (void)msgpack_pack_int64(packer, integer);
    } else {
        uint64_t natural = strtoull(text, &end, 10);
        if (!errno && !*end) return (void)msgpack_pack_uint64(packer, natural);
    }
    msgpack_pack_double(packer, strtod(text, NULL));
}

/* Strict JSON has to quote these, and tensorctl --json does. */
static bool is_quoted_number(const char *text) {
    return strcmp(text, "NaN") == 0 || strcmp(text, "Infinity") == 0 || strcmp(text, "-Infinity") == 0;
}

static void pack_string(msgpack_packer *packer, const json_t *string, bool among_values) {
    const char *text = json_string_value(string);
    size_t length = json_string_length(string);
    if (length > 0 && text[0] == 0)
        pack_number(packer, text + 1);
    else if (among_values && is_quoted_number(text))
        pack_number(packer, text);
    else
        msgpack_pack_str_with_body(packer, text, length);
}

static void pack_value(msgpack_packer *packer, json_t *value, bool among_values) {
    const char *key;
    json_t *item;
    size_t index;
    switch (json_typeof(value)) {
    case JSON_OBJECT:
        msgpack_pack_map(packer, json_object_size(value));
        json_object_foreach(value, key, item) {
            msgpack_pack_str_with_body(packer, key, strlen(key));
            pack_value(packer, item, strcmp(key, "values") == 0);
        }
        break;
    case JSON_ARRAY:
        msgpack_pack_array(packer, json_array_size(value));
        json_array_foreach(value, index, item) pack_value(packer, item, among_values);
        break;
    case JSON_STRING: pack_string(packer, value, among_values); break;
    case JSON_INTEGER: msgpack_pack_int64(packer, json_integer_value(value)); break;
    case JSON_REAL: msgpack_pack_double(packer, json_real_value(value)); break;
    case JSON_TRUE: msgpack_pack_true(packer); break;
    case JSON_FALSE: msgpack_pack_false(packer); break;
    case JSON_NULL: msgpack_pack_nil(packer); break;
    }
}

void td_json_pack(msgpack_packer *packer, json_t *value) { pack_value(packer, value, false); }
