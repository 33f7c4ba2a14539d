/* A request under construction: its keys, each with a value that is already encoded. */
#pragma once

#include "client/lib/tensor.h"

typedef struct {
    char *key;
    td_rope value;
    size_t items; /* not 0 for a list that grows; `value` then lacks the list's header */
} td_field;

typedef struct {
    td_field *fields;
    size_t count, capacity;
} td_fields;

struct td_request {
    size_t references;
    td_defect defect;
    const td_graph_scope *scope; /* the innermost graph whose values it uses */
    td_fields body, config, bindings, files;
    td_rope encoded; /* from the method on; kept between sends, emptied by a change */
    char *method;
};

/* Where to write a key's new value, or the next item of a list in the body. NULL once the request has failed.
 */
td_rope *td_request_set(td_request *request, td_fields *fields, const char *key);
td_rope *td_request_add(td_request *request, const char *key);

td_request *td_request_fail(td_request *request, td_defect defect);
td_request *td_request_set_text(td_request *request, td_fields *fields, const char *key, const char *text);
td_request *td_request_set_packed(td_request *request, td_fields *fields, const char *key, const void *bytes,
                                  size_t size);
void td_request_use_scope(td_request *request, const td_graph_scope *scope);
void td_request_write_tensor(td_request *request, td_rope *rope, const td_tensor *tensor);

/* Writes the keys of the body without a map's header. */
size_t td_request_key_count(const td_request *request);
void td_request_pack_keys(const td_request *request, td_rope *rope);

/* Fills request->encoded, or says why the request cannot be sent. */
td_defect td_request_encode(td_request *request);
