#include "engine/workers/job.h"

bool td_job_stop(td_job *job) {
    int state = TD_JOB_LIVE;
    return atomic_compare_exchange_strong(&job->state, &state, TD_JOB_STOPPED) || state == TD_JOB_STOPPED;
}

bool td_job_commit(td_job *job) {
    int state = TD_JOB_LIVE;
    return atomic_compare_exchange_strong(&job->state, &state, TD_JOB_COMMITTED);
}

td_status td_job_check(td_job *job) {
    if (job->signal) {
        td_fail(job->error, TD_KERNEL_FAULT, "the kernel crashed with %s", td_signal_name(job->signal));
        return td_error_word(job->error, "signal", td_signal_name(job->signal));
    }
    return job->state == TD_JOB_STOPPED ? td_fail(job->error, TD_CANCELLED, "the request was stopped")
                                        : TD_OK;
}

void td_job_note_fault(td_job *job, int outcome) {
    int none = 0;
    if (outcome > 0) atomic_compare_exchange_strong(&job->signal, &none, outcome);
}

td_buffer *td_job_allocate(td_job *job, size_t bytes) {
    td_buffer *buffer = td_buffer_new(bytes, TD_NEED_TENSOR);
    if (buffer) return buffer;
    size_t held = job->held_bytes;
    for (const td_buffer *scratch = job->borrowed; scratch; scratch = scratch->next) held += scratch->size;
    td_memory_refusal_beside(bytes, held, job->error);
    return NULL;
}
