/* The structured error of a reply. The caller owns it, and filling it allocates nothing. */
#pragma once

#include "base/text.h"
#include "tensord/status.h"

enum { TD_WIRE_STATUS_COUNT = TD_PERMISSION_DENIED + 1, TD_MAX_DETAILS = 4 };

typedef struct {
    const char *key;
    const char *text; /* static; NULL when the detail is `number` */
    int64_t number;
} td_detail;

typedef struct {
    td_status code;
    const char *op; /* static, or NULL; the reply's message starts with it */
    int detail_count;
    td_detail details[TD_MAX_DETAILS];
    char message[640];
} td_error;

/* Replaces the error and returns `code`. A client's bytes go in through td_quote only. */
td_status td_fail(td_error *error, td_status code, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

/* Each adds to an error that td_fail has filled, and returns its code. */
td_status td_error_prefix(td_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));
td_status td_error_number(td_error *error, const char *key, int64_t number);
td_status td_error_word(td_error *error, const char *key, const char *text);

/* For wire codes only. */
const char *td_status_text(td_status code);
bool td_status_from_text(td_text text, td_status *code);
static inline bool td_status_is_transient(td_status code) {
    return code == TD_OVERLOADED || code == TD_SHUTTING_DOWN;
}

#define TD_TRY(expression)                                                                                   \
    do {                                                                                                     \
        td_status tried_ = (expression);                                                                     \
        if (tried_ != TD_OK) return tried_;                                                                  \
    } while (0)
