#include "server/http/json_writer.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { NUMBER_ROOM = 40, VALUES_PER_CHECK = 4096 };

static void put_word(td_json_writer *self, const char *word) {
    td_reply_write(&self->reply, word, strlen(word));
}

static bool has_ended(const td_json_writer *self) {
    return self->reply.refused_bytes || (self->job && td_job_has_ended(self->job));
}

/* ---- Numbers. Each function returns the end of what it wrote. ---- */

static char *print_natural(char *to, uint64_t number) {
    char digits[20], *first = digits + sizeof digits;
    do *--first = (char)('0' + number % 10);
    while (number /= 10);
    return mempcpy(to, first, (size_t)(digits + sizeof digits - first));
}

/* digits * 10^exponent, in a form that every reader takes for a float. */
static char *print_decimal(char *to, uint64_t digits, int exponent) {
    for (; digits > 0 && digits % 10 == 0; digits /= 10) exponent++;
    char text[20];
    const int count = (int)(print_natural(text, digits) - text), point = count + exponent;
    const bool is_plain = point > -4 && point <= 16;
    const int whole = is_plain ? point : 1;
    for (int i = whole > 0 ? 0 : whole - 1; i < count || i <= whole; i++) {
        if (i == whole) *to++ = '.';
        *to++ = (char)(i >= 0 && i < count ? text[i] : '0');
    }
    return is_plain ? to : print_natural(stpcpy(to, point > 0 ? "e" : "e-"), (uint64_t)abs(point - 1));
}

/* The fewest digits that give the same float32 back, even to a reader that rounds twice. Nine always do. The
 * arithmetic errs by 1e-15 at most, and takes a tenth of printf's time. */
static char *print_single(char *to, double size) {
    int exponent = (int)floor(log10(size)) - (size < FLT_MIN ? 0 : 5);
    for (double unit = exp10(exponent);; unit /= 10, exponent--) {
        const uint64_t digits = (uint64_t)(size / unit + 0.5);
        const double back = (double)digits * unit;
        if ((float)(back * (1 - 1e-14)) == size && (float)(back * (1 + 1e-14)) == size)
            return print_decimal(to, digits, exponent);
    }
}

static char *print_double(char *to, double size) {
    int length = snprintf(to, NUMBER_ROOM - 1, "%.15g", size);
    if (strtod(to, NULL) != size) length = snprintf(to, NUMBER_ROOM - 1, "%.17g", size);
    return strpbrk(to, ".e") ? to + length : stpcpy(to + length, ".0");
}

static char *print_float(char *to, double number, bool is_single) {
    if (isnan(number)) return stpcpy(to, "NaN");
    if (signbit(number)) *to++ = '-';
    if (isinf(number)) return stpcpy(to, "Infinity");
    if (number == 0) return stpcpy(to, "0.0");
    return (is_single ? print_single : print_double)(to, fabs(number));
}

static char *print_scalar(char *to, td_scalar value, bool is_single) {
    switch (value.kind) {
    case TD_SCALAR_BOOL: return stpcpy(to, value.natural ? "true" : "false");
    case TD_SCALAR_NATURAL: return print_natural(to, value.natural);
    case TD_SCALAR_NEGATIVE: /* MessagePack's signed forms also hold numbers above 0 */
        return value.negative < 0 ? print_natural(stpcpy(to, "-"), 0 - value.natural)
                                  : print_natural(to, value.natural);
    case TD_SCALAR_FLOAT: return print_float(to, value.real, is_single);
    default:
        to = print_float(stpcpy(to, "["), value.real, is_single);
        return stpcpy(print_float(stpcpy(to, ","), value.imaginary, is_single), "]");
    }
}

static void put_scalar(td_json_writer *self, bool is_first, td_scalar value, bool is_single) {
    char text[2 * NUMBER_ROOM + 4];
    text[0] = ',';
    td_reply_write(&self->reply, text + is_first,
                   (size_t)(print_scalar(text + 1, value, is_single) - text) - is_first);
}

/* ---- Structure ---- */

static void begin_value(td_json_writer *self) {
    const uint64_t done = self->depth > 0 ? self->levels[self->depth - 1].done : 0;
    if (done > 0) put_word(self, self->levels[self->depth - 1].is_map && done % 2 ? ":" : ",");
}

static void end_value(td_json_writer *self) {
    while (self->depth > 0 && ++self->levels[self->depth - 1].done == self->levels[self->depth - 1].count)
        put_word(self, self->levels[--self->depth].is_map ? "}" : "]");
}

static void put_string_part(td_json_writer *self, const char *bytes, size_t length) {
    size_t written = 0;
    for (size_t i = 0; i < length; i++) {
        if ((uint8_t)bytes[i] >= ' ' && bytes[i] != '"' && bytes[i] != '\\') continue;
        char escape[12];
        snprintf(escape, sizeof escape, bytes[i] < ' ' ? "\\u%04x" : "\\%c", bytes[i]);
        td_reply_write(&self->reply, bytes + written, i - written);
        put_word(self, escape);
        written = i + 1;
    }
    td_reply_write(&self->reply, bytes + written, length - written);
    if ((self->string_left -= length) > 0) return;
    put_word(self, "\"");
    end_value(self);
}

static void put_token(td_json_writer *self, td_token token) {
    const bool is_map = token.kind == TD_TOKEN_MAP;
    begin_value(self);
    if (td_token_children(token) > 0) {
        self->levels[self->depth].done = 0;
        self->levels[self->depth].count = td_token_children(token);
        self->levels[self->depth++].is_map = is_map;
        return put_word(self, is_map ? "{" : "[");
    }
    if (token.kind == TD_TOKEN_BYTES && (self->string_left = token.length) > 0) return put_word(self, "\"");
    if (td_token_is_scalar(token))
        put_scalar(self, true, td_token_scalar(token), false);
    else
        put_word(self, token.kind == TD_TOKEN_NIL     ? "null"
                       : token.kind == TD_TOKEN_BYTES ? "\"\""
                       : is_map                       ? "{}"
                                                      : "[]");
    end_value(self);
}

/* The packer makes one call for each header, and others for a string's bytes. */
static int on_packed(void *writer, const char *bytes, size_t length) {
    td_json_writer *self = writer;
    if (length > 0 && self->string_left > 0)
        put_string_part(self, bytes, length);
    else if (length > 0)
        put_token(self, td_read_header((const uint8_t *)bytes));
    return 0;
}

/* ---- Tensors ---- */

static void put_values(td_json_writer *self, td_dtype dtype, const char *data, size_t count) {
    const bool is_single = td_dtype_part(dtype) != TD_FLOAT64;
    put_word(self, "[");
    for (size_t i = 0; i < count && (i % VALUES_PER_CHECK || !has_ended(self)); i++)
        put_scalar(self, i == 0, td_scalar_load(dtype, data + i * td_element_size(dtype)), is_single);
    put_word(self, "]");
}

static void put_base64(td_json_writer *self, const uint8_t *bytes, size_t length) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    put_word(self, "{\"base64\":\"");
    for (size_t i = 0; i < length && !has_ended(self);) {
        char text[1024], *end = text;
        for (; i < length && end < text + sizeof text; i += 3) {
            uint32_t bits = 0;
            for (size_t j = i; j < i + 3; j++) bits = bits << 8 | (j < length ? bytes[j] : 0);
            for (size_t j = 0; j < 4; j++)
                *end++ = (char)(i + j <= length ? alphabet[bits >> (18 - 6 * j) & 63] : '=');
        }
        td_reply_write(&self->reply, text, (size_t)(end - text));
    }
    put_word(self, "\"}");
}

static void put_elements(td_rpc_reply *reply, const td_ndarray *tensor, bool as_values) {
    td_json_writer *self = TD_CONTAINER(reply, td_json_writer, reply);
    begin_value(self);
    if (as_values)
        put_values(self, tensor->layout.dtype, tensor->data, (size_t)td_layout_count(tensor->layout));
    else
        put_base64(self, (const uint8_t *)tensor->data, td_layout_bytes(tensor->layout));
    end_value(self);
}

msgpack_packer *td_json_begin(td_json_writer *writer, const td_job *job) {
    writer->output = (td_output){0};
    writer->job = job;
    writer->string_left = 0;
    writer->depth = 0;
    td_reply_begin(&writer->reply, &writer->output);
    writer->reply.packer = (msgpack_packer){writer, on_packed};
    writer->reply.put_elements = put_elements;
    return &writer->reply.packer;
}
