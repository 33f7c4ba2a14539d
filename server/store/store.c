#include "server/store/store.h"

#include <endian.h>

#include "base/clock.h"
#include "base/list.h"

static td_namespace shared;
static td_tree_node *expiring;
static td_store_totals totals;

static td_namespace *space_for(td_namespace *private, td_text name) {
    return td_name_is_shared(name) ? &shared : private;
}
static td_binding *binding_of(td_tree_node *node) {
    return node ? TD_CONTAINER(node, td_binding, by_name) : NULL;
}
static bool expires(const td_binding *binding) { return binding->by_expiry.key.length > 0; }
static int64_t expiry_of(const td_binding *binding) { return (int64_t)be64toh(binding->expiry_key[0]); }

td_binding *td_binding_new(td_text name, int rank, td_error *error) {
    size_t head = sizeof(td_binding) + 2 * (size_t)rank * sizeof(int64_t);
    td_buffer *buffer = td_buffer_new(head + name.length, TD_NEED_TENSOR);
    if (!buffer) {
        td_memory_refusal(head + name.length, error);
        return NULL;
    }
    td_binding *binding = (td_binding *)td_buffer_data(buffer);
    *binding = (td_binding){.references = 1};
    binding->by_name.key =
        (td_text){memcpy(td_buffer_data(buffer) + head, name.bytes, name.length), name.length};
    return binding;
}

void td_binding_hold(td_binding *binding, const td_ndarray *tensor) {
    td_view view;
    td_layout_view(tensor->layout, tensor->data, &view);
    td_view_set_row_major(&view);
    binding->tensor = *tensor;
    binding->tensor.layout = td_layout_in(&view, binding->numbers);
    td_tensor_retain(tensor);
}

void td_binding_release(td_binding *binding) {
    if (!binding || --binding->references > 0) return;
    td_tensor_release(&binding->tensor);
    if (binding->prepared) td_prepared_free(binding->prepared);
    td_buffer_release(td_buffer_of(binding));
}

/* Several names and graphs may hold one buffer. */
static void count_buffer(td_buffer *buffer, size_t bytes, int change) {
    if (buffer->resident.names == 0) totals.bytes += buffer->resident.bytes = bytes;
    buffer->resident.names += change;
    if (buffer->resident.names == 0) totals.bytes -= buffer->resident.bytes;
}

static void count_tensor(const td_ndarray *tensor, int change) {
    const size_t bytes = td_layout_bytes(tensor->layout);
    if (tensor->buffer)
        count_buffer(tensor->buffer, td_min((int64_t)bytes, (int64_t)td_buffer_capacity(tensor->buffer)),
                     change);
    if (!tensor->data) totals.bytes += (size_t)change * bytes; /* it is lent */
    if (tensor->packed) count_buffer(tensor->packed, td_buffer_capacity(tensor->packed), change);
}

static void count(const td_binding *binding, int change) {
    *(binding->prepared ? &totals.graphs : &totals.tensors) += (size_t)change;
    if (!binding->prepared) count_tensor(&binding->tensor, change);
    const td_module *module = binding->prepared ? binding->prepared->module : NULL;
    for (int i = 0; module && i < module->value_count; i++)
        if (module->values[i].constant) count_tensor(module->values[i].constant, change);
}

static void set_buffer(td_binding *binding, td_buffer *buffer) {
    if (binding->space) count(binding, -1);
    binding->tensor.buffer = buffer;
    binding->tensor.data = buffer ? td_buffer_data(buffer) : NULL;
    if (binding->space) count(binding, 1);
}

void td_binding_lend(td_binding *binding) { set_buffer(binding, NULL); }
void td_binding_take_back(td_binding *binding, td_buffer *buffer) { set_buffer(binding, buffer); }

static void unbind(td_binding *binding) {
    td_tree_remove(&binding->space->root, &binding->by_name);
    if (expires(binding)) td_tree_remove(&expiring, &binding->by_expiry);
    count(binding, -1);
    binding->space = NULL;
    td_binding_release(binding);
}

void td_store_bind(td_namespace *private, td_binding *binding, int64_t expiry) {
    td_store_drop(private, binding->by_name.key);
    binding->space = space_for(private, binding->by_name.key);
    binding->references++;
    td_tree_insert(&binding->space->root, &binding->by_name);
    count(binding, 1);
    if (expiry == TD_NEVER) return;
    binding->expiry_key[0] = htobe64((uint64_t)expiry); /* so that bytes sort as times do */
    binding->expiry_key[1] = (uintptr_t)binding;
    binding->by_expiry.key = (td_text){(const char *)binding->expiry_key, sizeof binding->expiry_key};
    td_tree_insert(&expiring, &binding->by_expiry);
}

td_binding *td_store_find(td_namespace *private, td_text name) {
    td_binding *binding = binding_of(td_tree_find(space_for(private, name)->root, name));
    if (!binding || !expires(binding) || expiry_of(binding) > td_now()) return binding;
    unbind(binding);
    return NULL;
}

bool td_store_drop(td_namespace *private, td_text name) {
    td_binding *binding = td_store_find(private, name);
    if (binding) unbind(binding);
    return binding;
}

void td_store_clear(td_namespace *private) {
    while (private->root) unbind(binding_of(private->root));
}

void td_store_clear_shared(void) { td_store_clear(&shared); }

td_binding *td_store_next(td_namespace *private, td_text prefix, const td_binding *previous) {
    td_text from = previous ? previous->by_name.key : prefix;
    td_tree_node *own = td_tree_from(private->root, from, previous),
                 *next = td_tree_from(shared.root, from, previous);
    /* The two spaces never share a first byte. */
    if (!next || (own && (unsigned char)own->key.bytes[0] < '/')) next = own;
    if (!next || next->key.length < prefix.length) return NULL;
    return td_text_equal((td_text){next->key.bytes, prefix.length}, prefix) ? binding_of(next) : NULL;
}

int64_t td_store_expire(void) {
    for (int64_t now = expiring ? td_now() : 0; expiring;) {
        td_binding *first = TD_CONTAINER(td_tree_from(expiring, (td_text){0}, false), td_binding, by_expiry);
        if (expiry_of(first) > now) return expiry_of(first);
        unbind(first);
    }
    return TD_NEVER;
}

td_store_totals td_store_count(void) { return totals; }
