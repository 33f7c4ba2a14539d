/* The daemon's building blocks, without a daemon. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/process/machine.h"
#include "server/rpc/order.h"
#include "server/rpc/output.h"
#include "server/util/tree.h"
#include "tests/support/daemon.h"
#include "tests/support/random.h"

TestSuite(parts, .fini = stop_daemon, .timeout = 120);

Test(parts, a_tree_stays_sorted_through_random_changes) {
    enum { KEYS = 200 };
    static td_tree_node nodes[KEYS];
    bool is_in[KEYS] = {0};
    td_tree_node *root = NULL;
    uint64_t seed = 1;
    for (int i = 0; i < KEYS; i++) nodes[i].key = td_text_of(text("%03d", i));
    for (int step = 0; step < 3000; step++) {
        int64_t i = random_below(&seed, KEYS), from = random_below(&seed, KEYS), next = from + 1;
        (is_in[i] ? td_tree_remove : td_tree_insert)(&root, &nodes[i]);
        is_in[i] = !is_in[i];
        while (next < KEYS && !is_in[next]) next++;
        cr_assert_eq(td_tree_find(root, nodes[from].key), is_in[from] ? &nodes[from] : NULL);
        cr_assert_eq(td_tree_from(root, nodes[from].key, true), next < KEYS ? &nodes[next] : NULL);
    }
}

static td_turn *freed;
static void note_freed(td_turn *turn) { freed = turn; }

Test(parts, turns_wait_only_for_overlapping_writes) {
    td_claim claims[] = {
        {1, 0, 10, false}, {1, 0, 10, false}, {1, 10, 20, true}, {65, 0, 10, true}, {1, 5, 15, true}};
    static const int blockers[] = {0, 0, 0, 0, 3};
    td_turn turns[5] = {0};
    td_link order;
    td_list_init(&order);
    for (int i = 0; i < 5; i++) {
        turns[i].claims.items = &claims[i];
        td_claims_add(&turns[i].claims, claims[i]);
        td_order_join(&order, &turns[i]);
        cr_assert_eq(turns[i].blockers, blockers[i]);
    }
    for (int i = 0; i < 3; i++) {
        cr_assert_null(freed);
        td_order_narrow(&order, &turns[i], (td_claims){0}, note_freed);
    }
    cr_assert_eq(freed, &turns[4]);
}

Test(parts, a_reply_that_does_not_fit_is_taken_back_whole) {
    td_memory_init(1 << 20);
    td_output output = {0};
    td_rpc_reply reply;
    td_error error;
    td_buffer *tensor = td_buffer_new(5000, TD_NEED_TENSOR);
    td_reply_begin(&reply, &output);
    msgpack_pack_true(&reply.packer);
    cr_assert_eq(td_reply_end(&reply, &error), TD_OK);
    td_reply_begin(&reply, &output);
    msgpack_pack_bin(&reply.packer, 5000);
    td_reply_attach(&reply, td_buffer_data(tensor), 5000, tensor);
    for (int i = 0; i < 2 << 20; i++) msgpack_pack_nil(&reply.packer);
    cr_assert_neq(td_reply_end(&reply, &error), TD_OK);
    struct iovec parts[4];
    cr_assert(td_output_peek(&output, parts, 4) == 1 && parts->iov_len == 1 && output.bytes == 1);
    td_output_clear(&output);
    td_buffer_release(tensor);
    cr_assert_eq(td_memory_now().used, 0);
}

static void write_file(const char *name, const char *content) {
    char *path = (char *)text("%s/%s", the_daemon.folder, name);
    for (char *slash = path + strlen(the_daemon.folder); (slash = strchr(slash + 1, '/'));)
        mkdir(text("%.*s", (int)(slash - path), path), 0700);
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    cr_assert(write(file, content, strlen(content)) > 0 && close(file) == 0);
}

Test(parts, cgroup_limits_of_both_versions) {
    make_folder();
    const char *root = the_daemon.folder, *membership = text("%s/self", root);
    write_file("self", "0::/pod/container\n");
    write_file("pod/container/cpu.max", "max 100000\n");
    write_file("pod/container/memory.max", "max\n");
    cr_assert(td_cgroup_cpus(membership, root) == INT64_MAX &&
              td_cgroup_memory(membership, root) == INT64_MAX);
    write_file("pod/cpu.max", "250000 100000\n");
    write_file("pod/memory.max", "1000000\n");
    cr_assert(td_cgroup_cpus(membership, root) == 3 && td_cgroup_memory(membership, root) == 1000000);
    write_file("pod/container/memory.high", "800000\n");
    cr_assert_eq(td_cgroup_memory(membership, root), 800000);

    write_file("self", "4:memory:/docker/not-mounted\n3:cpu,cpuacct:/docker/not-mounted\n");
    write_file("memory/memory.limit_in_bytes", "2000000\n");
    write_file("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
    write_file("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    cr_assert(td_cgroup_cpus(membership, root) == 1 && td_cgroup_memory(membership, root) == 2000000);
    write_file("memory/memory.stat",
               "cache 5\nhierarchical_memory_limit 1500000\nhierarchical_memsw_limit 7\n");
    cr_assert_eq(td_cgroup_memory(membership, root), 1500000);
}
