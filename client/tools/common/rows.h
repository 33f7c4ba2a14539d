/* Cuts the text of a table into rows and cells, without copying. */
#pragma once

#include "base/text.h"

typedef struct {
    const char *rest; /* ends with a 0 */
    size_t line;      /* of `text`, from 1 */
    td_text text;     /* the current row, without its comment */
} row_cursor;

/* Moves to the next line. */
bool next_line(row_cursor *rows);

/* The same, past comments and rows with nothing but spaces and delimiters. */
bool next_row(row_cursor *rows);

typedef struct {
    td_text rest;
    char delimiter; /* a space stands for any run of spaces and tabs */
    bool ended;
    size_t last_column; /* to give, or 0 for all */
    size_t column;      /* of `text`, from 1 */
    td_text text;       /* the current cell, without quotes and padding */
} cell_cursor;

static inline cell_cursor cells_of(td_text row, char delimiter) { return (cell_cursor){row, delimiter}; }
bool next_cell(cell_cursor *cells);

/* NA, null, #DIV/0! and their like. */
bool is_missing_value(td_text cell);
