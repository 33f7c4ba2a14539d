#include "engine/plan/settings.h"

bool td_could_be_setting(const td_ndarray *tensor) {
    const td_layout layout = tensor->layout;
    return (tensor->literal || td_dtype_in(layout.dtype, TD_SET_INT)) && layout.rank <= 2 &&
           td_layout_count(layout) <= TD_MAX_OUTPUTS;
}

typedef struct {
    const td_ndarray *tensor;
    int64_t *integers;
    bool fits;
} integer_reading;

static td_status read_integers(void *argument) {
    integer_reading *self = argument;
    const td_layout layout = self->tensor->layout;
    const td_dtype dtype = self->tensor->literal ? self->tensor->literal->stored : layout.dtype;
    const int64_t count = td_layout_count(layout);
    for (int64_t i = 0; i < count && self->fits; i++) {
        int64_t offset = 0, rest = i;
        for (int axis = layout.rank - 1; axis >= 0; rest /= layout.shape[axis--])
            offset += rest % layout.shape[axis] * layout.shape[layout.rank + axis];
        const char *element = self->tensor->data + offset * (int64_t)td_element_size(dtype);
        self->fits = td_scalar_integer(td_scalar_load(dtype, element), &self->integers[i]);
    }
    return TD_OK;
}

td_status td_read_integers(const td_ndarray *tensor, td_job *job, int64_t *integers, bool *fits) {
    integer_reading reading = {tensor, integers, true};
    TD_TRY(td_job_run(job, read_integers, &reading));
    *fits = reading.fits;
    return TD_OK;
}

static td_status write_integer(const td_key *key, int64_t number, int64_t *field, td_error *error) {
    if (number < 0 && (key->type == TD_KEY_COUNT || key->type == TD_KEY_COUNTS))
        return td_fail(error, TD_INVALID_CONFIG, "%s must be 0 or more, but its value is %" PRId64, key->name,
                       number);
    *field = number + (key->type == TD_KEY_BOUNDS && number == TD_OPEN_BOUND);
    return TD_OK;
}

static td_status write_list(const td_key *key, td_setting_source source, td_ints *list, td_call *call) {
    const td_layout layout = source.layout;
    const int64_t count = td_layout_count(layout);
    const bool is_pairs = key->type == TD_KEY_PAIRS;
    if (is_pairs ? layout.rank != 2 || layout.shape[1] != 2 : layout.rank > 1)
        return td_fail(call->error, TD_SHAPE_MISMATCH, "the value for %s must have shape %s, but is %s",
                       key->name, is_pairs ? "[n,2]" : "[n]", td_layout_text(layout).text);
    int64_t *items;
    TD_ALLOCATE(items, count, call->arena, call->error);
    *list = (td_ints){items, (int)count};
    for (int64_t i = 0; i < count; i++)
        TD_TRY(write_integer(key, source.contents[i], &items[i], call->error));
    return TD_OK;
}

static td_status read_one(const td_late_setting *late, const td_key *key, td_setting_source source,
                          td_call *call, int64_t *number) {
    if (!late->reads_contents) {
        int axis;
        TD_TRY(td_resolve_axis(call, "dim", late->axis, source.layout.rank, &axis));
        *number = source.layout.shape[axis];
        return TD_OK;
    }
    if (td_layout_count(source.layout) != 1)
        return td_fail(call->error, TD_SHAPE_MISMATCH, "the value for %s must be one integer, but is %s",
                       key->name, td_layout_text(source.layout).text);
    *number = *source.contents;
    return TD_OK;
}

static td_status resolve(const td_late_setting *late, td_setting_source source, char *config, td_call *call) {
    const td_key *key = &call->op->keys[late->key];
    void *field = config + key->offset;
    if (late->reads_contents && !source.contents) {
        const bool is_misshapen = source.layout.rank > 2 || td_layout_count(source.layout) > TD_MAX_OUTPUTS;
        return td_fail(call->error, is_misshapen ? TD_SHAPE_MISMATCH : TD_DTYPE_MISMATCH,
                       "the value for %s is %s; it must be a list of at most %d integers that fit int64",
                       key->name, td_layout_text(source.layout).text, TD_MAX_OUTPUTS);
    }
    if (td_key_is_list(key) && late->item == TD_WHOLE_SETTING) return write_list(key, source, field, call);
    int64_t number = 0;
    TD_TRY(read_one(late, key, source, call, &number));
    if (td_key_is_list(key)) field = (int64_t *)((td_ints *)field)->items + late->item;
    if (key->type != TD_KEY_SCALAR) return write_integer(key, number, field, call->error);
    *(td_scalar *)field =
        (td_scalar){number < 0 ? TD_SCALAR_NEGATIVE : TD_SCALAR_NATURAL, .negative = number};
    return TD_OK;
}

td_status td_resolve_settings(const td_node *node, const td_setting_source *sources, td_call *call) {
    char *config;
    TD_ALLOCATE(config, call->op->config_size, call->arena, call->error);
    call->config = memcpy(config, node->config, call->op->config_size);
    uint32_t copied = 0;
    for (int i = 0; i < node->late_count; i++) {
        const td_late_setting *late = &node->late[i];
        if (late->item != TD_WHOLE_SETTING && !(copied >> late->key & 1)) {
            td_ints *list = (td_ints *)(config + call->op->keys[late->key].offset);
            int64_t *items;
            TD_ALLOCATE(items, list->count, call->arena, call->error);
            list->items = memcpy(items, list->items, (size_t)list->count * sizeof *items);
            copied |= 1U << late->key;
        }
        TD_TRY(resolve(late, sources[i], config, call));
    }
    return TD_OK;
}
