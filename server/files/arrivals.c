#include "server/files/arrivals.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "server/files/errand.h"

td_binding *td_add_arrival(td_arrivals *arrivals, td_text name, int rank, td_error *error) {
    if (arrivals->count == arrivals->capacity) {
        td_binding **grown =
            reallocarray(arrivals->bindings, 2 * arrivals->capacity + 16, sizeof(td_binding *));
        if (!grown) {
            td_fail(error, TD_OVERLOADED, "%s", strerror(ENOMEM));
            return NULL;
        }
        arrivals->bindings = grown;
        arrivals->capacity = 2 * arrivals->capacity + 16;
    }
    td_binding *binding = td_binding_new(name, rank, error);
    if (binding) arrivals->bindings[arrivals->count++] = binding;
    return binding;
}

td_status td_add_tensor_arrival(td_arrivals *arrivals, td_text name, td_array *array, td_error *error) {
    td_binding *binding = td_add_arrival(arrivals, name, array->rank, error);
    if (!binding) return td_allocation_status(error);
    td_view view;
    td_set_shape(&view, array->dtype, array->rank, array->shape);
    td_view_set_row_major(&view);
    const td_layout layout = td_layout_in(&view, binding->numbers);
    td_buffer *buffer = td_buffer_new(td_layout_bytes(layout), TD_NEED_TENSOR);
    if (!buffer) return td_memory_refusal(td_layout_bytes(layout), error);
    array->data = td_buffer_data(buffer);
    binding->tensor = (td_ndarray){layout, array->data, buffer};
    return TD_OK;
}

typedef struct {
    td_arrivals *arrivals;
    const td_binding *clash;
} arrival_visit;

static void bind_all(void *argument) {
    arrival_visit *visit = argument;
    for (size_t i = 0; i < visit->arrivals->count; i++) {
        td_binding **binding = &visit->arrivals->bindings[i];
        if (td_store_find(NULL, (*binding)->by_name.key)) {
            visit->clash = *binding;
            return;
        }
        td_store_bind(NULL, *binding, TD_NEVER);
        td_binding_release(*binding);
        *binding = NULL;
    }
}

td_status td_bind_arrivals(td_arrivals *arrivals, td_error *error) {
    arrival_visit visit = {arrivals};
    td_on_loop(bind_all, &visit);
    if (!visit.clash) return TD_OK;
    return td_fail(error, TD_INVALID_CONFIG, "an earlier file has %s too; tell them apart with NAME=",
                   td_quote(visit.clash->by_name.key).text);
}

void td_arrivals_clear(td_arrivals *arrivals) {
    for (size_t i = 0; i < arrivals->count; i++) td_binding_release(arrivals->bindings[i]);
    free(arrivals->bindings);
    *arrivals = (td_arrivals){0};
}
