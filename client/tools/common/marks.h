/* What people and programs write in a cell that has no value. */
#pragma once

#include "base/text.h"

/* NA, n.a., null, #DIV/0! and their like. */
bool is_missing_value(td_text cell);

/* Whether the rest of a line, from a #, starts with a spreadsheet's error cell rather than a comment. */
bool starts_with_error_cell(td_text rest);
