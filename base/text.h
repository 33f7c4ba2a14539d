/* A client's bytes, and how to compare and quote them safely. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Not terminated, and not necessarily UTF-8. */
typedef struct {
    const char *bytes;
    size_t length;
} td_text;

static inline td_text td_text_of(const char *string) { return (td_text){string, strlen(string)}; }

static inline bool td_text_equal(td_text a, td_text b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.bytes, b.bytes, a.length) == 0);
}

static inline bool td_text_is(td_text text, const char *word) {
    return td_text_equal(text, td_text_of(word));
}

/* Whether `text` is the lower-case `word` in any ASCII case. */
static inline bool td_text_is_key(td_text text, const char *word) {
    for (size_t i = 0; i < text.length; i++) {
        char c = text.bytes[i];
        if (!word[i] || (c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c) != word[i]) return false;
    }
    return !word[text.length];
}

/* Decodes one character. Returns its length in bytes, or 0 where the bytes are not UTF-8. */
size_t td_utf8_next(const char *bytes, size_t length, uint32_t *character);
bool td_utf8_valid(td_text text);

/* Short-lived text for a message, as in td_fail(error, code, "no op %s", td_quote(name).text). */
typedef struct {
    char text[200];
} td_phrase;

/* In double quotes and cut to fit, with control characters and bytes that are not UTF-8 written as \xNN. */
td_phrase td_quote(td_text text);

/* "[2,3]" */
td_phrase td_list_text(int count, const int64_t *items);

/* Finds the known word that a mistyped one most likely meant: start with {typed}, offer each word, read best.
 */
typedef struct {
    td_text typed;
    const char *best;
    size_t distance;
} td_nearest;
void td_nearest_offer(td_nearest *nearest, const char *word);

/* An offer of `meaning` under another library's spelling. */
void td_nearest_offer_alias(td_nearest *nearest, const char *alias, const char *meaning);
