#include "tests/client/daemon.h"

#include <criterion/criterion.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/scalar.h"
#include "client/tools/common/operand.h"

td_client *client;
char daemon_address[64], daemon_folder[] = "/tmp/tensord-test-XXXXXX";

static char token_path[64];
static pid_t daemon_id;
static td_tensor *tensors[1024];
static size_t tensor_count;

static _Noreturn void become_daemon(const char *token) {
    char program[4096];
    const char *build = getenv("TENSORD_BUILD");
    snprintf(program, sizeof program, "%s/tensord", build ? build : "build");
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* a test that crashes leaves no daemon behind */
    if (token) setenv("TENSORD_TOKEN_FILE", token_path, 1);
    execl(program, program, "--listen", daemon_address, "--workers", "1", "--debug-ops", "--shm-dir",
          daemon_folder, "--max-request-bytes", "16777216", "--log-level", "error", NULL);
    _exit(127);
}

void start_daemon(const char *token) {
    cr_assert(mkdtemp(daemon_folder));
    snprintf(daemon_address, sizeof daemon_address, "unix:%s/socket", daemon_folder);
    snprintf(token_path, sizeof token_path, "%s/token", daemon_folder);
    FILE *file = token ? fopen(token_path, "w") : NULL;
    if (file) cr_assert(fputs(token, file) >= 0 && fclose(file) == 0);
    daemon_id = fork();
    if (daemon_id == 0) become_daemon(token);
    cr_assert_gt(daemon_id, 0);
    client = td_client_new();
    td_client_set_token(client, token ? token : "");
    while (td_client_connect(client, daemon_address) == TD_CONNECTION_FAILED) {
        cr_assert_eq(waitpid(daemon_id, NULL, WNOHANG), 0, "the daemon did not start");
        usleep(2000);
    }
    cr_assert_eq(td_client_status(client), TD_OK, "%s", td_client_message(client));
}

void stop_daemon(void) {
    td_client_free(client);
    while (tensor_count > 0) td_tensor_free(tensors[--tensor_count]);
    int status = -1;
    if (daemon_id > 0 && kill(daemon_id, SIGTERM) == 0) waitpid(daemon_id, &status, 0);
    unlink(token_path);
    rmdir(daemon_folder);
    cr_assert_eq(status, 0, "the daemon did not stop cleanly");
}

const td_tensor *kept(td_tensor *tensor) {
    if (tensor_count == TD_COUNT_OF(tensors)) abort();
    return tensors[tensor_count++] = tensor;
}

const td_tensor *tensor_of(const char *dtype, const char *json) {
    td_error error;
    json_t *form = json_pack("{ssso}", "dtype", dtype, "values", td_json_parse(json, &error));
    cr_assert(form, "%s", json);
    const td_tensor *tensor = kept(tensor_from_json(form));
    json_decref(form);
    return tensor;
}

td_reply *succeed(td_request *request) {
    td_reply *reply = td_client_call(client, request);
    cr_assert_eq(td_reply_status(reply), TD_OK, "%s: %s", td_reply_code(reply), td_reply_message(reply));
    return reply;
}

void expect_status(td_reply *reply, td_status status) {
    cr_assert_eq(td_reply_status(reply), status, "%s: %s", td_reply_code(reply), td_reply_message(reply));
    td_reply_free(reply);
}

/* Six digits, with what is nearly zero as 0, so that outputs compare as text. */
static void write_number(FILE *stream, double value) {
    fprintf(stream, " %.6g", fabs(value) < 1e-12 ? 0 : isnan(value) ? NAN : value);
}

static void write_output(FILE *stream, const td_tensor *output) {
    td_dtype dtype = td_tensor_dtype(output);
    const char *data = td_tensor_data(output);
    fprintf(stream, " %s", td_list_text(td_tensor_rank(output), td_tensor_shape(output)).text);
    if (!data) fprintf(stream, " in %s", td_tensor_name(output));
    for (size_t i = 0; data && i < td_tensor_count(output); i++) {
        td_scalar value = td_scalar_load(dtype, data + i * td_dtype_size(dtype));
        write_number(stream, td_scalar_real(value));
        if (value.kind == TD_SCALAR_COMPLEX) write_number(stream, value.imaginary);
    }
}

void expect_outputs(td_request *request, const char *expected) {
    td_reply *reply = succeed(request);
    char found[2000] = "";
    FILE *stream = fmemopen(found, sizeof found, "w");
    for (size_t i = 0; i < td_reply_output_count(reply); i++) write_output(stream, td_reply_output(reply, i));
    fclose(stream);
    cr_expect_str_eq(found + 1, expected, "found%s, expected %s", found, expected);
    td_reply_free(reply);
}
