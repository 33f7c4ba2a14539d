/* Small intermediates share one block, at offsets that the plan fixes, so a run allocates nothing for them.
 * Large ones take pooled buffers as they go: beside their kernels that costs nothing, and the peak stays that
 * of the tensors that are live together. */
#include "engine/plan/schedule.h"

enum { LARGE_BYTES = 256 << 10, ALIGNMENT = 64, MOST_HOLES = 32 };

/* Sizes recur in a graph, so holes are reused whole and never merged. */
typedef struct {
    struct {
        size_t offset, bytes;
    } holes[MOST_HOLES];
    int hole_count;
    size_t end;
} workspace_layout;

static void take(workspace_layout *self, td_storage *storage) {
    const size_t bytes = td_size_align(storage->bytes ?: 1, ALIGNMENT);
    int best = -1;
    for (int i = 0; i < self->hole_count; i++)
        if (self->holes[i].bytes >= bytes && (best < 0 || self->holes[i].bytes <= self->holes[best].bytes))
            best = i;
    if (best < 0) {
        storage->offset = self->end;
        self->end += storage->reserved = bytes;
        return;
    }
    storage->offset = self->holes[best].offset;
    storage->reserved = self->holes[best].bytes;
    self->holes[best] = self->holes[--self->hole_count];
}

static void give_back(workspace_layout *self, const td_step *step, const td_place *place) {
    td_storage *storage = place ? place->storage : NULL;
    if (!storage || storage->kind != TD_IN_WORKSPACE || storage->last_use > step->position ||
        !storage->reserved)
        return;
    if (self->hole_count < MOST_HOLES) {
        self->holes[self->hole_count].offset = storage->offset;
        self->holes[self->hole_count++].bytes = storage->reserved;
    }
    storage->reserved = 0;
}

/* An update in place takes over its input's buffer, and so costs only what it changes. */
static bool needs_buffer(const workspace_layout *self, const td_step *step, const td_storage *storage) {
    enum { MOST_WORKSPACE_BYTES = 16 * LARGE_BYTES };
    return storage->last_use == TD_USED_TO_THE_END || storage->bytes >= LARGE_BYTES ||
           step->has_unknown_extents || step->updates || self->end > MOST_WORKSPACE_BYTES;
}

static bool ends_with(const td_storage *storage, const td_step *step) {
    return storage->kind != TD_IN_WORKSPACE && !storage->outlives && storage->last_use <= step->position;
}

static bool have_same_strides(td_layout a, td_layout b) {
    for (int axis = 0; axis < a.rank; axis++)
        if (a.shape[axis] > 1 && a.shape[a.rank + axis] != b.shape[b.rank + axis]) return false;
    return true;
}

/* Whether the output could take the input's place, if nobody else holds that. */
static bool could_overwrite(const td_step *step, int input, const td_place *output) {
    const td_place *place = step->inputs[input];
    if (!ends_with(place->storage, step) || !place->is_whole ||
        td_element_size(place->layout.dtype) != td_element_size(output->layout.dtype) ||
        (step->chain && !td_layout_same_shape(place->layout, output->layout)) ||
        !have_same_strides(place->layout, output->layout))
        return false;
    for (int i = 0; i < step->input_count; i++)
        if (i != input && step->inputs[i] && step->inputs[i]->storage == place->storage) return false;
    return true;
}

/* What a run needs to know of the tensors that have their last use in this step. */
static td_status note_endings(td_step *step, td_arena *arena, td_error *error) {
    const int candidates = step->chain ? step->input_count : step->updates;
    if (candidates) TD_ALLOCATE(step->overwritable, step->output_count, arena, error);
    for (int i = 0; candidates && i < step->output_count; i++) {
        step->overwritable[i] = 0;
        for (int input = 0; input < candidates; input++)
            step->overwritable[i] |= could_overwrite(step, input, step->outputs[i]) << input;
    }

    TD_ALLOCATE(step->endings, step->input_count + step->output_count, arena, error);
    for (int i = 0; i < step->input_count + step->output_count; i++) {
        const td_place *place =
            i < step->input_count ? step->inputs[i] : step->outputs[i - step->input_count];
        if (place && ends_with(place->storage, step)) step->endings[step->ending_count++] = place->storage;
    }
    return TD_OK;
}

td_status td_lay_out_memory(td_plan *plan, td_error *error) {
    workspace_layout self;
    self.hole_count = 0;
    self.end = 0;
    for (td_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        for (int i = 0; i < step->output_count; i++) {
            td_storage *storage = step->outputs[i]->storage;
            if (!needs_buffer(&self, step, storage)) {
                take(&self, storage);
                continue;
            }
            storage->kind = TD_IN_BUFFER;
            storage->index = plan->buffer_count++;
        }
        for (int i = 0; i < step->input_count; i++) give_back(&self, step, step->inputs[i]);
        for (int i = 0; i < step->output_count; i++) give_back(&self, step, step->outputs[i]);
        plan->has_updates |= step->updates;
        TD_TRY(note_endings(step, plan->head.arena, error));
    }
    plan->workspace_bytes = self.end;
    return TD_OK;
}
