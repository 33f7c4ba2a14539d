/* What a td_tensor is, and how it goes on the wire. */
#pragma once

#include "client/lib/rope.h"
#include "tensord.h"

/* A sticky failure. The first one stays. */
typedef struct {
    td_status status;
    const char *message; /* static */
} td_defect;

#define TD_NO_MEMORY_TEXT "the client is out of memory"
#define TD_NO_MEMORY ((td_defect){TD_OUT_OF_MEMORY, TD_NO_MEMORY_TEXT})
#define TD_MISUSE(message) ((td_defect){TD_INVALID_ARGUMENT, message})

static inline void td_defect_note(td_defect *defect, td_defect news) {
    if (defect->status == TD_OK && news.status != TD_OK) *defect = news;
}

/* A graph or a subgraph, as far as it decides where a value can be used. */
typedef struct td_graph_scope {
    const struct td_graph_scope *outer;
} td_graph_scope;

/* Whether the values of `scope` can be used in `place`. NULL stands for the tensors that are in no graph. */
static inline bool td_graph_scope_reaches(const td_graph_scope *scope, const td_graph_scope *place) {
    while (place && place != scope) place = place->outer;
    return place == scope;
}

typedef enum {
    TD_FORM_BROKEN,
    TD_FORM_DENSE,
    TD_FORM_RESIDENT,
    TD_FORM_SHARED,
    TD_FORM_PACKED,
    TD_FORM_SYMBOL, /* a value of a graph */
} td_tensor_form;

struct td_tensor {
    td_tensor_form form;
    td_defect defect;
    td_dtype dtype;
    int rank; /* -1 where dtype and shape are not known */
    bool column_major;
    const int64_t *shape;
    const void *data; /* dense or packed */
    size_t size;
    const char *name;
    uint64_t offset;
    const td_graph_scope *scope; /* of a symbol */
};

/* Never NULL. */
td_tensor *td_tensor_symbol(const td_graph_scope *scope, const char *name);
td_tensor *td_tensor_broken(td_defect defect);

td_defect td_tensor_pack(const td_tensor *tensor, td_rope *rope);
