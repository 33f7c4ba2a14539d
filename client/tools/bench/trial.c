#include "client/tools/bench/trial.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

atomic_bool interrupted;

static void merge(tally *sum, const tally *part) {
    sum->sent += part->sent;
    sum->received += part->received;
    sum->unsent += part->unsent;
    sum->mismatches += part->mismatches;
    sum->errors += part->errors;
    sum->completed += part->completed;
    sum->seconds = fmax(sum->seconds, part->seconds);
    for (size_t i = 0; i < STATUS_COUNT; i++) {
        if (!sum->errors_by_status[i])
            memcpy(sum->first_messages[i], part->first_messages[i], sizeof *sum->first_messages);
        sum->errors_by_status[i] += part->errors_by_status[i];
    }
    for (size_t i = 0; i < MOST_JOBS; i++) sum->sent_by_job[i] += part->sent_by_job[i];
    histogram_merge(&sum->latency, &part->latency);
    histogram_merge(&sum->run_time, &part->run_time);
}

typedef struct {
    int64_t time;
    uint64_t replies;
} milestone;

static void show_progress(share *shares, size_t count, milestone *last) {
    milestone now = {monotonic_ns() - shares->origin};
    uint64_t errors = 0;
    for (size_t i = 0; i < count; i++) {
        now.replies += atomic_load_explicit(&shares[i].live_replies, memory_order_relaxed);
        errors += atomic_load_explicit(&shares[i].live_errors, memory_order_relaxed);
    }
    fprintf(stderr, "%5.1f s %12.0f replies/s %10ju errors%s%s", (double)now.time / 1e9,
            (double)(now.replies - last->replies) * 1e9 / (double)(now.time - last->time), (uintmax_t)errors,
            now.time <= shares->warm ? "  (warming up)" : "", isatty(STDERR_FILENO) ? "\x1b[K\r" : "\n");
    *last = now;
}

static bool joins_soon(pthread_t thread) {
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec++;
    return pthread_timedjoin_np(thread, NULL, &limit) != ETIMEDOUT;
}

static uint64_t portion(uint64_t total, size_t index, size_t count) {
    return total / count + (index < total % count);
}

static void divide(session *connections, load settings, share *shares) {
    bench_connection *next = connections->connections;
    int64_t origin = monotonic_ns(), warm = (int64_t)(settings.warmup * 1e9);
    for (size_t i = 0; i < settings.threads; i++) {
        share *own = &shares[i];
        own->session = connections;
        own->connections = next;
        own->connection_count = portion(connections->connection_count, i, settings.threads);
        own->pipeline = settings.pipeline;
        own->origin = origin;
        own->warm = warm;
        own->end = settings.requests ? INT64_MAX : warm + (int64_t)(settings.duration * 1e9);
        own->quota = settings.requests ? portion(settings.requests, i, settings.threads) : UINT64_MAX;
        own->interval = settings.rate ? 1e9 * (double)settings.threads / settings.rate : 0;
        own->phase = own->interval * (double)i / (double)settings.threads;
        next += own->connection_count;
    }
}

tally *run_trial(session *connections, load settings) {
    share *shares = must(calloc(settings.threads, sizeof *shares));
    pthread_t *threads = must(calloc(settings.threads, sizeof *threads));
    divide(connections, settings, shares);
    for (size_t i = 0; i < settings.threads; i++) {
        int problem = pthread_create(&threads[i], NULL, drive, &shares[i]);
        if (problem) die(EXIT_LOCAL, "cannot start a thread: %s", strerror(problem));
    }
    tally *sum = must(calloc(1, sizeof *sum));
    milestone last = {0};
    for (size_t i = 0; i < settings.threads; i++) {
        while (!joins_soon(threads[i]))
            if (settings.progress) show_progress(shares, settings.threads, &last);
        merge(sum, &shares[i].tally);
    }
    if (last.time && isatty(STDERR_FILENO)) fputs("\x1b[K", stderr);
    free(threads);
    free(shares);
    return sum;
}
