/* A run's profile as a table with bars, slowest step first. */
#pragma once

#include <stdio.h>

#include "tensord.h"

void print_profile(FILE *stream, const td_value *profile);
