/* An intrusive, circular, doubly linked list. A link that is in no list points to itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct td_link {
    struct td_link *next, *previous;
} td_link;

#define TD_CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

static inline void td_list_init(td_link *link) { link->next = link->previous = link; }
static inline bool td_list_is_empty(const td_link *list) { return list->next == list; }
static inline bool td_is_linked(const td_link *link) { return link->next != link; }

static inline void td_list_append(td_link *list, td_link *link) {
    link->next = list;
    link->previous = list->previous;
    list->previous->next = link;
    list->previous = link;
}

static inline void td_list_remove(td_link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    td_list_init(link);
}

/* NULL if the list is empty. */
static inline td_link *td_list_pop(td_link *list) {
    td_link *first = list->next;
    if (first == list) return NULL;
    td_list_remove(first);
    return first;
}

/* Moves all of `from` to the end of `to`. */
static inline void td_list_splice(td_link *to, td_link *from) {
    if (td_list_is_empty(from)) return;
    from->next->previous = to->previous;
    to->previous->next = from->next;
    from->previous->next = to;
    to->previous = from->previous;
    td_list_init(from);
}
