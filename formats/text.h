/* Text files as editors and shells save them. */
#pragma once

#include "base/error.h"

/* Drops a byte order mark, after turning UTF-16 into UTF-8, and refuses what is not text. `*bytes` is from
 * malloc, has a 0 after its last byte, and may be replaced. */
td_status td_decode_text(char **bytes, size_t *size, td_error *error);
