/* An op's row as the `ops` method gives it. */
#pragma once

#include <msgpack.h>

#include "engine/ops/registry.h"

void td_op_describe(const td_op_entry *entry, msgpack_packer *packer);
