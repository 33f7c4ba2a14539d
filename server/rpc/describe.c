#include "server/rpc/describe.h"

#include "protocol/writer.h"

static const char *const roles[] = {
    [TD_ROLE_VALUE] = "value", [TD_ROLE_INDEX] = "index", [TD_ROLE_PREDICATE] = "predicate",
    [TD_ROLE_OWN] = "own",     [TD_ROLE_ANY] = "any",     [TD_ROLE_TYPE] = "type"};

static const char *const key_types[] = {
    [TD_KEY_INT] = "int",       [TD_KEY_COUNT] = "count",   [TD_KEY_FLOAT] = "float",
    [TD_KEY_BOOL] = "bool",     [TD_KEY_CHOICE] = "choice", [TD_KEY_DTYPE] = "dtype",
    [TD_KEY_TEXT] = "text",     [TD_KEY_SCALAR] = "scalar", [TD_KEY_INTS] = "ints",
    [TD_KEY_COUNTS] = "counts", [TD_KEY_BOUNDS] = "bounds", [TD_KEY_PAIRS] = "pairs",
};

static void put_default(const td_key *key, msgpack_packer *packer) {
    td_put_word(packer, "default");
    switch (key->type) {
    case TD_KEY_INT:
    case TD_KEY_COUNT: msgpack_pack_int64(packer, (int64_t)key->fallback); break;
    case TD_KEY_FLOAT:
    case TD_KEY_SCALAR: msgpack_pack_double(packer, key->fallback); break;
    case TD_KEY_BOOL: td_put_bool(packer, key->fallback != 0); break;
    case TD_KEY_CHOICE: td_put_word(packer, key->choices[(int)key->fallback]); break;
    case TD_KEY_DTYPE: td_put_word(packer, td_dtype_text((td_dtype)key->fallback)); break;
    case TD_KEY_TEXT: td_put_word(packer, ""); break;
    default: msgpack_pack_array(packer, 0);
    }
}

static void put_words(msgpack_packer *packer, const char *key, const char *const *words, int count) {
    td_put_word(packer, key);
    msgpack_pack_array(packer, (size_t)count);
    for (int i = 0; i < count; i++) td_put_word(packer, words[i]);
}

static void put_dtypes(msgpack_packer *packer, td_dtype_set set) {
    const char *dtypes[TD_DTYPE_COUNT];
    int dtype_count = 0;
    for (td_dtype dtype = TD_BOOL; dtype <= TD_COMPLEX128; dtype++)
        if (td_dtype_in(dtype, set)) dtypes[dtype_count++] = td_dtype_text(dtype);
    put_words(packer, "dtypes", dtypes, dtype_count);
}

static void put_key(const td_key *key, msgpack_packer *packer) {
    int choice_count = 0;
    while (key->choices && key->choices[choice_count]) choice_count++;
    msgpack_pack_map(packer, 4 + (key->presence == TD_DEFAULTED) + (choice_count > 0));
    td_put_word_field(packer, "name", key->name);
    td_put_word_field(packer, "type", key_types[key->type]);
    td_put_bool_field(packer, "required", key->presence == TD_REQUIRED);
    if (key->presence == TD_DEFAULTED) put_default(key, packer);
    if (choice_count > 0) put_words(packer, "choices", key->choices, choice_count);
    td_put_word_field(packer, "doc", key->doc);
}

void td_op_describe(const td_op_entry *entry, msgpack_packer *packer) {
    const td_op *op = entry->op;
    msgpack_pack_map(packer, 9);
    td_put_word_field(packer, "name", op->name);
    td_put_word_field(packer, "family", entry->family);
    td_put_word_field(packer, "summary", op->doc);

    td_put_word(packer, "inputs");
    msgpack_pack_array(packer, (size_t)entry->named_inputs);
    for (int i = 0; i < entry->named_inputs; i++) {
        const td_input *input = &op->inputs[i];
        msgpack_pack_map(packer, 4 + (input->role == TD_ROLE_OWN));
        td_put_word_field(packer, "name", input->name);
        td_put_word_field(packer, "role", roles[input->role]);
        td_put_bool_field(packer, "optional", input->optional);
        td_put_bool_field(packer, "variadic", input->variadic);
        if (input->role == TD_ROLE_OWN) put_dtypes(packer, input->dtypes);
    }
    put_words(packer, "outputs", op->outputs, entry->output_count);
    td_put_bool_field(packer, "variable_outputs", op->variable_outputs);
    td_put_bool_field(packer, "shapes_from_data", op->sizes_outputs);
    put_dtypes(packer, op->dtypes);

    td_put_word(packer, "config");
    msgpack_pack_array(packer, (size_t)entry->key_count);
    for (int i = 0; i < entry->key_count; i++) put_key(&op->keys[i], packer);
}
