/* The loops that read the same for bool, the integers and the floats. */
#pragma once

#include "kernels/elementwise/loop.h"
#include "kernels/elementwise/packing.h"
#include "kernels/template.h"

#ifdef TD_PACKS_BYTES
typedef elem compared __attribute__((vector_size(TD_VECTOR_BYTES), aligned(1), may_alias));

#define COMPARISON(name, expression)                                                                         \
    LOOP(name) {                                                                                             \
        const compared *as = operands[0], *bs = operands[1];                                                 \
        for (int64_t i = 0; i < count; i += TD_VECTOR_BYTES) {                                               \
            __m256i masks[8];                                                                                \
            _Pragma("GCC unroll 8") for (size_t k = 0; k < sizeof(elem); k++) {                              \
                const compared a = *as++, b = *bs++;                                                         \
                masks[k] = (__m256i)(expression);                                                            \
            }                                                                                                \
            _mm256_storeu_si256((__m256i_u *)((char *)result + i),                                           \
                                _mm256_abs_epi8(td_pack_bytes(masks, sizeof(elem), true)));                  \
        }                                                                                                    \
        return true;                                                                                         \
    }
#else
#define COMPARISON(name, expression) BINARY(name, elem, uint8_t, expression)
#endif

COMPARISON(eq, a == b)
COMPARISON(ne, a != b)
COMPARISON(lt, a < b)
COMPARISON(le, a <= b)
LOOP(gt) { return lt_loop(count, (const void *[]){operands[1], operands[0]}, result, 0); }
LOOP(ge) { return le_loop(count, (const void *[]){operands[1], operands[0]}, result, 0); }
TERNARY(select, uint8_t, elem, a ? b : c)

#define ORDERED_ENTRIES                                                                                      \
    [TD_FN_EQ] = {eq_loop, LIGHT}, [TD_FN_NE] = {ne_loop, LIGHT}, [TD_FN_LT] = {lt_loop, LIGHT},             \
    [TD_FN_LE] = {le_loop, LIGHT}, [TD_FN_GT] = {gt_loop, LIGHT}, [TD_FN_GE] = {ge_loop, LIGHT},             \
    [TD_FN_SELECT] = {select_loop, LIGHT}
