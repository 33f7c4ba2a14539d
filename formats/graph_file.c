#include "formats/graph_file.h"

#include "base/checked.h"

static td_status check_key(const char *key, const json_t *value, td_error *error) {
    static const char *const keys[] = {"nodes", "outputs", "inputs", "constants"};
    td_nearest nearest = {td_text_of(key)};
    for (size_t i = 0; i < TD_COUNT_OF(keys); i++) td_nearest_offer(&nearest, keys[i]);
    if (strcmp(key, nearest.best) != 0)
        return td_fail(error, TD_INVALID_REQUEST, "a graph has no key %s; the nearest is \"%s\"",
                       td_quote(nearest.typed).text, nearest.best);
    bool names_tensors = strcmp(key, "inputs") == 0 || strcmp(key, "constants") == 0;
    if (!names_tensors || json_is_object(value) || json_is_null(value)) return TD_OK;
    return td_fail(error, TD_INVALID_REQUEST, "\"%s\" must be an object from names to tensors", key);
}

td_status td_check_graph_file(json_t *graph, td_error *error) {
    const char *key;
    json_t *value;
    json_object_foreach(graph, key, value) TD_TRY(check_key(key, value, error));
    if (!json_object_get(graph, "nodes") || !json_object_get(graph, "outputs"))
        return td_fail(error, TD_INVALID_REQUEST, "a graph is an object with \"nodes\" and \"outputs\"");
    json_object_foreach(json_object_get(graph, "constants"), key, value) {
        if (json_object_get(json_object_get(graph, "inputs"), key))
            return td_fail(error, TD_INVALID_REQUEST, "%s is both an input and a constant",
                           td_quote(td_text_of(key)).text);
    }
    return TD_OK;
}
