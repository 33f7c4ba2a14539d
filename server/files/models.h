/* The models and graphs that the operator's files supply, and which state of its files each was made from.
 * For an errand. */
#pragma once

#include "engine/workers/job.h"
#include "server/files/catalog.h"

/* Does nothing if the files are as they were. After a failure the name keeps what it had. */
td_status td_refresh_model(const td_catalog_entry *entry, bool is_reload, td_job *job);

/* Logs those that the catalog no longer has. They go on serving. */
void td_report_missing_models(const td_catalog *catalog);
