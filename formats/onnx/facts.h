/* What an op gives, as far as that is known at load. The importer has no shape rules of its own: it asks the
 * planner about a module of one node. */
#pragma once

#include "formats/onnx/options.h"

/* The op's outputs, without ids. Either all are constants or none is. */
td_term *td_foresee(td_lowering *node, const td_emission *use);
