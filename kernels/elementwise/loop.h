/* What the templates of inner loops share. Each loop is written as the expression for one element, in terms
 * of its operands a, b and c, and the compiler vectorizes it. */
#pragma once

#include <string.h>

#include "base/checked.h"
#include "kernels/elementwise/functions.h"

/* A result may share an operand's memory, but only element for element. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* A grain at a time, which the compiler unrolls. A loop over single vectors falls behind the caches. */
#define FOR_EACH_PADDED(i, count)                                                                            \
    for (int64_t grain = 0; grain < (count); grain += TD_LOOP_GRAIN)                                         \
    INDEPENDENT for (int64_t lane = 0, (i) = grain; lane < TD_LOOP_GRAIN; lane++, (i)++)

#define LOOP(name)                                                                                           \
    static bool name##_loop(int64_t count, const void *const *operands, void *result,                        \
                            __attribute__((unused)) const double *parameters)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define UNARY(name, in_type, out_type, expression)                                                           \
    LOOP(name) {                                                                                             \
        const in_type *as = operands[0];                                                                     \
        FOR_EACH_PADDED(i, count) {                                                                          \
            __attribute__((unused)) const in_type a = as[i];                                                 \
            ((out_type *)result)[i] = (out_type)(expression);                                                \
        }                                                                                                    \
        return true;                                                                                         \
    }

#define BINARY(name, in_type, out_type, expression)                                                          \
    LOOP(name) {                                                                                             \
        const in_type *as = operands[0], *bs = operands[1];                                                  \
        FOR_EACH_PADDED(i, count) {                                                                          \
            const in_type a = as[i], b = bs[i];                                                              \
            ((out_type *)result)[i] = (out_type)(expression);                                                \
        }                                                                                                    \
        return true;                                                                                         \
    }

/* A call for each element, which is too slow to spend on the padding. */
#define CALLS(name, function)                                                                                \
    LOOP(name) {                                                                                             \
        const elem *as = operands[0];                                                                        \
        for (int64_t i = 0; i < count; i++) ((elem *)result)[i] = (elem)function(as[i]);                     \
        memset((elem *)result + count, 0, (size_t)(td_whole_grains(count) - count) * sizeof(elem));          \
        return true;                                                                                         \
    }

/* Defines the two loops in which one operand is a scalar, and `xs` is the other. The function's body follows.
 */
#define SCALAR_LOOPS(name)                                                                                   \
    TD_INLINE void name##_beside(bool is_left, elem scalar, const elem *xs, int64_t count, void *result);    \
    LOOP(name##_left) {                                                                                      \
        return name##_beside(true, *(const elem *)operands[0], operands[1], count, result), true;            \
    }                                                                                                        \
    LOOP(name##_right) {                                                                                     \
        return name##_beside(false, *(const elem *)operands[1], operands[0], count, result), true;           \
    }                                                                                                        \
    TD_INLINE void name##_beside(bool is_left, elem scalar, const elem *xs, int64_t count, void *result)
#define SCALARS(name) .scalar_fns = {name##_left_loop, name##_right_loop}

/* An expression so cheap that spreading a scalar over a block would show. */
#define LIGHT_BINARY(name, out_type, expression)                                                             \
    BINARY(name, elem, out_type, expression)                                                                 \
    SCALAR_LOOPS(name) {                                                                                     \
        FOR_EACH_PADDED(i, count) {                                                                          \
            const elem a = (elem)(is_left ? scalar : xs[i]), b = (elem)(is_left ? xs[i] : scalar);           \
            ((out_type *)result)[i] = (out_type)(expression);                                                \
        }                                                                                                    \
    }
#define LIGHT_ENTRY(name)                                                                                    \
    { name##_loop, LIGHT, SCALARS(name) }

#define TERNARY(name, first_type, type, expression)                                                          \
    LOOP(name) {                                                                                             \
        const first_type *as = operands[0];                                                                  \
        const type *bs = operands[1], *cs = operands[2];                                                     \
        FOR_EACH_PADDED(i, count) {                                                                          \
            const first_type a = as[i];                                                                      \
            const type b = bs[i], c = cs[i];                                                                 \
            ((type *)result)[i] = (type)(expression);                                                        \
        }                                                                                                    \
        return true;                                                                                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* The cost of a loop that does little but load and store. */
#define LIGHT (0.04F * sizeof(elem))
