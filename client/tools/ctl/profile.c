#include "client/tools/ctl/profile.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/checked.h"
#include "client/tools/common/failure.h"
#include "client/tools/ctl/describe.h"

enum { BAR_WIDTH = 20, NODES_WIDTH = 10, WIDEST_KERNEL = 40, INDENT = 2 };

typedef struct {
    FILE *stream;
    int kernel_width;
    double total, slowest; /* microseconds, of the outermost steps */
} profile_table;

typedef struct {
    double microseconds;
    const td_value *step;
} profile_row;

/* Equals keep the order in which they ran. */
static int slowest_first(const void *left, const void *right) {
    const profile_row *a = left, *b = right;
    if (a->microseconds != b->microseconds) return a->microseconds > b->microseconds ? -1 : 1;
    return (a->step > b->step) - (a->step < b->step);
}

static td_text kernel_of(const td_value *step) {
    return td_text_of(td_value_text(td_value_get(step, "kernel")) ?: "");
}

static void pad(FILE *stream, int used, int width) {
    fprintf(stream, "%*s", (int)td_max(width - used, 0) + 2, "");
}

/* "0-2,5". Returns the width. */
static int print_nodes(FILE *stream, const td_value *nodes) {
    int width = 0;
    for (size_t first = 0, end; first < td_value_length(nodes); first = end) {
        uint64_t node = td_value_uint(td_value_at(nodes, first)), last = node;
        for (end = first + 1; td_value_uint(td_value_at(nodes, end)) > last; end++, last++)
            if (td_value_uint(td_value_at(nodes, end)) != last + 1) break;
        width += fprintf(stream, "%s%" PRIu64, first ? "," : "", node);
        if (last > node) width += fprintf(stream, "-%" PRIu64, last);
    }
    return width;
}

static void print_shapes(FILE *stream, const td_value *shapes) {
    for (size_t i = 0; i < td_value_length(shapes); i++) {
        const td_value *shape = td_value_at(shapes, i);
        fputs(i ? " [" : "[", stream);
        for (size_t axis = 0; axis < td_value_length(shape); axis++)
            fprintf(stream, "%s%" PRId64, axis ? "," : "", td_value_int(td_value_at(shape, axis)));
        fputc(']', stream);
    }
}

static size_t step_count(const td_value *steps) {
    return td_value_kind_of(steps) == TD_VALUE_LIST ? td_value_length(steps) : 0;
}

static double time_of(const td_value *step) {
    double microseconds = td_value_float(td_value_get(step, "us"));
    return microseconds > 0 && isfinite(microseconds) ? microseconds : 0;
}

static int widest_kernel(const td_value *steps) {
    int64_t widest = 0;
    for (size_t i = 0; i < step_count(steps); i++) {
        const td_value *step = td_value_at(steps, i);
        widest = td_max(widest, td_min((int64_t)kernel_of(step).length, WIDEST_KERNEL));
        widest = td_max(widest, INDENT + widest_kernel(td_value_get(step, "steps")));
    }
    return (int)widest;
}

static void print_step(const profile_table *table, const td_value *step, int indent) {
    FILE *stream = table->stream;
    double microseconds = time_of(step);
    fprintf(stream, "%12.1f  %5.1f%%  ", microseconds,
            table->total > 0 ? 100 * (microseconds / table->total) : 0);
    int bar = table->total > 0 ? (int)ceil(BAR_WIDTH * fmin(microseconds / table->slowest, 1)) : 0;
    for (int i = 0; i < bar; i++) fputc('#', stream);
    pad(stream, bar, BAR_WIDTH + indent);
    pad(stream, indent + put_safely(stream, kernel_of(step)), table->kernel_width);
    pad(stream, print_nodes(stream, td_value_get(step, "nodes")), NODES_WIDTH);
    print_shapes(stream, td_value_get(step, "shapes"));
    uint64_t calls = td_value_uint(td_value_get(step, "calls"));
    if (calls > 1) fprintf(stream, ", %" PRIu64 " times", calls);
    fputc('\n', stream);
}

/* The steps inside a branch or a loop follow it, indented. Its time includes theirs. */
static void print_steps(const profile_table *table, const td_value *steps, int indent) {
    size_t count = step_count(steps);
    profile_row *rows = must(calloc(count + 1, sizeof *rows));
    for (size_t i = 0; i < count; i++)
        rows[i] = (profile_row){time_of(td_value_at(steps, i)), td_value_at(steps, i)};
    qsort(rows, count, sizeof *rows, slowest_first);
    for (size_t i = 0; i < count; i++) {
        print_step(table, rows[i].step, indent);
        print_steps(table, td_value_get(rows[i].step, "steps"), indent + INDENT);
    }
    free(rows);
}

void print_profile(FILE *stream, const td_value *profile) {
    profile_table table = {stream, (int)td_max(widest_kernel(profile), (int64_t)strlen("kernel"))};
    for (size_t i = 0; i < step_count(profile); i++) {
        table.total += time_of(td_value_at(profile, i));
        table.slowest = fmax(table.slowest, time_of(td_value_at(profile, i)));
    }
    fprintf(stream, "%12s  %6s  %*s  %-*s  %-*s  shapes\n", "us", "share", BAR_WIDTH, "", table.kernel_width,
            "kernel", NODES_WIDTH, "nodes");
    print_steps(&table, profile, 0);
    fprintf(stream, "%12.1f  in all\n", table.total);
}
