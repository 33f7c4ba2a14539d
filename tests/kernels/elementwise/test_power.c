/* pow on whole blocks of ordinary operands, which take a path that mixed samples seldom reach. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "tests/kernels/elementwise/tensors.h"

TestSuite(power, .timeout = 300);

enum { COUNT = 4096 };

static void raise_all(const float *xs, const float *ys, float *results) {
    td_function_loop(TD_FN_POW, TD_FLOAT32).fn(COUNT, (const void *[]){xs, ys}, results, 0);
}

/* Bases from every binade and from close to 1, with results from zero through the subnormals to infinity. */
static void draw_operands(unsigned short seed[3], float *xs, float *ys) {
    for (int i = 0; i < COUNT; i++) {
        const double near_one = 1 + ldexp(erand48(seed) - 0.5, -(int)(erand48(seed) * 20));
        xs[i] = (float)(i % 2 ? near_one : exp2(erand48(seed) * 276 - 149));
        ys[i] = xs[i] == 1 ? 1e30F : (float)((erand48(seed) * 300 - 160) / log2f(xs[i]));
    }
}

Test(power, is_within_one_place_whatever_its_neighbours) {
    unsigned short seed[3] = {1, 2, 3};
    float xs[COUNT], ys[COUNT], alone[COUNT], mixed[COUNT];
    FOR_EACH_ISA for (int round = 0; round < 20; round++) {
        draw_operands(seed, xs, ys);
        raise_all(xs, ys, alone);
        const int first = round % 7;
        for (int i = first; i < COUNT; i += 7) {
            xs[i] = (const float[]){-2, 0, INFINITY, NAN, 3}[i % 5];
            ys[i] = (const float[]){2, 0.5F, -INFINITY}[i % 3];
        }
        raise_all(xs, ys, mixed);
        for (int i = 0; i < COUNT; i++) {
            const float exact = (float)powl(xs[i], ys[i]), got = mixed[i];
            if (!is_same(got, exact) && got != nextafterf(exact, got))
                cr_assert_fail("%s: %a ^ %a is %a, not %a", td_isa_text(level), xs[i], ys[i], got, exact);
            if (i % 7 != first && got != alone[i])
                cr_assert_fail("%s: %a ^ %a is both %a and %a", td_isa_text(level), xs[i], ys[i], got,
                               alone[i]);
        }
    }
}

Test(power, is_exact_where_the_result_is_a_whole_float) {
    float xs[COUNT], ys[COUNT], exact[COUNT], results[COUNT];
    for (int i = 0, base = 2, exponent = 3; i < COUNT; i++) {
        xs[i] = (float)base, ys[i] = (float)exponent, exact[i] = (float)powl(base, exponent);
        if (powl(++base, exponent) > 0x1p24) base = 2, exponent = exponent == 15 ? 3 : exponent + 1;
    }
    FOR_EACH_ISA {
        raise_all(xs, ys, results);
        cr_expect_arr_eq(results, exact, sizeof exact, "%s", td_isa_text(level));
    }
}

static void raise_doubles(const double *xs, const double *ys, double *results) {
    td_function_loop(TD_FN_POW, TD_FLOAT64).fn(COUNT, (const void *[]){xs, ys}, results, 0);
}

/* Large exponents magnify the logarithm's error, most of all for bases around the root of 2. */
Test(power, of_doubles_is_within_one_place_over_the_whole_range) {
    unsigned short seed[3] = {4, 5, 6};
    double xs[COUNT], ys[COUNT], alone[COUNT], mixed[COUNT];
    FOR_EACH_ISA for (int round = 0; round < 20; round++) {
        for (int i = 0; i < COUNT; i++) {
            const double near = 1 + ldexp(erand48(seed) - 0.5, -(int)(erand48(seed) * 45));
            xs[i] = (const double[]){near, near * M_SQRT2, near * M_SQRT1_2,
                                     exp2(erand48(seed) * 2097 - 1074)}[i % 4];
            ys[i] = xs[i] == 1 ? 1e300 : (erand48(seed) * 2200 - 1100) / log2(xs[i]);
        }
        raise_doubles(xs, ys, alone);
        for (int i = 0; i < COUNT; i += 7) {
            xs[i] = (const double[]){-2, 0, INFINITY, NAN, 3}[i % 5];
            ys[i] = (const double[]){2, 0.5, -INFINITY}[i % 3];
        }
        raise_doubles(xs, ys, mixed);
        for (int i = 0; i < COUNT; i++) {
            const double exact = (double)powl(xs[i], ys[i]), got = mixed[i];
            if ((!is_same(got, exact) && got != nextafter(exact, got)) || (i % 7 && got != alone[i]))
                cr_assert_fail("%s: %a ^ %a is %a or %a, not %a", td_isa_text(level), xs[i], ys[i], got,
                               alone[i], exact);
        }
    }
}

Test(power, is_exact_where_the_result_is_a_whole_double) {
    double xs[COUNT], ys[COUNT], exact[COUNT], results[COUNT];
    for (int i = 0, base = 2, exponent = 3; i < COUNT; i++) {
        xs[i] = base, ys[i] = exponent, exact[i] = (double)powl(base, exponent);
        if (powl(base, ++exponent) > 0x1p53) base++, exponent = 3;
    }
    FOR_EACH_ISA {
        if (level == TD_ISA_BASELINE) continue; /* that is the C library's, which promises less */
        raise_doubles(xs, ys, results);
        cr_expect_arr_eq(results, exact, sizeof exact, "%s", td_isa_text(level));
    }
}
