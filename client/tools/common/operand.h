/* The words of a command line that make a request: inputs, settings and graph files. Whatever cannot be read
 * ends the program with a message, but for parse_operand. */
#pragma once

#include "client/tools/common/file.h"
#include "client/tools/common/tool.h"
#include "formats/json.h"

typedef struct {
    td_tensor *tensor;
    void *memory;      /* that its data lies in */
    bool takes_format; /* it is a table, a Matrix Market file or a bare literal, so --dtype applies */
} operand;

/* A file, FILE:NAME in an .npz, "-", a literal or @name. */
operand load_operand(const char *word, const input_format *format);

/* The contents of a file: .npy, .npz, Matrix Market, JSON or a table. Takes over `file`. `member` names an
 * array of an .npz, or is NULL. A compressed or sparse file may grow to `limit` bytes. */
bool parse_operand(blob file, const char *member, size_t limit, const input_format *format, operand *result,
                   td_error *error);

void free_operand(operand *input);

json_t *load_json(const char *path);

/* One MessagePack value, which the caller frees. */
blob pack_json(json_t *value);

/* A literal or any other tensor form, which the daemon checks. */
td_tensor *tensor_from_json(json_t *value);

/* A tool's connection ends with it, so its names are the shared kind: "x" is "/x". The caller frees it. */
char *shared_name(const char *name);

/* Adds key=value to a config, or returns false if `word` is not of that form. */
bool add_setting(json_t *config, const char *word);
void apply_config(td_request *request, json_t *config);

/* Splits name=rest. The caller frees the name, which is NULL if there is none. */
char *split_binding(const char *word, const char **rest);

/* An object of nodes, outputs, and perhaps inputs and constants. */
json_t *load_graph(const char *path);
void set_graph_nodes(td_request *request, json_t *graph);
void bind_graph_section(td_request *request, json_t *graph, const char *section);

/* A request to prepare the graph, with the file's constants. */
td_request *prepare_graph(const char *name, json_t *graph);
