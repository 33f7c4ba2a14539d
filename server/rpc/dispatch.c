#include "server/rpc/dispatch.h"

#include <stdio.h>

#include "base/log.h"
#include "server/rpc/batch.h"
#include "server/rpc/repeats.h"
#include "server/rpc/saving.h"
#include "server/rpc/stats.h"
#include "server/rpc/updates.h"
#include "server/util/settings.h"

/* A frame up to this size is decoded on the loop. Its diverted payloads do not count: they are not read. */
enum { SMALL_FRAME_BYTES = 8192 };

/* Handing work to a sleeping worker and back takes about this long. */
#define INLINE_TIME (20 * TD_MICROSECOND)

static td_link ready = {&ready, &ready};
static td_dispatch_load load;
static bool refuses_new;

void td_dispatch_refuse_new(void) { refuses_new = true; }
bool td_dispatch_refuses_new(void) { return refuses_new; }
td_dispatch_load td_dispatch_count(void) { return load; }

static bool is_with_workers(td_request_stage stage) {
    return stage == TD_STAGE_DECODING || stage == TD_STAGE_RUNNING || stage == TD_STAGE_BATCHED;
}
static bool is_waiting(td_request_stage stage) {
    return stage == TD_STAGE_BLOCKED || stage == TD_STAGE_WAITING || stage == TD_STAGE_SAVING;
}

int64_t td_request_alarm(const td_rpc_request *request) {
    const bool may_be_impatient = request->is_bound && request->computation &&
                                  request->stage == TD_STAGE_WAITING && !td_is_linked(&request->waiting);
    return may_be_impatient ? td_min(request->deadline, request->computation->patience_ends)
                            : request->deadline;
}

static void set_stage(td_rpc_request *request, td_request_stage stage) {
    load.waiting += is_waiting(stage) - is_waiting(request->stage);
    load.with_workers += is_with_workers(stage) - is_with_workers(request->stage);
    request->stage = stage;
    if (stage == TD_STAGE_LOOP || td_request_alarm(request) >= request->session->next_deadline) return;
    request->session->next_deadline = td_request_alarm(request);
    td_session_touch(request->session);
}

static void wait_in(td_link *list, td_rpc_request *request) {
    td_list_append(list, &request->waiting);
    set_stage(request, TD_STAGE_WAITING);
}

static void on_unblocked(td_turn *turn) {
    td_rpc_request *request = TD_CONTAINER(turn, td_rpc_request, turn);
    if (request->stage == TD_STAGE_BLOCKED) wait_in(&ready, request);
}

/* ---- Endings ---- */

static const char *name_of(const td_rpc_request *request) {
    return request->op ? request->op->op->name : request->method ? request->method->name : NULL;
}

static void log_slow_request(const td_rpc_request *request, td_status status) {
    const td_computation *computation = request->computation;
    const td_profile *profile = computation ? computation->profile : NULL;
    char graph[sizeof(td_phrase) + 16] = "", step[120] = "";
    if (computation && computation->runs_prepared)
        snprintf(graph, sizeof graph, " of %s", td_quote(request->name).text);
    if (profile && profile->slowest)
        snprintf(step, sizeof step, "; its slowest step was node %d (%s), %.1f ms", profile->slowest->origin,
                 td_node_name(profile->slowest), (double)profile->slowest_nanoseconds / TD_MILLISECOND);
    td_log_limited(TD_LOG_WARN, "slow_request", "%s%s waited %.1f ms and ran %.1f ms: %s%s", name_of(request),
                   graph, (double)(request->started - request->arrival) / TD_MILLISECOND,
                   (double)(request->ended - request->started) / TD_MILLISECOND, td_status_text(status),
                   step);
}

static void record(const td_rpc_request *request, td_status status, bool was_timed) {
    int index = request->op       ? td_stats_op_index(request->op)
                : request->method ? td_stats_method_index(request->method)
                                  : TD_UNKNOWN_METHOD;
    td_stats_count(index, status);
    const int64_t queued = was_timed ? request->started - request->arrival : -1;
    const int64_t ran = was_timed ? request->ended - request->started : -1;
    if (request->stage != TD_STAGE_DECODING && request->computation && request->computation->runs_prepared)
        td_stats_count_run(request->name, status, queued, ran);
    if (!was_timed) return;
    td_stats_time(index, queued, ran);
    if (td_settings.slow_ms > 0 && queued + ran >= td_settings.slow_ms * TD_MILLISECOND)
        log_slow_request(request, status);
}

static void answer_with_error(td_rpc_request *request, td_error error) {
    if (!error.op) error.op = name_of(request);
    if (td_log_wants(TD_LOG_DEBUG))
        td_log_limited(TD_LOG_DEBUG, "request_failed", "%s: %s: %s", td_status_text(error.code),
                       error.op ?: "-", error.message);
    if (request->translator)
        request->translator->fail(request, &error);
    else if (!request->is_notification)
        td_session_reply_error(request->session, request->id, &error, request->fails_as_text);
}

static void mark_answered(td_rpc_request *request) {
    td_session *session = request->session;
    request->is_answered = true;
    td_list_remove(&request->link);
    td_list_remove(&request->waiting);
    session->unfinished--;
    session->held_bytes -= request->held_bytes;
    load.unanswered--;
    td_session_touch(session);
}

/* A request that holds a lock must not be held back, since others wait for it. So those that may fill memory
 * with their replies wait before they lock: while their client is not reading, and beyond one for each
 * worker. */
static bool may_reply_under_lock(const td_session *session) {
    return session->replying_under_lock < td_settings.workers && !td_session_is_behind(session);
}

void td_dispatch_unpark(td_session *session) {
    if (!td_list_is_empty(&session->parked) && may_reply_under_lock(session))
        td_list_splice(&ready, &session->parked);
}

static void make_way(td_rpc_request *request) {
    if (request->holds_locks && td_replies_under_lock(request)) {
        request->session->replying_under_lock--;
        td_dispatch_unpark(request->session);
    }
    td_unlock_names(request, &ready);
    if (td_is_linked(&request->turn.link))
        td_order_narrow(&request->session->order, &request->turn, (td_claims){0}, on_unblocked);
}

static void destroy(td_rpc_request *request) {
    td_session *session = request->session;
    set_stage(request, TD_STAGE_LOOP);
    make_way(request);
    td_give_up_slot(request, &ready);
    td_output_clear(&request->reply);
    td_release_request(request, &ready);
    td_session_release(session);
}

/* After TD_OK, the reply has been written already. */
static void conclude(td_rpc_request *request, td_status status) {
    if (status)
        answer_with_error(request, request->error);
    else
        td_commit_names(request);
    record(request, status, request->ended);
    mark_answered(request);
}

static void finish(td_rpc_request *request, td_status status) {
    conclude(request, status);
    destroy(request);
}

static void send_reply(td_rpc_request *request) {
    if (!request->status && !request->session->is_closed)
        td_output_move(&request->session->output, &request->reply);
    finish(request, request->status);
}

/* It has run, and holds its reply. */
static void collect(td_rpc_request *request) {
    if (!request->status && td_needs_saving(request) &&
        (request->status = td_save(request, send_reply)) == TD_OK)
        set_stage(request, TD_STAGE_SAVING);
    else
        send_reply(request);
}

static void collect_batch(td_batch *batch) {
    td_batch_end(batch, &ready);
    for (int i = 0; i < batch->count; i++) {
        td_rpc_request *request = batch->members[i];
        set_stage(request, TD_STAGE_LOOP);
        if (request->is_answered) {
            destroy(request);
        } else if (batch->status) {
            request->computation->runs_alone = true;
            wait_in(&ready, request);
        } else {
            collect(request);
        }
    }
    td_batch_free(batch);
}

/* The batch goes on for the others. */
static bool abort_in_batch(td_rpc_request *request, const td_error *error) {
    td_batch *batch = request->computation->batch;
    answer_with_error(request, *error);
    record(request, error->code, false);
    mark_answered(request);
    make_way(request);
    if (--batch->unanswered > 0) return true;
    if (td_workers_withdraw(&batch->job))
        collect_batch(batch);
    else
        td_job_stop(&batch->job);
    return true;
}

bool td_request_abort(td_rpc_request *request, const td_error *error) {
    if (request->is_answered || request->stage == TD_STAGE_SAVING) return false;
    if (request->stage == TD_STAGE_BATCHED) return abort_in_batch(request, error);
    bool is_held = is_with_workers(request->stage) && !td_workers_withdraw(&request->job);
    if (is_held && !td_job_stop(&request->job)) return false;
    answer_with_error(request, *error);
    record(request, error->code, false);
    mark_answered(request);
    if (!is_held)
        destroy(request);
    else if (request->stage == TD_STAGE_DECODING ||
             (!request->computation->targets.has_into &&
              !td_has_borrowed(request->computation))) /* else it may yet write */
        make_way(request);
    return true;
}

static void blame_deadline(const td_rpc_request *request, td_error *error) {
    double milliseconds = (double)(request->deadline - request->arrival) / TD_MILLISECOND;
    td_fail(error, TD_DEADLINE_EXCEEDED, "not done within %.10g ms (%s)", milliseconds,
            milliseconds < (double)td_settings.max_run_ms ? "deadline_ms" : "--max-run-ms");
}

void td_request_ring(td_rpc_request *request, int64_t now) {
    if (request->deadline > now) {
        wait_in(&ready, request);
        return;
    }
    td_error error;
    blame_deadline(request, &error);
    td_request_abort(request, &error);
}

void td_dispatch_give_up(td_job *job) {
    td_batch *batch = td_batch_of(job);
    td_rpc_request *request = batch ? batch->members[0] : TD_CONTAINER(job, td_rpc_request, job);
    td_error error;
    td_fail(&error, TD_KERNEL_FAULT, "the kernel hangs; the server restarts");
    td_log(TD_LOG_ERROR, "hang", "a worker hangs in %s", name_of(request));
    td_request_abort(request, &error);
    for (int i = 1; batch && i < batch->count; i++) td_request_abort(batch->members[i], &error);
}

/* ---- Work, on whichever thread ---- */

static td_status perform(td_rpc_request *request, td_output *output, bool is_on_worker) {
    if (!request->started) request->started = td_now();
    td_status status = request->computation ? td_compute(request, is_on_worker) : TD_OK;
    if (td_request_has_stopped(request)) return TD_OK;
    request->ended = request->computation ? td_now() : request->started;
    return status ?: td_write_reply(request, output);
}

static void decode_on_worker(td_job *job) {
    td_rpc_request *request = TD_CONTAINER(job, td_rpc_request, job);
    request->status = td_decode_body(request);
}

static void run_on_worker(td_job *job) {
    td_rpc_request *request = TD_CONTAINER(job, td_rpc_request, job);
    request->status = perform(request, &request->reply, true);
}

/* ---- Stages ---- */

static td_status count_as_queued(td_rpc_request *request) {
    int64_t queued = td_workers_queued() + load.waiting;
    if ((request->was_queued |= queued < td_settings.max_queue)) return TD_OK;
    return td_fail(&request->error, TD_OVERLOADED,
                   "%" PRId64 " requests are queued, which is the limit (--max-queue)", queued);
}

static td_status submit(td_rpc_request *request, td_request_stage stage, double nanoseconds) {
    td_session *session = request->session;
    TD_TRY(count_as_queued(request));
    request->job.work = stage == TD_STAGE_DECODING ? decode_on_worker : run_on_worker;
    request->job.nanoseconds = nanoseconds;
    set_stage(request, stage);
    const bool is_awaited =
        request->holds_locks || (stage == TD_STAGE_RUNNING && request->computation->has_slot);
    td_workers_submit(is_awaited ? &session->locking_flow : &session->flow, &request->job);
    return TD_OK;
}

static void run_on_loop(td_rpc_request *request) {
    td_session *session = request->session;
    if (td_needs_saving(request)) {
        request->status = perform(request, &request->reply, false);
        return collect(request);
    }
    const td_status status = perform(request, &session->output, false);
    conclude(request, status);
    if (!status && !request->was_queued && td_repeats_keep(request))
        td_session_release(session);
    else
        destroy(request);
}

/* Sets `is_bound`, or leaves the request waiting. */
static td_status bind_or_wait(td_rpc_request *request) {
    td_session *session = request->session;
    const bool replies_under_lock = td_replies_under_lock(request);
    if (replies_under_lock && !may_reply_under_lock(session)) {
        wait_in(&session->parked, request);
        return TD_OK;
    }
    bool must_wait;
    td_link *queue;
    const td_status status = td_bind_names(request, &must_wait, &queue);
    session->replying_under_lock += replies_under_lock && request->holds_locks;
    if (status) return status;
    if (must_wait) wait_in(queue ?: &ready, request);
    request->is_bound = !must_wait;
    return TD_OK;
}

/* `*goes_alone` stays true unless the request now waits for a batch, or is in one. */
static td_status join_batch(td_rpc_request *request, bool *goes_alone) {
    td_batching *batching = td_batching_for(request);
    if (!batching) {
        td_give_up_slot(request, &ready);
        return TD_OK;
    }
    if (!td_take_slot(batching, request)) {
        TD_TRY(count_as_queued(request));
        wait_in(&batching->waiting, request);
        *goes_alone = false;
        return TD_OK;
    }
    td_batch *batch = td_gather_batch(batching, request);
    if ((*goes_alone = !batch)) return TD_OK;
    for (int i = 0; i < batch->count; i++) set_stage(batch->members[i], TD_STAGE_BATCHED);
    td_workers_submit(&batching->flow, &batch->job);
    return TD_OK;
}

static bool waits_for_readers(td_rpc_request *request) {
    if (!td_request_has_stopped(request) || td_borrow_for_updates(request, &ready)) return false;
    if (request->computation->patience_ends == TD_NEVER)
        wait_in(&ready, request);
    else
        set_stage(request, TD_STAGE_WAITING);
    return true;
}

/* Here and below, an error is for the caller to finish the request with; after TD_OK it may be gone. */
static td_status start(td_rpc_request *request) {
    if (request->time_limit >= 0 && td_now() >= request->deadline) {
        blame_deadline(request, &request->error);
        return TD_DEADLINE_EXCEEDED;
    }
    if (!request->is_bound) TD_TRY(bind_or_wait(request));
    if (!request->is_bound) return TD_OK;
    if (request->computation) {
        bool goes_alone = true;
        double nanoseconds;
        if (request->computation->prepared) TD_TRY(join_batch(request, &goes_alone));
        if (!goes_alone) return TD_OK;
        if (!request->computation->execution.module) TD_TRY(td_plan_quickly(request));
        if (waits_for_readers(request)) return TD_OK;
        TD_TRY(td_estimate_request(request, &nanoseconds));
        if (!(nanoseconds <= INLINE_TIME)) return submit(request, TD_STAGE_RUNNING, nanoseconds);
    }
    run_on_loop(request);
    return TD_OK;
}

static void adopt_options(td_rpc_request *request) {
    request->fails_as_text = request->wants_text_errors;
    request->deadline =
        request->arrival +
        (request->time_limit >= 0 ? request->time_limit : td_settings.max_run_ms * TD_MILLISECOND);
}

static td_status take_turn(td_rpc_request *request) {
    td_link *order = &request->session->order;
    td_claims claims;
    TD_TRY(td_check_writes(request));
    TD_TRY(td_claim_names(request, &claims));
    if (td_is_linked(&request->turn.link)) {
        td_order_narrow(order, &request->turn, claims, on_unblocked);
    } else if (!td_claims_are_empty(&claims)) {
        request->turn.claims = claims;
        td_order_join(order, &request->turn);
    }
    if (request->turn.blockers == 0) return start(request);
    TD_TRY(count_as_queued(request));
    set_stage(request, TD_STAGE_BLOCKED);
    return TD_OK;
}

static td_status admit(td_rpc_request *request) {
    td_session *session = request->session;
    if (!session->access && !(request->method && request->method->is_public))
        return td_fail(&request->error, TD_UNAUTHENTICATED,
                       "this daemon needs a token: call hello with it first");
    if (!request->method) return td_refuse_method(request);
    if (refuses_new)
        return td_fail(&request->error, TD_SHUTTING_DOWN, "the daemon is stopping and takes no new requests");
    if (request->is_small) {
        TD_TRY(td_decode_body(request));
        adopt_options(request);
        return take_turn(request);
    }
    /* Until a worker has read it, it might touch any name. */
    request->turn.claims = td_claims_everything();
    td_order_join(&session->order, &request->turn);
    return submit(request, TD_STAGE_DECODING, 0);
}

static void enlist(td_rpc_request *request) {
    td_session *session = request->session;
    td_job_init(&request->job, &request->error);
    td_list_append(&session->requests, &request->link);
    session->references++;
    session->unfinished++;
    request->held_bytes = request->arena->bytes;
    for (const td_buffer *payload = request->payloads; payload; payload = payload->next)
        request->held_bytes += payload->size;
    session->held_bytes += request->held_bytes;
    load.unanswered++;
    td_stats.requests++;
}

/* It touches no name, so it waits for nothing. */
size_t td_request_repeat(td_session *session, const uint8_t *bytes, size_t length) {
    size_t consumed;
    td_rpc_request *request =
        session->access && !refuses_new ? td_repeats_take(session, bytes, length, &consumed) : NULL;
    if (!request) return 0;
    request->session = session;
    request->is_answered = false;
    request->started = request->arrival = td_now();
    enlist(request);
    run_on_loop(request);
    return consumed;
}

static void begin(td_rpc_request *request, td_session *session, td_arena *arena, td_buffer *payloads,
                  size_t size) {
    memset(request, 0, offsetof(td_rpc_request, error));
    request->session = session;
    request->access = session->access;
    request->arena = arena;
    request->payloads = payloads;
    request->is_small = size <= SMALL_FRAME_BYTES;
    request->arrival = td_now();
    request->wants_values = session->wants_values;
    request->wants_text_errors = session->wants_text_errors;
    request->time_limit = -1;
    td_list_init(&request->waiting);
    td_list_init(&request->turn.link);
}

static void set_off(td_rpc_request *request) {
    td_find_method(request);
    adopt_options(request);
    enlist(request);
    td_status status = admit(request);
    if (status) finish(request, status);
}

void td_request_arrive(td_rpc_request *request, td_session *session, td_arena *arena, td_buffer *payloads,
                       td_item frame, size_t length) {
    const td_scanner *scanner = &session->intake.scanner;
    begin(request, session, arena, payloads, length);
    request->id = scanner->id;
    request->is_notification = scanner->is_notification;
    request->params = frame;
    for (int skipped = request->is_notification ? 2 : 3; skipped > 0; skipped--) td_take(&request->params);
    request->start = request->params;
    request->end = scanner->diverted ? NULL : frame + length;
    request->method_name = td_token_text(td_take(&request->params));
    td_peek_body(request, scanner, frame);
    set_off(request);
}

void td_request_arrive_foreign(td_rpc_request *request, td_session *session, td_arena *arena, td_buffer *body,
                               size_t size, td_text method_name, td_translator *translator) {
    begin(request, session, arena, body, size);
    request->method_name = method_name;
    request->translator = translator;
    set_off(request);
}

void td_dispatch_collect(void) {
    td_link jobs;
    td_list_init(&jobs);
    td_workers_collect(&jobs);
    for (td_link *link; (link = td_list_pop(&jobs));) {
        td_batch *batch = td_batch_of(TD_CONTAINER(link, td_job, link));
        if (batch) {
            collect_batch(batch);
            continue;
        }
        td_rpc_request *request = TD_CONTAINER(link, td_rpc_request, job.link);
        td_status status = request->status;
        bool was_decoding = request->stage == TD_STAGE_DECODING;
        set_stage(request, TD_STAGE_LOOP);
        if (request->is_answered) {
            destroy(request);
        } else if (was_decoding) {
            adopt_options(request);
            if (status || (status = take_turn(request))) finish(request, status);
        } else if (!status && td_request_has_stopped(request)) {
            if ((status = start(request))) finish(request, status);
        } else {
            collect(request);
        }
    }
}

bool td_dispatch_has_ready(void) { return !td_list_is_empty(&ready); }

void td_dispatch_resume(void) {
    if (!td_dispatch_has_ready()) return;
    for (int64_t until = td_now() + TD_LOOP_TURN; td_dispatch_has_ready() && td_now() < until;) {
        td_rpc_request *request = TD_CONTAINER(td_list_pop(&ready), td_rpc_request, waiting);
        set_stage(request, TD_STAGE_LOOP);
        td_status status = start(request);
        if (status) finish(request, status);
    }
}
