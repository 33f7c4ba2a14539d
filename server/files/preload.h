/* Fills the store from --data-dir and the operator's files at the start, and from the files again on SIGHUP.
 * On the loop, which goes on serving meanwhile. */
#pragma once

#include <stdbool.h>

/* A failure has been logged. */
void td_preload(void (*on_done)(bool succeeded));

/* Loads the models whose files have changed, after any loading that is under way. */
void td_reload(void);
