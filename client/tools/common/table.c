/* Four passes: the delimiter, the first row of numbers, the decimal mark, the values. Each one either finds a
 * single reading, or stops and names the option that settles it. */
#include "client/tools/common/table.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/checked.h"
#include "client/tools/common/number.h"
#include "client/tools/common/rows.h"

typedef struct {
    size_t first, last; /* the columns of the outermost cells that are not empty; 0 if there is none */
    size_t numbers, words, others, dashes;
    bool starts_with_word;
} row_summary;

typedef struct {
    const input_format *format;
    td_error *error;
    td_dtype dtype;
    char delimiter, decimal;
    row_cursor start;   /* just before the first row of numbers */
    row_summary layout; /* of that row */
    row_cursor header;  /* the row before it; its line is 0 if there is none */
} table;

#define REFUSE_CELL(table, rows, column, format, ...)                                                        \
    REFUSE((table)->error, "line %zu, column %zu: " format, (rows).line, (size_t)(column), ##__VA_ARGS__)

/* ---- The delimiter ---- */

static bool has_only_numbers(td_text row) {
    return strspn(row.bytes, "0123456789+-.,;|\"' \teEnaNAifIF") >= row.length &&
           strcspn(row.bytes, "0123456789\r\n") < row.length;
}

/* The candidates in rising order of strength: commas between tabs or semicolons are part of the numbers. */
static const char delimiters[] = " ,\t|;";

static size_t strongest_delimiter(td_text row) {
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
    return strongest;
}

static char find_delimiter(row_cursor rows, char decimal) {
    enum { SAMPLED_ROWS = 100 };
    size_t strongest = 0, sampled = 0;
    td_text last = {""};
    while (sampled < SAMPLED_ROWS && next_row(&rows)) {
        last = rows.text;
        if (!has_only_numbers(last)) continue;
        strongest = (size_t)td_max((int64_t)strongest, (int64_t)strongest_delimiter(last));
        sampled++;
    }
    if (!sampled) strongest = strongest_delimiter(last);
    return delimiters[delimiters[strongest] == decimal ? 0 : strongest];
}

/* Excel's own first line, "sep=;" */
static char declared_delimiter(row_cursor rows) {
    bool declared = next_line(&rows) && rows.text.length == 5 && strncmp(rows.text.bytes, "sep=", 4) == 0;
    if (!declared || !strchr(delimiters, rows.text.bytes[4])) return 0;
    return rows.text.bytes[4];
}

/* ---- Titles and the header ---- */

static bool is_number(const table *self, td_text cell) {
    char element;
    return number_readings(cell) ||
           (self->dtype == TD_BOOL && store_number(cell, '.', TD_BOOL, &element) == NUMBER_STORED);
}

/* A name has a letter before any digit. That leaves out damaged numbers, such as 12kg, $5 and 1.2.3. */
static bool is_word(td_text cell) {
    for (size_t i = 0; i < cell.length; i++) {
        unsigned char c = (unsigned char)cell.bytes[i];
        bool is_wide_digit = i + 2 < cell.length && memcmp(cell.bytes + i, "\xef\xbc", 2) == 0 &&
                             (unsigned char)cell.bytes[i + 2] - 0x90U < 10;
        if (isdigit(c) || is_wide_digit) return false;
        if (isalpha(c)) return !is_missing_value(cell);
    }
    return !is_missing_value(cell); /* another script's letters, or a rule of dashes */
}

static cell_cursor wanted_cells(const table *self, td_text row) {
    cell_cursor cells = cells_of(row, self->delimiter);
    while (cells.column + 1 < self->format->first_column && next_cell(&cells)) continue;
    cells.last_column = self->format->last_column;
    return cells;
}

static row_summary summarize(const table *self, td_text row) {
    row_summary summary = {0};
    for (cell_cursor cells = wanted_cells(self, row); next_cell(&cells);) {
        if (cells.text.length == 0) continue;
        ++*(is_number(self, cells.text) ? &summary.numbers
            : is_word(cells.text)       ? &summary.words
                                        : &summary.others);
        summary.dashes += td_text_is(cells.text, "-");
        if (!summary.first) {
            summary.first = cells.column;
            summary.starts_with_word = summary.words;
        }
        summary.last = cells.column;
    }
    return summary;
}

static bool is_numeric(row_summary row) { return row.numbers > 0 && row.words + row.others == 0; }
static bool is_heading(row_summary row) {
    return row.numbers == 0 && (row.words > 0 || (row.others == row.dashes && row.dashes > 1));
}

/* Passes over the rows that cannot be data: those without numbers, and titles such as "Prices, 1967", which
 * start with a word and are not as wide as the table. Whatever stands above a full header is a title too. */
static void find_start(table *self) {
    row_cursor rows = self->start;
    row_summary numeric = {0};
    while (!is_numeric(numeric) && next_row(&rows)) numeric = summarize(self, rows.text);
    size_t end = is_numeric(numeric) ? rows.line : SIZE_MAX;
    bool doubtful = false, headed = false;
    for (rows = self->start; next_row(&rows) && rows.line < end;) {
        row_summary row = summarize(self, rows.text);
        bool is_wide = row.last == numeric.last,
             is_header = is_heading(row) && is_wide && row.last > row.first;
        bool is_outside =
            !row.first && self->format->first_column > 1 && is_word(rows.text); /* of --columns */
        bool is_title = !headed && ((row.starts_with_word && !is_wide) || is_outside);
        headed |= is_header;
        doubtful = !is_header && (doubtful || !(is_heading(row) || is_title));
        if (!doubtful) self->start = self->header = rows;
    }
}

static bool check_header(const table *self) {
    td_text text = self->header.text;
    if (!self->header.line || self->delimiter == ' ' ||
        memchr(text.bytes, '"', text.length) == text.bytes + text.length - 1)
        return true;
    row_summary header = summarize(self, text), layout = self->layout;
    if (header.last == layout.last && header.first == layout.first + 1)
        return REFUSE_CELL(self, self->header, layout.first,
                           "this column has no name, so it may be a row index: --columns %zu- leaves it out, "
                           "and --skip-rows %zu keeps it",
                           layout.first + 1, self->header.line);
    if (is_heading(header) && header.first == layout.first && header.last > layout.last &&
        layout.last > layout.first)
        return REFUSE_CELL(
            self, self->header, layout.last + 1,
            "the first row of numbers has nothing in this column; if the line is only a title, "
            "--skip-rows %zu passes over it",
            self->header.line);
    return true;
}

/* ---- The decimal mark ---- */

static bool is_digits(td_text cell, size_t from) {
    return cell.length > from && strspn(cell.bytes + from, "0123456789") >= cell.length - from;
}

/* Lines like 1,5 are two columns, unless something suggests one column with decimal commas: a header of one
 * name, or digits such as 05 after the comma. */
static bool check_commas(const table *self) {
    if (self->delimiter != ',' || self->format->delimiter || self->format->decimal || self->layout.last != 2)
        return true;
    bool lone_name = self->header.line && summarize(self, self->header.text).last == 1;
    row_cursor suspect = {0};
    for (row_cursor rows = self->start; next_row(&rows);) {
        cell_cursor cells = cells_of(rows.text, ',');
        if (!next_cell(&cells) || cells.ended) continue;
        if (!is_digits(cells.text, cells.text.bytes[0] == '-') || !is_digits(cells.rest, 0)) return true;
        if (!suspect.line && (lone_name || (cells.rest.length > 1 && cells.rest.bytes[0] == '0')))
            suspect = rows;
    }
    return !suspect.line ||
           REFUSE_CELL(self, suspect, 1,
                       "%s may be one number or two: say --decimal comma, or --delimiter comma",
                       td_quote(suspect.text).text);
}

/* The first cell that reads one way only decides. Without one, 1.234 has a decimal point, except between
 * semicolons, and 1,234 is in doubt. */
static bool find_decimal(table *self) {
    row_cursor doubtful_row = {0};
    cell_cursor doubtful = {0};
    for (row_cursor rows = self->start; next_row(&rows);) {
        for (cell_cursor cells = wanted_cells(self, rows.text); next_cell(&cells);) {
            bool has_comma = memchr(cells.text.bytes, ',', cells.text.length);
            if (!has_comma && !memchr(cells.text.bytes, '.', cells.text.length)) continue;
            number_reading reading = number_readings(cells.text);
            self->decimal = reading == READS_WITH_COMMA ? ',' : '.';
            if (reading == READS_WITH_POINT || reading == READS_WITH_COMMA) return true;
            if (reading == READS_NEITHER_WAY || doubtful_row.line || (!has_comma && self->delimiter != ';'))
                continue;
            doubtful_row = rows;
            doubtful = cells;
        }
    }
    self->decimal = '.';
    return !doubtful_row.line || REFUSE_CELL(self, doubtful_row, doubtful.column,
                                             "the mark in %s may be a decimal mark or group thousands: say "
                                             "--decimal point, or --decimal comma",
                                             td_quote(doubtful.text).text);
}

/* ---- The values ---- */

static bool refuse_text(const table *self, row_cursor rows, cell_cursor cells, bool first_row) {
    td_phrase cell = td_quote(cells.text);
    if (cells.text.length == 0 || is_missing_value(cells.text))
        return REFUSE_CELL(self, rows, cells.column, "the value is missing (%s); write nan if that is meant",
                           cell.text);
    if (number_readings(cells.text))
        return REFUSE_CELL(self, rows, cells.column,
                           "%s is not a number in a table whose decimal mark is the %s", cell.text,
                           self->decimal == '.' ? "point" : "comma");
    if (!first_row) return REFUSE_CELL(self, rows, cells.column, "%s is not a number", cell.text);
    if (self->header.line)
        return REFUSE_CELL(self, rows, cells.column,
                           "%s is not a number; --columns leaves out columns of text", cell.text);
    return REFUSE_CELL(self, rows, cells.column,
                       "%s is not a number; --skip-rows %zu passes over a header, --columns leaves out "
                       "columns of text, and --delimiter says what separates the cells",
                       cell.text, rows.line);
}

static bool read_row(const table *self, row_cursor rows, bool first_row, char *element) {
    size_t first = self->layout.first, last = self->layout.last;
    cell_cursor cells = wanted_cells(self, rows.text);
    while (next_cell(&cells)) {
        if (cells.column < first || cells.column > last) {
            if (cells.text.length == 0) continue;
            return REFUSE_CELL(self, rows, cells.column,
                               "%s lies outside the first row's columns, %zu to %zu",
                               td_quote(cells.text).text, first, last);
        }
        number_outcome outcome = store_number(cells.text, self->decimal, self->dtype, element);
        if (outcome == NUMBER_INVALID) return refuse_text(self, rows, cells, first_row);
        if (outcome == NUMBER_DOES_NOT_FIT)
            return REFUSE_CELL(self, rows, cells.column, "%s does not fit %s", td_quote(cells.text).text,
                               td_dtype_text(self->dtype));
        element += td_element_size(self->dtype);
    }
    return cells.column >= last || REFUSE_CELL(self, rows, cells.column + 1,
                                               "the row ends here, but the first row has %zu columns", last);
}

static bool read_values(const table *self, td_array *result) {
    size_t width = self->layout.last - self->layout.first + 1,
           row_size = width * td_element_size(self->dtype);
    size_t height = 0, capacity = 0;
    char *data = NULL;
    for (row_cursor rows = self->start; next_row(&rows); height++) {
        if (height == capacity) data = must(reallocarray(data, capacity = 2 * capacity + 1, row_size));
        if (read_row(self, rows, height == 0, data + height * row_size)) continue;
        free(data);
        return false;
    }
    *result = (td_array){self->dtype, width == 1 ? 1 : 2, {(int64_t)height, (int64_t)width}, .data = data};
    return true;
}

bool parse_table(const char *text, const input_format *format, td_array *result, td_error *error) {
    table self = {
        format,          error,          format->has_dtype ? format->dtype : TD_FLOAT64, format->delimiter,
        format->decimal, .start = {text}};
    if (!self.delimiter) self.delimiter = declared_delimiter(self.start);
    while (self.start.line < format->skip_rows && next_line(&self.start)) continue;
    if (!self.delimiter) self.delimiter = find_delimiter(self.start, format->decimal);
    if (!format->has_skip_rows) find_start(&self);

    row_cursor first = self.start;
    if (!next_row(&first)) return REFUSE(error, "there is no row of numbers in its %zu lines", first.line);
    self.layout = summarize(&self, first.text);
    size_t needed = format->last_column ? format->last_column : format->first_column;
    if (!self.layout.first || self.layout.last < needed)
        return REFUSE_CELL(&self, first, needed ? needed : 1, "the value is missing");
    if (format->first_column) self.layout.first = format->first_column;
    return check_header(&self) && check_commas(&self) && (self.decimal || find_decimal(&self)) &&
           read_values(&self, result);
}
