#include "server/process/flags.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/checked.h"
#include "base/log.h"
#include "engine/memory/buffer.h"
#include "protocol/address.h"
#include "server/util/settings.h"

typedef enum { SWITCH, TEXT, TEXTS, NAMED_COUNTS, COUNT, BYTES, MODE, SECONDS, CHOICE } flag_kind;

typedef struct {
    const char *name, *placeholder;
    flag_kind kind;
    void *value;
    const char *help;
    int64_t lowest, highest;
    const char *const *choices;
} flag;

static const char *const isa_caps[] = {
    "auto", [TD_ISA_CAP_BASELINE] = "baseline", [TD_ISA_CAP_AVX2] = "avx2", "avx512", "neon", NULL};
static const char *const log_formats[] = {"text", [TD_LOG_AS_JSON] = "json", NULL};

#define YEAR_MS INT64_C(31536000000)

static const flag flags[] = {
    {"listen", "ADDR", TEXTS, &td_settings.listen,
     "serve on unix:PATH, HOST:PORT, [IPV6]:PORT or http://HOST:PORT; repeatable (" TD_DEFAULT_ADDRESS ")"},
    {"http", "ADDR", TEXT, &td_settings.http, "serve /healthz, /readyz and /metrics"},
    {"workers", "N", COUNT, &td_settings.workers,
     "worker threads (the CPUs that affinity and the cgroup allow)", 1, TD_MAX_WORKERS},
    {"preload", "[NAME=]FILE", TEXTS, &td_settings.preload,
     "load a .onnx model or a graph as /NAME, or .safetensors as /NAME/key; repeatable"},
    {"model-dir", "DIR", TEXTS, &td_settings.model_dir,
     "load each NAME.onnx, NAME/model.onnx and NAME/VERSION/model.onnx; repeatable"},
    {"batch", "NAME=N", NAMED_COUNTS, &td_settings.batch,
     "run waiting requests for this preloaded model together, up to N rows; repeatable"},
    {"data-dir", "DIR", TEXT, &td_settings.data_dir,
     "keep shared tensors, graphs and models in DIR across restarts"},
    {"shm-dir", "DIR", TEXT, &td_settings.shm_dir, "let unix clients share the files in DIR"},
    {"token-file", "FILE", TEXT, &td_settings.token_file, "require this token from every client"},
    {"read-token-file", "FILE", TEXT, &td_settings.read_token_file,
     "also accept this token, which cannot change shared names"},
    {"no-auth", NULL, SWITCH, &td_settings.no_auth, "listen beyond loopback without a token"},
    {"socket-mode", "MODE", MODE, &td_settings.socket_mode, "permissions of a unix socket, in octal (600)", 0,
     0777},
    {"max-memory", "SIZE", BYTES, &td_settings.max_memory,
     "all tensors, requests and replies, as in 512M (75% of the memory)", 1 << 20, INT64_MAX / 4},
    {"max-request-bytes", "SIZE", BYTES, &td_settings.max_request_bytes, "one request (1G)", 64,
     INT64_MAX / 4},
    {"max-run-ms", "MS", COUNT, &td_settings.max_run_ms, "the longest, and the default, deadline (600000)", 1,
     YEAR_MS},
    {"max-queue", "N", COUNT, &td_settings.max_queue, "queued requests (65536)", 1, INT32_MAX},
    {"max-connections", "N", COUNT, &td_settings.max_connections, "open connections (10000)", 1, INT32_MAX},
    {"io-timeout", "SECONDS", SECONDS, &td_settings.io_timeout,
     "close a client that stalls inside a request or a reply (60)", 1},
    {"drain-timeout", "SECONDS", SECONDS, &td_settings.drain_timeout,
     "how long a stop waits for requests in flight (20)"},
    {"hang-timeout", "SECONDS", SECONDS, &td_settings.hang_timeout,
     "the least time without progress that counts as a hang (60)", 1},
    {"log-level", "LEVEL", CHOICE, &td_settings.log_level, "debug, info, warn or error (info)",
     .choices = td_log_levels},
    {"log-format", "FORMAT", CHOICE, &td_settings.log_format, "text or json (text)", .choices = log_formats},
    {"slow-ms", "MS", COUNT, &td_settings.slow_ms, "log requests that take this long; 0 logs none (1000)", 0,
     YEAR_MS},
    {"isa", "LEVEL", CHOICE, &td_settings.isa, "cap the vector code at baseline, avx2, avx512 or neon (auto)",
     .choices = isa_caps},
    {"no-supervisor", NULL, SWITCH, &td_settings.no_supervisor, "serve in this process, for a debugger"},
    {"debug-ops", NULL, SWITCH, &td_settings.debug_ops,
     "serve debug_fault and debug_sleep; never in production"},
};

static _Noreturn void print_help(void) {
    puts("Usage: tensord [FLAG]...\nServes tensor operations over MessagePack-RPC.\n");
    for (const flag *option = flags; option < flags + TD_COUNT_OF(flags); option++) {
        int width = printf("  --%s %s", option->name, option->placeholder ? option->placeholder : "");
        printf("%*s%s\n", 28 - width, "", option->help);
    }
    printf("  %-26s%s\n  %-26s%s\n", "--help", "show this", "--version", "show the version");
    puts("\nEach flag can also be set as a variable, such as TENSORD_MAX_MEMORY=2G or TENSORD_NO_AUTH=1.\n"
         "Commas separate the values of a repeatable one. The command line wins.");
    exit(EXIT_SUCCESS);
}

/* 512M, 1.5G, 512Mi and 512MiB: all powers of 1024. */
static bool parse_bytes(const char *text, int64_t *bytes) {
    static const char units[] = "KMGT";
    char *rest;
    long double size = strtold(text, &rest);
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    if (unit) {
        size *= (long double)(INT64_C(1) << (10 * (unit - units + 1)));
        rest += rest[1] == 'i' ? 2 : 1;
    }
    if (!isdigit((unsigned char)*text) || (*rest && strcasecmp(rest, "B") != 0) || !(size < 0x1p62))
        return false;
    *bytes = (int64_t)size;
    return true;
}

static td_status set_number(const flag *option, const char *text, td_error *error) {
    char *rest;
    int64_t number = strtoll(text, &rest, option->kind == MODE ? 8 : 10);
    bool is_valid = option->kind == BYTES ? parse_bytes(text, &number) : rest != text && !*rest;
    if (is_valid && number >= option->lowest && number <= option->highest) {
        *(int64_t *)option->value = number;
        return TD_OK;
    }
    if (option->kind == MODE) return td_fail(error, TD_INVALID_CONFIG, "octal permissions such as 660");
    if (option->kind == BYTES)
        return td_fail(error, TD_INVALID_CONFIG, "a size such as 512M, of %" PRId64 " bytes or more",
                       option->lowest);
    return td_fail(error, TD_INVALID_CONFIG, "a whole number from %" PRId64 " to %" PRId64, option->lowest,
                   option->highest);
}

static td_status set_seconds(const flag *option, const char *text, td_error *error) {
    char *rest;
    double seconds = strtod(text, &rest);
    bool is_milliseconds = strcmp(rest, "ms") == 0;
    if (is_milliseconds) seconds /= 1000;
    if (rest == text || (*rest && !is_milliseconds && strcmp(rest, "s") != 0) ||
        !(seconds >= 0 && seconds * 1000 <= YEAR_MS) || (seconds == 0 && option->lowest > 0))
        return td_fail(error, TD_INVALID_CONFIG, "a time such as 30, 0.5s or 200ms%s",
                       option->lowest ? ", above 0" : "");
    *(double *)option->value = seconds;
    return TD_OK;
}

static int find_word(const char *text, const char *const *words) {
    for (int i = 0; words[i]; i++)
        if (strcasecmp(text, words[i]) == 0) return i;
    return -1;
}

static td_status append(td_strings *list, const char *text, td_error *error) {
    const char **items = reallocarray(list->items, (size_t)list->count + 1, sizeof *items);
    if (!items) return td_fail(error, TD_OVERLOADED, "fewer values, for lack of memory");
    items[list->count++] = text;
    list->items = items;
    return TD_OK;
}

static bool is_named_count(const char *text) {
    const char *equals = strrchr(text, '=');
    if (!equals || equals == text) return false;
    char *rest;
    const int64_t count = strtoll(equals + 1, &rest, 10);
    return !*rest && count >= 1 && count <= INT32_MAX;
}

/* On failure the message is what was expected. */
static td_status set_value(const flag *option, const char *text, td_error *error) {
    static const char *const truths[] = {"0", "1", "false", "true", "no", "yes", "off", "on", NULL};
    int index;
    switch (option->kind) {
    case SWITCH:
        if ((index = find_word(text, truths)) < 0) return td_fail(error, TD_INVALID_CONFIG, "1 or 0");
        *(bool *)option->value = index % 2;
        return TD_OK;
    case CHOICE:
        if ((index = find_word(text, option->choices)) < 0)
            return td_fail(error, TD_INVALID_CONFIG, "%s", option->help);
        *(int *)option->value = index;
        return TD_OK;
    case TEXT: *(const char **)option->value = text; return TD_OK;
    case TEXTS: return append(option->value, text, error);
    case NAMED_COUNTS:
        if (!is_named_count(text))
            return td_fail(error, TD_INVALID_CONFIG, "a name and a whole number above 0, as in embed=32");
        return append(option->value, text, error);
    case SECONDS: return set_seconds(option, text, error);
    default: return set_number(option, text, error);
    }
}

static td_status set_flag(const flag *option, const char *source, const char *text, td_error *error) {
    if (!set_value(option, text, error)) return TD_OK;
    return td_error_prefix(error, "%s%s is %s; expected: ", source == option->name ? "--" : "", source,
                           td_quote(td_text_of(text)).text);
}

static td_status read_variable(const flag *option, td_error *error) {
    static char *copies[TD_COUNT_OF(flags)]; /* the settings point into these for good */
    char variable[64] = "TENSORD_", *end = variable + strlen(variable);
    for (const char *letter = option->name; *letter; letter++)
        *end++ = (char)(*letter == '-' ? '_' : toupper(*letter));
    const char *text = getenv(variable);
    if (!text || !*text) return TD_OK;
    if (option->kind != TEXTS && option->kind != NAMED_COUNTS) return set_flag(option, variable, text, error);
    char *rest = copies[option - flags] = strdup(text);
    if (!rest) return td_fail(error, TD_OVERLOADED, "%s", strerror(errno));
    for (const char *item; (item = strtok_r(rest, ",", &rest));)
        TD_TRY(set_flag(option, variable, item + strspn(item, " "), error));
    return TD_OK;
}

static const flag *find_flag(const char *argument, td_error *error) {
    bool is_flag = strncmp(argument, "--", 2) == 0;
    td_nearest nearest = {{argument + strspn(argument, "-")}};
    nearest.typed.length = strcspn(nearest.typed.bytes, "=");
    for (const flag *option = flags; option < flags + TD_COUNT_OF(flags); option++) {
        if (is_flag && td_text_is(nearest.typed, option->name)) return option;
        td_nearest_offer(&nearest, option->name);
    }
    td_fail(error, TD_INVALID_CONFIG, "unknown argument %s; the nearest flag is --%s",
            td_quote(td_text_of(argument)).text, nearest.best);
    return NULL;
}

td_status td_read_flags(int count, char **arguments, td_error *error) {
    bool is_given[TD_COUNT_OF(flags)] = {0};
    for (int i = 1; i < count; i++) {
        if (strcmp(arguments[i], "--help") == 0 || strcmp(arguments[i], "-h") == 0) print_help();
        if (strcmp(arguments[i], "--version") == 0) exit(puts("tensord " TD_VERSION) < 0);
        const flag *option = find_flag(arguments[i], error);
        if (!option) return error->code;
        const char *equals = strchr(arguments[i], '=');
        const char *text = equals ? equals + 1 : option->kind == SWITCH ? "1" : arguments[++i];
        if (!text)
            return td_fail(error, TD_INVALID_CONFIG, "--%s needs a value: %s", option->name,
                           option->placeholder);
        TD_TRY(set_flag(option, option->name, text, error));
        is_given[option - flags] = true;
    }
    for (size_t i = 0; i < TD_COUNT_OF(flags); i++)
        if (!is_given[i]) TD_TRY(read_variable(&flags[i], error));
    return td_settings.listen.count ? TD_OK : append(&td_settings.listen, TD_DEFAULT_ADDRESS, error);
}
