/* A cell is a block of one head's queries. Both products are transposed, k q' and then v' weights. That makes
 * the keys and the values left operands, which the macrokernel reads wherever they lie: only q is packed. */
#include "kernels/attention/attention.h"

#include "kernels/attention/online_softmax.h"
#include "kernels/products/catalog.h"
#include "kernels/products/costs.h"

TD_DISPATCH(td_online_softmax, online_softmax, TD_EACH_NATIVE_FLOAT)

enum {
    QUERY_BYTES = 256,       /* of a row of a cell: the widest microtile */
    KEY_BLOCK = 96,          /* so that its scores fill half of the first-level cache */
    PASS_ELEMENTS = 1 << 21, /* of k and v, between two chances to cancel */
};

/* Offsets at a constant step. */
typedef struct {
    const int64_t *offsets;
    int run;
} even_steps;

typedef struct {
    const td_attention *given;
    const td_arithmetic *arithmetic;
    const td_online_softmax *softmax;
    const td_pack_kernels *for_elements, *for_words;
    int64_t word_size, queries, keys, depth, width;
    int stride;     /* queries in a cell */
    int64_t blocks; /* cells in a head */
    td_cell_tiling tiling;
    int64_t first_key, end_key; /* of this pass */
    char *kept;                 /* each cell's running softmax, if there are several passes */
    size_t running_bytes, scores_at, mask_at, running_at, result_at;
    even_steps q_rows, q_columns, k_rows, v_columns, mask_rows, mask_columns, result_rows, cell_rows,
        consecutive;
} attention_job;

static int64_t round_up(int64_t count, int64_t unit) { return td_ceil_div(count, unit) * unit; }

static td_pattern first_steps(even_steps steps, int64_t count) {
    return (td_pattern){steps.offsets, (int)count, steps.run};
}

static int64_t row_stride(const td_view *view) { return view->strides[view->rank - 2]; }
static int64_t column_stride(const td_view *view) { return view->strides[view->rank - 1]; }

static char *element_of(const td_view *view, char *matrix, int64_t row, int64_t column) {
    return matrix +
           (row * row_stride(view) + column * column_stride(view)) * (int64_t)td_element_size(view->dtype);
}

static char *matrix_of(const td_view *view, const td_view *result, int64_t head) {
    int64_t offset = 0;
    for (int axis = view->rank - 3; axis >= 0; head /= result->shape[axis--])
        offset +=
            head % result->shape[axis] / (result->shape[axis] / view->shape[axis]) * view->strides[axis];
    return view->data + offset * (int64_t)td_element_size(view->dtype);
}

typedef struct {
    int64_t first_query;
    int queries;
    char *k, *v, *mask;
    td_running_softmax running;
} attention_cell;

static void fetch_mask(const attention_job *job, const attention_cell *cell, int64_t key, char *scratch,
                       td_score_block *block) {
    const td_view *mask = &job->given->mask;
    const char *source = element_of(mask, cell->mask, cell->first_query, key);
    const td_pattern keys = first_steps(job->mask_columns, block->keys);
    block->mask = scratch + job->mask_at;
    block->mask_hides = job->given->mask_hides, block->hidden_score = job->given->hidden_score;
    block->mask_is_shared = row_stride(mask) == 0 || cell->queries == 1;
    const td_pattern queries = first_steps(job->mask_rows, block->mask_is_shared ? 1 : cell->queries);
    job->for_words->pack(scratch + job->mask_at, job->stride, job->arithmetic->nr, source,
                         block->mask_is_shared ? &queries : &keys, block->mask_is_shared ? &keys : &queries);
}

static void gather_block(const attention_job *job, const attention_cell *cell, int64_t key, int keys,
                         char *scratch) {
    const td_attention *given = job->given;
    const int nr = job->arithmetic->nr;
    td_score_block block = {scratch + job->scores_at, keys, .diagonal = keys};
    td_gemm_args args = {element_of(&given->k, cell->k, key, 0),
                         scratch,
                         block.scores,
                         job->k_rows.offsets,
                         job->cell_rows.offsets,
                         column_stride(&given->k),
                         nr,
                         nr * job->depth,
                         .items = 1,
                         .rows = keys,
                         .columns = cell->running.queries,
                         .depth = (int)job->depth};
    if (job->depth > 0)
        job->arithmetic->gemm(&args);
    else
        memset(block.scores, 0, (size_t)(keys * job->stride * job->word_size));

    if (cell->mask) fetch_mask(job, cell, key, scratch, &block);
    if (given->is_causal) block.diagonal = cell->first_query + given->offset - key;
    job->softmax->weigh(&cell->running, &block);

    args.a = element_of(&given->v, cell->v, key, 0), args.a_rows = job->v_columns.offsets,
    args.a_step = row_stride(&given->v);
    args.b = block.scores, args.b_step = job->stride, args.b_panel = nr;
    args.c = (char *)cell->running.rows + TD_FIRST_VALUE_ROW * job->stride * job->word_size;
    args.rows = (int)job->width, args.depth = keys, args.accumulate = true;
    job->arithmetic->gemm(&args);
}

static void pack_queries(const attention_job *job, const attention_cell *cell, int64_t head, char *scratch) {
    const td_view *q = &job->given->q;
    const int nr = job->arithmetic->nr;
    const td_pattern down = first_steps(job->q_columns, job->depth),
                     across = first_steps(job->q_rows, cell->queries);
    const int64_t words = round_up(cell->queries, nr) * job->depth;
    if (cell->queries % nr) memset(scratch, 0, (size_t)(words * job->word_size));
    job->for_elements->pack(scratch, nr, nr * job->depth,
                            element_of(q, matrix_of(q, &job->given->result, head), cell->first_query, 0),
                            &down, &across);
    job->softmax->scale(scratch, words, job->given->scale);
}

static void write_result(const attention_job *job, const attention_cell *cell, int64_t head, char *scratch) {
    const td_view *result = &job->given->result;
    const int nr = job->arithmetic->nr;
    const int64_t stride = round_up(job->width, nr);
    job->softmax->end(&cell->running, job->given->zeroes_nans || job->keys == 0);
    td_pattern down = first_steps(job->consecutive, cell->queries),
               across = first_steps(job->cell_rows, job->width);
    job->for_words->pack(scratch + job->result_at, stride, nr,
                         (char *)cell->running.rows + TD_FIRST_VALUE_ROW * job->stride * job->word_size,
                         &down, &across);
    down = first_steps(job->result_rows, cell->queries), across = first_steps(job->consecutive, job->width);
    job->for_elements->unpack(scratch + job->result_at, stride,
                              element_of(result, matrix_of(result, result, head), cell->first_query, 0),
                              &down, &across, false);
}

static void run_cell(const attention_job *job, int64_t index, char *scratch) {
    const td_attention *given = job->given;
    const int64_t head = index / job->blocks, first = index % job->blocks * job->stride;
    attention_cell cell = {first, (int)td_min(job->stride, job->queries - first),
                           matrix_of(&given->k, &given->result, head),
                           matrix_of(&given->v, &given->result, head),
                           given->mask.data ? matrix_of(&given->mask, &given->result, head) : NULL};
    cell.running = (td_running_softmax){
        job->kept ? job->kept + (size_t)index * job->running_bytes : scratch + job->running_at, job->width,
        job->stride, (int)round_up(cell.queries, job->arithmetic->lanes)};
    if (job->first_key == 0) job->softmax->start(&cell.running);
    const int64_t end =
        given->is_causal ? td_min(job->end_key, first + cell.queries + given->offset) : job->end_key;
    if (end > job->first_key) pack_queries(job, &cell, head, scratch);
    for (int64_t key = job->first_key; key < end; key += KEY_BLOCK)
        gather_block(job, &cell, key, (int)td_min(KEY_BLOCK, end - key), scratch);
    if (job->end_key == job->keys) write_result(job, &cell, head, scratch);
}

static void run_tile(const void *context, int64_t tile, void *scratch) {
    const attention_job *job = context;
    for (int64_t cell = td_first_cell(&job->tiling, tile); cell < td_first_cell(&job->tiling, tile + 1);
         cell++)
        run_cell(job, cell, scratch);
}

static even_steps tabulate(int64_t **next, int64_t count, int64_t step) {
    const even_steps steps = {*next, step == 1 ? (int)td_max(count, 1) : 1};
    for (int64_t i = 0; i < count; i++) *(*next)++ = i * step;
    return steps;
}

static void tabulate_all(td_runtime *runtime, attention_job *job) {
    const td_attention *given = job->given;
    const int64_t queries = td_min(job->stride, job->queries), keys = td_min(KEY_BLOCK, job->keys),
                  longest = td_max(job->width, KEY_BLOCK);
    int64_t *next =
        td_borrow(runtime, (size_t)(3 * queries + 2 * keys + job->depth + 3 * longest) * sizeof *next);
    job->q_rows = tabulate(&next, queries, row_stride(&given->q));
    job->q_columns = tabulate(&next, job->depth, column_stride(&given->q));
    job->k_rows = tabulate(&next, keys, row_stride(&given->k));
    job->v_columns = tabulate(&next, job->width, column_stride(&given->v));
    job->result_rows = tabulate(&next, queries, job->width);
    job->cell_rows = tabulate(&next, longest, job->stride);
    job->consecutive = tabulate(&next, longest, 1);
    if (!given->mask.data) return;
    job->mask_rows = tabulate(&next, queries, row_stride(&given->mask));
    job->mask_columns = tabulate(&next, keys, column_stride(&given->mask));
}

void td_attend(td_runtime *runtime, const td_attention *attention) {
    const td_view *result = &attention->result;
    const td_dtype words = attention->k.dtype;
    const int last = result->rank - 1;
    attention_job job = {attention,
                         td_arithmetic_at(td_isa_active, TD_PLUS_TIMES, words),
                         online_softmax_for(words),
                         td_pack_kernels_at(td_isa_active, result->dtype),
                         td_pack_kernels_at(td_isa_active, words),
                         (int64_t)td_element_size(words),
                         result->shape[last - 1],
                         attention->k.shape[last - 1],
                         attention->k.shape[last],
                         result->shape[last]};
    const int nr = job.arithmetic->nr;
    job.stride = (int)td_min(QUERY_BYTES / job.word_size, round_up(job.queries, nr));
    job.blocks = td_ceil_div(job.queries, job.stride);
    tabulate_all(runtime, &job);

    const size_t row_bytes = (size_t)(job.stride * job.word_size);
    job.running_bytes = (size_t)(TD_FIRST_VALUE_ROW + job.width) * row_bytes;
    job.scores_at = (size_t)job.depth * row_bytes;
    job.mask_at = job.scores_at + KEY_BLOCK * row_bytes;
    job.running_at = job.mask_at + KEY_BLOCK * row_bytes;
    job.result_at = job.running_at + job.running_bytes;
    const size_t scratch_bytes = job.result_at + (size_t)round_up(job.width, nr) * row_bytes;

    const int64_t cells = td_view_count(result) / job.queries / job.width * job.blocks;
    const int64_t span = round_up(td_ceil_div(PASS_ELEMENTS, job.depth + job.width), KEY_BLOCK);
    if (job.keys > span) job.kept = td_borrow(runtime, td_size_mul((size_t)cells, job.running_bytes));
    const double cycles = td_macrokernel_cycles(job.arithmetic, td_min(job.keys, span) + 16,
                                                td_min(job.stride, job.queries), job.depth + job.width + 16);
    job.tiling = td_tile_cells(cycles * (double)cells, 0, cells);
    do {
        job.first_key = job.end_key;
        job.end_key += td_min(span, job.keys - job.first_key);
        td_for_tiles(runtime, job.tiling.tiles, scratch_bytes, run_tile, &job);
    } while (job.end_key < job.keys);
}
