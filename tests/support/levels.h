#pragma once

#include "kernels/isa.h"

/* Runs a statement at each level that the processor has, and leaves the highest active. */
#define FOR_EACH_ISA                                                                                         \
    for (td_isa level = TD_ISA_BASELINE; level <= td_isa_detect() && (td_isa_active = level, true); level++)
