/* An execution's profile as `run` gives it. */
#pragma once

#include <msgpack.h>

#include "engine/run/profile.h"

/* One pair of a map. */
void td_put_profile_field(msgpack_packer *packer, const td_profile *profile);
