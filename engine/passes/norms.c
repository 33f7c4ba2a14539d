/* layer_norm and rms_norm over the last axis. */
#include "engine/passes/match.h"
#include "engine/passes/passes.h"

enum { RMS, LAYER };

static const td_phrase_rule phrases[] = {
    /* d / sqrt(mean(d^2) + e) * g + b, where d is x - mean(x) or x itself */
    {"Norm", "add(mul(Normal, $g), $b)"},
    {"Norm", "mul(Normal, $g)"},
    {"Norm", "Normal"},
    {"Normal", "div(d=Centred, sqrt(Spread))"},
    {"Normal", "mul(d=Centred, rsqrt(Spread))"},
    {"Normal", "mul(d=Centred, div(1, sqrt(Spread)))"},
    {"Centred", "sub(x, m=reduce_mean(x))", LAYER},
    {"Centred", "x", RMS},
    {"Spread", "add(v=reduce_mean(pow(d, 2)), #e)"},
    {"Spread", "add(v=reduce_mean(mul(d, d)), #e)"},
    {0},
};

static bool is_mean_of_rows(const td_node *mean) {
    const td_ints *axes = td_fixed_setting(mean, "axes");
    const bool *keepdims = td_fixed_setting(mean, "keepdims");
    return axes && axes->count == 1 && axes->items[0] == -1 && keepdims && *keepdims;
}

static bool is_norm(const td_match *match) {
    return is_mean_of_rows(td_bound_node(match, 'v')) &&
           (!td_bound_node(match, 'm') || is_mean_of_rows(td_bound_node(match, 'm'))) &&
           td_bound_number(match, 'e', 0) >= 0 && td_numbers_suit(match, 'x') &&
           td_has_float_constant(match) && td_bound_node(match, 'x'); /* a literal would take g's dtype */
}

/* The ops take only a scale and a bias that broadcast to x. */
static bool fits_rows(const td_match *match, char letter) {
    const td_ndarray *constant = td_bound_constant(match, letter);
    if (!constant) return false;
    const td_outline own = td_bound_outline(match, letter), x = td_bound_outline(match, 'x');
    return own.least_rank <= x.least_rank && x.width > 0 && own.width == x.width &&
           td_layout_count(constant->layout) == x.width;
}

static td_id put_norm(td_match *match) {
    const bool is_layer = td_variant_of(match, "Centred") == LAYER;
    const bool takes_scale = fits_rows(match, 'g'),
               takes_bias = takes_scale && is_layer && fits_rows(match, 'b');
    const td_id scale = td_carry(match, 'g'), bias = td_carry(match, 'b');
    td_id y = td_put_node(match, (td_new_node){is_layer ? "layer_norm" : "rms_norm",
                                               3,
                                               {td_carry(match, 'x'), takes_scale ? scale : TD_NO_VALUE,
                                                takes_bias ? bias : TD_NO_VALUE},
                                               {{"epsilon", td_bound_number(match, 'e', 0)}}});
    if (scale != TD_NO_VALUE && !takes_scale) y = td_put_node(match, (td_new_node){"mul", 2, {y, scale}});
    if (bias != TD_NO_VALUE && !takes_bias) y = td_put_node(match, (td_new_node){"add", 2, {y, bias}});
    return y;
}

static const td_rule rules[] = {{"Norm", is_norm, put_norm}, {0}};

td_status td_fuse_norms(td_module **module, td_job *job) {
    return td_apply_rules(module, job, rules, phrases);
}
