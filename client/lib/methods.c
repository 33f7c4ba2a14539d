/* The keys of a request's body, and the methods that are not ops. */
#include "client/lib/request.h"

static td_request *set_text(td_request *request, const char *key, const char *text) {
    return td_request_set_text(request, &request->body, key, text);
}

static td_request *set_number(td_request *request, const char *key, uint64_t number) {
    msgpack_packer packer = td_rope_packer(td_request_set(request, &request->body, key));
    if (packer.data) msgpack_pack_uint64(&packer, number);
    return request;
}

static td_request *set_true(td_request *request, const char *key) {
    msgpack_packer packer = td_rope_packer(td_request_set(request, &request->body, key));
    if (packer.data) msgpack_pack_true(&packer);
    return request;
}

td_request *td_request_packed(td_request *request, const char *key, const void *bytes, size_t size) {
    return td_request_set_packed(request, &request->body, key, bytes, size);
}

td_request *td_request_input(td_request *request, const td_tensor *tensor) {
    td_request_write_tensor(request, td_request_add(request, "inputs"), tensor);
    return request;
}

td_request *td_request_optional_input(td_request *request, const td_tensor *tensor) {
    if (tensor) return td_request_input(request, tensor);
    msgpack_packer packer = td_rope_packer(td_request_add(request, "inputs"));
    if (packer.data) msgpack_pack_nil(&packer);
    return request;
}

td_request *td_request_bind(td_request *request, const char *name, const td_tensor *tensor) {
    td_request_write_tensor(request, td_request_set(request, &request->bindings, name), tensor);
    return request;
}

/* False if there is nothing more to write: the output is returned, or the request has failed. */
static bool add_destination(td_request *request, const char *key, const char *name, msgpack_packer *packer) {
    *packer = td_rope_packer(td_request_add(request, key));
    if (packer->data && !name) msgpack_pack_nil(packer);
    return packer->data && name;
}

td_request *td_request_store(td_request *request, const char *name) {
    msgpack_packer packer;
    if (add_destination(request, "store", name, &packer)) td_rope_text(packer.data, name);
    return request;
}

td_request *td_request_into(td_request *request, const char *shm, uint64_t offset) {
    msgpack_packer packer;
    if (!add_destination(request, "into", shm, &packer)) return request;
    msgpack_pack_map(&packer, 2);
    td_rope_text(packer.data, "shm");
    td_rope_text(packer.data, shm);
    td_rope_text(packer.data, "offset");
    msgpack_pack_uint64(&packer, offset);
    return request;
}

td_request *td_request_column_major(td_request *request) { return set_text(request, "order", "F"); }
td_request *td_request_timing(td_request *request) { return set_true(request, "timing"); }
td_request *td_request_profile(td_request *request) { return set_true(request, "profile"); }

td_request *td_request_deadline(td_request *request, uint32_t milliseconds) {
    return set_number(request, "deadline_ms", milliseconds);
}

static td_request *named(const char *method, const char *name) {
    return set_text(td_request_new(method), "name", name);
}

static td_request *optionally(const char *method, const char *key, const char *text) {
    td_request *request = td_request_new(method);
    return text ? set_text(request, key, text) : request;
}

td_request *td_request_ping(void) { return td_request_new("ping"); }
td_request *td_request_info(void) { return td_request_new("info"); }
td_request *td_request_stats(void) { return td_request_new("stats"); }
td_request *td_request_hello(const char *token) { return optionally("hello", "token", token); }
td_request *td_request_ops(const char *name) { return optionally("ops", "name", name); }
td_request *td_request_list(const char *prefix) { return optionally("list", "prefix", prefix); }
td_request *td_request_cancel(uint32_t id) { return set_number(td_request_new("cancel"), "id", id); }
td_request *td_request_get(const char *name) { return named("get", name); }
td_request *td_request_drop(const char *name) { return named("drop", name); }
td_request *td_request_describe(const char *name) { return named("describe", name); }
td_request *td_request_shm_attach(const char *shm) { return named("shm_attach", shm); }
td_request *td_request_shm_detach(const char *shm) { return named("shm_detach", shm); }
td_request *td_request_run_prepared(const char *name) {
    return set_text(td_request_new("run"), "graph", name);
}

td_request *td_request_put(const char *name, const td_tensor *tensor) {
    td_request *request = named("put", name);
    td_request_write_tensor(request, td_request_set(request, &request->body, "tensor"), tensor);
    return request;
}

td_request *td_request_batch(td_request *request, uint64_t rows) {
    return set_number(request, "batch", rows);
}

td_request *td_request_put_pack(td_request *request) { return set_true(request, "pack"); }

td_request *td_request_put_ttl(td_request *request, uint64_t milliseconds) {
    return set_number(request, "ttl_ms", milliseconds);
}

static td_request *set_bytes(td_request *request, td_fields *fields, const char *key, const void *bytes,
                             size_t size) {
    if (!bytes && size > 0) return td_request_fail(request, TD_MISUSE("a file's bytes are NULL"));
    if (size > UINT32_MAX)
        return td_request_fail(request,
                               TD_MISUSE("a file of 4 GiB or more does not fit a message: use --preload"));
    msgpack_packer packer = td_rope_packer(td_request_set(request, fields, key));
    if (!packer.data) return request;
    msgpack_pack_bin(&packer, size);
    if (size > 0) td_rope_splice(packer.data, bytes, size);
    return request;
}

td_request *td_request_load(const char *name, const void *onnx, size_t size) {
    td_request *request = named("load", name);
    return set_bytes(request, &request->body, "onnx", onnx, size);
}

td_request *td_request_load_file(td_request *load, const char *path, const void *bytes, size_t size) {
    return set_bytes(load, &load->files, path, bytes, size);
}
