#include "client/tools/common/heading.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/checked.h"
#include "client/tools/common/marks.h"
#include "client/tools/common/number.h"

/* ---- Kinds of rows ---- */

static bool is_truth_value(td_text cell) {
    return td_text_is_key(cell, "true") || td_text_is_key(cell, "false");
}

static bool is_number(const table_reader *self, td_text cell) {
    return number_readings(cell) || (self->dtype == TD_BOOL && is_truth_value(cell));
}

/* A name has a letter before any digit. That leaves out damaged numbers, such as 12kg, $5 and 1.2.3. */
static bool is_word(td_text cell) {
    for (size_t i = 0; i < cell.length && !isalpha((unsigned char)cell.bytes[i]); i++) {
        bool is_wide_digit = i + 2 < cell.length && memcmp(cell.bytes + i, "\xef\xbc", 2) == 0 &&
                             (unsigned char)cell.bytes[i + 2] - 0x90U < 10;
        if (isdigit((unsigned char)cell.bytes[i]) || is_wide_digit) return false;
    }
    return !is_missing_value(cell) && !is_truth_value(cell);
}

cell_cursor wanted_cells(const table_reader *self, td_text row) {
    cell_cursor cells = cells_of(row, self->delimiter);
    while (cells.column + 1 < self->format->first_column && next_cell(&cells)) continue;
    cells.last_column = self->format->last_column;
    return cells;
}

row_summary summarize(const table_reader *self, td_text row) {
    row_summary summary = {0};
    for (cell_cursor cells = wanted_cells(self, row); next_cell(&cells);) {
        summary.width = cells.column;
        if (cells.text.length == 0) continue;
        if (is_number(self, cells.text)) {
            summary.numbers++;
        } else {
            ++*(is_word(cells.text) ? &summary.words : &summary.others);
            summary.missing += is_missing_value(cells.text);
            summary.dashes += td_text_is(cells.text, "-");
        }
        if (!summary.first) {
            summary.first = cells.column;
            summary.starts_with_word = summary.words;
            summary.only_text = cells.text;
        }
        if (!td_text_equal(cells.text, summary.only_text)) summary.only_text = (td_text){0};
        summary.last = cells.column;
    }
    return summary;
}

static size_t filled(row_summary row) { return row.numbers + row.words + row.others; }

static bool contains(td_text text, const char *part) {
    return memmem(text.bytes, text.length, part, strlen(part));
}

/* A line that is drawn under a header. Between commas, short dashes are missing values. */
static bool is_rule(td_text row) {
    if (strspn(row.bytes, "-=_*:+| \t,;") < row.length) return false;
    bool is_delimited = strcspn(row.bytes, ",;\t") < row.length;
    for (size_t i = 0, run = 0; i < row.length; i++) {
        run = strchr("-=_*", row.bytes[i]) ? run + 1 : 0;
        if (run == (is_delimited ? 4 : 3)) return true;
    }
    return contains(row, "|-") || contains(row, "|:");
}

static bool is_unit(td_text cell) {
    static const char *const units[] = {
        "%",  "m", "cm", "mm", "km", "g",  "kg", "mg", "t",   "s",   "ms",  "h",   "l",   "ml",    "v",
        "mv", "a", "w",  "k",  "°c", "hz", "pa", "n",  "m/s", "deg", "eur", "usd", "int", "float", "double"};
    for (size_t i = 0; i < TD_COUNT_OF(units); i++)
        if (td_text_is_key(cell, units[i])) return true;
    return cell.bytes[0] == '(' || cell.bytes[0] == '[';
}

/* Names or units. One word in every column, or a mark of absence below the names, is a row without values;
 * but a dash among units means that there is none. */
static bool is_heading(row_summary row, row_summary numeric, bool is_below_names) {
    if (row.numbers > 0 || (is_below_names && row.missing > row.dashes)) return false;
    bool is_full = filled(row) == filled(numeric) && row.last == numeric.last;
    if (row.words == 0) return row.others == row.dashes && row.dashes > 1 && !is_full;
    return !is_full || row.words == 1 || !row.only_text.length || is_unit(row.only_text);
}

static bool is_last_before(row_cursor rows, size_t line) { return next_row(&rows) && rows.line == line; }

/* Passes over the rows without numbers, and titles such as "Prices, 1967", which start with a word and are
 * not as wide as the table. Whatever stands above the first full header is a title too. */
void pass_heading(table_reader *self) {
    row_cursor rows = self->start;
    row_summary numeric = {0};
    while (!is_numeric(numeric) && next_row(&rows)) numeric = summarize(self, rows.text);
    size_t end = is_numeric(numeric) ? rows.line : SIZE_MAX;
    bool doubtful = false, headed = false;
    for (rows = self->start; next_row(&rows) && rows.line < end;) {
        row_summary row = summarize(self, rows.text);
        bool heads = is_heading(row, numeric, headed), is_wide = row.last == numeric.last;
        bool is_header = heads && is_wide && row.last > row.first;
        bool is_outside =
            !row.first && self->format->first_column > 1 && is_word(rows.text); /* of --columns */
        bool is_title = !headed && ((row.starts_with_word && !is_wide) || is_outside);
        /* Under the name of a single column, "about 5" is a damaged value. */
        if (numeric.width == 1 && row.numbers > 0 && self->header.line && is_last_before(rows, end)) break;
        headed |= is_header;
        doubtful = !is_header && (doubtful || !(heads || is_title || is_rule(rows.text)));
        if (doubtful) continue;
        self->start = rows;
        if (!is_rule(rows.text)) self->header = rows;
    }
}

/* ---- Names without numbers, and numbers without names ---- */

/* The last line of a quoted name that spans several. */
static bool closes_quote(td_text row) {
    return memchr(row.bytes, '"', row.length) == row.bytes + row.length - 1;
}

/* Whether a line's marks part names rather than the words of a title. */
static bool has_distinct_names(td_text row, char delimiter) {
    if (delimiter != ' ') return !contains(row, ", ");
    for (cell_cursor cells = cells_of(row, ' '); next_cell(&cells);)
        if (!cells.is_quoted) return false;
    return true;
}

static bool refuse_empty_column(const table_reader *self, row_cursor names, size_t column) {
    return REFUSE_CELL(self, names, column,
                       "the first row of numbers has nothing in this column (line %zu); --columns leaves it "
                       "out, and if the line is only a title, --skip-rows %zu passes over it",
                       self->first.line, self->start.line);
}

/* A single column shows no delimiter, so only its header can. */
static bool check_lone_column(const table_reader *self) {
    td_text text = self->header.text;
    table_reader named = *self;
    if (self->layout.width == 1 && !self->format->delimiter) named.delimiter = strongest_delimiter(text);
    row_summary names = summarize(&named, text);
    return filled(names) < 2 || names.numbers > 0 || !has_distinct_names(text, named.delimiter) ||
           names.last <= self->layout.last || refuse_empty_column(self, self->header, self->layout.last + 1);
}

bool check_names(const table_reader *self) {
    if (!self->header.line || closes_quote(self->header.text)) return true;
    if (self->delimiter == ' ') return check_lone_column(self);
    row_summary header = summarize(self, self->header.text), layout = self->layout;
    if (header.last == layout.last && header.first == layout.first + 1)
        return REFUSE_CELL(self, self->header, layout.first,
                           "this column has no name, so it may be a row index: --columns %zu- leaves it out, "
                           "and --skip-rows %zu keeps it",
                           layout.first + 1, self->start.line);
    for (row_cursor rows = self->top; next_row(&rows) && rows.line <= self->header.line;) {
        row_summary row = summarize(self, rows.text);
        bool is_last = rows.line == self->header.line && row.numbers == 0;
        bool is_aligned = row.width == layout.width && !contains(rows.text, ", ");
        bool covers = row.first <= layout.first && row.last >= layout.last && filled(row) > filled(layout);
        if (!covers || !(is_last || is_aligned)) continue;
        if (row.first < layout.first) return refuse_empty_column(self, rows, row.first);
        if (row.last > layout.last) return refuse_empty_column(self, rows, layout.last + 1);
    }
    return true;
}

static bool spells(td_text cell, size_t number) {
    char digits[24];
    snprintf(digits, sizeof digits, "%zu", number);
    return td_text_is(cell, digits);
}

static bool first_column_counts_from(const table_reader *self, size_t number) {
    for (row_cursor rows = self->start; next_row(&rows); number++) {
        cell_cursor cells = cells_of(rows.text, self->delimiter);
        if (!next_cell(&cells) || !spells(cells.text, number)) return false;
    }
    return true;
}

/* R's write.table, and pandas when it prints, put one name fewer above the rows than they have cells. */
bool check_row_names(const table_reader *self) {
    if (!self->header.line || self->format->first_column > 1 || closes_quote(self->header.text)) return true;
    table_reader whole = *self;
    whole.format = &(input_format){0};
    row_summary names = summarize(&whole, self->header.text), row = summarize(&whole, self->first.text);
    if (names.width + 1 != row.width || filled(names) != names.width || row.first != 1 ||
        row.last != row.width)
        return true;
    cell_cursor cells = cells_of(self->first.text, self->delimiter);
    bool is_labelled = next_cell(&cells) && cells.is_quoted && next_cell(&cells) && !cells.is_quoted;
    bool is_header =
        names.width > 1 && !names.numbers && has_distinct_names(self->header.text, self->delimiter);
    bool is_counted = (names.width > 1 || self->delimiter != ',') &&
                      self->first.line == self->start.line + 1 &&
                      (first_column_counts_from(self, 0) || first_column_counts_from(self, 1));
    return !(is_labelled || is_header || is_counted) ||
           REFUSE_CELL(
               self, self->first, 1,
               "the header has one name fewer than this row has cells, so this column may be row names "
               "or an index: --columns 2- leaves it out, and --skip-rows %zu keeps it",
               self->start.line);
}

/* Whether a column has only numbers that are written as floats, in the rows after the first. */
static bool has_only_floats(const table_reader *self, size_t column) {
    bool any = false;
    for (row_cursor rows = self->first; next_row(&rows); any = true) {
        cell_cursor cells = cells_of(rows.text, self->delimiter);
        while (cells.column < column && next_cell(&cells)) continue;
        if (cells.column < column || strspn(cells.text.bytes, "+-0123456789") >= cells.text.length)
            return false;
    }
    return any;
}

static bool has_float_column(const table_reader *self) {
    enum { SAMPLED_COLUMNS = 100 };
    size_t first = self->layout.first;
    for (size_t column = first; column <= self->layout.last && column < first + SAMPLED_COLUMNS; column++)
        if (has_only_floats(self, column)) return true;
    return false;
}

/* 0, 1, 2, as pandas calls unnamed columns, or a run of years. */
static bool counts_columns(const table_reader *self) {
    size_t count = 0, start = 0;
    for (cell_cursor cells = cells_of(self->first.text, self->delimiter); next_cell(&cells);) {
        if (cells.text.length == 0) continue;
        if (count == 0) start = strtoul(cells.text.bytes, NULL, 10);
        if (!spells(cells.text, start + count++)) return false;
    }
    return start == 0 || (start >= 1800 && start < 2200 && count > 1);
}

/* Of the cells that would be read the same without their quotes. */
static size_t count_quoted(const table_reader *self, td_text row) {
    size_t count = 0;
    for (cell_cursor cells = wanted_cells(self, row); next_cell(&cells);)
        count += cells.is_quoted && !memchr(cells.text.bytes, self->delimiter, cells.text.length);
    return count;
}

/* pandas writes every float with its point, and R quotes names but not numbers. */
bool check_numbered_header(const table_reader *self) {
    if (self->format->has_skip_rows || !is_numeric(self->layout)) return true;
    if (self->header.line && summarize(self, self->header.text).last == self->layout.last) return true;
    row_cursor second = self->first;
    bool is_quoted = count_quoted(self, self->first.text) == self->layout.numbers && next_row(&second) &&
                     !memchr(second.text.bytes, '"', second.text.length);
    if (!is_quoted && !(counts_columns(self) && has_float_column(self))) return true;
    return REFUSE_CELL(self, self->first, self->layout.first,
                       "this row %s, so it may be a header: --skip-rows %zu passes over it, and --skip-rows "
                       "%zu keeps it",
                       is_quoted ? "is quoted above one that is not" : "counts up above decimals",
                       self->first.line, self->first.line - 1);
}
