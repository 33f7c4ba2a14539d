#include "engine/passes/passes.h"

// clang-format off
static td_status (*const passes[])(td_module **, td_job *) = {
    td_fuse_quantized, /* before folding turns its weights into floats */
    td_fold_constants,
    td_drop_dead_nodes,
    td_fuse_activations,
    td_fuse_norms,
    td_fuse_attention,
    td_fold_channel_scales,
    td_fuse_finishes, /* takes in the activations */
    td_fuse_elementwise,
    td_pack_constants,
    td_drop_unpacked,
};
// clang-format on

td_status td_optimize(td_module **module, td_job *job) {
    for (size_t i = 0; i < TD_COUNT_OF(passes); i++) TD_TRY(passes[i](module, job));
    return TD_OK;
}
