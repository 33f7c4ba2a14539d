#include "base/dtype.h"
#include "base/error.h"
#include "tensord.h"

const char *td_version(void) { return TD_VERSION; }

const char *td_status_name(td_status status) {
    if ((unsigned)status < TD_WIRE_STATUS_COUNT) return td_status_text(status);
    switch (status) {
    case TD_INVALID_ARGUMENT: return "invalid_argument";
    case TD_OUT_OF_MEMORY: return "out_of_memory";
    case TD_CONNECTION_FAILED: return "connection_failed";
    case TD_CONNECTION_LOST: return "connection_lost";
    case TD_TIMED_OUT: return "timed_out";
    case TD_INVALID_REPLY: return "invalid_reply";
    default: return "unknown_error";
    }
}

const char *td_dtype_name(td_dtype dtype) {
    return (unsigned)dtype < TD_DTYPE_COUNT ? td_dtype_text(dtype) : NULL;
}

size_t td_dtype_size(td_dtype dtype) { return (unsigned)dtype < TD_DTYPE_COUNT ? td_element_size(dtype) : 0; }

bool td_dtype_parse(const char *name, td_dtype *dtype) {
    return name && td_dtype_from_text(name, strlen(name), dtype);
}
