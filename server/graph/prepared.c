#include "server/graph/prepared.h"

/* ---- Folding and packing ---- */

/* Every folded value becomes an operand. Those that only a {dim} may still ask about keep just their layout.
 */
static td_status adopt_folded_value(td_graph *graph, const td_run *run, int value, td_error *error) {
    const td_place *place = run->plan->places[value];
    td_operand *operand;
    td_view view;
    TD_TRY(td_graph_add_operand(graph, &operand, error));
    td_layout_view(place->layout, NULL, &view);
    TD_TRY(td_layout_keep(&view, graph->arena, &operand->tensor.layout, error));
    operand->is_constant = true;
    operand->is_partial = !td_view_is_row_major(&view) || td_view_bytes(&view) != place->slot_bytes;
    if (run->plan->slots[place->slot].last_use == TD_USED_TO_THE_END) {
        operand->tensor.data = td_place_data(run, place);
        operand->tensor.buffer = td_buffer_retain(run->slots[place->slot].buffer);
    }
    graph->values[value].operand = graph->operand_count - 1;
    return TD_OK;
}

static td_status fold_in(td_graph *graph, td_job *job, td_arena *arena) {
    td_plan plan;
    TD_TRY(td_plan_graph(graph, graph->operands, true, arena, &plan, job->error));
    td_run run = {job, arena, graph, graph->operands, &plan};
    td_status status = td_run_steps(&run);
    for (int value = 0; value < graph->value_count && !status; value++)
        if (graph->values[value].operand < 0 && plan.places[value])
            status = adopt_folded_value(graph, &run, value, job->error);
    td_run_clear(&run);
    return status;
}

static td_status fold(td_graph *graph, td_job *job) {
    td_arena *arena = td_arena_new(TD_NEED_TENSOR);
    if (!arena) return td_memory_refusal(sizeof *arena, job->error);
    td_status status = fold_in(graph, job, arena);
    td_arena_free(arena);
    return status;
}

/* A captured tensor may belong to a name that is dropped later, so its layout is copied too. */
static td_status capture(td_graph *graph, td_operand *operand, td_error *error) {
    td_view view;
    td_layout_view(operand->tensor.layout, NULL, &view);
    operand->source = TD_FROM_DATA;
    operand->shm = NULL;
    return td_layout_keep(&view, graph->arena, &operand->tensor.layout, error);
}

static td_status pack_and_prune(td_graph *graph, td_job *job) {
    int *origins; /* per value: the operand that it most likely is, or -1 */
    TD_ALLOCATE(origins, graph->value_count, graph->arena, job->error);
    for (int value = 0; value < graph->value_count; value++) origins[value] = graph->values[value].operand;
    bool *is_used;
    TD_ALLOCATE(is_used, graph->value_count, graph->arena, job->error);
    memset(is_used, 0, (size_t)graph->value_count);
    for (int i = 0; i < graph->output_count; i++) is_used[graph->outputs[i]] = true;
    for (const td_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        if (node->is_folded) continue;
        for (int i = 0; i < node->input_count; i++) is_used[node->inputs[i]] = true;
        if (node->entry->op->is_mostly_alias) origins[node->first_output] = origins[node->inputs[0]];
        int right = node->entry->op->takes_packed && node->input_count > 1 ? origins[node->inputs[1]] : -1;
        if (right >= 0 && graph->operands[right].source == TD_FROM_DATA)
            TD_TRY(td_pack_tensor(job, &graph->operands[right].tensor));
    }
    for (int value = 0; value < graph->value_count; value++)
        if (!is_used[value] && graph->values[value].operand >= 0)
            td_tensor_release(&graph->operands[graph->values[value].operand].tensor);
    return TD_OK;
}

td_status td_prepare(td_graph *graph, td_job *job, td_prepared *prepared) {
    *prepared = (td_prepared){graph, .lock = PTHREAD_MUTEX_INITIALIZER};
    TD_TRY(fold(graph, job));
    for (td_operand *operand = graph->operands; operand < graph->operands + graph->operand_count; operand++) {
        if (operand->source != TD_FROM_REF && operand->source != TD_FROM_SHM) continue;
        if (operand->is_constant)
            TD_TRY(capture(graph, operand, job->error));
        else
            prepared->has_lookups = true;
    }
    return pack_and_prune(graph, job);
}

/* ---- Runs ---- */

td_status td_prepared_operands(const td_prepared *prepared, td_graph *inputs, td_operand **operands,
                               td_error *error) {
    const td_graph *graph = prepared->graph;
    for (const td_value *input = inputs->values; input < inputs->values + inputs->value_count; input++) {
        int value = td_graph_find(graph, input->name),
            operand = value < 0 ? -1 : graph->values[value].operand;
        if (operand < 0 || graph->operands[operand].source != TD_FROM_PARAMETER)
            return td_fail(error, TD_INVALID_REQUEST, "the graph has no input %s",
                           td_quote(input->name).text);
    }
    for (const td_operand *own = graph->operands; own < graph->operands + graph->operand_count; own++)
        if (own->source == TD_FROM_PARAMETER && td_graph_find(inputs, own->name) < 0)
            return td_fail(error, TD_INVALID_REQUEST, "the graph needs the input %s",
                           td_quote(own->name).text);

    TD_ALLOCATE(*operands, graph->operand_count, inputs->arena, error);
    for (int i = 0; i < graph->operand_count; i++) {
        const td_operand *own = &graph->operands[i];
        if (own->source == TD_FROM_PARAMETER)
            own = &inputs->operands[inputs->values[td_graph_find(inputs, own->name)].operand];
        (*operands)[i] = *own;
        td_tensor_retain(&own->tensor);
    }
    td_graph_clear(inputs);
    return TD_OK;
}

/* ---- Kept plans ---- */

/* It lives in its own arena. */
struct td_kept_plan {
    _Atomic int references;
    td_arena *arena;
    td_operand *operands; /* what it was made for: layouts without data */
    td_plan plan;
};

const td_plan *td_kept_plan_get(const td_kept_plan *kept) { return &kept->plan; }

void td_kept_plan_release(td_kept_plan *kept) {
    if (kept && --kept->references == 0) td_arena_free(kept->arena);
}

void td_prepared_clear(td_prepared *prepared) {
    for (int i = 0; i < TD_KEPT_PLANS; i++) td_kept_plan_release(prepared->plans[i]);
}

static bool suits(const td_kept_plan *kept, const td_graph *graph, const td_operand *operands) {
    for (int i = 0; i < graph->operand_count; i++) {
        if (graph->operands[i].source <= TD_FROM_LITERAL) continue;
        td_layout a = kept->operands[i].tensor.layout, b = operands[i].tensor.layout;
        if ((kept->operands[i].source == TD_FROM_LITERAL) != (operands[i].source == TD_FROM_LITERAL) ||
            kept->operands[i].encoded_dtype != operands[i].encoded_dtype || a.dtype != b.dtype ||
            a.rank != b.rank || memcmp(a.shape, b.shape, 2 * sizeof(int64_t) * (size_t)a.rank) != 0)
            return false;
    }
    return true;
}

static td_status make_plan(const td_graph *graph, const td_operand *operands, td_arena *arena,
                           td_kept_plan **made, td_error *error) {
    td_kept_plan *kept;
    TD_ALLOCATE(kept, 1, arena, error);
    *kept = (td_kept_plan){2, arena}; /* the cache's and the caller's */
    TD_ALLOCATE(kept->operands, graph->operand_count, arena, error);
    for (int i = 0; i < graph->operand_count; i++) {
        td_view view;
        td_layout_view(operands[i].tensor.layout, NULL, &view);
        kept->operands[i] = operands[i];
        TD_TRY(td_layout_keep(&view, arena, &kept->operands[i].tensor.layout, error));
    }
    TD_TRY(td_plan_graph(graph, kept->operands, false, arena, &kept->plan, error));
    *made = kept;
    return TD_OK;
}

/* Moves a plan to the front from `position`, and returns what stood there. Under the lock. */
static td_kept_plan *promote(td_prepared *prepared, td_kept_plan *kept, int position) {
    td_kept_plan *displaced = prepared->plans[position];
    memmove(prepared->plans + 1, prepared->plans, (size_t)position * sizeof(td_kept_plan *));
    prepared->plans[0] = kept;
    return displaced;
}

td_status td_prepared_plan(td_prepared *prepared, const td_operand *operands, bool may_plan,
                           td_kept_plan **kept, td_error *error) {
    *kept = NULL;
    pthread_mutex_lock(&prepared->lock);
    for (int i = 0; i < TD_KEPT_PLANS && prepared->plans[i] && !*kept; i++) {
        if (!suits(prepared->plans[i], prepared->graph, operands)) continue;
        *kept = promote(prepared, prepared->plans[i], i);
        (*kept)->references++;
    }
    pthread_mutex_unlock(&prepared->lock);
    if (*kept || !may_plan) return TD_OK;

    td_arena *arena = td_arena_new(TD_NEED_TENSOR);
    if (!arena) return td_memory_refusal(sizeof *arena, error);
    if (make_plan(prepared->graph, operands, arena, kept, error)) {
        td_arena_free(arena);
        return error->code;
    }
    pthread_mutex_lock(&prepared->lock);
    td_kept_plan *evicted = promote(prepared, *kept, TD_KEPT_PLANS - 1);
    pthread_mutex_unlock(&prepared->lock);
    td_kept_plan_release(evicted);
    return TD_OK;
}
