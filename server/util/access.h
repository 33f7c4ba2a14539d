/* What a client's token lets it do. */
#pragma once

#include "base/text.h"

typedef enum { TD_ACCESS_NONE, TD_ACCESS_READ, TD_ACCESS_FULL } td_access;

/* For a client that has given no token. */
td_access td_anonymous_access(void);

/* A wrong token is logged. Any token is right for a daemon that has none. */
td_access td_access_of(td_text token);
