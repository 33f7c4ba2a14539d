/* One attempt walks a pattern's text with a fixed list of choices: an order for each add or mul, and a phrase
 * for each name. After a failure the last choice that has another option moves on, as in an odometer. */
#include "engine/passes/match.h"

#include <assert.h>
#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "engine/passes/passes.h"

enum { LETTERS = 26, MOST_TERMS = 48 };

typedef struct {
    const td_node *node; /* that computes it */
    const td_module_graph *graph;
    int readers;
    const td_rule *rule; /* that replaces it */
} value_record;

typedef struct {
    const td_rule *rules;
    const td_phrase_rule *phrases;
    value_record *records;
    td_outline *outlines;
    bool replaces_any;
} matcher;

struct td_match {
    td_rewrite *rewrite;
    const matcher *matcher;
    const td_node *last;
    td_status status;

    /* Of this attempt. */
    uint32_t bound_letters;
    td_id letters[LETTERS];
    int node_count, phrase_count, constant_count, choice_count;
    const td_node *nodes[MOST_TERMS];
    const td_phrase_rule *phrases[MOST_TERMS];
    const td_ndarray *constants[MOST_TERMS];

    int choices_kept; /* from the attempt before */
    struct {
        int taken, options;
    } choices[MOST_TERMS];
};

/* ---- Letters ---- */

static const td_ndarray *constant_at(const td_match *match, td_id value) {
    return value == TD_NO_VALUE ? NULL : match->rewrite->from->values[value].constant;
}

static td_dtype stored_dtype(const td_ndarray *constant) {
    return constant->literal ? constant->literal->stored : constant->layout.dtype;
}

static double number_in(const td_ndarray *constant) {
    return td_scalar_real(td_scalar_load(stored_dtype(constant), constant->data));
}

td_id td_bound(const td_match *match, char letter) {
    return match->bound_letters >> (letter - 'a') & 1 ? match->letters[letter - 'a'] : TD_NO_VALUE;
}

const td_node *td_bound_node(const td_match *match, char letter) {
    return td_bound(match, letter) == TD_NO_VALUE ? NULL
                                                  : match->matcher->records[td_bound(match, letter)].node;
}

const td_ndarray *td_bound_constant(const td_match *match, char letter) {
    return constant_at(match, td_bound(match, letter));
}

td_outline td_bound_outline(const td_match *match, char letter) {
    return td_outline_of(match->rewrite->from, match->matcher->outlines, td_bound(match, letter));
}

double td_bound_number(const td_match *match, char letter, double fallback) {
    const td_ndarray *constant = td_bound_constant(match, letter);
    return constant ? number_in(constant) : fallback;
}

const td_node *td_last_node(const td_match *match) { return match->last; }

bool td_is_foldable(const td_match *match, char letter) {
    const value_record *records = match->matcher->records;
    return records[match->last->first_output].graph == &match->rewrite->from->graph &&
           records[td_bound(match, letter)].readers == 1;
}

int td_variant_of(const td_match *match, const char *name) {
    for (int i = 0; i < match->phrase_count; i++)
        if (strcmp(match->phrases[i]->name, name) == 0) return match->phrases[i]->variant;
    return 0;
}

bool td_numbers_suit(const td_match *match, char letter) {
    const bool may_be_literal = !td_bound_node(match, letter);
    for (int i = 0; i < match->constant_count; i++) {
        const td_ndarray *constant = match->constants[i];
        if (td_layout_count(constant->layout) != 1) continue;
        if (constant->layout.rank > td_bound_outline(match, letter).least_rank ||
            (may_be_literal && !constant->literal))
            return false;
    }
    return true;
}

bool td_has_float_constant(const td_match *match) {
    for (int i = 0; i < match->constant_count; i++)
        if (!match->constants[i]->literal && td_dtype_in(match->constants[i]->layout.dtype, TD_SET_FLOAT))
            return true;
    return false;
}

/* ---- One attempt. Each function that takes the text moves it past its term, if that matches. ---- */

static bool match_term(td_match *self, const char **text, td_id value);

static int choose(td_match *self, int options) {
    const int at = self->choice_count++;
    assert(at < MOST_TERMS);
    if (at >= self->choices_kept) self->choices[at].taken = 0, self->choices[at].options = options;
    return self->choices[at].taken;
}

static bool bind(td_match *self, char letter, td_id value) {
    assert(letter >= 'a' && letter <= 'z');
    if (self->bound_letters >> (letter - 'a') & 1) return self->letters[letter - 'a'] == value;
    self->bound_letters |= 1U << (letter - 'a');
    self->letters[letter - 'a'] = value;
    return true;
}

static bool take_constant(td_match *self, td_id value, bool as_number) {
    const td_ndarray *constant = constant_at(self, value);
    if (!constant) return false;
    assert(self->constant_count < MOST_TERMS);
    self->constants[self->constant_count++] = constant;
    if (!as_number) return !constant->literal;
    return td_layout_count(constant->layout) == 1 && td_dtype_in(stored_dtype(constant), TD_SET_REAL);
}

static bool match_number(td_match *self, const char **text, td_id value) {
    const double wanted = strtod(*text, (char **)text);
    if (!take_constant(self, value, true)) return false;
    const td_ndarray *constant = constant_at(self, value);
    static const double precisions[TD_DTYPE_COUNT] = {[TD_FLOAT16] = 0x1p-10,
                                                      [TD_BFLOAT16] = 0x1p-7,
                                                      [TD_FLOAT32] = FLT_EPSILON,
                                                      [TD_FLOAT64] = DBL_EPSILON};
    const double number = number_in(constant);
    const bool is_round = 2 * wanted == floor(2 * wanted); /* every dtype holds it */
    return number == wanted ||
           (!is_round && fabs(number - wanted) <= fabs(wanted) * precisions[constant->layout.dtype]);
}

static bool match_phrase(td_match *self, td_text name, td_id value) {
    const td_phrase_rule *first = self->matcher->phrases;
    while (!td_text_is(name, first->name)) first++;
    int options = 1;
    while (first[options].name && td_text_is(name, first[options].name)) options++;
    const td_phrase_rule *phrase = self->phrases[self->phrase_count] = first + choose(self, options);
    self->phrase_count++;
    const char *text = phrase->pattern;
    return match_term(self, &text, value);
}

static void note_node(td_match *self, const td_node *node) {
    for (int i = 0; i < self->node_count; i++)
        if (self->nodes[i] == node) return;
    assert(self->node_count < MOST_TERMS);
    self->nodes[self->node_count++] = node;
}

static bool match_node(td_match *self, td_text name, const char **text, td_id value) {
    if (value == TD_NO_VALUE) return false;
    const value_record *records = self->matcher->records;
    const td_node *node = records[value].node;
    if (!node || !node->entry || node->output_count != 1 || !td_text_is(name, node->entry->op->name) ||
        records[value].graph != records[self->last->first_output].graph)
        return false;
    note_node(self, node);
    const int swap = td_node_is(node, "add") || td_node_is(node, "mul") ? choose(self, 2) : 0;
    int input = 0;
    for (; *(*text)++ != ')'; input++) {
        *text += **text == ' ';
        if (!match_term(self, text, input < node->input_count ? node->inputs[input ^ swap] : TD_NO_VALUE))
            return false;
    }
    for (; input < node->input_count; input++)
        if (node->inputs[input] != TD_NO_VALUE) return false;
    return true;
}

static bool match_term(td_match *self, const char **text, td_id value) {
    const char *start = *text;
    if (*start == '$' || *start == '#') {
        *text += 2;
        return take_constant(self, value, *start == '#') && bind(self, start[1], value);
    }
    if (!isalpha((unsigned char)*start)) return match_number(self, text, value);
    while (isalpha((unsigned char)**text) || **text == '_') ++*text;
    const td_text name = {start, (size_t)(*text - start)};
    if (isupper((unsigned char)*start)) return match_phrase(self, name, value);
    if (**text == '(') return match_node(self, name, text, value);
    if (!bind(self, *start, value)) return false;
    if (**text != '=') return true;
    ++*text;
    return match_term(self, text, value);
}

/* ---- Searching ---- */

static bool is_closed(const td_match *self, const td_rule *rule) {
    for (int i = 0; i < self->node_count; i++) {
        const td_node *node = self->nodes[i];
        if (node == self->last || (rule->shared_op && td_node_is(node, rule->shared_op))) continue;
        int readers = 0;
        for (int j = 0; j < self->node_count; j++)
            for (int input = 0; input < self->nodes[j]->input_count; input++)
                readers += self->nodes[j]->inputs[input] == node->first_output;
        if (readers != self->matcher->records[node->first_output].readers) return false;
    }
    return true;
}

static bool find_match(td_match *self, td_rewrite *rewrite, const td_node *last, const td_rule *rule) {
    self->rewrite = rewrite, self->matcher = rewrite->context, self->last = last;
    self->status = TD_OK, self->choices_kept = 0;
    for (;;) {
        self->bound_letters = 0;
        self->node_count = self->phrase_count = self->constant_count = self->choice_count = 0;
        const char *text = rule->pattern;
        if (match_term(self, &text, last->first_output) && is_closed(self, rule) &&
            (!rule->holds || rule->holds(self)))
            return true;
        int at = self->choice_count - 1;
        while (at >= 0 && ++self->choices[at].taken == self->choices[at].options) at--;
        if (at < 0) return false;
        self->choices_kept = at + 1;
    }
}

/* A use of a value's shape alone does not count, as a plan computes nothing for it. */
static void record_graph(const td_module *module, matcher *self, const td_module_graph *graph) {
    for (int index = 0; index < graph->node_count; index++) {
        const td_node *node = &graph->nodes[index];
        for (int i = 0; i < node->input_count; i++)
            if (td_node_reads(node, i)) self->records[node->inputs[i]].readers++;
        for (int i = 0; i < node->late_count; i++)
            self->records[node->late[i].value].readers += node->late[i].reads_contents;
        for (int i = 0; i < TD_MAX_SUBGRAPHS && node->subgraphs[i]; i++)
            record_graph(module, self, node->subgraphs[i]);
        for (int i = 0; i < node->output_count; i++)
            self->records[node->first_output + i] = (value_record){node, graph};
        td_outline_node(module, self->outlines, node);
    }
    for (int i = 0; i < graph->output_count; i++) self->records[graph->outputs[i]].readers++;
}

/* ---- Replacing ---- */

td_id td_carry_value(td_match *match, td_id value) {
    td_id id = TD_NO_VALUE;
    if (!match->status) match->status = td_translate(match->rewrite, value, true, &id);
    return id;
}

td_id td_put_constant(td_match *match, const td_ndarray *tensor) {
    td_id id = TD_NO_VALUE;
    if (!match->status) match->status = td_add_constant(&match->rewrite->builder, tensor, &id);
    return id;
}

static td_status apply_setting(td_builder *builder, td_node *node, td_new_setting setting) {
    int key = 0;
    while (strcmp(node->entry->op->keys[key].name, setting.key) != 0) key++;
    void *field = td_setting(node, key);
    switch (node->entry->op->keys[key].type) {
    case TD_KEY_FLOAT: *(double *)field = setting.value; break;
    case TD_KEY_BOOL: *(bool *)field = setting.value != 0; break;
    case TD_KEY_CHOICE:
    case TD_KEY_DTYPE: *(int *)field = (int)setting.value; break;
    case TD_KEY_INTS: {
        int64_t *item;
        TD_ALLOCATE(item, 1, builder->module->head.arena, builder->error);
        *item = (int64_t)setting.value;
        *(td_ints *)field = (td_ints){item, 1};
        break;
    }
    default: *(int64_t *)field = (int64_t)setting.value;
    }
    return TD_OK;
}

static td_status put_node(td_match *match, const td_new_node *given, td_node *node) {
    td_builder *builder = &match->rewrite->builder;
    const int origin = (td_bound_node(match, 'p') ?: match->last)->origin;
    TD_TRY(td_begin_node(builder, TD_NODE_OP, td_op_find(td_text_of(given->op)), origin, node));
    if (given->like) TD_TRY(td_translate_settings(match->rewrite, node, given->like));
    for (int i = 0; i < TD_MOST_NEW_SETTINGS && given->settings[i].key; i++)
        TD_TRY(apply_setting(builder, node, given->settings[i]));
    int count = given->input_count;
    while (given->inputs[count - 1] == TD_NO_VALUE) count--;
    TD_TRY(td_set_input_count(builder, node, (uint32_t)count));
    memcpy(node->inputs, given->inputs, (size_t)count * sizeof(td_id));
    node->output_count = 1;
    return td_add_node(builder, node);
}

td_id td_put_node(td_match *match, td_new_node node) {
    td_node added;
    if (!match->status) match->status = put_node(match, &node, &added);
    return match->status ? TD_NO_VALUE : added.first_output;
}

static td_status copy_or_replace(td_rewrite *rewrite, const td_node *node) {
    const matcher *self = rewrite->context;
    const td_rule *rule = node->output_count == 1 ? self->records[node->first_output].rule : NULL;
    td_match match;
    if (!rule || !find_match(&match, rewrite, node, rule)) return td_copy_node(rewrite, node);
    rewrite->ids[node->first_output] = rule->replace(&match);
    return match.status;
}

/* Matches may overlap. One that lies inside another is replaced too, and then nothing reads it. */
static td_status replace_matches(td_rewrite *rewrite, td_module **module) {
    matcher *self = rewrite->context;
    if (!(self->records = td_per_value(rewrite, sizeof *self->records)) ||
        !(self->outlines = td_per_value(rewrite, sizeof *self->outlines)))
        return td_allocation_status(rewrite->job->error);
    record_graph(rewrite->from, self, &rewrite->from->graph);
    td_match match;
    for (value_record *record = self->records; record < self->records + rewrite->from->value_count;
         record++) {
        if (!record->node || record->node->output_count != 1) continue;
        for (const td_rule *rule = self->rules; rule->pattern && !record->rule; rule++)
            if (find_match(&match, rewrite, record->node, rule))
                record->rule = rule, self->replaces_any = true;
    }
    rewrite->visit = copy_or_replace;
    return self->replaces_any ? td_rewrite_module(rewrite, module) : TD_OK;
}

td_status td_apply_rules(td_module **module, td_job *job, const td_rule *rules,
                         const td_phrase_rule *phrases) {
    matcher self = {rules, phrases};
    TD_TRY(td_apply_pass(module, job, replace_matches, &self));
    return self.replaces_any ? td_drop_dead_nodes(module, job) : TD_OK;
}
