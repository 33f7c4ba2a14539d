#include "client/tools/bench/job.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/checked.h"
#include "base/scalar.h"
#include "client/tools/common/model.h"
#include "formats/array.h"

job job_new(input_format format) {
    return (job){.weight = 1,
                 .format = format,
                 .shapes = must(json_array()),
                 .words = must(json_array()),
                 .config = must(json_object())};
}

void job_free(job *self) {
    for (size_t i = 0; i < self->input_count; i++) {
        free_operand(&self->inputs[i]);
        free(self->input_names[i]);
    }
    free(self->model_name);
    free(self->inputs);
    free(self->input_names);
    json_decref(self->shapes);
    json_decref(self->words);
    json_decref(self->config);
    json_decref(self->graph);
    td_reply_free(self->first_reply);
}

/* 16, 1024,1024, 1024x1024 or [8,8]; nothing is rank 0. */
static td_array parse_shape(const char *text) {
    td_array result = {0};
    const char *at = text + (text[0] == '[');
    while (*at && *at != ']') {
        char *end;
        errno = 0;
        int64_t extent = strtoll(at, &end, 10);
        if (!isdigit((unsigned char)*at) || errno || result.rank == TD_MAX_RANK)
            die(EXIT_USAGE, "%s is not a shape such as 16 or 1024,1024", td_quote(td_text_of(text)).text);
        result.shape[result.rank++] = extent;
        at = end + (*end == ',' || *end == 'x');
        at += strspn(at, " ");
    }
    return result;
}

static double next_fraction(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(*state >> 11) * 0x1p-53;
}

/* In place of a bound. A model's integers may be ids, a mask or a length, and 1 is valid as each. */
enum { ALL_ONES = -1 };

/* Values that suit most ops: floats in (0, 1], integers from 1 to 9, and indices below `index_bound`. */
static td_scalar random_value(td_dtype dtype, int64_t index_bound, uint64_t *state) {
    double fraction = next_fraction(state);
    if (index_bound == ALL_ONES)
        return (td_scalar){dtype == TD_BOOL ? TD_SCALAR_BOOL : TD_SCALAR_NATURAL, .natural = 1};
    if (index_bound)
        return (td_scalar){TD_SCALAR_NATURAL, .natural = (uint64_t)(fraction * (double)index_bound)};
    if (dtype == TD_BOOL) return (td_scalar){TD_SCALAR_BOOL, .natural = fraction < 0.5};
    if (td_dtype_in(dtype, TD_SET_INT))
        return (td_scalar){TD_SCALAR_NATURAL, .natural = 1 + (uint64_t)(9 * fraction)};
    return (td_scalar){TD_SCALAR_COMPLEX, .real = 1 - fraction,
                       td_dtype_in(dtype, TD_SET_COMPLEX) ? next_fraction(state) : 0};
}

static operand generate(td_array dense, td_dtype dtype, int64_t index_bound, uint64_t seed) {
    int64_t size, step = (int64_t)td_element_size(dtype);
    if (!td_dense_bytes((size_t)step, dense.rank, dense.shape, &size) || size > UINT32_MAX)
        die(EXIT_USAGE, "a %s input of shape %s takes 4 GiB or more", td_dtype_name(dtype),
            td_list_text(dense.rank, dense.shape).text);
    char *data = must(malloc((size_t)size + 1));
    for (int64_t at = 0; at < size; at += step)
        td_scalar_store(random_value(dtype, index_bound, &seed), dtype, data + at);
    return (operand){td_tensor_dense(dtype, dense.rank, dense.shape, data), data};
}

/* Indices fit the first input along the axis that is set, or else along every axis. */
static int64_t index_bound(const job *self) {
    const td_tensor *first = self->input_count ? self->inputs[0].tensor : NULL;
    const json_t *given = json_object_get(self->config, "axis");
    int64_t rank = td_tensor_rank(first), axis = json_integer_value(given), bound = INT64_MAX;
    for (int i = 0; i < rank; i++)
        if (!given || i == axis || i - rank == axis) bound = td_min(bound, td_tensor_shape(first)[i]);
    return bound == INT64_MAX ? 1 : td_max(bound, 1);
}

static void add_input(job *self, char *name, operand input) {
    self->inputs = must(reallocarray(self->inputs, self->input_count + 1, sizeof *self->inputs));
    self->input_names =
        must(reallocarray(self->input_names, self->input_count + 1, sizeof *self->input_names));
    self->inputs[self->input_count] = input;
    self->input_names[self->input_count++] = name;
}

/* `wanted` if the input takes it, or else the last dtype that it does take. */
static td_dtype accepted_dtype(const td_value *dtypes, td_dtype wanted) {
    td_dtype dtype = wanted;
    for (size_t i = 0; i < td_value_length(dtypes); i++)
        if (td_dtype_parse(td_value_text(td_value_at(dtypes, i)), &dtype) && dtype == wanted) break;
    return dtype;
}

/* `input` is its description in the op's row, or NULL. */
static void add_generated(job *self, char *name, const char *shape, const td_value *input) {
    const char *role = td_value_text(td_value_get(input, "role"));
    td_dtype dtype = accepted_dtype(td_value_get(input, "dtypes"),
                                    self->format.has_dtype ? self->format.dtype : TD_FLOAT32);
    bool is_index = role && strcmp(role, "index") == 0, is_predicate = role && strcmp(role, "predicate") == 0;
    if (is_index || is_predicate) dtype = is_index ? TD_INT64 : TD_BOOL;
    add_input(self, name,
              generate(parse_shape(shape), dtype, is_index ? index_bound(self) : 0, self->input_count + 1));
}

static char *graph_input_name(const char *word, const char **rest) {
    char *name = split_binding(word, rest);
    if (!name) die(EXIT_USAGE, "a graph's input needs its name, as in x=%s", word);
    return name;
}

static void load_named_inputs(job *self) {
    size_t i;
    json_t *word;
    const char *rest;
    json_array_foreach(self->words, i, word) {
        char *name = graph_input_name(json_string_value(word), &rest);
        add_input(self, name, load_operand(rest, &self->format));
    }
}

static void load_graph_inputs(job *self) {
    size_t i;
    json_t *word;
    const char *rest;
    self->graph = load_graph(self->graph_path);
    json_array_foreach(self->shapes, i, word) {
        char *name = graph_input_name(json_string_value(word), &rest);
        add_generated(self, name, rest, NULL);
    }
    load_named_inputs(self);
}

/* ---- Models ---- */

static td_reply *open_model(job *self, td_client *client) {
    if (self->model[0] == '@') {
        self->model_name = shared_name(self->model);
        return must_succeed(td_client_call(client, td_request_describe(self->model_name)));
    }
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) < 0 ||
        asprintf(&self->model_name, "/tensord-bench-%jx", (uintmax_t)unique) < 0)
        die(EXIT_LOCAL, "cannot make up a name: %s", strerror(errno));
    model_files files = {0};
    td_request *request = load_model(self->model_name, self->model, &files);
    td_reply *reply = td_client_call(client, self->batch ? td_request_batch(request, self->batch) : request);
    free_model_files(&files);
    self->owns_model = td_reply_status(reply) == TD_OK;
    return must_succeed(reply);
}

static const td_value *find_port(const td_value *ports, const char *name) {
    for (size_t i = 0; i < td_value_length(ports); i++) {
        const char *own = td_value_text(td_value_get(td_value_at(ports, i), "name"));
        if (own && strcmp(own, name) == 0) return td_value_at(ports, i);
    }
    return NULL;
}

static void add_model_input(job *self, char *name, td_array shape, const td_value *port) {
    td_dtype dtype = self->format.has_dtype ? self->format.dtype : TD_FLOAT32;
    const char *declared = td_value_text(td_value_get(port, "dtype"));
    if (declared) td_dtype_parse(declared, &dtype);
    const bool is_exact = dtype == TD_BOOL || td_dtype_in(dtype, TD_SET_INT);
    add_input(self, name, generate(shape, dtype, is_exact ? ALL_ONES : 0, self->input_count + 1));
}

/* A free extent is that of a given input which has its name, or else 1. */
static int64_t choose_extent(const job *self, const td_value *ports, const td_value *extent) {
    if (td_value_kind_of(extent) == TD_VALUE_INT) return td_value_int(extent);
    for (size_t i = 0; td_value_text(extent) && i < self->input_count; i++) {
        const td_value *shape = td_value_get(find_port(ports, self->input_names[i]), "shape");
        for (int axis = 0; axis < td_tensor_rank(self->inputs[i].tensor); axis++) {
            const char *name = td_value_text(td_value_at(shape, (size_t)axis));
            if (name && strcmp(name, td_value_text(extent)) == 0)
                return td_tensor_shape(self->inputs[i].tensor)[axis];
        }
    }
    return 1;
}

static void make_up_input(job *self, const td_value *ports, const td_value *port) {
    const char *name = td_value_text(td_value_get(port, "name")) ?: "";
    const td_value *declared = td_value_get(port, "shape");
    for (size_t i = 0; i < self->input_count; i++)
        if (strcmp(self->input_names[i], name) == 0) return;
    if (td_value_kind_of(declared) != TD_VALUE_LIST || td_value_length(declared) > TD_MAX_RANK)
        die(EXIT_USAGE, "the input %s declares no shape: give --shape NAME=SHAPE",
            td_quote(td_text_of(name)).text);
    td_array shape = {.rank = (int)td_value_length(declared)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.shape[axis] = choose_extent(self, ports, td_value_at(declared, (size_t)axis));
    add_model_input(self, must(strdup(name)), shape, port);
}

static void load_model_inputs(job *self, const td_value *ports) {
    size_t i;
    json_t *word;
    const char *rest;
    json_array_foreach(self->shapes, i, word) {
        char *name = graph_input_name(json_string_value(word), &rest);
        add_model_input(self, name, parse_shape(rest), find_port(ports, name));
    }
    load_named_inputs(self);
    for (i = 0; i < td_value_length(ports); i++) make_up_input(self, ports, td_value_at(ports, i));
}

/* ---- Ops ---- */

/* Generated inputs come first. A lone shape serves every required input that is not given otherwise. */
static void load_op_inputs(job *self, const td_value *described) {
    size_t i, count = json_array_size(self->shapes), required = 0;
    json_t *word, *given = must(json_array());
    json_array_foreach(self->words, i, word) {
        if (!add_setting(self->config, json_string_value(word))) json_array_append(given, word);
    }
    for (i = 0; i < td_value_length(described); i++)
        required += !td_value_bool(td_value_get(td_value_at(described, i), "optional"));
    bool lone = count == 1;
    if (lone && required > 1 + json_array_size(given)) count = required - json_array_size(given);
    if (count + json_array_size(given) < required)
        die(EXIT_USAGE, "%s needs %zu input%s: give --shape, or files", self->op, required,
            required == 1 ? "" : "s");
    for (i = 0; i < count; i++)
        add_generated(self, NULL, json_string_value(json_array_get(self->shapes, lone ? 0 : i)),
                      td_value_at(described, i));
    json_array_foreach(given, i, word)
        add_input(self, NULL, load_operand(json_string_value(word), &self->format));
    json_decref(given);
}

size_t job_load(job *self, td_client *client) {
    if (!self->op && json_object_size(self->config)) die(EXIT_USAGE, "a graph has no config of its own");
    if (self->model) {
        td_reply *signature = open_model(self, client);
        load_model_inputs(self, td_value_get(td_reply_result(signature), "inputs"));
        td_reply_free(signature);
        return 1;
    }
    if (self->graph_path) {
        load_graph_inputs(self);
        return 0;
    }
    /* A method such as ping has no row; a mistyped op is reported by the trial call. */
    td_reply *reply = td_client_call(client, td_request_ops(self->op));
    load_op_inputs(self, td_value_get(td_value_at(td_value_get(td_reply_result(reply), "ops"), 0), "inputs"));
    td_reply_free(reply);
    return 1;
}
