/* Elements become keys, the keys are sorted and become elements again. Equal keys are equal bits except for
 * zeros and NaNs, which are then copied over from the input in their own order. */
#include "kernels/axes/sort.h"

#include "kernels/axes/counting.h"
#include "kernels/axes/key_sort.h"
#include "kernels/axes/lines.h"
#include "kernels/axes/staging.h"

enum { TILE_ELEMENTS = 1 << 13, CHUNK = 1 << 16 };

/* Where the zeros and NaNs start in a sorted line. */
static td_ties first_ties(const td_lines *lines, td_ties counts, int64_t ahead_of_zero) {
    if (lines->descending) return (td_ties){.zeros = counts.nans + ahead_of_zero, .nans = 0};
    return (td_ties){.zeros = ahead_of_zero, .nans = lines->length - counts.nans};
}

static td_ties advance(td_ties at, td_ties counts) {
    return (td_ties){at.zeros + counts.zeros, at.nans + counts.nans};
}

typedef struct {
    td_lines lines;
    char *out;
    int64_t per_tile;
} short_lines;

static void sort_short_lines(const void *context, int64_t tile, void *scratch) {
    const short_lines *job = context;
    const td_lines *lines = &job->lines;
    const td_key_codec *codec = lines->codec;
    const td_key_sorter *sorter = td_key_sorter_for(codec->key_size);
    int64_t first = tile * job->per_tile, count = td_min(job->per_tile, lines->count - first);
    int64_t length = lines->length, key_bytes = length * (int64_t)codec->key_size;
    char *keys = scratch, *out = job->out + first * length * lines->element_size;

    bool has_ties = codec->encode(td_line_at(lines, first, 0), count * length, lines->descending, keys);
    for (int64_t i = 0; i < count; i++) sorter->sort(keys + i * key_bytes, keys + count * key_bytes, length);
    codec->decode(keys, count * length, lines->descending, out);
    for (int64_t i = 0; has_ties && i < count; i++) {
        const char *x = td_line_at(lines, first + i, 0);
        td_ties counts = {0};
        int64_t ahead_of_zero = codec->count_ties(x, length, lines->descending, &counts);
        td_ties start = first_ties(lines, counts, ahead_of_zero);
        codec->restore_ties(x, length, start, advance(start, counts), out + i * length * lines->element_size);
    }
}

typedef struct {
    bool has_ties;
    int64_t ahead_of_zero;
    td_ties counts, start;
} chunk_notes;

typedef struct {
    const td_lines *lines;
    const char *x;
    char *keys, *out;
    chunk_notes *notes;
} long_line;

typedef struct {
    const char *x;
    char *keys, *out;
    int64_t count;
} chunk;

static chunk chunk_of(const long_line *job, int64_t index) {
    int64_t first = index * CHUNK, offset = first * job->lines->element_size;
    return (chunk){job->x + offset, job->keys + first * (int64_t)job->lines->codec->key_size,
                   job->out + offset, td_min(CHUNK, job->lines->length - first)};
}

static void encode_chunk(const void *context, int64_t index, void *scratch) {
    (void)scratch;
    const long_line *job = context;
    chunk part = chunk_of(job, index);
    job->notes[index] =
        (chunk_notes){job->lines->codec->encode(part.x, part.count, job->lines->descending, part.keys)};
}

static void decode_chunk(const void *context, int64_t index, void *scratch) {
    (void)scratch;
    const long_line *job = context;
    chunk part = chunk_of(job, index);
    job->lines->codec->decode(part.keys, part.count, job->lines->descending, part.out);
}

static void count_chunk_ties(const void *context, int64_t index, void *scratch) {
    (void)scratch;
    const long_line *job = context;
    chunk part = chunk_of(job, index);
    chunk_notes *notes = &job->notes[index];
    notes->ahead_of_zero =
        job->lines->codec->count_ties(part.x, part.count, job->lines->descending, &notes->counts);
}

static void restore_chunk_ties(const void *context, int64_t index, void *scratch) {
    (void)scratch;
    const long_line *job = context;
    chunk part = chunk_of(job, index);
    const chunk_notes *notes = &job->notes[index];
    job->lines->codec->restore_ties(part.x, part.count, notes->start, advance(notes->start, notes->counts),
                                    job->out);
}

static void restore_ties(td_runtime *runtime, const long_line *job, int64_t chunks) {
    td_for_tiles(runtime, chunks, 0, count_chunk_ties, job);
    td_ties counts = {0};
    int64_t ahead_of_zero = 0;
    for (int64_t i = 0; i < chunks; i++) {
        counts = advance(counts, job->notes[i].counts);
        ahead_of_zero += job->notes[i].ahead_of_zero;
    }
    td_ties next = first_ties(job->lines, counts, ahead_of_zero);
    for (int64_t i = 0; i < chunks; i++) {
        job->notes[i].start = next;
        next = advance(next, job->notes[i].counts);
    }
    td_for_tiles(runtime, chunks, 0, restore_chunk_ties, job);
}

static void sort_long_lines(td_runtime *runtime, const td_lines *lines, char *out) {
    size_t key_size = lines->codec->key_size, key_bytes = td_size_mul((size_t)lines->length, key_size);
    int64_t chunks = td_ceil_div(lines->length, CHUNK);
    long_line job = {.lines = lines, .keys = td_borrow(runtime, key_bytes)};
    job.notes = td_borrow(runtime, (size_t)chunks * sizeof *job.notes);
    char *spare = (size_t)lines->element_size < key_size ? td_borrow(runtime, key_bytes) : NULL;
    for (int64_t line = 0; line < lines->count; line++) {
        job.x = td_line_at(lines, line, 0);
        job.out = out + line * lines->length * lines->element_size;
        if (td_sort_by_counting(runtime, lines, line, job.out)) continue;
        td_for_tiles(runtime, chunks, 0, encode_chunk, &job);
        td_sort_keys(runtime, td_key_sorter_for(key_size), job.keys, spare ? spare : job.out, lines->length);
        td_for_tiles(runtime, chunks, 0, decode_chunk, &job);
        bool has_ties = false;
        for (int64_t i = 0; i < chunks; i++) has_ties |= job.notes[i].has_ties;
        if (has_ties) restore_ties(runtime, &job, chunks);
    }
    if (spare) td_give_back(runtime, spare);
    td_give_back(runtime, job.notes);
    td_give_back(runtime, job.keys);
}

void td_sort(td_runtime *runtime, const td_view *x, int axis, bool descending, const td_view *out) {
    td_view target = td_axis_last(out, axis);
    short_lines job = {td_lines_along(runtime, x, axis, descending), td_stage(runtime, &target)};
    if (td_lines_are_long(&job.lines)) {
        sort_long_lines(runtime, &job.lines, job.out);
    } else {
        job.per_tile = td_lines_per_tile(&job.lines, TILE_ELEMENTS);
        size_t scratch = (size_t)((job.per_tile + 1) * job.lines.length) * job.lines.codec->key_size;
        td_for_tiles(runtime, td_ceil_div(job.lines.count, job.per_tile), scratch, sort_short_lines, &job);
    }
    td_deliver(runtime, &target, job.out);
}
