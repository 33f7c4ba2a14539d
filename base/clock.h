#pragma once

#include <stdint.h>
#include <time.h>

#define TD_MICROSECOND INT64_C(1000)
#define TD_MILLISECOND INT64_C(1000000)
#define TD_SECOND INT64_C(1000000000)
#define TD_NEVER INT64_MAX

static inline int64_t td_read_clock(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return time.tv_sec * TD_SECOND + time.tv_nsec;
}

/* Monotonic nanoseconds. */
static inline int64_t td_now(void) { return td_read_clock(CLOCK_MONOTONIC); }

/* What to give a libuv timer so that it fires at `time` or just after. */
static inline uint64_t td_milliseconds_until(int64_t time) {
    int64_t left = time - td_now();
    return left > 0 ? (uint64_t)(left / TD_MILLISECOND) + 1 : 0;
}
