#pragma once

#include <stdio.h>

/* In Prometheus's text format. */
void td_write_metrics(FILE *out);
