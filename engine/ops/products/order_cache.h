/* The orders of the networks searched most recently, for all threads: at most 64, in 8 MiB. */
#pragma once

#include <stdbool.h>

#include "engine/ops/products/network.h"

bool td_recall_order(const td_network *network, td_join *joins);
void td_remember_order(const td_network *network, const td_join *joins);
