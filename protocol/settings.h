/* Fills a node's config from a request, as its row's keys describe. */
#pragma once

#include "engine/graph/builder.h"
#include "protocol/reader.h"

/* Looks up the name in a {dim} or a {value}, which is `what`. */
typedef struct td_name_finder {
    td_status (*find)(struct td_name_finder *self, td_item name, const char *what, td_id *value);
} td_name_finder;

/* `config` may be NULL, and so may `names`, outside a graph. */
td_status td_read_settings(td_builder *builder, td_node *node, td_item config, td_name_finder *names);
