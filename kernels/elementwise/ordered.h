/* The loops that read the same for bool, the integers and the floats. */
#pragma once

#include "kernels/elementwise/loop.h"
#include "kernels/elementwise/packing.h"
#include "kernels/template.h"

#ifdef TD_PACKS_BYTES
/* `left` and `right` give the next vector of each operand. */
#define COMPARE_ALL(left, right, expression)                                                                 \
    for (int64_t i = 0; i < count; i += TD_VECTOR_BYTES) {                                                   \
        __m256i masks[8];                                                                                    \
        _Pragma("GCC unroll 8") for (size_t k = 0; k < sizeof(elem); k++) {                                  \
            const elem_vector a = (left), b = (right);                                                       \
            masks[k] = (__m256i)(expression);                                                                \
        }                                                                                                    \
        _mm256_storeu_si256((__m256i_u *)((char *)result + i),                                               \
                            _mm256_abs_epi8(td_pack_bytes(masks, sizeof(elem), true)));                      \
    }

#define COMPARISON(name, expression)                                                                         \
    LOOP(name) {                                                                                             \
        const elem_vector *as = operands[0], *bs = operands[1];                                              \
        COMPARE_ALL(*as++, *bs++, expression)                                                                \
        return true;                                                                                         \
    }                                                                                                        \
    SCALAR_LOOPS(name) {                                                                                     \
        const elem_vector *vectors = (const elem_vector *)xs, spread = scalar - (elem_vector){0};            \
        COMPARE_ALL(is_left ? spread : *vectors++, is_left ? *vectors++ : spread, expression)                \
    }
#else
#define COMPARISON(name, expression) LIGHT_BINARY(name, uint8_t, expression)
#endif

/* The loops of `name` are those of `mirror` with their operands exchanged. */
#define MIRRORED(name, mirror)                                                                               \
    LOOP(name) { return mirror##_loop(count, (const void *[]){operands[1], operands[0]}, result, NULL); }    \
    SCALAR_LOOPS(name) {                                                                                     \
        (is_left ? mirror##_right_loop : mirror##_left_loop)(                                                \
            count, is_left ? (const void *[]){xs, &scalar} : (const void *[]){&scalar, xs}, result, NULL);   \
    }

COMPARISON(lt, a < b)
COMPARISON(le, a <= b)
MIRRORED(gt, lt)
MIRRORED(ge, le)

#ifndef TD_IS_SIGNED
COMPARISON(eq, a == b)
COMPARISON(ne, a != b)
TERNARY(select, uint8_t, elem, a ? b : c)
#define UNORDERED_ENTRIES                                                                                    \
    [TD_FN_EQ] = LIGHT_ENTRY(eq), [TD_FN_NE] = LIGHT_ENTRY(ne), [TD_FN_SELECT] = {select_loop, LIGHT}
#endif

#define ORDERED_ENTRIES                                                                                      \
    [TD_FN_LT] = LIGHT_ENTRY(lt), [TD_FN_LE] = LIGHT_ENTRY(le), [TD_FN_GT] = LIGHT_ENTRY(gt),                \
    [TD_FN_GE] = LIGHT_ENTRY(ge)
