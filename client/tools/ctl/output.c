#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checked.h"
#include "client/tools/common/operand.h"
#include "client/tools/ctl/ctl.h"
#include "client/tools/ctl/describe.h"
#include "client/tools/ctl/profile.h"
#include "formats/npy.h"

static bool is_stream(const char *output) { return strcmp(output, "-") == 0; }
static bool is_file(const char *output) { return output[0] != '@' && !is_stream(output); }

static _Noreturn void cannot_write(const char *path, int problem) {
    die(EXIT_LOCAL, "cannot write %s: %s", path, strerror(problem));
}

/* Before the call, so that no long computation ends in a mistake that was there to see. */
static void check_file(const char *path) {
    static const char *const other_formats[] = {".csv", ".tsv", ".txt", ".json", ".npz", ".mtx"};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < TD_COUNT_OF(other_formats); i++)
        if (strcasecmp(extension, other_formats[i]) == 0)
            die(EXIT_USAGE, "-o writes .npy, not %s; for text, redirect what --json or --full prints",
                extension);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode)) cannot_write(path, EISDIR);
    char *copy = must(strdup(path));
    int problem = access(exists ? path : dirname(copy), W_OK) == 0 ? 0 : errno;
    free(copy);
    if (problem) cannot_write(path, problem);
}

void route_outputs(const invocation *self, td_request *request) {
    bool stores = false;
    for (size_t i = 0; i < self->output_count; i++) {
        const char *output = self->outputs[i];
        stores |= output[0] == '@';
        if (is_file(output)) check_file(output);
        if (is_stream(output) && (isatty(STDOUT_FILENO) || self->common.json))
            die(EXIT_USAGE, "-o - writes binary data, which suits neither a terminal nor --json");
        for (size_t j = 0; j < i; j++)
            if (is_file(output) && strcmp(output, self->outputs[j]) == 0 && strcmp(output, "/dev/null") != 0)
                die(EXIT_USAGE, "%s is given for two outputs", output);
    }
    for (size_t i = 0; stores && i < self->output_count; i++) {
        char *name = self->outputs[i][0] == '@' ? shared_name(self->outputs[i]) : NULL;
        td_request_store(request, name);
        free(name);
    }
    if (self->column_major) td_request_column_major(request);
}

static void write_npy(FILE *stream, const td_tensor *tensor) {
    td_array array = {td_tensor_dtype(tensor), td_tensor_rank(tensor),
                      .column_major = td_tensor_is_column_major(tensor),
                      .data = (char *)td_tensor_data(tensor)};
    memcpy(array.shape, td_tensor_shape(tensor), (size_t)array.rank * sizeof *array.shape);
    td_npy_write(stream, &array);
}

/* A file written beside its target. A device or a pipe is written directly, and has no `path`. */
typedef struct {
    char *path, *target;
} draft;

static FILE *open_draft(const char *output, draft *file) {
    struct stat status;
    bool exists = stat(output, &status) == 0;
    if (exists && !S_ISREG(status.st_mode)) return fopen(output, "wb");
    file->target = exists ? realpath(output, NULL) : strdup(output);
    char *path;
    if (!file->target || asprintf(&path, "%s.XXXXXX", file->target) < 0) return NULL;
    int descriptor = mkstemp(path);
    if (descriptor < 0) {
        free(path);
        return NULL;
    }
    file->path = path;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(descriptor, exists ? status.st_mode & 0777 : 0666 & ~mask); /* not every file system has modes */
    return fdopen(descriptor, "wb");
}

/* Returns an errno. */
static int write_draft(const char *output, const td_tensor *tensor, draft *file) {
    FILE *stream = open_draft(output, file);
    if (!stream) return errno;
    write_npy(stream, tensor);
    int problem = ferror(stream) ? errno : 0;
    return fclose(stream) == 0 ? problem : errno;
}

static void write_files(const invocation *self, const td_reply *reply) {
    draft *drafts = must(calloc(self->output_count, sizeof *drafts));
    int problem = 0;
    const char *culprit = NULL;
    for (size_t i = 0; i < self->output_count && !problem; i++)
        if (is_file(self->outputs[i]))
            problem = write_draft(culprit = self->outputs[i], td_reply_output(reply, i), &drafts[i]);
    for (size_t i = 0; i < self->output_count; i++) {
        if (drafts[i].path && !problem && rename(drafts[i].path, drafts[i].target) != 0) {
            problem = errno;
            culprit = self->outputs[i];
        }
        if (drafts[i].path && problem) unlink(drafts[i].path);
        free(drafts[i].path);
        free(drafts[i].target);
    }
    free(drafts);
    if (problem) cannot_write(culprit, problem);
}

static void save_outputs(const invocation *self, const td_reply *reply) {
    size_t count = td_reply_output_count(reply);
    if (count != self->output_count)
        die(EXIT_USAGE,
            "%s has %zu output%s and -o names %zu: give it once for each, with /dev/null for any to discard",
            self->command, count, count == 1 ? "" : "s", self->output_count);
    for (size_t i = 0; i < count; i++) {
        const td_tensor *tensor = td_reply_output(reply, i);
        if (self->outputs[i][0] == '@') continue;
        if (!td_tensor_data(tensor)) die(EXIT_UNREACHABLE, "the daemon did not return output %zu", i);
        if (td_tensor_dtype(tensor) == TD_BFLOAT16)
            die(EXIT_LOCAL, ".npy has no bfloat16: convert the result to float32, or print it with --json");
    }
    write_files(self, reply);
    for (size_t i = 0; i < count; i++)
        if (is_stream(self->outputs[i])) write_npy(stdout, td_reply_output(reply, i));
}

static void print_outputs(const invocation *self, const td_reply *reply) {
    for (size_t i = 0; i < td_reply_output_count(reply); i++) {
        const td_tensor *tensor = td_reply_output(reply, i);
        const char *name = td_reply_output_name(reply, i);
        if (i > 0) putchar('\n');
        if (name && td_reply_output_count(reply) > 1) {
            put_safely(stdout, td_text_of(name));
            puts(":");
        }
        if (td_tensor_data(tensor))
            print_tensor(tensor, self->style);
        else
            describe_tensor(tensor);
    }
}

static void show_profile(const invocation *self, const td_value *profile) {
    FILE *stream = stdout;
    for (size_t i = 0; i < self->output_count; i++)
        if (is_stream(self->outputs[i])) stream = stderr;
    if (!self->output_count) putchar('\n');
    print_profile(stream, profile);
}

void deliver_outputs(const invocation *self, const td_reply *reply) {
    const td_value *result = td_reply_result(reply), *timing = td_value_get(result, "timing");
    if (self->output_count) save_outputs(self, reply);
    if (self->common.json) {
        print_json_outputs(reply, self->output_count == 0);
        return;
    }
    if (!td_value_get(result, "outputs")) /* a method newer than this program */
        describe_value(result);
    else if (!self->output_count)
        print_outputs(self, reply);
    if (self->profile) show_profile(self, td_reply_profile(reply));
    if (timing)
        fprintf(stderr, "queued for %.1f us, ran for %.1f us\n",
                td_value_float(td_value_get(timing, "queue_us")),
                td_value_float(td_value_get(timing, "run_us")));
}
