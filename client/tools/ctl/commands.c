#include <stdlib.h>

#include "base/checked.h"
#include "client/tools/common/model.h"
#include "client/tools/common/operand.h"
#include "client/tools/ctl/ctl.h"
#include "client/tools/ctl/describe.h"

/* The inputs of the request, whose data has to outlive the call. */
typedef struct {
    const invocation *invocation;
    operand *items;
    size_t count;
    model_files model;
} inputs;

static const td_tensor *load(inputs *loaded, const char *word) {
    loaded->items[loaded->count] = load_operand(word, &loaded->invocation->common.format);
    return loaded->items[loaded->count++].tensor;
}

static td_request *op_request(const invocation *self, inputs *loaded) {
    td_request *request = td_request_new(self->command);
    json_t *config = must(json_object());
    for (size_t i = 0; i < self->word_count; i++)
        if (!add_setting(config, self->words[i])) td_request_input(request, load(loaded, self->words[i]));
    apply_config(request, config);
    json_decref(config);
    return request;
}

static void bind_words(const invocation *self, size_t first, inputs *loaded, td_request *request) {
    for (size_t i = first; i < self->word_count; i++) {
        const char *word;
        char *name = split_binding(self->words[i], &word);
        if (!name) die(EXIT_USAGE, "a graph's input needs its name, as in x=%s", word);
        td_request_bind(request, name, load(loaded, word));
        free(name);
    }
}

static td_request *with_shared_name(td_request *(*make)(const char *), const char *word) {
    char *name = shared_name(word);
    td_request *request = make(name);
    free(name);
    return request;
}

static td_request *run_request(const invocation *self, inputs *loaded) {
    td_request *request;
    if (self->words[0][0] == '@') {
        request = with_shared_name(td_request_run_prepared, self->words[0]);
    } else {
        json_t *graph = load_graph(self->words[0]);
        request = td_request_new("run");
        set_graph_nodes(request, graph);
        bind_graph_section(request, graph, "constants");
        bind_graph_section(request, graph, "inputs");
        json_decref(graph);
    }
    bind_words(self, 1, loaded, request);
    return request;
}

static td_request *prepare_request(const invocation *self, inputs *loaded) {
    char *name = shared_name(self->words[0]);
    json_t *graph = load_graph(self->words[1]);
    td_request *request = prepare_graph(name, graph);
    json_decref(graph);
    free(name);
    bind_words(self, 2, loaded, request);
    return request;
}

static td_request *load_request(const invocation *self, inputs *loaded) {
    char *name = shared_name(self->words[0]);
    td_request *request = load_model(name, self->words[1], &loaded->model);
    free(name);
    return request;
}

static td_request *put_request(const invocation *self, inputs *loaded) {
    char *name = shared_name(self->words[0]);
    td_request *request = td_request_put(name, load(loaded, self->words[1]));
    free(name);
    if (self->ttl_ms) td_request_put_ttl(request, self->ttl_ms);
    return self->pack ? td_request_put_pack(request) : request;
}

static td_request *ops_request(const invocation *self, inputs *loaded) {
    (void)loaded;
    return td_request_ops(self->word_count ? self->words[0] : NULL);
}

static void show_ops(const invocation *self, const td_value *result) {
    describe_ops(result, self->word_count > 0);
}

static void show_list(const invocation *self, const td_value *result) {
    (void)self;
    describe_list(result);
}

static void show_signature(const invocation *self, const td_value *result) {
    (void)self;
    describe_signature(result);
}

static void show_value(const invocation *self, const td_value *result) {
    (void)self;
    describe_value(result);
}

typedef struct {
    const char *name, *arguments;
    size_t fewest, most;
    void (*show)(const invocation *, const td_value *); /* NULL: the result is tensors */
    td_request *(*build)(const invocation *, inputs *);
    td_request *(*build_from_name)(const char *); /* with neither, the body is empty */
} command;

static const command commands[] = {
    {"ping", "", 0, 0, show_value},
    {"info", "", 0, 0, show_value},
    {"stats", "", 0, 0, show_value},
    {"ops", "[NAME]", 0, 1, show_ops, ops_request},
    {"list", "[PREFIX]", 0, 1, show_list, .build_from_name = td_request_list},
    {"put", "NAME INPUT", 2, 2, show_value, put_request},
    {"get", "NAME", 1, 1, .build_from_name = td_request_get},
    {"drop", "NAME", 1, 1, show_value, .build_from_name = td_request_drop},
    {"run", "GRAPH [NAME=INPUT...]", 1, SIZE_MAX, .build = run_request},
    {"prepare", "NAME GRAPH [NAME=INPUT...]", 2, SIZE_MAX, show_value, prepare_request},
    {"load", "NAME MODEL.onnx", 2, 2, show_signature, load_request},
    {"describe", "NAME", 1, 1, show_signature, .build_from_name = td_request_describe},
};

static command find_command(const char *name) {
    for (size_t i = 0; i < TD_COUNT_OF(commands); i++)
        if (strcmp(commands[i].name, name) == 0) return commands[i];
    return (command){name, "", 0, SIZE_MAX, .build = op_request};
}

static void check_usage(const invocation *self, const command *chosen) {
    if (self->word_count < chosen->fewest || self->word_count > chosen->most)
        die(EXIT_USAGE, "usage: tensorctl %s %s", chosen->name, chosen->arguments);
    if (chosen->show && (self->output_count || self->column_major))
        die(EXIT_USAGE, "%s returns no tensor, so -o and --column-major do not apply", chosen->name);
    if (chosen->build != put_request && (self->ttl_ms || self->pack))
        die(EXIT_USAGE, "--ttl-ms and --pack are for put");
    if (chosen->build != run_request && self->profile) die(EXIT_USAGE, "--profile is for run");
    if (chosen->build != prepare_request && chosen->build != load_request && self->batch)
        die(EXIT_USAGE, "--batch is for prepare and load");
    bool computes = chosen->build == op_request || chosen->build == run_request;
    if (!computes && (self->common.timing || self->common.deadline_ms))
        die(EXIT_USAGE, "--timing and --deadline-ms are for ops and graphs");
}

static void check_dtype_is_used(const inputs *loaded) {
    bool used = false;
    for (size_t i = 0; i < loaded->count; i++) used |= loaded->items[i].takes_format;
    if (loaded->invocation->common.format.has_dtype && !used)
        die(EXIT_USAGE, "--dtype applies to tables, Matrix Market files and literals, and there is none "
                        "here; an op's own setting is "
                        "written dtype=NAME, and the op convert changes a tensor's dtype");
}

static td_request *build_request(const invocation *self, const command *chosen, inputs *loaded) {
    if (chosen->build) return chosen->build(self, loaded);
    if (chosen->build_from_name)
        return with_shared_name(chosen->build_from_name, self->word_count ? self->words[0] : "");
    return td_request_new(chosen->name);
}

void run_command(const invocation *self) {
    command chosen = find_command(self->command);
    check_usage(self, &chosen);
    inputs loaded = {self, must(calloc(self->word_count + 1, sizeof(operand)))};
    td_request *request = build_request(self, &chosen, &loaded);
    check_dtype_is_used(&loaded);
    if (self->common.timing) td_request_timing(request);
    if (self->batch) td_request_batch(request, self->batch);
    if (self->profile) td_request_profile(request);
    if (self->common.deadline_ms) td_request_deadline(request, self->common.deadline_ms);
    route_outputs(self, request);

    td_reply *reply = call_daemon(self, request);
    for (size_t i = 0; i < loaded.count; i++) free_operand(&loaded.items[i]);
    free(loaded.items);
    free_model_files(&loaded.model);
    if (!chosen.show)
        deliver_outputs(self, reply);
    else if (self->common.json)
        print_json_line(td_reply_result(reply));
    else
        chosen.show(self, td_reply_result(reply));
    td_reply_free(reply);
}
