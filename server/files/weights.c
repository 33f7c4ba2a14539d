#include "server/files/weights.h"

#include <stdio.h>

#include "base/log.h"
#include "formats/safetensors.h"
#include "server/files/arrivals.h"
#include "server/files/restore.h"

typedef struct {
    const td_catalog_entry *entry;
    td_arrivals arrivals;
} weights_reader;

static td_status place_tensor(void *context, const char *key, td_array *array, size_t bytes,
                              td_error *error) {
    weights_reader *self = context;
    (void)bytes;
    const td_text prefix = self->entry->name;
    char name[TD_MAX_NAME_BYTES + 1];
    const int length = snprintf(name, sizeof name, "%.*s%s%s", (int)prefix.length, prefix.bytes,
                                prefix.length > 1 ? "/" : "", key);
    if (length > TD_MAX_NAME_BYTES)
        return td_fail(error, TD_LIMIT_EXCEEDED, "its name would have %d bytes; the limit is %d", length,
                       TD_MAX_NAME_BYTES);
    bool is_overridden;
    TD_TRY(td_check_override(td_text_of(name), self->entry->path, &is_overridden, error));
    return is_overridden ? TD_OK : td_add_tensor_arrival(&self->arrivals, td_text_of(name), array, error);
}

td_status td_preload_weights(const td_catalog_entry *entry, td_error *error) {
    weights_reader self = {entry};
    td_status status = td_read_safetensors(entry->path, place_tensor, &self, error);
    if (!status) status = td_bind_arrivals(&self.arrivals, error);
    if (!status) td_log(TD_LOG_INFO, "preloaded", "%s: %zu tensors", entry->path, self.arrivals.count);
    td_arrivals_clear(&self.arrivals);
    return status;
}
