/* Shared names that an errand has read at the start, on their way into the store. */
#pragma once

#include "formats/array.h"
#include "server/store/store.h"

/* All zero at first. */
typedef struct {
    td_binding **bindings;
    size_t count, capacity;
} td_arrivals;

/* The binding stays the list's, and is for the caller to fill. NULL with the error filled in. */
td_binding *td_add_arrival(td_arrivals *arrivals, td_text name, int rank, td_error *error);

/* The same with room for a row-major tensor, to which it points `array->data`. */
td_status td_add_tensor_arrival(td_arrivals *arrivals, td_text name, td_array *array, td_error *error);

/* Binds them in one visit to the loop, and refuses a name that is taken. */
td_status td_bind_arrivals(td_arrivals *arrivals, td_error *error);
void td_arrivals_clear(td_arrivals *arrivals);
