/* One thread's event loop. In an open loop each request has a time at which it is due, and its latency counts
 * from then, so a stall of the daemon, or of this program, shows in every request that it held up. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/checked.h"
#include "client/tools/bench/trial.h"

enum {
    EVENTS = 256,
    BURST = 4096, /* requests to queue before reading again */
    TICK_MS = 50,
    PATIENCE_MS = 60000, /* for the last replies, without --timeout */
};

typedef struct {
    share *share;
    int epoll, timer;
    int64_t now, last_reply, timer_due;
    size_t next_connection, alive, outstanding;
    uint64_t random;
    double total_weight;
    bool sending;
} driver;

static void read_clock(driver *self) { self->now = monotonic_ns() - self->share->origin; }

static size_t choose_job(driver *self) {
    const session *all = self->share->session;
    if (all->job_count == 1) return 0;
    self->random +=
        0x9e3779b97f4a7c15U; /* steps of the golden ratio keep even a short run close to the weights */
    double left = (double)self->random * 0x1p-64 * self->total_weight;
    size_t index = 0;
    while (index + 1 < all->job_count && (left -= all->jobs[index].weight) >= 0) index++;
    return index;
}

static bool has_room(const driver *self, const bench_connection *line) {
    return self->share->tally.sent < self->share->quota && td_client_status(line->client) == TD_OK &&
           td_client_outstanding(line->client) < self->share->pipeline;
}

/* The request's context carries its start and its job, so there is nothing to allocate. */
static void send_one(driver *self, bench_connection *line, int64_t start) {
    size_t index = choose_job(self);
    uintptr_t context = (uintptr_t)start * MOST_JOBS + index;
    if (!td_client_send(line->client, td_request_retain(line->requests[index]), (void *)context)) must(NULL);
    self->share->tally.sent++;
    self->share->tally.sent_by_job[index]++;
    self->outstanding++;
}

static bool same_tensor(const td_tensor *a, const td_tensor *b) {
    return td_tensor_dtype(a) == td_tensor_dtype(b) && td_tensor_rank(a) == td_tensor_rank(b) &&
           memcmp(td_tensor_shape(a), td_tensor_shape(b), (size_t)td_tensor_rank(a) * sizeof(int64_t)) == 0 &&
           td_tensor_data(a) && td_tensor_data(b) &&
           memcmp(td_tensor_data(a), td_tensor_data(b), td_tensor_size(a)) == 0;
}

static bool same_outputs(const td_reply *a, const td_reply *b) {
    if (!b || td_reply_output_count(a) != td_reply_output_count(b)) return false;
    for (size_t i = 0; i < td_reply_output_count(a); i++)
        if (!same_tensor(td_reply_output(a, i), td_reply_output(b, i))) return false;
    return true;
}

static void count_errors(tally *totals, td_status status, const char *message, uint64_t count) {
    if (!totals->errors_by_status[status])
        snprintf(totals->first_messages[status], sizeof *totals->first_messages, "%s", message);
    totals->errors_by_status[status] += count;
    totals->errors += count;
}

static void record(driver *self, const td_reply *reply) {
    const session *all = self->share->session;
    tally *totals = &self->share->tally;
    td_status status = td_reply_status(reply);
    uintptr_t context = (uintptr_t)td_reply_context(reply);
    totals->received += status < TD_INVALID_ARGUMENT || status == TD_UNKNOWN_ERROR;
    if (status != TD_OK) return count_errors(totals, status, td_reply_message(reply), 1);
    if (all->verify && !same_outputs(reply, all->jobs[context % MOST_JOBS].first_reply)) totals->mismatches++;
    if (self->now < self->share->warm) return;
    totals->completed += self->now <= self->share->end;
    histogram_record(&totals->latency, self->now - (int64_t)(context / MOST_JOBS));
    if (!all->common.timing) return;
    const td_value *run_us = td_value_get(td_value_get(td_reply_result(reply), "timing"), "run_us");
    histogram_record(&totals->run_time, (int64_t)fmax(fmin(td_value_float(run_us) * 1000, 1e18), 0));
}

static void collect(driver *self, bench_connection *line) {
    for (td_reply *reply; (reply = td_client_take(line->client));) {
        record(self, reply);
        td_reply_free(reply);
        self->outstanding--;
        self->last_reply = self->now;
    }
}

static void watch(driver *self, bench_connection *line, int operation) {
    line->awaits_writing = td_client_unsent(line->client) > 0;
    struct epoll_event event = {line->awaits_writing ? EPOLLIN | EPOLLOUT : EPOLLIN, {.ptr = line}};
    if (epoll_ctl(self->epoll, operation, td_client_socket(line->client), &event) != 0)
        die(EXIT_LOCAL, "cannot watch a connection: %s", strerror(errno));
}

static void flush(driver *self, bench_connection *line) {
    td_status status = td_client_write(line->client);
    collect(self, line);
    if (status != TD_OK) {
        watch(self, line, EPOLL_CTL_DEL);
        self->alive--;
    } else if (line->awaits_writing != (td_client_unsent(line->client) > 0)) {
        watch(self, line, EPOLL_CTL_MOD);
    }
}

static void serve(driver *self, bench_connection *line, uint32_t events) {
    if (events & ~(uint32_t)EPOLLOUT) td_client_read(line->client);
    read_clock(self);
    collect(self, line);
    while (self->sending && !self->share->interval && has_room(self, line)) send_one(self, line, self->now);
    flush(self, line);
}

static int64_t next_due(const driver *self) {
    return (int64_t)(self->share->phase + (double)self->share->tally.sent * self->share->interval);
}

static void wake_at(driver *self, int64_t due) {
    int64_t time = self->share->origin + due;
    struct itimerspec setting = {.it_value = {time / 1000000000, time % 1000000000}};
    if (due != self->timer_due) timerfd_settime(self->timer, TFD_TIMER_ABSTIME, &setting, NULL);
    self->timer_due = due;
}

/* Deals the requests that are due to the connections with room. Returns whether more could go at once. */
static bool send_due(driver *self) {
    share *own = self->share;
    size_t first = self->next_connection, visited = 0, full = 0, queued = 0;
    for (; next_due(self) <= self->now && queued < BURST && full < own->connection_count; visited++) {
        bench_connection *line = &own->connections[self->next_connection];
        self->next_connection = (self->next_connection + 1) % own->connection_count;
        full = has_room(self, line) ? 0 : full + 1;
        if (full) continue;
        send_one(self, line, next_due(self));
        queued++;
    }
    for (size_t i = 0; i < visited && i < own->connection_count; i++) {
        bench_connection *line = &own->connections[(first + i) % own->connection_count];
        if (!line->awaits_writing && td_client_unsent(line->client) > 0) flush(self, line);
    }
    if (next_due(self) > self->now) wake_at(self, next_due(self));
    return queued == BURST;
}

static void stop_sending(driver *self) {
    share *own = self->share;
    self->sending = false;
    self->last_reply = self->now;
    if (own->tally.sent == own->quota) return;
    own->end = td_min(own->end, self->now);
    double due =
        own->interval ? fmin(ceil(((double)own->end - own->phase) / own->interval), (double)own->quota) : 0;
    own->tally.unsent = (uint64_t)fmax(due - (double)own->tally.sent, 0);
}

static bool goes_on(driver *self) {
    share *own = self->share;
    read_clock(self);
    atomic_store_explicit(&own->live_replies, own->tally.received, memory_order_relaxed);
    atomic_store_explicit(&own->live_errors, own->tally.errors, memory_order_relaxed);
    if (self->sending &&
        (self->now >= own->end || own->tally.sent == own->quota || interrupted || !self->alive))
        stop_sending(self);
    if (self->outstanding == 0) self->last_reply = self->now;
    uint32_t timeout_ms = own->session->common.timeout_ms;
    if (!timeout_ms && !self->sending) timeout_ms = PATIENCE_MS;
    if (!timeout_ms || self->now - self->last_reply < (int64_t)timeout_ms * 1000000)
        return self->sending || self->outstanding > 0;
    if (self->sending) stop_sending(self);
    count_errors(&own->tally, TD_TIMED_OUT, "the daemon has stopped answering", self->outstanding);
    return false;
}

void *drive(void *argument) {
    share *own = argument;
    driver self = {own,
                   epoll_create1(EPOLL_CLOEXEC),
                   timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
                   .timer_due = -1,
                   .alive = own->connection_count,
                   .sending = true};
    struct epoll_event events[EVENTS] = {
        {EPOLLIN | EPOLLET}}; /* setting the timer again clears it, with no read */
    if (epoll_ctl(self.epoll, EPOLL_CTL_ADD, self.timer, events) != 0)
        die(EXIT_LOCAL, "cannot make an event loop: %s", strerror(errno));
    for (size_t i = 0; i < own->session->job_count; i++) self.total_weight += own->session->jobs[i].weight;
    for (size_t i = 0; i < own->connection_count; i++) {
        watch(&self, &own->connections[i], EPOLL_CTL_ADD);
        serve(&self, &own->connections[i], 0);
    }
    while (goes_on(&self)) {
        bool hurry = self.sending && own->interval && send_due(&self);
        int count = epoll_wait(self.epoll, events, EVENTS, hurry ? 0 : TICK_MS);
        for (int i = 0; i < count; i++)
            if (events[i].data.ptr) serve(&self, events[i].data.ptr, events[i].events);
    }
    own->tally.seconds = (double)td_max(td_min(own->end, self.now) - own->warm, 0) / 1e9;
    close(self.timer);
    close(self.epoll);
    return NULL;
}
