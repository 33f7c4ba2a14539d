#include "engine/run/profile.h"

#include "base/clock.h"

td_status td_profile_keep_rows(td_profile *profile, const td_module *module, td_arena *arena,
                               td_error *error) {
    TD_ALLOCATE(profile->rows, module->value_count, arena, error);
    memset(profile->rows, 0, (size_t)module->value_count * sizeof(td_profile_row *));
    profile->arena = arena;
    profile->error = error;
    return TD_OK;
}

int64_t td_profile_now(const td_profile *profile, int depth) {
    return depth == 0 || profile->rows ? td_now() - profile->paused_for : 0;
}

void td_profile_pause(td_profile *profile) { profile->paused_at = td_now(); }

void td_profile_resume(td_profile *profile) {
    if (profile->paused_at) profile->paused_for += td_now() - profile->paused_at;
    profile->paused_at = 0;
}

static td_status add_row(td_profile *profile, int depth, const td_node *const *nodes, int node_count,
                         int input_count) {
    td_profile_row *row;
    TD_ALLOCATE(row, 1, profile->arena, profile->error);
    *row = (td_profile_row){.node_count = node_count};
    TD_ALLOCATE(row->nodes, node_count, profile->arena, profile->error);
    TD_ALLOCATE(row->inputs, input_count, profile->arena, profile->error);
    memcpy(row->nodes, nodes, (size_t)node_count * sizeof(td_node *));
    struct td_profile_rows *list = depth ? &profile->open[depth - 1]->steps : &profile->steps;
    *(list->last ? &list->last->next : &list->first) = row;
    list->last = profile->rows[nodes[node_count - 1]->first_output] = row;
    list->count++;
    return TD_OK;
}

static td_status add_input(td_profile *profile, td_profile_row *row, td_layout layout) {
    TD_TRY(td_layout_move(&layout, profile->arena, profile->error));
    row->inputs[row->input_count++] = layout;
    return TD_OK;
}

void td_profile_count(td_profile *profile, int depth, const td_node *node, int64_t started) {
    const int64_t nanoseconds = td_profile_now(profile, depth) - started;
    if (depth == 0 && nanoseconds > profile->slowest_nanoseconds) {
        profile->slowest = node;
        profile->slowest_nanoseconds = nanoseconds;
    }
    if (!profile->rows) return;
    profile->rows[node->first_output]->nanoseconds += nanoseconds;
    profile->rows[node->first_output]->calls++;
}

td_status td_profile_step(td_profile *profile, int depth, const td_step *step) {
    if (!profile->rows || profile->rows[step->node->first_output]) return TD_OK;
    const bool is_fused = step->chain_length > 1;
    TD_TRY(add_row(profile, depth, is_fused ? step->chain_nodes : &step->node,
                   is_fused ? step->chain_length : 1, step->input_count));
    td_profile_row *row = profile->rows[step->node->first_output];
    row->kernel = step->kernel;
    for (int i = 0; i < step->input_count; i++)
        if (step->inputs[i]) TD_TRY(add_input(profile, row, step->inputs[i]->layout));
    return TD_OK;
}

td_status td_profile_control_flow(td_profile *profile, int depth, const td_node *node,
                                  const td_module *module, const td_ndarray *registers) {
    if (!profile->rows) return TD_OK;
    td_profile_row **row = &profile->rows[node->first_output];
    if (!*row) {
        TD_TRY(add_row(profile, depth, &node, 1, node->input_count));
        for (int i = 0; i < node->input_count - (node->kind == TD_NODE_CALL); i++) {
            const td_module_value *value = &module->values[node->inputs[i]];
            TD_TRY(add_input(profile, *row, (value->constant ?: &registers[value->register_index])->layout));
        }
    }
    if (node->subgraphs[0]) profile->open[depth] = *row;
    return TD_OK;
}
