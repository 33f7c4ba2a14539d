#include <criterion/criterion.h>

#include "kernels/cpu.h"
#include "kernels/isa.h"
#include "kernels/layout/block.h"
#include "kernels/layout/copy.h"
#include "kernels/layout/stream.h"
#include "tests/kernels/layout/strided.h"
#include "tests/support/levels.h"
#include "tests/support/runtime.h"

TestSuite(copy, .timeout = 300);

static const td_dtype widths[] = {TD_UINT8, TD_FLOAT16, TD_FLOAT32, TD_INT64, TD_COMPLEX128};

/* In place of a number of threads. */
enum { HUGE_WHOLE = 0 };

/* Compares all of the target's memory, so that a write into a gap shows. Frees both tensors. */
static void check_copy(strided to, strided from, int threads) {
    strided expected = strided_clone(&to);
    for (int64_t i = 0, count = td_view_count(&to.view); i < count; i++)
        memcpy(element_at(&expected.view, i), element_at(&from.view, i), td_element_size(to.view.dtype));
    FOR_EACH_ISA {
        strided actual = strided_clone(&to);
        td_runtime *runtime = test_runtime_new(threads);
        if (threads == HUGE_WHOLE)
            td_copy_piece(&actual.view, &from.view, TD_MOST_CACHE_BYTES);
        else
            td_copy(runtime, &actual.view, &from.view);
        test_runtime_free(runtime);
        if (memcmp(actual.memory, expected.memory, to.bytes) != 0)
            cr_assert_fail("%s, rank %d, %lld elements, %s", td_dtype_text(to.view.dtype), to.view.rank,
                           (long long)td_view_count(&to.view), td_isa_text(td_isa_active));
        free(actual.memory);
    }
    free(expected.memory);
    free(to.memory);
    free(from.memory);
}

static void check_reversed_axes(td_dtype dtype, int rank, const int64_t *shape, int threads) {
    uint64_t seed = 1;
    strided from = strided_new(&seed, dtype, rank, shape, 0);
    td_view_set_column_major(&from.view);
    check_copy(strided_new(&seed, dtype, rank, shape, 0), from, threads);
}

static void check_random_layouts(int rounds, int64_t elements, int threads) {
    static const int64_t longest[] = {2, 3, 5, 20, 70, 600, 40000};
    uint64_t seed = (uint64_t)elements;
    for (int round = 0; round < rounds; round++) {
        int64_t shape[TD_MAX_RANK], count = 1, bound = longest[random_below(&seed, TD_COUNT_OF(longest))];
        int rank = 0;
        while (rank < TD_MAX_RANK && count * 2 <= elements) {
            shape[rank] =
                1 + random_below(&seed, td_min(random_below(&seed, 4) ? bound : 4, elements / count));
            count *= shape[rank++];
        }
        td_dtype dtype = widths[round % TD_COUNT_OF(widths)];
        strided to = strided_new(&seed, dtype, rank, shape, round % 3 ? 0 : (int)random_below(&seed, 8));
        check_copy(
            to, strided_new(&seed, dtype, rank, shape, round % 2 ? PERMUTED : (int)random_below(&seed, 16)),
            threads);
    }
}

Test(copy, tiny_layouts) { check_random_layouts(3000, 60, 1); }
Test(copy, small_layouts) { check_random_layouts(1500, 3000, 1); }
Test(copy, layouts_of_several_tiles) { check_random_layouts(40, 200000, 3); }

Test(copy, every_edge_of_a_transpose) {
    for (size_t w = 0; w < TD_COUNT_OF(widths); w++)
        for (int64_t rows = 0; rows <= 36; rows++)
            for (int64_t columns = 0; columns <= 140; columns += 1 + columns / 34 * 6)
                check_reversed_axes(widths[w], 2, (int64_t[]){rows, columns}, 1);
}

Test(copy, every_length_of_a_run) {
    uint64_t seed = 2;
    for (int64_t bytes = 0; bytes <= 600; bytes++) {
        int64_t shape[] = {3, bytes};
        strided to = strided_new(&seed, TD_UINT8, 2, shape, GAPS);
        check_copy(to, strided_new(&seed, TD_UINT8, 2, shape, GAPS), 1);
    }
}

/* The distance between their places in a page decides which loop copies a long run. */
Test(copy, long_runs_at_nearly_the_same_place_in_a_page) {
    enum { PAGE = 4096, SPAN = 3 * PAGE, MARGIN = 64 };
    static _Alignas(PAGE) char source[SPAN], target[SPAN];
    uint64_t seed = 5;
    for (int at = 0; at < SPAN; at++) source[at] = (char)random_below(&seed, 128);
    FOR_EACH_ISA {
        for (int64_t start = 0; start < 2 * MARGIN; start++) {
            const int64_t count = 513 + 61 * start;
            td_view to = {target + start, TD_UINT8, 1, {count}, {1}}, from = to;
            from.data = source + MARGIN;
            memset(target, -1, SPAN);
            td_copy_serial(&to, &from);
            for (int64_t at = -start; at < count + MARGIN; at++)
                if (to.data[at] != (at >= 0 && at < count ? from.data[at] : (char)-1))
                    cr_assert_fail("the run from %d differs at %d", (int)start, (int)at);
        }
    }
}

Test(copy, targets_that_bypass_the_cache) {
    td_cpu.cache_bytes = TD_STREAM_BYTES;
    int64_t shape[] = {1031, TD_STREAM_BYTES / 16 / 1024 + 3};
    check_reversed_axes(TD_COMPLEX128, 2, shape, 2);
    uint64_t seed = 3;
    for (int freedom = 0; freedom < 2 * BROADCAST; freedom += 6) {
        strided to = strided_new(&seed, TD_COMPLEX128, 2, shape, 0);
        check_copy(to, strided_new(&seed, TD_COMPLEX128, 2, shape, freedom), 2);
    }
}

/* Streaming is decided by the size of the whole, so small pieces reach those paths too. */
Test(copy, pieces_of_a_huge_result) { check_random_layouts(400, 20000, HUGE_WHOLE); }

Test(copy, channels_first_and_last) {
    for (size_t w = 0; w < TD_COUNT_OF(widths); w++)
        for (int64_t channels = 2; channels <= 33; channels += 1 + channels / 5 * 3)
            for (int64_t pixels = 23; pixels < 5000; pixels = pixels * 3 + 1)
                for (int threads = HUGE_WHOLE; threads <= 1; threads++) {
                    check_reversed_axes(widths[w], 2, (int64_t[]){channels, pixels}, threads);
                    check_reversed_axes(widths[w], 2, (int64_t[]){pixels, channels}, threads);
                }
}

/* Two images at a time, with lengths on both sides of a vector, of the shortest block and of a whole one. */
Test(copy, every_number_of_channels_is_deinterleaved) {
    uint64_t seed = 4;
    for (size_t w = 0; w < TD_COUNT_OF(widths); w++)
        for (int64_t planes = 2; planes <= 16; planes++) {
            const int64_t size = (int64_t)td_element_size(widths[w]),
                          block = TD_BUFFER_BYTES / planes / 64 * 64;
            const int64_t lengths[] = {
                127, 128, 144, 191, block, block + 16, block + 48, block + 80, 2 * block + 129};
            for (size_t i = 0; i < 2 * TD_COUNT_OF(lengths); i++) {
                const int64_t shape[] = {2, planes, lengths[i / 2] / size};
                strided from = strided_new(&seed, widths[w], 3, shape, 0);
                from.view.strides[1] = 1;
                from.view.strides[2] = planes;
                check_copy(strided_new(&seed, widths[w], 3, shape, i % 3 ? 0 : REVERSED), from,
                           i % 2 ? 1 : HUGE_WHOLE);
            }
        }
}

Test(copy, long_fills_at_every_alignment) {
    enum { COUNT = 4500, MARGIN = 128 };
    static const char elements[][16] = {{0}, "ffffffffffffffff", {[15] = 1}, {1}, "0123456789abcdef"};
    static _Alignas(64) char memory[COUNT * 16 + 2 * MARGIN];
    FOR_EACH_ISA for (size_t w = 0; w < TD_COUNT_OF(widths); w++) for (int round = 0; round < 10 * 64;
                                                                       round++) {
        const char *element = elements[round % 5];
        const int64_t size = (int64_t)td_element_size(widths[w]), start = round / 10 & -td_min(size, 8),
                      count = COUNT - round % 7;
        td_view to = {memory + start, widths[w], 1, {count}, {1}}, from;
        td_view_repeat(&from, &to, element);
        memset(memory, '-', sizeof memory);
        td_copy_piece(&to, &from, round % 2 ? TD_MOST_CACHE_BYTES : 0);
        for (int64_t at = -start; at < count * size + MARGIN; at++)
            if (to.data[at] != (at >= 0 && at < count * size ? element[at % size] : '-'))
                cr_assert_fail("round %d of size %d differs at %d", round, (int)size, (int)at);
    }
}

Test(copy, rank_zero) { check_reversed_axes(TD_FLOAT32, 0, NULL, 1); }

Test(copy, dense_borrows_only_when_it_must) {
    td_runtime *runtime = test_runtime_new(1);
    int32_t values[] = {0, 1, 2, 3, 4, 5};
    td_view view = {(char *)values, TD_INT32, 2, {2, 3}, {3, 1}};
    cr_assert_eq(td_dense(runtime, &view).data, view.data);
    td_view_set_column_major(&view);
    td_view dense = td_dense(runtime, &view);
    cr_assert(td_view_is_row_major(&dense));
    cr_assert_arr_eq(dense.data, ((int32_t[]){0, 2, 4, 1, 3, 5}), sizeof values);
    test_runtime_free(runtime);
}
