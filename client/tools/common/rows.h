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
    bool ended, is_quoted;
    size_t last_column; /* to give, or 0 for all */
    size_t column;      /* of `text`, from 1 */
    td_text text;       /* the current cell, without quotes and padding */
} cell_cursor;

static inline cell_cursor cells_of(td_text row, char delimiter) {
    return (cell_cursor){row, delimiter, .text = {row.bytes}};
}
bool next_cell(cell_cursor *cells);

/* The candidates in rising order of strength: commas between tabs or semicolons are part of the numbers. */
#define DELIMITERS " ,\t|;"
char strongest_delimiter(td_text row);
