#include "formats/onnx/facts.h"

#include "engine/run/lookup.h"

/* Larger or slower constant expressions wait for td_fold_constants, which does not keep what lies between. */
enum { MOST_FOLDED_ELEMENTS = 4096, MOST_FOLDED_NANOSECONDS = 1000000, MOST_GUESSED_RANK = 8 };

/* How the inputs are shown to the planner. */
typedef struct {
    bool is_exact; /* as they are */
    bool all_ones; /* or else with 1 for each unknown extent, or for every one */
    bool has_twos; /* for the unknown ones, in place of 1 */
    int guessed_rank;
} probe_kind;

typedef struct {
    td_lowering *node;
    const td_emission *use;
    probe_kind kind;
    td_arena *arena;
    td_builder builder;
    td_module *module;
    td_execution execution;
    td_term *outputs;
} planner_probe;

static td_status show_input(planner_probe *self, const td_symbol *x, td_ndarray *tensor) {
    if (x->constant && self->kind.is_exact) {
        *tensor = *x->constant;
        td_tensor_retain(tensor);
        return TD_OK;
    }
    td_view view = {.dtype = x->dtype,
                    .rank = x->rank == TD_UNKNOWN_RANK ? self->kind.guessed_rank : x->rank};
    for (int axis = 0; axis < view.rank; axis++) {
        const int64_t extent = td_known_extent(x, axis);
        view.shape[axis] =
            self->kind.all_ones || extent == TD_UNKNOWN_EXTENT ? 1 + self->kind.has_twos : extent;
    }
    TD_TRY(td_lay_out_output(&view, self->builder.error));
    return td_layout_keep(&view, self->arena, &tensor->layout, self->builder.error);
}

static td_status open_execution(planner_probe *self) {
    const td_symbols inputs = self->use->inputs;
    td_job *job = self->node->import->job;
    td_id *ids;
    td_node built;
    TD_TRY(td_builder_open(&self->builder, TD_NEED_TENSOR, job->error));
    TD_ALLOCATE(ids, inputs.count, self->arena, job->error);
    for (int i = 0; i < inputs.count; i++) {
        ids[i] = TD_NO_VALUE;
        if (inputs.items[i]) TD_TRY(td_add_input(&self->builder, &ids[i]));
    }
    TD_TRY(td_build_op(self->node, &self->builder, self->use, ids, true, &built));
    TD_ALLOCATE(ids, built.output_count, self->arena, job->error);
    for (int i = 0; i < built.output_count; i++) ids[i] = built.first_output + i;
    TD_TRY(td_builder_finish(&self->builder, ids, built.output_count, &self->module));
    self->module->cache = TD_NO_CACHE;
    TD_TRY(td_execution_open(&self->execution, self->module, job, self->arena));
    for (int i = 0, shown = 0; i < inputs.count; i++)
        if (inputs.items[i])
            TD_TRY(show_input(self, inputs.items[i], td_execution_input(&self->execution, shown++)));
    return TD_OK;
}

/* ---- Folding ---- */

static bool is_small(td_layout layout) { return td_layout_count(layout) <= MOST_FOLDED_ELEMENTS; }

/* A view of a whole constant costs nothing at any size. */
static bool should_fold(const planner_probe *self, const td_plan *plan) {
    const td_symbols inputs = self->use->inputs;
    if (!self->kind.is_exact || plan->has_unknown_extents || plan->nanoseconds > MOST_FOLDED_NANOSECONDS)
        return false;
    for (int i = 0; i < inputs.count; i++)
        if (inputs.items[i] && !inputs.items[i]->constant) return false;
    for (const td_result *result = plan->results; result < plan->results + plan->result_count; result++) {
        const td_place *place = result->place;
        const bool is_whole_view =
            plan->step_count == 0 && td_layout_bytes(place->layout) == place->storage->bytes;
        if (!is_small(place->layout) && !is_whole_view) return false;
    }
    return true;
}

static const td_symbol *keep_result(td_lowering *node, const td_ndarray *result) {
    if (!is_small(result->layout)) return td_constant_from(node, result);
    void *data;
    const td_symbol *copy = td_new_constant(node, result->layout.dtype,
                                            (td_ints){result->layout.shape, result->layout.rank}, &data);
    if (!data) return copy;
    td_view from, to;
    td_layout_view(result->layout, result->data, &from);
    td_layout_view(copy->constant->layout, data, &to);
    td_note_status(node, td_guarded_copy(node->import->job, &to, &from));
    return copy;
}

/* A complaint about the data is left to the run, which may never come to this node. */
static void fold(planner_probe *self) {
    if (td_execution_run(&self->execution)) return;
    for (int i = 0; i < self->outputs->sibling_count; i++) {
        const td_ndarray *result;
        if (!td_note_status(self->node, td_execution_output(&self->execution, i, &result))) return;
        self->outputs[i].facts = *keep_result(self->node, result);
    }
}

/* ---- Asking ---- */

static td_status ask_in(planner_probe *self) {
    const td_plan *plan;
    TD_TRY(open_execution(self));
    TD_TRY(td_find_plan(&self->execution, self->module->graph.stages, TD_PLAN_ALL, &plan));
    self->outputs = td_new_terms(self->node, plan->result_count);
    for (int i = 0; i < plan->result_count && !td_has_failed(self->node); i++) {
        const td_layout layout = plan->results[i].place->layout;
        td_set_facts(self->node, &self->outputs[i], layout.dtype, layout.rank, layout.shape);
    }
    if (!td_has_failed(self->node) && should_fold(self, plan)) fold(self);
    return TD_OK;
}

static td_status ask(td_lowering *node, const td_emission *use, probe_kind kind, td_term **outputs) {
    td_job *job = node->import->job;
    const size_t held = job->held_bytes;
    planner_probe self = {node, use, kind, td_arena_new(TD_NEED_TENSOR)};
    const td_status status = self.arena ? ask_in(&self) : td_memory_refusal(sizeof *self.arena, job->error);
    td_execution_close(&self.execution);
    td_module_release(self.module);
    td_builder_close(&self.builder);
    td_arena_free(self.arena);
    job->held_bytes = held;
    *outputs = self.outputs;
    return status;
}

/* Other extents might not have brought it about. */
static bool is_about_shapes(td_status status) {
    return status != TD_OK && status != TD_DTYPE_MISMATCH && status != TD_UNSUPPORTED_DTYPE &&
           status != TD_OVERLOADED && status != TD_CANCELLED && status != TD_KERNEL_FAULT;
}

/* ---- What holds for all extents ---- */

static bool has_unknown_rank(const td_emission *use) {
    bool is_unknown =
        strcmp(use->entry->op->name, "squeeze") == 0 && !(use->option_count && use->options->key);
    for (int i = 0; i < use->inputs.count; i++)
        is_unknown |= use->inputs.items[i] && use->inputs.items[i]->rank == TD_UNKNOWN_RANK;
    for (int i = 0; i < use->option_count; i++) {
        const td_option *option = &use->options[i];
        is_unknown |= option->key && option->kind == TD_OPTION_VALUE && strcmp(option->key, "axes") == 0 &&
                      td_length_of(option->value) == TD_UNKNOWN_EXTENT;
    }
    return is_unknown;
}

/* A 1 that came of broadcasting may have been an unknown extent. */
static void forget_stand_ins(td_symbols inputs, td_symbol *output) {
    for (int axis = 0; axis < output->rank; axis++)
        for (int i = 0; i < inputs.count && output->shape[axis] == 1; i++)
            if (output->rank - axis <= inputs.items[i]->rank)
                ((int64_t *)output->shape)[axis] = td_known_extent(inputs.items[i], axis - output->rank);
}

/* Whether each extent of the result grows with an input's, or else does not depend on it. Strides and clamped
 * bounds break that. */
static bool follows_extents(const td_emission *use) {
    static const char *const ops[] = {"transpose", "squeeze",      "unsqueeze", "reverse", "reshape", "split",
                                      "pad",       "index_select", "index_add", "nonzero", "matmul",  "gemm"};
    for (size_t i = 0; i < TD_COUNT_OF(ops); i++)
        if (strcmp(use->entry->op->name, ops[i]) == 0) return true;
    return strcmp(use->entry->family, "axes") == 0;
}

/* Keeps the extents that come out the same when the unknown ones are 2. */
static bool keep_steady_extents(td_lowering *node, const td_emission *use, td_term *outputs) {
    td_term *others;
    if (!follows_extents(use) || ask(node, use, (probe_kind){.has_twos = true}, &others) ||
        td_has_failed(node))
        return false;
    for (int i = 0; i < outputs->sibling_count; i++)
        for (int axis = 0; axis < outputs[i].facts.rank; axis++)
            if (outputs[i].facts.shape[axis] != td_known_extent(&others[i].facts, axis))
                ((int64_t *)outputs[i].facts.shape)[axis] = TD_UNKNOWN_EXTENT;
    return true;
}

static void take_stated_shape(td_lowering *node, const td_option *option, td_term *output) {
    const td_symbol *shape =
        option->kind == TD_OPTION_VALUE
            ? option->value
            : td_integers(node, option->kind == TD_OPTION_INT ? TD_INTS(option->integer) : option->list);
    td_set_facts(node, output, output->facts.dtype, (int)td_min(td_length_of(shape), TD_MAX_RANK + 1), NULL);
    for (int axis = 0; axis < output->facts.rank && !td_has_failed(node); axis++) {
        const td_symbol *item = td_item_of(node, shape, axis);
        if (item && item->constant)
            ((int64_t *)output->facts.shape)[axis] =
                td_max(*(const int64_t *)item->constant->data, TD_UNKNOWN_EXTENT);
    }
}

static void generalize(td_lowering *node, const td_emission *use, bool keeps_extents, td_term *outputs) {
    const bool lacks_rank = has_unknown_rank(use);
    if (keeps_extents && !lacks_rank && !td_has_late_options(use)) {
        if (use->entry->op->elementwise) {
            forget_stand_ins(use->inputs, &outputs->facts);
            return;
        }
        if (keep_steady_extents(node, use, outputs)) return;
        if (strcmp(use->entry->op->name, "slice") == 0) {
            for (int axis = 0; axis < outputs->facts.rank; axis++)
                if (use->inputs.items[0]->shape[axis] == TD_UNKNOWN_EXTENT)
                    ((int64_t *)outputs->facts.shape)[axis] = TD_UNKNOWN_EXTENT;
            return;
        }
    }
    for (td_term *output = outputs; output < outputs + outputs->sibling_count; output++)
        td_set_facts(node, output, output->facts.dtype, lacks_rank ? TD_UNKNOWN_RANK : output->facts.rank,
                     NULL);
    for (int i = 0; i < use->option_count; i++)
        if (use->options[i].key && strcmp(use->options[i].key, "shape") == 0)
            take_stated_shape(node, &use->options[i], outputs);
}

/* The op refuses every stand-in. Only the number of its outputs is certain. */
static td_term *assume_first_input(td_lowering *node, const td_emission *use) {
    const int count = td_count_outputs(use);
    td_term *outputs = td_new_terms(node, count);
    td_symbol first = {TD_INT64, TD_UNKNOWN_RANK};
    if (use->inputs.count && use->inputs.items[0]) first = *use->inputs.items[0];
    for (int i = 0; i < use->option_count; i++)
        if (use->options[i].key && strcmp(use->options[i].key, "dtype") == 0)
            first.dtype = (td_dtype)use->options[i].integer;
    for (int i = 0; i < count && !td_has_failed(node); i++)
        td_set_facts(node, &outputs[i], first.dtype, first.rank, NULL);
    return outputs;
}

td_term *td_foresee(td_lowering *node, const td_emission *use) {
    probe_kind kind = {.is_exact = !td_has_late_options(use), .guessed_rank = 1};
    for (int i = 0; i < use->inputs.count; i++)
        kind.is_exact &= !use->inputs.items[i] || td_is_exact(use->inputs.items[i]);
    td_term *outputs;
    td_status status = ask(node, use, kind, &outputs);

    /* A subgraph may well be wrong for the shapes at which it does not run. */
    if (kind.is_exact && (!is_about_shapes(status) || node->import->builder.depth == 0))
        return td_note_status(node, status) ? outputs : td_new_terms(node, 1);
    const bool keeps_extents = status == TD_OK;
    const int tries = has_unknown_rank(use) ? MOST_GUESSED_RANK : 1;
    for (int rank = 1; rank <= tries && is_about_shapes(status) && !td_has_failed(node); rank++)
        status = ask(node, use, (probe_kind){.all_ones = true, .guessed_rank = rank}, &outputs);
    if (is_about_shapes(status))
        outputs = assume_first_input(node, use);
    else if (!td_note_status(node, status))
        return td_new_terms(node, 1);
    if (!td_has_failed(node)) generalize(node, use, keeps_extents, outputs);
    return outputs;
}
