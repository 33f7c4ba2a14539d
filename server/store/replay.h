/* Prepares a graph or a model from a message that no client sent: the notification [2, method, [body]] of a
 * `prepare` or a `load`, without its name. Any thread. */
#pragma once

#include "protocol/scanner.h"
#include "server/store/prepared.h"

/* All zero at first. */
typedef struct {
    td_scanner scanner;
    td_buffer *frame;
    size_t frame_bytes;
    char *filling; /* where the rest of a diverted payload goes, or NULL */
    bool is_whole;
    td_definition definition;
    td_graph_message message;
} td_replay;

/* Writes such a message up to its body. */
void td_begin_replayable(msgpack_packer *packer, const char *method);

/* Takes the message's next bytes. */
td_status td_replay_feed(td_replay *replay, td_text bytes, td_error *error);

/* After the last of them. The constants that the message names by ref are then the caller's to bind. */
td_status td_replay_read(td_replay *replay, td_error *error);

td_status td_replay_prepare(td_replay *replay, td_job *job, td_prepared **prepared);
void td_replay_clear(td_replay *replay);
