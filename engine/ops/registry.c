#include "engine/ops/registry.h"

#include <assert.h>

#include "base/hash.h"

extern const td_op *const td_elementwise_family[];
extern const td_op *const td_axes_family[];
extern const td_op *const td_shape_family[];
extern const td_op *const td_indexing_family[];
extern const td_op *const td_selection_family[];
extern const td_op *const td_products_family[];
extern const td_op *const td_linalg_family[];
extern const td_op *const td_random_family[];
extern const td_op *const td_fft_family[];
extern const td_op *const td_sparse_family[];
extern const td_op *const td_images_family[];
extern const td_op *const td_search_family[];
extern const td_op *const td_trees_family[];
extern const td_op *const td_debug_family[];

static const struct {
    const char *name;
    const td_op *const *tables;
} families[] = {
    {"elementwise", td_elementwise_family},
    {"axes", td_axes_family},
    {"shape", td_shape_family},
    {"indexing", td_indexing_family},
    {"selection", td_selection_family},
    {"products", td_products_family},
    {"linalg", td_linalg_family},
    {"random", td_random_family},
    {"fft", td_fft_family},
    {"sparse", td_sparse_family},
    {"images", td_images_family},
    {"search", td_search_family},
    {"trees", td_trees_family},
    {"debug", td_debug_family},
};

/* What NumPy, ONNX, PyTorch and XLA call things. These are hints only: each op has one name. */
static const char *const aliases[][2] = {
    {"sum", "reduce_sum"},
    {"prod", "reduce_prod"},
    {"mean", "reduce_mean"},
    {"max", "reduce_max"},
    {"amax", "reduce_max"},
    {"min", "reduce_min"},
    {"amin", "reduce_min"},
    {"where", "select"},
    {"cast", "convert"},
    {"astype", "convert"},
    {"concat", "concatenate"},
    {"cat", "concatenate"},
    {"ln", "log"},
    {"take", "index_select"},
    {"embedding", "index_select"},
    {"constant", "identity"},
    {"copy", "identity"},
    {"eq", "compare"},
    {"ne", "compare"},
    {"lt", "compare"},
    {"le", "compare"},
    {"gt", "compare"},
    {"ge", "compare"},
    {"equal", "compare"},
    {"not_equal", "compare"},
    {"less", "compare"},
    {"greater", "compare"},
    {"batched_gemm", "matmul"},
    {"bmm", "matmul"},
    {"mm", "matmul"},
    {"dot", "matmul"},
    {"tensordot", "dot_general"},
    {"subtract", "sub"},
    {"multiply", "mul"},
    {"divide", "div"},
    {"negative", "neg"},
    {"power", "pow"},
    {"fmod", "rem"},
    {"mod", "remainder"},
    {"arcsin", "asin"},
    {"arccos", "acos"},
    {"arctan", "atan"},
    {"arcsinh", "asinh"},
    {"arccosh", "acosh"},
    {"arctanh", "atanh"},
    {"rand", "random_uniform"},
    {"randn", "random_normal"},
    {"randint", "random_integers"},
    {"gammaln", "lgamma"},
    {"bitwise_left_shift", "left_shift"},
    {"bitwise_right_shift", "right_shift"},
    {"clip", "clamp"},
    {"permute", "transpose"},
    {"flip", "reverse"},
    {"arange", "iota"},
    {"expand_dims", "unsqueeze"},
    {"broadcast_to", "broadcast_in_dim"},
    {"expand", "broadcast_in_dim"},
    {"diagonal", "extract_diagonal"},
    {"logistic", "sigmoid"},
    {"layer_normalization", "layer_norm"},
    {"gather_elements", "take_along_axis"},
};

enum { SLOT_COUNT = 4 * TD_MAX_OPS };
static td_op_entry entries[TD_MAX_OPS];
static int entry_count;
static const td_op_entry *slots[SLOT_COUNT];

static const td_op_entry **slot_for(td_text name) {
    size_t at = td_hash(name) % SLOT_COUNT;
    while (slots[at] && !td_text_is(name, slots[at]->op->name)) at = (at + 1) % SLOT_COUNT;
    return &slots[at];
}

static void add_entry(const td_op *op, const char *family) {
    assert(entry_count < TD_MAX_OPS && !td_op_find(td_text_of(op->name)));
    assert(op->elementwise || (op->infer && (op->run || op->plan)));
    td_op_entry *entry = &entries[entry_count];
    *entry = (td_op_entry){op, family, entry_count++};
    for (const td_input *input = op->inputs; input && input->name; input++) {
        entry->named_inputs++;
        entry->allowed_inputs = input->variadic ? TD_MAX_OPERANDS : entry->named_inputs;
        if (!input->optional) entry->required_inputs = entry->named_inputs;
        entry->has_indices |= input->role == TD_ROLE_INDEX;
    }
    while (op->outputs[entry->output_count]) entry->output_count++;
    while (op->keys && op->keys[entry->key_count].name) entry->key_count++;
    *slot_for(td_text_of(op->name)) = entry;
}

void td_ops_register(bool with_debug_ops) {
    for (size_t i = 0; i < TD_COUNT_OF(families); i++)
        for (const td_op *const *table = families[i].tables; *table; table++)
            for (const td_op *op = *table; op->name; op++)
                if (with_debug_ops || !op->debug) add_entry(op, families[i].name);
}

int td_op_count(void) { return entry_count; }
const td_op_entry *td_op_at(int index) { return &entries[index]; }
const td_op_entry *td_op_find(td_text name) { return name.length < 64 ? *slot_for(name) : NULL; }

td_status td_refuse_unknown_op(td_nearest nearest, td_error *error) {
    for (const td_op *const *table = td_debug_family; *table; table++)
        for (const td_op *op = *table; op->name; op++)
            if (td_text_is(nearest.typed, op->name))
                return td_fail(error, TD_UNKNOWN_OP, "%s is served only with --debug-ops", op->name);
    for (int i = 0; i < entry_count; i++) td_nearest_offer(&nearest, entries[i].op->name);
    for (size_t i = 0; i < TD_COUNT_OF(aliases); i++)
        td_nearest_offer_alias(&nearest, aliases[i][0], aliases[i][1]);
    return td_fail(error, TD_UNKNOWN_OP, "there is no op %s; the nearest is \"%s\", and `ops` lists them all",
                   td_quote(nearest.typed).text, nearest.best);
}
