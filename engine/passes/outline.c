#include "engine/passes/outline.h"

#include "kernels/products/contraction.h"

td_outline td_outline_of(const td_module *module, const td_outline *outlines, td_id value) {
    if (value == TD_NO_VALUE) return (td_outline){0};
    const td_ndarray *constant = module->values[value].constant;
    if (!constant) return outlines[value];
    const td_layout layout = constant->layout;
    return (td_outline){layout.rank, layout.rank ? layout.shape[layout.rank - 1] : 0};
}

static const void *find_setting(const td_node *node, const char *name, bool allows_late_items) {
    for (int key = 0; key < node->entry->key_count; key++) {
        if (strcmp(node->entry->op->keys[key].name, name) != 0) continue;
        for (int i = 0; i < node->late_count; i++)
            if (node->late[i].key == key && (!allows_late_items || node->late[i].item == TD_WHOLE_SETTING))
                return NULL;
        return (const char *)node->config + node->entry->op->keys[key].offset;
    }
    return NULL;
}

const void *td_fixed_setting(const td_node *node, const char *key) { return find_setting(node, key, false); }

bool td_is_plain_product(const td_node *matmul) {
    const int *semiring = td_fixed_setting(matmul, "semiring");
    return semiring && *semiring == TD_PLUS_TIMES;
}

static int list_length(const td_node *node, const char *key) {
    const td_ints *list = find_setting(node, key, true);
    return list ? list->count : 0;
}

static td_outline broadcast_outline(const td_module *module, const td_outline *outlines,
                                    const td_node *node) {
    td_outline joint = {0};
    for (int i = 0; i < node->input_count; i++) {
        if (!td_node_reads(node, i)) continue;
        const td_outline input = td_outline_of(module, outlines, node->inputs[i]);
        joint.least_rank = (int)td_max(joint.least_rank, input.least_rank);
        if (input.width > 1) joint.width = input.width;
    }
    return joint;
}

static td_outline find_outline(const td_module *module, const td_outline *outlines, const td_node *node) {
    if (node->entry->op->elementwise) return broadcast_outline(module, outlines, node);
    if (td_node_is(node, "transpose")) return (td_outline){list_length(node, "perm")};
    if (td_node_is(node, "reshape") || td_node_is(node, "broadcast_in_dim"))
        return (td_outline){list_length(node, "shape")};

    const td_outline first = td_outline_of(module, outlines, node->inputs[0]);
    if (td_node_is(node, "layer_norm") || td_node_is(node, "rms_norm") || td_node_is(node, "softmax"))
        return first;
    if (td_node_is(node, "concatenate"))
        return (td_outline){broadcast_outline(module, outlines, node).least_rank};
    if (td_node_is(node, "slice") || td_node_is(node, "split")) return (td_outline){first.least_rank};
    if (td_node_is(node, "unsqueeze")) return (td_outline){first.least_rank + list_length(node, "axes")};
    if (td_node_is(node, "squeeze") && list_length(node, "axes") > 0)
        return (td_outline){(int)td_max(first.least_rank - list_length(node, "axes"), 0)};
    if (td_node_is(node, "index_select")) {
        const int64_t *axis = td_fixed_setting(node, "axis");
        if (axis && *axis == 0 && first.least_rank > 1)
            return (td_outline){first.least_rank - 1, first.width};
    }
    if (td_node_is(node, "matmul") || td_node_is(node, "linear") || td_node_is(node, "quantized_matmul")) {
        const td_outline second = td_outline_of(module, outlines, node->inputs[1]);
        if (second.least_rank > 1)
            return (td_outline){(int)td_max(first.least_rank, 1), second.width > 1 ? second.width : 0};
    }
    return (td_outline){0};
}

void td_outline_node(const td_module *module, td_outline *outlines, const td_node *node) {
    if (!node->entry || node->input_count == 0) return;
    const td_outline outline = find_outline(module, outlines, node);
    for (int i = 0; i < node->output_count; i++) outlines[node->first_output + i] = outline;
}
