#include "kernels/sparse/rows.h"
#include "kernels/template.h"

/* What four vector registers hold. */
enum { STRIP = 4 * TD_VECTOR_BYTES / sizeof(wide) };

TD_INLINE wide product(elem a, elem b) {
#ifdef TD_IS_COMPLEX /* C's own calls a function to look for infinities */
    return __builtin_complex(__real__ a * __real__ b - __imag__ a * __imag__ b,
                             __real__ a * __imag__ b + __imag__ a * __real__ b);
#else
    return widen(a) * widen(b);
#endif
}

static void by_vector(const td_csr_block *block) {
    const elem *values = block->values, *x = block->x;
    const int64_t *indices = block->indices;
    elem *out = block->out;
    for (int64_t row = 0, at = 0; row < block->rows; row++) {
        const int64_t end = block->starts[row + 1] - block->starts[0];
        wide even = 0, odd = 0;
        for (; at + 1 < end; at += 2) {
            even += product(values[at], x[indices[at]]);
            odd += product(values[at + 1], x[indices[at + 1]]);
        }
        if (at < end) even += product(values[at], x[indices[at]]);
        at = end;
        out[row] = narrow(even + odd + (block->accumulates ? widen(out[row]) : 0));
    }
}

/* With a constant width, the sums stay in registers. */
TD_INLINE void by_strip(const td_csr_block *block, int64_t row, int64_t column, int width) {
    const elem *values = block->values;
    wide sums[STRIP] = {0};
    for (int64_t at = block->starts[row] - block->starts[0]; at < block->starts[row + 1] - block->starts[0];
         at++) {
        const elem value = values[at],
                   *x = (const elem *)block->x + block->indices[at] * block->stride + column;
        for (int i = 0; i < width; i++) sums[i] += product(value, x[i]);
    }
    elem *out = (elem *)block->out + row * block->stride + column;
    if (block->accumulates)
        for (int i = 0; i < width; i++) sums[i] += widen(out[i]);
    for (int i = 0; i < width; i++) out[i] = narrow(sums[i]);
}

static void by_matrix(const td_csr_block *block) {
    for (int64_t row = 0; row < block->rows; row++) {
        int64_t column = 0;
        for (; column + STRIP <= block->width; column += STRIP) by_strip(block, row, column, STRIP);
#pragma GCC unroll 8
        for (int bit = __builtin_ctz(STRIP) - 1; bit >= 0; bit--) {
            if (!(block->width >> bit & 1)) continue;
            by_strip(block, row, column, 1 << bit);
            column += 1 << bit;
        }
    }
}

static void multiply(const td_csr_block *block) { (block->stride == 1 ? by_vector : by_matrix)(block); }

static void add_rows(void *out, const void *rows, int64_t count, int64_t width) {
    for (int64_t column = 0; column < width; column++) {
        wide sum = 0;
        for (int64_t row = 0; row < count; row++) sum += widen(((const elem *)rows)[row * width + column]);
        ((elem *)out)[column] = narrow(sum);
    }
}

const td_csr_loops TD_NAME(csr_loops) = {multiply, add_rows};
