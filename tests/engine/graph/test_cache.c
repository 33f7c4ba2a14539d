#include "tests/engine/graph/modules.h"

TestSuite(cache, .init = start_engine, .fini = stop_engine, .timeout = 120);

static td_text key_of(const int *number) { return (td_text){(const char *)number, sizeof *number}; }

static void insert(int number, td_link *family) {
    td_arena *arena = td_arena_new(TD_NEED_TENSOR);
    cr_assert(arena);
    td_cached *object = td_arena_allocate(arena, 1, sizeof *object, job.error);
    int *key = td_arena_allocate(arena, 1, sizeof *key, job.error);
    *key = number;
    *object = (td_cached){1, arena, .key = key_of(key)};
    td_cache_insert(TD_CACHE_CALLS, object, NULL, family);
    td_cached_release(object);
}

static bool has(int number) {
    td_cached *object = td_cache_find(TD_CACHE_CALLS, NULL, key_of(&number));
    if (object) td_cached_release(object);
    return object;
}

Test(cache, keeps_what_is_used_within_its_budget) {
    const size_t used = td_memory_now().used;
    for (int number = 0; number < 5000; number++) {
        insert(number, NULL);
        cr_assert(has(0));
    }
    cr_assert(has(4900) && !has(1));
    cr_assert_eq(td_memory_now().used, used);
    cr_assert_lt(td_memory_now().cached, td_memory_limit() / 32);
}

Test(cache, forgets_one_family_alone) {
    td_link family;
    td_list_init(&family);
    for (int number = 0; number < 4; number++) insert(number, number % 2 ? &family : NULL);
    td_cache_forget(TD_CACHE_CALLS, &family);
    cr_assert(has(0) && !has(1) && has(2) && !has(3));
}
