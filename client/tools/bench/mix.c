/* A weighted mix: [{"weight": 9, "op": "add", "shapes": [[16]]}, {"graph": "g.json", "inputs": ["x=x.npy"]}]
 */
#include <stdlib.h>

#include "client/tools/bench/job.h"

/* Returns what is wrong, or NULL. */
static const char *read_words(json_t *list, bool lists_too, json_t *words) {
    size_t i;
    json_t *item;
    json_array_foreach(list, i, item) {
        char *text = lists_too && json_is_array(item) ? must(json_dumps(item, JSON_COMPACT)) : NULL;
        if (!text && !json_is_string(item))
            return "each of its shapes is a list or a string, and each input a string";
        json_array_append_new(words, text ? json_string(text) : json_incref(item));
        free(text);
    }
    return !list || json_is_array(list) ? NULL : "its shapes and its inputs must be lists";
}

static const char *read_entry(json_t *entry, job *result, json_error_t *problem) {
    json_t *shapes = NULL, *inputs = NULL, *config = NULL;
    const char *dtype = NULL;
    if (json_unpack_ex(entry, problem, JSON_STRICT, "{s?F s?s s?s s?s s?s s?o s?o s?o}", "weight",
                       &result->weight, "op", &result->op, "graph", &result->graph_path, "model",
                       &result->model, "dtype", &dtype, "shapes", &shapes, "inputs", &inputs, "config",
                       &config) != 0)
        return problem->text;
    if (!!result->op + !!result->graph_path + !!result->model != 1)
        return "it needs one of \"op\", \"graph\" and \"model\"";
    if (!(result->weight > 0 && result->weight <= 1e9)) return "its weight must be above 0, and at most 1e9";
    if (config && json_object_update(result->config, config) != 0) return "its config must be an object";
    if (dtype) {
        result->format.dtype = dtype_option(dtype);
        result->format.has_dtype = true;
    }
    const char *mistake = read_words(shapes, true, result->shapes);
    return mistake ? mistake : read_words(inputs, false, result->words);
}

size_t load_mix(const char *path, input_format format, job jobs[MOST_JOBS], json_t **document) {
    *document = load_json(path);
    size_t count = json_array_size(*document);
    if (count == 0 || count > MOST_JOBS)
        die(EXIT_USAGE, "%s: a mix is a list of 1 to %d objects", path, MOST_JOBS);
    for (size_t i = 0; i < count; i++) {
        json_error_t problem;
        jobs[i] = job_new(format);
        const char *mistake = read_entry(json_array_get(*document, i), &jobs[i], &problem);
        if (mistake) die(EXIT_USAGE, "%s: entry %zu: %s", path, i + 1, mistake);
    }
    return count;
}
