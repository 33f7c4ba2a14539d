/* accuracy_sweep [--step N] [FUNCTION...]: prints the largest error of each function at each ISA level, and
 * fails if one is past its limit. With --step it takes one Nth of the inputs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/kernels/elementwise/accuracy.h"

enum { SAMPLE_COUNT = 20 * 1000 * 1000 };

static bool report(const measured_function *measured, td_dtype dtype, accuracy found) {
    bool within = true;
    for (td_isa isa = TD_ISA_BASELINE; isa <= td_isa_detect(); isa++) {
        const worst_case worst = found.at[isa];
        printf("%-9s %s %-8s %.3f ULP at %a", measured->name, td_dtype_text(dtype), td_isa_text(isa),
               worst.ulps, worst.x);
        if (measured->binary) printf(", %a", worst.y);
        puts(worst.ulps <= measured->limit ? "" : "  PAST THE LIMIT");
        within &= worst.ulps <= measured->limit;
    }
    fflush(stdout);
    return within;
}

static bool sweep(const measured_function *measured, int64_t step) {
    const int64_t count = SAMPLE_COUNT / step;
    bool within = report(measured, TD_FLOAT32,
                         measured->binary ? measure_sample(measured, TD_FLOAT32, count)
                                          : measure_float32_runs(measured, step));
    return report(measured, TD_FLOAT64, measure_sample(measured, TD_FLOAT64, count)) && within;
}

static int usage(void) {
    fputs("usage: accuracy_sweep [--step N] [FUNCTION...]\nfunctions:", stderr);
    for (const measured_function *measured = measured_functions; measured->name; measured++)
        fprintf(stderr, " %s", measured->name);
    fputc('\n', stderr);
    return 2;
}

int main(int argc, char **argv) {
    const bool has_step = argc > 2 && strcmp(argv[1], "--step") == 0;
    const int64_t step = has_step ? strtoll(argv[2], NULL, 10) : 1;
    if (step < 1 || step > SAMPLE_COUNT) return usage();
    const int first = has_step ? 3 : 1;
    bool within = true;
    for (const measured_function *measured = measured_functions; first == argc && measured->name; measured++)
        within &= sweep(measured, step);
    for (int i = first; i < argc; i++) {
        const measured_function *measured = measured_functions;
        while (measured->name && strcmp(measured->name, argv[i]) != 0) measured++;
        if (!measured->name) return usage();
        within &= sweep(measured, step);
    }
    return !within;
}
