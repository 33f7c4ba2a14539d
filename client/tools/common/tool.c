#include "client/tools/common/tool.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/checked.h"
#include "client/tools/common/file.h"

int64_t monotonic_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

double number_option(const char *option, const char *text, double lowest, double highest) {
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || !(value >= lowest && value <= highest))
        die(EXIT_USAGE, "%s takes a number from %.15g to %.15g, not %s", option, lowest, highest,
            td_quote(td_text_of(text)).text);
    return value;
}

size_t count_option(const char *option, const char *text, size_t lowest, size_t highest) {
    double value = number_option(option, text, (double)lowest, (double)highest);
    if (value != floor(value)) die(EXIT_USAGE, "%s takes a whole number, not %s", option, text);
    return (size_t)value;
}

td_dtype dtype_option(const char *text) {
    td_dtype dtype;
    if (td_dtype_parse(text, &dtype)) return dtype;
    die(EXIT_USAGE,
        "%s is not a dtype; use bool, int8 to int64, uint8 to uint64, float16, bfloat16, float32, float64, "
        "complex64 or complex128",
        td_quote(td_text_of(text)).text);
}

/* A mark is given as itself or by its name, and must be one of `allowed`. */
static char mark_option(const char *text, const char *allowed, const char *complaint) {
    static const char *const names[] = {",comma", ".point", ";semicolon", "\ttab", "\t\\t", " space", "|bar"};
    for (size_t i = 0; i < TD_COUNT_OF(names); i++) {
        bool named = strcmp(text, names[i] + 1) == 0 || (text[0] == names[i][0] && !text[1]);
        if (named && strchr(allowed, names[i][0])) return names[i][0];
    }
    die(EXIT_USAGE, "%s, not %s", complaint, td_quote(td_text_of(text)).text);
}

static void columns_option(const char *text, input_format *format) {
    char *end;
    format->first_column = format->last_column = strtoul(text, &end, 10);
    bool is_open = strcmp(end, "-") == 0;
    if (*end == '-') format->last_column = strtoul(end + 1, &end, 10);
    if (*end || format->first_column - 1 > INT32_MAX || format->last_column > INT32_MAX ||
        (!is_open && format->last_column < format->first_column))
        die(EXIT_USAGE, "--columns takes a range such as 3, 2-5 or 2-, not %s",
            td_quote(td_text_of(text)).text);
}

enum {
    TOKEN_FILE = 256,
    TIMEOUT,
    DEADLINE,
    JSON,
    TIMING,
    DTYPE,
    DELIMITER,
    DECIMAL,
    SKIP_ROWS,
    COLUMNS,
    VERSION
};

static const struct option shared_options[] = {
    {"connect", required_argument, NULL, 'c'},
    {"token-file", required_argument, NULL, TOKEN_FILE},
    {"timeout", required_argument, NULL, TIMEOUT},
    {"deadline-ms", required_argument, NULL, DEADLINE},
    {"json", no_argument, NULL, JSON},
    {"timing", no_argument, NULL, TIMING},
    {"dtype", required_argument, NULL, DTYPE},
    {"delimiter", required_argument, NULL, DELIMITER},
    {"decimal", required_argument, NULL, DECIMAL},
    {"skip-rows", required_argument, NULL, SKIP_ROWS},
    {"columns", required_argument, NULL, COLUMNS},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},
};

static const char shared_help[] =
    "\nTables of numbers (detected where the file leaves no doubt):\n"
    "      --delimiter MARK   comma, semicolon, tab, space or bar\n"
    "      --decimal MARK     point or comma\n"
    "      --skip-rows N      the numbers start after the first N lines\n"
    "      --columns RANGE    read only these, counted from 1: 3, 2-5 or 2-\n"
    "\nConnection:\n"
    "  -c, --connect ADDRESS  unix:PATH or HOST:PORT (default: $TENSORD_ADDRESS, else 127.0.0.1:7654)\n"
    "      --token-file FILE  holds the daemon's token (default: $TENSORD_TOKEN)\n"
    "      --timeout SECONDS  give up on a daemon that takes longer to answer\n"
    "      --deadline-ms N    have the daemon give up on a request that takes longer\n"
    "\n"
    "  -h, --help             show this help\n"
    "      --version          show the version\n";

static bool take_common(const command_line *line, int code) {
    common_options *common = line->common;
    input_format *format = &common->format;
    switch (code) {
    case 'c': common->address = optarg; break;
    case TOKEN_FILE: common->token_file = optarg; break;
    case TIMEOUT:
        common->timeout_ms = (uint32_t)ceil(1000 * number_option("--timeout", optarg, 0, 1e6));
        break;
    case DEADLINE: common->deadline_ms = count_option("--deadline-ms", optarg, 1, UINT32_MAX); break;
    case JSON: common->json = true; break;
    case TIMING: common->timing = true; break;
    case DTYPE:
        format->dtype = dtype_option(optarg);
        format->has_dtype = true;
        break;
    case DELIMITER:
        format->delimiter =
            mark_option(optarg, ",;\t |", "--delimiter takes comma, semicolon, tab, space or bar");
        break;
    case DECIMAL: format->decimal = mark_option(optarg, ".,", "--decimal takes point or comma"); break;
    case SKIP_ROWS:
        format->skip_rows = count_option("--skip-rows", optarg, 0, INT32_MAX);
        format->has_skip_rows = true;
        break;
    case COLUMNS: columns_option(optarg, format); break;
    case 'h': printf("%s%s", line->help, shared_help); exit(finish_output(0));
    case VERSION: printf("%s %s\n", program_invocation_short_name, td_version()); exit(finish_output(0));
    case '?': die(EXIT_USAGE, "see --help");
    default: return false;
    }
    return true;
}

static bool is_negative_number(const char *word) {
    return word[0] == '-' &&
           (isdigit((unsigned char)word[1]) || word[1] == '.' || !strncasecmp(word, "-inf", 4));
}

int next_option(const command_line *line) {
    static bool past_options; /* after -- */
    struct option options[64] = {0};
    memcpy(options, shared_options, sizeof shared_options);
    for (size_t i = 0; line->options[i].name; i++)
        options[TD_COUNT_OF(shared_options) + i] = line->options[i];
    char letters[32];
    snprintf(letters, sizeof letters, "-c:h%s", line->letters);
    while (optind < line->count) {
        if (past_options || is_negative_number(line->words[optind])) {
            optarg = line->words[optind++];
            return ARGUMENT;
        }
        int code = getopt_long(line->count, line->words, letters, options, NULL);
        past_options = code == -1;
        if (!past_options && !take_common(line, code)) return code;
    }
    return ARGUMENTS_END;
}

/* Read once, because the file may be a pipe. */
static const char *read_token(const char *path) {
    static blob file;
    td_error error;
    if (file.bytes) return file.bytes;
    if (!read_file(path, &file, &error)) die(EXIT_USAGE, "%s: %s", path, error.message);
    while (file.size > 0 && isspace((unsigned char)file.bytes[file.size - 1])) file.bytes[--file.size] = 0;
    if (file.size == 0) die(EXIT_USAGE, "%s: the token file is empty", path);
    return file.bytes;
}

td_client *connect_client(const common_options *options) {
    td_client *client = td_client_new();
    td_client_set_timeout(client, options->timeout_ms);
    if (options->token_file && td_client_set_token(client, read_token(options->token_file)) != TD_OK)
        must(NULL);
    td_status status = td_client_connect(client, options->address);
    if (status == TD_CONNECTION_FAILED)
        die(EXIT_UNREACHABLE,
            "%s (is tensord running there? --connect or TENSORD_ADDRESS names another address)",
            td_client_message(client));
    if (status != TD_OK) die_of(status, td_status_name(status), td_client_message(client));
    return client;
}
