#include "client/lib/rope.h"

#include <stdlib.h>
#include <string.h>

#include "base/checked.h"

bool td_grow_array(void *array, size_t *capacity, size_t needed, size_t item_size) {
    if (needed <= *capacity) return true;
    size_t grown = td_size_add(needed, needed / 2 + 64 / item_size);
    void *items;
    memcpy(&items, array, sizeof items);
    items = reallocarray(items, grown, item_size);
    if (!items) return false;
    memcpy(array, &items, sizeof items);
    *capacity = grown;
    return true;
}

void td_rope_free(td_rope *rope) {
    free(rope->bytes);
    free(rope->splices);
    *rope = (td_rope){0};
}

void td_rope_write(td_rope *rope, const void *bytes, size_t size) {
    if (size == 0) return;
    if (size > rope->capacity - rope->length &&
        !td_grow_array(&rope->bytes, &rope->capacity, td_size_add(rope->length, size), 1)) {
        rope->failed = true;
        return;
    }
    memcpy(rope->bytes + rope->length, bytes, size);
    rope->length += size;
    rope->size += size;
}

void td_rope_splice(td_rope *rope, const void *data, size_t size) {
    if (size == 0) return;
    if (!td_grow_array(&rope->splices, &rope->splice_capacity, rope->splice_count + 1, sizeof(td_splice))) {
        rope->failed = true;
        return;
    }
    rope->splices[rope->splice_count++] = (td_splice){rope->length, data, size};
    rope->size += size;
}

static void copy_range(td_rope *rope, const td_rope *source, size_t from, size_t to) {
    if (from < to) td_rope_write(rope, source->bytes + from, to - from);
}

void td_rope_append(td_rope *rope, const td_rope *tail, size_t copied_below) {
    size_t at = tail->start;
    for (size_t i = tail->first_splice; i < tail->splice_count; i++) {
        td_splice splice = tail->splices[i];
        copy_range(rope, tail, at, splice.position);
        at = splice.position;
        if (splice.size < copied_below)
            td_rope_write(rope, splice.data, splice.size);
        else
            td_rope_splice(rope, splice.data, splice.size);
    }
    copy_range(rope, tail, at, tail->length);
    rope->failed |= tail->failed;
}

static int write_packed(void *rope, const char *bytes, size_t size) {
    td_rope_write(rope, bytes, size);
    return 0;
}

msgpack_packer td_rope_packer(td_rope *rope) { return (msgpack_packer){rope, write_packed}; }

void td_rope_text(td_rope *rope, const char *text) {
    msgpack_packer packer = td_rope_packer(rope);
    size_t length = strlen(text);
    rope->failed |= length > UINT32_MAX;
    msgpack_pack_str(&packer, length);
    td_rope_write(rope, text, length);
}

int td_rope_peek(const td_rope *rope, struct iovec *vectors, int capacity) {
    int count = 0;
    size_t at = rope->start;
    for (size_t i = rope->first_splice; count + 2 <= capacity; i++) {
        bool last = i == rope->splice_count;
        size_t end = last ? rope->length : rope->splices[i].position;
        if (at < end) vectors[count++] = (struct iovec){rope->bytes + at, end - at};
        if (last) break;
        vectors[count++] = (struct iovec){(void *)rope->splices[i].data, rope->splices[i].size};
        at = end;
    }
    return count;
}

/* Moves what is left to the front, so that a rope which never runs empty does not grow for ever. */
static void compact(td_rope *rope) {
    rope->length -= rope->start;
    rope->splice_count -= rope->first_splice;
    memmove(rope->bytes, rope->bytes + rope->start, rope->length);
    for (size_t i = 0; i < rope->splice_count; i++) {
        rope->splices[i] = rope->splices[rope->first_splice + i];
        rope->splices[i].position -= rope->start;
    }
    rope->start = rope->first_splice = 0;
}

void td_rope_consume(td_rope *rope, size_t size) {
    rope->size -= size;
    while (size > 0) {
        td_splice *splice =
            rope->first_splice < rope->splice_count ? &rope->splices[rope->first_splice] : NULL;
        size_t own = (splice ? splice->position : rope->length) - rope->start;
        size_t step = size < own ? size : own;
        rope->start += step;
        size -= step;
        if (!splice || size == 0) break;
        step = size < splice->size ? size : splice->size;
        splice->data += step;
        splice->size -= step;
        size -= step;
        if (splice->size == 0) rope->first_splice++;
    }
    if (rope->start > rope->length / 2) compact(rope);
}
