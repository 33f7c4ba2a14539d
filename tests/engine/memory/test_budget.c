#include <criterion/criterion.h>
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <unistd.h>

#include "base/checked.h"
#include "engine/memory/arena.h"
#include "engine/workers/job.h"
#include "tests/support/random.h"

enum { MIB = 1 << 20, LIMIT = 16 * MIB };

static td_buffer *kept[LIMIT / 256];
static int kept_count;
static uint64_t seed = 1;

static void set_up(void) { td_memory_init(LIMIT); }

TestSuite(budget, .init = set_up, .timeout = 120);

/* Every byte of a buffer tells its size, so that one that overlaps another, or is purged, shows. */
static int fill_up(size_t bytes) {
    const int before = kept_count;
    for (td_buffer *buffer; (buffer = td_buffer_new(bytes, TD_NEED_TENSOR)); kept[kept_count++] = buffer) {
        ASAN_UNPOISON_MEMORY_REGION(buffer, buffer->size);
        memset(td_buffer_data(buffer), (int)(1 + buffer->size % 251), td_buffer_capacity(buffer));
    }
    return kept_count - before;
}

static int drop(int percent) {
    const int before = kept_count;
    int damaged = 0;
    kept_count = 0;
    for (int i = 0; i < before; i++) {
        const unsigned char *data = (unsigned char *)td_buffer_data(kept[i]);
        damaged +=
            *data != 1 + kept[i]->size % 251 || memcmp(data, data + 1, td_buffer_capacity(kept[i]) - 1) != 0;
        if (random_below(&seed, 100) < percent)
            td_buffer_release(kept[i]);
        else
            kept[kept_count++] = kept[i];
    }
    cr_assert_eq(damaged, 0);
    return before - kept_count;
}

static void expect_all_returned(void) {
    drop(100);
    cr_assert_eq(td_memory_now().used, 0);
    for (int second = 0; second < 12; second++) td_pools_age();
    cr_assert(td_budget_charged() == 0 && !td_pools_have_idle_memory());
}

static int64_t resident_bytes(void) {
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    cr_assert(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    return strtoll(strchr(line, ' '), NULL, 10) * getpagesize();
}

Test(budget, pools_reuse_yield_and_age) {
    td_buffer *first = td_buffer_new(10 << 20, TD_NEED_TENSOR);
    cr_assert(first && (uintptr_t)td_buffer_data(first) % 64 == 0);
    cr_assert_null(td_buffer_new(10 << 20, TD_NEED_TENSOR));
    cr_assert_null(td_buffer_new(SIZE_MAX, TD_NEED_TENSOR));
    td_buffer_release(first);
    cr_assert_eq(td_buffer_new(10 << 20, TD_NEED_TENSOR), first);
    td_buffer_release(first);
    td_buffer *other = td_buffer_new(15 << 20, TD_NEED_TENSOR);
    cr_assert(other && td_memory_now().cached == 0);
    td_buffer_release(other);
    cr_assert_gt(td_memory_now().cached, 0);
    expect_all_returned();
}

Test(budget, no_pattern_of_sizes_and_drops_takes_more_than_the_limit) {
    static const size_t sizes[] = {1,      300, 1024, 2100,   4096, 9000,  33000,
                                   100000, MIB, 1024, 130000, 200,  140000};
    const int64_t before = resident_bytes();
    int64_t growth = 0;
    for (size_t i = 0; i < TD_COUNT_OF(sizes); i++) {
        fill_up(sizes[i]);
        const td_memory_usage memory = td_memory_now();
        cr_assert_leq(memory.used + memory.cached + memory.fragmented, LIMIT);
        cr_assert_gt(memory.used + memory.fragmented, LIMIT - 2 * MIB);
        growth = td_max(growth, resident_bytes() - before);
        drop(i < 2 ? 95 : 80);
    }
#if !__has_feature(address_sanitizer) && !defined(__SANITIZE_ADDRESS__)
    cr_assert_leq(growth, LIMIT + 2 * MIB);
#endif
    expect_all_returned();
}

Test(budget, gaps_are_filled_again_but_the_reserve_is_not) {
    fill_up(1);
    td_buffer *request = td_buffer_new(1, TD_NEED_REQUEST);
    cr_assert(request && fill_up(1) == 0);
    const int dropped = drop(50);
    cr_assert_geq(fill_up(1), dropped - 100);
    td_buffer_release(request);
    for (int round = 0; round < 1000; round++) {
        cr_assert((request = td_buffer_new(1, TD_NEED_REQUEST)));
        fill_up(1);
        td_buffer_release(request);
    }
    cr_assert_leq(td_memory_now().used, td_budget_ceiling(TD_NEED_TENSOR));
    expect_all_returned();
}

Test(budget, an_announced_buffer_is_charged_as_it_arrives) {
    for (size_t bytes = 5000; bytes < LIMIT; bytes *= 7) {
        td_buffer *buffer = td_buffer_announce(bytes, false);
        cr_assert(buffer && td_memory_now().used == 0);
        cr_assert(td_buffer_arrived(buffer, bytes) && td_memory_now().used > bytes);
        td_buffer_release(buffer);
    }
    expect_all_returned();
}

static void release_kept(size_t wanted) {
    for (size_t freed = 0; kept_count > 0 && freed < wanted; td_buffer_release(kept[--kept_count])) {
        freed += kept[kept_count - 1]->size;
        td_memory_count_reclaimable(-(ptrdiff_t)kept[kept_count - 1]->size);
    }
}

Test(budget, a_cache_gives_way_as_far_as_needed) {
    fill_up(4000);
    td_memory_count_reclaimable((ptrdiff_t)td_memory_now().used);
    td_memory_set_reclaimer(release_kept);
    cr_assert(td_memory_now().used == 0 && td_memory_now().cached > LIMIT - MIB);
    cr_assert(td_buffer_new(4 << 20, TD_NEED_TENSOR) && td_memory_now().cached > LIMIT / 2);
    release_kept(SIZE_MAX);
}

static td_status borrow_twice(void *job) {
    td_borrow(&((td_job *)job)->runtime, 6 << 20);
    td_borrow(&((td_job *)job)->runtime, 6 << 20);
    return TD_OK;
}

Test(budget, only_what_could_fit_an_idle_daemon_is_worth_a_retry) {
    td_error error;
    td_job job;
    td_job_init(&job, &error);
    td_buffer *input = td_job_allocate(&job, 6 << 20);
    cr_assert_eq(td_job_run(&job, borrow_twice, &job), TD_OVERLOADED); /* as another request's */
    job.held_bytes = input->size;
    cr_assert_eq(td_job_run(&job, borrow_twice, &job), TD_LIMIT_EXCEEDED);
    cr_assert(!td_job_allocate(&job, 10 << 20) && error.code == TD_LIMIT_EXCEEDED);
    td_buffer_release(input);

    td_arena *arena = td_arena_new(TD_NEED_REQUEST);
    while (td_arena_allocate(arena, 1, 1000, &error)) error.code = TD_OK;
    cr_assert_eq(error.code, TD_LIMIT_EXCEEDED);
    td_arena_free(arena);
    expect_all_returned();
}
