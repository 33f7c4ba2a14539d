/* The command line and the TENSORD_* variables. */
#pragma once

#include "base/error.h"

/* Fills td_settings. --help and --version print and exit. */
td_status td_read_flags(int count, char **arguments, td_error *error);
