#include "protocol/message.h"

#include <assert.h>

#include "protocol/fields.h"

void td_graph_message_clear(td_graph_message *message) {
    td_operands_clear(&message->operands);
    td_module_release(message->module);
    message->module = NULL;
}

static uint32_t count_without_trailing_nils(const td_op_entry *entry, td_item item, uint32_t count) {
    uint32_t given = (uint32_t)entry->required_inputs;
    if (count <= given || count > (uint32_t)entry->named_inputs + 2 ||
        entry->allowed_inputs > entry->named_inputs)
        return count;
    for (uint32_t i = 0; i < count; i++, item = td_skip(item))
        if (i >= given && td_peek(item).kind != TD_TOKEN_NIL) given = i + 1;
    return given;
}

td_status td_enter_inputs(const td_op_entry *entry, td_item *inputs, bool allows_name, uint32_t *count,
                          td_error *error) {
    const td_token token = td_peek(*inputs);
    if (*inputs && token.kind != TD_TOKEN_ARRAY && !(allows_name && token.kind == TD_TOKEN_BYTES)) {
        if (token.kind != TD_TOKEN_MAP || token.length > 0) /* Lua cannot tell {} from [] */
            return td_complain(*inputs, "inputs", "a list of tensors",
                               (td_complaint){error, TD_INVALID_REQUEST});
        *inputs = NULL;
    }
    *count = td_enter_list(inputs);
    if (entry) *count = count_without_trailing_nils(entry, *inputs, *count);
    return TD_OK;
}

bool td_skip_absent_input(const td_op_entry *entry, int input, td_item *cursor) {
    assert(*cursor);
    if (!entry || !td_input_of(entry->op, input)->optional || td_peek(*cursor).kind != TD_TOKEN_NIL)
        return false;
    td_take(cursor);
    return true;
}

td_status td_put_off_error(td_graph_message *message, const td_node *node, td_error *error) {
    if (error->code <= TD_NOT_FOUND || error->code == TD_OVERLOADED) return error->code;
    td_error late = *error;
    TD_ALLOCATE(message->late_error, 1, message->operands.arena, error);
    td_blame_node(node, &late);
    *message->late_error = late;
    return TD_OK;
}
