#include "tests/kernels/elementwise/tensors.h"

#include <math.h>
#include <stdlib.h>

#include "base/half.h"
#include "tests/support/random.h"
#include "tests/support/runtime.h"

td_view new_tensor(td_dtype dtype, int rank, const int64_t *shape) {
    td_view tensor = {.dtype = dtype, .rank = rank};
    for (int axis = 0; axis < rank; axis++) tensor.shape[axis] = shape[axis];
    td_view_set_row_major(&tensor);
    const size_t bytes = td_view_bytes(&tensor);
    tensor.data = malloc(bytes ? bytes : 1);
    if (!tensor.data) abort();
    memset(tensor.data, 0xa5, bytes);
    return tensor;
}

/* Small, or within 2 of a power of two, or such a power with one more bit: a tie for some narrower dtype. */
static uint64_t draw_integer(uint64_t *seed, int bits) {
    uint64_t x = random_bits(seed) >> random_below(seed, 64), nudge = (uint64_t)random_below(seed, 5) - 2;
    const int power = (int)random_below(seed, bits);
    switch (random_below(seed, 5)) {
    case 0: x = (uint64_t)random_below(seed, 4); break;
    case 1: x = (UINT64_C(1) << (bits - 1)) + nudge; break;
    case 2: x = (UINT64_C(1) << power) + (UINT64_C(1) << random_below(seed, power + 1)) + nudge; break;
    default: break;
    }
    return random_below(seed, 2) ? x : -x;
}

static double draw_float(uint64_t *seed) {
    static const double specials[] = {0,      0,      1,      0.5,    2,     INFINITY, NAN,
                                      0x1p31, 0x1p32, 0x1p63, 0x1p64, 65520, 0x1p-1074};
    const double sign = random_below(seed, 2) ? 1 : -1;
    switch (random_below(seed, 8)) {
    case 0:
    case 1: return sign * specials[random_below(seed, TD_COUNT_OF(specials))];
    case 2: return sign * (double)random_below(seed, 600) / 2;
    case 3: return ldexp((double)(int64_t)draw_integer(seed, 53), (int)random_below(seed, 320) - 210);
    case 4: return ldexp(random_between(seed, -1, 1), (int)random_below(seed, 2100) - 1075);
    case 5: return ldexp(random_between(seed, -1, 1), (int)random_below(seed, 100) - 30);
    default: return random_between(seed, -4, 4);
    }
}

void fill_tensor(const td_view *tensor, uint64_t *seed) {
    const td_dtype part = td_dtype_part(tensor->dtype);
    const size_t size = td_element_size(part);
    for (size_t at = 0; at < td_view_bytes(tensor); at += size) {
        char *to = tensor->data + at;
        if (part == TD_FLOAT32) {
            *(float *)to = (float)draw_float(seed);
        } else if (part == TD_FLOAT64) {
            *(double *)to = draw_float(seed);
        } else if (td_dtype_in(part, TD_SET_HALF) && random_below(seed, 2)) {
            *(uint16_t *)to =
                (part == TD_FLOAT16 ? td_float16_narrow : td_bfloat16_narrow)((float)draw_float(seed));
        } else {
            uint64_t bits = part == TD_BOOL ? random_bits(seed) & 1 : draw_integer(seed, 8 * (int)size);
            memcpy(to, &bits, size);
        }
    }
}

exact_number element(const td_view *tensor, int64_t offset) {
    const void *at = tensor->data + offset * (int64_t)td_element_size(tensor->dtype);
    switch (tensor->dtype) {
    case TD_INT8: return *(const int8_t *)at;
    case TD_INT16: return *(const int16_t *)at;
    case TD_INT32: return *(const int32_t *)at;
    case TD_INT64: return *(const int64_t *)at;
    case TD_UINT16: return *(const uint16_t *)at;
    case TD_UINT32: return *(const uint32_t *)at;
    case TD_UINT64: return *(const uint64_t *)at;
    case TD_FLOAT16: return td_float16_widen(*(const uint16_t *)at);
    case TD_BFLOAT16: return td_bfloat16_widen(*(const uint16_t *)at);
    case TD_FLOAT32: return *(const float *)at;
    case TD_FLOAT64: return *(const double *)at;
    case TD_COMPLEX64: return *(const float _Complex *)at;
    case TD_COMPLEX128: return *(const double _Complex *)at;
    default: return *(const uint8_t *)at;
    }
}

long double rounded_to(td_dtype dtype, long double x) {
    if (dtype == TD_FLOAT64) return (double)x;
    if (dtype == TD_FLOAT32) return (float)x;
    if (x == 0 || !isfinite(x)) return x;
    const int fraction_bits = dtype == TD_FLOAT16 ? 10 : 7, highest = dtype == TD_FLOAT16 ? 15 : 127;
    const int last_place = (int)td_max(ilogbl(x), 1 - highest) - fraction_bits;
    x = ldexpl(rintl(ldexpl(x, -last_place)), last_place);
    return fabsl(x) < ldexpl(2, highest) ? x : x * INFINITY;
}

bool is_same(long double a, long double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

int map_one(td_loop loop, int arity, const td_view *inputs, const td_view *output) {
    td_runtime *runtime = test_runtime_new(1);
    const td_map_step step = {loop, output->dtype, arity, {0, 1, 2}, 0};
    int refused = td_map(runtime, &(td_map_program){arity, 1, 1, &step}, inputs, output);
    test_runtime_free(runtime);
    return refused;
}
