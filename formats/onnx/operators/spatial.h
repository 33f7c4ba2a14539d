/* Small steps that the operators on images share. */
#pragma once

#include "formats/onnx/lowering.h"

static inline const td_symbol *td_widen(td_lowering *node, const td_symbol *x) {
    return td_cast(node, x, td_widened(x->dtype));
}

/* The axes from `first` up to `end`. */
static inline td_ints td_axes_from(td_lowering *node, int first, int end) {
    int64_t *axes = end > first ? td_scratch(node, (size_t)(end - first), sizeof *axes) : NULL;
    for (int axis = first; axes && axis < end; axis++) axes[axis - first] = axis;
    return (td_ints){axes, axes ? end - first : 0};
}
