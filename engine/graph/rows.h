/* Whether a module keeps the rows along axis 0 apart, so that several runs can be one. */
#pragma once

#include "engine/graph/module.h"

/* invalid_request where it visibly does not. Ranks are unknown here, so passing proves nothing. `has_rows`
 * says for each input whether it is cut into rows. */
td_status td_check_rows_apart(const td_module *module, const bool *has_rows, td_arena *scratch,
                              td_error *error);
