#include "server/process/preload.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fixed_limits.h"
#include "base/log.h"
#include "engine/memory/arena.h"
#include "formats/safetensors.h"
#include "server/store/store.h"
#include "server/util/settings.h"

/* The tensors of one --preload, not yet bound. */
typedef struct {
    td_text prefix;
    td_binding **bindings;
    size_t count, capacity;
} preloaded_file;

static struct {
    uv_thread_t thread;
    uv_async_t loaded;
    void (*on_done)(bool);
    preloaded_file *files;
    bool has_failed;
} preload;

static td_status add_binding(preloaded_file *file, const char *key, int rank, td_error *error) {
    char name[TD_MAX_NAME_BYTES + 1];
    int length = snprintf(name, sizeof name, "/%.*s%s%s", (int)file->prefix.length, file->prefix.bytes,
                          file->prefix.length ? "/" : "", key);
    if (length > TD_MAX_NAME_BYTES)
        return td_fail(error, TD_LIMIT_EXCEEDED, "its name would have %d bytes; the limit is %d", length,
                       TD_MAX_NAME_BYTES);
    if (file->count == file->capacity) {
        file->capacity = 2 * file->capacity + 16;
        td_binding **grown = reallocarray(file->bindings, file->capacity, sizeof(td_binding *));
        if (!grown) return td_fail(error, TD_OVERLOADED, "%s", strerror(ENOMEM));
        file->bindings = grown;
    }
    file->bindings[file->count] = td_binding_new(td_text_of(name), rank, error);
    return file->bindings[file->count++] ? TD_OK : td_allocation_status(error);
}

static td_status place_tensor(void *context, const char *key, td_array *array, size_t bytes,
                              td_error *error) {
    preloaded_file *file = context;
    TD_TRY(add_binding(file, key, array->rank, error));
    td_buffer *buffer = td_buffer_new(bytes, TD_NEED_TENSOR);
    if (!buffer) return td_memory_refusal(bytes, error);
    array->data = td_buffer_data(buffer);

    td_view view = {.dtype = array->dtype, .rank = array->rank};
    memcpy(view.shape, array->shape, sizeof view.shape);
    td_view_set_row_major(&view);
    td_binding *binding = file->bindings[file->count - 1];
    binding->tensor = (td_tensor){td_layout_in(&view, binding->numbers), array->data, buffer};
    return TD_OK;
}

/* [PREFIX=]FILE. A file whose own name has a = in it is found as it stands. */
static td_status load_file(const char *argument, preloaded_file *file, td_error *error) {
    const char *equals = access(argument, F_OK) == 0 ? NULL : strchr(argument, '=');
    td_text prefix = {argument, equals ? (size_t)(equals - argument) : 0};
    for (; prefix.length > 0 && prefix.bytes[0] == '/'; prefix.length--) prefix.bytes++;
    while (prefix.length > 0 && prefix.bytes[prefix.length - 1] == '/') prefix.length--;
    if (!td_utf8_valid(prefix)) return td_fail(error, TD_INVALID_CONFIG, "the prefix is not UTF-8");
    file->prefix = prefix;
    return td_read_safetensors(equals ? equals + 1 : argument, place_tensor, file, error);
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

static td_status bind_file(const preloaded_file *file, td_error *error) {
    for (size_t i = 0; i < file->count; i++) {
        td_text name = file->bindings[i]->by_name.key;
        if (td_store_find(NULL, name))
            return td_fail(error, TD_INVALID_CONFIG,
                           "an earlier file has %s too; tell them apart with PREFIX=", td_quote(name).text);
        td_store_bind(NULL, file->bindings[i], TD_NEVER);
        td_binding_release(file->bindings[i]);
    }
    return TD_OK;
}

/* After a failure the process ends, so nothing needs undoing. */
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
        free(preload.files[i].bindings);
    }
    free(preload.files);
    preload.on_done(!preload.has_failed);
}

void td_preload(uv_loop_t *loop, void (*on_done)(bool succeeded)) {
    preload.on_done = on_done;
    if (td_settings.preload.count == 0) {
        on_done(true);
    } else if (!(preload.files = calloc((size_t)td_settings.preload.count, sizeof *preload.files)) ||
               uv_async_init(loop, &preload.loaded, on_loaded) < 0 ||
               uv_thread_create(&preload.thread, load_files, NULL) < 0) {
        td_log(TD_LOG_ERROR, "preload_failed", "the system refused a thread or memory");
        on_done(false);
    }
}
