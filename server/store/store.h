/* Names and what they are bound to. All but td_binding_new and td_binding_hold belong to the loop. */
#pragma once

#include "server/store/prepared.h"
#include "server/util/tree.h"

/* A connection's private names. Names that start with / are found and bound in the shared space instead. */
typedef struct {
    td_tree_node *root;
} td_namespace;

/* One value of a name. Storing to the name makes a new binding. */
typedef struct {
    td_tree_node by_name, by_expiry;
    td_namespace *space; /* while it is bound */
    int references;
    bool is_counted; /* scratch, so that a request that names it twice counts its memory once */
    uint64_t expiry_key[2];
    struct td_rpc_request *writer; /* that is updating it in place, or about to: readers must wait */
    td_ndarray tensor;
    td_prepared *prepared; /* in place of a tensor, and the binding's own */
    int64_t numbers[];     /* the layout's, and then the name */
} td_binding;

static inline bool td_name_is_shared(td_text name) { return name.length > 0 && name.bytes[0] == '/'; }

/* Everything that can fail, so that binding cannot. NULL with the error filled in. */
td_binding *td_binding_new(td_text name, int rank, td_error *error);

/* Takes references to a tensor that is dense and row-major. */
void td_binding_hold(td_binding *binding, const td_ndarray *tensor);

void td_binding_release(td_binding *binding);

/* Its reference to the tensor's buffer goes to its writer, and comes back, perhaps to another address. */
void td_binding_lend(td_binding *binding);
void td_binding_take_back(td_binding *binding, td_buffer *buffer);

/* The space takes a reference. `expiry` is a time or TD_NEVER. */
void td_store_bind(td_namespace *private, td_binding *binding, int64_t expiry);

td_binding *td_store_find(td_namespace *private, td_text name);
bool td_store_drop(td_namespace *private, td_text name);
void td_store_clear(td_namespace *private);
void td_store_clear_shared(void);

/* Both spaces in the order of their names: the first binding with the prefix, or the one after `previous`. */
td_binding *td_store_next(td_namespace *private, td_text prefix, const td_binding *previous);

/* Drops what has expired, and returns when to call again. */
int64_t td_store_expire(void);

typedef struct {
    size_t bytes, tensors, graphs;
} td_store_totals;
td_store_totals td_store_count(void);
