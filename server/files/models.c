#include "server/files/models.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "server/disk/writer.h"
#include "server/files/errand.h"
#include "server/files/graph_reader.h"
#include "server/files/restore.h"
#include "server/rpc/stats.h"

/* The state of a model's files when it was loaded. */
typedef struct {
    td_tree_node by_name;
    uint64_t stamp;
    char *data_files; /* one after the other, each with its 0, and then an empty one */
    char name[];
} model_record;

static td_tree_node *records;

/* ---- Telling that files have changed ---- */

/* It follows links, and the inode counts, so a link that is pointed elsewhere is a change. A file that has
 * changed after `read_at` may have been read in either state, so its stamp matches no later one. */
static uint64_t stamp_file(const char *path, int64_t read_at) {
    struct stat status = {0};
    stat(path, &status);
    const int64_t changed = status.st_ctim.tv_sec * TD_SECOND + status.st_ctim.tv_nsec;
    const int64_t facts[] = {(int64_t)status.st_dev, (int64_t)status.st_ino, status.st_size, changed,
                             changed > read_at};
    return td_hash((td_text){(const char *)facts, sizeof facts});
}

static uint64_t stamp_data_files(const char *model_path, const char *files, int64_t read_at) {
    const char *slash = strrchr(model_path, '/');
    uint64_t stamp = 0;
    for (; files && *files; files += strlen(files) + 1) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - model_path) : 0, model_path, files);
        stamp = td_hash_number(stamp + stamp_file(path, read_at));
    }
    return stamp;
}

static td_status list_data_files(const td_onnx_model *model, char **list, td_error *error) {
    size_t bytes = 1;
    for (int i = 0; i < model->data_file_count; i++) bytes += model->data_files[i].length + 1;
    char *end = *list = calloc(bytes, 1);
    if (!end) return td_fail(error, TD_OVERLOADED, "%s", strerror(ENOMEM));
    for (int i = 0; i < model->data_file_count; i++)
        end = (char *)mempcpy(end, model->data_files[i].bytes, model->data_files[i].length) + 1;
    return TD_OK;
}

static model_record *record_for(td_text name) {
    td_tree_node *node = td_tree_find(records, name);
    if (node) return TD_CONTAINER(node, model_record, by_name);
    model_record *record = calloc(1, sizeof *record + name.length);
    if (!record) return NULL;
    record->by_name.key = (td_text){memcpy(record->name, name.bytes, name.length), name.length};
    td_tree_insert(&records, &record->by_name);
    return record;
}

/* ---- Loading ---- */

static td_status read_model(const td_catalog_entry *entry, td_job *job, td_prepared **prepared,
                            char **data_files) {
    if (entry->kind != TD_ONNX_FILE) return td_prepare_graph_file(entry->path, job, prepared);
    td_onnx_model model;
    TD_TRY(td_onnx_load_file(entry->path, job, &model));
    const td_status status = list_data_files(&model, data_files, job->error);
    if (!status) return td_prepare_model(&model, job, prepared);
    td_onnx_model_free(&model);
    return status;
}

typedef struct {
    td_binding *binding; /* NULL once the store has it */
    bool is_reload, is_overridden;
} model_swap;

/* Requests that have started hold the old model, and all later ones find the new. */
static void swap_in(void *argument) {
    model_swap *swap = argument;
    const td_text name = swap->binding->by_name.key;
    if (!swap->is_reload && td_store_find(NULL, name)) return;
    td_stats_add_model(name);
    td_store_bind(NULL, swap->binding, TD_NEVER);
    td_binding_release(swap->binding);
    swap->binding = NULL;
}

static td_status load(const td_catalog_entry *entry, model_swap *swap, td_job *job, char **data_files) {
    td_writer_pause();
    td_status status = td_check_override(entry->name, entry->path, &swap->is_overridden, job->error);
    td_writer_resume();
    if (status || swap->is_overridden) return status;
    if (!(swap->binding = td_binding_new(entry->name, 0, job->error)))
        return td_allocation_status(job->error);
    TD_TRY(read_model(entry, job, &swap->binding->prepared, data_files));
    TD_TRY(td_prepared_set_batch(swap->binding->prepared, entry->batch, job->error));
    swap->binding->prepared->has_version = entry->has_version;
    swap->binding->prepared->version = entry->version;
    /* A client may have written the name meanwhile. */
    td_writer_pause();
    status = td_check_override(entry->name, entry->path, &swap->is_overridden, job->error);
    if (!status && !swap->is_overridden) td_on_loop(swap_in, swap);
    td_writer_resume();
    if (status || swap->is_overridden || !swap->binding) return status;
    return td_fail(job->error, TD_INVALID_CONFIG, "a file of weights has %s too", td_quote(entry->name).text);
}

td_status td_refresh_model(const td_catalog_entry *entry, bool is_reload, td_job *job) {
    model_record *record = record_for(entry->name);
    if (!record) return td_fail(job->error, TD_OVERLOADED, "%s", strerror(ENOMEM));
    const uint64_t stamp = stamp_file(entry->path, TD_NEVER);
    if (record->stamp == stamp + stamp_data_files(entry->path, record->data_files, TD_NEVER)) return TD_OK;

    struct timespec began;
    clock_gettime(CLOCK_REALTIME, &began);
    const int64_t start = td_now();
    model_swap swap = {NULL, is_reload};
    char *data_files = NULL;
    td_job_init(job, job->error);
    const td_status status = load(entry, &swap, job, &data_files);
    td_binding_release(swap.binding);
    if (status || swap.is_overridden) {
        free(data_files);
        return status;
    }
    free(record->data_files);
    record->data_files = data_files;
    record->stamp =
        stamp + stamp_data_files(entry->path, data_files, began.tv_sec * TD_SECOND + began.tv_nsec);
    td_log(TD_LOG_INFO, "model_loaded", "%s from %s, in %.0f ms", td_quote(entry->name).text, entry->path,
           (double)(td_now() - start) / TD_MILLISECOND);
    return TD_OK;
}

void td_report_missing_models(const td_catalog *catalog) {
    for (td_tree_node *node = td_tree_from(records, (td_text){0}, false); node;
         node = td_tree_from(records, node->key, true)) {
        bool is_listed = false;
        for (int i = 0; i < catalog->count && !is_listed; i++)
            is_listed = td_text_equal(catalog->entries[i].name, node->key);
        model_record *record = TD_CONTAINER(node, model_record, by_name);
        if (is_listed || !record->stamp) continue;
        record->stamp = 0;
        td_log(TD_LOG_WARN, "model_missing", "the file of %s is gone; it serves until it is dropped",
               td_quote(node->key).text);
    }
}
