/* Lines on standard error, as text or JSON, from any thread. A client's bytes go in through td_quote only. */
#pragma once

#include <stdbool.h>

typedef enum { TD_LOG_DEBUG, TD_LOG_INFO, TD_LOG_WARN, TD_LOG_ERROR } td_log_level;
extern const char *const td_log_levels[];

void td_log_configure(td_log_level lowest, bool as_json);
bool td_log_wants(td_log_level level);

/* `event` is a fixed word to search for. A line is dropped if standard error would block. */
void td_log(td_log_level level, const char *event, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For what a client can cause: each level gets a few lines a second, and the next line counts those left out.
 */
void td_log_limited(td_log_level level, const char *event, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
