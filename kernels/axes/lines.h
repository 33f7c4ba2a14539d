/* What sort, argsort and top_k share: dense lines, and how to divide them among tiles. */
#pragma once

#include "kernels/axes/keys.h"
#include "kernels/runtime.h"
#include "kernels/view.h"

typedef struct {
    const td_key_codec *codec;
    const char *x;
    int64_t count, length, element_size;
    bool descending;
} td_lines;

const td_key_codec *td_key_codec_for(td_dtype dtype);

/* Copies x if its lines along `axis` are not dense. */
td_lines td_lines_along(td_runtime *runtime, const td_view *x, int axis, bool descending);

static inline const char *td_line_at(const td_lines *lines, int64_t line, int64_t position) {
    return lines->x + (line * lines->length + position) * lines->element_size;
}

/* Whether to sort one line after another, each with all workers, and not whole lines side by side. */
static inline bool td_lines_are_long(const td_lines *lines) {
    return lines->length > (lines->count < 8 ? 1 << 15 : 1 << 18);
}

static inline int64_t td_lines_per_tile(const td_lines *lines, int64_t tile_elements) {
    return lines->length * lines->count <= tile_elements ? lines->count
                                                         : td_max(tile_elements / lines->length, 1);
}

/* The first `kept` positions in each line's order, and, unless `values` is NULL, the elements there. */
void td_order_lines(td_runtime *runtime, const td_lines *lines, int64_t kept, char *values, int64_t *indices);
