#include <criterion/criterion.h>

#include "client/tools/bench/histogram.h"

TestSuite(histogram, .timeout = 60);

static histogram even, odd;

Test(histogram, percentiles_are_at_most_one_percent_above_the_truth) {
    for (int64_t i = 1; i <= 100000; i++) histogram_record(i % 2 ? &odd : &even, i * i);
    histogram_merge(&even, &odd);
    for (int64_t rank = 250; rank <= 100000; rank += 250) {
        int64_t found = histogram_percentile(&even, (double)rank / 1000);
        cr_assert(found >= rank * rank && found <= rank * rank + rank * rank / 100, "rank %ld", (long)rank);
    }
    cr_assert_eq(histogram_percentile(&even, 100), 10000000000);
}

Test(histogram, holds_both_ends_of_the_range) {
    cr_assert_eq(histogram_percentile(&even, 50), 0);
    histogram_record(&even, -5);
    histogram_record(&even, 127);
    histogram_record(&even, INT64_MAX);
    cr_assert_eq(histogram_percentile(&even, 1), 0);
    cr_assert_eq(histogram_percentile(&even, 50), 127);
    cr_assert_eq(histogram_percentile(&even, 99), INT64_MAX);
}
