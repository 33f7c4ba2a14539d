#include "engine/memory/arena.h"

enum { FIRST_BLOCK = 4096 - sizeof(td_buffer), LARGE_ITEM = 2048 };

td_arena *td_arena_new(td_need need) {
    td_buffer *block = td_buffer_new(FIRST_BLOCK, need);
    if (!block) return NULL;
    td_arena *arena = (td_arena *)td_buffer_data(block);
    *arena = (td_arena){(char *)(arena + 1), td_buffer_data(block) + FIRST_BLOCK, block, block->size, 1};
    return arena;
}

void td_arena_free(td_arena *arena) {
    if (arena) td_buffer_release_all(arena->buffers);
}

void td_arena_adopt(td_arena *arena, td_buffer *buffer) {
    buffer->next = arena->buffers;
    arena->buffers = buffer;
    arena->bytes += buffer->size;
}

void *td_arena_allocate_slowly(td_arena *arena, size_t bytes, td_error *error) {
    size_t next_block = (size_t)FIRST_BLOCK << td_min(arena->block_count, 8);
    size_t block_bytes = bytes > LARGE_ITEM && bytes > next_block / 4 ? bytes : next_block;
    bool is_modest = arena->bytes + bytes < 4 * FIRST_BLOCK && bytes <= FIRST_BLOCK;
    td_buffer *block = td_buffer_new(block_bytes, is_modest ? TD_NEED_REQUEST : TD_NEED_TENSOR);
    if (!block) {
        td_memory_refusal_beside(block_bytes, arena->bytes, error);
        return NULL;
    }
    td_arena_adopt(arena, block);
    if (block_bytes > bytes) {
        arena->block_count++;
        arena->free = td_buffer_data(block) + bytes;
        arena->end = td_buffer_data(block) + block_bytes;
    }
    return td_buffer_data(block);
}

void *td_no_items(void) {
    static _Alignas(64) char nothing;
    return &nothing;
}

void *td_arena_extend(td_arena *arena, void *items, int count, int *capacity, size_t size, td_error *error) {
    if (count < *capacity) return items;
    if (count > INT32_MAX / 2) {
        td_fail(error, TD_LIMIT_EXCEEDED, "the request has more than %d parts", count);
        return NULL;
    }
    int larger = count < 2 ? 4 : count * 2;
    void *grown = td_arena_allocate(arena, (size_t)larger, size, error);
    if (!grown) return NULL;
    if (count > 0) memcpy(grown, items, (size_t)count * size);
    *capacity = larger;
    return grown;
}
