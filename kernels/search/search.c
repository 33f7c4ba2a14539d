/* The queries are cut into panels and the table into stripes. Each pair keeps heaps of its own, and takes a
 * tile of rows in each round. Hits have a total order, so the cuts leave no trace in the result. */
#include "kernels/search/search.h"

#include "base/half.h"
#include "kernels/isa.h"

#define EACH_TABLE_DTYPE(X, t, n) X(t, n, TD_INT8, int8) TD_EACH_FLOAT(X, t, n)
TD_DISPATCH(td_search_loops, search_loops, EACH_TABLE_DTYPE)

/* A panel's queries stay in the second-level cache, and its heaps too. */
enum { PANEL_BYTES = 384 << 10, PANEL_HITS = 1 << 14, FEWEST_QUERIES = 4 };
enum { TILES_PER_ROUND = 64, TILE_NANOSECONDS = 1000000, HITS_PER_TILE = 1 << 12 };

typedef struct {
    td_search search;
    td_dtype dtype; /* that scores are computed in */
    bool widens;    /* the rows to float64, before their loops see them */
    td_query_panel all;
    int64_t rows, panel, stripes, rows_per_tile, queries_per_tile;
    int64_t done; /* by earlier rounds: rows, or hits of each heap */
} table_search;

static double row_nanoseconds(const td_view *table, int64_t queries) {
    const double width = (double)table->shape[1];
    return 2 + 0.03 * width * (double)td_element_size(table->dtype) + (double)queries * (0.5 + 0.015 * width);
}

double td_search_nanoseconds(const td_view *table, int64_t queries, int64_t k) {
    const double rows = (double)table->shape[0], hits = fmin((double)k, rows);
    return rows * row_nanoseconds(table, queries) +
           (double)queries * (2 * (double)table->shape[1] + 10 * hits * log2(2 + rows));
}

static double element_at(const char *row, td_dtype dtype, int64_t at) {
    switch (dtype) {
    case TD_INT8: return ((const int8_t *)row)[at];
    case TD_FLOAT16: return td_float16_widen(((const uint16_t *)row)[at]);
    case TD_BFLOAT16: return td_bfloat16_widen(((const uint16_t *)row)[at]);
    case TD_FLOAT32: return ((const float *)row)[at];
    default: return ((const double *)row)[at];
    }
}

static void store_at(void *row, td_dtype dtype, int64_t at, double value) {
    if (dtype == TD_FLOAT32)
        ((float *)row)[at] = (float)value;
    else
        ((double *)row)[at] = value;
}

static const char *row_of(const td_view *matrix, int64_t row) {
    return matrix->data + row * matrix->strides[0] * (int64_t)td_element_size(matrix->dtype);
}

static td_hit *heap_of(const table_search *job, int64_t stripe, int64_t query) {
    return job->all.heaps + (stripe * job->all.count + query) * job->all.k;
}

/* ---- Before ---- */

/* What gives a query a length of 1. A long double holds the square of any double. */
static long double unit_factor(const char *query, td_dtype dtype, int64_t width) {
    long double squares = 0;
    for (int64_t at = 0; at < width; at++) {
        const long double x = element_at(query, dtype, at);
        squares += x * x;
    }
    return squares == 0 ? 0 : 1 / sqrtl(squares);
}

static void prepare_queries(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const table_search *job = context;
    const td_view *queries = &job->search.queries;
    const int64_t width = job->all.width, stride = job->all.stride, first = tile * job->queries_per_tile;
    for (int64_t query = first; query < td_min(first + job->queries_per_tile, job->all.count); query++) {
        const char *from = row_of(queries, query);
        const bool is_cosine = job->all.metric == TD_METRIC_COSINE;
        const long double factor = is_cosine ? unit_factor(from, queries->dtype, width) : 1;
        for (int64_t at = 0; at < stride; at++)
            store_at((void *)job->all.queries, job->dtype, query * stride + at,
                     at < width ? (double)(element_at(from, queries->dtype, at) * factor) : 0);
        job->all.floors[query] = -INFINITY;
    }
}

/* ---- The scan ---- */

/* Takes the next rows that are kept, and returns the row after them. */
static int64_t gather(const table_search *job, int64_t row, int64_t end, td_row_block *block) {
    const td_search *search = &job->search;
    int count = 0;
    for (; row < end && count < TD_SEARCH_BLOCK; row++) {
        for (uint64_t eight; search->keep && row + 8 < end; row += 8) {
            memcpy(&eight, search->keep + row, sizeof eight);
            if (eight) break;
        }
        block->indices[count] = row;
        count += !search->keep || search->keep[row];
    }
    block->count = count;
    const int64_t row_bytes = search->table.strides[0] * (int64_t)td_element_size(search->table.dtype);
    for (int i = 0; count > 0 && i < TD_SEARCH_BLOCK; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.*): the first `count` are set
        const int64_t index = block->indices[td_min(i, count - 1)];
        block->rows[i] = search->table.data + index * row_bytes;
        block->scales[i] = search->scales ? search->scales[index] : 1;
    }
    return row;
}

static void widen_rows(const td_view *table, td_row_block *block, double *to) {
    const int64_t width = table->shape[1];
    for (int i = 0; i < TD_SEARCH_BLOCK; i++, to += width) {
        for (int64_t at = 0; at < width; at++) to[at] = element_at(block->rows[i], table->dtype, at);
        block->rows[i] = (const char *)to;
    }
}

static void scan_tile(const void *context, int64_t tile, void *scratch) {
    const table_search *job = context;
    const td_view *table = &job->search.table;
    const int64_t stripe = tile % job->stripes, first = tile / job->stripes * job->panel;
    td_query_panel panel = job->all;
    panel.count = td_min(job->panel, job->all.count - first);
    panel.queries = (const char *)panel.queries + first * panel.stride * (int64_t)td_element_size(job->dtype);
    panel.floors += first;
    panel.heaps = heap_of(job, stripe, first);
    for (int64_t i = 0; job->done == 0 && i < panel.count * panel.k; i++) panel.heaps[i] = TD_NO_HIT;

    const td_search_loops *loops = search_loops_for(job->widens ? TD_FLOAT64 : table->dtype);
    const int64_t start = job->done + td_min(stripe * job->rows_per_tile, job->rows - job->done),
                  end = start + td_min(job->rows_per_tile, job->rows - start);
    td_row_block blocks[2];
    int64_t row = gather(job, start, end, blocks);
    for (int turn = 0; blocks[turn].count > 0; turn = !turn) {
        td_row_block *block = &blocks[turn], *next = &blocks[!turn];
        row = gather(job, row, end, next);
        if (job->widens) widen_rows(table, block, scratch);
        loops->search(&panel, block, next->count > 0 && !job->widens ? next : NULL);
    }
}

/* ---- After; in rounds too, because k may be in the millions ---- */

static void merge_stripes(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const table_search *job = context;
    const int64_t k = job->all.k, first = tile * job->queries_per_tile;
    for (int64_t query = first; query < td_min(first + job->queries_per_tile, job->all.count); query++) {
        const double least = job->all.floors[query];
        for (int64_t stripe = 1; stripe < job->stripes; stripe++) {
            const td_hit *hits = heap_of(job, stripe, query);
            for (int64_t i = job->done; i < td_min(job->done + HITS_PER_TILE, k); i++)
                if (hits[i].score >= least) td_offer_hit(heap_of(job, 0, query), k, hits[i]);
        }
    }
}

/* From the last place to the first. */
static void write_hits(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const table_search *job = context;
    const td_search *search = &job->search;
    const int64_t left = search->k - job->done, first = tile * job->queries_per_tile;
    for (int64_t query = first; query < td_min(first + job->queries_per_tile, job->all.count); query++) {
        for (int64_t place = left - 1; place >= td_max(left - HITS_PER_TILE, 0); place--) {
            const td_hit hit = place < job->all.k ? td_pop_hit(heap_of(job, 0, query), place + 1) : TD_NO_HIT;
            const double score = search->metric == TD_METRIC_L2 ? -hit.score : hit.score;
            store_at(search->scores, search->score_dtype, query * search->k + place, score + 0); /* not -0 */
            search->indices[query * search->k + place] = hit.index == TD_NO_HIT.index ? -1 : hit.index;
        }
    }
}

/* Returns the tiles of a round of the scan. */
static int64_t cut(table_search *job) {
    const td_query_panel *all = &job->all;
    const int64_t query_bytes = all->stride * (int64_t)td_element_size(job->dtype),
                  fitting = td_min(PANEL_BYTES / query_bytes, PANEL_HITS / all->k);
    job->panel = td_min(all->count, td_max(fitting / FEWEST_QUERIES, 1) * FEWEST_QUERIES);
    const int64_t panels = td_ceil_div(all->count, job->panel);
    const double per_row = row_nanoseconds(&job->search.table, job->panel),
                 worthwhile = fmin(per_row * (double)job->rows / TD_SHARED_NANOSECONDS, TILES_PER_ROUND);
    const int64_t wanted = td_min(td_ceil_div(TILES_PER_ROUND, panels), (int64_t)worthwhile);
    job->stripes = td_max(td_min(wanted, job->rows / all->k / 4), 1);
    const int64_t rows = td_min(td_ceil_div(job->rows, job->stripes), (int64_t)(TILE_NANOSECONDS / per_row));
    job->rows_per_tile = td_max(td_ceil_div(rows, TD_SEARCH_BLOCK), 1) * TD_SEARCH_BLOCK;
    job->queries_per_tile = td_max(HITS_PER_TILE / td_max(all->k, all->stride / 8), 1);
    return panels * job->stripes;
}

void td_find_nearest(td_runtime *runtime, const td_search *search) {
    const td_view *table = &search->table;
    const int64_t count = search->queries.shape[0], width = table->shape[1];
    table_search job = {*search, table->dtype == TD_FLOAT64 ? TD_FLOAT64 : search->score_dtype,
                        .rows = table->shape[0]};
    job.widens = job.dtype == TD_FLOAT64 && table->dtype != TD_FLOAT64;
    const size_t size = td_element_size(job.dtype),
                 query_bytes = td_size_align(td_size_mul((size_t)td_max(width, 1), size), TD_QUERY_ALIGNMENT);
    char *queries = td_borrow(runtime, td_size_mul((size_t)count + 1, query_bytes));
    job.all = (td_query_panel){search->metric,
                               count,
                               width,
                               (int64_t)(query_bytes / size),
                               queries,
                               .origin = memset(queries + (size_t)count * query_bytes, 0, query_bytes),
                               .k = td_max(td_min(search->k, job.rows), 1),
                               .floors = td_borrow(runtime, (size_t)count * sizeof(double))};
    const int64_t tiles = cut(&job), query_tiles = td_ceil_div(count, job.queries_per_tile);
    job.all.heaps =
        td_borrow(runtime, td_size_mul((size_t)(count * job.all.k), (size_t)job.stripes * sizeof(td_hit)));

    td_for_tiles(runtime, query_tiles, 0, prepare_queries, &job);
    do {
        td_for_tiles(runtime, tiles, job.widens ? TD_SEARCH_BLOCK * query_bytes : 0, scan_tile, &job);
        job.done += td_min(job.stripes * job.rows_per_tile, job.rows - job.done);
    } while (job.done < job.rows);
    for (job.done = 0; job.stripes > 1 && job.done < job.all.k; job.done += HITS_PER_TILE)
        td_for_tiles(runtime, query_tiles, 0, merge_stripes, &job);
    for (job.done = 0; job.done < search->k; job.done += HITS_PER_TILE)
        td_for_tiles(runtime, query_tiles, 0, write_hits, &job);
    td_give_back(runtime, job.all.heaps);
    td_give_back(runtime, (void *)job.all.floors);
    td_give_back(runtime, queries);
}
