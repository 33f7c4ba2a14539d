/* The parts of a reply, over msgpack-c's packer. */
#pragma once

#include <msgpack.h>

#include "base/error.h"
#include "base/scalar.h"

static inline void td_put_text(msgpack_packer *packer, td_text text) {
    msgpack_pack_str(packer, text.length);
    msgpack_pack_str_body(packer, text.bytes, text.length);
}
static inline void td_put_word(msgpack_packer *packer, const char *word) {
    td_put_text(packer, td_text_of(word));
}
static inline void td_put_bool(msgpack_packer *packer, bool value) {
    (void)(value ? msgpack_pack_true(packer) : msgpack_pack_false(packer));
}

/* Each writes one pair of a map. */
void td_put_word_field(msgpack_packer *packer, const char *key, const char *word);
void td_put_count_field(msgpack_packer *packer, const char *key, uint64_t count);
void td_put_bool_field(msgpack_packer *packer, const char *key, bool value);

/* Two pairs: dtype and shape. */
void td_put_type_fields(msgpack_packer *packer, td_dtype dtype, int rank, const int64_t *shape);

/* A flat list of plain numbers. */
void td_put_values(msgpack_packer *packer, td_dtype dtype, const char *data, size_t count);

/* All of a successful reply but its result. */
void td_put_reply_head(msgpack_packer *packer, uint32_t id);

/* An error as `code: message`; and as a map, to which the caller adds `more` pairs. */
void td_put_error_text(msgpack_packer *packer, const td_error *error);
void td_put_error_map(msgpack_packer *packer, const td_error *error, size_t more);

void td_put_error_reply(msgpack_packer *packer, uint32_t id, const td_error *error, bool as_text);
