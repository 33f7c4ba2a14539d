#include "kernels/products/costs.h"

#include "kernels/runtime.h"

double td_pack_cycles(const td_arithmetic *arithmetic, int64_t run_across, int64_t run_down) {
    const int lanes = arithmetic->lanes;
    if (run_across >= lanes) return 1.5 / lanes + 1 / (double)run_across;
    if (run_down >= lanes && lanes <= 16) return 3.0 / lanes + 1 / (double)run_down;
    return 1 + 0.5 / (double)td_max(run_across, run_down);
}

double td_macrokernel_cycles(const td_arithmetic *arithmetic, int64_t rows, int64_t columns, int64_t depth) {
    enum { SHORT_CALL = 10 };
    const double m = (double)rows, vectors = (double)td_ceil_div(columns, arithmetic->lanes);

    /* With few sums in flight each step waits for the one before. */
    const double step = m * vectors * arithmetic->cycles, waiting = 2 * vectors + 2;
    return (double)depth * (step > waiting ? step : waiting) + 1.5 * m * vectors + SHORT_CALL;
}

double td_dot_cycles(const td_arithmetic *arithmetic, int64_t depth, bool shares_vector) {
    const double steps = (double)td_ceil_div(depth, arithmetic->lanes);
    return steps * (arithmetic->cycles + (shares_vector ? 0.5 : 1)) + 4 + 6 * arithmetic->cycles;
}

td_cell_tiling td_tile_cells(double cycles, double bytes, int64_t cells) {
    enum { MANY = 64, ROOMY_TILE_CYCLES = 1000000 };
    if (cycles < TD_SHARED_CYCLES && bytes <= TD_SHARED_BYTES) return (td_cell_tiling){cells, cells, 1};
    double tiles = cycles / TD_TILE_CYCLES;
    if (tiles < TD_FEWEST_SHARED_TILES) tiles = TD_FEWEST_SHARED_TILES;
    if (tiles > MANY) tiles = MANY + cycles / ROOMY_TILE_CYCLES;
    const int64_t each = tiles >= (double)cells ? 1 : td_max(cells / td_even_tiles((int64_t)tiles), 1);
    return (td_cell_tiling){cells, each, td_ceil_div(cells, each)};
}
