/* Finds the inner loops that were built for a dtype and an ISA level. */
#pragma once

#include "kernels/isa.h"
#include "kernels/products/arithmetic.h"
#include "kernels/products/pack.h"

/* The rare semirings have no AVX-512 variant, and give that of AVX2. */
const td_arithmetic *td_arithmetic_at(td_isa isa, td_semiring semiring, td_dtype dtype);
const td_pack_kernels *td_pack_kernels_at(td_isa isa, td_dtype dtype);

/* The active level, unless the semiring lacks it or so few columns would leave its vectors mostly empty. */
td_isa td_product_level(td_semiring semiring, td_dtype dtype, int64_t columns);
