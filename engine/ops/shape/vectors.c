#include "engine/ops/shape/vectors.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "kernels/layout/copy.h"

td_view td_flat(td_runtime *runtime, const td_view *view) {
    return (td_view){td_dense(runtime, view).data, view->dtype, 1, {td_view_count(view)}, {1}};
}

td_status td_require_vector(const td_call *call, int input) {
    if (call->inputs[input].rank == 1) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH, "%s must have one axis, but has shape %s",
                   call->op->inputs[input].name, td_shape_text(&call->inputs[input]).text);
}

td_status td_refuse_entry(const td_call *call, int input, int64_t position, td_status code, const char *rule,
                          ...) {
    const td_view *view = &call->inputs[input];
    const int64_t offset =
        view->rank ? position * view->strides[0] * (int64_t)td_element_size(view->dtype) : 0;
    const td_scalar value = td_scalar_load(view->dtype, view->data + offset);
    char text[128] = "must be a whole number";
    if (value.kind == TD_SCALAR_FLOAT && (!isfinite(value.real) || value.real != floor(value.real))) {
        code = TD_INVALID_VALUE;
    } else {
        va_list arguments;
        va_start(arguments, rule);
        vsnprintf(text, sizeof text, rule, arguments);
        va_end(arguments);
    }
    td_fail(call->error, code, "%s[%" PRId64 "] is %s, but %s", call->op->inputs[input].name, position,
            td_scalar_text(value).text, text);
    return td_error_number(call->error, "position", position);
}
