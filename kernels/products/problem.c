#include "kernels/products/problem.h"

#include "kernels/layout/stream.h"

#define EACH_ACCUMULATOR(X, t, n)                                                                            \
    TD_EACH_BOOL(X, t, n)                                                                                    \
    X(t, n, TD_UINT16, uint16) X(t, n, TD_UINT32, uint32) X(t, n, TD_UINT64, uint64) TD_EACH_BLAS(X, t, n)
#define EACH_STORED(X, t, n) EACH_ACCUMULATOR(X, t, n) X(t, n, TD_UINT8, uint8) TD_EACH_HALF(X, t, n)
TD_DISPATCH(td_arithmetics, arithmetics, EACH_ACCUMULATOR)
TD_DISPATCH(td_storage, storage, EACH_STORED)

/* Integers wrap, so the sign makes no difference to the bits. */
static td_dtype without_sign(td_dtype dtype) {
    return td_dtype_in(dtype, TD_SET_SIGNED) ? dtype - TD_INT8 + TD_UINT8 : dtype;
}

td_dtype td_accumulator_dtype(td_dtype dtype) {
    if (td_dtype_in(dtype, TD_SET_HALF)) return TD_FLOAT32;
    return without_sign(dtype) == TD_UINT8 ? TD_UINT16 : without_sign(dtype); /* no vector multiplies bytes */
}

td_dtype_set td_semiring_dtypes(td_semiring semiring) {
    return semiring == TD_PLUS_TIMES ? TD_SET_NUMERIC : semiring == TD_OR_AND ? TD_SET_BOOL : TD_SET_FLOAT;
}

const td_arithmetic *td_arithmetic_at(td_isa isa, td_semiring semiring, td_dtype dtype) {
    return &arithmetics_at(isa, td_accumulator_dtype(dtype))->semirings[semiring];
}

const td_storage *td_storage_at(td_isa isa, td_dtype dtype) { return storage_at(isa, without_sign(dtype)); }

td_isa td_level_for_columns(td_dtype dtype, int64_t columns) {
    enum { WIDEST_PANEL_BYTES = 128 };
    const bool is_wide =
        columns >= WIDEST_PANEL_BYTES / (int64_t)td_element_size(td_accumulator_dtype(dtype));
    return td_isa_active == TD_ISA_AVX512 && !is_wide ? TD_ISA_AVX2 : td_isa_active;
}

double td_contraction_nanoseconds(td_semiring semiring, td_dtype dtype, double products, double elements) {
    double per_element = (semiring == TD_LOG_SUM_EXP ? 3 : 0.1) + 0.03 * (double)td_element_size(dtype);
    const td_arithmetic *arithmetic = td_arithmetic_at(td_isa_active, semiring, dtype);
    return 200 + 0.4 * products * arithmetic->cycles / arithmetic->lanes + elements * per_element;
}

double td_gather_cycles(const td_problem *problem, int64_t run_across, int64_t run_down) {
    const int lanes = problem->arithmetic->lanes;
    if (run_across >= lanes) return 1.5 / lanes + 1 / (double)run_across;
    if (run_down >= lanes && lanes <= 16) return 3.0 / lanes + 1 / (double)run_down;
    return 1 + 0.5 / (double)td_max(run_across, run_down);
}

double td_microkernel_cycles(const td_problem *problem, const td_group *rows, const td_group *columns) {
    enum { SHORT_CALL = 10 };
    const td_arithmetic *arithmetic = problem->arithmetic;
    const double m = (double)rows->count, vectors = (double)td_ceil_div(columns->count, arithmetic->lanes);

    /* With few sums in flight each step waits for the one before. */
    const double step = m * vectors * arithmetic->cycles, waiting = 2 * vectors + 2;
    return (double)problem->depth.count * (step > waiting ? step : waiting) + 1.5 * m * vectors + SHORT_CALL;
}

bool td_result_streams(const td_problem *problem, const td_group *consecutive) {
    enum { SHALLOW = 16, LONG_RUN_BYTES = 1024 };
    const td_product_operand *result = &problem->operands[TD_RESULT];
    return result->is_words && td_problem_bytes(problem) >= 2 * TD_STREAM_BYTES &&
           problem->depth.count <= SHALLOW &&
           td_group_run(consecutive, TD_RESULT) * result->element_size >= LONG_RUN_BYTES;
}

/* Enough for the workers of a large machine to share, and to notice a cancellation in a long product. */
static double tiles_wanted(double cycles) {
    enum { SOME = 16, LONG_TILE_CYCLES = 8000000 };
    double tiles = cycles / TD_TILE_CYCLES;
    if (tiles < 2 && cycles >= TD_SHARED_CYCLES) return 2;
    return tiles <= SOME ? tiles : SOME + cycles / LONG_TILE_CYCLES;
}

int64_t td_parts_wanted(const td_problem *problem, double cycles, int64_t cells, int64_t depth_blocks) {
    enum { READS_PER_COPY = 32 }; /* keeps the copies small beside the operands */
    const td_product_operand *operands = problem->operands;
    double parts = tiles_wanted(cycles) / (double)cells;
    double affordable =
        (operands[TD_LEFT].count + operands[TD_RIGHT].count) / READS_PER_COPY / operands[TD_RESULT].count;
    if (parts > affordable) parts = affordable;
    if (parts < 2) return 1;
    return td_min((int64_t)parts & ~1, depth_blocks);
}

td_product_operand td_parts_begin(td_runtime *runtime, const td_problem *problem, int64_t parts) {
    enum { LAST_VECTOR_BYTES = 64 }; /* which `multiply` may read to its end */
    td_product_operand copies = problem->operands[TD_RESULT];
    if (parts == 1) return copies;
    copies.dtype = td_accumulator_dtype(copies.dtype);
    copies.storage = storage_at(problem->isa, copies.dtype);
    copies.element_size = problem->word_size;
    copies.is_words = true;
    copies.data =
        td_borrow(runtime, (size_t)(parts * (int64_t)copies.count * problem->word_size) + LAST_VECTOR_BYTES);
    return copies;
}

/* Multiplies them by a row of ones. Complex numbers go part by part, as in td_contract_alone. */
static void add_small_copies(const td_problem *problem, const td_product_operand *copies, int64_t parts) {
    const td_dtype dtype = td_dtype_part(copies->dtype);
    const td_arithmetic *arithmetic = td_arithmetic_at(problem->isa, problem->semiring, dtype);
    const int columns = (int)copies->count * (dtype == copies->dtype ? 1 : 2);
    const int64_t first_row = 0;
    arithmetic->multiply(&(td_matrices){arithmetic->one, copies->data, problem->operands[TD_RESULT].data,
                                        &first_row, &first_row, .b_step = columns,
                                        .b_panel = 2 * arithmetic->lanes, .items = 1, .rows = 1,
                                        .columns = columns, .depth = (int)parts});
}

static void add_copies(td_runtime *runtime, const td_problem *problem, const td_product_operand *copies,
                       int64_t parts) {
    const td_product_operand *result = &problem->operands[TD_RESULT];
    td_contraction sum = {
        problem->semiring, {copies->data, NULL, result->data}, {copies->dtype, copies->dtype, result->dtype}};
    td_contraction_add(&sum, parts, (int64_t)result->count, 0, 0);
    td_contraction_add(&sum, (int64_t)result->count, 1, 0, 1);
    td_contract_alone(runtime, &sum);
}

void td_parts_finish(td_runtime *runtime, const td_problem *problem, const td_product_operand *copies,
                     int64_t parts) {
    enum { FEW_PARTS = 16, FEW_WORDS = 16 << 10 };
    if (parts == 1) return;
    if (problem->operands[TD_RESULT].is_words && parts <= FEW_PARTS &&
        (double)parts * copies->count <= FEW_WORDS)
        add_small_copies(problem, copies, parts);
    else
        add_copies(runtime, problem, copies, parts);
    td_give_back(runtime, copies->data);
}

double td_problem_bytes(const td_problem *problem) {
    double bytes = 0;
    for (int i = 0; i < TD_OPERANDS; i++)
        bytes += problem->operands[i].count * (double)problem->operands[i].element_size;
    return bytes;
}

int64_t td_cells_per_tile(double cycles, double bytes, int64_t cells) {
    enum { MANY = 64, ROOMY_TILE_CYCLES = 1000000 };
    double tiles = cycles / TD_TILE_CYCLES;
    if (cycles < TD_SHARED_CYCLES && bytes <= TD_SHARED_BYTES) return cells;
    if (tiles < TD_FEWEST_SHARED_TILES) tiles = TD_FEWEST_SHARED_TILES;
    if (tiles > MANY) tiles = MANY + cycles / ROOMY_TILE_CYCLES;
    return tiles >= (double)cells ? 1 : td_max(cells / td_even_tiles((int64_t)tiles), 1);
}
