/* The instruction-set level, and how code finds the variant of a template that was built for it. */
#pragma once

#include "base/dtype.h"

/* On arm64 the baseline is NEON, and there is no other level. */
typedef enum { TD_ISA_BASELINE, TD_ISA_AVX2, TD_ISA_AVX512 } td_isa;

/* The level in use: baseline until it is set, once, before any kernel runs. */
extern td_isa td_isa_active;

/* The highest level that both this processor and this build have. */
td_isa td_isa_detect(void);

/* False for a level below the one that the build was made for: it is right, but hardly optimized. */
bool td_isa_is_tuned(td_isa isa);

const char *td_isa_text(td_isa isa);

#define TD_PASTE_(a, b) a##_##b
#define TD_PASTE(a, b) TD_PASTE_(a, b)

/* Inside a file that is built per level: td_<name>_avx2. */
#define TD_ISA_NAME(name) TD_PASTE(td_##name, TD_ISA)

/* Every file is built for the baseline, and only some for the other levels. The highest that exists runs. */
#define TD_VARIANT_AT(isa, type, stem)                                                                       \
    ({                                                                                                       \
        extern const type stem##_baseline, __attribute__((weak)) stem##_avx2,                                \
            __attribute__((weak)) stem##_avx512;                                                             \
        (const type *)td_isa_pick(isa, &stem##_baseline, &stem##_avx2, &stem##_avx512);                      \
    })
static inline const void *td_isa_pick(td_isa isa, const void *baseline, const void *avx2,
                                      const void *avx512) {
    if (isa == TD_ISA_AVX512 && avx512) return avx512;
    return isa >= TD_ISA_AVX2 && avx2 ? avx2 : baseline;
}
#define TD_VARIANT(type, stem) TD_VARIANT_AT(td_isa_active, type, stem)

/* A file built per level exports `const T TD_ISA_NAME(copy) = {...}`; TD_VARIANT(T, td_copy) points to it.
 *
 * A template exports `const T TD_NAME(sort) = {...}`. Then TD_DISPATCH(T, sort, TD_EACH_REAL) defines
 * `static const T *sort_for(td_dtype)`, which is NULL for a dtype outside the list, and `sort_at(td_isa,
 * td_dtype)` for a level below the active one. */
#define TD_DISPATCH_CASE(type, name, DTYPE, dtype)                                                           \
    case DTYPE:                                                                                              \
        return TD_VARIANT_AT(isa, type, td_##name##_##dtype);
#define TD_DISPATCH(type, name, EACH)                                                                        \
    static const type *name##_at(td_isa isa, td_dtype dtype) {                                               \
        switch (dtype) {                                                                                     \
            EACH(TD_DISPATCH_CASE, type, name)                                                               \
        default: return NULL;                                                                                \
        }                                                                                                    \
    }                                                                                                        \
    static inline __attribute__((unused)) const type *name##_for(td_dtype dtype) {                           \
        return name##_at(td_isa_active, dtype);                                                              \
    }

// clang-format off
#define TD_EACH_BOOL(X, t, n) X(t, n, TD_BOOL, boolean)
#define TD_EACH_SIGNED(X, t, n) \
    X(t, n, TD_INT8, int8) X(t, n, TD_INT16, int16) X(t, n, TD_INT32, int32) X(t, n, TD_INT64, int64)
#define TD_EACH_UNSIGNED(X, t, n) \
    X(t, n, TD_UINT8, uint8) X(t, n, TD_UINT16, uint16) X(t, n, TD_UINT32, uint32) X(t, n, TD_UINT64, uint64)
#define TD_EACH_HALF(X, t, n) X(t, n, TD_FLOAT16, float16) X(t, n, TD_BFLOAT16, bfloat16)
#define TD_EACH_NATIVE_FLOAT(X, t, n) X(t, n, TD_FLOAT32, float32) X(t, n, TD_FLOAT64, float64)
#define TD_EACH_COMPLEX(X, t, n) X(t, n, TD_COMPLEX64, complex64) X(t, n, TD_COMPLEX128, complex128)
#define TD_EACH_INT(X, t, n) TD_EACH_SIGNED(X, t, n) TD_EACH_UNSIGNED(X, t, n)
#define TD_EACH_FLOAT(X, t, n) TD_EACH_HALF(X, t, n) TD_EACH_NATIVE_FLOAT(X, t, n)
#define TD_EACH_REAL(X, t, n) TD_EACH_INT(X, t, n) TD_EACH_FLOAT(X, t, n)
#define TD_EACH_BLAS(X, t, n) TD_EACH_NATIVE_FLOAT(X, t, n) TD_EACH_COMPLEX(X, t, n)
#define TD_EACH_NUMERIC(X, t, n) TD_EACH_REAL(X, t, n) TD_EACH_COMPLEX(X, t, n)
#define TD_EACH_DTYPE(X, t, n) TD_EACH_BOOL(X, t, n) TD_EACH_NUMERIC(X, t, n)
// clang-format on
