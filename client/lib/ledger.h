/* The requests whose replies the caller has not collected: found by id, and queued in the order they finish.
 */
#pragma once

#include "tensord.h"

typedef struct {
    uint32_t id;             /* 0 in a free entry */
    uint32_t previous, next; /* ids, among the finished */
    uint64_t end;            /* where the request ends in the stream of bytes sent */
    void *context;
    td_reply *reply; /* once finished */
} td_entry;

/* Zeroed, it is empty. Ids are chosen so that each has the entry at id % capacity to itself. */
typedef struct {
    td_entry *entries;
    size_t count, capacity;
    uint32_t last_id, oldest, newest;
} td_ledger;

td_entry *td_ledger_open(td_ledger *ledger); /* NULL when out of memory; moves the other entries */
td_entry *td_ledger_find(const td_ledger *ledger, uint32_t id);
void td_ledger_finish(td_ledger *ledger, td_entry *entry, td_reply *reply);
td_reply *td_ledger_collect(td_ledger *ledger, td_entry *entry);
void td_ledger_free(td_ledger *ledger);
