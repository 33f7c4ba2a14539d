/* A load's memory, its first failure and its tables of names. */
#include "formats/onnx/import.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/hash.h"

bool td_note_status(td_lowering *node, td_status status) {
    node->import->has_failed |= status != TD_OK;
    return !node->import->has_failed;
}

bool td_has_failed(td_lowering *node) {
    td_import *import = node->import;
    if (!import->has_failed && td_job_has_ended(import->job)) td_note_status(node, td_job_check(import->job));
    return import->has_failed;
}

void td_refuse(td_lowering *node, td_status code, const char *format, ...) {
    td_error *error = node->import->job->error;
    if (td_has_failed(node)) return;
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    td_note_status(node, td_fail(error, code, "%s", message));
}

/* ---- Memory ---- */

static void *allocate(td_lowering *node, td_arena *arena, size_t count, size_t size) {
    if (td_has_failed(node)) return NULL;
    void *items = td_arena_allocate(arena, count, size, node->import->job->error);
    node->import->has_failed = !items;
    return items ? memset(items, 0, count * size) : NULL;
}

void *td_scratch(td_lowering *node, size_t count, size_t size) {
    return allocate(node, node->import->scratch, count, size);
}

void *td_scratch_extend(td_lowering *node, void *items, int count, int *capacity, size_t size) {
    if (td_has_failed(node)) return NULL;
    items = td_arena_extend(node->import->scratch, items, count, capacity, size, node->import->job->error);
    node->import->has_failed = !items;
    return items;
}

void *td_model_allocate(td_lowering *node, size_t count, size_t size) {
    return allocate(node, node->import->model->arena, count, size);
}

td_text td_model_text(td_lowering *node, td_text text) {
    if (!td_utf8_valid(text)) td_refuse(node, TD_INVALID_REQUEST, "%s is not UTF-8", td_quote(text).text);
    char *bytes = td_model_allocate(node, text.length + 1, 1);
    return bytes && text.length ? (td_text){memcpy(bytes, text.bytes, text.length), text.length}
                                : td_text_of("");
}

typedef struct td_held_buffer {
    td_buffer *buffer;
    struct td_held_buffer *next;
} td_held_buffer;

void td_hold_buffer(td_lowering *node, td_buffer *buffer) {
    td_held_buffer *held = td_scratch(node, 1, sizeof *held);
    if (!held) return;
    *held = (td_held_buffer){td_buffer_retain(buffer), node->import->held};
    node->import->held = held;
}

td_buffer *td_hold_new_buffer(td_lowering *node, size_t bytes) {
    td_job *job = node->import->job;
    td_buffer *buffer = td_has_failed(node) ? NULL : td_job_allocate(job, bytes);
    node->import->has_failed = !buffer;
    if (!buffer) return NULL;
    job->held_bytes += buffer->size;
    buffer->home = NULL; /* idle in a pool, the file and the weights would stay beside their packed form */
    td_hold_buffer(node, buffer);
    td_buffer_release(buffer);
    return node->import->has_failed ? NULL : buffer;
}

void td_release_held_buffers(td_import *import) {
    for (; import->held; import->held = import->held->next) td_buffer_release(import->held->buffer);
}

/* ---- Names ---- */

typedef struct td_name_slot {
    td_text name;
    const void *meaning;
} td_name_slot;

static td_name_slot *slot_of(const td_name_map *map, td_text name) {
    for (uint64_t at = td_hash(name);; at++) {
        td_name_slot *slot = &map->slots[at & (uint64_t)(map->capacity - 1)];
        if (!slot->meaning || td_text_equal(slot->name, name)) return slot;
    }
}

void *td_name_find(const td_name_map *map, td_text name) {
    return map->count ? (void *)slot_of(map, name)->meaning : NULL;
}

void td_name_put(td_lowering *node, td_name_map *map, td_text name, const void *meaning) {
    if (map->count == TD_MAX_VALUES)
        td_refuse(node, TD_LIMIT_EXCEEDED, "a graph has more names than the limit of %d", TD_MAX_VALUES);
    if (td_has_failed(node)) return;
    if (2 * map->count >= map->capacity) {
        td_name_map larger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 4};
        if (!(larger.slots = td_scratch(node, (size_t)larger.capacity, sizeof *larger.slots))) return;
        for (int i = 0; i < map->capacity; i++)
            if (map->slots[i].meaning) *slot_of(&larger, map->slots[i].name) = map->slots[i];
        *map = larger;
    }
    td_name_slot *slot = slot_of(map, name);
    map->count += !slot->meaning;
    *slot = (td_name_slot){name, meaning};
}
