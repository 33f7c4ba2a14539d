#include "engine/literal.h"

enum { SHORT_BYTES = 128 };

/* It lives in a buffer of its own, and so does its data if that is short. */
typedef struct td_typed_literal {
    td_ndarray tensor;
    struct td_typed_literal *next;
    _Alignas(64) char short_data[SHORT_BYTES];
} td_typed_literal;

static td_status convert(const td_ndarray *from, td_typed_literal *form, td_job *job) {
    td_ndarray *to = &form->tensor;
    const td_dtype stored = from->literal->stored, dtype = to->layout.dtype;
    if (dtype == stored) {
        to->data = from->data;
        to->buffer = td_buffer_retain(from->buffer);
        return TD_OK;
    }
    const size_t bytes = td_layout_bytes(to->layout);
    if (bytes > SHORT_BYTES && !(to->buffer = td_job_allocate(job, bytes)))
        return td_allocation_status(job->error);
    to->data = to->buffer ? td_buffer_data(to->buffer) : form->short_data;
    const size_t count = (size_t)td_layout_count(from->layout);
    for (size_t i = 0; i < count; i++) {
        const td_scalar number = td_scalar_load(stored, from->data + i * td_element_size(stored));
        if (!td_scalar_store(number, dtype, to->data + i * td_element_size(dtype)))
            return td_fail(job->error, TD_DTYPE_MISMATCH, "the value %s at position %zu does not fit %s",
                           td_scalar_text(number).text, i, td_dtype_text(dtype));
        if (from->layout.rank == 0 && td_scalar_vanishes(number, dtype))
            return td_fail(job->error, TD_DTYPE_MISMATCH, "the value %s does not fit %s, where it would be 0",
                           td_scalar_text(number).text, td_dtype_text(dtype));
    }
    return TD_OK;
}

static void destroy(td_typed_literal *form) {
    td_tensor_release(&form->tensor);
    td_buffer_release(td_buffer_of(form));
}

td_status td_literal_as(const td_ndarray *tensor, td_dtype dtype, td_job *job, const td_ndarray **typed) {
    td_literal *literal = tensor->literal;
    *typed = tensor;
    if (!literal) return TD_OK;
    for (const td_typed_literal *form = literal->typed; form; form = form->next) {
        *typed = &form->tensor;
        if (form->tensor.layout.dtype == dtype) return TD_OK;
    }

    td_buffer *home = td_job_allocate(job, sizeof(td_typed_literal));
    if (!home) return td_allocation_status(job->error);
    td_typed_literal *form = (td_typed_literal *)td_buffer_data(home);
    *form = (td_typed_literal){{{dtype, tensor->layout.rank, tensor->layout.shape}}, literal->typed};
    td_status status = convert(tensor, form, job);
    if (!status && literal->packer) status = td_pack_tensor(job, &form->tensor, literal->packer);
    if (status) {
        destroy(form);
        return status;
    }
    /* Two threads may both add a form, which is harmless. */
    while (!atomic_compare_exchange_weak(&literal->typed, &form->next, form)) {
    }
    *typed = &form->tensor;
    return TD_OK;
}

void td_literal_clear(td_literal *literal) {
    if (!literal) return;
    for (td_typed_literal *form = literal->typed, *next; form; form = next) {
        next = form->next;
        destroy(form);
    }
    atomic_store_explicit(&literal->typed, NULL, memory_order_relaxed);
}
