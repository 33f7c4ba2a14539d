#include "kernels/products/finish.h"

#include <string.h>

#include "kernels/elementwise/functions.h"
#include "kernels/isa.h"

TD_DISPATCH(td_finish_kernel, finish_kernel, TD_EACH_NATIVE_FLOAT)

/* An elementwise loop runs on to the end of a grain, so the last elements go through a buffer. */
static void apply_in_place(const td_loop *loop, char *data, int64_t count, size_t size) {
    const int64_t whole = count & -TD_LOOP_GRAIN;
    if (whole > 0) loop->fn(whole, (const void *[]){data}, data, loop->parameters);
    if (whole == count) return;
    _Alignas(64) char rest[TD_LOOP_GRAIN * sizeof(double)] = {0};
    memcpy(rest, data + (size_t)whole * size, (size_t)(count - whole) * size);
    loop->fn(count - whole, (const void *[]){rest}, rest, loop->parameters);
    memcpy(data + (size_t)whole * size, rest, (size_t)(count - whole) * size);
}

void td_finish_block(const td_finish *finish, const td_result_block *block) {
    static const td_function functions[] = {[TD_SIGMOID] = TD_FN_SIGMOID,
                                            [TD_SILU] = TD_FN_SILU,
                                            [TD_TANH] = TD_FN_TANH,
                                            [TD_GELU] = TD_FN_GELU,
                                            [TD_GELU_TANH] = TD_FN_GELU_TANH};
    const bool is_smooth = finish->activation >= TD_SIGMOID;
    if (finish->bias || finish->residual || (finish->activation && !is_smooth))
        finish_kernel_for(finish->dtype)->run(finish, block);
    if (!is_smooth) return;
    const td_loop loop = td_function_loop(functions[finish->activation], finish->dtype);
    const size_t size = td_element_size(finish->dtype);
    for (int64_t i = 0; i < block->row_count;) {
        const int64_t start = block->rows[i];
        int64_t count = 0;
        for (; i < block->row_count && block->rows[i] == start + count; i++) count += block->columns;
        apply_in_place(&loop, (char *)finish->result + (size_t)(start + block->first_column) * size, count,
                       size);
    }
}
