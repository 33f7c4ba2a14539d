/* Whether the loop should poll again instead of sleeping.
 *
 * Waking from sleep can cost more than a small request does. So when traffic closely follows other traffic,
 * the loop spins for a moment. Slower clients never start this. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call before each wait, with any count that traffic changes. */
bool td_loop_should_spin(uint64_t traffic);
