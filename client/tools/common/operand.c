#include "client/tools/common/operand.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/checked.h"
#include "client/tools/common/table.h"
#include "formats/graph_file.h"
#include "formats/matrix_market.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/text.h"

json_t *load_json(const char *path) {
    blob file;
    td_error error;
    json_t *value = read_file(path, &file, &error) && td_decode_text(&file.bytes, &file.size, &error) == TD_OK
                        ? td_json_parse(file.bytes, &error)
                        : NULL;
    free(file.bytes);
    if (!value) die(EXIT_USAGE, "%s: %s", path, error.message);
    return value;
}

static int write_packed(void *buffer, const char *bytes, size_t size) {
    if (msgpack_sbuffer_write(buffer, bytes, size) != 0) must(NULL);
    return 0;
}

blob pack_json(json_t *value) {
    msgpack_sbuffer buffer = {0};
    td_json_pack(&(msgpack_packer){&buffer, write_packed}, value);
    write_packed(&buffer, "", 1);
    return (blob){buffer.data, buffer.size - 1};
}

td_tensor *tensor_from_json(json_t *value) {
    blob packed = pack_json(value);
    td_tensor *tensor = td_tensor_packed(packed.bytes, packed.size);
    free(packed.bytes);
    return tensor;
}

static operand from_array(const td_array *dense, void *memory) {
    td_tensor *tensor = td_tensor_dense(dense->dtype, dense->rank, dense->shape, dense->data);
    return (operand){dense->column_major ? td_tensor_column_major(tensor) : tensor, memory};
}

/* Takes over `value`. */
static operand from_json(json_t *value, const input_format *format) {
    bool is_bare = !json_is_object(value) && !json_is_null(value); /* null leaves out an optional input */
    if (is_bare && format->has_dtype)
        value = must(json_pack("{ssso}", "dtype", td_dtype_name(format->dtype), "values", value));
    json_t *outputs = json_object_get(value, "outputs"); /* as --json prints a result */
    td_tensor *tensor = tensor_from_json(json_array_size(outputs) == 1 ? json_array_get(outputs, 0) : value);
    json_decref(value);
    return (operand){tensor, .takes_format = is_bare};
}

static bool looks_like_json(const char *text) {
    text += strspn(text, " \t\r\n");
    return *text == '[' || *text == '{';
}

static bool parse_text(const char *text, size_t limit, const input_format *format, operand *result,
                       td_error *error) {
    if (looks_like_json(text)) {
        json_t *value = td_json_parse(text, error);
        if (value) *result = from_json(value, format);
        return value;
    }
    td_array table;
    const td_dtype *dtype = format->has_dtype ? &format->dtype : NULL;
    bool is_market = format->skip_rows == 0 && td_is_matrix_market(text);
    if (is_market ? td_matrix_market_parse(text, dtype, limit, &table, error) != TD_OK
                  : !parse_table(text, format, &table, error))
        return false;
    *result = from_array(&table, table.data);
    result->takes_format = true;
    return true;
}

/* Replaces an archive with one of its members. */
static bool unpack(blob *file, const char *member, size_t limit, td_error *error) {
    blob npy;
    if (!td_is_zip(file->bytes, file->size))
        return REFUSE(error, "this is no .npz archive, so it has no array %s",
                      td_quote(td_text_of(member ?: "")).text);
    if (td_npz_extract(file->bytes, file->size, member, limit, &npy.bytes, &npy.size, error) != TD_OK)
        return false;
    free(file->bytes);
    *file = npy;
    return true;
}

bool parse_operand(blob file, const char *member, size_t limit, const input_format *format, operand *result,
                   td_error *error) {
    bool is_archive = member || td_is_zip(file.bytes, file.size), parsed = false;
    td_array dense;
    if (!is_archive && !td_is_npy(file.bytes, file.size)) {
        parsed = td_decode_text(&file.bytes, &file.size, error) == TD_OK &&
                 parse_text(file.bytes, limit, format, result, error);
    } else if ((!is_archive || unpack(&file, member, limit, error)) &&
               td_npy_parse(file.bytes, file.size, &dense, error) == TD_OK) {
        *result = from_array(&dense, file.bytes);
        return true;
    }
    free(file.bytes);
    return parsed;
}

char *shared_name(const char *name) {
    char *shared;
    name += name[0] == '@';
    if (asprintf(&shared, "%s%s", name[0] == '/' ? "" : "/", name) < 0) must(NULL);
    return shared;
}

/* Splits FILE:NAME after the longest file that exists. The caller frees the file's path. */
static char *split_member(const char *word, const char **member) {
    char *path = must(strdup(word));
    *member = NULL;
    for (char *colon; access(path, F_OK) != 0 && (colon = strrchr(path, ':')); *colon = 0)
        *member = word + (colon - path) + 1;
    if (access(path, F_OK) == 0) return path;
    free(path);
    *member = NULL;
    return must(strdup(word));
}

operand load_operand(const char *word, const input_format *format) {
    if (word[0] == '@') {
        char *name = shared_name(word);
        td_tensor *tensor = td_tensor_resident(name);
        free(name);
        return (operand){tensor};
    }
    td_error error;
    json_t *literal = td_json_parse(word, &error);
    if (literal) return from_json(literal, format);
    if (looks_like_json(word) && access(word, F_OK) != 0)
        die(EXIT_USAGE, "the literal %s: %s", td_quote(td_text_of(word)).text, error.message);

    static bool input_is_read;
    bool is_input = strcmp(word, "-") == 0;
    if (is_input && input_is_read) die(EXIT_USAGE, "only one input can be -");
    input_is_read |= is_input;
    blob file;
    operand result;
    const char *member;
    char *path = split_member(word, &member);
    /* No message holds a larger tensor. */
    const bool is_parsed =
        read_file(path, &file, &error) && parse_operand(file, member, UINT32_MAX, format, &result, &error);
    const td_text source = is_input ? td_text_of("standard input") : (td_text){word, strlen(path)};
    free(path);
    if (!is_parsed)
        die(error.code == TD_OUT_OF_MEMORY ? EXIT_LOCAL : EXIT_USAGE, "%.*s: %s", (int)source.length,
            source.bytes, error.message);
    return result;
}

void free_operand(operand *input) {
    td_tensor_free(input->tensor);
    free(input->memory);
}

char *split_binding(const char *word, const char **rest) {
    const char *equals = strchr(word, '=');
    *rest = equals ? equals + 1 : word;
    return equals ? must(strndup(word, (size_t)(equals - word))) : NULL;
}

/* JSON, or a list without its brackets (2,3) or as Python writes a tuple, or else plain text. */
static json_t *parse_setting(const char *key, const char *text) {
    td_error error;
    json_t *value = td_json_parse(text, &error);
    if (value) return value;
    if (looks_like_json(text)) die(EXIT_USAGE, "the value of %s: %s", key, error.message);
    int length = (int)strlen(text), tuple = length >= 2 && text[0] == '(' && text[length - 1] == ')';
    length -= 2 * tuple;
    length -= length > 0 && text[tuple + length - 1] == ',';
    char *list;
    if (asprintf(&list, "[%.*s]", length, text + tuple) < 0) must(NULL);
    value = td_json_parse(list, &error);
    free(list);
    if (!value) value = json_string(text);
    if (!value) die(EXIT_USAGE, "the value of %s is not UTF-8", key);
    return value;
}

bool add_setting(json_t *config, const char *word) {
    size_t length = 0;
    while (isalnum((unsigned char)word[length]) || word[length] == '_') length++;
    if (length == 0 || word[length] != '=' || access(word, F_OK) == 0) return false;
    const char *text;
    char *key = split_binding(word, &text);
    if (json_object_get(config, key)) die(EXIT_USAGE, "%s is set twice", key);
    json_object_set_new(config, key, parse_setting(key, text));
    free(key);
    return true;
}

void apply_config(td_request *request, json_t *config) {
    const char *key;
    json_t *value;
    json_object_foreach(config, key, value) {
        blob packed = pack_json(value);
        td_config_packed(request, key, packed.bytes, packed.size);
        free(packed.bytes);
    }
}

json_t *load_graph(const char *path) {
    json_t *graph = load_json(path);
    td_error error;
    if (td_check_graph_file(graph, &error)) die(EXIT_USAGE, "%s: %s", path, error.message);
    return graph;
}

static void set_key(td_request *request, const char *key, json_t *value) {
    blob packed = pack_json(value);
    td_request_packed(request, key, packed.bytes, packed.size);
    free(packed.bytes);
}

void set_graph_nodes(td_request *request, json_t *graph) {
    set_key(request, "nodes", json_object_get(graph, "nodes"));
    set_key(request, "outputs", json_object_get(graph, "outputs"));
}

void bind_graph_section(td_request *request, json_t *graph, const char *section) {
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(graph, section), name, value) {
        td_tensor *tensor = tensor_from_json(value);
        td_request_bind(request, name, tensor);
        td_tensor_free(tensor);
    }
}

td_request *prepare_graph(const char *name, json_t *graph) {
    json_t *text = json_string(name);
    if (!text) die(EXIT_USAGE, "the name %s is not UTF-8", td_quote(td_text_of(name)).text);
    td_request *request = td_request_new("prepare");
    set_key(request, "name", text);
    json_decref(text);
    set_graph_nodes(request, graph);
    bind_graph_section(request, graph, "constants");
    return request;
}
