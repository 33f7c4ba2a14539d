/* Late settings: the integers of a config that come from the extents or the contents of tensors. */
#pragma once

#include "engine/graph/module.h"

/* Whether a tensor could serve as a setting, going by its dtype and size. */
bool td_could_be_setting(const td_ndarray *tensor);

/* Reads such a tensor in row-major order, under the guard. `*fits` says whether each number is an int64. */
td_status td_read_integers(const td_ndarray *tensor, td_job *job, int64_t *integers, bool *fits);

/* What a late setting reads. `contents` is NULL unless they are wanted, and are all int64. */
typedef struct {
    td_layout layout;
    const int64_t *contents;
} td_setting_source;

/* Gives call->config its own copy, with a source for each of the node's late settings written in. */
td_status td_resolve_settings(const td_node *node, const td_setting_source *sources, td_call *call);
