/* Loop bodies and small requests run programs on a handful of elements, where planning would cost several
 * times the work. Such a program is run as it stands, in one block, if it needs no conversions. */
#pragma once

#include "kernels/elementwise/program.h"
#include "kernels/view.h"

enum { TD_SHORT_COUNT = 4 * TD_LOOP_GRAIN, TD_NEEDS_PLAN = -2 };

typedef struct {
    /* As td_map, for outputs of `count` elements, from 1 to TD_SHORT_COUNT. With TD_NEEDS_PLAN it has written
     * nothing. */
    int (*run)(const td_map_program *program, const td_view *inputs, const td_view *outputs, int64_t count);
} td_short_runner;
