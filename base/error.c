#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static const char *const names[TD_WIRE_STATUS_COUNT] = {
    [TD_OK] = "ok",
    [TD_PARSE_ERROR] = "parse_error",
    [TD_UNAUTHENTICATED] = "unauthenticated",
    [TD_UNKNOWN_OP] = "unknown_op",
    [TD_INVALID_REQUEST] = "invalid_request",
    [TD_INVALID_TENSOR] = "invalid_tensor",
    [TD_NOT_FOUND] = "not_found",
    [TD_INVALID_CONFIG] = "invalid_config",
    [TD_DTYPE_MISMATCH] = "dtype_mismatch",
    [TD_UNSUPPORTED_DTYPE] = "unsupported_dtype",
    [TD_AXIS_OUT_OF_BOUNDS] = "axis_out_of_bounds",
    [TD_DUPLICATE_AXIS] = "duplicate_axis",
    [TD_AXIS_ROLE_CONFLICT] = "axis_role_conflict",
    [TD_SHAPE_MISMATCH] = "shape_mismatch",
    [TD_LIMIT_EXCEEDED] = "limit_exceeded",
    [TD_OVERLOADED] = "overloaded",
    [TD_DEADLINE_EXCEEDED] = "deadline_exceeded",
    [TD_CANCELLED] = "cancelled",
    [TD_SHUTTING_DOWN] = "shutting_down",
    [TD_INVALID_VALUE] = "invalid_value",
    [TD_INDEX_OUT_OF_BOUNDS] = "index_out_of_bounds",
    [TD_NOT_POSITIVE_DEFINITE] = "not_positive_definite",
    [TD_SINGULAR_MATRIX] = "singular_matrix",
    [TD_NO_CONVERGENCE] = "no_convergence",
    [TD_KERNEL_FAULT] = "kernel_fault",
    [TD_PERMISSION_DENIED] = "permission_denied",
};

const char *td_status_text(td_status code) { return names[code]; }

bool td_status_from_text(td_text text, td_status *code) {
    for (int i = 1; i < TD_WIRE_STATUS_COUNT; i++) {
        if (!td_text_is(text, names[i])) continue;
        *code = (td_status)i;
        return true;
    }
    return false;
}

/* A message that was cut to fit may end inside a character. */
static void keep_valid_prefix(char *message) {
    size_t length = strlen(message), at = 0, size;
    uint32_t character;
    while ((size = td_utf8_next(message + at, length - at, &character))) at += size;
    message[at] = 0;
}

td_status td_fail(td_error *error, td_status code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    keep_valid_prefix(error->message);
    error->op = NULL;
    error->detail_count = 0;
    return error->code = code;
}

td_status td_error_prefix(td_error *error, const char *format, ...) {
    char joined[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(joined, sizeof joined, format, arguments);
    va_end(arguments);
    strncat(joined, error->message, sizeof joined - strlen(joined) - 1);
    keep_valid_prefix(joined);
    memcpy(error->message, joined, sizeof joined);
    return error->code;
}

static td_status add_detail(td_error *error, td_detail detail) {
    if (error->detail_count < TD_MAX_DETAILS) error->details[error->detail_count++] = detail;
    return error->code;
}

td_status td_error_number(td_error *error, const char *key, int64_t number) {
    return add_detail(error, (td_detail){key, NULL, number});
}

td_status td_error_word(td_error *error, const char *key, const char *text) {
    return add_detail(error, (td_detail){key, text, 0});
}
