/* A constant scale or shift for each channel, as in a batch norm, goes into the convolution before it:
 *
 *     conv(x, w, b) * s + t    becomes    conv(x, w * s, b * s + t)
 *
 * A round moves one of them, and then folds the new constants. */
#include <math.h>

#include "engine/passes/match.h"
#include "engine/passes/passes.h"

static bool is_transposed(const td_node *conv) { return *(const bool *)td_fixed_setting(conv, "transposed"); }

/* The axis of s that lines up with the result's channels. */
static int channel_axis(const td_match *match) {
    return td_bound_constant(match, 's')->layout.rank - td_bound_constant(match, 'w')->layout.rank + 1;
}

/* An infinite scale would make NaN of a zero weight. */
static bool is_finite(const td_ndarray *s, int axis) {
    const int64_t step = s->layout.shape[s->layout.rank + axis] * (int64_t)td_element_size(s->layout.dtype);
    for (int64_t i = 0; i < s->layout.shape[axis]; i++)
        if (!isfinite(td_scalar_real(td_scalar_load(s->layout.dtype, s->data + i * step)))) return false;
    return true;
}

static bool is_per_channel(const td_match *match) {
    const td_node *conv = td_bound_node(match, 'p');
    const td_ndarray *bias = td_bound_constant(match, 'b'), *s = td_bound_constant(match, 's');
    const td_layout w = td_bound_constant(match, 'w')->layout;
    const int axis = channel_axis(match);
    if (conv->late_count || *(const int *)td_fixed_setting(conv, "activation") ||
        !td_is_foldable(match, 'w') || w.rank < 3 || axis < 0 || axis > 1 || s->layout.dtype != w.dtype ||
        !td_dtype_in(w.dtype, TD_SET_FLOAT & ~TD_SET_HALF))
        return false;
    if (is_transposed(conv) && *(const int64_t *)td_fixed_setting(conv, "groups") != 1) return false;
    const int64_t channels = w.shape[is_transposed(conv)];
    if (td_bound(match, 'b') != TD_NO_VALUE &&
        !(bias && bias->layout.rank == 1 && bias->layout.shape[0] == channels))
        return false;
    return s->layout.shape[axis] == channels && td_layout_count(s->layout) == channels && is_finite(s, axis);
}

/* The numbers of s along the first of `rank` axes. */
static td_id put_numbers(td_match *match, int rank) {
    td_ndarray s = *td_bound_constant(match, 's');
    int64_t numbers[2 * TD_MAX_RANK];
    for (int i = 1; i < 2 * rank; i++) numbers[i] = 1;
    numbers[0] = s.layout.shape[channel_axis(match)];
    numbers[rank] = s.layout.shape[s.layout.rank + channel_axis(match)];
    s.layout = (td_layout){s.layout.dtype, rank, numbers};
    s.packed = NULL;
    return td_put_constant(match, &s);
}

static td_id put_folded(td_match *match) {
    const td_node *conv = td_bound_node(match, 'p');
    const char *op = td_node_name(td_last_node(match));
    const bool scales = td_node_is(td_last_node(match), "mul");
    td_id w = td_carry(match, 'w'), bias = td_carry(match, 'b');
    if (scales) {
        const int rank = td_bound_constant(match, 'w')->layout.rank - is_transposed(conv);
        w = td_put_node(match, (td_new_node){op, 2, {w, put_numbers(match, rank)}});
    }
    if (bias != TD_NO_VALUE)
        bias = td_put_node(match, (td_new_node){op, 2, {bias, put_numbers(match, 1)}});
    else if (!scales)
        bias = put_numbers(match, 1);
    return td_put_node(match, (td_new_node){"conv", 3, {td_carry(match, 'x'), w, bias}, .like = conv});
}

static const td_rule rules[] = {
    {"mul(p=conv(x, $w, b), $s)", is_per_channel, put_folded},
    {"add(p=conv(x, $w, b), $s)", is_per_channel, put_folded},
    {0},
};

td_status td_fold_channel_scales(td_module **module, td_job *job) {
    enum { MOST_ROUNDS = 5 }; /* a bias, a batch norm, and another scale and shift */
    for (int round = 0; round < MOST_ROUNDS; round++) {
        const int nodes = (*module)->graph.node_count;
        TD_TRY(td_apply_rules(module, job, rules, NULL));
        TD_TRY(td_fold_constants(module, job));
        if ((*module)->graph.node_count == nodes) break;
    }
    return TD_OK;
}
