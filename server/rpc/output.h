/* Bytes on their way to a client. Large tensors are not copied: they are written from their own buffers. */
#pragma once

#include <msgpack.h>
#include <sys/uio.h>

#include "engine/tensor.h"

typedef struct td_chunk td_chunk;

/* All zero at first. */
typedef struct {
    td_chunk *first, *last;
    size_t bytes; /* not yet sent */
} td_output;

/* One reply being written. If memory is refused on the way, td_reply_end takes all of it back. */
typedef struct td_rpc_reply {
    msgpack_packer packer;
    td_output *output;
    td_chunk *last_before;
    size_t used_before, bytes_before;
    bool was_closed; /* that chunk had its tensor already */
    size_t written, refused_bytes;

    /* Writes a dense tensor's plain values, or its bytes. Another format replaces this and the packer. */
    void (*put_elements)(struct td_rpc_reply *reply, const td_ndarray *tensor, bool as_values);
} td_rpc_reply;

void td_reply_begin(td_rpc_reply *reply, td_output *output);

/* Bytes as they are. The second refers to `buffer` where it has one and that saves work. */
void td_reply_write(td_rpc_reply *reply, const char *bytes, size_t length);
void td_reply_attach(td_rpc_reply *reply, const char *data, size_t length, td_buffer *buffer);

td_status td_reply_end(td_rpc_reply *reply, td_error *error);
void td_reply_discard(td_rpc_reply *reply);

/* Moves everything over; it cannot fail. */
void td_output_move(td_output *to, td_output *from);

/* The next bytes to send. Returns how many parts it filled. */
int td_output_peek(const td_output *output, struct iovec *parts, int most);
void td_output_consume(td_output *output, size_t bytes);
static inline void td_output_clear(td_output *output) { td_output_consume(output, output->bytes); }
