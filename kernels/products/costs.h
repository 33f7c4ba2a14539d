/* Rough cycles on one core. They pick the driver and the size of the tiles. */
#pragma once

#include "kernels/products/arithmetic.h"

enum { TD_TILE_CYCLES = 75000, TD_SHARED_CYCLES = 50000 /* the least that is worth a second worker */ };

/* To pack or unpack an element of a block, given how many are consecutive along each of the block's sides. */
double td_pack_cycles(const td_arithmetic *arithmetic, int64_t run_across, int64_t run_down);

double td_macrokernel_cycles(const td_arithmetic *arithmetic, int64_t rows, int64_t columns, int64_t depth);

/* For one result. It is quicker if its neighbours share one of its two vectors. */
double td_dot_cycles(const td_arithmetic *arithmetic, int64_t depth, bool shares_vector);

/* A driver's work is a sequence of cells, and a tile is a run of them. */
typedef struct {
    int64_t cells, cells_per_tile, tiles;
} td_cell_tiling;

/* Little work on many bytes is still shared, for two cores have more cache. */
td_cell_tiling td_tile_cells(double cycles, double bytes, int64_t cells);

static inline int64_t td_first_cell(const td_cell_tiling *tiling, int64_t tile) {
    return td_min(tile * tiling->cells_per_tile, tiling->cells);
}
