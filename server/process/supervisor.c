#include "server/process/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/clock.h"
#include "base/log.h"
#include "server/process/server.h"
#include "server/util/settings.h"

/* The first restart is immediate. Servers that keep dying young wait twice as long each time. */
#define YOUNG_AGE (1 * TD_SECOND)
#define FIRST_DELAY (10 * TD_MILLISECOND)
#define LONGEST_DELAY (5 * TD_SECOND)
#define EXIT_GRACE (5 * TD_SECOND)

typedef struct {
    td_listeners *listeners;
    sigset_t signals;
    pid_t server; /* 0 between two */
    uint64_t starts;
    int64_t ready_at; /* of this server; 0 until it is */
    int64_t delay, alarm;
    bool has_served, is_stopping;
    int exit_status; /* -1 until it is time to go */
} supervisor;

void td_notify_service_manager(const char *state) {
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {AF_UNIX};
    size_t length = path ? strlen(path) : 0;
    if (length == 0 || length >= sizeof address.sun_path) return;
    memcpy(address.sun_path, path, length);
    if (path[0] == '@') address.sun_path[0] = 0;
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0) return;
    sendto(fd, state, strlen(state), 0, (struct sockaddr *)&address,
           (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
    close(fd);
}

static void report_ready(void) { kill(getppid(), SIGUSR1); }

static void schedule_restart(supervisor *self) {
    if (self->ready_at && td_now() - self->ready_at > YOUNG_AGE) self->delay = 0;
    self->alarm = td_now() + self->delay;
    self->delay = td_min(td_max(2 * self->delay, FIRST_DELAY), LONGEST_DELAY);
    self->server = 0;
    self->ready_at = 0;
}

/* The supervisor has one thread, so the child needs no exec. */
static void start_server(supervisor *self) {
    pid_t parent = getpid();
    self->alarm = TD_NEVER;
    self->server = fork();
    if (self->server == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent) _exit(EXIT_FAILURE);
        sigprocmask(SIG_UNBLOCK, &self->signals, NULL);
        self->exit_status = td_serve(self->listeners, self->starts, report_ready);
    } else if (self->server > 0) {
        self->starts++;
    } else {
        td_log(TD_LOG_ERROR, "fork_failed", "%s", strerror(errno));
        schedule_restart(self);
    }
}

static void on_server_ended(supervisor *self, int status) {
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if (self->is_stopping) {
        self->exit_status = code == TD_EXIT_RESTART || code == 128 + SIGTERM ? EXIT_SUCCESS : code;
    } else if (!self->has_served) { /* it cannot start, and has said why */
        self->exit_status = code;
    } else {
        td_log(TD_LOG_ERROR, "restarting", "the server (pid %d) %s %d; %s are lost", (int)self->server,
               WIFEXITED(status) ? "exited with status" : "was killed by signal",
               WIFEXITED(status) ? code : code - 128,
               td_settings.data_dir ? "private and expiring names" : "resident tensors");
        schedule_restart(self);
    }
}

/* As PID 1 it inherits every orphan. */
static void reap(supervisor *self) {
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;)
        if (child == self->server) on_server_ended(self, status);
}

static void stop(supervisor *self, int signal) {
    if (self->is_stopping) {
        if (signal == SIGINT) self->alarm = 0; /* a second Ctrl-C does not wait */
        return;
    }
    self->is_stopping = true;
    td_notify_service_manager("STOPPING=1");
    td_listeners_close(self->listeners, false);
    self->alarm = td_now() + (int64_t)(td_settings.drain_timeout * TD_SECOND) + EXIT_GRACE;
    if (self->server)
        kill(self->server, SIGTERM);
    else
        self->exit_status = EXIT_SUCCESS;
}

static void wait_for_event(supervisor *self) {
    siginfo_t info;
    int64_t left = td_max(self->alarm - td_now(), 0);
    struct timespec timeout = {left / TD_SECOND, left % TD_SECOND};
    int signal = sigtimedwait(&self->signals, &info, self->alarm == TD_NEVER ? NULL : &timeout);
    if (signal == SIGCHLD) {
        reap(self);
    } else if (signal == SIGTERM || signal == SIGINT) {
        stop(self, signal);
    } else if (signal == SIGHUP) {
        if (self->server) kill(self->server, SIGHUP); /* the next one reads the files anyway */
    } else if (signal == SIGUSR1 && info.si_pid == self->server) {
        if (!self->has_served) td_notify_service_manager("READY=1");
        self->has_served = true;
        self->ready_at = td_now();
    } else if (signal < 0 && errno == EAGAIN && !self->is_stopping) {
        start_server(self);
    } else if (signal < 0 && errno == EAGAIN) {
        kill(self->server, SIGKILL);
        self->alarm = TD_NEVER;
    }
}

int td_supervise(td_listeners *listeners) {
    supervisor self = {listeners, .exit_status = -1};
    static const int awaited[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGUSR1};
    sigemptyset(&self.signals);
    for (size_t i = 0; i < TD_COUNT_OF(awaited); i++) sigaddset(&self.signals, awaited[i]);
    sigprocmask(SIG_BLOCK, &self.signals, NULL);
    signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, no child could be waited for */
    while (self.exit_status < 0) wait_for_event(&self);
    return self.exit_status;
}
