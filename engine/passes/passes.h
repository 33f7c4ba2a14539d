/* Each pass turns a module into one that gives the same results. The caller's reference moves to the new
 * module, and on failure stays with the old one. Kernels run under the job, whose error gets any failure. */
#pragma once

#include "engine/graph/module.h"

/* Computes the nodes that depend on constants alone. */
td_status td_fold_constants(td_module **module, td_job *job);

/* Drops the nodes and constants that no output needs. */
td_status td_drop_dead_nodes(td_module **module, td_job *job);

/* Moves a constant scale or shift of each channel into the weights and the bias of a conv before it. */
td_status td_fold_channel_scales(td_module **module, td_job *job);

/* These replace what has been spelled out with one op: quantized_matmul and quantized_conv; gelu and silu;
 * layer_norm and rms_norm; attention; and linear, conv or quantized_matmul with a bias, a residual and an
 * activation. */
td_status td_fuse_quantized(td_module **module, td_job *job);
td_status td_fuse_activations(td_module **module, td_job *job);
td_status td_fuse_norms(td_module **module, td_job *job);
td_status td_fuse_attention(td_module **module, td_job *job);
td_status td_fuse_finishes(td_module **module, td_job *job);

/* Moves elementwise nodes next to their readers, where a plan makes one step of them. */
td_status td_fuse_elementwise(td_module **module, td_job *job);

/* Packs the constants that an op reads faster in a form of its own. */
td_status td_pack_constants(td_module **module, td_job *job);

/* Lets go of the elements of a constant whose every reader takes its packed form. */
td_status td_drop_unpacked(td_module **module, td_job *job);

/* All of the above, for a module that will run many times. */
td_status td_optimize(td_module **module, td_job *job);

/* Turns inputs into constants: `tensors` has one for each input, or NULL for an input that stays. */
td_status td_capture_inputs(td_module **module, const td_ndarray *const *tensors, td_job *job);
