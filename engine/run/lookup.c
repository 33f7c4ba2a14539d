#include "engine/run/lookup.h"

#include "engine/plan/settings.h"
#include "engine/run/registers.h"

enum {
    QUICK_NODES = 16,
    QUICK_CONTENTS = 2 * TD_MAX_RANK,
    /* A loop that needs a new plan at each step, as to slice at its counter, must not fill the cache. */
    MOST_CACHED_PER_RUN = 64,
};

static const td_ndarray *tensor_of(const td_execution *execution, const td_argument *argument) {
    return &execution->registers[td_register_of(execution, argument->value)];
}

static int64_t contents_count(const td_argument *argument, const td_ndarray *tensor) {
    return argument->reads_contents && td_could_be_setting(tensor) ? td_layout_count(tensor->layout) : -1;
}

/* An argument's part of the key: its kind, its packer, its layout, and then perhaps whether its contents are
 * integers, and those. */
static int64_t words_before_contents(const td_ndarray *tensor) { return 2 + 2 * tensor->layout.rank; }

static td_status write_argument(td_execution *execution, const td_ndarray *tensor, int64_t contents,
                                int64_t *words) {
    const td_layout layout = tensor->layout;
    words[0] = layout.dtype | layout.rank << 8 | (tensor->literal ? 1 + tensor->literal->written : 0) << 16;
    words[1] = (intptr_t)td_packer_of(tensor);
    for (int i = 0; i < 2 * layout.rank; i++) words[2 + i] = layout.shape[i];
    if (contents < 0) return TD_OK;
    bool fits;
    words += words_before_contents(tensor);
    memset(words, 0, (size_t)(1 + contents) * sizeof *words);
    TD_TRY(td_read_integers(tensor, execution->job, words + 1, &fits));
    words[0] = fits;
    return TD_OK;
}

/* All that a plan depends on. The key stays NULL where that cannot be had. */
static td_status write_key(td_execution *execution, const td_stage *stage, td_plan_effort effort,
                           td_text *key) {
    const td_argument *end = stage->arguments + stage->argument_count;
    int64_t length = 0;
    for (const td_argument *argument = stage->arguments; argument < end; argument++) {
        const td_ndarray *tensor = tensor_of(execution, argument);
        const int64_t contents = contents_count(argument, tensor);
        if (contents >= 0 && (!tensor->data || (effort != TD_PLAN_ALL && contents > QUICK_CONTENTS)))
            return TD_OK;
        length += words_before_contents(tensor) + 1 + contents;
    }
    if (length >= execution->key_capacity) {
        TD_ALLOCATE(execution->key, 2 * length + 1, execution->arena, execution->job->error);
        execution->key_capacity = 2 * length + 1;
    }
    int64_t *words = execution->key;
    for (const td_argument *argument = stage->arguments; argument < end; argument++) {
        const td_ndarray *tensor = tensor_of(execution, argument);
        const int64_t contents = contents_count(argument, tensor);
        TD_TRY(write_argument(execution, tensor, contents, words));
        words += words_before_contents(tensor) + 1 + contents;
    }
    *key = (td_text){(const char *)execution->key, (size_t)length * sizeof *words};
    return TD_OK;
}

/* The contents come from the key, because shared memory may have changed since that was written. */
static td_status plan_in(td_execution *execution, const td_stage *stage, td_text key, td_arena *arena,
                         td_plan **plan) {
    td_error *error = execution->job->error;
    const int64_t **contents;
    int64_t *words;
    if (!execution->places)
        TD_ALLOCATE(execution->places, execution->module->value_count, execution->arena, error);
    TD_ALLOCATE(contents, stage->argument_count, arena, error);
    TD_ALLOCATE(words, key.length / sizeof *words, arena, error);
    key.bytes = memcpy(words, key.bytes, key.length);
    for (int i = 0; i < stage->argument_count; i++) {
        const td_ndarray *tensor = tensor_of(execution, &stage->arguments[i]);
        const int64_t count = contents_count(&stage->arguments[i], tensor);
        words += words_before_contents(tensor);
        contents[i] = count >= 0 && words[0] ? words + 1 : NULL;
        words += 1 + count;
    }
    TD_TRY(td_make_plan(&(td_planning){execution->module, stage, execution->registers, contents,
                                       execution->places, execution->job},
                        arena, plan));
    (*plan)->head.key = key;
    return TD_OK;
}

static td_status make_plan(td_execution *execution, const td_stage *stage, td_text key, td_plan **plan) {
    td_module *module = execution->module;
    td_arena *arena = td_arena_new(TD_NEED_REQUEST);
    if (!arena) return td_memory_refusal(sizeof *arena, execution->job->error);
    const td_status status = plan_in(execution, stage, key, arena, plan);
    if (status)
        td_arena_free(arena);
    else if (module->cache != TD_NO_CACHE &&
             execution->memos[stage->index].plans_made++ < MOST_CACHED_PER_RUN)
        td_cache_insert(module->cache, &(*plan)->head, stage, &module->plans);
    return status;
}

td_status td_find_plan(td_execution *execution, const td_stage *stage, td_plan_effort effort,
                       const td_plan **found) {
    const td_module *module = execution->module;
    td_stage_memo *memo = &execution->memos[stage->index];
    td_text key = {0};
    *found = NULL;
    TD_TRY(write_key(execution, stage, effort, &key));
    if (!key.bytes) return TD_OK;
    if (!memo->plan || !td_text_equal(memo->plan->head.key, key)) {
        td_plan *plan =
            module->cache == TD_NO_CACHE ? NULL : (td_plan *)td_cache_find(module->cache, stage, key);
        const bool is_quick = stage->node_count <= QUICK_NODES && !module->is_slow_to_plan;
        if (!plan && (effort == TD_PLAN_ALL || (effort == TD_PLAN_IF_QUICK && is_quick)))
            TD_TRY(make_plan(execution, stage, key, &plan));
        td_plan_release(memo->plan);
        memo->plan = plan;
    }
    *found = memo->plan;
    return TD_OK;
}
