#include "server/store/transcript.h"

#include "protocol/writer.h"
#include "server/store/replay.h"

/* It remembers its first failure. */
typedef struct {
    msgpack_packer packer;
    td_transcript *transcript;
    td_arena *arena;
    td_error *error;
    td_status status;
} transcriber;

static void refer(transcriber *self, const void *bytes, size_t length) {
    td_transcript *transcript = self->transcript;
    struct iovec *pieces = self->status ? NULL
                                        : td_arena_extend(self->arena, transcript->pieces, transcript->count,
                                                          &transcript->capacity, sizeof *pieces, self->error);
    if (!pieces) {
        self->status = self->error->code;
        return;
    }
    pieces[transcript->count++] = (struct iovec){(void *)bytes, length};
    transcript->pieces = pieces;
    transcript->bytes += length;
}

static int copy(void *context, const char *bytes, size_t length) {
    transcriber *self = context;
    char *own = self->status ? NULL : td_arena_allocate(self->arena, length, 1, self->error);
    if (own)
        refer(self, memcpy(own, bytes, length), length);
    else
        self->status = self->error->code;
    return self->status ? -1 : 0;
}

/* One value of the frame, with its diverted payloads back in their places. Returns where it ends. */
static td_item refer_to_value(transcriber *self, td_item item) {
    td_item start = item;
    for (uint64_t pending = 1; pending > 0; pending--) {
        const td_token token = td_take(&item);
        pending += td_token_children(token);
        if (!td_token_has_payload(token) || token.length < TD_DIVERTED_BYTES) continue;
        const char *payload;
        memcpy(&payload, item - sizeof payload, sizeof payload);
        refer(self, start, (size_t)(item - start) - sizeof payload);
        refer(self, payload, token.length);
        start = item;
    }
    refer(self, start, (size_t)(item - start));
    return item;
}

static void put_captured(transcriber *self, const td_operand *operand) {
    const td_ndarray *tensor = &operand->tensor;
    const size_t bytes = td_layout_bytes(tensor->layout);
    if (bytes > UINT32_MAX && !self->status)
        self->status = td_fail(self->error, TD_LIMIT_EXCEEDED,
                               "the constant %s has %zu bytes; --data-dir keeps none of 4 GiB or more, so "
                               "name it in a node instead",
                               td_quote(operand->label).text, bytes);
    if (operand->origin == TD_FROM_SHM) td_arena_adopt(self->arena, td_buffer_retain(tensor->buffer));
    msgpack_pack_map(&self->packer, 4);
    td_put_type_fields(&self->packer, tensor->layout.dtype, tensor->layout.rank, tensor->layout.shape);
    td_put_word_field(&self->packer, "order", td_layout_is_dense(tensor->layout, false) ? "C" : "F");
    td_put_word(&self->packer, "data");
    msgpack_pack_bin(&self->packer, bytes);
    refer(self, tensor->data, bytes);
}

/* The operands begin with the constants that are neither nil nor literals, in the same order. */
static void put_constants(transcriber *self, td_item item, const td_operands *operands) {
    const td_operand *operand = operands->items, *end = operand + operands->count;
    uint32_t pairs = td_take(&item).length;
    for (msgpack_pack_map(&self->packer, pairs); pairs > 0; pairs--) {
        const td_text label = td_token_text(td_peek(item));
        item = refer_to_value(self, item);
        const bool is_operand =
            td_peek(item).kind == TD_TOKEN_MAP && operand < end && td_text_equal(operand->label, label);
        if (is_operand && operand->origin != TD_FROM_DATA) {
            put_captured(self, operand);
            item = td_skip(item);
        } else {
            item = refer_to_value(self, item);
        }
        operand += is_operand;
    }
}

td_status td_transcribe(const td_definition *definition, const td_operands *operands,
                        td_transcript *transcript, td_error *error) {
    const struct {
        const char *key;
        td_item value;
    } fields[] = {{"nodes", definition->nodes},
                  {"outputs", definition->outputs},
                  {"onnx", definition->onnx},
                  {"files", definition->files}};
    size_t count = (definition->constants != NULL) + (definition->batch > 0);
    for (size_t i = 0; i < TD_COUNT_OF(fields); i++) count += fields[i].value != NULL;

    *transcript = (td_transcript){td_no_items()};
    transcriber self = {{&self, copy}, transcript, operands->arena, error};
    td_begin_replayable(&self.packer, definition->onnx ? "load" : "prepare");
    msgpack_pack_map(&self.packer, count);
    for (size_t i = 0; i < TD_COUNT_OF(fields); i++) {
        if (!fields[i].value) continue;
        td_put_word(&self.packer, fields[i].key);
        refer_to_value(&self, fields[i].value);
    }
    if (definition->batch > 0) td_put_count_field(&self.packer, "batch", (uint64_t)definition->batch);
    if (definition->constants) {
        td_put_word(&self.packer, "constants");
        put_constants(&self, definition->constants, operands);
    }
    return self.status;
}
