/* Test tensors, read and written through long double, which holds every real dtype exactly. */
#pragma once

#include <complex.h>

#include "kernels/elementwise/functions.h"
#include "kernels/elementwise/map.h"
#include "kernels/isa.h"
#include "tests/support/levels.h"

typedef long double _Complex exact_number;

/* Row-major, dirty and of exactly its size, so that a sanitizer sees any access past it. Free its `data`. */
td_view new_tensor(td_dtype dtype, int rank, const int64_t *shape);

/* Seeded elements, among them the dtype's ends, small whole numbers and every special value. */
void fill_tensor(const td_view *tensor, uint64_t *seed);

exact_number element(const td_view *tensor, int64_t offset);

/* Rounds to a float dtype's nearest value, ties to even. */
long double rounded_to(td_dtype dtype, long double x);

/* Equal with the same sign, or both NaN. */
bool is_same(long double a, long double b);

/* One step on inputs 0, 1 and 2. */
int map_one(td_loop loop, int arity, const td_view *inputs, const td_view *output);
