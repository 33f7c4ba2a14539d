/* A trial's results, for people and for programs. */
#pragma once

#include "client/tools/bench/trial.h"

void print_report(const session *connections, load settings, const tally *totals);
json_t *report_as_json(const session *connections, load settings, const tally *totals);
