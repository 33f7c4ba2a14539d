#include "server/process/preload.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "server/store/safetensors.h"
#include "server/util/settings.h"

static struct {
    uv_thread_t thread;
    uv_async_t loaded;
    void (*on_done)(bool);
    td_bindings files[TD_MAX_REPEATS];
    bool has_failed;
} preload;

/* [PREFIX=]FILE. A file whose own name has a = in it is found as it stands. */
static td_status load_file(const char *argument, td_bindings *bindings, td_error *error) {
    const char *equals = access(argument, F_OK) == 0 ? NULL : strchr(argument, '=');
    td_text prefix = {argument, equals ? (size_t)(equals - argument) : 0};
    for (; prefix.length > 0 && prefix.bytes[0] == '/'; prefix.length--) prefix.bytes++;
    while (prefix.length > 0 && prefix.bytes[prefix.length - 1] == '/') prefix.length--;
    if (!td_utf8_valid(prefix)) return td_fail(error, TD_INVALID_CONFIG, "the prefix is not UTF-8");
    int file = open(equals ? equals + 1 : argument, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return td_fail(error, TD_NOT_FOUND, "%s", strerror(errno));
    td_status status = td_read_safetensors(file, prefix, bindings, error);
    close(file);
    return status;
}

static void fail(int file, const td_error *error) {
    td_log(TD_LOG_ERROR, "preload_failed", "%s: %s", td_settings.preload.items[file], error->message);
    preload.has_failed = true;
}

static void load_files(void *unused) {
    (void)unused;
    td_error error;
    for (int i = 0; i < td_settings.preload.count && !preload.has_failed; i++)
        if (load_file(td_settings.preload.items[i], &preload.files[i], &error)) fail(i, &error);
    uv_async_send(&preload.loaded);
}

static td_status bind_file(const td_bindings *bindings, td_error *error) {
    for (size_t i = 0; i < bindings->count; i++) {
        td_text name = bindings->items[i]->by_name.key;
        if (td_store_find(NULL, name))
            return td_fail(error, TD_INVALID_CONFIG,
                           "an earlier file has %s too; tell them apart with PREFIX=", td_quote(name).text);
        td_store_bind(NULL, bindings->items[i], TD_NEVER);
    }
    return TD_OK;
}

static void on_loaded(uv_async_t *async) {
    uv_thread_join(&preload.thread);
    uv_close((uv_handle_t *)async, NULL);
    td_error error;
    for (int i = 0; i < td_settings.preload.count && !preload.has_failed; i++) {
        if (bind_file(&preload.files[i], &error))
            fail(i, &error);
        else
            td_log(TD_LOG_INFO, "preloaded", "%s: %zu tensors", td_settings.preload.items[i],
                   preload.files[i].count);
        td_bindings_clear(&preload.files[i]);
    }
    preload.on_done(!preload.has_failed);
}

void td_preload(uv_loop_t *loop, void (*on_done)(bool succeeded)) {
    preload.on_done = on_done;
    if (td_settings.preload.count == 0) {
        on_done(true);
    } else if (uv_async_init(loop, &preload.loaded, on_loaded) < 0 ||
               uv_thread_create(&preload.thread, load_files, NULL) < 0) {
        td_log(TD_LOG_ERROR, "preload_failed", "the system refused a thread");
        on_done(false);
    }
}
