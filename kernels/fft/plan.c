#include "kernels/fft/plan.h"

#include <assert.h>
#include <math.h>

#include "kernels/fft/serial.h"
#include "kernels/isa.h"

TD_DISPATCH(td_fft_smooth_kernel, fft_smooth, TD_EACH_COMPLEX)

/* A vector of rows this long still fits a core's own cache several times. */
enum { LONGEST_SHORT = 1024 };

/* Below this, a row is too few vectors long for its untangling to pay. */
enum { SHORTEST_HALVED = 128 };

/* Two passes of radix 4 are quicker than one of 8 and one of 2. False if the length is not smooth. */
static bool choose_radices(td_fft_passes *passes, int64_t length) {
    *passes = (td_fft_passes){.length = length};
    int twos = __builtin_ctzll((uint64_t)length);
    int64_t rest = length >> twos;
    while (twos > 0) {
        const int step = twos == 4 ? 2 : (int)td_min(twos, 3);
        passes->radices[passes->count++] = (uint8_t)(1 << step);
        twos -= step;
    }
    for (int radix = 3; radix <= TD_FFT_LARGEST_RADIX && rest > 1; radix += 2)
        for (; rest % radix == 0; rest /= radix) passes->radices[passes->count++] = (uint8_t)radix;
    return rest == 1;
}

static int64_t smooth_length_for(int64_t length) {
    td_fft_passes passes;
    if (choose_radices(&passes, length)) return length;
    static const int64_t odd_parts[] = {1, 3, 5, 9, 15};
    int64_t shortest = INT64_MAX;
    for (size_t i = 0; i < TD_COUNT_OF(odd_parts); i++) {
        int64_t candidate = odd_parts[i];
        while (candidate < 2 * length - 1) candidate *= 2;
        shortest = td_min(shortest, candidate);
    }
    return shortest;
}

/* Of the nearly square matrices, the one that leaves the fewest lanes empty. */
static int64_t matrix_height(int64_t length, int64_t lanes) {
    const int64_t side = (int64_t)sqrt((double)length);
    int64_t best = 0, least_vectors = INT64_MAX;
    for (int64_t height = side; best == 0 || height > side / 4; height--) {
        if (length % height) continue;
        const int64_t width = length / height;
        const int64_t vectors = height * td_ceil_div(width, lanes) + width * td_ceil_div(height, lanes);
        if (vectors < least_vectors) best = height, least_vectors = vectors;
    }
    return best;
}

static int64_t complex_length(const td_fft_problem *problem) {
    return problem->is_real && problem->n % 2 == 0 && problem->n >= SHORTEST_HALVED ? problem->n / 2
                                                                                    : problem->n;
}

td_fft_plan td_fft_factor(const td_fft_problem *problem) {
    td_fft_plan plan = {*problem, fft_smooth_for(problem->dtype), complex_length(problem)};
    assert(plan.smooth);
    const int64_t lanes = plan.smooth->lanes, length = plan.smooth_length = smooth_length_for(plan.length);
    const bool fills_lanes = length >= 256 && length % (lanes * lanes) == 0;
    if (length > LONGEST_SHORT || fills_lanes) {
        choose_radices(&plan.columns, matrix_height(length, lanes));
        choose_radices(&plan.rows, length / plan.columns.length);
        plan.batch = 1;
    } else {
        choose_radices(&plan.rows, length);
        plan.batch = lanes;
    }
    return plan;
}

static size_t block_bytes(const td_fft_plan *plan, int64_t elements) {
    return td_size_align((size_t)elements * td_element_size(plan->problem.dtype), TD_SERIAL_ALIGNMENT);
}

size_t td_fft_smooth_work_bytes(const td_fft_plan *plan) {
    const int64_t lanes = plan->smooth->lanes, height = plan->columns.length, width = plan->rows.length;
    if (!td_fft_is_matrix(plan)) return block_bytes(plan, width * lanes);
    return block_bytes(plan, height * lanes) + block_bytes(plan, td_ceil_div(height, lanes) * width * lanes);
}

size_t td_fft_work_bytes(const td_fft_plan *plan) {
    size_t bytes = td_fft_smooth_work_bytes(plan);
    if (td_fft_is_convolution(plan)) bytes += block_bytes(plan, plan->batch * plan->smooth_length);
    if (plan->problem.is_real && !td_fft_is_halved(plan) && !td_fft_is_short(plan))
        bytes += block_bytes(plan, plan->batch * plan->length);
    return bytes;
}

double td_fft_nanoseconds(const td_fft_problem *problem, int64_t rows) {
    enum { MOST_LANES = 16 };
    const int64_t length = complex_length(problem), smooth_length = smooth_length_for(length);
    if (smooth_length <= LONGEST_SHORT) rows = td_max(rows, MOST_LANES / 2);
    const double bytes = (double)rows * (double)smooth_length * (double)td_element_size(problem->dtype);
    return (smooth_length == length ? 1 : 2) * bytes * (0.05 + 0.01 * log2((double)smooth_length));
}
