#include "kernels/products/scale.h"

#include "kernels/isa.h"

#define EACH_INEXACT(X, t, n) TD_EACH_FLOAT(X, t, n) TD_EACH_COMPLEX(X, t, n)
TD_DISPATCH(td_scaler, scaler, EACH_INEXACT)

enum { TILE = 1 << 17 };

static void scale_tile(const void *context, int64_t tile, __attribute__((unused)) void *scratch) {
    const td_scaling *scaling = context;
    const int64_t end = td_min((tile + 1) * TILE, td_view_count(scaling->result));
    scaler_for(scaling->result->dtype)->run(scaling, tile * TILE, end);
}

void td_scale(td_runtime *runtime, const td_scaling *scaling) {
    td_scaling by_rows = *scaling;
    const td_view *addend = scaling->addend;
    td_view row;
    if (addend && addend->shape[1] == 1) { /* a column is one long row */
        row = (td_view){addend->data, addend->dtype, 2, {1, addend->shape[0]}, {0, addend->strides[0]}};
        by_rows.addend = &row;
    }
    td_for_tiles(runtime, td_ceil_div(td_view_count(scaling->result), TILE), 0, scale_tile, &by_rows);
}
