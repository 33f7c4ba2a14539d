/* A tile's binary searches go in step, so that their cache misses overlap and none of them branches. They
 * compare sort keys, and so agree with sort about zeros and NaNs. */
#include "kernels/axes/lines.h"
#include "kernels/axes/sort.h"
#include "kernels/layout/copy.h"

enum { SEARCHES = 256, SEARCHES_PER_TILE = 16 * SEARCHES };

typedef struct {
    const td_key_codec *codec;
    const td_view *sorted;
    const char *values;
    int64_t count;
    bool on_right;
    int64_t *places;
} search_job;

/* Each place moves past `step` elements if the last of them comes before its value. */
static void advance(const search_job *job, const int64_t *keys, int64_t count, int64_t step,
                    int64_t *restrict places) {
    int64_t offsets[SEARCHES], probes[SEARCHES], elements[SEARCHES];
    const int64_t stride = job->sorted->strides[0];
    for (int64_t i = 0; i < count; i++) offsets[i] = (places[i] + step - 1) * stride;
    job->codec->take(job->sorted->data, offsets, count, elements);
    job->codec->encode_64(elements, count, false, probes);
    if (job->on_right)
        for (int64_t i = 0; i < count; i++) places[i] += step & -(int64_t)(probes[i] <= keys[i]);
    else
        for (int64_t i = 0; i < count; i++) places[i] += step & -(int64_t)(probes[i] < keys[i]);
}

static void search_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const search_job *job = context;
    const int64_t size = (int64_t)td_element_size(job->sorted->dtype);
    for (int64_t first = tile * SEARCHES_PER_TILE, end = td_min(first + SEARCHES_PER_TILE, job->count);
         first < end; first += SEARCHES) {
        const int64_t count = td_min(SEARCHES, end - first);
        int64_t keys[SEARCHES], *places = memset(job->places + first, 0, (size_t)count * sizeof *places);
        job->codec->encode_64(job->values + first * size, count, false, keys);
        for (int64_t left = job->sorted->shape[0]; left > 0; left /= 2)
            advance(job, keys, count, left - left / 2, places);
    }
}

void td_search_sorted(td_runtime *runtime, const td_view *sorted, const td_view *values, bool on_right,
                      const td_view *places) {
    const search_job job = {td_key_codec_for(sorted->dtype), sorted,   td_dense(runtime, values).data,
                            td_view_count(values),           on_right, (int64_t *)places->data};
    td_for_tiles(runtime, td_ceil_div(job.count, SEARCHES_PER_TILE), 0, search_tile, &job);
}
