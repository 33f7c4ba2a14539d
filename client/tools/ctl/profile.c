#include "client/tools/ctl/profile.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/checked.h"
#include "client/tools/common/failure.h"
#include "client/tools/ctl/describe.h"

enum { BAR_WIDTH = 20, NODES_WIDTH = 10, WIDEST_KERNEL = 40 };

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

void print_profile(FILE *stream, const td_value *profile) {
    size_t count = td_value_kind_of(profile) == TD_VALUE_LIST ? td_value_length(profile) : 0;
    profile_row *rows = must(calloc(count + 1, sizeof *rows));
    double total = 0;
    int kernel_width = (int)strlen("kernel");
    for (size_t i = 0; i < count; i++) {
        const td_value *step = td_value_at(profile, i);
        double microseconds = td_value_float(td_value_get(step, "us"));
        rows[i] = (profile_row){microseconds > 0 && isfinite(microseconds) ? microseconds : 0, step};
        total += rows[i].microseconds;
        kernel_width = (int)td_max(kernel_width, td_min((int64_t)kernel_of(step).length, WIDEST_KERNEL));
    }
    qsort(rows, count, sizeof *rows, slowest_first);
    fprintf(stream, "%12s  %6s  %*s  %-*s  %-*s  shapes\n", "us", "share", BAR_WIDTH, "", kernel_width,
            "kernel", NODES_WIDTH, "nodes");
    for (const profile_row *row = rows; row < rows + count; row++) {
        fprintf(stream, "%12.1f  %5.1f%%  ", row->microseconds,
                total > 0 ? 100 * (row->microseconds / total) : 0);
        int bar = total > 0 ? (int)ceil(BAR_WIDTH * (row->microseconds / rows->microseconds)) : 0;
        for (int i = 0; i < bar; i++) fputc('#', stream);
        pad(stream, bar, BAR_WIDTH);
        pad(stream, put_safely(stream, kernel_of(row->step)), kernel_width);
        pad(stream, print_nodes(stream, td_value_get(row->step, "nodes")), NODES_WIDTH);
        print_shapes(stream, td_value_get(row->step, "shapes"));
        fputc('\n', stream);
    }
    fprintf(stream, "%12.1f  in all\n", total);
    free(rows);
}
