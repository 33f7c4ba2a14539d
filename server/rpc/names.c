/* The names and the shared memory that a request touches: claiming, locking, looking up and binding them. */
#include "base/clock.h"
#include "base/hash.h"
#include "server/rpc/callees.h"
#include "server/rpc/updates.h"

static td_tree_node *locks;

td_status td_check_writes(td_rpc_request *request) {
    for (int i = 0; request->access != TD_ACCESS_FULL && i < request->write_count; i++)
        if (td_name_is_shared(request->writes[i].lock.key))
            return td_fail(&request->error, TD_PERMISSION_DENIED,
                           "this token cannot change the shared name %s",
                           td_quote(request->writes[i].lock.key).text);
    return TD_OK;
}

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
static void claim_prepared(td_rpc_request *request, td_claims *claims) {
    td_claim claim = name_claim(request->name, false);
    td_claims own = {.items = &claim};
    td_claims_add(&own, claim);
    const td_binding *graph = td_store_find(&request->session->names, request->name);
    if (!graph || !graph->prepared || graph->prepared->has_lookups ||
        td_order_is_contested(&request->session->order, &request->turn, &own))
        td_claims_read_all(claims);
    td_claims_add(claims, claim);
}

static void claim_for_computation(td_rpc_request *request, td_claims *claims) {
    const td_computation *computation = request->computation;
    for (int i = 0; computation->targets.has_into && i < computation->targets.count; i++) {
        const td_target *target = &computation->targets.items[i];
        if (target->destination == TD_TO_SHM)
            td_claims_add(claims, shm_claim(target->name, target->offset, room_at(target), true));
    }
    if (computation->runs_prepared) claim_prepared(request, claims);
    for (int i = 0; i < computation->message.operands.count && !claims->reads_all; i++) {
        const td_operand *operand = &computation->message.operands.items[i];
        if (operand->origin == TD_FROM_GRAPH) td_claims_read_all(claims);
        if (operand->origin == TD_FROM_REF) td_claims_add(claims, name_claim(operand->name, false));
        if (operand->origin == TD_FROM_SHM)
            td_claims_add(claims, shm_claim(operand->name, operand->offset,
                                            td_layout_bytes(operand->tensor.layout), false));
    }
}

td_status td_claim_names(td_rpc_request *request, td_claims *claims) {
    td_claim items[TD_MAX_CLAIMS];
    *claims = (td_claims){.items = items};
    for (int i = 0; i < request->write_count; i++)
        td_claims_add(claims, name_claim(request->writes[i].lock.key, true));
    if (request->method->touches == TD_TOUCHES_SHM)
        td_claims_add(claims, shm_claim(request->name, 0, SIZE_MAX, true));
    if (request->method->touches == TD_TOUCHES_ALL_NAMES) td_claims_read_all(claims);
    if (request->computation) claim_for_computation(request, claims);
    TD_ALLOCATE(claims->items, claims->count, request->arena, &request->error);
    memcpy(claims->items, items, (size_t)claims->count * sizeof *items);
    return TD_OK;
}

/* ---- Locks on shared names: one writer at a time, so that no update is lost ---- */

static td_link *waiters_for(td_text name) {
    td_tree_node *lock = td_name_is_shared(name) ? td_tree_find(locks, name) : NULL;
    return lock ? &TD_CONTAINER(lock, td_write, lock)->waiters : NULL;
}

static void lock_names(td_rpc_request *request) {
    for (int i = 0; i < request->write_count; i++) {
        td_write *write = &request->writes[i];
        if (!td_name_is_shared(write->lock.key)) continue;
        td_tree_insert(&locks, &write->lock);
        request->holds_locks = true;
    }
}

bool td_replies_under_lock(const td_rpc_request *request) {
    if (!request->computation || request->write_count >= request->computation->targets.count) return false;
    for (int i = 0; i < request->write_count; i++)
        if (td_name_is_shared(request->writes[i].lock.key)) return true;
    return false;
}

void td_unlock_names(td_rpc_request *request, td_link *woken) {
    for (int i = 0; request->holds_locks && i < request->write_count; i++) {
        td_write *write = &request->writes[i];
        if (!td_name_is_shared(write->lock.key)) continue;
        td_tree_remove(&locks, &write->lock);
        td_list_splice(woken, &write->waiters);
    }
    request->holds_locks = false;
}

/* ---- Looking up ---- */

td_status td_find_binding(td_rpc_request *request, td_text name, bool wants_graph, td_binding **binding) {
    const char *kind = wants_graph ? "prepared graph" : "resident tensor";
    *binding = td_store_find(&request->session->names, name);
    if (*binding && ((*binding)->prepared != NULL) == wants_graph) return TD_OK;
    td_fail(&request->error, TD_NOT_FOUND, "there is no %s %s%s", kind, td_quote(name).text,
            *binding ? (wants_graph ? "; that name holds a tensor" : "; that name holds a graph")
            : td_name_is_shared(name) ? ""
                                      : " on this connection; only names that start with / are shared");
    return TD_NOT_FOUND;
}

static td_status find_shm(td_rpc_request *request, td_text name, td_shm_file **shm) {
    td_shm_set *set = &request->job.shared;
    for (int i = 0; i < set->count; i++) {
        *shm = set->items[i];
        if (td_text_is(name, (*shm)->name)) return TD_OK;
    }
    set->items = td_arena_extend(request->arena, set->items, set->count, &request->computation->shm_capacity,
                                 sizeof(td_shm_file *), &request->error)
                     ?: set->items;
    if (set->count == request->computation->shm_capacity) return td_allocation_status(&request->error);
    TD_TRY(td_shm_find(&request->session->attached, name, shm, &request->error));
    set->items[set->count++] = *shm;
    return TD_OK;
}

static td_status bind_shm(td_rpc_request *request, td_operand *operand) {
    TD_TRY(find_shm(request, operand->name, &operand->shm));
    TD_TRY(td_check_shm_range(operand->shm, operand->offset, operand->tensor.layout, &request->error));
    operand->tensor.data = operand->shm->base + operand->offset;
    return TD_OK;
}

static td_status bind_ref(td_rpc_request *request, td_operand *operand, bool *must_wait) {
    td_computation *computation = request->computation;
    td_binding *binding;
    TD_TRY(td_find_binding(request, operand->name, false, &binding));
    if (binding->writer) {
        *must_wait = true;
        return TD_OK;
    }
    td_tensor_retain(&binding->tensor);
    operand->tensor = binding->tensor;
    binding->references++;
    computation->bindings[computation->binding_count++] = binding;
    return TD_OK;
}

static bool is_looked_up(const td_computation *computation, const td_operand *operand, td_origin origin) {
    return operand->origin == origin && (operand->is_constant || !computation->is_preparing);
}

static void release_bindings(td_computation *computation) {
    for (; computation->binding_count > 0; computation->binding_count--)
        td_binding_release(computation->bindings[computation->binding_count - 1]);
}

static td_status bind_refs(td_rpc_request *request, bool *must_wait, td_link **queue) {
    td_computation *computation = request->computation;
    td_operand *operands = computation->message.operands.items,
               *end = operands + computation->message.operands.count;
    for (td_operand *operand = operands; operand < end; operand++) {
        if (!is_looked_up(computation, operand, TD_FROM_REF)) continue;
        if (!computation->bindings)
            TD_ALLOCATE(computation->bindings, end - operands, request->arena, &request->error);
        TD_TRY(bind_ref(request, operand, must_wait));
        if (!*must_wait) continue;
        *queue = waiters_for(operand->name); /* it is being updated in place */
        while (operand-- > operands)
            if (is_looked_up(computation, operand, TD_FROM_REF)) td_tensor_release(&operand->tensor);
        release_bindings(computation);
        break;
    }
    return TD_OK;
}

/* Counts each resident tensor once among what the request holds. */
static void count_residents(td_rpc_request *request) {
    td_computation *computation = request->computation;
    for (int i = 0; i < computation->binding_count; i++) computation->bindings[i]->is_counted = false;
    for (int i = 0; i < computation->binding_count; i++) {
        td_binding *binding = computation->bindings[i];
        if (!binding->is_counted) request->job.held_bytes += td_tensor_held_bytes(&binding->tensor);
        binding->is_counted = true;
    }
}

/* The binding is held, because the operands now point into its graph. */
static td_status choose_prepared(td_rpc_request *request) {
    td_computation *computation = request->computation;
    td_binding *binding;
    TD_TRY(td_find_binding(request, request->name, true, &binding));
    TD_TRY(td_apply_prepared(binding->prepared, &computation->message, &request->error));
    computation->prepared = binding;
    binding->references++;
    request->job.held_bytes += td_prepared_bytes(binding->prepared);
    return TD_OK;
}

static td_status bind_shared_memory(td_rpc_request *request) {
    td_computation *computation = request->computation;
    for (int i = 0; i < computation->message.operands.count; i++) {
        td_operand *operand = &computation->message.operands.items[i];
        if (is_looked_up(computation, operand, TD_FROM_SHM)) TD_TRY(bind_shm(request, operand));
    }
    for (int i = 0; computation->targets.has_into && i < computation->targets.count; i++) {
        td_target *target = &computation->targets.items[i];
        if (target->destination == TD_TO_SHM) TD_TRY(find_shm(request, target->name, &target->shm));
    }
    return TD_OK;
}

td_status td_bind_names(td_rpc_request *request, bool *must_wait, td_link **queue) {
    const td_computation *computation = request->computation;
    *queue = NULL;
    for (int i = 0; i < request->write_count && !*queue; i++)
        *queue = waiters_for(request->writes[i].lock.key);
    if ((*must_wait = *queue)) return TD_OK;
    if (computation && computation->runs_prepared && !computation->prepared) TD_TRY(choose_prepared(request));
    if (computation) TD_TRY(td_find_callees(request));
    if (computation) TD_TRY(bind_refs(request, must_wait, queue));
    if (*must_wait) return TD_OK;
    lock_names(request);
    if (!computation) return TD_OK;
    count_residents(request);
    TD_TRY(td_offer_updates(request));
    return bind_shared_memory(request);
}

/* ---- The end ---- */

void td_commit_names(td_rpc_request *request) {
    request->has_committed = true;
    for (int i = 0; i < request->write_count; i++) {
        td_binding *binding = request->writes[i].binding;
        if (!request->computation) {
            td_store_drop(&request->session->names, request->writes[i].lock.key);
            continue;
        }
        if (!binding || (request->session->is_closed && !td_name_is_shared(binding->by_name.key))) continue;
        const int64_t lifetime = request->computation->lifetime;
        td_store_bind(&request->session->names, binding,
                      lifetime == TD_NEVER ? TD_NEVER : td_now() + lifetime);
    }
}

static void release_computation(td_rpc_request *request, td_link *woken) {
    td_computation *computation = request->computation;
    td_end_updates(computation, request->has_committed);
    for (int i = 0; computation->targets.items && i < computation->targets.count; i++)
        td_tensor_release(&computation->targets.items[i].result);
    td_execution_close(&computation->execution);
    td_graph_message_clear(&computation->message);
    if (computation->definition) td_buffer_release_all(computation->definition->payloads);
    td_binding_release(computation->prepared);
    td_release_callees(computation);
    for (int i = 0; i < computation->binding_count; i++) {
        td_rpc_request *writer = td_writer_behind(computation->bindings[i]);
        if (writer && writer->stage == TD_STAGE_WAITING && !td_is_linked(&writer->waiting))
            td_list_append(woken, &writer->waiting);
        td_binding_release(computation->bindings[i]);
    }
}

void td_release_request(td_rpc_request *request, td_link *woken) {
    if (request->computation) release_computation(request, woken);
    for (int i = 0; i < request->job.shared.count; i++) td_shm_release(request->job.shared.items[i]);
    for (int i = 0; i < request->write_count; i++) td_binding_release(request->writes[i].binding);
    td_buffer_release_all(request->payloads);
    td_arena_free(request->arena);
}
