/* One use of an op, on its way into the module or to the planner. */
#pragma once

#include "formats/onnx/import.h"

typedef struct {
    const td_op_entry *entry;
    td_symbols inputs;
    const td_option *options;
    int option_count;
} td_emission;

/* Adds the node to a builder. `ids` are those of its inputs there. With `stand_ins`
 * no setting is late: each integer that only a run knows is 1, or its index in a list of axes. */
td_status td_build_op(td_lowering *node, td_builder *builder, const td_emission *use, const td_id *ids,
                      bool stand_ins, td_node *built);

/* Whether a setting is not known until a run. */
bool td_has_late_options(const td_emission *use);

/* For an op such as `split`, one for each item of its first option. */
int td_count_outputs(const td_emission *use);
