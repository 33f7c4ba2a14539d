#include "client/lib/tensor.h"

#include <stdlib.h>

#include "base/checked.h"
#include "client/lib/packed.h"

static const td_tensor no_memory = {.defect = {TD_OUT_OF_MEMORY, TD_NO_MEMORY_TEXT}, .rank = -1};

/* Copies `model` into one allocation with its shape, its name and its packed bytes. */
static td_tensor *duplicate(td_tensor model) {
    size_t shape_size = model.rank > 0 ? (size_t)model.rank * sizeof(int64_t) : 0;
    size_t name_size = model.name ? strlen(model.name) + 1 : 0;
    size_t packed_size = model.form == TD_FORM_PACKED ? model.size : 0;
    td_tensor *tensor = malloc(td_size_add(sizeof *tensor + shape_size + name_size, packed_size));
    if (!tensor) return (td_tensor *)&no_memory;
    char *tail = (char *)(tensor + 1);
    *tensor = model;
    tensor->shape = shape_size ? memcpy(tail, model.shape, shape_size) : tail;
    if (name_size) tensor->name = memcpy(tail + shape_size, model.name, name_size);
    if (packed_size) tensor->data = memcpy(tail + shape_size + name_size, model.data, packed_size);
    return tensor;
}

td_tensor *td_tensor_broken(td_defect defect) {
    if (defect.status == TD_OUT_OF_MEMORY) return (td_tensor *)&no_memory;
    return duplicate((td_tensor){.defect = defect, .rank = -1});
}

static td_tensor *misused(const char *message) { return td_tensor_broken(TD_MISUSE(message)); }

static td_tensor *shaped(td_tensor model) {
    int64_t size;
    if (!td_dtype_size(model.dtype)) return misused("a tensor's dtype is not a td_dtype");
    if (model.rank < 0 || model.rank > TD_MAX_RANK) return misused("a tensor's rank must be from 0 to 32");
    if (model.rank > 0 && !model.shape) return misused("a tensor's shape is NULL");
    if (!td_dense_bytes(td_dtype_size(model.dtype), model.rank, model.shape, &size))
        return misused("a tensor has a negative extent, or its size overflows");
    if (model.form == TD_FORM_DENSE && size > 0 && !model.data) return misused("a tensor's data is NULL");
    model.size = (size_t)size;
    return duplicate(model);
}

td_tensor *td_tensor_dense(td_dtype dtype, int rank, const int64_t *shape, const void *data) {
    return shaped((td_tensor){TD_FORM_DENSE, .dtype = dtype, .rank = rank, .shape = shape, .data = data});
}

td_tensor *td_tensor_shared(td_dtype dtype, int rank, const int64_t *shape, const char *shm,
                            uint64_t offset) {
    if (!shm) return misused("the name of a tensor's shared memory is NULL");
    return shaped((td_tensor){TD_FORM_SHARED, .dtype = dtype, .rank = rank, .shape = shape, .name = shm,
                              .offset = offset});
}

td_tensor *td_tensor_resident(const char *name) {
    if (!name) return misused("the name of a resident tensor is NULL");
    return duplicate((td_tensor){TD_FORM_RESIDENT, .rank = -1, .name = name});
}

td_tensor *td_tensor_symbol(const td_graph_scope *scope, const char *name) {
    return duplicate((td_tensor){TD_FORM_SYMBOL, .rank = -1, .name = name, .scope = scope});
}

td_tensor *td_tensor_packed(const void *bytes, size_t size) {
    if (!td_is_one_value(bytes, size)) return misused("a packed tensor is not exactly one MessagePack value");
    return duplicate((td_tensor){TD_FORM_PACKED, .rank = -1, .data = bytes, .size = size});
}

static td_tensor *from_rope(td_rope *rope) {
    td_tensor *tensor =
        rope->failed ? td_tensor_broken(TD_NO_MEMORY) : td_tensor_packed(rope->bytes, rope->length);
    td_rope_free(rope);
    return tensor;
}

td_tensor *td_tensor_float(double value) {
    td_rope rope = {0};
    msgpack_packer packer = td_rope_packer(&rope);
    msgpack_pack_double(&packer, value);
    return from_rope(&rope);
}

td_tensor *td_tensor_int(int64_t value) {
    td_rope rope = {0};
    msgpack_packer packer = td_rope_packer(&rope);
    msgpack_pack_int64(&packer, value);
    return from_rope(&rope);
}

td_tensor *td_tensor_column_major(td_tensor *tensor) {
    if (!tensor || tensor->form == TD_FORM_BROKEN) return tensor;
    if (tensor->rank >= 0)
        tensor->column_major = true;
    else
        tensor->defect = TD_MISUSE("only a dense or a shared tensor can be column-major");
    return tensor;
}

void td_tensor_free(td_tensor *tensor) {
    if (tensor != &no_memory) free(tensor);
}

int td_tensor_rank(const td_tensor *tensor) { return tensor ? tensor->rank : -1; }
td_dtype td_tensor_dtype(const td_tensor *tensor) { return tensor ? tensor->dtype : TD_BOOL; }
const int64_t *td_tensor_shape(const td_tensor *tensor) {
    return td_tensor_rank(tensor) < 0 ? NULL : tensor->shape;
}
size_t td_tensor_size(const td_tensor *tensor) { return td_tensor_rank(tensor) < 0 ? 0 : tensor->size; }
bool td_tensor_is_column_major(const td_tensor *tensor) { return tensor && tensor->column_major; }

size_t td_tensor_count(const td_tensor *tensor) {
    return td_tensor_size(tensor) / td_dtype_size(td_tensor_dtype(tensor));
}

const void *td_tensor_data(const td_tensor *tensor) {
    return tensor && tensor->form == TD_FORM_DENSE ? tensor->data : NULL;
}

const char *td_tensor_name(const td_tensor *tensor) {
    return tensor && tensor->form != TD_FORM_SYMBOL ? tensor->name : NULL;
}

static void pack_layout(const td_tensor *tensor, size_t other_keys, td_rope *rope) {
    msgpack_packer packer = td_rope_packer(rope);
    msgpack_pack_map(&packer, 2 + tensor->column_major + other_keys);
    td_rope_text(rope, "dtype");
    td_rope_text(rope, td_dtype_name(tensor->dtype));
    td_rope_text(rope, "shape");
    msgpack_pack_array(&packer, (size_t)tensor->rank);
    for (int axis = 0; axis < tensor->rank; axis++) msgpack_pack_int64(&packer, tensor->shape[axis]);
    if (!tensor->column_major) return;
    td_rope_text(rope, "order");
    td_rope_text(rope, "F");
}

td_defect td_tensor_pack(const td_tensor *tensor, td_rope *rope) {
    if (!tensor) return TD_MISUSE("a tensor is NULL");
    msgpack_packer packer = td_rope_packer(rope);
    switch (tensor->form) {
    case TD_FORM_BROKEN: break;
    case TD_FORM_DENSE:
        if (tensor->size > UINT32_MAX)
            return TD_MISUSE("a tensor of 4 GiB or more does not fit a message: use shared memory");
        pack_layout(tensor, 1, rope);
        td_rope_text(rope, "data");
        msgpack_pack_bin(&packer, tensor->size);
        td_rope_splice(rope, tensor->data, tensor->size);
        break;
    case TD_FORM_SHARED:
        pack_layout(tensor, 2, rope);
        td_rope_text(rope, "shm");
        td_rope_text(rope, tensor->name);
        td_rope_text(rope, "offset");
        msgpack_pack_uint64(&packer, tensor->offset);
        break;
    case TD_FORM_RESIDENT:
        msgpack_pack_map(&packer, 1);
        td_rope_text(rope, "ref");
        td_rope_text(rope, tensor->name);
        break;
    case TD_FORM_PACKED: td_rope_write(rope, tensor->data, tensor->size); break;
    case TD_FORM_SYMBOL: td_rope_text(rope, tensor->name); break;
    }
    return tensor->defect;
}
