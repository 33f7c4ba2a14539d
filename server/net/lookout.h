/* Whether the loop should poll again instead of sleeping.
 *
 * Waking from sleep can cost more than a small request does. So after traffic that came hard on the heels of
 * other traffic, the loop looks out for more for a moment. Slower clients never start this. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call before each wait, with any count that traffic changes. */
bool td_lookout_goes_on(uint64_t traffic);
