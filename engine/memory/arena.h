/* Many small allocations that end together, such as those of one request. One thread at a time. */
#pragma once

#include "base/checked.h"
#include "engine/memory/buffer.h"

/* It lives in its own first block. */
typedef struct td_arena {
    _Alignas(16) char *free;
    char *end;
    td_buffer *buffers;
    size_t bytes;
    int block_count;
} td_arena;

td_arena *td_arena_new(td_need need);
void td_arena_free(td_arena *arena);

/* The arena takes over a buffer that was allocated for it. */
void td_arena_adopt(td_arena *arena, td_buffer *buffer);

void *td_arena_allocate_slowly(td_arena *arena, size_t bytes, td_error *error);

/* Dirty and aligned to 16 bytes. On NULL the error is filled in. */
static inline void *td_arena_allocate(td_arena *arena, size_t count, size_t size, td_error *error) {
    size_t bytes = td_size_align(td_size_mul(count, size), 16);
    if (bytes > (size_t)(arena->end - arena->free)) return td_arena_allocate_slowly(arena, bytes, error);
    arena->free += bytes;
    return arena->free - bytes;
}

/* For an array without items: C11 lets nobody add even 0 to NULL. */
void *td_no_items(void);

/* Makes room for one more item in an array that holds `count` of `*capacity`. Returns the array, or NULL. */
void *td_arena_extend(td_arena *arena, void *items, int count, int *capacity, size_t size, td_error *error);

/* The code of a refused allocation, in a form that shows an analyser that it is never TD_OK. */
static inline td_status td_allocation_status(const td_error *error) {
    return error->code == TD_LIMIT_EXCEEDED ? TD_LIMIT_EXCEEDED : TD_OVERLOADED;
}

/* Allocates `count` of what `pointer` points to, or returns the failure from the calling function. */
#define TD_ALLOCATE(pointer, count, arena, error)                                                            \
    do {                                                                                                     \
        (pointer) = td_arena_allocate(arena, (size_t)(count), sizeof(__typeof__(*(pointer))), error);        \
        if (!(pointer)) return td_allocation_status(error);                                                  \
    } while (0)
