/* Writes a lowering's options into a node's config. */
#include "formats/onnx/options.h"

typedef struct {
    td_lowering *lowering;
    td_builder *builder;
    td_node *node;
    bool stand_ins;
    int key;
} config_writer;

static const td_key *key_of(const config_writer *self) { return &self->node->entry->op->keys[self->key]; }

static td_status write_integer(const config_writer *self, int64_t number, int64_t *field) {
    const td_key *key = key_of(self);
    if (number < 0 && (key->type == TD_KEY_COUNT || key->type == TD_KEY_COUNTS))
        return td_fail(self->builder->error, TD_INVALID_CONFIG, "%s must be 0 or more, but is %" PRId64,
                       key->name, number);
    *field = number + (key->type == TD_KEY_BOUNDS && number == TD_OPEN_BOUND);
    return TD_OK;
}

static td_status write_number(const config_writer *self, td_scalar number) {
    void *field = td_setting(self->node, self->key);
    switch (key_of(self)->type) {
    case TD_KEY_FLOAT: *(double *)field = td_scalar_real(number); return TD_OK;
    case TD_KEY_BOOL: *(bool *)field = td_scalar_real(number) != 0; return TD_OK;
    case TD_KEY_CHOICE: *(int *)field = (int)number.negative; return TD_OK;
    case TD_KEY_DTYPE: *(td_dtype *)field = (td_dtype)number.negative; return TD_OK;
    case TD_KEY_SCALAR: *(td_scalar *)field = number; return TD_OK;
    default: return write_integer(self, number.negative, field);
    }
}

static td_status write_whole_number(const config_writer *self, int64_t number) {
    return write_number(self,
                        (td_scalar){number < 0 ? TD_SCALAR_NEGATIVE : TD_SCALAR_NATURAL, .negative = number});
}

static td_status write_text(const config_writer *self, td_text text) {
    const td_key *key = key_of(self);
    for (int i = 0; key->type == TD_KEY_CHOICE && key->choices[i]; i++)
        if (td_text_is(text, key->choices[i])) return write_whole_number(self, i);
    if (key->type != TD_KEY_TEXT || !td_utf8_valid(text))
        return td_fail(self->builder->error, TD_INVALID_CONFIG, "%s cannot be %s", key->name,
                       td_quote(text).text);
    char *bytes = td_builder_allocate(self->builder, text.length, 1);
    if (!bytes) return td_allocation_status(self->builder->error);
    if (text.length) memcpy(bytes, text.bytes, text.length);
    *(td_text *)td_setting(self->node, self->key) = (td_text){bytes, text.length};
    return TD_OK;
}

static td_status make_list(const config_writer *self, int64_t count, int64_t **items) {
    if (count > TD_MAX_OUTPUTS)
        return td_fail(self->builder->error, TD_LIMIT_EXCEEDED, "%s has %" PRId64 " items; the limit is %d",
                       key_of(self)->name, count, TD_MAX_OUTPUTS),
               TD_LIMIT_EXCEEDED;
    TD_ALLOCATE(*items, count, self->builder->module->head.arena, self->builder->error);
    memset(*items, 0, (size_t)count * sizeof **items);
    *(td_ints *)td_setting(self->node, self->key) = (td_ints){*items, (int)count};
    return TD_OK;
}

static td_status write_integers(const config_writer *self, td_ints list) {
    if (!td_key_is_list(key_of(self))) {
        if (list.count == 1) return write_whole_number(self, list.items[0]);
        return td_fail(self->builder->error, TD_SHAPE_MISMATCH, "%s must be one integer, but is %s",
                       key_of(self)->name, td_list_text(list.count, list.items).text);
    }
    int64_t *items;
    TD_TRY(make_list(self, list.count, &items));
    for (int i = 0; i < list.count; i++) TD_TRY(write_integer(self, list.items[i], &items[i]));
    return TD_OK;
}

/* ---- Values ---- */

static bool names_axes(const config_writer *self) {
    return strcmp(key_of(self)->name, "axes") == 0 || strcmp(key_of(self)->name, "axis") == 0;
}

static int64_t stand_in(const config_writer *self, int64_t index) { return names_axes(self) ? index : 1; }

static td_status write_late(const config_writer *self, const td_symbol *value, int item) {
    const td_term *term = td_term_of(value);
    const bool is_extent = term->extent_of;
    const td_id id = td_id_of(self->lowering, term->extent_of ?: value);
    if (td_has_failed(self->lowering)) return self->builder->error->code;
    return td_add_late_setting(self->builder, self->node,
                               (td_late_setting){id, self->key, item, !is_extent, term->axis});
}

static td_status write_late_list(const config_writer *self, const td_symbol *value) {
    const int64_t length = td_length_of(value);
    const bool has_items = td_item_of(self->lowering, value, 0);
    if (!has_items && !self->stand_ins) return write_late(self, value, TD_WHOLE_SETTING);
    int64_t *items;
    TD_TRY(make_list(self, length == TD_UNKNOWN_EXTENT ? 1 : length, &items));
    for (int i = 0; i < (length == TD_UNKNOWN_EXTENT ? 1 : length); i++) {
        const td_symbol *item = td_item_of(self->lowering, value, i);
        if (item && item->constant && !(self->stand_ins && names_axes(self)))
            TD_TRY(write_integer(self, *(const int64_t *)item->constant->data, &items[i]));
        else if (self->stand_ins)
            items[i] = stand_in(self, i);
        else if (item)
            TD_TRY(write_late(self, item, i));
    }
    return TD_OK;
}

static td_status write_value(const config_writer *self, const td_symbol *value) {
    const td_key *key = key_of(self);
    if (value->constant) {
        const td_ints list = td_constant_ints(self->lowering, value, key->name);
        return td_has_failed(self->lowering) ? self->builder->error->code : write_integers(self, list);
    }
    if (!td_dtype_in(value->dtype, TD_SET_INT))
        return td_fail(self->builder->error, TD_DTYPE_MISMATCH, "%s must be integers, not %s", key->name,
                       td_dtype_text(value->dtype));
    if (td_key_is_list(key)) return write_late_list(self, value);
    if (self->stand_ins) return write_whole_number(self, stand_in(self, 0));
    const td_symbol *only = td_length_of(value) == 1 ? td_item_of(self->lowering, value, 0) : NULL;
    return write_late(self, only ?: value, TD_WHOLE_SETTING);
}

static td_status write_option(config_writer *self, const td_option *option) {
    const td_op_entry *entry = self->node->entry;
    for (self->key = 0; self->key < entry->key_count && strcmp(key_of(self)->name, option->key) != 0;)
        self->key++;
    if (self->key == entry->key_count)
        return td_fail(self->builder->error, TD_INVALID_CONFIG, "there is no key %s", option->key);
    switch (option->kind) {
    case TD_OPTION_INT: return write_integers(self, TD_INTS(option->integer));
    case TD_OPTION_FLOAT: return write_number(self, (td_scalar){TD_SCALAR_FLOAT, .real = option->real});
    case TD_OPTION_TEXT: return write_text(self, option->text);
    case TD_OPTION_INTS: return write_integers(self, option->list);
    default: return write_value(self, option->value);
    }
}

bool td_has_late_options(const td_emission *use) {
    for (int i = 0; i < use->option_count; i++)
        if (use->options[i].key && use->options[i].kind == TD_OPTION_VALUE &&
            !use->options[i].value->constant)
            return true;
    return false;
}

int td_count_outputs(const td_emission *use) {
    if (!use->entry->op->variable_outputs || use->option_count == 0) return use->entry->output_count;
    const td_option *list = use->options;
    const int64_t length = list->kind == TD_OPTION_VALUE  ? td_length_of(list->value)
                           : list->kind == TD_OPTION_INTS ? list->list.count
                                                          : 1;
    return (int)td_min(td_max(length, 0), TD_MAX_OUTPUTS);
}

td_status td_build_op(td_lowering *node, td_builder *builder, const td_emission *use, const td_id *ids,
                      bool stand_ins, td_node *built) {
    TD_TRY(td_begin_node(builder, TD_NODE_OP, use->entry, stand_ins ? TD_NO_ORIGIN : node->origin, built));
    TD_TRY(td_set_input_count(builder, built, (uint32_t)use->inputs.count));
    for (int i = 0; i < use->inputs.count; i++) {
        if (ids[i] == TD_NO_VALUE && !td_input_of(use->entry->op, i)->optional)
            return td_fail(builder->error, TD_INVALID_REQUEST, "input %d is missing", i);
        built->inputs[i] = ids[i];
    }
    config_writer writer = {node, builder, built, stand_ins};
    for (int i = 0; i < use->option_count; i++)
        if (use->options[i].key) TD_TRY(write_option(&writer, &use->options[i]));
    built->output_count = td_count_outputs(use);
    TD_TRY(td_check_node(builder, built));
    return td_add_node(builder, built);
}
