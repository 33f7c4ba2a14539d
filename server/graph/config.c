#include "server/graph/config.h"

#include "base/fixed_limits.h"
#include "engine/memory/arena.h"
#include "protocol/fields.h"

enum { MAX_KEYS = 32 };

typedef struct {
    td_call *call;
    td_extents *extents;
    td_complaint complaint;
} reader;

static td_status read_dim(const reader *self, td_item item, const char *key, int64_t *value) {
    static const char *const keys[] = {"dim"};
    td_item pair;
    TD_TRY(td_read_fields(&item, key, keys, 1, 1, &pair, self->complaint));
    if (td_peek(pair).kind != TD_TOKEN_ARRAY || td_peek(pair).length != 2)
        return td_complain(pair, "dim", "[name, axis]", self->complaint);
    td_take(&pair);
    td_text name;
    int64_t axis;
    TD_TRY(td_read_text(pair, "the name in dim", &name, self->complaint));
    TD_TRY(td_read_integer(td_skip(pair), "the axis in dim", INT64_MIN, &axis, self->complaint));
    return self->extents->find(self->extents, name, axis, value);
}

static td_status read_integer(const reader *self, td_item item, const td_key *key, int64_t *value) {
    td_token_kind kind = td_peek(item).kind;
    if (kind == TD_TOKEN_MAP) return read_dim(self, item, key->name, value);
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

static td_status read_pair(const reader *self, td_item item, const td_key *key, int64_t pair[2]) {
    td_item first = item;
    uint32_t count = td_enter_list(&first);
    if (count != 1 && count != 2) return td_complain(item, key->name, "a list of pairs", self->complaint);
    TD_TRY(read_integer(self, first, key, &pair[0]));
    return read_integer(self, count == 2 ? td_skip(first) : first, key, &pair[1]);
}

static td_status read_list(const reader *self, td_item item, const td_key *key, td_ints *list) {
    size_t count = td_enter_list(&item), width = key->type == TD_KEY_PAIRS ? 2 : 1;
    if (count > TD_MAX_OUTPUTS)
        return td_fail(self->call->error, TD_LIMIT_EXCEEDED, "%s has %zu items; the limit is %d", key->name,
                       count, TD_MAX_OUTPUTS);
    int64_t *items;
    TD_ALLOCATE(items, count * width, self->call->arena, self->call->error);
    *list = (td_ints){items, (int)(count * width)};
    for (size_t i = 0; i < count; i++, item = td_skip(item))
        TD_TRY(width == 2 ? read_pair(self, item, key, items + 2 * i)
                          : read_integer(self, item, key, items + i));
    return TD_OK;
}

static td_status read_scalar(const reader *self, td_item item, const td_key *key, td_scalar *value) {
    td_token token = td_peek(item);
    if (td_token_is_scalar(token)) {
        *value = td_token_scalar(token);
        return TD_OK;
    }
    if (token.kind == TD_TOKEN_MAP) {
        *value = (td_scalar){TD_SCALAR_NATURAL};
        return read_dim(self, item, key->name, &value->negative);
    }
    if (token.kind != TD_TOKEN_ARRAY || token.length != 2)
        return td_complain(item, key->name, "a number, a boolean or [re, im]", self->complaint);
    td_take(&item);
    value->kind = TD_SCALAR_COMPLEX;
    TD_TRY(td_read_number(item, key->name, &value->real, self->complaint));
    return td_read_number(td_skip(item), key->name, &value->imaginary, self->complaint);
}

static td_status read_value(const reader *self, td_item item, const td_key *key, void *field) {
    switch (key->type) {
    case TD_KEY_INT:
    case TD_KEY_COUNT: return read_integer(self, item, key, field);
    case TD_KEY_FLOAT: return td_read_number(item, key->name, field, self->complaint);
    case TD_KEY_BOOL: return td_read_bool(item, key->name, field, self->complaint);
    case TD_KEY_CHOICE: return td_read_choice(item, key->name, key->choices, field, self->complaint);
    case TD_KEY_DTYPE: return td_read_dtype(item, key->name, field, self->complaint);
    case TD_KEY_SCALAR: return read_scalar(self, item, key, field);
    case TD_KEY_TEXT:
        TD_TRY(td_read_text(item, key->name, field, self->complaint));
        return td_utf8_valid(*(td_text *)field) ? TD_OK
                                                : td_complain(item, key->name, "UTF-8", self->complaint);
    default: return read_list(self, item, key, field);
    }
}

static void set_default(const td_key *key, void *field) {
    switch (key->type) {
    case TD_KEY_INT:
    case TD_KEY_COUNT: *(int64_t *)field = (int64_t)key->fallback; break;
    case TD_KEY_FLOAT: *(double *)field = key->fallback; break;
    case TD_KEY_BOOL: *(bool *)field = key->fallback != 0; break;
    case TD_KEY_CHOICE: *(int *)field = (int)key->fallback; break;
    case TD_KEY_DTYPE: *(td_dtype *)field = (td_dtype)key->fallback; break;
    case TD_KEY_SCALAR: *(td_scalar *)field = (td_scalar){TD_SCALAR_FLOAT, .real = key->fallback}; break;
    default: break;
    }
}

td_status td_read_config(const td_op_entry *entry, td_item item, td_extents *extents, td_call *call) {
    const td_op *op = entry->op;
    if (!item && entry->key_count == 0) return TD_OK;
    reader self = {call, extents, {call->error, TD_INVALID_CONFIG}};
    if (strcmp(op->name, "gather") == 0 && (td_find_field(item, "axis") || td_find_field(item, "dim")))
        return td_fail(
            call->error, TD_INVALID_CONFIG,
            "this is StableHLO's gather, which has no axis; to take along an axis, use index_select "
            "(ONNX's Gather) or take_along_axis (PyTorch's gather)");

    const char *names[MAX_KEYS] = {0};
    td_item found[MAX_KEYS];
    for (int i = 0; i < entry->key_count; i++) names[i] = op->keys[i].name;
    TD_TRY(td_read_fields(&item, "config", names, entry->key_count, UINT32_MAX, found, self.complaint));

    char *config;
    TD_ALLOCATE(config, op->config_size, call->arena, call->error);
    memset(config, 0, op->config_size);
    call->config = config;
    for (int i = 0; i < entry->key_count; i++) {
        const td_key *key = &op->keys[i];
        if (found[i]) {
            call->given_keys |= 1U << i;
            TD_TRY(read_value(&self, found[i], key, config + key->offset));
        } else if (key->presence == TD_REQUIRED) {
            return td_fail(call->error, TD_INVALID_CONFIG, "config lacks the key \"%s\". %s", key->name,
                           key->doc);
        } else {
            set_default(key, config + key->offset);
        }
    }
    return TD_OK;
}
