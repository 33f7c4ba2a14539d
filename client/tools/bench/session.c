#include "client/tools/bench/session.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/checked.h"

enum { SHM_ALIGNMENT = 64 };

typedef struct {
    char text[64];
} private_name;

static private_name name_of(const char *kind, size_t job_index, size_t index) {
    private_name name;
    snprintf(name.text, sizeof name.text, "%s-%zu-%zu", kind, job_index, index);
    return name;
}

static td_reply *setup_call(session *self, bench_connection *line, td_request *request) {
    self->setup_requests++;
    return td_client_call(line->client, request);
}

static void set_up(session *self, bench_connection *line, td_request *request) {
    td_reply_free(must_succeed(setup_call(self, line, request)));
}

static td_request *bare_request(const job *kind, size_t index) {
    td_request *request = kind->op
                              ? td_request_new(kind->op)
                              : td_request_run_prepared(kind->model_name ?: name_of("graph", index, 0).text);
    if (kind->graph) bind_graph_section(request, kind->graph, "inputs");
    apply_config(request, kind->config);
    return request;
}

static void give_input(td_request *request, const char *name, const td_tensor *tensor) {
    if (name)
        td_request_bind(request, name, tensor);
    else
        td_request_input(request, tensor);
}

/* The trial call shows a mistake before the load starts, and tells the outputs' number, sizes and values. */
static void try_job(session *self, size_t index) {
    job *kind = &self->jobs[index];
    td_request *request = bare_request(kind, index);
    for (size_t i = 0; i < kind->input_count; i++)
        give_input(request, kind->input_names[i], kind->inputs[i].tensor);
    td_reply *reply = setup_call(self, self->connections, request);
    if (self->keep_going && td_reply_status(reply) != TD_OK)
        td_reply_free(reply);
    else
        kind->first_reply = must_succeed(reply);
}

static size_t output_count(const job *kind) {
    return kind->first_reply ? td_reply_output_count(kind->first_reply) : 0;
}
static size_t shared_size(const td_tensor *tensor) {
    return td_size_align(td_tensor_size(tensor), SHM_ALIGNMENT);
}

static void attach_shm(session *self, bench_connection *line) {
    size_t size = SHM_ALIGNMENT;
    for (const job *kind = self->jobs; kind < self->jobs + self->job_count; kind++) {
        for (size_t i = 0; i < kind->input_count; i++) size += shared_size(kind->inputs[i].tensor);
        for (size_t i = 0; i < output_count(kind); i++)
            size += shared_size(td_reply_output(kind->first_reply, i));
    }
    line->shm = td_shm_new(self->shm_folder, size, 0660);
    if (!line->shm) die(EXIT_LOCAL, "cannot make shared memory in %s: %s", self->shm_folder, strerror(errno));
    set_up(self, line, td_request_shm_attach(td_shm_name(line->shm)));
}

/* Moves an input to where the options want it. NULL if it travels with each request. */
static td_tensor *place_input(session *self, bench_connection *line, const td_tensor *input,
                              private_name name, size_t *offset) {
    if (!td_tensor_data(input)) return NULL;
    if (self->resident) {
        set_up(self, line, td_request_put(name.text, input));
        return td_tensor_resident(name.text);
    }
    if (!line->shm) return NULL;
    memcpy((char *)td_shm_data(line->shm) + *offset, td_tensor_data(input), td_tensor_size(input));
    td_tensor *shared = td_tensor_shared(td_tensor_dtype(input), td_tensor_rank(input),
                                         td_tensor_shape(input), td_shm_name(line->shm), *offset);
    *offset += shared_size(input);
    return td_tensor_is_column_major(input) ? td_tensor_column_major(shared) : shared;
}

static td_request *load_request(session *self, bench_connection *line, size_t index, size_t *offset) {
    const job *kind = &self->jobs[index];
    td_request *request = bare_request(kind, index);
    for (size_t i = 0; i < kind->input_count; i++) {
        td_tensor *placed =
            place_input(self, line, kind->inputs[i].tensor, name_of("input", index, i), offset);
        give_input(request, kind->input_names[i], placed ? placed : kind->inputs[i].tensor);
        td_tensor_free(placed);
    }
    for (size_t i = 0; i < output_count(kind); i++) {
        if (self->store) {
            td_request_store(request, name_of("output", index, i).text);
        } else if (line->shm) {
            td_request_into(request, td_shm_name(line->shm), *offset);
            *offset += shared_size(td_reply_output(kind->first_reply, i));
        }
    }
    if (self->common.timing) td_request_timing(request);
    return self->common.deadline_ms ? td_request_deadline(request, self->common.deadline_ms) : request;
}

static void open_connection(session *self, bench_connection *line) {
    line->client = connect_client(&self->common);
    self->setup_requests += td_client_bytes_sent(line->client) > 0; /* the token */
    bool is_first = line == self->connections;
    for (size_t i = 0; i < self->job_count; i++) {
        job *kind = &self->jobs[i];
        if (is_first) self->setup_requests += job_load(kind, line->client);
        if (kind->graph) set_up(self, line, prepare_graph(name_of("graph", i, 0).text, kind->graph));
        if (is_first) try_job(self, i);
    }
    if (self->shm_folder) attach_shm(self, line);
    line->requests = must(calloc(self->job_count + 1, sizeof(td_request *)));
    for (size_t i = 0, offset = 0; i < self->job_count; i++)
        line->requests[i] = load_request(self, line, i, &offset);
}

void session_open(session *self) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    self->connections = must(calloc(self->connection_count, sizeof *self->connections));
    for (size_t i = 0; i < self->connection_count; i++) open_connection(self, &self->connections[i]);
}

void session_drop_models(session *self) {
    for (job *kind = self->jobs; kind < self->jobs + self->job_count; kind++) {
        if (kind->owns_model)
            td_reply_free(td_client_call(self->connections->client, td_request_drop(kind->model_name)));
        kind->owns_model = false;
    }
}

void session_close(session *self) {
    session_drop_models(self);
    for (size_t i = 0; self->connections && i < self->connection_count; i++) {
        bench_connection *line = &self->connections[i];
        td_client_free(line->client);
        for (size_t j = 0; line->requests && j < self->job_count; j++) td_request_free(line->requests[j]);
        free(line->requests);
        td_shm_free(line->shm);
    }
    free(self->connections);
    self->connections = NULL;
    while (self->job_count > 0) job_free(&self->jobs[--self->job_count]);
}
