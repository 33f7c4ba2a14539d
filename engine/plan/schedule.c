#include "engine/plan/schedule.h"

#include "kernels/cpu.h"

static void drop_dead_steps(td_plan *plan) {
    for (int i = 0; i < plan->result_count; i++)
        plan->results[i].place->storage->last_use = TD_USED_TO_THE_END;
    td_step *end = plan->steps + plan->step_count, *first_live = end;
    for (int index = plan->step_count - 1; index >= 0; index--) {
        const td_step *step = &plan->steps[index];
        bool is_live = false;
        for (int i = 0; i < step->output_count; i++)
            is_live |= step->outputs[i]->storage->last_use != TD_NEVER_USED;
        if (!is_live) continue;
        for (int i = 0; i < step->input_count; i++)
            if (step->inputs[i] && step->inputs[i]->storage->last_use == TD_NEVER_USED)
                step->inputs[i]->storage->last_use = step->position;
        if (--first_live != step) *first_live = *step;
    }
    plan->steps = first_live;
    plan->step_count = (int)(end - first_live);
}

typedef struct {
    const td_step *first;
    const td_place *inputs[TD_MAP_MAX_INPUTS];
    int operands[TD_MAP_MAX_STEPS][TD_MAP_MAX_ARITY];
    int input_count, length;
} fusion;

/* Each use of a constant has a place of its own. */
static bool is_same_input(const td_place *a, const td_place *b) {
    return a == b || (a->is_whole && b->is_whole && a->storage->constant &&
                      a->storage->constant == b->storage->constant);
}

/* The operand number of a place, or -1 if the chain cannot reach it. */
static int find_operand(fusion *self, const td_place *place) {
    for (int i = 0; i < self->length; i++) {
        const td_place *result = self->first[i].outputs[0];
        if (result->storage == place->storage)
            return result == place ? TD_MAP_MAX_INPUTS + i : -1; /* a view needs all of it */
    }
    for (int i = 0; i < self->input_count; i++)
        if (is_same_input(self->inputs[i], place)) return i;
    if (self->input_count == TD_MAP_MAX_INPUTS) return -1;
    self->inputs[self->input_count] = place;
    return self->input_count++;
}

static bool lengthen(fusion *self) {
    const td_step *step = self->first + self->length;
    if (!step->chain || self->length == TD_MAP_MAX_STEPS ||
        step->is_channels_last != self->first->is_channels_last ||
        !td_layout_same_shape(step->outputs[0]->layout, self->first->outputs[0]->layout))
        return false;
    const int input_count = self->input_count;
    for (int i = 0; i < step->input_count; i++) {
        if ((self->operands[self->length][i] = find_operand(self, step->inputs[i])) >= 0) continue;
        self->input_count = input_count;
        return false;
    }
    self->length++;
    return true;
}

/* A light loop waits for its operands, which decides whether it is worth a worker. */
static double moving_nanoseconds(const td_step *step) {
    double bytes = 0;
    for (int i = 0; i < step->input_count; i++) bytes += (double)td_layout_bytes(step->inputs[i]->layout);
    for (int i = 0; i < step->output_count; i++) bytes += (double)td_layout_bytes(step->outputs[i]->layout);
    return bytes * td_cpu.cache_nanoseconds;
}

static td_status fuse(const fusion *self, td_arena *arena, td_step *fused, td_error *error) {
    td_step step = self->first[self->length - 1];
    if (self->length > 1) {
        TD_ALLOCATE(step.inputs, self->input_count, arena, error);
        TD_ALLOCATE(step.outputs, self->length, arena, error);
        TD_ALLOCATE(step.chain, self->length, arena, error);
        TD_ALLOCATE(step.chain_nodes, self->length, arena, error);
    }
    step.chain_length = self->length;
    step.input_count = self->input_count;
    step.output_count = 0;
    step.nanoseconds = 0;
    for (int i = 0; i < self->input_count; i++) step.inputs[i] = self->inputs[i];
    for (int i = 0; i < self->length; i++) {
        const td_step *link = &self->first[i];
        step.chain[i] = *link->chain;
        if (self->length > 1) step.chain_nodes[i] = link->node;
        step.nanoseconds += link->nanoseconds;
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.*): lengthen has set these
        for (int j = 0; j < link->input_count; j++) step.chain[i].operands[j] = self->operands[i][j];
        const bool is_needed_later = link->outputs[0]->storage->last_use > step.position;
        step.chain[i].output = is_needed_later ? step.output_count : -1;
        if (is_needed_later) step.outputs[step.output_count++] = link->outputs[0];
    }
    const double moving = moving_nanoseconds(&step);
    if (moving > step.nanoseconds) step.nanoseconds = moving;
    *fused = step;
    return TD_OK;
}

td_status td_schedule_steps(td_plan *plan, td_error *error) {
    drop_dead_steps(plan);
    const int count = plan->step_count;
    plan->step_count = 0;
    for (int next = 0; next < count;) {
        td_step *step = &plan->steps[plan->step_count++];
        fusion links;
        links.first = &plan->steps[next];
        links.input_count = links.length = 0;
        while (next < count && lengthen(&links)) next++;
        if (links.length > 0)
            TD_TRY(fuse(&links, plan->head.arena, step, error));
        else
            *step = plan->steps[next++];
        plan->nanoseconds += step->nanoseconds;
    }
    return TD_OK;
}
