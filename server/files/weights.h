/* The tensors of a .safetensors file, as shared names. For an errand. */
#pragma once

#include "server/files/catalog.h"

td_status td_preload_weights(const td_catalog_entry *entry, td_error *error);
