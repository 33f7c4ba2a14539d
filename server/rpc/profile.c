#include "server/rpc/profile.h"

#include <stdio.h>

#include "base/clock.h"
#include "protocol/writer.h"

/* "mul+add+relu", or "matmul/gemv" */
static void put_kernel(msgpack_packer *packer, const td_profile_row *row) {
    char name[32 * TD_MAP_MAX_STEPS] = "";
    for (int i = 0; i <= row->node_count; i++) {
        const size_t used = strlen(name);
        if (i < row->node_count)
            snprintf(name + used, sizeof name - used, "%s%s", i ? "+" : "", td_node_name(row->nodes[i]));
        else if (row->kernel)
            snprintf(name + used, sizeof name - used, "/%s", row->kernel);
    }
    td_put_word_field(packer, "kernel", name);
}

static void put_rows(msgpack_packer *packer, const char *key, const struct td_profile_rows *rows,
                     bool is_nested) {
    td_put_word(packer, key);
    msgpack_pack_array(packer, (size_t)rows->count);
    for (const td_profile_row *row = rows->first; row; row = row->next) {
        const bool has_subgraphs = row->nodes[0]->subgraphs[0];
        msgpack_pack_map(packer, 4 + has_subgraphs + is_nested);
        td_put_word(packer, "nodes");
        msgpack_pack_array(packer, (size_t)row->node_count);
        for (int i = 0; i < row->node_count; i++) msgpack_pack_int(packer, row->nodes[i]->origin);
        put_kernel(packer, row);
        td_put_word(packer, "shapes");
        msgpack_pack_array(packer, (size_t)row->input_count);
        for (const td_layout *input = row->inputs; input < row->inputs + row->input_count; input++) {
            msgpack_pack_array(packer, (size_t)input->rank);
            for (int axis = 0; axis < input->rank; axis++) msgpack_pack_int64(packer, input->shape[axis]);
        }
        td_put_word(packer, "us");
        msgpack_pack_double(packer, (double)row->nanoseconds / TD_MICROSECOND);
        if (is_nested) td_put_count_field(packer, "calls", (uint64_t)row->calls);
        if (has_subgraphs) put_rows(packer, "steps", &row->steps, true);
    }
}

void td_put_profile_field(msgpack_packer *packer, const td_profile *profile) {
    put_rows(packer, "profile", &profile->steps, false);
}
