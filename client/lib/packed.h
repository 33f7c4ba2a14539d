/* MessagePack that the caller has encoded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool td_is_one_value(const void *bytes, size_t size);
