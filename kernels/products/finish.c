#include "kernels/products/finish.h"

#include <string.h>

#include "base/checked.h"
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

void td_finish_smoothly(const td_finish *finish, const td_result_block *block) {
    static const td_function functions[] = {[TD_SIGMOID] = TD_FN_SIGMOID,
                                            [TD_SILU] = TD_FN_SILU,
                                            [TD_TANH] = TD_FN_TANH,
                                            [TD_GELU] = TD_FN_GELU,
                                            [TD_GELU_TANH] = TD_FN_GELU_TANH};
    if (finish->activation < TD_SIGMOID) return;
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

void td_finish_block(const td_finish *finish, const td_result_block *block) {
    if (finish->bias || finish->residual || (finish->activation && finish->activation < TD_SIGMOID))
        finish_kernel_for(finish->dtype)->run(finish, block);
    td_finish_smoothly(finish, block);
}

enum { TILE_ELEMENTS = 32 << 10 };

typedef struct {
    const td_finish *finish;
    int64_t count, columns;
} finish_pass;

static void finish_tile(const void *context, int64_t tile, __attribute__((unused)) void *scratch) {
    const finish_pass *pass = context;
    const int64_t end = td_min((tile + 1) * TILE_ELEMENTS, pass->count);
    for (int64_t at = tile * TILE_ELEMENTS; at < end;) {
        const int64_t column = at % pass->columns, row = at - column,
                      count = td_min(pass->columns - column, end - at);
        td_finish_block(pass->finish, &(td_result_block){&row, 1, column, count});
        at += count;
    }
}

void td_finish_matrix(td_runtime *runtime, const td_finish *finish, int64_t rows, int64_t columns) {
    if (!finish->bias && !finish->residual && !finish->activation) return;
    const finish_pass pass = {finish, rows * columns, finish->bias ? columns : rows * columns};
    td_for_tiles(runtime, td_ceil_div(pass.count, TILE_ELEMENTS), 0, finish_tile, &pass);
}
