/* The names of --data-dir, at the start and against the operator's files. For an errand. */
#pragma once

#include "engine/workers/job.h"

/* Opens the store, and binds all that it holds. */
td_status td_restore(td_job *job);

/* A file's value must never replace what a client has written or dropped. Where it would, this logs a warning
 * and sets `*is_overridden`. The caller keeps the writer paused for as long as it relies on the answer. */
td_status td_check_override(td_text name, const char *path, bool *is_overridden, td_error *error);
