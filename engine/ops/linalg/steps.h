/* The steps that all linear algebra rows share. A row's variant is its td_linalg_kind, and its config, if it
 * has one, is a td_linalg_options. */
#pragma once

#include "engine/ops/op.h"
#include "kernels/linalg/linalg.h"

td_status td_svd_configure(td_call *call);
td_status td_lstsq_configure(td_call *call);

td_status td_factorization_infer(td_call *call);
td_status td_solver_infer(td_call *call);

td_status td_linalg_plan(td_call *call);
td_status td_linalg_run(const td_call *call);
