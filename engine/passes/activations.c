#include "engine/passes/match.h"
#include "engine/passes/passes.h"

enum { BY_ERF, BY_TANH }; /* gelu's `approximate` */

static const td_phrase_rule phrases[] = {
    /* gelu(x) = x (1 + Curve) / 2, with the factors in any order */
    {"Gelu", "mul(mul(x, add(Curve, 1)), 0.5)"},
    {"Gelu", "mul(mul(x, 0.5), add(Curve, 1))"},
    {"Gelu", "mul(mul(add(Curve, 1), 0.5), x)"},
    {"Gelu", "div(mul(x, add(Curve, 1)), 2)"},

    /* erf(x / sqrt(2)), or tanh(sqrt(2 / pi) (x + 0.044715 x^3)) */
    {"Curve", "erf(div(x, 1.4142135623730951))", BY_ERF},
    {"Curve", "erf(mul(x, 0.7071067811865476))", BY_ERF},
    {"Curve", "tanh(mul(add(x, mul(Cube, 0.044715)), 0.7978845608028654))", BY_TANH},
    {"Curve", "tanh(mul(mul(x, 0.7978845608028654), add(mul(mul(x, 0.044715), x), 1)))", BY_TANH},
    {"Cube", "pow(x, 3)"},
    {"Cube", "mul(mul(x, x), x)"},
    {0},
};

/* tanh takes complex numbers too. */
static bool is_gelu(const td_match *match) {
    return td_numbers_suit(match, 'x') &&
           (td_variant_of(match, "Curve") == BY_ERF || td_has_float_constant(match));
}

static td_id put_gelu(td_match *match) {
    return td_put_node(
        match,
        (td_new_node){"gelu", 1, {td_carry(match, 'x')}, {{"approximate", td_variant_of(match, "Curve")}}});
}

static td_id put_silu(td_match *match) {
    return td_put_node(match, (td_new_node){"silu", 1, {td_carry(match, 'x')}});
}

static const td_rule rules[] = {
    {"Gelu", is_gelu, put_gelu},
    {"mul(x, sigmoid(x))", NULL, put_silu},
    {0},
};

td_status td_fuse_activations(td_module **module, td_job *job) {
    return td_apply_rules(module, job, rules, phrases);
}
