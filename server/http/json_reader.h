/* JSON to a frame in one pass. A library's tree would take 50 bytes for each number, outside the budget. */
#pragma once

#include "server/http/frame.h"

/* Appends the one value that `text` holds, under the scanner's limits for a body. Beyond strict JSON it reads
 * NaN and the infinities, and {"base64": "..."} as bytes. It ends early if the request's job is stopped. */
td_status td_read_json(td_text text, td_frame_builder *frame);
