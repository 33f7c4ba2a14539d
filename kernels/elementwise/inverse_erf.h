/* erfinv x is x times a smooth function of w = -log(1 - x^2), as Giles observed in "Approximating the erfinv
 * function". That is a Chebyshev fit here: in w up to 5, and beyond in its square root. */
#pragma once

#include "kernels/elementwise/library_math.h"

TD_INLINE vector inverse_erf_tail(vector root) {
#ifdef TD_IS_FLOAT32
    static const float up_to_4[] = {-0x1.11b68cp-15F, 0x1.5b81c6p-13F, -0x1.1f9dd8p-12F, -0x1.0b3be2p-13F,
                                    0x1.82781ap-10F,  -0x1.d312b0p-9F, 0x1.74bffep-8F,   -0x1.f4eb7ap-8F,
                                    0x1.358100p-7F,   0x1.006dcap+0F,  0x1.6a9efcp+1F};
    return td_horner(root - 3, up_to_4);
#else
    static const double near[] = {-0x1.ed46ed38727aap-25, 0x1.86ee75ef16dfep-23, 0x1.b0c64a1be78afp-26,
                                  -0x1.1c852e7e24b4dp-20, 0x1.052155278b470p-19, 0x1.0a002ffca8a96p-20,
                                  -0x1.6146c52e2c081p-17, 0x1.0df9428fd6220p-16, 0x1.e6051ae48e005p-17,
                                  -0x1.908a952568b22p-14, 0x1.f7e8d188c7978p-14, 0x1.496fd96bdeeebp-13,
                                  -0x1.936acba6a3467p-11, 0x1.e18f50b9f0605p-11, 0x1.f59e4bdd5f0a6p-11,
                                  -0x1.70866c94803bfp-8,  0x1.78e2ec25f93dep-7,  -0x1.066d6b3243c7bp-6,
                                  0x1.26285d9940cafp-6,   0x1.fd7bdf209c06fp-1,  0x1.4aa95f1ba4d2bp+1};
    static const double far[] = {
        -0x1.105e64bed5fbap-39, 0x1.80f634ddb41dcp-38,  0x1.814ad60bddebap-37,  -0x1.44e1fc69ee842p-34,
        0x1.77acde787dae1p-33,  -0x1.f9ce5f804907fp-33, -0x1.b5326721d8a1cp-33, 0x1.79d7f888f9ca3p-29,
        -0x1.75fbd7405af66p-27, 0x1.0039ce8f0b0cep-25,  -0x1.19e995fd68157p-24, 0x1.0cff589e33079p-23,
        -0x1.f2bef8856fd6dp-23, 0x1.189515b4e7146p-21,  -0x1.c452e55577cefp-20, 0x1.c76add8b0becdp-18,
        -0x1.d60cebdd9d9dcp-16, 0x1.ba5118623a919p-14,  -0x1.3fb38271ab66dp-12, 0x1.c87558144c658p-15,
        0x1.02a49dbf7fecep+0,   0x1.263a980ea57dcp+2};
    return td_select(root < 3.5, td_horner(root - 2.75, near), td_horner(root - 4.75, far));
#endif
}

TD_INLINE vector inverse_erf(vector x) {
#ifdef TD_IS_FLOAT32
    static const float center[] = {0x1.00d79ap-31F, -0x1.5ecb04p-26F, 0x1.7160cap-22F,  -0x1.69ec30p-19F,
                                   0x1.b65120p-18F, 0x1.47006ep-15F,  -0x1.f76c9ep-14F, -0x1.32b648p-9F,
                                   0x1.7a7ffap-7F,  0x1.db29e2p-3F,   0x1.c5bf8ap-1F};
#else
    static const double center[] = {
        0x1.847e944433021p-63,  -0x1.c2165a7ac6cb3p-58, 0x1.1fbebdf6f3da5p-54,  0x1.b5a4283d62888p-51,
        -0x1.031bbd5248fc0p-45, 0x1.a7961a9c9c87fp-42,  -0x1.822d8a5772e31p-39, 0x1.8fd3b232100d7p-37,
        -0x1.b118932c146f0p-36, 0x1.5a554f0ad191dp-34,  -0x1.88b07c73eed0ap-31, 0x1.20c8b8e45159ep-30,
        0x1.81704f3ccb660p-26,  -0x1.3d82d2ab68d2cp-25, -0x1.0fde286bf36d1p-20, 0x1.0f226113d5036p-19,
        0x1.870136a4be99dp-15,  -0x1.0c86b6edcd5a6p-13, -0x1.321102615f87cp-9,  0x1.7a72e72c2fdd7p-7,
        0x1.db29fb2fee55cp-3,   0x1.c5bf891b4ef6bp-1};
#endif
    const vector w = -logarithm(library_log, 0, (1 - x) * (1 + x));
    vector ratio = td_horner(w, center);
    if (td_any(w > 5))
        ratio = td_select(w > 5, td_select(w == INFINITE, w, inverse_erf_tail(square_root(w))), ratio);
    return x * ratio;
}
