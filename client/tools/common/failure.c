#include "client/tools/common/failure.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void die(int exit_code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(exit_code);
}

void *must(void *allocation) {
    if (!allocation) die(EXIT_LOCAL, "out of memory");
    return allocation;
}

void die_of(td_status status, const char *code, const char *message) {
    if (status == TD_INVALID_ARGUMENT) die(EXIT_USAGE, "%s", message);
    if (status == TD_OUT_OF_MEMORY) die(EXIT_LOCAL, "%s", message);
    if (status >= TD_CONNECTION_FAILED && status <= TD_INVALID_REPLY) die(EXIT_UNREACHABLE, "%s", message);
    die(EXIT_REFUSED, "%s: %s%s", code, message,
        status == TD_UNAUTHENTICATED ? " (give the token with --token-file or TENSORD_TOKEN)" : "");
}

td_reply *must_succeed(td_reply *reply) {
    if (td_reply_status(reply) != TD_OK)
        die_of(td_reply_status(reply), td_reply_code(reply), td_reply_message(reply));
    return reply;
}

int finish_output(int exit_code) {
    if (fflush(stdout) != 0 || ferror(stdout))
        die(EXIT_LOCAL, "cannot write the output: %s", strerror(errno));
    return exit_code;
}
