#include "server/rpc/output.h"

#include "kernels/layout/stream.h"
#include "protocol/writer.h"

enum { SMALL_CHUNK = 4096 - 128, LARGE_CHUNK = (128 << 10) - 128, ATTACHED_BYTES = 4096 };

/* Some bytes of its own, and then perhaps a stretch of a tensor's buffer. */
struct td_chunk {
    td_chunk *next;
    size_t sent, used, capacity;
    td_buffer *attached;
    const char *attached_data;
    size_t attached_length;
    char bytes[];
};

static void free_chunk(td_chunk *chunk) {
    td_buffer_release(chunk->attached);
    td_buffer_release(td_buffer_of(chunk));
}

static size_t room_in(const td_chunk *chunk) {
    return chunk && !chunk->attached ? chunk->capacity - chunk->used : 0;
}

static void append_chunk(td_output *output, td_chunk *first, td_chunk *last) {
    *(output->last ? &output->last->next : &output->first) = first;
    output->last = last;
}

/* The start of a reply, which is all there is of an error, gets its memory whatever the budget says. */
static bool add_chunk(td_rpc_reply *reply) {
    size_t written = reply->written;
    size_t capacity = written < LARGE_CHUNK / 4 ? SMALL_CHUNK : LARGE_CHUNK;
    td_need need = written < SMALL_CHUNK       ? TD_NEED_REPLY
                   : written < 2 * LARGE_CHUNK ? TD_NEED_REQUEST
                                               : TD_NEED_TENSOR;
    td_buffer *buffer = td_buffer_new(sizeof(td_chunk) + capacity, need);
    if (!buffer) {
        reply->refused_bytes = written + capacity;
        return false;
    }
    td_chunk *chunk = (td_chunk *)td_buffer_data(buffer);
    *chunk = (td_chunk){.capacity = capacity};
    append_chunk(reply->output, chunk, chunk);
    return true;
}

static __attribute__((noinline)) int write_across_chunks(td_rpc_reply *reply, const char *bytes,
                                                         size_t length) {
    td_output *output = reply->output;
    while (length > 0) {
        if (!room_in(output->last) && (reply->refused_bytes || !add_chunk(reply))) return -1;
        size_t room = room_in(output->last), count = length < room ? length : room;
        memcpy(output->last->bytes + output->last->used, bytes, count);
        output->last->used += count;
        output->bytes += count;
        reply->written += count;
        bytes += count;
        length -= count;
    }
    return 0;
}

/* The packer calls this for every token. */
static int write_bytes(void *data, const char *bytes, size_t length) {
    enum { TOKEN_BYTES = 128 };
    td_rpc_reply *reply = data;
    td_chunk *chunk = reply->output->last;
    if (length > TOKEN_BYTES || room_in(chunk) < TOKEN_BYTES)
        return write_across_chunks(reply, bytes, length);
    char *to = chunk->bytes + chunk->used;
    chunk->used += length;
    reply->output->bytes += length;
    reply->written += length;
    if (length == 1)
        *to = *bytes;
    else
        td_move_bytes(to, bytes, (int64_t)length);
    return 0;
}

void td_reply_write(td_rpc_reply *reply, const char *bytes, size_t length) {
    write_bytes(reply, bytes, length);
}

void td_reply_attach(td_rpc_reply *reply, const char *data, size_t length, td_buffer *buffer) {
    if (!buffer || length < ATTACHED_BYTES || reply->refused_bytes) {
        write_bytes(reply, data, length);
        return;
    }
    if (!reply->output->last || reply->output->last->attached) {
        if (!add_chunk(reply)) return;
        reply->written += SMALL_CHUNK; /* so that the budget can refuse the next ones */
    }
    td_chunk *chunk = reply->output->last;
    chunk->attached = td_buffer_retain(buffer);
    chunk->attached_data = data;
    chunk->attached_length = length;
    reply->output->bytes += length;
}

static void put_elements(td_rpc_reply *reply, const td_ndarray *tensor, bool as_values) {
    const td_layout layout = tensor->layout;
    if (as_values)
        return td_put_values(&reply->packer, layout.dtype, tensor->data, (size_t)td_layout_count(layout));
    msgpack_pack_bin(&reply->packer, td_layout_bytes(layout));
    td_reply_attach(reply, tensor->data, td_layout_bytes(layout), tensor->buffer);
}

void td_reply_begin(td_rpc_reply *reply, td_output *output) {
    *reply = (td_rpc_reply){{reply, write_bytes},
                            output,
                            output->last,
                            .bytes_before = output->bytes,
                            .put_elements = put_elements};
    if (!output->last) return;
    reply->used_before = output->last->used;
    reply->was_closed = output->last->attached;
}

void td_reply_discard(td_rpc_reply *reply) {
    td_output *output = reply->output;
    td_chunk *last = reply->last_before, **rest = last ? &last->next : &output->first;
    for (td_chunk *chunk = *rest, *next; chunk; chunk = next) {
        next = chunk->next;
        free_chunk(chunk);
    }
    *rest = NULL;
    if (last && !reply->was_closed) {
        td_buffer_release(last->attached);
        last->attached = NULL;
        last->attached_length = 0;
        last->used = reply->used_before;
    }
    output->last = last;
    output->bytes = reply->bytes_before;
}

td_status td_reply_end(td_rpc_reply *reply, td_error *error) {
    if (!reply->refused_bytes) return TD_OK;
    td_reply_discard(reply);
    td_memory_refusal(reply->refused_bytes, error);
    return td_error_prefix(error, "the reply does not fit: ");
}

void td_output_move(td_output *to, td_output *from) {
    if (!from->first) return;
    to->bytes += from->bytes;
    if (from->first == from->last && !from->first->attached && from->bytes <= room_in(to->last)) {
        memcpy(to->last->bytes + to->last->used, from->first->bytes, from->bytes);
        to->last->used += from->bytes;
        free_chunk(from->first);
    } else {
        append_chunk(to, from->first, from->last);
    }
    *from = (td_output){0};
}

int td_output_peek(const td_output *output, struct iovec *parts, int most) {
    int count = 0;
    for (td_chunk *chunk = output->first; chunk && count + 2 <= most; chunk = chunk->next) {
        size_t attached_sent = chunk->sent > chunk->used ? chunk->sent - chunk->used : 0;
        if (chunk->sent < chunk->used)
            parts[count++] = (struct iovec){chunk->bytes + chunk->sent, chunk->used - chunk->sent};
        if (chunk->attached)
            parts[count++] = (struct iovec){(char *)chunk->attached_data + attached_sent,
                                            chunk->attached_length - attached_sent};
    }
    return count;
}

void td_output_consume(td_output *output, size_t bytes) {
    output->bytes -= bytes;
    for (td_chunk *chunk; (chunk = output->first);) {
        size_t left = chunk->used + chunk->attached_length - chunk->sent;
        if (bytes < left) {
            chunk->sent += bytes;
            return;
        }
        bytes -= left;
        output->first = chunk->next;
        free_chunk(chunk);
    }
    output->last = NULL;
}
