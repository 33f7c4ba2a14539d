#include "kernels/products/catalog.h"

#define EACH_ACCUMULATOR(X, t, n)                                                                            \
    TD_EACH_BOOL(X, t, n)                                                                                    \
    X(t, n, TD_UINT16, uint16) X(t, n, TD_UINT32, uint32) X(t, n, TD_UINT64, uint64) TD_EACH_BLAS(X, t, n)
#define EACH_STORED(X, t, n) EACH_ACCUMULATOR(X, t, n) X(t, n, TD_UINT8, uint8) TD_EACH_HALF(X, t, n)
TD_DISPATCH(td_arithmetics, arithmetics, EACH_ACCUMULATOR)
TD_DISPATCH(td_pack_kernels, pack_kernels, EACH_STORED)

static td_isa level_of(td_isa isa, td_semiring semiring, td_dtype dtype) {
    return arithmetics_at(isa, td_accumulator_dtype(dtype))->semirings[semiring].gemm ? isa : TD_ISA_AVX2;
}

const td_arithmetic *td_arithmetic_at(td_isa isa, td_semiring semiring, td_dtype dtype) {
    return &arithmetics_at(level_of(isa, semiring, dtype), td_accumulator_dtype(dtype))->semirings[semiring];
}

const td_pack_kernels *td_pack_kernels_at(td_isa isa, td_dtype dtype) {
    return pack_kernels_at(isa, td_without_sign(dtype));
}

td_isa td_product_level(td_semiring semiring, td_dtype dtype, int64_t columns) {
    enum { AVX512_PANEL_BYTES = 128 };
    const bool is_wide =
        columns >= AVX512_PANEL_BYTES / (int64_t)td_element_size(td_accumulator_dtype(dtype));
    return level_of(is_wide ? td_isa_active : td_min(td_isa_active, TD_ISA_AVX2), semiring, dtype);
}
