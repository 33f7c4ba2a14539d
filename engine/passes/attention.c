#include <math.h>

#include "engine/passes/match.h"
#include "engine/passes/passes.h"

enum { ADDS, SHOWS, HIDES }; /* what the mask does */

static const td_phrase_rule phrases[] = {
    /* softmax((a q / e) (b k) c / d + m + n) v, where k is transposed already. PyTorch also turns NaN weights
     * into 0. */
    {"Attention", "matmul(Weights, v)"},
    {"Weights", "select(is_nan(s), 0, s=softmax(Masked))", true},
    {"Weights", "s=softmax(Masked)", false},
    {"Masked", "add(Scaled, m)", ADDS},
    {"Masked", "add(add(Scaled, m), n)", ADDS},
    {"Masked", "select(m, Scaled, #f)", SHOWS},
    {"Masked", "select(m, #f, Scaled)", HIDES},
    {"Masked", "Scaled"},
    {"Scaled", "mul(Scores, #c)"},
    {"Scaled", "div(Scores, #d)"},
    {"Scaled", "Scores"},
    {"Scores", "p=matmul(Queries, Keys)"},
    {"Queries", "mul(q, #a)"},
    {"Queries", "div(q, #e)"},
    {"Queries", "q"},
    {"Keys", "mul(k, #b)"},
    {"Keys", "k"},
    {0},
};

static double scale_of(const td_match *match) {
    return td_bound_number(match, 'a', 1) * td_bound_number(match, 'b', 1) * td_bound_number(match, 'c', 1) /
           td_bound_number(match, 'd', 1) / td_bound_number(match, 'e', 1);
}

/* matmul treats a vector in its own way, so all three must be known to be matrices. The op scales q first,
 * which must not overflow. */
static bool is_attention(const td_match *match) {
    const int64_t *axis = td_fixed_setting(td_bound_node(match, 's'), "axis");
    for (const char *letter = "qkv"; *letter; letter++)
        if (td_bound_outline(match, *letter).least_rank < 2) return false;
    return axis && *axis == -1 && td_is_plain_product(td_bound_node(match, 'p')) &&
           td_is_plain_product(td_last_node(match)) && isnormal((float)scale_of(match)) &&
           fabs(scale_of(match)) <= 1 && td_numbers_suit(match, 'q');
}

static td_id put_attention(td_match *match) {
    const int masking = td_variant_of(match, "Masked");
    td_id mask = td_carry(match, 'm');
    if (td_bound(match, 'n') != TD_NO_VALUE)
        mask = td_put_node(match, (td_new_node){"add", 2, {mask, td_carry(match, 'n')}});
    if (masking != ADDS) mask = td_put_node(match, (td_new_node){"convert", 1, {mask}, {{"dtype", TD_BOOL}}});
    if (masking == HIDES) mask = td_put_node(match, (td_new_node){"not", 1, {mask}});
    return td_put_node(match,
                       (td_new_node){"attention",
                                     4,
                                     {td_carry(match, 'q'), td_carry(match, 'k'), td_carry(match, 'v'), mask},
                                     {{"scale", scale_of(match)},
                                      {"trans_k", true},
                                      {"hidden_score", td_bound_number(match, 'f', -INFINITY)},
                                      {"zero_nans", td_variant_of(match, "Weights")}}});
}

static const td_rule rules[] = {{"Attention", is_attention, put_attention}, {0}};

td_status td_fuse_attention(td_module **module, td_job *job) {
    return td_apply_rules(module, job, rules, phrases);
}
