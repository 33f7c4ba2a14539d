/* Fills an op's config struct from a request, as its row's keys describe. */
#pragma once

#include "engine/ops/registry.h"
#include "protocol/reader.h"

/* Looks up {dim: [name, axis]}. */
typedef struct td_extents {
    td_status (*find)(struct td_extents *self, td_text name, int64_t axis, int64_t *extent);
} td_extents;

/* Sets call->config and call->given_keys, in call->arena. `item` may be NULL. */
td_status td_read_config(const td_op_entry *entry, td_item item, td_extents *extents, td_call *call);
