#include "engine/run/registers.h"

#include <sanitizer/asan_interface.h>

/* A loop frees and allocates the same few small buffers at each step, and a pool has a lock. */
enum { SPARE_BYTES = 16 << 10 };

static td_buffer *take_spare(td_execution *execution, size_t bytes) {
    for (int i = execution->spare_count - 1; i >= 0; i--) {
        td_buffer *buffer = execution->spares[i];
        if (bytes > td_buffer_capacity(buffer) || buffer->size > 2 * bytes + 512) continue;
        execution->spares[i] = execution->spares[--execution->spare_count];
        ASAN_UNPOISON_MEMORY_REGION(td_buffer_data(buffer), bytes);
        return buffer;
    }
    return NULL;
}

td_status td_fill_tensor(td_execution *execution, td_ndarray *tensor, size_t bytes) {
    td_job *job = execution->job;
    if (!(tensor->buffer = take_spare(execution, bytes))) {
        if (!(tensor->buffer = td_job_allocate(job, bytes))) return td_allocation_status(job->error);
        job->held_bytes += tensor->buffer->size;
    }
    tensor->data = td_buffer_data(tensor->buffer);
    return TD_OK;
}

void td_release_tensor_memory(td_execution *execution, td_ndarray *tensor) {
    td_buffer *buffer = tensor->buffer;
    if (buffer && buffer->references == 1) {
        size_t *held = &execution->job->held_bytes;
        if (execution->module->stage_count > 1 && buffer->size <= SPARE_BYTES &&
            execution->spare_count < TD_MAX_SPARES) {
            execution->spares[execution->spare_count++] = buffer;
            tensor->buffer = NULL;
        } else {
            *held -= buffer->size < *held ? buffer->size : *held;
        }
    }
    td_tensor_release(tensor);
}
