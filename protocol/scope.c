#include "protocol/scope.h"

#include "base/fixed_limits.h"
#include "base/hash.h"

static td_scope_entry *entry_for(const td_scope *scope, td_text name) {
    const size_t mask = (size_t)scope->capacity - 1;
    size_t at = td_hash(name) & mask;
    while (scope->entries[at].name.bytes && !td_text_equal(scope->entries[at].name, name))
        at = (at + 1) & mask;
    return &scope->entries[at];
}

const td_scope_entry *td_scope_find(const td_scope *scope, td_text name) {
    const td_scope_entry *entry =
        scope->count && name.length <= TD_MAX_NAME_BYTES ? entry_for(scope, name) : NULL;
    return entry && entry->name.bytes ? entry : NULL;
}

static td_status grow(td_scope *scope, td_arena *arena, td_error *error) {
    td_scope larger = {.count = scope->count, .capacity = scope->capacity ? 2 * scope->capacity : 16};
    TD_ALLOCATE(larger.entries, larger.capacity, arena, error);
    memset(larger.entries, 0, (size_t)larger.capacity * sizeof *larger.entries);
    for (int i = 0; i < scope->capacity; i++)
        if (scope->entries[i].name.bytes) *entry_for(&larger, scope->entries[i].name) = scope->entries[i];
    *scope = larger;
    return TD_OK;
}

td_status td_scope_define(td_scope *scope, td_scope_entry entry, td_arena *arena, td_error *error) {
    if (4 * scope->count >= 3 * scope->capacity) TD_TRY(grow(scope, arena, error));
    td_scope_entry *place = entry_for(scope, entry.name);
    if (place->name.bytes)
        return td_fail(error, TD_INVALID_REQUEST, "the name %s is %s", td_quote(entry.name).text,
                       place->is_implied ? "used before it is defined" : "defined twice");
    *place = entry;
    scope->count++;
    return TD_OK;
}
