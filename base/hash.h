/* Hashes under a seed that clients cannot know, so they cannot choose names that collide. */
#pragma once

#include "base/text.h"

/* Call once, before any thread starts. */
void td_hash_seed(void);

uint64_t td_hash(td_text text);
uint64_t td_hash_number(uint64_t number);

/* From the system; unrelated to the seed. */
uint64_t td_random(void);
