/* Names and their values as rows of the database. One thread at a time. */
#pragma once

#include <sys/uio.h>

#include "engine/run/loan.h"

typedef enum {
    TD_TENSOR_RECORD,
    TD_GRAPH_RECORD,   /* the message that makes it: see store/replay.h */
    TD_DROPPED_RECORD, /* it has a row only where a preloaded value would otherwise come back */
} td_record_kind;

typedef struct {
    td_record_kind kind;
    td_text name;
    td_layout layout; /* of a tensor */
    bool is_packed;
    size_t bytes;

    /* To write it: the bytes in order, and a loan if they are those of the old value but for what that saved
     * and what has been appended. */
    const struct iovec *pieces;
    const td_loan *loan;

    int64_t id; /* to read it */
} td_record;

td_status td_records_open(td_error *error);

/* All of them or none. */
td_status td_write_records(const td_record *records, int count, td_error *error);

/* The record lasts until `visit` returns. */
td_status td_visit_records(td_status (*visit)(void *context, const td_record *record), void *context,
                           td_error *error);

/* Gives `take` the value's bytes in order, each after its checksum has been verified. */
td_status td_read_record(const td_record *record,
                         td_status (*take)(void *context, td_text bytes, td_error *error), void *context,
                         td_error *error);

/* Notes that a file supplies this name, and tells whether a client has written or dropped it. */
td_status td_note_preloaded(td_text name, bool *has_record, td_error *error);
