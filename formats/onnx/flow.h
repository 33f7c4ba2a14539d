/* Branches and loops over any of ONNX's values. A sequence crosses into or out of a subgraph in its packed
 * form, and an optional as a bool and what it would hold. */
#pragma once

#include "formats/onnx/sequence.h"

/* Lowers the node's two branches. */
td_symbols td_lower_branches(td_lowering *node, const td_symbol *condition);

/* Gives whether to go on, the next state, and then what is to be stacked. It may be called several times,
 * until what is assumed of the state holds for every step. */
typedef td_symbols td_loop_body(td_lowering *node, const td_symbol *counter, td_symbols state);

/* `limit` and `condition` may each be NULL. Gives the last state, and then the stacks. */
td_symbols td_lower_loop(td_lowering *node, const td_symbol *limit, const td_symbol *condition,
                         td_symbols state, td_loop_body *body);

/* Makes the counter part of import->step, and gives that as it was. */
const td_symbol *td_enter_step(td_lowering *node, const td_symbol *counter);

/* The value as an optional, or with NULL as itself. */
const td_symbol *td_with_presence(td_lowering *node, const td_symbol *value, const td_symbol *is_present);
