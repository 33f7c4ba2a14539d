/* The tensors that pass from one stage to another. A register holds references to its buffers. */
#pragma once

#include "engine/run/execution.h"

static inline int td_register_of(const td_execution *execution, td_id value) {
    return execution->module->values[value].register_index;
}

/* A constant or a register. A literal is given in the dtype that it takes alone. */
static inline td_status td_read_value(td_execution *execution, td_id value, const td_ndarray **tensor) {
    const td_module_value *own = &execution->module->values[value];
    *tensor = own->constant ?: &execution->registers[own->register_index];
    return (*tensor)->literal ? td_literal_as(*tensor, (*tensor)->layout.dtype, execution->job, tensor)
                              : TD_OK;
}

/* Gives an empty register that tensor, with its own copy of the layout, and takes no references. */
static inline td_status td_set_register(td_execution *execution, int index, const td_ndarray *tensor) {
    td_layout_room *room = &execution->rooms[index];
    const int count = 2 * tensor->layout.rank;
    if (count > room->capacity || !room->numbers) {
        TD_ALLOCATE(room->numbers, count, execution->arena, execution->job->error);
        room->capacity = count;
    }
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.*): a layout has as many strides as extents
    for (int i = 0; i < count; i++) room->numbers[i] = tensor->layout.shape[i];
    execution->registers[index] = *tensor;
    execution->registers[index].layout.shape = room->numbers;
    return TD_OK;
}

/* The same, with references. */
static inline td_status td_share_with_register(td_execution *execution, int index, const td_ndarray *tensor) {
    TD_TRY(td_set_register(execution, index, tensor));
    td_tensor_retain(tensor);
    return TD_OK;
}

/* Dirty memory for a tensor, counted as the job's. */
td_status td_fill_tensor(td_execution *execution, td_ndarray *tensor, size_t bytes);

void td_release_tensor_memory(td_execution *execution, td_ndarray *tensor);

/* The layout stays. */
static inline void td_empty_tensor(td_execution *execution, td_ndarray *tensor) {
    if (tensor->buffer || tensor->packed) td_release_tensor_memory(execution, tensor);
}

/* `first` starts one of the module's lists of registers. */
static inline void td_empty_registers(td_execution *execution, int first) {
    for (int index = first; index != TD_NO_REGISTER; index = execution->module->next_register[index])
        td_empty_tensor(execution, &execution->registers[index]);
}
