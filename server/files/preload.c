#include "server/files/preload.h"

#include "base/log.h"
#include "server/files/errand.h"
#include "server/files/models.h"
#include "server/files/restore.h"
#include "server/files/weights.h"
#include "server/rpc/stats.h"
#include "server/util/settings.h"

/* Files get their times from a coarse clock. After one tick, a further change cannot look like the last. */
enum { FILE_CLOCK_TICK_MS = 11 };

static struct {
    void (*on_done)(bool succeeded);
    bool is_reload, has_failed, wants_reload;
} loading;

static void fail(const char *path, const td_error *error) {
    td_log(TD_LOG_ERROR, loading.is_reload ? "reload_failed" : "preload_failed", "%s%s%s%s%s", path,
           *path ? ": " : "", error->op ?: "", error->op ? ": " : "", error->message);
    loading.has_failed = true;
}

/* One broken model must not keep the others from being reloaded. */
static bool goes_on(void) { return loading.is_reload || !loading.has_failed; }

/* Weights come first, since a graph may capture them. */
static void load_catalog(const td_catalog *catalog, td_job *job) {
    const td_catalog_entry *end = catalog->entries + catalog->count;
    for (const td_catalog_entry *entry = catalog->entries; entry < end && !loading.is_reload && goes_on();
         entry++)
        if (entry->kind == TD_WEIGHTS_FILE && td_preload_weights(entry, job->error))
            fail(entry->path, job->error);
    for (const td_catalog_entry *entry = catalog->entries; entry < end && goes_on(); entry++)
        if (entry->kind != TD_WEIGHTS_FILE && td_refresh_model(entry, loading.is_reload, job))
            fail(entry->path, job->error);
    td_report_missing_models(catalog);
}

static void load_files(td_job *job) {
    if (loading.is_reload) uv_sleep(FILE_CLOCK_TICK_MS);
    if (!loading.is_reload && td_settings.data_dir && td_restore(job)) {
        td_log(TD_LOG_ERROR, "restore_failed", "--data-dir %s: %s", td_settings.data_dir,
               job->error->message);
        loading.has_failed = true;
        return;
    }
    td_catalog catalog;
    if (td_read_catalog(&catalog, job->error))
        fail("", job->error);
    else
        load_catalog(&catalog, job);
    td_arena_free(catalog.arena);
}

static void on_loaded(void) {
    if (loading.is_reload) {
        td_stats.reloads++;
        td_stats.has_reload_failed = loading.has_failed;
        td_log(loading.has_failed ? TD_LOG_WARN : TD_LOG_INFO, "reloaded", "%s",
               loading.has_failed ? "what could not be loaded serves as before"
                                  : "every model is as its file has it");
    } else {
        loading.on_done(!loading.has_failed);
    }
    if (loading.wants_reload) td_reload();
}

static void start(bool is_reload) {
    loading.is_reload = is_reload;
    loading.has_failed = loading.wants_reload = false;
    if (td_errand_start(load_files, on_loaded)) return;
    td_error error;
    td_fail(&error, TD_OVERLOADED, "the system refused a thread");
    fail("", &error);
    on_loaded();
}

void td_preload(void (*on_done)(bool succeeded)) {
    loading.on_done = on_done;
    start(false);
}

void td_reload(void) {
    if (td_errand_is_running())
        loading.wants_reload = true;
    else
        start(true);
}
