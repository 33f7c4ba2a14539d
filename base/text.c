#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

size_t td_utf8_next(const char *bytes, size_t length, uint32_t *character) {
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *p = (const unsigned char *)bytes;
    if (length == 0) return 0;
    size_t size = p[0] < 0x80 ? 1 : p[0] < 0xc0 ? 0 : p[0] < 0xe0 ? 2 : p[0] < 0xf0 ? 3 : p[0] < 0xf8 ? 4 : 0;
    if (size == 0 || size > length) return 0;
    uint32_t code = size == 1 ? p[0] : p[0] & (0xffU >> (size + 1));
    for (size_t i = 1; i < size; i++) {
        if ((p[i] & 0xc0) != 0x80) return 0;
        code = code << 6 | (p[i] & 0x3f);
    }
    if (code < lowest[size] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000)) return 0;
    *character = code;
    return size;
}

bool td_utf8_valid(td_text text) {
    uint32_t character;
    for (size_t at = 0, size; at < text.length; at += size) {
        size = td_utf8_next(text.bytes + at, text.length - at, &character);
        if (size == 0) return false;
    }
    return true;
}

/* C0 and C1 controls steer terminals; separators and bidirectional marks rearrange a log line. */
static bool is_control(uint32_t c) {
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

td_phrase td_quote(td_text text) {
    enum { SHOWN_BYTES = 120 };
    td_phrase out;
    size_t used = 0, at = 0;
    out.text[used++] = '"';
    while (at < text.length && used < SHOWN_BYTES) {
        uint32_t character = 0;
        size_t size = td_utf8_next(text.bytes + at, text.length - at, &character);
        if (size == 0 || is_control(character)) {
            used += (size_t)snprintf(out.text + used, 5, "\\x%02x", (unsigned char)text.bytes[at++]);
            continue;
        }
        if (character == '"' || character == '\\') out.text[used++] = '\\';
        memcpy(out.text + used, text.bytes + at, size);
        used += size;
        at += size;
    }
    snprintf(out.text + used, sizeof out.text - used, "%s", at < text.length ? "...\"" : "\"");
    return out;
}

td_phrase td_list_text(int count, const int64_t *items) {
    td_phrase out = {"["};
    size_t used = 1;
    int shown = 0;
    for (; shown < count && used < sizeof out.text - 32; shown++)
        used += (size_t)snprintf(out.text + used, 24, "%s%" PRId64, shown ? "," : "", items[shown]);
    snprintf(out.text + used, sizeof out.text - used, "%s", shown < count ? ",...]" : "]");
    return out;
}

enum { COMPARED_BYTES = 40 };

/* Lower case without underscores, so that MatMul, mat_mul and matmul are one word. */
static size_t fold(td_text text, char folded[COMPARED_BYTES]) {
    size_t length = 0;
    for (size_t i = 0; i < text.length && i < COMPARED_BYTES; i++)
        if (text.bytes[i] != '_') folded[length++] = (char)tolower((unsigned char)text.bytes[i]);
    return length;
}

static size_t edit_distance(td_text first, td_text second) {
    char a[COMPARED_BYTES], b[COMPARED_BYTES];
    size_t a_length = fold(first, a), b_length = fold(second, b), row[COMPARED_BYTES + 1];
    for (size_t j = 0; j <= b_length; j++) row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (a[i - 1] != b[j - 1]);
            size_t shifted = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = replaced < shifted ? replaced : shifted;
        }
    }
    return row[b_length];
}

void td_nearest_offer_alias(td_nearest *nearest, const char *alias, const char *meaning) {
    size_t distance = edit_distance(nearest->typed, td_text_of(alias));
    if (nearest->best && distance >= nearest->distance) return;
    nearest->best = meaning;
    nearest->distance = distance;
}

void td_nearest_offer(td_nearest *nearest, const char *word) { td_nearest_offer_alias(nearest, word, word); }
