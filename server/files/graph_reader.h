/* Prepares a graph from a file as tensorctl reads it. For an errand. */
#pragma once

#include "server/store/prepared.h"

td_status td_prepare_graph_file(const char *path, td_job *job, td_prepared **prepared);
