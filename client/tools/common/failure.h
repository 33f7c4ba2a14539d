/* How a tool ends when it cannot go on. */
#pragma once

#include "base/error.h"
#include "tensord.h"

enum { EXIT_REFUSED = 1, EXIT_USAGE = 2, EXIT_UNREACHABLE = 3, EXIT_LOCAL = 4 };

_Noreturn void die(int exit_code, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Ends the program if an allocation failed. */
void *must(void *allocation) __attribute__((returns_nonnull));

/* With the exit code that suits a failure of the daemon or of libtensord. */
_Noreturn void die_of(td_status status, const char *code, const char *message);

/* Ends the program unless the reply is a success. */
td_reply *must_succeed(td_reply *reply);

/* Returns `exit_code`, unless standard output could not be written. */
int finish_output(int exit_code);

/* For parsers: `return REFUSE(error, ...)` words the problem and gives false. */
#define REFUSE(error, ...) (td_fail(error, TD_INVALID_ARGUMENT, __VA_ARGS__), false)
