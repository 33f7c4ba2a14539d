/* Loops over float32 or float64 in explicit vectors, a batch of them at a time.
 *
 * A polynomial is one long chain of dependent operations, and few such chains fit in a processor's window.
 * Taking a whole batch through each stage before the next keeps the multipliers busy. */
#pragma once

#include "kernels/elementwise/float_vector.h"
#include "kernels/elementwise/loop.h"
#include "kernels/elementwise/prefetch.h"

enum { BATCH = 4, BATCH_LANES = BATCH * LANES };
_Static_assert(TD_LOOP_GRAIN % BATCH_LANES == 0, "a padded block is a whole number of batches");

typedef struct {
    vector v[BATCH];
} batch;

#define FOR_BATCH _Pragma("GCC unroll 4") for (int64_t k = 0; k < BATCH; k++)

/* The batch whose vector k is the expression. */
#define EACH(expression)                                                                                     \
    ({                                                                                                       \
        batch each;                                                                                          \
        FOR_BATCH each.v[k] = (expression);                                                                  \
        each;                                                                                                \
    })

TD_INLINE batch load_batch(const elem *from) { return EACH(td_load(from + k * LANES)); }

/* As td_horner. */
TD_INLINE batch batch_horner(batch x, const elem *coefficients, int count) {
    batch sum = EACH(splat(coefficients[0]));
#pragma GCC unroll 32
    for (int i = 1; i < count; i++) sum = EACH(td_fma(sum.v[k], x.v[k], splat(coefficients[i])));
    return sum;
}
#define POLYNOMIAL(x, array) batch_horner(x, array, (int)TD_COUNT_OF(array))

TD_INLINE void put(bool streams, elem *to, vector x) {
    if (streams)
        td_stream(to, x);
    else
        td_store(to, x);
}

/* Defines a loop and its streaming twin. The function's body follows. */
#define TWIN_LOOPS(name)                                                                                     \
    TD_INLINE void name##_body(bool streams, int64_t count, const void *const *operands, elem *result,       \
                               const double *parameters);                                                    \
    LOOP(name) { return name##_body(false, count, operands, result, parameters), true; }                     \
    LOOP(name##_streaming) { return name##_body(true, count, operands, result, parameters), true; }          \
    TD_INLINE void name##_body(bool streams, int64_t count, const void *const *operands, elem *result,       \
                               __attribute__((unused)) const double *parameters)
#define TWINS(name, nanoseconds)                                                                             \
    { name##_loop, nanoseconds, name##_streaming_loop }

/* The loop of a function from a batch to a batch. It is slow enough to hide the fetching of its own operand.
 */
#define BATCH_UNARY(name, function)                                                                          \
    TWIN_LOOPS(name) {                                                                                       \
        const elem *as = operands[0];                                                                        \
        for (int64_t i = 0; i < count; i += BATCH_LANES) {                                                   \
            td_prefetch(as + i, 2048, sizeof(batch));                                                        \
            const batch y = function(load_batch(as + i));                                                    \
            FOR_BATCH put(streams, result + i + k * LANES, y.v[k]);                                          \
        }                                                                                                    \
    }

/* The loop of an expression in the vectors a and b, with `width` of them to a turn: a batch for a short
 * expression, and 1 for one with calls or branches. */
#define VECTOR_LOOP(name, arity, width, expression)                                                          \
    TWIN_LOOPS(name) {                                                                                       \
        const elem *as = operands[0], *bs = operands[(arity)-1];                                             \
        for (int64_t i = 0; i < count;)                                                                      \
            _Pragma("GCC unroll 4") for (int k = 0; k < (width); k++, i += LANES) {                          \
                __attribute__((unused)) const vector a = td_load(as + i), b = td_load(bs + i);               \
                put(streams, result + i, expression);                                                        \
            }                                                                                                \
    }
#define VECTOR_UNARY(name, expression) VECTOR_LOOP(name, 1, BATCH, expression)
#define SERIAL_UNARY(name, expression) VECTOR_LOOP(name, 1, 1, expression)
#define SERIAL_BINARY(name, expression) VECTOR_LOOP(name, 2, 1, expression)

/* The same in as little code as can be, for a function that is seldom used. */
#define RARE_LOOP(name, arity, expression)                                                                   \
    LOOP(name) {                                                                                             \
        const elem *as = operands[0], *bs = operands[(arity)-1];                                             \
        for (int64_t i = 0; i < count; i += LANES) {                                                         \
            __attribute__((unused)) const vector a = td_load(as + i), b = td_load(bs + i);                   \
            td_store((elem *)result + i, expression);                                                        \
        }                                                                                                    \
        return true;                                                                                         \
    }
#define RARE_UNARY(name, expression) RARE_LOOP(name, 1, expression)
#define RARE_BINARY(name, expression) RARE_LOOP(name, 2, expression)

#define VECTOR_BINARY(name, expression)                                                                      \
    VECTOR_LOOP(name, 2, BATCH, expression)                                                                  \
    SCALAR_LOOPS(name) {                                                                                     \
        for (int64_t i = 0; i < count; i += BATCH_LANES) FOR_BATCH {                                         \
                const vector x = td_load(xs + i + k * LANES), a = is_left ? splat(scalar) : x,               \
                             b = is_left ? x : splat(scalar);                                                \
                td_store((elem *)result + i + k * LANES, expression);                                        \
            }                                                                                                \
    }
#define BINARY_ENTRY(name, nanoseconds)                                                                      \
    { name##_loop, nanoseconds, name##_streaming_loop, SCALARS(name) }
