/* The names and the shared memory that a request touches: claiming, locking, looking up and binding them. */
#include "base/clock.h"
#include "base/hash.h"
#include "server/rpc/request.h"

static td_tree_node *locks;

/* ---- Claims ---- */

static td_claim name_claim(td_text name, bool writes) {
    return (td_claim){td_hash(name), 0, INT64_MAX, writes};
}

static td_claim shm_claim(td_text name, int64_t offset, size_t bytes, bool writes) {
    int64_t end = (int64_t)(bytes > (uint64_t)(INT64_MAX - offset) ? INT64_MAX : (uint64_t)offset + bytes);
    return (td_claim){~td_hash(name), offset, td_max(end, offset + (offset < INT64_MAX)), writes};
}

/* The size of an output is not known before the plan, unless its `into` says. */
static size_t room_at(const td_target *target) {
    td_error ignored;
    td_view view;
    int64_t bytes;
    if (!target->expected_dtype || !target->expected_shape || td_read_expected_type(target, &view, &ignored))
        return SIZE_MAX;
    return td_dense_bytes(td_element_size(view.dtype), view.rank, view.shape, &bytes) ? (size_t)bytes
                                                                                      : SIZE_MAX;
}

/* The lookups inside a prepared graph are unknown until it is certain which graph will run. */
static void claim_program(td_request *request, td_claims *claims) {
    td_claim claim = name_claim(request->name, false);
    td_claims own = {.items = &claim};
    td_claims_add(&own, claim);
    const td_binding *program = td_store_find(&request->session->names, request->name);
    if (!program || !program->prepared || program->prepared->has_lookups ||
        td_order_is_contested(&request->session->order, &request->turn, &own))
        td_claims_read_all(claims);
    td_claims_add(claims, claim);
}

td_status td_claim_names(td_request *request, td_claims *claims) {
    const td_graph *graph = &request->graph;
    td_claim items[TD_MAX_CLAIMS];
    *claims = (td_claims){.items = items};
    for (int i = 0; i < request->write_count; i++)
        td_claims_add(claims, name_claim(request->writes[i].lock.key, true));
    for (int i = 0; request->has_into && i < request->target_count; i++) {
        const td_target *target = &request->run.targets[i];
        if (target->destination == TD_TO_SHM)
            td_claims_add(claims, shm_claim(target->name, target->offset, room_at(target), true));
    }
    if (request->method->touches == TD_TOUCHES_SHM)
        td_claims_add(claims, shm_claim(request->name, 0, SIZE_MAX, true));
    if (request->method->touches == TD_TOUCHES_ALL_NAMES) td_claims_read_all(claims);
    if (request->runs_program) claim_program(request, claims);
    for (int i = 0; i < graph->operand_count && !claims->reads_all; i++) {
        const td_operand *operand = &graph->operands[i];
        if (operand->source == TD_FROM_REF) td_claims_add(claims, name_claim(operand->name, false));
        if (operand->source == TD_FROM_SHM)
            td_claims_add(claims, shm_claim(operand->name, operand->offset,
                                            td_layout_bytes(operand->tensor.layout), false));
    }
    TD_ALLOCATE(claims->items, claims->count, request->arena, &request->error);
    memcpy(claims->items, items, (size_t)claims->count * sizeof *items);
    return TD_OK;
}

/* ---- Locks on shared names: one writer at a time, so that no update is lost ---- */

static td_link *waiters_for(td_text name) {
    td_tree_node *lock = td_name_is_shared(name) ? td_tree_find(locks, name) : NULL;
    return lock ? &TD_CONTAINER(lock, td_write, lock)->waiters : NULL;
}

static void lock_names(td_request *request) {
    for (int i = 0; i < request->write_count; i++) {
        td_write *write = &request->writes[i];
        if (!td_name_is_shared(write->lock.key)) continue;
        td_tree_insert(&locks, &write->lock);
        request->holds_locks = true;
    }
}

void td_unlock_names(td_request *request, td_link *woken) {
    for (int i = 0; request->holds_locks && i < request->write_count; i++) {
        td_write *write = &request->writes[i];
        if (!td_name_is_shared(write->lock.key)) continue;
        td_tree_remove(&locks, &write->lock);
        td_list_splice(woken, &write->waiters);
    }
    request->holds_locks = false;
}

/* ---- Looking up ---- */

static td_status find_binding(td_request *request, td_text name, bool wants_graph, td_binding **binding) {
    const char *kind = wants_graph ? "prepared graph" : "resident tensor";
    *binding = td_store_find(&request->session->names, name);
    if (*binding && ((*binding)->prepared != NULL) == wants_graph) return TD_OK;
    td_fail(&request->error, TD_NOT_FOUND, "there is no %s %s%s", kind, td_quote(name).text,
            *binding ? (wants_graph ? "; that name holds a tensor" : "; that name holds a graph")
            : td_name_is_shared(name) ? ""
                                      : " on this connection; only names that start with / are shared");
    return TD_NOT_FOUND;
}

static td_status find_shm(td_request *request, td_text name, td_shm **shm) {
    td_shm_set *set = &request->job.shared;
    for (int i = 0; i < set->count; i++) {
        *shm = set->items[i];
        if (td_text_is(name, (*shm)->name)) return TD_OK;
    }
    set->items = td_arena_extend(request->arena, set->items, set->count, &request->shm_capacity,
                                 sizeof(td_shm *), &request->error)
                     ?: set->items;
    if (set->count == request->shm_capacity) return td_allocation_status(&request->error);
    TD_TRY(td_shm_find(&request->session->attached, name, shm, &request->error));
    set->items[set->count++] = *shm;
    return TD_OK;
}

static td_status bind_shm(td_request *request, td_operand *operand) {
    TD_TRY(find_shm(request, operand->name, &operand->shm));
    TD_TRY(td_check_shm_range(operand->shm, operand->offset, operand->tensor.layout, &request->error));
    operand->tensor.data = operand->shm->base + operand->offset;
    return TD_OK;
}

static td_status bind_ref(td_request *request, td_operand *operand, bool *must_wait) {
    td_binding *binding;
    TD_TRY(find_binding(request, operand->name, false, &binding));
    if (!td_buffer_try_retain(binding->tensor.buffer)) {
        *must_wait = true;
        return TD_OK;
    }
    td_buffer_retain(binding->tensor.packed);
    operand->tensor = binding->tensor;
    operand->is_updated =
        request->write_count == 1 && td_text_equal(request->writes->lock.key, operand->name);
    binding->references++;
    request->bindings[request->binding_count++] = binding;
    return TD_OK;
}

static bool is_looked_up(const td_request *request, const td_operand *operand, td_source source) {
    return operand->source == source && (operand->is_constant || !request->graph.is_preparing);
}

static void release_bindings(td_request *request) {
    for (; request->binding_count > 0; request->binding_count--)
        td_binding_release(request->bindings[request->binding_count - 1]);
}

static td_status bind_refs(td_request *request, bool *must_wait, td_link **queue) {
    td_operand *operands = request->run.operands, *end = operands + request->run.graph->operand_count;
    for (td_operand *operand = operands; operand < end; operand++) {
        if (!is_looked_up(request, operand, TD_FROM_REF)) continue;
        if (!request->bindings)
            TD_ALLOCATE(request->bindings, end - operands, request->arena, &request->error);
        TD_TRY(bind_ref(request, operand, must_wait));
        if (!*must_wait) continue;
        *queue = waiters_for(operand->name); /* it is being updated in place */
        while (operand-- > operands)
            if (is_looked_up(request, operand, TD_FROM_REF)) td_tensor_release(&operand->tensor);
        release_bindings(request);
        break;
    }
    return TD_OK;
}

static td_status choose_graph(td_request *request) {
    td_run *run = &request->run;
    if (run->graph) return TD_OK;
    if (!request->runs_program) {
        run->graph = &request->graph;
        run->operands = request->graph.operands;
        return TD_OK;
    }
    td_binding *program;
    TD_TRY(find_binding(request, request->name, true, &program));
    TD_TRY(td_prepared_operands(program->prepared, &request->graph, &run->operands, &request->error));
    run->graph = program->prepared->graph;
    request->program = program;
    program->references++;
    return TD_OK;
}

td_status td_bind_names(td_request *request, bool *must_wait, td_link **queue) {
    *queue = NULL;
    for (int i = 0; i < request->write_count && !*queue; i++)
        *queue = waiters_for(request->writes[i].lock.key);
    if ((*must_wait = *queue)) return TD_OK;
    TD_TRY(choose_graph(request));
    TD_TRY(bind_refs(request, must_wait, queue));
    if (*must_wait) return TD_OK;
    lock_names(request);

    td_run *run = &request->run;
    for (int i = 0; i < run->graph->operand_count; i++)
        if (is_looked_up(request, &run->operands[i], TD_FROM_SHM))
            TD_TRY(bind_shm(request, &run->operands[i]));
    for (int i = 0; request->has_into && i < request->target_count; i++)
        if (run->targets[i].destination == TD_TO_SHM)
            TD_TRY(find_shm(request, run->targets[i].name, &run->targets[i].shm));
    return TD_OK;
}

/* ---- The end ---- */

void td_commit_names(td_request *request) {
    int64_t expiry = request->lifetime == TD_NEVER ? TD_NEVER : td_now() + request->lifetime;
    for (int i = 0; i < request->write_count; i++) {
        td_binding *binding = request->writes[i].binding;
        if (binding && (!request->session->is_closed || td_name_is_shared(binding->by_name.key)))
            td_store_bind(&request->session->names, binding, expiry);
    }
}

void td_release_request(td_request *request) {
    td_run *run = &request->run;
    if (run->seized) td_buffer_let_go(run->seized);
    td_run_clear(run);
    for (int i = 0; run->targets && i < request->target_count; i++)
        td_tensor_release(&run->targets[i].result);
    for (int i = 0; request->program && i < run->graph->operand_count; i++)
        td_tensor_release(&run->operands[i].tensor);
    td_kept_plan_release(request->kept_plan);
    td_binding_release(request->program);
    release_bindings(request);
    for (int i = 0; i < request->job.shared.count; i++) td_shm_release(request->job.shared.items[i]);

    /* A prepared graph lives in the arena of the request that made it, and its binding has taken both over.
     */
    if (request->prepared) {
        td_binding_release(request->writes->binding);
        return;
    }
    for (int i = 0; i < request->write_count; i++) td_binding_release(request->writes[i].binding);
    td_graph_clear(&request->graph);
    td_arena_free(request->arena);
}
