/* NumPy's layout: the elements that show share one notation and one width, and a large tensor shows its
 * edges. */
#include "client/tools/ctl/print.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/checked.h"
#include "client/tools/ctl/digits.h"

enum { LINE_WIDTH = 75, SUMMARIZED_ABOVE = 1000, EDGE_ITEMS = 3 };

/* How to write the real parts, or the imaginary ones. */
typedef struct {
    double smallest, largest; /* of the finite magnitudes other than 0 */
    bool has_special, has_signed_infinity, always_signed, scientific;
    int whole_width, fraction_width, exponent_width;
} notation;

typedef struct {
    td_dtype dtype;
    int rank, precision, integer_width;
    const int64_t *shape;
    int64_t strides[TD_MAX_RANK]; /* in bytes */
    bool summarized;
    notation parts[2];
} printer;

typedef struct {
    char text[160];
} cell_text;

static int wider(int width, size_t other) { return (int)td_max(width, (int64_t)other); }

static bool is_gap(const printer *self, int axis, int64_t index) {
    return self->summarized && index == EDGE_ITEMS && self->shape[axis] > 2 * EDGE_ITEMS;
}

static int64_t next_index(const printer *self, int axis, int64_t index) {
    return is_gap(self, axis, index) ? self->shape[axis] - EDGE_ITEMS : index + 1;
}

static void visit_shown(printer *self, int axis, const char *data, void (*visit)(printer *, td_scalar)) {
    if (axis == self->rank) return visit(self, td_scalar_load(self->dtype, data));
    for (int64_t i = 0; i < self->shape[axis]; i = next_index(self, axis, i))
        if (!is_gap(self, axis, i)) visit_shown(self, axis + 1, data + i * self->strides[axis], visit);
}

static void note_range(notation *part, double value) {
    part->has_special |= !isfinite(value);
    part->has_signed_infinity |= value == -INFINITY;
    if (!isfinite(value) || value == 0) return;
    part->smallest = fmin(part->smallest, fabs(value));
    part->largest = fmax(part->largest, fabs(value));
}

static void note_ranges(printer *self, td_scalar value) {
    note_range(&self->parts[0], value.real);
    note_range(&self->parts[1], value.imaginary);
}

static digits finite_digits(const printer *self, const notation *part, double value) {
    return (part->scientific ? scientific_digits : positional_digits)(value, td_dtype_part(self->dtype),
                                                                      self->precision);
}

static void note_width(const printer *self, notation *part, double value) {
    if (!isfinite(value)) return;
    digits number = finite_digits(self, part, value);
    size_t whole = strcspn(number.text, "."), mantissa = strcspn(number.text, "e");
    part->whole_width = wider(part->whole_width, whole + (part->always_signed && !signbit(value)));
    part->fraction_width = wider(part->fraction_width, mantissa - whole - 1);
    part->exponent_width = wider(part->exponent_width, strlen(number.text) - mantissa);
}

static void note_widths(printer *self, td_scalar value) {
    note_width(self, &self->parts[0], value.real);
    if (value.kind == TD_SCALAR_COMPLEX) note_width(self, &self->parts[1], value.imaginary);
}

static void note_integer_width(printer *self, td_scalar value) {
    self->integer_width = wider(self->integer_width, strlen(td_scalar_text(value).text));
}

static void choose_notations(printer *self, const char *data) {
    self->parts[0] = (notation){.smallest = INFINITY};
    self->parts[1] = (notation){.smallest = INFINITY, .always_signed = true, .has_signed_infinity = true};
    visit_shown(self, 0, data, note_ranges);
    for (notation *part = self->parts; part < self->parts + 2; part++)
        part->scientific =
            part->largest >= 1e8 || part->smallest < 1e-4 || part->largest / part->smallest > 1000;
    visit_shown(self, 0, data, note_widths);
    for (notation *part = self->parts; part < self->parts + 2; part++) {
        int special = 3 + part->has_signed_infinity - 1 - part->fraction_width - part->exponent_width;
        if (part->has_special && special > part->whole_width) part->whole_width = special;
    }
}

/* Writes one part and its suffix, padded on both sides. Returns the length. */
static int write_part(const printer *self, const notation *part, double value, const char *suffix,
                      char *out) {
    int width = part->whole_width + 1 + part->fraction_width + part->exponent_width;
    const char *plus = part->always_signed && (isnan(value) || !signbit(value)) ? "+" : "";
    char text[80];
    if (!isfinite(value)) {
        snprintf(text, sizeof text, "%s%s", plus, python_digits(value, TD_FLOAT64).text);
        return sprintf(out, "%*s%s", width, text, suffix);
    }
    if (part->scientific) {
        snprintf(text, sizeof text, "%s%#.*e", plus, part->fraction_width, value);
        char *exponent = strchr(text, 'e');
        if ((int)strlen(exponent) < part->exponent_width) { /* another element has three digits there */
            memmove(exponent + 3, exponent + 2, 3);
            exponent[2] = '0';
        }
        return sprintf(out, "%*s%s", width, text, suffix);
    }
    int length = snprintf(text, sizeof text, "%s%s", plus, finite_digits(self, part, value).text);
    int after = part->fraction_width - (length - (int)strcspn(text, ".") - 1);
    return sprintf(out, "%*s%s%*s", width - after, text, suffix, after, "");
}

static cell_text element_word(const printer *self, const char *data) {
    td_scalar value = td_scalar_load(self->dtype, data);
    cell_text out;
    if (value.kind == TD_SCALAR_BOOL) return value.natural ? (cell_text){" True"} : (cell_text){"False"};
    if (value.kind < TD_SCALAR_FLOAT) {
        snprintf(out.text, sizeof out.text, "%*s", self->integer_width, td_scalar_text(value).text);
        return out;
    }
    int length = write_part(self, &self->parts[0], value.real, "", out.text);
    if (value.kind == TD_SCALAR_COMPLEX)
        write_part(self, &self->parts[1], value.imaginary, "j", out.text + length);
    return out;
}

/* Spaces are held back, so that no line ends with one. */
static void print_row(const printer *self, const char *data) {
    int axis = self->rank - 1, indent = self->rank, column = indent, spaces = 0;
    for (int64_t i = 0; i < self->shape[axis]; i = next_index(self, axis, i)) {
        cell_text item =
            is_gap(self, axis, i) ? (cell_text){"..."} : element_word(self, data + i * self->strides[axis]);
        int length = (int)strlen(item.text), visible = length;
        if (column > indent && column + length > LINE_WIDTH - self->rank) {
            putchar('\n');
            column = spaces = indent;
        }
        while (item.text[visible - 1] == ' ') visible--;
        printf("%*s%.*s", spaces, "", visible, item.text);
        spaces = length - visible + 1;
        column += length + 1;
    }
    printf("%*s", spaces - 1, "");
}

static void print_axis(const printer *self, int axis, const char *data) {
    putchar('[');
    if (axis == self->rank - 1) print_row(self, data);
    for (int64_t i = 0; axis < self->rank - 1 && i < self->shape[axis]; i = next_index(self, axis, i)) {
        for (int lines = i ? self->rank - axis - 1 : 0; lines > 0; lines--) putchar('\n');
        printf("%*s", i ? axis + 1 : 0, "");
        if (is_gap(self, axis, i))
            fputs("...", stdout);
        else
            print_axis(self, axis + 1, data + i * self->strides[axis]);
    }
    putchar(']');
}

/* Python leaves the .0 off the parts of a complex number. */
static digits part_digits(double value, td_dtype dtype) {
    digits number = python_digits(value, td_dtype_part(dtype));
    char *end = number.text + strlen(number.text);
    if (strcmp(end - 2, ".0") == 0) end[-2] = 0;
    return number;
}

static void print_scalar(td_dtype dtype, td_scalar value) {
    if (value.kind == TD_SCALAR_BOOL) {
        fputs(value.natural ? "True" : "False", stdout);
    } else if (value.kind < TD_SCALAR_FLOAT) {
        fputs(td_scalar_text(value).text, stdout);
    } else if (value.kind == TD_SCALAR_FLOAT) {
        fputs(python_digits(value.real, dtype).text, stdout);
    } else {
        digits imaginary = part_digits(value.imaginary, dtype);
        if (value.real == 0 && !signbit(value.real))
            printf("%sj", imaginary.text);
        else
            printf("(%s%s%sj)", part_digits(value.real, dtype).text, imaginary.text[0] == '-' ? "" : "+",
                   imaginary.text);
    }
}

void print_tensor(const td_tensor *tensor, print_style style) {
    const char *data = td_tensor_data(tensor);
    printer self = {td_tensor_dtype(tensor), td_tensor_rank(tensor), style.precision,
                    .shape = td_tensor_shape(tensor),
                    .summarized = !style.full && td_tensor_count(tensor) > SUMMARIZED_ABOVE};
    if (td_tensor_count(tensor) == 0) {
        fputs("[]", stdout);
    } else if (self.rank == 0) {
        print_scalar(self.dtype, td_scalar_load(self.dtype, data));
    } else {
        int64_t stride = (int64_t)td_element_size(self.dtype);
        for (int i = 0; i < self.rank; i++) {
            int axis = td_tensor_is_column_major(tensor) ? i : self.rank - 1 - i;
            self.strides[axis] = stride;
            stride *= self.shape[axis];
        }
        if (td_dtype_in(self.dtype, TD_SET_INEXACT))
            choose_notations(&self, data);
        else
            visit_shown(&self, 0, data, note_integer_width);
        print_axis(&self, 0, data);
    }
    putchar('\n');
}
