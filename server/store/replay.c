#include "server/store/replay.h"

#include "protocol/fields.h"
#include "protocol/graph.h"
#include "protocol/writer.h"

void td_begin_replayable(msgpack_packer *packer, const char *method) {
    msgpack_pack_array(packer, 3);
    msgpack_pack_uint8(packer, 2);
    td_put_word(packer, method);
    msgpack_pack_array(packer, 1);
}

static td_status keep(td_replay *replay, const void *bytes, size_t length, td_error *error) {
    const size_t total = replay->frame_bytes + length;
    if (!td_buffer_grow(&replay->frame, replay->frame_bytes, total, TD_NEED_TENSOR))
        return td_memory_refusal(total, error);
    memcpy(td_buffer_data(replay->frame) + replay->frame_bytes, bytes, length);
    replay->frame_bytes = total;
    return TD_OK;
}

static td_status divert(td_replay *replay, td_error *error) {
    td_buffer *payload = td_buffer_new(replay->scanner.payload, TD_NEED_TENSOR);
    if (!payload) return td_memory_refusal(replay->scanner.payload, error);
    payload->next = replay->definition.payloads;
    replay->definition.payloads = payload;
    replay->filling = td_buffer_data(payload);
    return keep(replay, &replay->filling, sizeof replay->filling, error);
}

static td_status take(td_replay *replay, td_text bytes, size_t *taken, td_error *error) {
    td_scanner *scanner = &replay->scanner;
    if (replay->filling) {
        *taken = (size_t)td_min((int64_t)scanner->payload, (int64_t)bytes.length);
        replay->filling = mempcpy(replay->filling, bytes.bytes, *taken);
        replay->is_whole = td_scanner_took(scanner, *taken);
        if (!scanner->payload) replay->filling = NULL;
        return TD_OK;
    }
    const td_scan_event event =
        td_scan(scanner, (const uint8_t *)bytes.bytes, bytes.length, INT64_MAX, taken, error);
    if (event == TD_SCAN_REFUSED || event == TD_SCAN_MALFORMED) return error->code;
    replay->is_whole = event == TD_SCAN_MESSAGE;
    TD_TRY(keep(replay, bytes.bytes, *taken, error));
    return event == TD_SCAN_PAYLOAD ? divert(replay, error) : TD_OK;
}

td_status td_replay_feed(td_replay *replay, td_text bytes, td_error *error) {
    for (size_t taken; bytes.length > 0; bytes.bytes += taken, bytes.length -= taken) {
        if (replay->is_whole) return td_fail(error, TD_PARSE_ERROR, "bytes follow the message");
        TD_TRY(take(replay, bytes, &taken, error));
    }
    return TD_OK;
}

td_status td_replay_read(td_replay *replay, td_error *error) {
    enum { NODES, OUTPUTS, CONSTANTS, ONNX, FILES, BATCH, KEY_COUNT };
    static const char *const keys[KEY_COUNT] = {"nodes", "outputs", "constants", "onnx", "files", "batch"};
    if (!replay->is_whole || !replay->scanner.is_notification)
        return td_fail(error, TD_PARSE_ERROR, "it is not a whole notification");
    td_item cursor = (td_item)td_buffer_data(replay->frame), body[KEY_COUNT];
    td_take(&cursor);
    cursor = td_skip(td_skip(cursor));
    if (td_enter_list(&cursor) != 1) return td_fail(error, TD_PARSE_ERROR, "the message has no body");
    TD_TRY(td_read_fields(&cursor, "the body", keys, KEY_COUNT, UINT32_MAX, body,
                          (td_complaint){error, TD_INVALID_REQUEST}));
    td_definition *definition = &replay->definition;
    *definition = (td_definition){body[NODES], body[OUTPUTS], body[CONSTANTS],
                                  body[ONNX],  body[FILES],   .payloads = definition->payloads};
    if (body[BATCH])
        TD_TRY(td_read_integer(body[BATCH], "batch", 1, &definition->batch,
                               (td_complaint){error, TD_INVALID_REQUEST}));

    td_arena *arena = td_arena_new(TD_NEED_TENSOR);
    if (!arena) return td_memory_refusal(sizeof *arena, error);
    replay->message.operands = td_no_operands(arena);
    if (body[ONNX]) return TD_OK;
    TD_TRY(td_read_graph(&replay->message, true, body[CONSTANTS], body[NODES], body[OUTPUTS], error));
    td_buffer_release_all(definition->payloads); /* the constants hold their own now */
    definition->payloads = NULL;
    return replay->message.late_error ? (*error = *replay->message.late_error).code : TD_OK;
}

td_status td_replay_prepare(td_replay *replay, td_job *job, td_prepared **prepared) {
    const td_operands *operands = &replay->message.operands;
    for (const td_operand *operand = operands->items; operand < operands->items + operands->count;
         operand++) {
        if (!operand->is_constant) continue;
        if (operand->origin == TD_FROM_SHM)
            return td_fail(job->error, TD_INVALID_REQUEST,
                           "the constant %s is in shared memory, which needs a client",
                           td_quote(operand->label).text);
        if (operand->has_raw_bools)
            td_normalize_bools(operand->tensor.data, td_layout_bytes(operand->tensor.layout));
    }
    TD_TRY(td_prepare(&replay->definition, &replay->message, job, prepared));
    return td_prepared_set_batch(*prepared, replay->definition.batch, job->error);
}

void td_replay_clear(td_replay *replay) {
    td_graph_message_clear(&replay->message);
    td_arena_free(replay->message.operands.arena);
    td_buffer_release_all(replay->definition.payloads);
    td_buffer_release(replay->frame);
    *replay = (td_replay){0};
}
