/* The typed setters of an op's config. */
#include "base/scalar.h"
#include "client/lib/request.h"

static bool open_key(td_request *request, const char *key, msgpack_packer *packer) {
    *packer = td_rope_packer(td_request_set(request, &request->config, key));
    return packer->data;
}

static bool open_list(td_request *request, const char *key, size_t count, const void *items,
                      msgpack_packer *packer) {
    if (count > UINT32_MAX || (count > 0 && !items)) {
        td_request_fail(request, TD_MISUSE("a list in the config is NULL, or its count is absurd"));
        return false;
    }
    if (!open_key(request, key, packer)) return false;
    msgpack_pack_array(packer, count);
    return true;
}

static void pack_scalar(msgpack_packer *packer, td_scalar value) {
    switch (value.kind) {
    case TD_SCALAR_BOOL: value.natural ? msgpack_pack_true(packer) : msgpack_pack_false(packer); break;
    case TD_SCALAR_NATURAL: msgpack_pack_uint64(packer, value.natural); break;
    case TD_SCALAR_NEGATIVE: msgpack_pack_int64(packer, value.negative); break;
    case TD_SCALAR_FLOAT: msgpack_pack_double(packer, value.real); break;
    case TD_SCALAR_COMPLEX:
        msgpack_pack_array(packer, 2);
        msgpack_pack_double(packer, value.real);
        msgpack_pack_double(packer, value.imaginary);
    }
}

td_request *td_config_scalar(td_request *request, const char *key, td_dtype dtype, const void *element) {
    if (!td_dtype_size(dtype) || !element)
        return td_request_fail(request, TD_MISUSE("a scalar in the config is NULL, or has no td_dtype"));
    msgpack_packer packer;
    if (open_key(request, key, &packer)) pack_scalar(&packer, td_scalar_load(dtype, element));
    return request;
}

td_request *td_config_bool(td_request *request, const char *key, bool value) {
    return td_config_scalar(request, key, TD_BOOL, &value);
}

td_request *td_config_int(td_request *request, const char *key, int64_t value) {
    return td_config_scalar(request, key, TD_INT64, &value);
}

td_request *td_config_float(td_request *request, const char *key, double value) {
    return td_config_scalar(request, key, TD_FLOAT64, &value);
}

td_request *td_config_text(td_request *request, const char *key, const char *value) {
    return td_request_set_text(request, &request->config, key, value);
}

td_request *td_config_dtype(td_request *request, const char *key, td_dtype value) {
    if (!td_dtype_size(value))
        return td_request_fail(request, TD_MISUSE("a dtype in the config is not a td_dtype"));
    return td_config_text(request, key, td_dtype_name(value));
}

td_request *td_config_packed(td_request *request, const char *key, const void *bytes, size_t size) {
    return td_request_set_packed(request, &request->config, key, bytes, size);
}

td_request *td_config_ints(td_request *request, const char *key, size_t count, const int64_t *values) {
    return td_config_extents(request, key, count, NULL, values);
}

td_request *td_config_bounds(td_request *request, const char *key, size_t count, const int64_t *values) {
    return td_config_values(request, key, count, NULL, values);
}

td_request *td_config_pairs(td_request *request, const char *key, size_t count, const int64_t *values) {
    msgpack_packer packer;
    if (!open_list(request, key, count, values, &packer)) return request;
    for (size_t i = 0; i < count; i++) {
        msgpack_pack_array(&packer, 2);
        msgpack_pack_int64(&packer, values[2 * i]);
        msgpack_pack_int64(&packer, values[2 * i + 1]);
    }
    return request;
}

/* Starts {kind: ...}, a setting that comes from a graph's value. */
static void open_reference(td_request *request, msgpack_packer *packer, const char *kind,
                           const td_tensor *of) {
    if (of && of->form != TD_FORM_SYMBOL && of->form != TD_FORM_BROKEN)
        td_request_fail(request,
                        TD_MISUSE("an extent or a value in the config must be that of a graph's value"));
    msgpack_pack_map(packer, 1);
    td_rope_text(packer->data, kind);
}

static void pack_contents(td_request *request, msgpack_packer *packer, const td_tensor *of) {
    open_reference(request, packer, "value", of);
    td_request_write_tensor(request, packer->data, of);
}

td_request *td_config_value(td_request *request, const char *key, const td_tensor *of) {
    msgpack_packer packer;
    if (open_key(request, key, &packer)) pack_contents(request, &packer, of);
    return request;
}

td_request *td_config_values(td_request *request, const char *key, size_t count, const td_tensor *const *of,
                             const int64_t *values) {
    msgpack_packer packer;
    if (!open_list(request, key, count, values, &packer)) return request;
    for (size_t i = 0; i < count; i++) {
        if (of && of[i])
            pack_contents(request, &packer, of[i]);
        else if (values[i] == TD_OPEN)
            msgpack_pack_nil(&packer);
        else
            msgpack_pack_int64(&packer, values[i]);
    }
    return request;
}

static void pack_extent(td_request *request, msgpack_packer *packer, const td_tensor *of, int64_t axis) {
    open_reference(request, packer, "dim", of);
    msgpack_pack_array(packer, 2);
    td_request_write_tensor(request, packer->data, of);
    msgpack_pack_int64(packer, axis);
}

td_request *td_config_extent(td_request *request, const char *key, const td_tensor *of, int64_t axis) {
    msgpack_packer packer;
    if (open_key(request, key, &packer)) pack_extent(request, &packer, of, axis);
    return request;
}

td_request *td_config_extents(td_request *request, const char *key, size_t count, const td_tensor *const *of,
                              const int64_t *values) {
    msgpack_packer packer;
    if (!open_list(request, key, count, values, &packer)) return request;
    for (size_t i = 0; i < count; i++) {
        if (of && of[i])
            pack_extent(request, &packer, of[i], values[i]);
        else
            msgpack_pack_int64(&packer, values[i]);
    }
    return request;
}
