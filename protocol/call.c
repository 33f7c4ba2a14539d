#include "protocol/call.h"

#include "protocol/settings.h"

/* All that a call's module depends on, besides the op. */
typedef struct {
    uint32_t input_count, absent_inputs;
    char config[248];
} call_form;

/* The length of its key, or 0 if the config is too long, or lies partly outside the frame. */
static size_t add_config(call_form *form, td_item config) {
    td_item end = config;
    for (uint64_t pending = config != NULL; pending > 0; pending--) {
        const td_token token = td_take(&end);
        pending += td_token_children(token);
        if (token.length > sizeof form->config || (size_t)(end - config) > sizeof form->config) return 0;
    }
    if (!config) return offsetof(call_form, config);
    memcpy(form->config, config, (size_t)(end - config));
    return offsetof(call_form, config) + (size_t)(end - config);
}

static td_status build(td_builder *builder, td_graph_message *message, const td_op_entry *entry,
                       const call_form *form, td_item config) {
    td_id *outputs, operand;
    if (!entry) {
        TD_TRY(td_add_input(builder, &operand));
        return td_builder_finish(builder, &operand, 1, &message->module);
    }
    td_node node;
    TD_TRY(td_begin_node(builder, TD_NODE_OP, entry, TD_NO_ORIGIN, &node));
    TD_TRY(td_set_input_count(builder, &node, form->input_count));
    for (int i = 0; i < node.input_count; i++) {
        node.inputs[i] = TD_NO_VALUE;
        if (i >= 32 || !(form->absent_inputs >> i & 1)) TD_TRY(td_add_input(builder, &node.inputs[i]));
    }
    node.output_count = TD_ANY_OUTPUTS;
    if (td_read_settings(builder, &node, config, NULL) || td_check_node(builder, &node))
        return td_put_off_error(message, &node, builder->error);
    TD_TRY(td_add_node(builder, &node));
    TD_ALLOCATE(outputs, node.output_count, message->operands.arena, builder->error);
    for (int i = 0; i < node.output_count; i++) outputs[i] = node.first_output + i;
    return td_builder_finish(builder, outputs, node.output_count, &message->module);
}

static td_status find_module(td_graph_message *message, const td_op_entry *entry, call_form *form,
                             td_item config, td_error *error) {
    const td_text key = {(const char *)form, add_config(form, config)};
    if (key.length && (message->module = (td_module *)td_cache_find(TD_CACHE_CALLS, entry, key)))
        return TD_OK;

    td_builder builder;
    TD_TRY(td_builder_open(&builder, TD_NEED_REQUEST, error));
    char *own_key = td_builder_allocate(&builder, key.length, 1);
    const td_status status =
        own_key ? build(&builder, message, entry, form, config) : td_allocation_status(error);
    td_builder_close(&builder);
    td_module *module = message->module;
    if (!own_key || !module) return status;
    module->cache = key.length ? TD_CACHE_CALLS : TD_NO_CACHE;
    module->head.key = (td_text){memcpy(own_key, key.bytes, key.length), key.length};
    if (key.length) td_cache_insert(TD_CACHE_CALLS, &module->head, entry, NULL);
    return TD_OK;
}

td_status td_read_call(td_graph_message *message, const td_op_entry *entry, td_item inputs, td_item config,
                       td_error *error) {
    call_form form;
    form.absent_inputs = 0;
    TD_TRY(td_enter_inputs(entry, &inputs, false, &form.input_count, error));
    TD_TRY(td_check_input_count(entry, form.input_count, error));
    for (int i = 0; i < (int)form.input_count; i++) {
        if (td_skip_absent_input(entry, i, &inputs))
            form.absent_inputs |= 1U << i;
        else if (td_read_operand(&message->operands, &inputs, error))
            return td_error_prefix(error, "input %d: ", i);
    }
    return find_module(message, entry, &form, config, error);
}

td_status td_return_operand(td_graph_message *message, td_error *error) {
    return find_module(message, NULL, &(call_form){1}, NULL, error);
}
