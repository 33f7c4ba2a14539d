/* A real daemon on a private socket, and a raw client that shares no code with libtensord.
 *
 * Bodies and expected values are JSON with ' for ". {'$zeros': N} stands for a bin of N zero bytes, and in a
 * reply a bin reads as {'$bytes': N}. Returned strings live until the test ends. */
#pragma once

#include <criterion/criterion.h>
#include <jansson.h>
#include <msgpack.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    char folder[64], socket_path[96];
} test_daemon;

typedef struct {
    int socket;
    unsigned last_id;
    msgpack_unpacker unpacker;
} test_client;

/* The one daemon of this test, which has its own folder as --shm-dir, and a client that asks for plain
 * values. */
extern test_daemon the_daemon;
extern test_client *client;

/* Flags are separated by spaces; a %s in them is the daemon's folder. */
void start_daemon(const char *flags);
void make_folder(void);

/* For a suite's .fini: stops the daemon, and fails the test on a bad exit or a sanitizer's report. */
void stop_daemon(void);

/* Waits for the daemon to end, and returns its wait status. */
int await_daemon(void);
const char *daemon_log(void);

test_client *connect_client(void);
void disconnect(test_client *self);

const char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));
void send_bytes(test_client *self, const void *bytes, size_t length);
unsigned send_request(test_client *self, const char *method, const char *body);

/* The next reply as {id, error, result}, or NULL if the daemon has closed the connection. */
json_t *receive(test_client *self);
json_t *call(test_client *self, const char *method, const char *body);

/* The part at a path such as result.outputs.0.shape, as compact JSON with '; "absent" if there is none. */
const char *part(const json_t *reply, const char *path);
long long number(const json_t *reply, const char *path);
long long statistic(const char *path);

double seconds_now(void);
void pause_briefly(void);

#define expect_part(reply, path, expected)                                                                   \
    do {                                                                                                     \
        const json_t *reply_ = (reply);                                                                      \
        cr_assert_str_eq(part(reply_, path), expected, "%s is not %s in %s", path, expected,                 \
                         part(reply_, ""));                                                                  \
    } while (0)

#define expect_values(reply, expected) expect_part(reply, "result.outputs.0.values", expected)
#define expect_ok(reply) expect_part(reply, "error", "null")

/* Checks the code, and that the message has these words in it. */
#define expect_error(reply, code, words)                                                                     \
    do {                                                                                                     \
        const json_t *refusal_ = (reply);                                                                    \
        expect_part(refusal_, "error.code", "'" code "'");                                                   \
        cr_assert(strstr(part(refusal_, "error.message"), words), "no '%s' in %s", words,                    \
                  part(refusal_, ""));                                                                       \
    } while (0)

#define eventually(condition)                                                                                \
    for (double give_up_ = seconds_now() + 30; !(condition); pause_briefly())                                \
    cr_assert(seconds_now() < give_up_, "never came true: %s", #condition)
