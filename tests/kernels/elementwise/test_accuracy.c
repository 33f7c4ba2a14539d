/* A sample of what accuracy_sweep covers in full. */
#include <criterion/criterion.h>

#include "tests/kernels/elementwise/accuracy.h"

TestSuite(accuracy, .timeout = 300);

static void expect_within_limit(const measured_function *measured, td_dtype dtype, accuracy found) {
    for (td_isa isa = TD_ISA_BASELINE; isa <= td_isa_detect(); isa++)
        cr_expect_leq(found.at[isa].ulps, measured->limit, "%s, %s, %s: %g ULP at %a, %a", measured->name,
                      td_dtype_text(dtype), td_isa_text(isa), found.at[isa].ulps, found.at[isa].x,
                      found.at[isa].y);
}

Test(accuracy, special_and_seeded_inputs) {
    for (const measured_function *measured = measured_functions; measured->name; measured++)
        for (td_dtype dtype = TD_FLOAT32; dtype <= TD_FLOAT64; dtype++)
            expect_within_limit(measured, dtype, measure_sample(measured, dtype, 30000));
}

Test(accuracy, runs_of_float32_from_every_binade) {
    for (const measured_function *measured = measured_functions; measured->name; measured++)
        if (measured->unary) expect_within_limit(measured, TD_FLOAT32, measure_float32_runs(measured, 2039));
}
