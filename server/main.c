#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/log.h"
#include "engine/memory/buffer.h"
#include "engine/memory/shm.h"
#include "engine/workers/workers.h"
#include "kernels/isa.h"
#include "server/disk/database.h"
#include "server/net/probes.h"
#include "server/process/blas.h"
#include "server/process/flags.h"
#include "server/process/machine.h"
#include "server/process/server.h"
#include "server/process/supervisor.h"
#include "server/util/settings.h"

enum { EXIT_USAGE = 2, OWN_FILES = 32 + TD_MAX_PROBE_CLIENTS };
enum { MAX_TOKEN_BYTES = 2048, TOKEN_ROOM = MAX_TOKEN_BYTES + 3 };

#define MIB (INT64_C(1) << 20)

__attribute__((section(".preinit_array"), used)) static void (*const preinit)(int, char **,
                                                                              char **) = td_blas_preinit;

/* Otherwise a socket could become standard error, and receive the log. */
static void open_standard_files(void) {
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) exit(EXIT_FAILURE);
}

static td_status read_token(const char *flag, const char *path, char bytes[TOKEN_ROOM], td_text *token,
                            td_error *error) {
    if (!path) return TD_OK;
    FILE *file = fopen(path, "re");
    if (!file) return td_fail(error, TD_INVALID_CONFIG, "%s %s: %s", flag, path, strerror(errno));
    size_t length = fread(bytes, 1, TOKEN_ROOM, file);
    fclose(file);
    while (length > 0 && (bytes[length - 1] == '\n' || bytes[length - 1] == '\r')) length--;
    if (length == 0 || length > MAX_TOKEN_BYTES)
        return td_fail(error, TD_INVALID_CONFIG, "%s %s: the token is %s", flag, path,
                       length ? "longer than 2048 bytes" : "empty");
    *token = (td_text){bytes, length};
    return TD_OK;
}

static td_status read_tokens(td_error *error) {
    static char bytes[2][TOKEN_ROOM];
    TD_TRY(read_token("--token-file", td_settings.token_file, bytes[0], &td_settings.token, error));
    TD_TRY(read_token("--read-token-file", td_settings.read_token_file, bytes[1], &td_settings.read_token,
                      error));
    if (td_settings.token_file && td_text_equal(td_settings.token, td_settings.read_token))
        return td_fail(error, TD_INVALID_CONFIG, "--token-file and --read-token-file hold the same token");
    return TD_OK;
}

/* A limit on address space counts what is mapped and never touched, so each worker takes much of it. */
static td_status fit_to_address_space(int64_t room, bool were_workers_given, td_error *error) {
    const int64_t for_worker = TD_BLAS_BUFFER_BYTES + TD_WORKER_STACK_BYTES + 2 * MIB;
    const int64_t for_loop = TD_BLAS_BUFFER_BYTES + 48 * MIB; /* and other stacks, and malloc */
    const int64_t spare = room - for_loop, least_memory = 32 * MIB;
    if (spare < for_worker + least_memory)
        return td_fail(error, TD_LIMIT_EXCEEDED,
                       "the limit on address space or data (ulimit -v, ulimit -d) is %" PRId64
                       " MiB too low for one worker",
                       td_ceil_div(for_worker + least_memory - spare, MIB));
    const int64_t for_workers = were_workers_given ? spare - least_memory : spare / 2;
    const int64_t workers = td_min(td_settings.workers, td_max(for_workers / for_worker, 1));
    const int64_t memory = td_min(td_settings.max_memory, (spare - workers * for_worker) / 4 * 3);
    if (workers < td_settings.workers || memory < td_settings.max_memory)
        td_log(TD_LOG_WARN, "address_limit",
               "the limit on address space or data leaves room for %" PRId64 " workers and %" PRId64
               " MiB of memory",
               workers, memory / MIB);
    td_settings.workers = workers;
    td_settings.max_memory = memory;
    return TD_OK;
}

static td_status fit_to_machine(td_error *error) {
    const bool were_workers_given = td_settings.workers;
    if (!td_settings.workers) td_settings.workers = td_min(td_available_cpus(), TD_MAX_WORKERS);
    if (!td_settings.max_memory) td_settings.max_memory = td_available_memory() / 4 * 3;
    const int64_t room = td_available_address_space();
    td_settings.has_address_limit = room < INT64_MAX;
    if (td_settings.has_address_limit) TD_TRY(fit_to_address_space(room, were_workers_given, error));

    td_isa_active = td_isa_detect();
    if (td_settings.isa == TD_ISA_CAP_BASELINE) td_isa_active = TD_ISA_BASELINE;
    if (td_settings.isa == TD_ISA_CAP_AVX2 && td_isa_active > TD_ISA_AVX2) td_isa_active = TD_ISA_AVX2;

    int64_t possible = td_max(td_raise_file_limit() - OWN_FILES - 2 * td_settings.listen.count, 1);
    if (possible < td_settings.max_connections) {
        td_log(TD_LOG_WARN, "file_limit", "the limit on open files leaves room for %" PRId64 " connections",
               possible);
        td_settings.max_connections = possible;
    }
    TD_TRY(read_tokens(error));
    if (td_settings.shm_dir && !td_shm_open_folder(td_settings.shm_dir))
        return td_fail(error, TD_INVALID_CONFIG, "--shm-dir %s: %s", td_settings.shm_dir, strerror(errno));
    return td_settings.data_dir ? td_database_lock(td_settings.data_dir, error) : TD_OK;
}

static void report_ready(void) { td_notify_service_manager("READY=1"); }

int main(int count, char **arguments) {
    static td_listeners listeners;
    td_error error;
    signal(SIGHUP, SIG_IGN); /* until there is a loop to act on it */
    open_standard_files();
    if (td_read_flags(count, arguments, &error)) {
        fprintf(stderr, "tensord: %s\nTry tensord --help.\n", error.message);
        return EXIT_USAGE;
    }
    td_log_configure((td_log_level)td_settings.log_level, td_settings.log_format == TD_LOG_AS_JSON);
    if (!td_blas_set_up(arguments)) {
        td_log(TD_LOG_ERROR, "start_failed",
               "this serial build of OpenBLAS gives wrong results on several threads: install "
               "libopenblas0-pthread");
        return EXIT_FAILURE;
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead */
    if (fit_to_machine(&error) || td_listeners_open(&listeners, &error)) {
        td_log(TD_LOG_ERROR, "start_failed", "%s", error.message);
        return EXIT_FAILURE;
    }
    int status = td_settings.no_supervisor ? td_serve(&listeners, 0, report_ready) : td_supervise(&listeners);
    td_listeners_close(&listeners, false);
    td_listeners_close(&listeners, true);
    return status;
}
