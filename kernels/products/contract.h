/* Plans a contraction once, from its shapes and strides, and runs it on any data. */
#pragma once

#include "kernels/products/contraction.h"
#include "kernels/products/finish.h"

typedef struct td_product_plan td_product_plan;

/* `memory` has that many bytes, is aligned to 16 and becomes the plan, which cannot be moved. */
size_t td_product_plan_bytes(const td_contraction *contraction);
const td_product_plan *td_plan_product(void *memory, const td_contraction *contraction);

/* Which driver was chosen, such as "gemv". */
const char *td_product_driver(const td_product_plan *plan);

/* Whether `packed` is read in place of `right`. */
bool td_product_reads_packed(const td_product_plan *plan);

/* Many threads may run one plan at once. */
void td_contract(td_runtime *runtime, const td_product_plan *plan, const void *left, const void *right,
                 const void *packed, void *result);

/* For a plan that reads one packed matrix, into a row-major result. */
void td_contract_and_finish(td_runtime *runtime, const td_product_plan *plan, const void *left,
                            const void *packed, const td_finish *finish);

/* The rough time on one core. */
double td_contraction_nanoseconds(const td_contraction *contraction);
