#include "tests/kernels/axes/samples.h"

#include <math.h>
#include <stdio.h>

#include "base/half.h"
#include "base/scalar.h"

typedef struct {
    long double epsilon, tiniest, overflow;
} float_format;

static float_format format_of(td_dtype dtype) {
    switch (td_dtype_part(dtype)) {
    case TD_FLOAT16: return (float_format){0x1p-10L, 0x1p-24L, 65504};
    case TD_BFLOAT16: return (float_format){0x1p-7L, 0x1p-133L, 0x1.fep127L};
    case TD_FLOAT32: return (float_format){0x1p-23L, 0x1p-149L, 0x1.fffffep127L};
    case TD_FLOAT64: return (float_format){0x1p-52L, 0x1p-1074L, 0x1.fffffffffffffp1023L};
    default: return (float_format){0};
    }
}

long double epsilon_of(td_dtype dtype) { return format_of(dtype).epsilon; }

static void store_float(td_dtype dtype, double value, char *to) {
    uint16_t half = dtype == TD_FLOAT16 ? td_float16_narrow((float)value) : td_bfloat16_narrow((float)value);
    if (dtype == TD_FLOAT64)
        memcpy(to, &value, sizeof value);
    else if (dtype == TD_FLOAT32)
        memcpy(to, &(float){(float)value}, sizeof(float));
    else
        memcpy(to, &half, sizeof half);
}

static double draw_float(uint64_t *seed, td_dtype dtype, flavour kind, int64_t i, int64_t rarity) {
    const double few[] = {0.0, -0.0, 1, -2.5, -INFINITY};
    const double special[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, (double)format_of(dtype).tiniest};
    switch (kind) {
    case FEW: return few[random_below(seed, TD_COUNT_OF(few))];
    case NEAR_ONE: return random_between(seed, 0.99, 1.01) * (random_below(seed, 2) ? 1 : -1);
    case CLUSTERED:
        return random_below(seed, 5000) ? 1 + 0x1p-52 * (double)random_below(seed, 1 << 16) : -1e4;
    case RISING: return (double)i / 16;
    case FALLING: return (double)-i / 16;
    default: break;
    }
    if (kind == SPECIAL && random_below(seed, rarity) == 0)
        return special[random_below(seed, TD_COUNT_OF(special))];
    return random_between(seed, -4, 4);
}

static uint64_t draw_integer(uint64_t *seed, size_t size, flavour kind, int64_t i) {
    uint64_t sign = (uint64_t)1 << (8 * size - 1), ends[] = {0, UINT64_MAX, sign, sign - 1, 1};
    switch (kind) {
    case FEW: return ends[random_below(seed, TD_COUNT_OF(ends))];
    case NEAR_ONE: return random_bits(seed) | 1;
    case CLUSTERED: return random_below(seed, 5000) ? (uint64_t)random_below(seed, 100) : sign;
    case RISING: return (uint64_t)i;
    case FALLING: return (uint64_t)-i;
    default: return random_bits(seed);
    }
}

strided sample_new(uint64_t *seed, td_dtype dtype, flavour kind, int rank, const int64_t *shape,
                   int freedom) {
    strided sample = strided_new(seed, dtype, rank, shape, freedom);
    td_dtype part = td_dtype_part(dtype);
    size_t size = td_element_size(part);
    int64_t count = (int64_t)(sample.bytes / size), rarity = 1 + random_below(seed, td_min(count, 2000));
    if (kind == ANY_BITS && dtype != TD_BOOL) return sample;
    for (int64_t i = 0; i < count; i++) {
        char *to = sample.memory + (size_t)i * size;
        if (td_dtype_in(dtype, TD_SET_INEXACT)) {
            bool is_small = kind == NEAR_ONE && part != dtype && i % 2;
            store_float(part, draw_float(seed, part, kind, i, rarity) * (is_small ? 0.01 : 1), to);
        } else {
            uint64_t bits = draw_integer(seed, size, kind, i) & (dtype == TD_BOOL ? 1 : UINT64_MAX);
            memcpy(to, &bits, size);
        }
    }
    return sample;
}

td_view output_new(td_dtype dtype, int rank, const int64_t *shape) {
    td_view out = {.dtype = dtype, .rank = rank};
    for (int axis = 0; axis < rank; axis++) out.shape[axis] = shape[axis];
    td_view_set_row_major(&out);
    if (posix_memalign((void **)&out.data, 64, td_view_bytes(&out))) abort();
    memset(out.data, 0xa5, td_view_bytes(&out));
    return out;
}

char *bytes_along(const td_view *view, uint32_t axes) {
    td_view moved = *view;
    int place = 0;
    for (uint32_t is_listed = 0; is_listed <= 1; is_listed++) {
        for (int axis = 0; axis < view->rank; axis++) {
            if ((axes >> axis & 1) != is_listed) continue;
            moved.shape[place] = view->shape[axis];
            moved.strides[place++] = view->strides[axis];
        }
    }
    size_t size = td_element_size(view->dtype);
    char *bytes = malloc(td_view_bytes(view) + 1);
    if (!bytes) abort();
    for (int64_t i = 0, count = td_view_count(view); i < count; i++)
        memcpy(bytes + (size_t)i * size, element_at(&moved, i), size);
    return bytes;
}

exact number_at(td_dtype dtype, const void *element) {
    td_scalar value = td_scalar_load(dtype, element);
    if (value.kind == TD_SCALAR_NEGATIVE) return value.negative;
    if (value.kind == TD_SCALAR_NATURAL || value.kind == TD_SCALAR_BOOL) return value.natural;
    return __builtin_complex((long double)value.real, (long double)value.imaginary);
}

exact *numbers_along(const td_view *view, uint32_t axes) {
    char *bytes = bytes_along(view, axes);
    size_t count = (size_t)td_view_count(view);
    exact *numbers = calloc(count + 1, sizeof *numbers);
    if (!numbers) abort();
    for (size_t i = 0; i < count; i++)
        numbers[i] = number_at(view->dtype, bytes + i * td_element_size(view->dtype));
    free(bytes);
    return numbers;
}

static bool is_part_close(float_format format, long double got, long double want, long double slack) {
    if (got == want || (isnan(got) && isnan(want))) return true;
    if (format.epsilon == 0 || !isfinite(want)) return false;
    if (isinf(got)) return got * want > 0 && fabsl(want) + slack > format.overflow;
    return fabsl(got - want) <= slack + 0.501L * format.epsilon * fabsl(want) + format.tiniest;
}

bool is_close(td_dtype dtype, exact got, exact want, long double slack) {
    float_format format = format_of(dtype);
    return is_part_close(format, creall(got), creall(want), slack) &&
           is_part_close(format, cimagl(got), cimagl(want), slack);
}

const char *describe(const td_view *view, uint32_t axes) {
    static char text[2048];
    int used = snprintf(text, sizeof text, "%s %s, extent*stride:", td_isa_text(td_isa_active),
                        td_dtype_text(view->dtype));
    for (int axis = 0; axis < view->rank; axis++)
        used += snprintf(text + used, sizeof text - (size_t)used,
                         axes >> axis & 1 ? " [%lld*%lld]" : " %lld*%lld", (long long)view->shape[axis],
                         (long long)view->strides[axis]);
    return text;
}
