/* A banner, a line of sizes, and a line for each entry: its row and column and then its value (coordinate),
 * or only its value, column by column (array). A symmetric matrix lists one triangle. */
#include "formats/matrix_market.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/checked.h"
#include "base/scalar.h"

/* The banner's words, in the order of their tables below. */
enum { MATRIX, VECTOR };
enum { COORDINATE, ARRAY };
enum { REAL, DOUBLE, INTEGER, UNSIGNED_INTEGER, COMPLEX, PATTERN };
enum { GENERAL, SYMMETRIC, SKEW_SYMMETRIC, HERMITIAN };

static const char *const objects[] = {"matrix", "vector", NULL};
static const char *const layouts[] = {"coordinate", "array", NULL};
static const char *const fields[] = {"real",    "double",  "integer", "unsigned-integer",
                                     "complex", "pattern", NULL};
static const char *const symmetries[] = {"general", "symmetric", "skew-symmetric", "hermitian", NULL};

/* A long double holds every 64-bit integer. */
typedef struct {
    long double real, imaginary;
} market_value;

typedef struct {
    const char *at;
    size_t line;
    td_error *error;
    int object, layout, field, symmetry;
    int64_t rows, columns, entries;
    bool must_be_exact; /* integers, in a dtype that nobody asked for */
    bool has_upper, has_lower;
    td_array *result;
} market_reader;

#define REFUSE_LINE(self, format, ...)                                                                       \
    td_fail((self)->error, TD_INVALID_TENSOR, "line %zu: " format, (self)->line, ##__VA_ARGS__)

/* ---- Words ---- */

/* Empty at the end of the line. */
static td_text next_word(market_reader *self) {
    self->at += strspn(self->at, " \t");
    td_text word = {self->at, strcspn(self->at, " \t\r\n")};
    self->at += word.length;
    return word;
}

/* Passes over line ends, blank lines and comments. False at the end of the file. */
static bool find_word(market_reader *self) {
    for (;;) {
        self->at += strspn(self->at, " \t\x1a");
        if (*self->at == '%') self->at += strcspn(self->at, "\r\n");
        if (*self->at != '\r' && *self->at != '\n') return *self->at;
        self->at += self->at[0] == '\r' && self->at[1] == '\n' ? 2 : 1;
        self->line++;
    }
}

static td_status end_line(market_reader *self) {
    self->at += strspn(self->at, " \t\x1a");
    td_text word = *self->at == '%' ? (td_text){0} : next_word(self);
    if (word.length == 0) return TD_OK;
    return REFUSE_LINE(self, "%s is more than a line of this %s %s file has", td_quote(word).text,
                       layouts[self->layout], fields[self->field]);
}

static td_status read_choice(market_reader *self, const char *const *choices, const char *what, int *choice) {
    td_text word = next_word(self);
    for (*choice = 0; choices[*choice]; ++*choice)
        if (td_text_is_key(word, choices[*choice])) return TD_OK;
    *choice = 0;
    return REFUSE_LINE(self, "the Matrix Market banner has %s where it needs %s", td_quote(word).text, what);
}

static td_status read_number(market_reader *self, const char *what, bool is_whole, long double *number) {
    char plain[1100] = ""; /* a double written out in full */
    td_text word = next_word(self);
    if (word.length == 0) return REFUSE_LINE(self, "the %s is missing", what);
    if (word.length < sizeof plain) memcpy(plain, word.bytes, word.length);
    char *end = strpbrk(plain, "dD"); /* Fortran's exponent */
    if (end) *end = 'e';
    errno = 0;
    *number = is_whole ? strtold(plain, &end) : strtod(plain, &end);
    if (end != plain + word.length || strpbrk(plain, "xX"))
        return REFUSE_LINE(self, "the %s %s is not a number", what, td_quote(word).text);
    if (errno == ERANGE && isinf(*number)) return REFUSE_LINE(self, "%s is too large", td_quote(word).text);
    if (is_whole && !(isfinite(*number) && *number == truncl(*number)))
        return REFUSE_LINE(self, "the %s %s is not a whole number", what, td_quote(word).text);
    return TD_OK;
}

static td_status read_count(market_reader *self, const char *what, int64_t least, int64_t most,
                            int64_t *count) {
    long double number = 0;
    TD_TRY(read_number(self, what, true, &number));
    if (number < least || number > most)
        return REFUSE_LINE(self, "the %s %.20Lg is not from %" PRId64 " to %" PRId64, what, number, least,
                           most);
    *count = (int64_t)number;
    return TD_OK;
}

/* ---- The banner and the sizes ---- */

bool td_is_matrix_market(const char *text) {
    char head[1024];
    snprintf(head, sizeof head, "%.1023s", text);
    return strcasestr(head, "%MatrixMarket");
}

static td_status read_banner(market_reader *self) {
    for (; isspace((unsigned char)*self->at); self->at++) self->line += *self->at == '\n';
    td_text word = next_word(self);
    if (!td_text_is_key(word, "%%matrixmarket") && !td_text_is_key(word, "%matrixmarket"))
        return REFUSE_LINE(self, "a Matrix Market file starts with %%%%MatrixMarket, not %s",
                           td_quote(word).text);
    TD_TRY(read_choice(self, objects, "matrix or vector", &self->object));
    TD_TRY(read_choice(self, layouts, "coordinate or array", &self->layout));
    TD_TRY(read_choice(self, fields, "real, integer, complex or pattern", &self->field));
    TD_TRY(read_choice(self, symmetries, "general, symmetric, skew-symmetric or hermitian", &self->symmetry));
    if (self->layout == ARRAY && self->field == PATTERN)
        return REFUSE_LINE(self, "a pattern has coordinates, so it cannot be an array");
    return end_line(self);
}

static td_status read_sizes(market_reader *self) {
    find_word(self);
    TD_TRY(read_count(self, "number of rows", 0, INT32_MAX, &self->rows));
    self->columns = 1;
    if (self->object == MATRIX) TD_TRY(read_count(self, "number of columns", 0, INT32_MAX, &self->columns));
    if (self->symmetry != GENERAL && self->rows != self->columns)
        return REFUSE_LINE(self, "a %s matrix cannot have %" PRId64 " rows and %" PRId64 " columns",
                           symmetries[self->symmetry], self->rows, self->columns);
    int64_t diagonal = self->symmetry == SKEW_SYMMETRIC ? 0 : self->rows;
    self->entries =
        self->symmetry == GENERAL ? self->rows * self->columns : self->rows * (self->rows - 1) / 2 + diagonal;
    if (self->layout == COORDINATE)
        TD_TRY(read_count(self, "number of entries", 0, INT64_MAX, &self->entries));
    return end_line(self);
}

/* ---- The entries ---- */

static market_value load_value(td_dtype dtype, const char *element) {
    td_scalar scalar = td_scalar_load(dtype, element);
    if (td_dtype_in(dtype, TD_SET_INEXACT)) return (market_value){scalar.real, scalar.imaginary};
    if (scalar.kind == TD_SCALAR_NEGATIVE) return (market_value){scalar.negative};
    return (market_value){scalar.natural};
}

static bool store_value(market_value value, td_dtype dtype, char *element) {
    td_scalar scalar = {TD_SCALAR_COMPLEX, .real = (double)value.real, (double)value.imaginary};
    if ((isinf(scalar.real) && !isinf(value.real)) || (isinf(scalar.imaginary) && !isinf(value.imaginary)))
        return false;
    if (!td_dtype_in(dtype, TD_SET_INEXACT)) {
        if (value.imaginary != 0 || value.real != truncl(value.real)) return false;
        if (value.real < -0x1p63L || value.real >= 0x1p64L) return false;
        scalar = value.real < 0 ? (td_scalar){TD_SCALAR_NEGATIVE, .negative = (int64_t)value.real}
                                : (td_scalar){TD_SCALAR_NATURAL, .natural = (uint64_t)value.real};
    }
    return td_scalar_store(scalar, dtype, element);
}

static td_status add_to_cell(market_reader *self, int64_t row, int64_t column, market_value value) {
    td_dtype dtype = self->result->dtype;
    char *element = self->result->data + (size_t)(row * self->columns + column) * td_element_size(dtype);
    market_value before = load_value(dtype, element);
    if (before.real != 0) value.real += before.real; /* adding to 0 would lose the sign of -0 */
    if (before.imaginary != 0) value.imaginary += before.imaginary;
    if (self->must_be_exact && (double)value.real != value.real)
        return REFUSE_LINE(self, "float64 would round %.20Lg: ask for the dtype int64 or uint64", value.real);
    if (store_value(value, dtype, element)) return TD_OK;
    return REFUSE_LINE(self, "the value of row %" PRId64 ", column %" PRId64 " does not fit %s", row + 1,
                       column + 1, td_dtype_text(dtype));
}

static td_status read_value(market_reader *self, int64_t row, int64_t column) {
    bool is_whole = self->field == INTEGER || self->field == UNSIGNED_INTEGER ||
                    !td_dtype_in(self->result->dtype, TD_SET_INEXACT);
    market_value value = {1};
    if (self->field != PATTERN) TD_TRY(read_number(self, "value", is_whole, &value.real));
    if (self->field == COMPLEX) TD_TRY(read_number(self, "imaginary part", false, &value.imaginary));
    TD_TRY(end_line(self));
    TD_TRY(add_to_cell(self, row, column, value));
    if (self->symmetry == SKEW_SYMMETRIC && row == column && (value.real != 0 || value.imaginary != 0))
        return REFUSE_LINE(self, "a skew-symmetric matrix has only zeros on its diagonal");
    if (self->symmetry == GENERAL || row == column) return TD_OK;

    /* Mirroring would double the entries of a matrix that is written out in full. */
    *(row < column ? &self->has_upper : &self->has_lower) = true;
    if (self->has_upper && self->has_lower)
        return REFUSE_LINE(self, "a %s file lists one triangle, and this has entries in both: is it general?",
                           symmetries[self->symmetry]);
    if (self->symmetry == SKEW_SYMMETRIC) value.real = 0 - value.real;
    if (self->symmetry != SYMMETRIC) value.imaginary = 0 - value.imaginary;
    return add_to_cell(self, column, row, value); /* NOLINT(readability-suspicious-call-argument) */
}

static int64_t first_listed_row(const market_reader *self, int64_t column) {
    return self->symmetry == GENERAL ? 0 : column + (self->symmetry == SKEW_SYMMETRIC);
}

static td_status read_entries(market_reader *self) {
    int64_t row = first_listed_row(self, 0), column = 0;
    for (int64_t entry = 0; entry < self->entries; entry++) {
        if (!find_word(self))
            return REFUSE_LINE(self, "the file ends after %" PRId64 " of its %" PRId64 " entries", entry,
                               self->entries);
        if (self->layout == ARRAY) {
            TD_TRY(read_value(self, row, column));
            if (++row == self->rows) row = first_listed_row(self, ++column);
            continue;
        }
        column = 1;
        TD_TRY(read_count(self, "row", 1, self->rows, &row));
        if (self->object == MATRIX) TD_TRY(read_count(self, "column", 1, self->columns, &column));
        TD_TRY(read_value(self, row - 1, column - 1));
    }
    if (!find_word(self)) return TD_OK;
    return REFUSE_LINE(self, "the file goes on after the %" PRId64 " entries that it announces",
                       self->entries);
}

td_status td_matrix_market_parse(const char *text, const td_dtype *dtype, size_t limit, td_array *result,
                                 td_error *error) {
    market_reader self = {text, 1, error, .result = result};
    TD_TRY(read_banner(&self));
    TD_TRY(read_sizes(&self));
    self.must_be_exact = !dtype && (self.field == INTEGER || self.field == UNSIGNED_INTEGER);
    td_dtype own = self.field == COMPLEX ? TD_COMPLEX128 : TD_FLOAT64;
    *result = (td_array){dtype ? *dtype : own, self.object == MATRIX ? 2 : 1, {self.rows, self.columns}};
    size_t size = td_size_mul((size_t)(self.rows * self.columns), td_element_size(result->dtype));
    if (size > limit || size == SIZE_MAX)
        return td_fail(error, TD_LIMIT_EXCEEDED, "as a dense %s matrix, %s takes more than %zu bytes",
                       td_dtype_text(result->dtype), td_list_text(result->rank, result->shape).text, limit);
    if (!(result->data = calloc(size + 1, 1))) return td_fail(error, TD_OUT_OF_MEMORY, "out of memory");
    td_status status = read_entries(&self);
    if (status != TD_OK) free(result->data);
    return status;
}
