/* Four passes: the delimiter, the first row of numbers, the decimal mark, the values. Each one either finds a
 * single reading, or stops and names the option that settles it. */
#include "client/tools/common/table.h"

#include <stdlib.h>

#include "client/tools/common/heading.h"
#include "client/tools/common/marks.h"
#include "client/tools/common/number.h"

/* ---- The delimiter ---- */

static bool has_only_numbers(td_text row) {
    return strspn(row.bytes, "0123456789+-.,;|\"' \teEnaNAifIF") >= row.length &&
           strcspn(row.bytes, "0123456789\r\n") < row.length;
}

static char find_delimiter(row_cursor rows, char decimal) {
    enum { SAMPLED_ROWS = 100 };
    const char *delimiters = DELIMITERS, *strongest = delimiters;
    size_t sampled = 0;
    td_text last = {""};
    while (sampled < SAMPLED_ROWS && next_row(&rows)) {
        last = rows.text;
        if (!has_only_numbers(last)) continue;
        strongest = strchr(strongest, strongest_delimiter(last)) ?: strongest;
        sampled++;
    }
    if (!sampled) strongest = strchr(delimiters, strongest_delimiter(last));
    return *(*strongest == decimal ? delimiters : strongest);
}

/* Excel's own first line, "sep=;" */
static char declared_delimiter(row_cursor rows) {
    bool declared = next_line(&rows) && rows.text.length == 5 && strncmp(rows.text.bytes, "sep=", 4) == 0;
    if (!declared || !strchr(DELIMITERS, rows.text.bytes[4])) return 0;
    return rows.text.bytes[4];
}

/* ---- The decimal mark ---- */

static bool is_digits(td_text cell, size_t from) {
    return cell.length > from && strspn(cell.bytes + from, "0123456789") >= cell.length - from;
}

/* Lines like 1,5 are two columns, unless something suggests one column with decimal commas: a header of one
 * name, or digits such as 05 after the comma. */
static bool check_commas(const table_reader *self) {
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
static bool find_decimal(table_reader *self) {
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

static bool refuse_text(const table_reader *self, row_cursor rows, cell_cursor cells, bool first_row) {
    td_phrase cell = td_quote(cells.text);
    if (is_missing_value(cells.text) && first_row && self->layout.numbers == 0)
        return REFUSE_CELL(
            self, rows, cells.column,
            "the value is missing (%s); write nan if that is meant, or pass over names and units "
            "with --skip-rows %zu",
            cell.text, rows.line);
    if (is_missing_value(cells.text))
        return REFUSE_CELL(self, rows, cells.column, "the value is missing (%s); write nan if that is meant",
                           cell.text);
    if (number_readings(cells.text))
        return REFUSE_CELL(self, rows, cells.column,
                           "%s is not a number in a table whose decimal mark is the %s", cell.text,
                           self->decimal == '.' ? "point" : "comma");
    if (!first_row) return REFUSE_CELL(self, rows, cells.column, "%s is not a number", cell.text);
    if (self->header.line && self->layout.numbers > 0)
        return REFUSE_CELL(self, rows, cells.column,
                           "%s is not a number; --columns leaves out columns of text", cell.text);
    return REFUSE_CELL(self, rows, cells.column,
                       "%s is not a number; --skip-rows %zu passes over a header, --columns leaves out "
                       "columns of text, and --delimiter says what separates the cells",
                       cell.text, rows.line);
}

static bool read_row(const table_reader *self, row_cursor rows, bool first_row, char *element) {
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

static bool read_values(const table_reader *self, td_array *result) {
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

/* An empty cell at either end of the first row is a missing value if another row fills that column. */
static bool check_first_row(const table_reader *self) {
    row_summary layout = self->layout;
    if (!is_numeric(layout) || (layout.first == 1 && layout.last == layout.width)) return true;
    for (row_cursor rows = self->first; next_row(&rows);) {
        for (cell_cursor cells = wanted_cells(self, rows.text); next_cell(&cells);) {
            bool is_inside = cells.column >= layout.first && cells.column <= layout.last;
            if (is_inside || cells.column > layout.width || cells.text.length == 0) continue;
            return REFUSE_CELL(self, self->first, cells.column,
                               "the value is missing (\"\"); write nan if that is meant%s",
                               self->header.line ? "" : ", or pass over a header with --skip-rows");
        }
    }
    return true;
}

bool parse_table(const char *text, const input_format *format, td_array *result, td_error *error) {
    input_format known = *format;
    if (!known.delimiter) known.delimiter = declared_delimiter((row_cursor){text});
    td_dtype dtype = known.has_dtype ? known.dtype : TD_FLOAT64;
    table_reader self = {&known, error, dtype, known.delimiter, known.decimal, .top = {text}};
    while (self.top.line < format->skip_rows && next_line(&self.top)) continue;
    if (!self.delimiter) self.delimiter = find_delimiter(self.top, format->decimal);
    self.start = self.top;
    if (!format->has_skip_rows) pass_heading(&self);

    self.first = self.start;
    if (!next_row(&self.first))
        return REFUSE(error, "there is no row of numbers in its %zu lines", self.first.line);
    self.layout = summarize(&self, self.first.text);
    size_t needed = format->last_column ? format->last_column : format->first_column;
    if (!self.layout.first || self.layout.last < needed)
        return REFUSE_CELL(&self, self.first, needed ? needed : 1, "the value is missing");
    if (format->first_column) self.layout.first = format->first_column;
    return check_first_row(&self) && check_names(&self) && check_commas(&self) && check_row_names(&self) &&
           check_numbered_header(&self) && (self.decimal || find_decimal(&self)) &&
           read_values(&self, result);
}
