/* The files that --preload and --model-dir name, as they are now. */
#pragma once

#include "engine/memory/arena.h"

typedef enum { TD_WEIGHTS_FILE = 1, TD_ONNX_FILE, TD_GRAPH_FILE } td_file_kind;

typedef struct {
    td_file_kind kind;
    const char *path;
    td_text name;  /* a shared one; for weights, what goes before each key */
    int64_t batch; /* 0 unless --batch names it */
    bool has_version;
    uint64_t version;
} td_catalog_entry;

typedef struct {
    td_arena *arena;
    td_catalog_entry *entries;
    int count, capacity;
} td_catalog;

/* The caller frees the arena, also after a failure. */
td_status td_read_catalog(td_catalog *catalog, td_error *error);
