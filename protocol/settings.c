#include "protocol/settings.h"

#include "protocol/fields.h"

enum { MAX_KEYS = 32 };

typedef struct {
    td_builder *builder;
    td_node *node;
    td_name_finder *names;
    td_complaint complaint;
} settings_reader;

/* {dim: [name, axis]} or {value: name} */
static td_status read_late(const settings_reader *self, td_item item, const td_key *key, int position) {
    enum { DIM, VALUE, KEY_COUNT };
    static const char *const keys[KEY_COUNT] = {"dim", "value"};
    td_item found[KEY_COUNT], map = item;
    TD_TRY(td_read_fields(&item, key->name, keys, KEY_COUNT, UINT32_MAX, found, self->complaint));
    if (!found[DIM] == !found[VALUE])
        return td_complain(map, key->name, "an integer, {dim: [name, axis]} or {value: name}",
                           self->complaint);
    td_late_setting late = {.key = (int)(key - self->node->entry->op->keys), position, found[VALUE]};
    td_item name = found[VALUE] ?: found[DIM];
    if (found[DIM]) {
        if (td_peek(name).kind != TD_TOKEN_ARRAY || td_peek(name).length != 2)
            return td_complain(name, "dim", "[name, axis]", self->complaint);
        td_take(&name);
        TD_TRY(td_read_integer(td_skip(name), "the axis in dim", INT64_MIN, &late.axis, self->complaint));
    }
    const char *what = keys[late.reads_contents];
    td_text text;
    TD_TRY(td_read_text(name, late.reads_contents ? "the name in value" : "the name in dim", &text,
                        self->complaint));
    if (!self->names)
        return td_fail(self->complaint.error, TD_INVALID_REQUEST, "%s names %s, but only a graph has names",
                       what, td_quote(text).text);
    TD_TRY(self->names->find(self->names, name, what, &late.value));
    return td_add_late_setting(self->builder, self->node, late);
}

static td_status read_integer(const settings_reader *self, td_item item, const td_key *key, int position,
                              int64_t *value) {
    td_token_kind kind = td_peek(item).kind;
    *value = 0;
    if (kind == TD_TOKEN_MAP) return read_late(self, item, key, position);
    if (key->type != TD_KEY_BOUNDS) {
        bool is_count = key->type == TD_KEY_COUNT || key->type == TD_KEY_COUNTS;
        return td_read_integer(item, key->name, is_count ? 0 : INT64_MIN, value, self->complaint);
    }
    if (kind == TD_TOKEN_NIL) {
        *value = TD_OPEN_BOUND;
        return TD_OK;
    }
    /* Bounds clamp, so a whole number past the range is as good as its end; 2^63 is how JavaScript says it.
     */
    double number;
    TD_TRY(td_read_number(item, key->name, &number, self->complaint));
    if (number >= 0x1p63 || number <= -0x1p63) {
        *value = number > 0 ? INT64_MAX : -INT64_MAX;
        return TD_OK;
    }
    return td_read_integer(item, key->name, INT64_MIN, value, self->complaint);
}

static td_status read_pair(const settings_reader *self, td_item item, const td_key *key, int position,
                           int64_t pair[2]) {
    td_item first = item;
    uint32_t count = td_enter_list(&first);
    if (count != 1 && count != 2) return td_complain(item, key->name, "a list of pairs", self->complaint);
    TD_TRY(read_integer(self, first, key, position, &pair[0]));
    return read_integer(self, count == 2 ? td_skip(first) : first, key, position + 1, &pair[1]);
}

static td_status read_list(const settings_reader *self, td_item item, const td_key *key, td_ints *list) {
    if (td_find_field(item, "value")) return read_late(self, item, key, TD_WHOLE_SETTING);
    size_t count = td_enter_list(&item), width = key->type == TD_KEY_PAIRS ? 2 : 1;
    if (count > TD_MAX_OUTPUTS)
        return td_fail(self->complaint.error, TD_LIMIT_EXCEEDED, "%s has %zu items; the limit is %d",
                       key->name, count, TD_MAX_OUTPUTS);
    int64_t *items = td_builder_allocate(self->builder, count * width, sizeof *items);
    if (!items) return td_allocation_status(self->complaint.error);
    *list = (td_ints){items, (int)(count * width)};
    for (int i = 0; i < (int)count; i++, item = td_skip(item))
        TD_TRY(width == 2 ? read_pair(self, item, key, 2 * i, items + 2 * i)
                          : read_integer(self, item, key, i, items + i));
    return TD_OK;
}

static td_status read_scalar(const settings_reader *self, td_item item, const td_key *key, td_scalar *value) {
    td_token token = td_peek(item);
    if (td_token_is_scalar(token)) {
        *value = td_token_scalar(token);
        return TD_OK;
    }
    if (token.kind == TD_TOKEN_MAP) return read_late(self, item, key, TD_WHOLE_SETTING);
    if (token.kind != TD_TOKEN_ARRAY || token.length != 2)
        return td_complain(item, key->name, "a number, a boolean or [re, im]", self->complaint);
    td_take(&item);
    value->kind = TD_SCALAR_COMPLEX;
    TD_TRY(td_read_number(item, key->name, &value->real, self->complaint));
    return td_read_number(td_skip(item), key->name, &value->imaginary, self->complaint);
}

static td_status read_text(const settings_reader *self, td_item item, const td_key *key, td_text *text) {
    TD_TRY(td_read_text(item, key->name, text, self->complaint));
    if (!td_utf8_valid(*text)) return td_complain(item, key->name, "UTF-8", self->complaint);
    char *copy = td_builder_allocate(self->builder, text->length, 1);
    if (!copy) return td_allocation_status(self->complaint.error);
    text->bytes = memcpy(copy, text->bytes, text->length);
    return TD_OK;
}

static td_status read_value(const settings_reader *self, td_item item, const td_key *key, void *field) {
    switch (key->type) {
    case TD_KEY_INT:
    case TD_KEY_COUNT: return read_integer(self, item, key, TD_WHOLE_SETTING, field);
    case TD_KEY_FLOAT: return td_read_number(item, key->name, field, self->complaint);
    case TD_KEY_BOOL: return td_read_bool(item, key->name, field, self->complaint);
    case TD_KEY_CHOICE: return td_read_choice(item, key->name, key->choices, field, self->complaint);
    case TD_KEY_DTYPE: return td_read_dtype(item, key->name, field, self->complaint);
    case TD_KEY_SCALAR: return read_scalar(self, item, key, field);
    case TD_KEY_TEXT: return read_text(self, item, key, field);
    default: return read_list(self, item, key, field);
    }
}

td_status td_read_settings(td_builder *builder, td_node *node, td_item config, td_name_finder *names) {
    const td_op_entry *entry = node->entry;
    const td_key *keys = entry->op->keys;
    if (!config) return TD_OK;
    const settings_reader self = {builder, node, names, {builder->error, TD_INVALID_CONFIG}};
    if (strcmp(entry->op->name, "gather") == 0 &&
        (td_find_field(config, "axis") || td_find_field(config, "dim")))
        return td_fail(
            builder->error, TD_INVALID_CONFIG,
            "this is StableHLO's gather, which has no axis; to take along an axis, use index_select "
            "(ONNX's Gather) or take_along_axis (PyTorch's gather)");

    const char *known[MAX_KEYS] = {0};
    td_item found[MAX_KEYS];
    for (int i = 0; i < entry->key_count; i++) known[i] = keys[i].name;
    TD_TRY(td_read_fields(&config, "config", known, entry->key_count, UINT32_MAX, found, self.complaint));
    for (int i = 0; i < entry->key_count; i++)
        if (found[i]) TD_TRY(read_value(&self, found[i], &keys[i], td_setting(node, i)));
    return TD_OK;
}
