#include "kernels/elementwise/short.h"

#include <stdalign.h>

#include "kernels/elementwise/gather.h"
#include "kernels/layout/stream.h"

enum { VALUES = TD_MAP_MAX_INPUTS + TD_MAP_MAX_STEPS, MOST_BYTES = TD_SHORT_COUNT * sizeof(double _Complex) };

TD_INLINE td_u64v repeated(const char *element, int64_t size) {
    switch (size) {
    case 1: return vector_of_copies(element, 1);
    case 2: return vector_of_copies(element, 2);
    case 4: return vector_of_copies(element, 4);
    case 8: return vector_of_copies(element, 8);
    default: return vector_of_copies(element, 16);
    }
}

static __attribute__((noinline)) void gather_all(const td_view *input, const td_view *output, int64_t count,
                                                 char *to) {
    td_map_source source;
    source_cursor at;
    td_source_open(&source, input, output);
    seek(&source, &at, 0);
    TD_ISA_NAME(gather_source)(&source, &at, count, to);
}

/* Where the input lies as whole grains: in place, or in `room`. */
TD_INLINE const void *stage(const td_view *input, const td_view *output, int64_t count, char *room) {
    const int64_t size = (int64_t)td_element_size(input->dtype), padded = td_whole_grains(count);
    int64_t own = 1;
    bool is_dense = true;
    for (int axis = input->rank - 1; axis >= 0; own *= input->shape[axis--])
        is_dense &= input->strides[axis] == own || input->shape[axis] == 1;
    if (own == 1) {
        fill_lines(room, repeated(input->data, size), padded * size);
        return room;
    }
    is_dense &= own == count;
    if (is_dense && count == padded) return input->data;
    const int64_t whole = count * size & -64;
    fill_lines(room + whole, (td_u64v){0}, padded * size - whole);
    if (is_dense)
        td_move_bytes(room, input->data, count * size);
    else
        gather_all(input, output, count, room);
    return room;
}

static int run(const td_map_program *program, const td_view *inputs, const td_view *outputs, int64_t count) {
    alignas(64) char memory[VALUES * (MOST_BYTES + GATHER_SLACK)];
    const void *values[VALUES];
    td_dtype dtypes[VALUES];
    char *room = memory;
    const size_t padded = (size_t)td_whole_grains(count);
    for (int i = 0; i < program->input_count; i++) {
        dtypes[i] = inputs[i].dtype;
        values[i] = stage(&inputs[i], outputs, count, room);
        room += padded * td_element_size(dtypes[i]) + GATHER_SLACK;
    }
    const td_map_step *steps = program->steps;
    const int step_count = program->step_count;
    for (int s = 0; s < step_count; s++) {
        const void *operands[TD_MAP_MAX_ARITY];
        for (int i = 0; i < steps[s].arity; i++) {
            if (dtypes[steps[s].operands[i]] != steps[s].loop.operand_dtypes[i]) return TD_NEEDS_PLAN;
            operands[i] = values[steps[s].operands[i]];
        }
        if (steps[s].dtype != steps[s].loop.result_dtype) return TD_NEEDS_PLAN;
        if (!steps[s].loop.fn(count, operands, room, steps[s].loop.parameters)) return s;
        dtypes[TD_MAP_MAX_INPUTS + s] = steps[s].dtype;
        values[TD_MAP_MAX_INPUTS + s] = room;
        room += padded * td_element_size(steps[s].dtype);
    }
    for (int s = 0; s < step_count; s++)
        if (steps[s].output >= 0)
            td_move_bytes(outputs[steps[s].output].data, values[TD_MAP_MAX_INPUTS + s],
                          count * (int64_t)td_element_size(steps[s].dtype));
    return -1;
}

const td_short_runner TD_ISA_NAME(short_runner) = {run};
