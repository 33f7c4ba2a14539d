/* The message that replay.h reads, for a graph or a model that a client has sent. It refers to the request's
 * own bytes, and has a constant's data where the request only named it. */
#pragma once

#include <sys/uio.h>

#include "server/store/prepared.h"

typedef struct {
    struct iovec *pieces;
    int count, capacity;
    size_t bytes;
} td_transcript;

/* The constants have been bound, and copied out of shared memory. It lasts as long as the frame, its
 * payloads, the operands' arena and the resident tensors do. */
td_status td_transcribe(const td_definition *definition, const td_operands *operands,
                        td_transcript *transcript, td_error *error);
