/* What stands above the numbers of a table: titles, a header, units. */
#pragma once

#include "client/tools/common/rows.h"
#include "client/tools/common/tool.h"

typedef struct {
    size_t first, last; /* the columns of the outermost cells that are not empty; 0 if there is none */
    size_t width;       /* the last column, empty or not */
    size_t numbers, words, others;
    size_t missing, dashes; /* among the others; a dash is missing too */
    bool starts_with_word;
    td_text only_text; /* if all the cells that are not empty are the same */
} row_summary;

typedef struct {
    const input_format *format;
    td_error *error;
    td_dtype dtype;
    char delimiter, decimal;
    row_cursor top;     /* just before the first row that was not skipped */
    row_cursor start;   /* just before the first row of numbers */
    row_cursor first;   /* at that row */
    row_summary layout; /* of that row */
    row_cursor header;  /* the row before it; its line is 0 if there is none */
} table_reader;

#define REFUSE_CELL(table, rows, column, format, ...)                                                        \
    REFUSE((table)->error, "line %zu, column %zu: " format, (rows).line, (size_t)(column), ##__VA_ARGS__)

/* The cells within --columns. */
cell_cursor wanted_cells(const table_reader *self, td_text row);
row_summary summarize(const table_reader *self, td_text row);

static inline bool is_numeric(row_summary row) { return row.numbers > 0 && row.words + row.others == 0; }

/* Moves `start` past the rows that cannot be data. */
void pass_heading(table_reader *self);

/* Each refuses a table whose heading and numbers do not fit each other. */
bool check_names(const table_reader *self);
bool check_row_names(const table_reader *self);
bool check_numbered_header(const table_reader *self);
