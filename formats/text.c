#include "formats/text.h"

#include <iconv.h>
#include <stdlib.h>

static bool starts_with(const char *bytes, const char *magic) {
    return !strncmp(bytes, magic, strlen(magic));
}

static td_status decode_utf16(char **bytes, size_t *size, td_error *error) {
    size_t left = *size, room = 2 * *size;
    char *from = *bytes, *text = malloc(room + 1), *to = text;
    if (!text) return td_fail(error, TD_OUT_OF_MEMORY, "out of memory");
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) {
        free(text);
        return td_fail(error, TD_INVALID_ARGUMENT, "this system cannot read UTF-16: save the file as UTF-8");
    }
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    *to = 0;
    free(*bytes);
    *bytes = text;
    *size = (size_t)(to - text);
    if (left == 0) return TD_OK;
    return td_fail(error, TD_INVALID_ARGUMENT, "the file starts as UTF-16, but is not: save it as UTF-8");
}

td_status td_decode_text(char **bytes, size_t *size, td_error *error) {
    if (starts_with(*bytes, "\xff\xfe") || starts_with(*bytes, "\xfe\xff"))
        TD_TRY(decode_utf16(bytes, size, error));
    while (starts_with(*bytes, "\xef\xbb\xbf")) memmove(*bytes, *bytes + 3, (*size -= 3) + 1);
    if (starts_with(*bytes, "\x1f\x8b"))
        return td_fail(error, TD_INVALID_ARGUMENT, "this is gzip data: pipe it through zcat, and read -");
    if (strlen(*bytes) == *size) return TD_OK;
    return td_fail(error, TD_INVALID_ARGUMENT,
                   "byte %zu is zero, so this is not text in UTF-8 (UTF-16 needs its byte order mark)",
                   strlen(*bytes) + 1);
}
