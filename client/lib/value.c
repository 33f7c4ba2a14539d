#include "client/lib/reply.h"

td_value_kind td_value_kind_of(const td_value *value) { return value ? value->kind : TD_VALUE_NIL; }

static bool is(const td_value *value, td_value_kind kind) { return value && value->kind == kind; }

bool td_value_bool(const td_value *value) { return is(value, TD_VALUE_BOOL) && value->bits; }
int64_t td_value_int(const td_value *value) { return is(value, TD_VALUE_INT) ? (int64_t)value->bits : 0; }
size_t td_value_length(const td_value *value) { return value ? value->length : 0; }

uint64_t td_value_uint(const td_value *value) {
    return is(value, TD_VALUE_UINT) || td_value_int(value) > 0 ? value->bits : 0;
}

double td_value_float(const td_value *value) {
    if (is(value, TD_VALUE_FLOAT)) return value->real;
    return is(value, TD_VALUE_UINT) ? (double)value->bits : (double)td_value_int(value);
}

const char *td_value_text(const td_value *value) { return td_has_bytes(value) ? value->bytes : NULL; }

const td_value *td_value_at(const td_value *value, size_t index) {
    if (index >= td_value_length(value)) return NULL;
    if (is(value, TD_VALUE_MAP)) return &value->items[2 * index + 1];
    return is(value, TD_VALUE_LIST) ? &value->items[index] : NULL;
}

const char *td_value_key_at(const td_value *map, size_t index) {
    return is(map, TD_VALUE_MAP) && index < map->length ? td_value_text(&map->items[2 * index]) : NULL;
}

const td_value *td_value_get(const td_value *map, const char *key) {
    return key ? td_lookup(map, key) : NULL;
}
