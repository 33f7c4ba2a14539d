/* Loads a model, optimizes it and runs it on zeros. The fault guard is not installed, so a crash is a
 * finding. Errors must be UTF-8, and all memory must come back. */
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/log.h"
#include "engine/passes/passes.h"
#include "engine/run/execution.h"
#include "formats/onnx/onnx.h"
#include "kernels/isa.h"

enum { FREE_EXTENT = 3 };

static td_job job;
static timer_t deadline;

static void stop_job(int signal) {
    (void)signal;
    td_job_stop(&job); // NOLINT(bugprone-signal-handler,cert-sig30-c): one atomic exchange
}

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    td_isa_active = td_isa_detect();
    td_log_configure(TD_LOG_ERROR, false);
    td_memory_init(16 << 20);
    td_caches_init();
    td_ops_register(false);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    if (signal(SIGRTMIN, stop_job) == SIG_ERR || timer_create(CLOCK_MONOTONIC, &event, &deadline)) abort();
    return 0;
}

static void stop_after(long nanoseconds) {
    timer_settime(deadline, 0, &(struct itimerspec){.it_value.tv_nsec = nanoseconds}, NULL);
}

static td_status give_zeros(td_execution *execution, int index, td_onnx_port port) {
    td_ndarray *tensor = td_execution_input(execution, index);
    td_view view = {.dtype = port.dtype, .rank = (int)td_max(port.rank, 0)};
    for (int axis = 0; axis < port.rank; axis++)
        view.shape[axis] =
            port.extents[axis].number == TD_UNKNOWN_EXTENT ? FREE_EXTENT : port.extents[axis].number;
    TD_TRY(td_lay_out_output(&view, job.error));
    TD_TRY(td_layout_keep(&view, execution->arena, &tensor->layout, job.error));
    if (!(tensor->buffer = td_job_allocate(&job, td_view_bytes(&view))))
        return td_allocation_status(job.error);
    tensor->data = memset(td_buffer_data(tensor->buffer), 0, td_view_bytes(&view));
    return TD_OK;
}

/* The dtypes that `describe` would state must be those that come out. */
static td_status run(td_onnx_model *model, td_execution *execution) {
    TD_TRY(td_optimize(&model->module, &job));
    TD_TRY(td_execution_open(execution, model->module, &job, model->arena));
    for (int i = 0; i < model->input_count + model->takes_seed; i++)
        TD_TRY(give_zeros(execution, i,
                          i < model->input_count ? model->inputs[i] : (td_onnx_port){.dtype = TD_INT64}));
    TD_TRY(td_execution_plan(execution, TD_PLAN_ALL));
    TD_TRY(td_execution_run(execution));
    for (int i = 0; i < model->output_count; i++) {
        const td_ndarray *output;
        TD_TRY(td_execution_output(execution, i, &output));
        if (output->layout.dtype != model->outputs[i].dtype) abort();
    }
    return TD_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    const td_onnx_file file = {td_text_of("w.bin"), {(const char *)bytes, length}};
    td_error error;
    td_onnx_model model;
    td_execution execution = {0};
    td_job_init(&job, &error);
    stop_after(200 * TD_MILLISECOND);
    const td_status status = td_onnx_load(file.bytes, &file, 1, &job, &model) ?: run(&model, &execution);
    stop_after(0);
    td_execution_close(&execution);
    td_onnx_model_free(&model);
    if (status && !td_utf8_valid(td_text_of(error.message))) abort();
    if (td_memory_now().used != 0) abort();
    return 0;
}
