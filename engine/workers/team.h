/* The parallel-for. A worker opens its team, and idle workers join and leave it without a lock. */
#pragma once

#include "engine/workers/job.h"

typedef struct {
    td_job *job;
    td_tile_fn *fn;
    const void *context;
    int64_t tiles;
    size_t scratch_bytes;
} td_tile_loop;

/* Makes the calling thread worker `index` of `count`. Any other thread runs its loops alone. */
void td_team_enlist(int index, int count);

/* Returns when every tile has run or the job has ended, and all helpers have left. */
void td_team_run(const td_tile_loop *loop, void *scratch);

bool td_team_is_any_open(void);

/* Runs tiles for another worker until none is left or a job needs this one. False if no team is open. */
bool td_team_help(void);
