/* A hash table from names to numbers, in an arena. The names' bytes must outlive it. */
#pragma once

#include "engine/memory/arena.h"

typedef struct {
    td_text name;
    int number;
    bool is_implied; /* it was defined by being used */
} td_scope_entry;

/* All zero at first. */
typedef struct {
    td_scope_entry *entries;
    int count, capacity;
} td_scope;

/* NULL if it has no such name. */
const td_scope_entry *td_scope_find(const td_scope *scope, td_text name);

/* invalid_request if it has that name already. */
td_status td_scope_define(td_scope *scope, td_scope_entry entry, td_arena *arena, td_error *error);
