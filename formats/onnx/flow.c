#include <assert.h>

#include "formats/onnx/flow.h"

#include "formats/onnx/graph.h"

const td_symbol *td_with_presence(td_lowering *node, const td_symbol *value, const td_symbol *is_present) {
    td_term *term = td_new_terms(node, 1);
    *term = *td_term_of(value);
    term->sibling_count = 1;
    term->is_present = is_present;
    return &term->facts;
}

const td_symbol *td_enter_step(td_lowering *node, const td_symbol *counter) {
    const td_symbol *outer = node->import->step, *odd = td_integer(node, 0x5851f42d4c957f2d);
    node->import->step = outer ? TD_APPLY(node, "add", TD_APPLY(node, "mul", outer, odd), counter) : counter;
    return outer;
}

/* ---- Values as tensors ---- */

/* Appends the tensors of a value that is to have the same parts as `form`. */
static void take_apart(td_lowering *node, const td_symbol *value, const td_symbol *form,
                       td_symbol_list *parts) {
    const td_term *term = td_term_of(value);
    if (!term->sequence != !td_term_of(form)->sequence)
        td_refuse(node, TD_INVALID_REQUEST, "a value is a sequence in one case and a tensor in another");
    if (td_term_of(form)->is_present) td_append(node, parts, term->is_present ?: td_number(node, TD_BOOL, 1));
    const td_packed_sequence packed =
        term->sequence ? td_pack_sequence(node, *term->sequence) : (td_packed_sequence){value};
    td_append(node, parts, packed.data);
    if (packed.table) td_append(node, parts, packed.table);
}

typedef struct {
    const td_term *first;
    int taken;
} part_cursor;

static const td_symbol *next_part(td_lowering *node, part_cursor *parts) {
    return td_sibling(node, &parts->first->facts, parts->taken++);
}

static const td_symbol *put_together(td_lowering *node, const td_symbol *form, part_cursor *parts) {
    const td_sequence *sequence = td_term_of(form)->sequence;
    const td_symbol *is_present = td_term_of(form)->is_present ? next_part(node, parts) : NULL;
    const td_symbol *value = next_part(node, parts);
    if (sequence)
        value = td_sequence_value(node, (td_sequence){sequence->dtype, sequence->like,
                                                      td_packed_from(node, value, next_part(node, parts))});
    return is_present ? td_with_presence(node, value, is_present) : value;
}

/* A form, with the parts of `a`, that covers both values. */
static const td_symbol *form_of_both(td_lowering *node, const td_symbol *a, const td_symbol *b) {
    const td_symbol *form;
    if (td_term_of(a)->sequence) {
        const td_sequence first = td_sequence_in(node, a), second = td_sequence_in(node, b);
        if (first.dtype != second.dtype)
            td_refuse(node, TD_DTYPE_MISMATCH, "a sequence has %s in one case and %s in another",
                      td_dtype_text(first.dtype), td_dtype_text(second.dtype));
        form = td_sequence_value(node,
                                 (td_sequence){first.dtype, td_like_either(node, first.like, second.like)});
    } else {
        form = td_like_both(node, a, b);
    }
    return td_with_presence(node, form, td_term_of(a)->is_present);
}

/* Appends what the parts of such a value are like. */
static void describe_parts(td_lowering *node, const td_symbol *form, td_symbol_list *likes) {
    const td_sequence *sequence = td_term_of(form)->sequence;
    if (td_term_of(form)->is_present) td_append(node, likes, td_like(node, TD_BOOL, 0, NULL));
    td_append(node, likes, sequence ? td_like(node, sequence->dtype, 1, NULL) : form);
    if (sequence)
        td_append(node, likes, td_like(node, TD_INT64, 2, (int64_t[]){TD_UNKNOWN_EXTENT, TD_ROW_LENGTH}));
}

/* ---- Branches ---- */

td_symbols td_lower_branches(td_lowering *node, const td_symbol *condition) {
    static const char *const attributes[] = {[TD_THEN] = "then_branch", [TD_ELSE] = "else_branch"};
    if (condition->constant && td_length_of(condition) == 1)
        return td_lower_subgraph(node, attributes[td_is_number(node, condition, 0) ? TD_ELSE : TD_THEN],
                                 (td_symbols){0});
    td_node choice = {TD_NODE_IF};
    td_symbols given[TD_MAX_SUBGRAPHS];
    for (int branch = TD_THEN; branch <= TD_ELSE; branch++) {
        td_symbol_list parts = {0};
        td_open_subgraph(node, (td_symbols){0});
        given[branch] = td_lower_subgraph(node, attributes[branch], (td_symbols){0});
        if (given[branch].count != given[TD_THEN].count)
            td_refuse(node, TD_INVALID_REQUEST, "the branches have %d and %d outputs", given[TD_THEN].count,
                      given[branch].count);
        if (td_has_failed(node)) return (td_symbols){0};
        for (int i = 0; i < given[branch].count; i++)
            take_apart(node, given[branch].items[i], given[TD_THEN].items[i], &parts);
        choice.subgraphs[branch] = td_close_subgraph(node, parts.list);
    }
    td_symbol_list forms = {0}, likes = {0}, results = {0};
    for (int i = 0; i < given[TD_THEN].count; i++)
        td_append(node, &forms, form_of_both(node, given[TD_THEN].items[i], given[TD_ELSE].items[i]));
    for (int i = 0; i < forms.list.count; i++) describe_parts(node, forms.list.items[i], &likes);
    part_cursor outputs = {td_add_control_flow(node, choice, TD_OF(condition), likes.list)};
    for (int i = 0; i < forms.list.count; i++)
        td_append(node, &results, put_together(node, forms.list.items[i], &outputs));
    return results.list;
}

/* ---- Loops ---- */

/* The engine's loop carries the counter, whether to go on, and the state. It appends to the sequences that
 * the body only adds to, which would otherwise be copied at each step, and then to the stacks. */
enum { COUNTER, GOES_ON };

typedef struct {
    const td_symbol *form;
    bool is_appended_to;
} loop_variable;

typedef struct {
    td_lowering *node;
    const td_symbol *limit;
    td_symbols initial;
    loop_variable *variables;
    td_symbols given;       /* by the body */
    td_symbol_list carried; /* what the carries are like */
    int attempts;
} loop_lowering;

static const td_symbol *may_go_on(const loop_lowering *self, const td_symbol *counter,
                                  const td_symbol *condition) {
    td_lowering *node = self->node;
    condition = td_cast(node, td_scalar_of(node, condition), TD_BOOL);
    return self->limit ? TD_APPLY(node, "and", condition, td_compare(node, counter, "lt", self->limit))
                       : condition;
}

static bool is_as_general(const td_symbol *assumed, const td_symbol *both) {
    if (!assumed || !both) return assumed == both;
    return assumed->rank == both->rank &&
           (both->rank <= 0 ||
            memcmp(assumed->shape, both->shape, (size_t)both->rank * sizeof *both->shape) == 0);
}

/* Widens what is assumed of a variable to what the body gave. False if that changes it. */
static bool holds_for(const loop_lowering *self, loop_variable *variable, const td_symbol *given) {
    enum { CAREFUL_ATTEMPTS = 2 };
    const td_symbol *assumed = variable->form,
                    *both = variable->form = form_of_both(self->node, assumed, given);
    if (td_has_failed(self->node)) return true;
    if (td_term_of(assumed)->sequence)
        return is_as_general(td_term_of(assumed)->sequence->like, td_term_of(both)->sequence->like);
    if (is_as_general(assumed, both)) return true;
    if (self->attempts > CAREFUL_ATTEMPTS)
        td_set_facts(self->node, td_term_of(both), both->dtype, both->rank, NULL);
    return false;
}

/* Marks the sequences that the body only adds to. Ask once all else holds: narrower facts can hide a read. */
static bool find_appending(const loop_lowering *self, td_symbols state) {
    const td_symbol *const *given = self->given.items + 1;
    for (int i = 0; i < state.count; i++) { /* to give one in another's place is to read it */
        const td_sequence *after = td_term_of(given[i])->sequence,
                          *before = td_term_of(state.items[i])->sequence;
        if (after && after->front && (!before || before->front != after->front)) after->front->is_read = true;
    }
    bool has_found = false;
    for (int i = 0; i < state.count; i++) {
        const td_sequence *after = td_term_of(given[i])->sequence,
                          *before = td_term_of(state.items[i])->sequence;
        if (after && before && before->front && after->front == before->front && !before->front->is_read &&
            !td_term_of(state.items[i])->is_present)
            has_found = self->variables[i].is_appended_to = true;
    }
    return has_found;
}

/* A sequence that is appended to is not carried, so the body sees it as empty, and gives what it adds. */
static const td_symbol *state_in_body(td_lowering *node, const loop_variable *variable, part_cursor *inputs) {
    if (!variable->is_appended_to) return put_together(node, variable->form, inputs);
    return td_sequence_value(node, (td_sequence){td_sequence_in(node, variable->form).dtype});
}

/* Appends the parts of those of the values that are appended to, or of the others. */
static void take_state_apart(const loop_lowering *self, const td_symbol *const *values, bool appended_to,
                             td_symbol_list *parts) {
    for (int i = 0; i < self->initial.count; i++)
        if (self->variables[i].is_appended_to == appended_to)
            take_apart(self->node, values[i], self->variables[i].form, parts);
}

static td_module_graph *close_body(const loop_lowering *self, const td_symbol *counter) {
    td_lowering *node = self->node;
    td_symbol_list outputs = {0};
    counter = TD_APPLY(node, "add", counter, td_integer(node, 1));
    td_append(node, &outputs, counter);
    td_append(node, &outputs, may_go_on(self, counter, self->given.items[0]));
    take_state_apart(self, self->given.items + 1, false, &outputs);
    take_state_apart(self, self->given.items + 1, true, &outputs);
    for (int i = 1 + self->initial.count; i < self->given.count; i++)
        td_append(node, &outputs, td_unsqueeze(node, self->given.items[i], TD_INTS(0)));
    return td_close_subgraph(node, outputs.list);
}

/* NULL if it has to be lowered again. */
static td_module_graph *attempt_body(loop_lowering *self, td_loop_body *body) {
    td_lowering *node = self->node;
    const int count = self->initial.count;
    td_symbol_list state = {0};
    self->attempts++;
    self->carried = (td_symbol_list){0};
    td_append(node, &self->carried, td_like(node, TD_INT64, 0, NULL));
    td_append(node, &self->carried, td_like(node, TD_BOOL, 0, NULL));
    for (int i = 0; i < count; i++)
        if (!self->variables[i].is_appended_to) describe_parts(node, self->variables[i].form, &self->carried);
    part_cursor inputs = {td_open_subgraph(node, self->carried.list), GOES_ON + 1};
    for (int i = 0; i < count; i++)
        td_append(node, &state, state_in_body(node, &self->variables[i], &inputs));
    const td_symbol *counter = &inputs.first[COUNTER].facts, *outer_step = td_enter_step(node, counter);
    self->given = td_has_failed(node) ? (td_symbols){0} : body(node, counter, state.list);
    node->import->step = outer_step;
    if (self->given.count < 1 + count)
        td_refuse(node, TD_INVALID_REQUEST, "the body must have %d outputs or more, not %d", 1 + count,
                  self->given.count);
    if (td_has_failed(node)) return NULL;
    assert(self->given.items);
    bool holds = true;
    for (int i = 0; i < count; i++) holds &= holds_for(self, &self->variables[i], self->given.items[1 + i]);
    if (holds && !find_appending(self, state.list)) return close_body(self, counter);
    td_close_subgraph(node, (td_symbols){0});
    return NULL;
}

/* What a loop of no steps gives. An extent that is neither known nor declared is 0. */
static const td_symbol *empty_stack(td_lowering *node, const td_symbol *like, int output) {
    td_onnx_type declared;
    int64_t shape[TD_MAX_RANK + 1] = {0};
    td_read_body_type(node, true, output, &declared);
    const int rank = like->rank == TD_UNKNOWN_RANK ? declared.rank : like->rank;
    for (int axis = 0; axis < rank; axis++) {
        const int64_t known = td_known_extent(like, axis),
                      stated = declared.rank == rank ? declared.extents[axis].number : 0;
        shape[axis + 1] = td_max(known == TD_UNKNOWN_EXTENT ? stated : known, 0);
    }
    return td_new_constant(node, like->dtype, (td_ints){shape, (int)td_max(rank, 0) + 1}, &(void *){0});
}

static td_term *add_loop(const loop_lowering *self, td_module_graph *body, const td_symbol *condition) {
    td_lowering *node = self->node;
    const td_symbol *goes_on = td_sibling(node, &td_open_subgraph(node, self->carried.list)->facts, GOES_ON);
    const td_node loop = {
        TD_NODE_WHILE, .subgraphs = {[TD_BODY] = body, [TD_COND] = td_close_subgraph(node, TD_OF(goes_on))},
        .carries = self->carried.list.count, .is_elastic = true};
    td_symbol_list inputs = {0}, likes = self->carried;
    td_append(node, &inputs, td_integer(node, 0));
    td_append(node, &inputs, may_go_on(self, td_integer(node, 0), condition ?: td_number(node, TD_BOOL, 1)));
    take_state_apart(self, self->initial.items, false, &inputs);
    take_state_apart(self, self->initial.items, true, &inputs);
    for (int i = 0; i < self->initial.count; i++)
        if (self->variables[i].is_appended_to) describe_parts(node, self->variables[i].form, &likes);
    for (int i = 1 + self->initial.count; i < self->given.count; i++) {
        td_append(node, &inputs, empty_stack(node, self->given.items[i], i));
        td_append(node, &likes, td_like_stack(node, self->given.items[i], TD_UNKNOWN_EXTENT));
    }
    return td_add_control_flow(node, loop, inputs.list, likes.list);
}

td_symbols td_lower_loop(td_lowering *node, const td_symbol *limit, const td_symbol *condition,
                         td_symbols state, td_loop_body *body) {
    loop_lowering self = {node, limit ? td_scalar_of(node, limit) : NULL, state,
                          td_scratch(node, (size_t)state.count, sizeof *self.variables)};
    if (!self.variables) return (td_symbols){0};
    for (int i = 0; i < state.count; i++)
        self.variables[i].form = form_of_both(node, state.items[i], state.items[i]);
    td_module_graph *graph = NULL;
    while (!graph && !td_has_failed(node)) graph = attempt_body(&self, body);
    const td_symbol **results = td_scratch(node, (size_t)self.given.count, sizeof(const td_symbol *));
    if (!graph || !results) return (td_symbols){0};
    part_cursor outputs = {add_loop(&self, graph, condition), GOES_ON + 1};
    for (int appended_to = 0; appended_to <= 1; appended_to++)
        for (int i = 0; i < state.count; i++)
            if (self.variables[i].is_appended_to == appended_to)
                results[i] = put_together(node, self.variables[i].form, &outputs);
    for (int i = 0; i < state.count; i++)
        if (!td_term_of(self.given.items[1 + i])->is_present)
            results[i] = td_with_presence(node, results[i], NULL);
    for (int i = state.count; i < self.given.count - 1; i++) results[i] = next_part(node, &outputs);
    return (td_symbols){results, self.given.count - 1};
}
