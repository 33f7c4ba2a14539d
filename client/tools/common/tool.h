/* What tensorctl and tensord-bench share: the options that both take, and connecting. */
#pragma once

#include <getopt.h>

#include "client/tools/common/failure.h"

/* How to read inputs that do not describe themselves. Zeroed, everything is detected. */
typedef struct {
    bool has_dtype, has_skip_rows;
    td_dtype dtype;
    char delimiter, decimal;
    size_t skip_rows;
    size_t first_column, last_column; /* from 1; 0 is no bound */
} input_format;

typedef struct {
    const char *address, *token_file;
    uint32_t timeout_ms, deadline_ms;
    bool json, timing;
    input_format format;
} common_options;

typedef struct {
    int count;
    char **words;
    const char *letters; /* of the tool's own short options, as for getopt */
    const struct option *options;
    const char *help;
    common_options *common;
} command_line;

enum { ARGUMENTS_END = -1, ARGUMENT = 1, FIRST_OWN_OPTION = 512 };

/* Acts on the common options, and returns the next of the tool's own or ARGUMENT, with its text in optarg. A
 * negative number is an argument. */
int next_option(const command_line *line);

/* Each ends the program unless `text` is a number in the range. */
double number_option(const char *option, const char *text, double lowest, double highest);
size_t count_option(const char *option, const char *text, size_t lowest, size_t highest);
td_dtype dtype_option(const char *text);

/* Ends the program on failure. */
td_client *connect_client(const common_options *options);

int64_t monotonic_ns(void);
