/* Finds formulas in a module and replaces them. A pattern is text:
 *
 *     add(x, y)   a node of that op, with no other inputs. Those of add and mul may be in either order.
 *     x           any value, or an input that is left out. A letter that comes twice is the same value.
 *     $w          the same for a constant that has a dtype
 *     #c          the same for a constant that is one real number
 *     0.5         such a constant of that value, to the precision of its dtype
 *     p=neg(x)    a value that also gets a letter
 *     Sum         the first of the phrases of that name with which all the rest matches
 *
 * The nodes of a match are in one graph, and nothing outside it reads any but the last. */
#pragma once

#include "engine/passes/outline.h"
#include "engine/passes/rewrite.h"

typedef struct td_match td_match;

typedef struct {
    const char *name, *pattern;
    int variant; /* for td_variant_of */
} td_phrase_rule;

typedef struct {
    const char *pattern;

    /* Optional. A fused op must give the answer of the nodes that it replaces, whatever their inputs. */
    bool (*holds)(const td_match *match);

    /* Gives the value that stands for the match, from td_put_node. */
    td_id (*replace)(td_match *match);

    const char *shared_op; /* optional: a cheap op whose nodes in the match may have other readers */
} td_rule;

/* Both lists end with {0}, and `phrases` may be NULL. A node is replaced by the first rule that it is the
 * last node of, and what is then unused is dropped. */
td_status td_apply_rules(td_module **module, td_job *job, const td_rule *rules,
                         const td_phrase_rule *phrases);

/* ---- A match's letters ---- */

/* TD_NO_VALUE for a letter that took no part, for which the others give NULL, zeros or the fallback. */
td_id td_bound(const td_match *match, char letter);
const td_node *td_bound_node(const td_match *match, char letter);
const td_ndarray *td_bound_constant(const td_match *match, char letter);
td_outline td_bound_outline(const td_match *match, char letter);
double td_bound_number(const td_match *match, char letter, double fallback);

const td_node *td_last_node(const td_match *match);

/* Whether a node that is put on that constant will be folded, and then takes its place in memory. */
bool td_is_foldable(const td_match *match, char letter);

/* That of the phrase which was taken for this name, or 0. */
int td_variant_of(const td_match *match, const char *name);

/* Whether the numbers in the match leave that value's rank, and its dtype even if it is a literal. */
bool td_numbers_suit(const td_match *match, char letter);

/* Whether a constant in the match has a dtype, and that is a float's. */
bool td_has_float_constant(const td_match *match);

/* ---- The replacement. The first failure is remembered, and later calls do nothing. ---- */

/* A number for a key, which for a list is its one item. */
typedef struct {
    const char *key;
    double value;
} td_new_setting;

enum { TD_MOST_NEW_INPUTS = 7, TD_MOST_NEW_SETTINGS = 4 };

/* Its errors name the place of the match's node `p`, or else of its last node. */
typedef struct {
    const char *op;
    int input_count;
    td_id inputs[TD_MOST_NEW_INPUTS]; /* of the new module */
    td_new_setting settings[TD_MOST_NEW_SETTINGS];
    const td_node *like; /* optional: a node with the same config, whose keys begin with all of these */
} td_new_node;

td_id td_put_node(td_match *match, td_new_node node);
td_id td_put_constant(td_match *match, const td_ndarray *tensor);

/* A value of the old module, or that of a letter, in the new one. */
td_id td_carry_value(td_match *match, td_id value);
static inline td_id td_carry(td_match *match, char letter) {
    return td_carry_value(match, td_bound(match, letter));
}
