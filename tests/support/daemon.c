#include "tests/support/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

test_daemon the_daemon;
test_client *client;

/* Keeps what a test was handed reachable, so that no test has to free anything. */
static void *kept(void *memory) {
    static struct note {
        struct note *next;
        void *memory;
    } *volatile notes;
    struct note *note = malloc(sizeof *note);
    if (!memory || !note) abort();
    *note = (struct note){notes, memory};
    notes = note;
    return memory;
}

const char *text(const char *format, ...) {
    char *result;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&result, format, arguments) < 0) abort();
    va_end(arguments);
    return kept(result);
}

static char *swap(char *string, char from, char to) {
    for (char *at = string; (at = strchr(at, from));) *at = to;
    return string;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void pause_briefly(void) { usleep(2000); }

/* ---- The client ---- */

test_client *connect_client(void) {
    struct sockaddr_un address = {AF_UNIX};
    memcpy(address.sun_path, the_daemon.socket_path, sizeof the_daemon.socket_path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0) {
        close(fd);
        return NULL;
    }
    test_client *self = kept(calloc(1, sizeof *self));
    self->socket = fd;
    cr_assert(msgpack_unpacker_init(&self->unpacker, 4096));
    return self;
}

void disconnect(test_client *self) { close(self->socket); }

void send_bytes(test_client *self, const void *bytes, size_t length) {
    cr_assert_eq(send(self->socket, bytes, length, MSG_NOSIGNAL), (ssize_t)length, "%s", strerror(errno));
}

static void pack_string(msgpack_packer *packer, const char *string) {
    msgpack_pack_str_with_body(packer, string, strlen(string));
}

static void pack(msgpack_packer *packer, json_t *value) {
    const char *key;
    json_t *item;
    size_t index, zeros = (size_t)json_integer_value(json_object_get(value, "$zeros"));
    if (zeros) {
        msgpack_pack_bin_with_body(packer, kept(calloc(1, zeros)), zeros);
    } else if (json_is_object(value)) {
        msgpack_pack_map(packer, json_object_size(value));
        json_object_foreach(value, key, item) {
            pack_string(packer, key);
            pack(packer, item);
        }
    } else if (json_is_array(value)) {
        msgpack_pack_array(packer, json_array_size(value));
        json_array_foreach(value, index, item) pack(packer, item);
    } else if (json_is_string(value)) {
        pack_string(packer, json_string_value(value));
    } else if (json_is_integer(value)) {
        msgpack_pack_int64(packer, json_integer_value(value));
    } else if (json_is_real(value)) {
        msgpack_pack_double(packer, json_real_value(value));
    } else {
        (json_is_null(value)   ? msgpack_pack_nil
         : json_is_true(value) ? msgpack_pack_true
                               : msgpack_pack_false)(packer);
    }
}

unsigned send_request(test_client *self, const char *method, const char *body) {
    json_error_t problem;
    json_t *message = json_loads(
        swap((char *)text("[0, %u, '%s', [%s]]", ++self->last_id, method, body), '\'', '"'), 0, &problem);
    cr_assert(message, "%s in %s", problem.text, body);
    msgpack_sbuffer bytes;
    msgpack_sbuffer_init(&bytes);
    pack(&(msgpack_packer){&bytes, msgpack_sbuffer_write}, message);
    send_bytes(self, bytes.data, bytes.size);
    msgpack_sbuffer_destroy(&bytes);
    json_decref(message);
    return self->last_id;
}

static json_t *to_json(msgpack_object object) {
    json_t *json;
    switch (object.type) {
    case MSGPACK_OBJECT_BOOLEAN: return json_boolean(object.via.boolean);
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
    case MSGPACK_OBJECT_NEGATIVE_INTEGER: return json_integer(object.via.i64);
    case MSGPACK_OBJECT_FLOAT64:
        return object.via.f64 == (double)(long long)object.via.f64 ? json_integer((long long)object.via.f64)
                                                                   : json_real(object.via.f64);
    case MSGPACK_OBJECT_STR:
        json = json_stringn(object.via.str.ptr, object.via.str.size);
        cr_assert(json, "a reply has a string that is not UTF-8");
        return json;
    case MSGPACK_OBJECT_BIN: return json_pack("{sI}", "$bytes", (json_int_t)object.via.bin.size);
    case MSGPACK_OBJECT_ARRAY:
        json = json_array();
        for (uint32_t i = 0; i < object.via.array.size; i++)
            json_array_append_new(json, to_json(object.via.array.ptr[i]));
        return json;
    case MSGPACK_OBJECT_MAP:
        json = json_object();
        for (const msgpack_object_kv *pair = object.via.map.ptr;
             pair < object.via.map.ptr + object.via.map.size; pair++)
            json_object_set_new(json, text("%.*s", (int)pair->key.via.str.size, pair->key.via.str.ptr),
                                to_json(pair->val));
        return json;
    default: return json_null();
    }
}

json_t *receive(test_client *self) {
    msgpack_unpacked message;
    msgpack_unpacked_init(&message);
    while (msgpack_unpacker_next(&self->unpacker, &message) != MSGPACK_UNPACK_SUCCESS) {
        cr_assert(msgpack_unpacker_reserve_buffer(&self->unpacker, 1 << 16));
        ssize_t count = recv(self->socket, msgpack_unpacker_buffer(&self->unpacker), 1 << 16, 0);
        if (count <= 0) return NULL;
        msgpack_unpacker_buffer_consumed(&self->unpacker, (size_t)count);
    }
    const msgpack_object *parts = message.data.via.array.ptr;
    cr_assert(message.data.type == MSGPACK_OBJECT_ARRAY && message.data.via.array.size == 4 &&
              parts[0].via.u64 == 1);
    json_t *reply = json_pack("{sososo}", "id", to_json(parts[1]), "error", to_json(parts[2]), "result",
                              to_json(parts[3]));
    msgpack_unpacked_destroy(&message);
    return kept(reply);
}

json_t *call(test_client *self, const char *method, const char *body) {
    unsigned id = send_request(self, method, body);
    json_t *reply = receive(self);
    cr_assert(reply && number(reply, "id") == id, "%s got %s\n%s", method, part(reply, ""), daemon_log());
    return reply;
}

const char *part(const json_t *reply, const char *path) {
    char *rest = (char *)text("%s", path);
    for (const char *step; (step = strtok_r(rest, ".", &rest));)
        reply = json_is_array(reply) ? json_array_get(reply, strtoul(step, NULL, 10))
                                     : json_object_get(reply, step);
    return reply ? swap(kept(json_dumps(reply, JSON_COMPACT | JSON_ENCODE_ANY)), '"', '\'') : "absent";
}

long long number(const json_t *reply, const char *path) {
    char *end;
    long long value = strtoll(part(reply, path), &end, 10);
    cr_assert(!*end, "%s is not a number in %s", path, part(reply, ""));
    return value;
}

long long statistic(const char *path) {
    static test_client *observer;
    static pid_t observed;
    if (!observer || observed != the_daemon.pid) observer = connect_client();
    observed = the_daemon.pid;
    if (!observer) abort();
    return number(call(observer, "stats", "{}"), text("result.%s", path));
}

/* ---- The daemon ---- */

void make_folder(void) {
    snprintf(the_daemon.folder, sizeof the_daemon.folder, "/tmp/tensord-XXXXXX");
    cr_assert(mkdtemp(the_daemon.folder));
    snprintf(the_daemon.socket_path, sizeof the_daemon.socket_path, "%s/socket", the_daemon.folder);
}

void start_daemon(const char *flags) {
    if (!the_daemon.folder[0]) make_folder();
    const char *build = getenv("TENSORD_BUILD"), *folder = the_daemon.folder;
    char *line = (char *)text("tensord --listen unix:%s --shm-dir %s --debug-ops %s", the_daemon.socket_path,
                              folder, text(flags, folder));
    char *arguments[32] = {0};
    for (int i = 0; i < 31; i++) arguments[i] = strtok_r(line, " ", &line);
    const char *program = text("%s/tensord", build ? build : "build");
    int log = open(text("%s/log", folder), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if ((the_daemon.pid = fork()) == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(log, STDERR_FILENO);
        execv(program, arguments);
        _exit(127);
    }
    close(log);
    eventually((client = connect_client()) || waitpid(the_daemon.pid, NULL, WNOHANG));
    cr_assert(client, "the daemon did not start:\n%s", daemon_log());
    expect_ok(call(client, "hello", "{'tensors': 'values'}"));
}

const char *daemon_log(void) {
    enum { MOST = 1 << 18 };
    char *log = kept(calloc(1, MOST + 1));
    int file = open(text("%s/log", the_daemon.folder), O_RDONLY | O_CLOEXEC);
    if (file >= 0 && read(file, log, MOST) < 0) log[0] = 0;
    close(file);
    return log;
}

int await_daemon(void) {
    int status = -1;
    while (waitpid(the_daemon.pid, &status, 0) < 0 && errno == EINTR) {
    }
    the_daemon.pid = 0;
    return status;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position) {
    (void)status, (void)kind, (void)position;
    return remove(path);
}

/* Criterion does not count an assertion in a .fini, but scripts/test does. */
void stop_daemon(void) {
    int status = the_daemon.pid && kill(the_daemon.pid, SIGTERM) == 0 ? await_daemon() : 0;
    const char *log = daemon_log();
    nftw(the_daemon.folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    cr_expect(status == 0 && !strstr(log, "Sanitizer") && !strstr(log, "runtime error"),
              "wait status %d:\n%s", status, log);
}
