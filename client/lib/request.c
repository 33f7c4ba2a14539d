#include "client/lib/request.h"

#include <stdlib.h>

#include "client/lib/packed.h"

static const td_request no_memory = {.defect = {TD_OUT_OF_MEMORY, TD_NO_MEMORY_TEXT}};

td_request *td_request_new(const char *method) {
    size_t size = method ? strlen(method) + 1 : 0;
    td_request *request = malloc(sizeof *request + size);
    if (!request) return (td_request *)&no_memory;
    *request = (td_request){.references = 1};
    if (!method) return td_request_fail(request, TD_MISUSE("the method is NULL"));
    request->method = memcpy(request + 1, method, size);
    return request;
}

td_request *td_request_retain(td_request *request) {
    if (request != &no_memory) request->references++;
    return request;
}

static void free_fields(td_fields *fields) {
    for (size_t i = 0; i < fields->count; i++) {
        free(fields->fields[i].key);
        td_rope_free(&fields->fields[i].value);
    }
    free(fields->fields);
}

void td_request_free(td_request *request) {
    if (!request || request == &no_memory || --request->references > 0) return;
    free_fields(&request->body);
    free_fields(&request->config);
    free_fields(&request->bindings);
    free_fields(&request->files);
    td_rope_free(&request->encoded);
    free(request);
}

td_request *td_request_fail(td_request *request, td_defect defect) {
    td_defect_note(&request->defect, defect);
    return request;
}

static td_field *open_field(td_request *request, td_fields *fields, const char *key) {
    if (!key) td_request_fail(request, TD_MISUSE("a key or a name is NULL"));
    if (!key || request->defect.status != TD_OK) return NULL;
    td_rope_free(&request->encoded);
    for (size_t i = 0; i < fields->count; i++)
        if (strcmp(fields->fields[i].key, key) == 0) return &fields->fields[i];
    bool room = td_grow_array(&fields->fields, &fields->capacity, fields->count + 1, sizeof(td_field));
    char *copy = room ? strdup(key) : NULL;
    if (!copy) {
        td_request_fail(request, TD_NO_MEMORY);
        return NULL;
    }
    fields->fields[fields->count] = (td_field){.key = copy};
    return &fields->fields[fields->count++];
}

td_rope *td_request_set(td_request *request, td_fields *fields, const char *key) {
    td_field *field = open_field(request, fields, key);
    if (!field) return NULL;
    td_rope_free(&field->value);
    field->items = 0;
    return &field->value;
}

td_rope *td_request_add(td_request *request, const char *key) {
    td_field *field = open_field(request, &request->body, key);
    if (!field) return NULL;
    if (field->items++ == 0) td_rope_free(&field->value);
    return &field->value;
}

td_request *td_request_set_text(td_request *request, td_fields *fields, const char *key, const char *text) {
    if (!text) return td_request_fail(request, TD_MISUSE("a name or a text is NULL"));
    td_rope *rope = td_request_set(request, fields, key);
    if (rope) td_rope_text(rope, text);
    return request;
}

td_request *td_request_set_packed(td_request *request, td_fields *fields, const char *key, const void *bytes,
                                  size_t size) {
    if (!td_is_one_value(bytes, size))
        return td_request_fail(request, TD_MISUSE("packed bytes are not exactly one MessagePack value"));
    td_rope *rope = td_request_set(request, fields, key);
    if (rope) td_rope_write(rope, bytes, size);
    return request;
}

void td_request_use_scope(td_request *request, const td_graph_scope *scope) {
    if (!scope || request->defect.status != TD_OK) return;
    if (td_graph_scope_reaches(request->scope, scope))
        request->scope = scope;
    else if (!td_graph_scope_reaches(scope, request->scope))
        td_request_fail(request, TD_MISUSE("an op uses values of two graphs"));
}

void td_request_write_tensor(td_request *request, td_rope *rope, const td_tensor *tensor) {
    if (!rope) return;
    td_request_fail(request, td_tensor_pack(tensor, rope));
    if (tensor) td_request_use_scope(request, tensor->scope);
}

static void pack_fields(const td_fields *fields, td_rope *rope) {
    msgpack_packer packer = td_rope_packer(rope);
    for (size_t i = 0; i < fields->count; i++) {
        const td_field *field = &fields->fields[i];
        td_rope_text(rope, field->key);
        if (field->items) msgpack_pack_array(&packer, field->items);
        td_rope_append(rope, &field->value, 0);
    }
}

static void pack_map(const char *key, const td_fields *fields, td_rope *rope) {
    if (fields->count == 0) return;
    msgpack_packer packer = td_rope_packer(rope);
    td_rope_text(rope, key);
    msgpack_pack_map(&packer, fields->count);
    pack_fields(fields, rope);
}

size_t td_request_key_count(const td_request *request) {
    return request->body.count + (request->config.count > 0) + (request->bindings.count > 0) +
           (request->files.count > 0);
}

void td_request_pack_keys(const td_request *request, td_rope *rope) {
    pack_fields(&request->body, rope);
    pack_map("files", &request->files, rope);
    pack_map("config", &request->config, rope);
    pack_map(strcmp(request->method, "prepare") == 0 ? "constants" : "inputs", &request->bindings, rope);
}

td_defect td_request_encode(td_request *request) {
    if (!request) return TD_MISUSE("the request is NULL");
    if (request->scope)
        td_request_fail(request, TD_MISUSE("a request that uses a graph's values belongs in td_graph_node"));
    if (request->defect.status != TD_OK || request->encoded.size > 0) return request->defect;
    msgpack_packer packer = td_rope_packer(&request->encoded);
    td_rope_text(&request->encoded, request->method);
    msgpack_pack_array(&packer, 1);
    msgpack_pack_map(&packer, td_request_key_count(request));
    td_request_pack_keys(request, &request->encoded);
    if (request->encoded.failed) td_request_fail(request, TD_NO_MEMORY);
    return request->defect;
}
