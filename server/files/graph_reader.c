#include "server/files/graph_reader.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "formats/graph_file.h"
#include "formats/text.h"
#include "server/files/errand.h"
#include "server/store/replay.h"
#include "server/store/store.h"

/* The caller frees the text, also after a failure. */
static td_status read_text(const char *path, char **text, td_error *error) {
    FILE *file = fopen(path, "re");
    if (!file) return td_fail(error, TD_NOT_FOUND, "%s", strerror(errno));
    struct stat status;
    *text = fstat(fileno(file), &status) == 0 ? malloc((size_t)status.st_size + 1) : NULL;
    size_t size = *text ? fread(*text, 1, (size_t)status.st_size, file) : 0;
    const int problem = !*text || ferror(file) ? errno : 0;
    fclose(file);
    if (!*text || problem) return td_fail(error, TD_NOT_FOUND, "%s", strerror(problem));
    (*text)[size] = 0;
    return td_decode_text(text, &size, error);
}

typedef struct {
    td_replay *replay;
    td_error *error;
    td_status status;
} message_sink;

static int feed(void *context, const char *bytes, size_t length) {
    message_sink *sink = context;
    if (!sink->status) sink->status = td_replay_feed(sink->replay, (td_text){bytes, length}, sink->error);
    return sink->status ? -1 : 0;
}

/* The file's `inputs` are examples for a run, as they are to `tensorctl prepare`. */
static td_status send_graph(json_t *graph, td_replay *replay, td_error *error) {
    TD_TRY(td_check_graph_file(graph, error));
    json_object_del(graph, "inputs");
    message_sink sink = {replay, error};
    msgpack_packer packer = {&sink, feed};
    td_begin_replayable(&packer, "prepare");
    td_json_pack(&packer, graph);
    return sink.status;
}

static td_status read_message(const char *path, td_replay *replay, td_error *error) {
    char *text = NULL;
    json_t *graph = read_text(path, &text, error) ? NULL : td_json_parse(text, error);
    free(text);
    const td_status status = graph ? send_graph(graph, replay, error) : error->code;
    json_decref(graph);
    return status ?: td_replay_read(replay, error);
}

typedef struct {
    td_operand *operand;
    bool is_found, is_bound;
} constant_lookup;

static void look_up(void *argument) {
    constant_lookup *lookup = argument;
    td_operand *operand = lookup->operand;
    const td_binding *binding = td_name_is_shared(operand->name) ? td_store_find(NULL, operand->name) : NULL;
    lookup->is_found = binding && !binding->prepared;
    lookup->is_bound = lookup->is_found && !binding->writer;
    if (!lookup->is_bound) return;
    td_tensor_retain(&binding->tensor);
    const td_layout layout = binding->tensor.layout;
    int64_t *numbers = (int64_t *)operand->tensor.layout.shape;
    memcpy(numbers, layout.shape, 2 * (size_t)layout.rank * sizeof *numbers);
    operand->tensor = binding->tensor;
    operand->tensor.layout.shape = numbers;
}

static td_status bind_constant(td_operand *operand, td_arena *arena, td_error *error) {
    TD_ALLOCATE(operand->tensor.layout.shape, 2 * TD_MAX_RANK, arena, error);
    constant_lookup lookup = {operand};
    while (td_on_loop(look_up, &lookup), lookup.is_found && !lookup.is_bound)
        uv_sleep(1); /* it is being updated */
    if (lookup.is_found) return TD_OK;
    return td_fail(error, TD_NOT_FOUND, "there is no shared tensor %s for the constant %s",
                   td_quote(operand->name).text, td_quote(operand->label).text);
}

static td_status prepare(const char *path, td_replay *replay, td_job *job, td_prepared **prepared) {
    TD_TRY(read_message(path, replay, job->error));
    td_operands *operands = &replay->message.operands;
    for (td_operand *operand = operands->items; operand < operands->items + operands->count; operand++)
        if (operand->is_constant && operand->origin == TD_FROM_REF)
            TD_TRY(bind_constant(operand, operands->arena, job->error));
    return td_replay_prepare(replay, job, prepared);
}

td_status td_prepare_graph_file(const char *path, td_job *job, td_prepared **prepared) {
    td_replay replay = {0};
    const td_status status = prepare(path, &replay, job, prepared);
    td_replay_clear(&replay);
    return status;
}
