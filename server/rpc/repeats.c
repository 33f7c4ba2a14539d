#include "server/rpc/repeats.h"

#include "server/util/settings.h"

enum { MOST_KEPT = 8, MOST_ARENA_BYTES = 32 << 10 };

typedef struct {
    td_rpc_request *request;
    bool wanted_values, wanted_text_errors; /* by its session */
} kept_call;

static kept_call kept[MOST_KEPT];
static int kept_count;

static bool is_self_contained(const td_rpc_request *request) {
    if (!request->op || request->op->op->debug || !request->end || request->is_notification ||
        request->write_count > 0 || request->computation->targets.has_into)
        return false;
    const td_operands *operands = &request->computation->message.operands;
    for (const td_operand *operand = operands->items; operand < operands->items + operands->count; operand++)
        if (operand->origin != TD_FROM_DATA || td_layout_bytes(operand->tensor.layout) >= TD_DIVERTED_BYTES)
            return false;
    return true;
}

static td_rpc_request *remove_at(int place) {
    td_rpc_request *request = kept[place].request;
    for (kept_count--; place < kept_count; place++) kept[place] = kept[place + 1];
    return request;
}

bool td_repeats_keep(td_rpc_request *request) {
    if (!is_self_contained(request) || request->arena->bytes > MOST_ARENA_BYTES || td_memory_is_tight())
        return false;
    td_computation *computation = request->computation;
    for (int i = 0; i < computation->targets.count; i++)
        td_tensor_release(&computation->targets.items[i].result);
    td_execution_rewind(&computation->execution);
    if (kept_count == MOST_KEPT) td_release_request(remove_at(0), NULL);
    kept[kept_count++] =
        (kept_call){request, request->session->wants_values, request->session->wants_text_errors};
    request->session = NULL;
    return true;
}

void td_repeats_forget(void) {
    while (kept_count > 0) td_release_request(kept[--kept_count].request, NULL);
}

/* Both start at the method. A call's operands are listed as they lie in its frame. */
static bool has_same_form(const td_rpc_request *request, const uint8_t *message) {
    const td_operands *operands = &request->computation->message.operands;
    td_item start = request->start, at = start;
    for (const td_operand *operand = operands->items; operand < operands->items + operands->count;
         operand++) {
        if (!operand->bytes_in_frame) continue;
        if (memcmp(at, message + (at - start), (size_t)(operand->bytes_in_frame - at)) != 0) return false;
        at = operand->bytes_in_frame + td_layout_bytes(operand->tensor.layout);
    }
    return memcmp(at, message + (at - start), (size_t)(request->end - at)) == 0;
}

static void load_tensors(td_rpc_request *request, const uint8_t *message) {
    const td_operands *operands = &request->computation->message.operands;
    for (td_operand *operand = operands->items; operand < operands->items + operands->count; operand++) {
        if (!operand->bytes_in_frame) continue;
        memcpy(operand->tensor.data, message + (operand->bytes_in_frame - request->start),
               td_layout_bytes(operand->tensor.layout));
        if (operand->has_raw_bools)
            td_normalize_bools(operand->tensor.data, td_layout_bytes(operand->tensor.layout));
    }
}

td_rpc_request *td_repeats_take(const td_session *session, const uint8_t *bytes, size_t length,
                                size_t *consumed) {
    enum { FOUR_ITEMS = 0x94, ID_AT = 2 };
    if (kept_count == 0 || length < ID_AT + TD_MAX_HEADER_BYTES || bytes[0] != FOUR_ITEMS || bytes[1] != 0)
        return NULL;
    const td_token id = td_read_header(bytes + ID_AT);
    if (id.kind != TD_TOKEN_NATURAL || id.natural > UINT32_MAX) return NULL;
    const size_t envelope = ID_AT + td_header_bytes(bytes[ID_AT]);

    for (int place = kept_count - 1; place >= 0; place--) {
        td_rpc_request *request = kept[place].request;
        *consumed = envelope + (size_t)(request->end - request->start);
        if (*consumed > length || *consumed > (size_t)td_settings.max_request_bytes ||
            kept[place].wanted_values != session->wants_values ||
            kept[place].wanted_text_errors != session->wants_text_errors ||
            !has_same_form(request, bytes + envelope))
            continue;
        load_tensors(request, bytes + envelope);
        request->id = (uint32_t)id.natural;
        return remove_at(place);
    }
    return NULL;
}
