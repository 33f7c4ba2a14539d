/* A loan lets an execution update a tensor in place that is not its own, such as a resident one. What it
 * overwrites is saved first, a block at a time, so that a run that fails can be undone. */
#pragma once

#include "engine/tensor.h"

enum { TD_BLOCK_OF_UNDO = 1024 };

typedef struct td_saved_block {
    struct td_saved_block *next;
    size_t offset, bytes;
    char data[];
} td_saved_block;

typedef struct {
    td_undo undo;
    td_buffer *buffer; /* an append may move it */
    size_t bytes;      /* the tensor's, before any append */

    /* Until then it is only on offer. From then on the loan has a reference, and nobody may take a new one.
     */
    bool is_lent;

    td_saved_block *saved; /* the blocks that have changed, in no order */
    uint8_t *is_saved;
    td_job *job;
    td_arena *arena;
} td_loan;

/* Offers a tensor that is dense and all of its buffer. */
td_loan td_offer(const td_ndarray *tensor, td_job *job, td_arena *arena);

/* Makes room for `bytes` in a lent buffer that has one other holder, whose first `used` bytes stay. */
td_status td_loan_reserve(td_loan *loan, size_t used, size_t bytes);

/* Puts back what has been overwritten. */
void td_loan_undo(td_loan *loan);
