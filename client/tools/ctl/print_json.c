/* Strict JSON, written as it goes: a tree of jansson values would cost 40 bytes an element, and has no
 * uint64. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "client/tools/ctl/digits.h"
#include "client/tools/ctl/print.h"

static void print_string(td_text text) {
    putchar('"');
    for (size_t at = 0, size; at < text.length; at += size + (size == 0)) {
        uint32_t character = 0xfffd;
        size = td_utf8_next(text.bytes + at, text.length - at, &character);
        if (character == '"' || character == '\\')
            printf("\\%c", (char)character);
        else if (size == 0 || character < 0x20 || (character >= 0x7f && character < 0xa0))
            printf("\\u%04x", character);
        else
            fwrite(text.bytes + at, 1, size, stdout);
    }
    putchar('"');
}

static void print_float(double value, td_dtype dtype) {
    if (isfinite(value))
        fputs(python_digits(value, dtype).text, stdout);
    else
        fputs(isnan(value) ? "\"NaN\"" : value > 0 ? "\"Infinity\"" : "\"-Infinity\"", stdout);
}

static void print_key(const td_value *map, size_t index) {
    const char *key = td_value_key_at(map, index);
    print_string(td_text_of(key ? key : ""));
    fputs(": ", stdout);
}

static void print_items(const td_value *value, const char *brackets) {
    putchar(brackets[0]);
    for (size_t i = 0; i < td_value_length(value); i++) {
        if (i > 0) fputs(", ", stdout);
        if (td_value_kind_of(value) == TD_VALUE_MAP) print_key(value, i);
        print_json(td_value_at(value, i));
    }
    putchar(brackets[1]);
}

void print_json(const td_value *value) {
    switch (td_value_kind_of(value)) {
    case TD_VALUE_NIL: fputs("null", stdout); break;
    case TD_VALUE_BOOL: fputs(td_value_bool(value) ? "true" : "false", stdout); break;
    case TD_VALUE_INT: printf("%" PRId64, td_value_int(value)); break;
    case TD_VALUE_UINT: printf("%" PRIu64, td_value_uint(value)); break;
    case TD_VALUE_FLOAT: print_float(td_value_float(value), TD_FLOAT64); break;
    case TD_VALUE_TEXT:
    case TD_VALUE_BYTES: print_string((td_text){td_value_text(value), td_value_length(value)}); break;
    case TD_VALUE_LIST: print_items(value, "[]"); break;
    case TD_VALUE_MAP: print_items(value, "{}"); break;
    }
}

void print_json_line(const td_value *value) {
    print_json(value);
    putchar('\n');
}

static void print_element(td_dtype dtype, td_scalar value) {
    if (value.kind < TD_SCALAR_FLOAT) {
        fputs(td_scalar_text(value).text, stdout);
    } else if (value.kind == TD_SCALAR_FLOAT) {
        print_float(value.real, dtype);
    } else {
        putchar('[');
        print_float(value.real, td_dtype_part(dtype));
        fputs(", ", stdout);
        print_float(value.imaginary, td_dtype_part(dtype));
        putchar(']');
    }
}

static void print_output(const td_tensor *tensor, const char *name, bool with_values) {
    td_dtype dtype = td_tensor_dtype(tensor);
    const char *data = td_tensor_data(tensor);
    putchar('{');
    if (name) {
        fputs("\"name\": ", stdout);
        print_string(td_text_of(name));
        fputs(", ", stdout);
    }
    printf("\"dtype\": \"%s\", \"shape\": [", td_dtype_name(dtype));
    for (int axis = 0; axis < td_tensor_rank(tensor); axis++)
        printf("%s%" PRId64, axis ? ", " : "", td_tensor_shape(tensor)[axis]);
    fputs(td_tensor_is_column_major(tensor) ? "], \"order\": \"F\"" : "]", stdout);
    if (td_tensor_name(tensor)) {
        fputs(", \"ref\": ", stdout);
        print_string(td_text_of(td_tensor_name(tensor)));
    } else if (data && with_values) {
        fputs(", \"values\": [", stdout);
        for (size_t i = 0; i < td_tensor_count(tensor); i++) {
            if (i > 0) fputs(", ", stdout);
            print_element(dtype, td_scalar_load(dtype, data + i * td_element_size(dtype)));
        }
        putchar(']');
    }
    putchar('}');
}

void print_json_outputs(const td_reply *reply, bool with_values) {
    const td_value *result = td_reply_result(reply);
    if (!td_value_get(result, "outputs")) return print_json_line(result);
    fputs("{\"outputs\": [", stdout);
    for (size_t i = 0; i < td_reply_output_count(reply); i++) {
        if (i > 0) fputs(", ", stdout);
        print_output(td_reply_output(reply, i), td_reply_output_name(reply, i), with_values);
    }
    putchar(']');
    for (size_t i = 0; i < td_value_length(result); i++) {
        const char *key = td_value_key_at(result, i);
        if (!key || strcmp(key, "outputs") == 0) continue;
        fputs(", ", stdout);
        print_key(result, i);
        print_json(td_value_at(result, i));
    }
    puts("}");
}

void print_json_error(const td_reply *reply) {
    fputs("{\"error\": {\"code\": ", stdout);
    print_string(td_text_of(td_reply_code(reply)));
    fputs(", \"message\": ", stdout);
    print_string(td_text_of(td_reply_message(reply)));
    printf(", \"retryable\": %s, \"details\": ", td_reply_retryable(reply) ? "true" : "false");
    print_json(td_reply_details(reply));
    puts("}}");
}
