#include "base/log.h"

#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

enum { MESSAGE_BYTES = 1024, BURST_LINES = 20, LINES_PER_SECOND = 5 };

const char *const td_log_levels[] = {"debug", "info", "warn", "error", NULL};

static td_log_level lowest_level = TD_LOG_INFO;
static bool json;

static pthread_mutex_t limit_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    int64_t paid_until;
    unsigned long suppressed;
} limits[TD_LOG_ERROR + 1];

void td_log_configure(td_log_level lowest, bool as_json) {
    lowest_level = lowest;
    json = as_json;
}

bool td_log_wants(td_log_level level) { return level >= lowest_level; }

/* Paths and system messages pass through here too, so nothing is taken to be clean. */
static void escape(const char *message, char *out) {
    for (size_t left = strlen(message); left > 0;) {
        uint32_t character = 0;
        size_t size = td_utf8_next(message, left, &character);
        if (size == 0 || character < 0x20 || character == 0x7f) {
            *out++ = '?';
            size = 1;
        } else {
            if (json && (character == '"' || character == '\\')) *out++ = '\\';
            out = mempcpy(out, message, size);
        }
        message += size;
        left -= size;
    }
    *out = 0;
}

static void write_line(td_log_level level, const char *event, unsigned long suppressed, const char *format,
                       va_list arguments) {
    char raw[MESSAGE_BYTES], message[2 * MESSAGE_BYTES], line[2 * MESSAGE_BYTES + 256], time[32],
        tail[64] = "";
    vsnprintf(raw, sizeof raw, format, arguments);
    escape(raw, message);

    int64_t now = td_read_clock(CLOCK_REALTIME);
    time_t seconds = now / TD_SECOND;
    struct tm fields;
    size_t used = strftime(time, sizeof time, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &fields));
    snprintf(time + used, sizeof time - used, ".%03dZ", (int)(now % TD_SECOND / TD_MILLISECOND));

    if (suppressed)
        snprintf(tail, sizeof tail, json ? ",\"suppressed\":%lu" : " (%lu lines suppressed)", suppressed);
    int length = snprintf(line, sizeof line,
                          json ? "{\"time\":\"%s\",\"level\":\"%s\",\"event\":\"%s\",\"message\":\"%s\"%s}\n"
                               : "%s %-5s %s: %s%s\n",
                          time, td_log_levels[level], event, message, tail);
    struct pollfd sink = {STDERR_FILENO, POLLOUT};
    if (poll(&sink, 1, 0) == 1 && write(STDERR_FILENO, line, (size_t)length) < 0) return;
}

void td_log(td_log_level level, const char *event, const char *format, ...) {
    if (!td_log_wants(level)) return;
    va_list arguments;
    va_start(arguments, format);
    write_line(level, event, 0, format, arguments);
    va_end(arguments);
}

void td_log_limited(td_log_level level, const char *event, const char *format, ...) {
    if (!td_log_wants(level)) return;
    int64_t now = td_now(), price = TD_SECOND / LINES_PER_SECOND;
    pthread_mutex_lock(&limit_lock);
    if (limits[level].paid_until < now) limits[level].paid_until = now;
    bool allowed = limits[level].paid_until - now < BURST_LINES * price;
    unsigned long suppressed = limits[level].suppressed;
    limits[level].suppressed = allowed ? 0 : suppressed + 1;
    if (allowed) limits[level].paid_until += price;
    pthread_mutex_unlock(&limit_lock);
    if (!allowed) return;

    va_list arguments;
    va_start(arguments, format);
    write_line(level, event, suppressed, format, arguments);
    va_end(arguments);
}
