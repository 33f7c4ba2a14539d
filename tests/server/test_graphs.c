#include <stdio.h>

#include "tests/support/daemon.h"

static void start(void) { start_daemon("--max-memory 32M"); }
TestSuite(graphs, .init = start, .fini = stop_daemon, .timeout = 120);

/* Each intermediate is 8 MB, so a fourth one would not fit. */
Test(graphs, a_chain_of_a_thousand_nodes_needs_three_tensors) {
    char *nodes;
    size_t length;
    FILE *out = open_memstream(&nodes, &length);
    for (int i = 0; i < 1000; i++)
        fprintf(out,
                i % 50 ? "{'op': 'add', 'inputs': ['v%d', 1], 'outputs': 'v%d'},"
                       : "{'op': 'concatenate', 'inputs': ['v%d'], 'outputs': 'v%d'},",
                i, i + 1);
    fclose(out);
    expect_ok(call(client, "zeros", "{'config': {'shape': 1000000}, 'store': 'x'}"));
    expect_values(call(client, "run",
                       text("{'inputs': {'v0': {'ref': 'x'}}, 'outputs': 'top', 'nodes': [%s"
                            "{'op': 'reduce_min', 'inputs': 'v1000', 'outputs': 'top'}]}",
                            nodes)),
                  "[980]");
    free(nodes);
    expect_values(call(client, "reduce_max", "{'inputs': [{'ref': 'x'}]}"), "[0]");
}

Test(graphs, everything_is_checked_first_and_dead_nodes_do_not_run) {
    const char *fault = "{'op': 'debug_fault', 'outputs': 'f'}";
    json_t *reply = call(
        client, "run",
        text("{'outputs': 'f', 'nodes': [%s, {'op': 'add', 'inputs': [[1, 2], [1, 2, 3]], 'outputs': 'y'}]}",
             fault));
    expect_error(reply, "shape_mismatch", "add: node 1: shapes [2] and [3] do not broadcast");
    expect_part(reply, "error.details.node", "1");
    expect_values(
        call(client, "run",
             text("{'outputs': 'y', 'nodes': [%s, {'op': 'neg', 'inputs': [2], 'outputs': 'y'}]}", fault)),
        "[-2]");
    cr_assert_eq(statistic("faults"), 0);
}

Test(graphs, malformed_ones_are_refused) {
    static const char *const cases[][2] = {
        {"{'nodes': [{'op': 'neg', 'inputs': 'y', 'outputs': 'y'}], 'outputs': 'y'}",
         "no input or earlier node defines"},
        {"{'inputs': {'y': 1}, 'nodes': [{'op': 'neg', 'inputs': 'y', 'outputs': 'y'}], 'outputs': 'y'}",
         "defined twice"},
        {"{'nodes': [{'op': 'neg', 'inputs': [1], 'outputs': ['a', 'b']}], 'outputs': 'a'}",
         "the node names 2"},
        {"{'nodes': [{'op': 'neg', 'input': [1], 'outputs': 'a'}], 'outputs': 'a'}",
         "nearest known key is \\'inputs"},
        {"{'nodes': [{'op': 'ones', 'config': {'shape': [{'dim': ['a', 0]}]}, 'outputs': 'a'}], 'outputs': "
         "'a'}",
         "dim names"},
        {"{'inputs': {'x': 1}}", "outputs is missing"},
        {"{'inputs': [1], 'outputs': []}", "a map from names"},
        {"{'inputs': {'x': 1}, 'outputs': ['x', 'x'], 'store': ['a', 'a']}", "twice"},
        {"{'inputs': {'x': 1}, 'outputs': 'x', 'store': ['a', 'b']}", "has 2 entries"},
        {"{'graph': 'g', 'nodes': []}", "not both"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        expect_error(call(client, "run", cases[i][0]), "invalid_request", cases[i][1]);
    expect_error(call(client, "run", "{'nodes': [{'op': 'sum'}]}"), "unknown_op", "reduce_sum");
}

Test(graphs, a_named_literal_adapts_at_each_use) {
    json_t *reply = call(
        client, "run",
        "{'inputs': {'k': 3, 'i': {'dtype': 'u8', 'values': [100]}}, 'outputs': ['a', 'b', 'k'], 'nodes': ["
        "{'op': 'mul', 'inputs': ['i', 'k'], 'outputs': 'a'}, {'op': 'div', 'inputs': ['k', 2], 'outputs': "
        "'b'}]}");
    expect_part(reply, "result.outputs",
                "[{'dtype':'uint8','shape':[1],'values':[44]},{'dtype':'float64','shape':[],'values':[1.5]},"
                "{'dtype':'float64','shape':[],'values':[3]}]");
}

static const char *const layer =
    "{'name': '/layer', 'constants': {'w': {'ref': 'w'}}, 'outputs': 'y', 'nodes': ["
    "{'op': 'neg', 'inputs': 'w', 'outputs': 'n'}, {'op': 'transpose', 'inputs': 'n', 'outputs': 't'},"
    "{'op': 'matmul', 'inputs': ['x', 't'], 'outputs': 'p'}, {'op': 'add', 'inputs': ['p', {'ref': 'bias'}], "
    "'outputs': 's'},"
    "{'op': 'reshape', 'inputs': 's', 'config': {'shape': [{'dim': ['n', 0]}, {'dim': ['x', -2]}]}, "
    "'outputs': 'y'}]}";

Test(graphs, a_prepared_one_captures_constants_and_looks_refs_up) {
    expect_ok(call(client, "put", "{'name': 'w', 'tensor': {'dtype': 'f32', 'values': [[1, 2], [3, 4]]}}"));
    expect_part(call(client, "prepare", layer), "result", "{'inputs':['x']}");
    expect_ok(call(client, "drop", "{'name': 'w'}"));
    expect_error(call(client, "run", "{'graph': '/layer', 'inputs': {'x': [[1, 0]]}}"), "not_found", "bias");
    for (int round = 0; round < 2; round++) {
        const char *rows = "[1, 0]";
        for (int count = 1; count < 24;
             count++, rows = text("%s, [0, 1]", rows)) { /* more shapes than plans are kept */
            send_request(client, "put",
                         text("{'name': 'bias', 'tensor': {'dtype': 'f32', 'values': %d}}", count));
            send_request(client, "run", text("{'graph': '/layer', 'inputs': {'x': [%s]}}", rows));
            expect_ok(receive(client));
            json_t *reply = receive(client);
            expect_part(reply, "result.outputs.0.shape", text("[2,%d]", count));
            expect_part(reply, "result.outputs.0.values.1", text("%d", count - 3));
        }
    }
    expect_part(call(client, "list", "{'prefix': '/'}"), "result.graphs", "['/layer']");
    expect_error(call(client, "run", "{'graph': '/layer'}"), "invalid_request", "needs the input \\'x");
    expect_error(call(client, "run", "{'graph': '/layer', 'inputs': {'x': 1, 'w': 1}}"), "invalid_request",
                 "no input \\'w");
    expect_error(call(client, "get", "{'name': '/layer'}"), "not_found", "holds a graph");
    expect_error(call(client, "run", "{'graph': 'bias'}"), "not_found", "holds a tensor");
}

Test(graphs, a_kept_plan_checks_each_runs_literals) {
    expect_ok(call(client, "prepare",
                   "{'name': 'g', 'outputs': 'y', 'nodes': [{'op': 'add', 'inputs': ['x', {'dtype': 'u8', "
                   "'values': 1}], 'outputs': 'y'}]}"));
    expect_values(call(client, "run", "{'graph': 'g', 'inputs': {'x': 1}}"), "[2]");
    expect_values(call(client, "run", "{'graph': 'g', 'inputs': {'x': 5}}"), "[6]");
    expect_error(call(client, "run", "{'graph': 'g', 'inputs': {'x': 300}}"), "dtype_mismatch", "300");
    expect_error(call(client, "run", "{'graph': 'g', 'inputs': {'x': {'dtype': 'f64', 'values': 1}}}"),
                 "dtype_mismatch", "float64");
}

Test(graphs, prepare_folds_constants_and_checks_what_it_can) {
    expect_error(call(client, "prepare",
                      "{'name': 'g', 'outputs': 'y', 'nodes': [{'op': 'div', 'inputs': [{'dtype': 'i8', "
                      "'values': 1}, 0], 'outputs': 'y'}]}"),
                 "invalid_value", "node 0");
    expect_error(call(client, "prepare",
                      "{'name': 'g', 'outputs': 'y', 'nodes': [{'op': 'softmax', 'inputs': 'x', 'config': "
                      "{'dim': 1}, 'outputs': 'y'}]}"),
                 "invalid_config", "axis");
    long long used = statistic("memory.used");
    expect_ok(call(client, "prepare",
                   "{'name': 'g', 'outputs': 'y', 'nodes': [{'op': 'ones', 'config': {'shape': 2000000}, "
                   "'outputs': 'a'},"
                   "{'op': 'reduce_sum', 'inputs': 'a', 'outputs': 's'}, {'op': 'add', 'inputs': ['s', 'x'], "
                   "'outputs': 'y'}]}"));
    expect_ok(call(client, "ones",
                   "{'config': {'shape': 3500000}, 'store': 'ballast'}")); /* no room to compute it again */
    for (int i = 0; i < 2; i++)
        expect_values(call(client, "run", "{'graph': 'g', 'inputs': {'x': 1}}"), "[2000001]");
    expect_ok(call(client, "drop", "{'name': 'g'}"));
    expect_ok(call(client, "drop", "{'name': 'ballast'}"));
    cr_assert_eq(statistic("memory.used"), used);
}
