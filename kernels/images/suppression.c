/* Each pass over a class's candidates selects the best and drops those that it overlaps. The passes come in
 * rounds of bounded length, because a cancel is noticed only between tiles. */
#include "kernels/images/suppression.h"

#include <math.h>
#include <stdatomic.h>

#include "base/checked.h"

typedef struct {
    int64_t box;
    float score;
} scored_box;

/* The selected boxes come first in a class's list, and then the candidates, in the order of their indices. */
typedef struct {
    int64_t selected, end;
} class_progress;

typedef struct {
    const td_suppression *suppression;
    scored_box *lists;
    class_progress *progress;
    atomic_bool *is_unfinished;
    bool is_first_round;
} suppression_job;

static float larger(float a, float b) { return a > b ? a : b; }
static float smaller(float a, float b) { return a < b ? a : b; }

static float shared_length(const float *a, const float *b) {
    return smaller(larger(a[0], a[2]), larger(b[0], b[2])) - larger(smaller(a[0], a[2]), smaller(b[0], b[2]));
}

static float area_of(const float *box) { return fabsf((box[2] - box[0]) * (box[3] - box[1])); }

static bool overlaps(const float *a, const float *b, float most) {
    const float height = shared_length(a, b), width = shared_length(a + 1, b + 1), shared = height * width;
    return height > 0 && width > 0 && shared / (area_of(a) + area_of(b) - shared) > most;
}

static class_progress list_candidates(const td_suppression *suppression, int64_t index, scored_box *list) {
    class_progress progress = {0};
    for (int64_t box = 0; box < suppression->count; box++) {
        const float score = suppression->scores[index * suppression->count + box];
        if (suppression->has_least_score ? score > suppression->least_score : !isnan(score))
            list[progress.end++] = (scored_box){box, score};
    }
    return progress;
}

static void select_best(const float *boxes, float most_overlap, scored_box *list, class_progress *progress) {
    int64_t best = progress->selected;
    for (int64_t i = best + 1; i < progress->end; i++)
        if (list[i].score > list[best].score) best = i;
    const scored_box chosen = list[best];
    memmove(list + progress->selected + 1, list + progress->selected,
            (size_t)(best - progress->selected) * sizeof *list);
    list[progress->selected++] = chosen;
    int64_t kept = progress->selected;
    for (int64_t i = kept; i < progress->end; i++)
        if (!overlaps(boxes + 4 * chosen.box, boxes + 4 * list[i].box, most_overlap)) list[kept++] = list[i];
    progress->end = kept;
}

static void suppress_class(const void *context, int64_t index, __attribute__((unused)) void *scratch) {
    enum { ROUND_BOXES = 1 << 18 };
    const suppression_job *job = context;
    const td_suppression *suppression = job->suppression;
    scored_box *list = job->lists + index * suppression->count;
    class_progress *progress = &job->progress[index];
    if (job->is_first_round) *progress = list_candidates(suppression, index, list);
    const float *boxes = suppression->boxes + index / suppression->classes * suppression->count * 4;
    for (int64_t seen = 0; progress->selected < td_min(progress->end, suppression->limit);) {
        if (seen >= ROUND_BOXES) {
            *job->is_unfinished = true;
            return;
        }
        seen += progress->end - progress->selected;
        select_best(boxes, suppression->most_overlap, list, progress);
    }
}

const int64_t *td_suppress(td_runtime *runtime, const td_suppression *suppression, int64_t *selected) {
    const int64_t classes = suppression->batch * suppression->classes;
    atomic_bool is_unfinished = true;
    suppression_job job = {
        suppression, td_borrow(runtime, (size_t)(classes * suppression->count) * sizeof(scored_box)),
        td_borrow(runtime, (size_t)classes * sizeof(class_progress)), &is_unfinished, true};
    for (; atomic_exchange(&is_unfinished, false); job.is_first_round = false)
        td_for_tiles(runtime, classes, 0, suppress_class, &job);
    *selected = 0;
    for (int64_t index = 0; index < classes; index++) *selected += job.progress[index].selected;
    int64_t *triples = td_borrow(runtime, (size_t)*selected * 3 * sizeof *triples), *to = triples;
    for (int64_t index = 0; index < classes; index++)
        for (int64_t i = 0; i < job.progress[index].selected; i++) {
            *to++ = index / suppression->classes;
            *to++ = index % suppression->classes;
            *to++ = job.lists[index * suppression->count + i].box;
        }
    return triples;
}
