#include "kernels/layout/ramp.h"
#include "kernels/template.h"

static inline elem from_index(int64_t index) {
#if defined TD_IS_BOOL
    return index != 0;
#elif defined TD_IS_HALF
    return narrow(index <= 1 << 24 ? (float)index : td_round_to_odd(index));
#else
    return (elem)index;
#endif
}

static void write(void *out, int64_t first, int32_t count) {
    elem *ramp = out;
#if defined TD_IS_FLOAT || defined TD_IS_COMPLEX
    /* Only 32-bit integers convert in vectors, and a half must not be rounded twice. */
    if (first + count <= (sizeof(elem) == 2 ? 1 << 24 : INT32_MAX)) {
        for (int32_t i = 0; i < count; i++) ramp[i] = narrow((wide)((int32_t)first + i));
        return;
    }
#endif
    for (int32_t i = 0; i < count; i++) ramp[i] = from_index(first + i);
}

const td_ramp TD_NAME(ramp) = {write};
