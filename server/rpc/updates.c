#include "server/rpc/updates.h"

#include "base/clock.h"

enum {
    MOST_LOANS = 256,
    CHEAP_COPY_BYTES = 256 << 10, /* not worth waiting for anybody */
};
#define LEAST_PATIENCE (10 * TD_MILLISECOND)

static td_binding *read_binding(const td_computation *computation, td_text name, int *holds) {
    td_binding *found = NULL;
    *holds = 0;
    for (int i = 0; i < computation->binding_count; i++) {
        if (!td_text_equal(computation->bindings[i]->by_name.key, name)) continue;
        found = computation->bindings[i];
        ++*holds;
    }
    return found;
}

td_status td_offer_updates(td_rpc_request *request) {
    td_computation *computation = request->computation;
    const int most = computation->is_preparing || !computation->binding_count
                         ? 0
                         : (int)td_min(request->write_count, MOST_LOANS);
    if (most == 0) return TD_OK;
    TD_ALLOCATE(computation->loans, most, request->arena, &request->error);
    TD_ALLOCATE(computation->lenders, most, request->arena, &request->error);
    for (td_write *write = request->writes; write < request->writes + most; write++) {
        td_lender lender = {.write = write};
        if (!(lender.binding = read_binding(computation, write->lock.key, &lender.holds))) continue;
        computation->lenders[computation->loan_count] = lender;
        write->loan = &computation->loans[computation->loan_count++];
        *write->loan = td_offer(&lender.binding->tensor, &request->job, request->arena);
    }
    return TD_OK;
}

static int other_readers(const td_lender *lender) {
    return lender->binding->references - lender->holds - (lender->binding->space != NULL);
}

td_rpc_request *td_writer_behind(const td_binding *binding) {
    td_rpc_request *writer = binding->writer;
    for (int i = 0; writer && i < writer->computation->loan_count; i++) {
        const td_lender *lender = &writer->computation->lenders[i];
        if (lender->binding == binding && other_readers(lender) == 1) return writer;
    }
    return NULL;
}

static void open_names(td_computation *computation, td_link *woken) {
    for (int i = 0; i < computation->loan_count; i++) {
        if (computation->loans[i].is_lent) continue;
        computation->lenders[i].binding->writer = NULL;
        td_list_splice(woken, &computation->lenders[i].write->waiters);
    }
}

/* Another name, a captured constant or an unread reply may hold a value for long, and it is then copied. */
static void borrow(td_rpc_request *request, td_link *woken) {
    td_computation *computation = request->computation;
    for (int i = 0; i < computation->loan_count; i++) {
        const td_lender *lender = &computation->lenders[i];
        td_loan *loan = &computation->loans[i];
        loan->is_lent =
            other_readers(lender) == 0 && loan->buffer->references <= 1U + (unsigned)lender->holds;
        if (loan->is_lent)
            td_binding_lend(lender->binding);
        else /* a lack of room for the copy is then no lasting one */
            request->job.held_bytes -=
                (size_t)td_min((int64_t)loan->buffer->size, (int64_t)request->job.held_bytes);
    }
    open_names(computation, woken);
    computation->patience_ends = TD_NEVER;
    computation->execution.loan_state = TD_LOANS_SETTLED;
}

bool td_borrow_for_updates(td_rpc_request *request, td_link *woken) {
    td_computation *computation = request->computation;
    size_t read_by_others = 0;
    for (int i = 0; i < computation->loan_count; i++) {
        computation->lenders[i].binding->writer = request;
        if (other_readers(&computation->lenders[i]) > 0) read_by_others += computation->loans[i].bytes;
    }
    const int64_t now = read_by_others > CHEAP_COPY_BYTES ? td_now() : 0;
    if (now && computation->patience_ends == TD_NEVER) {
        /* It is worth waiting for as long as a copy into fresh memory would take. */
        const double copy = TD_STRIDED_COPY_FACTOR * td_copy_nanoseconds(read_by_others);
        computation->patience = td_max(2 * computation->patience, td_max((int64_t)copy, LEAST_PATIENCE));
        computation->patience_ends = now + computation->patience;
    }
    if (now && now < computation->patience_ends) return false;
    const td_memory_usage memory = td_memory_now();
    if (!now || memory.used + read_by_others < memory.limit / 8 * 7) {
        borrow(request, woken);
        return true;
    }
    /* No room for a copy, and a slow reader: let the others pass, and then wait for twice as long. */
    open_names(computation, woken);
    computation->patience_ends = TD_NEVER;
    return false;
}

bool td_has_borrowed(const td_computation *computation) {
    for (int i = 0; i < computation->loan_count; i++)
        if (computation->loans[i].is_lent) return true;
    return false;
}

void td_end_updates(td_computation *computation, bool has_committed) {
    for (int i = 0; i < computation->loan_count; i++) {
        td_binding *binding = computation->lenders[i].binding;
        td_loan *loan = &computation->loans[i];
        if (binding->writer && binding->writer->computation == computation) binding->writer = NULL;
        if (!loan->is_lent) continue;
        if (!has_committed) td_loan_undo(loan);
        td_binding_take_back(binding, loan->buffer);
    }
    computation->loan_count = 0;
}
