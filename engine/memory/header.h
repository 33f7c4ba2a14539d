/* The header of a buffer, which its users, the pools and the two sources of memory share. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct td_pool td_pool;
typedef struct td_slab td_slab;

/* The data follows the header, aligned to 64 bytes. */
typedef struct td_buffer {
    _Alignas(64) _Atomic uint32_t references;
    bool is_mapped : 1, is_huge : 1, is_reserve : 1;
    uint16_t slot;
    td_slab *slab;        /* NULL if it has pages of its own */
    size_t size, charged; /* the header included; less is charged while an upload is arriving */
    td_pool *home;
    struct td_buffer *next, *previous; /* for the list of whoever allocated it */
    union {
        uint64_t idle_since; /* in a pool */
        struct {
            uint64_t names : 26, bytes : 38;
        } resident; /* in use: zero at first, and then the store's, so that it counts a buffer once */
    };
} td_buffer;
