#include "client/tools/common/marks.h"

#include <ctype.h>

#include "base/checked.h"

static bool is_any_of(td_text text, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (td_text_is_key(text, words[i])) return true;
    return false;
}

static bool has(td_text text, int (*is_of_class)(int)) {
    for (size_t i = 0; i < text.length; i++)
        if (is_of_class((unsigned char)text.bytes[i])) return true;
    return false;
}

static int is_letter(int c) { return isalpha(c) || c >= 0x80; }

/* Spreadsheets translate their errors, but nearly all keep the form of #VALUE!, #NAME? or #N/A. */
static bool is_error_cell(td_text cell) {
    static const char *const plain[] = {"#na",        "#nv",           "#n/a",      "#yok",
                                        "#error",     "#getting_data", "#hiÁnyzik", "#nenÍ_k_dispozici",
                                        "#nedostupnÝ"};
    if (cell.length < 2 || cell.bytes[0] != '#' || !has(cell, is_letter)) return false;
    char last = cell.bytes[cell.length - 1];
    return last == '!' || last == '?' || (memchr(cell.bytes, '/', cell.length) && !has(cell, islower)) ||
           is_any_of(cell, plain, TD_COUNT_OF(plain));
}

/* An unknown code, or the #### of a narrow column, shows by the number in the next cell. */
bool starts_with_error_cell(td_text rest) {
    size_t length = 0;
    while (length < rest.length && !strchr(" \t,;|", rest.bytes[length])) length++;
    size_t next = length;
    bool is_delimited = false;
    for (; next < rest.length && strchr(" \t,;|\"", rest.bytes[next]); next++)
        is_delimited |= rest.bytes[next] != ' ' && rest.bytes[next] != '"';
    td_text cell = {rest.bytes, length};
    bool is_last = next == rest.length,
         precedes_value = !is_last && strchr("0123456789+-.#", rest.bytes[next]);
    if (is_error_cell(cell)) return is_last || is_delimited || precedes_value;
    bool is_code = length > 1 && !has(cell, islower) && !has(cell, isdigit);
    return is_code && is_delimited && precedes_value;
}

/* Not available, no data, keine Angabe, sin datos: n.a., n/d, k.A. But N/m is a unit. */
static bool is_abbreviation(td_text cell, td_text letters) {
    return letters.length == 2 && strchr("nNkKsS", cell.bytes[0]) && strchr("./", cell.bytes[1]) &&
           isalpha((unsigned char)letters.bytes[1]) && letters.bytes[1] != 'm';
}

bool is_missing_value(td_text cell) {
    static const char *const signs[] = {"\\n", "\u2013", "\u2014", "\u2212", "\u2026"};
    static const char *const words[] = {"na",           "nat",     "nanind",       "null",  "none",
                                        "nil",          "missing", "unknown",      "undef", "undefined",
                                        "nodata",       "novalue", "empty",        "blank", "tbd",
                                        "notavailable", "invalid", "notapplicable"};
    char kept[16];
    td_text letters = {kept};
    for (size_t i = 0; i < cell.length && letters.length < sizeof kept; i++)
        if (!cell.bytes[i] || !strchr(" .-_/<>()[]?*:", cell.bytes[i]))
            kept[letters.length++] = cell.bytes[i];
    bool is_libreoffice_error = cell.length == 7 && memcmp(cell.bytes, "Err:", 4) == 0;
    bool is_hashes = cell.length > 1 && strspn(cell.bytes, "#") >= cell.length;
    return letters.length == 0 || is_any_of(letters, words, TD_COUNT_OF(words)) ||
           is_any_of(cell, signs, TD_COUNT_OF(signs)) || is_abbreviation(cell, letters) ||
           is_error_cell(cell) || is_libreoffice_error || is_hashes;
}
