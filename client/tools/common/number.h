/* One cell of a table: a number as people write it, with either decimal mark and grouped digits. */
#pragma once

#include "base/dtype.h"
#include "base/text.h"

typedef enum { NUMBER_STORED, NUMBER_INVALID, NUMBER_DOES_NOT_FIT } number_outcome;

number_outcome store_number(td_text cell, char decimal, td_dtype dtype, void *element);

typedef enum {
    READS_NEITHER_WAY = 0,
    READS_WITH_POINT = 1,
    READS_WITH_COMMA = 2,
    READS_BOTH_WAYS = 3, /* 12 alike, and 1,234 differently */
} number_reading;

/* With which decimal marks the cell is a number. */
number_reading number_readings(td_text cell);
