#include "server/rpc/batch.h"

#include <assert.h>

#include "engine/run/call.h"
#include "server/rpc/stats.h"
#include "server/util/settings.h"

/* Of those that wait, so that a long queue costs no more for each batch. */
enum { MOST_CONSIDERED = 4096 };

static uint64_t batches_begun;

static const td_prepared *prepared_of(const td_rpc_request *request) {
    return request->computation->prepared->prepared;
}

static bool has_rows(const td_rpc_request *request, int input) {
    const td_operands *inputs = &prepared_of(request)->inputs;
    return input < inputs->count && inputs->items[input].origin == TD_FROM_PARAMETER;
}

static td_rpc_request *waiting_request(td_link *link) { return TD_CONTAINER(link, td_rpc_request, waiting); }

/* ---- Who can share a run ---- */

/* The extent that its inputs share along axis 0, or 0. */
static int64_t count_rows(const td_rpc_request *request) {
    const td_operands *operands = &request->computation->message.operands;
    int64_t rows = 0;
    for (int i = 0; i < operands->count; i++) {
        const td_ndarray *tensor = &operands->items[i].tensor;
        if (!has_rows(request, i)) continue;
        if (tensor->literal || tensor->layout.rank == 0 || tensor->layout.shape[0] == 0 ||
            (rows && tensor->layout.shape[0] != rows))
            return 0;
        rows = tensor->layout.shape[0];
    }
    return rows;
}

td_batching *td_batching_for(td_rpc_request *request) {
    td_computation *computation = request->computation;
    td_batching *batching =
        computation && computation->prepared ? &computation->prepared->prepared->batching : NULL;
    if (!batching || batching->most_rows < 2 || computation->runs_alone || computation->execution.module ||
        computation->targets.items || computation->targets.column_major || computation->wants_profile ||
        request->job.shared.count > 0 || td_session_is_behind(request->session))
        return NULL;
    /* What is wrong with its inputs shows again when it runs alone. */
    if (!request->is_small && !(computation->rows = count_rows(request))) return NULL;
    if (td_conform_inputs(&prepared_of(request)->signature, &computation->message.operands, &request->job))
        return NULL;
    computation->rows = count_rows(request);
    return computation->rows > 0 && computation->rows < batching->most_rows ? batching : NULL;
}

static td_layout row_of(td_layout rows) { return (td_layout){rows.dtype, rows.rank - 1, rows.shape + 1}; }

/* What they look up must be the very same tensors, since names may have changed between the two. */
static bool are_alike(const td_rpc_request *a, const td_rpc_request *b) {
    const td_operands *own = &a->computation->message.operands, *other = &b->computation->message.operands;
    if (own->count != other->count) return false;
    for (int i = 0; i < own->count; i++) {
        const td_ndarray *x = &own->items[i].tensor, *y = &other->items[i].tensor;
        if (own->items[i].origin == TD_FROM_GRAPH) {
            if (((const td_callee *)x->data)->module != ((const td_callee *)y->data)->module) return false;
            continue;
        }

        if (has_rows(a, i) ? !td_layout_same_type(row_of(x->layout), row_of(y->layout))
                           : x->data != y->data || !td_layout_same_type(x->layout, y->layout))
            return false;
    }
    return true;
}

/* ---- Slots ---- */

bool td_take_slot(td_batching *batching, td_rpc_request *request) {
    if (request->computation->has_slot) return true;
    if (batching->slots_taken >= td_settings.workers) return false;
    batching->slots_taken++;
    return request->computation->has_slot = true;
}

/* To the connection that has gone longest without a batch, so that one that floods delays only itself. */
static void pass_slot_on(td_batching *batching, td_link *woken) {
    td_rpc_request *next = NULL;
    td_link *link = batching->waiting.next;
    for (int seen = 0; link != &batching->waiting && seen < MOST_CONSIDERED; link = link->next, seen++)
        if (!next || waiting_request(link)->session->last_batch < next->session->last_batch)
            next = waiting_request(link);
    if (!next) {
        batching->slots_taken--;
        return;
    }
    next->computation->has_slot = true;
    td_list_remove(&next->waiting);
    td_list_append(woken, &next->waiting);
}

void td_give_up_slot(td_rpc_request *request, td_link *woken) {
    td_computation *computation = request->computation;
    if (!computation || !computation->has_slot) return;
    computation->has_slot = false;
    pass_slot_on(&computation->prepared->prepared->batching, woken);
}

/* ---- The job ---- */

static td_status stack_input(td_batch *batch, int input, td_ndarray *stack) {
    td_view to, from;
    td_layout_view(batch->members[0]->computation->message.operands.items[input].tensor.layout, NULL, &to);
    to.shape[0] = batch->rows;
    TD_TRY(td_lay_out_output(&to, &batch->error));
    TD_TRY(td_layout_keep(&to, batch->arena, &stack->layout, &batch->error));
    if (!(stack->buffer = td_job_allocate(&batch->job, td_view_bytes(&to)))) return batch->error.code;
    to.data = stack->data = td_buffer_data(stack->buffer);
    for (int i = 0; i < batch->count; i++, to.data += td_view_bytes(&to)) {
        const td_ndarray *own = &batch->members[i]->computation->message.operands.items[input].tensor;
        td_layout_view(own->layout, own->data, &from);
        assert(from.rank > 0);
        to.shape[0] = from.shape[0];
        TD_TRY(td_guarded_copy(&batch->job, &to, &from));
    }
    if (to.dtype == TD_BOOL) td_normalize_bools(stack->data, td_layout_bytes(stack->layout));
    return TD_OK;
}

static td_status open_execution(td_batch *batch) {
    const td_rpc_request *first = batch->members[0];
    const td_graph_message *message = &first->computation->message;
    TD_TRY(td_execution_open(&batch->execution, message->module, &batch->job, batch->arena));
    batch->execution.may_pause = true;
    for (int i = 0; i < message->module->graph.input_count; i++) {
        td_ndarray *input = td_execution_input(&batch->execution, i);
        if (has_rows(first, i)) {
            TD_TRY(stack_input(batch, i, input));
        } else {
            *input = message->operands.items[i].tensor;
            td_tensor_retain(input);
        }
    }
    return td_execution_plan(&batch->execution, TD_PLAN_ALL);
}

static td_status find_outputs(td_batch *batch, td_ndarray *outputs, int count) {
    for (int i = 0; i < count; i++) {
        const td_ndarray *output;
        TD_TRY(td_execution_output(&batch->execution, i, &output));
        if (output->layout.rank == 0 || output->layout.shape[0] != batch->rows ||
            td_layout_bytes(output->layout) > UINT32_MAX)
            return TD_SHAPE_MISMATCH;
        outputs[i] = (td_ndarray){output->layout, output->data, td_buffer_retain(output->buffer)};
        if (!td_layout_is_dense(output->layout, false))
            TD_TRY(td_copy_tensor(&batch->job, &outputs[i], false, batch->arena));
    }
    return TD_OK;
}

static td_status answer(td_rpc_request *request, const td_ndarray *outputs, int count, int64_t first_row) {
    td_targets *targets = &request->computation->targets;
    TD_ALLOCATE(targets->items, count, request->arena, &request->error);
    for (; targets->count < count; targets->count++) {
        const td_ndarray *whole = &outputs[targets->count];
        td_view view;
        td_layout_view(whole->layout, NULL, &view);
        assert(view.rank > 0);
        const size_t row_bytes = td_view_bytes(&view) / (size_t)view.shape[0];
        view.shape[0] = request->computation->rows;
        td_ndarray rows = {.data = whole->data + (size_t)first_row * row_bytes};
        TD_TRY(td_layout_keep(&view, request->arena, &rows.layout, &request->error));
        rows.buffer = td_buffer_retain(whole->buffer);
        targets->items[targets->count] = (td_target){.result = rows};
    }
    return td_write_reply(request, &request->reply);
}

static td_status answer_members(td_batch *batch) {
    const int count = batch->execution.module->graph.output_count;
    td_ndarray *outputs;
    TD_ALLOCATE(outputs, count, batch->arena, &batch->error);
    memset(outputs, 0, (size_t)count * sizeof *outputs);
    const td_status status = find_outputs(batch, outputs, count);
    const int64_t now = td_now();
    int64_t row = 0;
    for (int i = 0; i < batch->count && !status; row += batch->members[i++]->computation->rows) {
        batch->members[i]->ended = now;
        batch->members[i]->status = answer(batch->members[i], outputs, count, row);
    }
    for (int i = 0; i < count; i++) td_tensor_release(&outputs[i]);
    return status;
}

static void run_batch(td_job *job) {
    td_batch *batch = TD_CONTAINER(job, td_batch, job);
    if (!batch->execution.module) {
        const int64_t now = td_now();
        for (int i = 0; i < batch->count; i++) batch->members[i]->started = now;
        if ((batch->status = open_execution(batch))) return;
    }
    batch->status = td_execution_run(&batch->execution);
    if (!batch->status && !job->is_paused) batch->status = answer_members(batch);
}

td_batch *td_batch_of(td_job *job) {
    return job->work == run_batch ? TD_CONTAINER(job, td_batch, job) : NULL;
}

/* ---- Beginning and ending ---- */

static void add_member(td_batch *batch, td_rpc_request *request) {
    td_list_remove(&request->waiting);
    request->session->last_batch = batches_begun;
    request->computation->batch = batch;
    batch->members[batch->count++] = request;
    batch->rows += request->computation->rows;
}

static void add_waiting(td_batch *batch, bool one_per_connection) {
    td_link *waiting = &batch->batching->waiting, *link = waiting->next;
    for (int seen = 0; link != waiting && seen < MOST_CONSIDERED && batch->count < MOST_CONSIDERED; seen++) {
        td_rpc_request *request = waiting_request(link);
        link = link->next;
        if (batch->rows == batch->batching->most_rows) return;
        if ((one_per_connection && request->session->last_batch == batches_begun) ||
            batch->rows + request->computation->rows > batch->batching->most_rows ||
            td_session_is_behind(request->session) || !are_alike(batch->members[0], request))
            continue;
        add_member(batch, request);
    }
}

static td_batch *new_batch(td_batching *batching) {
    td_error ignored;
    td_arena *arena = td_arena_new(TD_NEED_TENSOR);
    td_batch *batch = arena ? td_arena_allocate(arena, 1, sizeof *batch, &ignored) : NULL;
    const size_t most = (size_t)td_min(batching->most_rows, MOST_CONSIDERED);
    td_rpc_request **members =
        batch ? td_arena_allocate(arena, most, sizeof(td_rpc_request *), &ignored) : NULL;
    if (!members) {
        td_arena_free(arena);
        return NULL;
    }
    *batch = (td_batch){.arena = arena, batching, members};
    td_job_init(&batch->job, &batch->error);
    batch->job.work = run_batch;
    batch->job.nanoseconds = TD_MILLISECOND;
    return batch;
}

td_batch *td_gather_batch(td_batching *batching, td_rpc_request *request) {
    td_batch *batch = td_list_is_empty(&batching->waiting) ? NULL : new_batch(batching);
    request->session->last_batch = ++batches_begun;
    if (batch) {
        add_member(batch, request);
        add_waiting(batch, true);
        add_waiting(batch, false);
    }
    td_stats_count_batch(batch ? batch->rows : request->computation->rows);
    if (batch && batch->count > 1) {
        batch->unanswered = batch->count;
        request->computation->has_slot = false;
        return batch;
    }
    request->computation->batch = NULL;
    if (batch) td_batch_free(batch);
    return NULL;
}

void td_batch_end(td_batch *batch, td_link *woken) {
    td_execution_close(&batch->execution);
    pass_slot_on(batch->batching, woken);
}

void td_batch_free(td_batch *batch) { td_arena_free(batch->arena); }
