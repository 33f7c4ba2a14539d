#include "engine/run/loan.h"

static td_status save_block(td_loan *loan, size_t offset) {
    const size_t bytes = (size_t)td_min(TD_BLOCK_OF_UNDO, (int64_t)(loan->bytes - offset));
    td_saved_block *block = td_arena_allocate(loan->arena, 1, sizeof *block + bytes, loan->job->error);
    if (!block) return td_allocation_status(loan->job->error);
    *block = (td_saved_block){loan->saved, offset, bytes};
    memcpy(block->data, td_buffer_data(loan->buffer) + offset, bytes);
    loan->saved = block;
    return TD_OK;
}

/* What lies past the old end has been appended, and needs no saving. */
static td_status save(td_undo *undo, const char *data, size_t bytes) {
    td_loan *loan = (td_loan *)undo;
    const size_t start = (size_t)(data - td_buffer_data(loan->buffer));
    const size_t end = start + bytes < loan->bytes ? start + bytes : loan->bytes;
    TD_TRY(td_job_check(loan->job));
    if (!loan->is_saved) {
        const size_t length = loan->bytes / TD_BLOCK_OF_UNDO / 8 + 1;
        TD_ALLOCATE(loan->is_saved, length, loan->arena, loan->job->error);
        memset(loan->is_saved, 0, length);
    }
    for (size_t block = start / TD_BLOCK_OF_UNDO; block * TD_BLOCK_OF_UNDO < end; block++) {
        if (loan->is_saved[block / 8] >> block % 8 & 1) continue;
        TD_TRY(save_block(loan, block * TD_BLOCK_OF_UNDO));
        loan->is_saved[block / 8] |= 1U << block % 8;
    }
    return TD_OK;
}

td_loan td_offer(const td_ndarray *tensor, td_job *job, td_arena *arena) {
    return (td_loan){{save}, tensor->buffer, td_layout_bytes(tensor->layout), .job = job, .arena = arena};
}

td_status td_loan_reserve(td_loan *loan, size_t used, size_t bytes) {
    const size_t size = loan->buffer->size;
    td_buffer_release(loan->buffer); /* growing wants a sole holder */
    const bool has_grown = td_buffer_grow(&loan->buffer, used, bytes, TD_NEED_TENSOR);
    td_buffer_retain(loan->buffer);
    loan->job->held_bytes += loan->buffer->size - size;
    return has_grown ? TD_OK : td_memory_refusal_beside(bytes - used, used, loan->job->error);
}

void td_loan_undo(td_loan *loan) {
    for (; loan->saved; loan->saved = loan->saved->next)
        memcpy(td_buffer_data(loan->buffer) + loan->saved->offset, loan->saved->data, loan->saved->bytes);
}
