/* Outgoing MessagePack: bytes of our own, with the caller's tensor data spliced in by reference. */
#pragma once

#include <msgpack.h>
#include <stdbool.h>
#include <sys/uio.h>

typedef struct {
    size_t position; /* in the rope's own bytes */
    const char *data;
    size_t size;
} td_splice;

/* Zeroed, it is empty. After a failed allocation it stays `failed`, so writers check once, at the end. */
typedef struct {
    char *bytes;
    size_t start, length, capacity;
    td_splice *splices;
    size_t first_splice, splice_count, splice_capacity;
    size_t size; /* of all that is left to send */
    bool failed;
} td_rope;

/* Makes room for `needed` items in the array that `array` points to. */
bool td_grow_array(void *array, size_t *capacity, size_t needed, size_t item_size);

void td_rope_free(td_rope *rope);
void td_rope_write(td_rope *rope, const void *bytes, size_t size);
void td_rope_splice(td_rope *rope, const void *data, size_t size);

/* Splices smaller than `copied_below` become copies. */
void td_rope_append(td_rope *rope, const td_rope *tail, size_t copied_below);

/* For msgpack_pack_*(&packer, ...). */
msgpack_packer td_rope_packer(td_rope *rope);
void td_rope_text(td_rope *rope, const char *text);

/* Describes the front of the rope, and returns the number of vectors filled. */
int td_rope_peek(const td_rope *rope, struct iovec *vectors, int capacity);
void td_rope_consume(td_rope *rope, size_t size);
