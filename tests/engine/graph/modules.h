/* Builds and runs small modules of float64, with no daemon and no socket. */
#pragma once

#include <criterion/criterion.h>

#include "engine/graph/builder.h"
#include "engine/run/execution.h"

extern td_builder builder;
extern td_job job;

/* A suite's .init and .fini. The second checks that all memory has come back. */
void start_engine(void);
void stop_engine(void);

#define expect_ok(status) cr_assert_eq(status, TD_OK, "%s", job.error->message)

/* A matrix that holds `value` everywhere. It is released when the test ends. */
const td_ndarray *matrix(int64_t rows, int64_t columns, double value);

td_id input(void);
td_id constant(const td_ndarray *tensor);

/* An op with its default config and one output. */
td_node begin_op(const char *op, const td_id *inputs, int count);
td_id end_op(td_node *node);
#define IDS(...) (const td_id[]){__VA_ARGS__}, (int)TD_COUNT_OF(((const td_id[]){__VA_ARGS__}))
td_id emit(const char *op, const td_id *inputs, int count);

/* Ends the module, and opens the builder again. */
td_module *finish(const td_id *outputs, int count);

/* The names of its nodes in order, as "neg add". */
const char *listing(const td_module *module);

/* Opens an execution with `x` as every input, and plans it. It is closed by the next one, or with the test.
 */
td_execution *plan_with(td_module *module, const td_ndarray *x);

/* The first element of the first output. */
double run_with(td_module *module, const td_ndarray *x);
