#include "client/lib/ledger.h"

#include <stdlib.h>

#include "client/lib/reply.h"

static td_entry *place(const td_ledger *ledger, uint32_t id) {
    return &ledger->entries[id & (ledger->capacity - 1)];
}

/* Ids that differ modulo the capacity differ modulo twice the capacity too. */
static bool grow(td_ledger *ledger) {
    size_t capacity = ledger->capacity ? 2 * ledger->capacity : 16;
    td_entry *entries = capacity <= UINT32_MAX ? calloc(capacity, sizeof *entries) : NULL;
    if (!entries) return false;
    for (size_t i = 0; i < ledger->capacity; i++)
        if (ledger->entries[i].id) entries[ledger->entries[i].id & (capacity - 1)] = ledger->entries[i];
    free(ledger->entries);
    ledger->entries = entries;
    ledger->capacity = capacity;
    return true;
}

td_entry *td_ledger_open(td_ledger *ledger) {
    if (2 * ledger->count >= ledger->capacity && !grow(ledger)) return NULL;
    uint32_t id = ledger->last_id + 1;
    while (id == 0 || place(ledger, id)->id) id++;
    ledger->last_id = id;
    ledger->count++;
    td_entry *entry = place(ledger, id);
    *entry = (td_entry){id};
    return entry;
}

td_entry *td_ledger_find(const td_ledger *ledger, uint32_t id) {
    return id && ledger->count && place(ledger, id)->id == id ? place(ledger, id) : NULL;
}

void td_ledger_finish(td_ledger *ledger, td_entry *entry, td_reply *reply) {
    td_reply_address(reply, entry->id, entry->context);
    entry->reply = reply;
    entry->previous = ledger->newest;
    *(ledger->newest ? &place(ledger, ledger->newest)->next : &ledger->oldest) = entry->id;
    ledger->newest = entry->id;
}

td_reply *td_ledger_collect(td_ledger *ledger, td_entry *entry) {
    *(entry->previous ? &place(ledger, entry->previous)->next : &ledger->oldest) = entry->next;
    *(entry->next ? &place(ledger, entry->next)->previous : &ledger->newest) = entry->previous;
    td_reply *reply = entry->reply;
    *entry = (td_entry){0};
    ledger->count--;
    return reply;
}

void td_ledger_free(td_ledger *ledger) {
    for (size_t i = 0; i < ledger->capacity; i++) td_reply_free(ledger->entries[i].reply);
    free(ledger->entries);
}
