#include "client/tools/common/rows.h"

#include "base/checked.h"
#include "client/tools/common/marks.h"

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

static td_text after(td_text text, size_t count) {
    return (td_text){text.bytes + count, text.length - count};
}

static td_text without_comment(td_text line) {
    bool quoted = false;
    for (size_t i = 0; i < line.length; i++) {
        quoted ^= line.bytes[i] == '"';
        if (line.bytes[i] != '#' || quoted || (i > 0 && !is_blank(line.bytes[i - 1]))) continue;
        if (!starts_with_error_cell(after(line, i))) return (td_text){line.bytes, i};
    }
    return line;
}

bool next_line(row_cursor *rows) {
    if (!*rows->rest) return false;
    size_t length = strcspn(rows->rest, "\r\n");
    rows->text = without_comment((td_text){rows->rest, length});
    rows->rest += length;
    rows->rest += rows->rest[0] == '\r' && rows->rest[1] == '\n' ? 2 : rows->rest[0] != 0;
    rows->line++;
    return true;
}

bool next_row(row_cursor *rows) {
    while (next_line(rows)) {
        /* A lone "" is how pandas writes the missing value of a single column. \x1a ends a DOS file. */
        if (td_text_is(rows->text, "\"\"") || strspn(rows->text.bytes, " \t,;|\"\x1a") < rows->text.length)
            return true;
    }
    return false;
}

static td_text trim(td_text text) {
    static const char no_break[] = "\u00a0";
    for (size_t length = 0; length != text.length;) {
        length = text.length;
        if (text.length > 0 && is_blank(text.bytes[0])) text = after(text, 1);
        if (text.length > 0 && is_blank(text.bytes[text.length - 1])) text.length--;
        if (text.length >= 2 && memcmp(text.bytes, no_break, 2) == 0) text = after(text, 2);
        if (text.length >= 2 && memcmp(text.bytes + text.length - 2, no_break, 2) == 0) text.length -= 2;
    }
    return text;
}

bool next_cell(cell_cursor *cells) {
    bool spaced = cells->delimiter == ' ';
    while (spaced && cells->rest.length > 0 && is_blank(cells->rest.bytes[0]))
        cells->rest = after(cells->rest, 1);
    if (cells->ended || (spaced && cells->rest.length == 0)) return false;
    size_t length = 0;
    for (bool quoted = false; length < cells->rest.length; length++) {
        char c = cells->rest.bytes[length];
        quoted ^= c == '"';
        if (!quoted && (spaced ? is_blank(c) : c == cells->delimiter)) break;
    }
    td_text cell = trim((td_text){cells->rest.bytes, length});
    cells->is_quoted = cell.length >= 2 && cell.bytes[0] == '"' && cell.bytes[cell.length - 1] == '"';
    if (cells->is_quoted) cell = trim((td_text){cell.bytes + 1, cell.length - 2});
    cells->text = cell;
    cells->column++;
    cells->ended = length == cells->rest.length || cells->column == cells->last_column;
    cells->rest = after(cells->rest, length + !cells->ended);
    return true;
}

char strongest_delimiter(td_text row) {
    static const char delimiters[] = DELIMITERS;
    size_t strongest = 0;
    bool quoted = false;
    char before = ','; /* the last character that is not padding */
    for (size_t i = 0; i < row.length; i++) {
        char c = row.bytes[i];
        quoted ^= c == '"';
        const char *found = quoted ? NULL : strchr(delimiters, c);
        if (found && (c != '\t' || (before != ',' && strspn(row.bytes + i, " \t") < row.length - i)))
            strongest = (size_t)td_max((int64_t)strongest, found - delimiters);
        if (c == '\t') i += strspn(row.bytes + i + 1, " \t");
        if (c != ' ' && c != '\t') before = c;
    }
    return delimiters[strongest];
}
