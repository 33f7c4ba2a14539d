#include <stdio.h>
#include <sys/stat.h>

#include "server/rpc/request.h"
#include "tests/support/daemon.h"

static void start(void) {
    make_folder();
    FILE *file = fopen(text("%s/token", the_daemon.folder), "w");
    cr_assert(file && fputs("sesame\n", file) >= 0 && fclose(file) == 0);
    start_daemon("--token-file %s/token");
}

TestSuite(access, .init = start, .fini = stop_daemon, .timeout = 120);

Test(access, every_method_but_ping_and_hello_needs_the_token) {
    for (const td_method *method = td_methods; method < td_methods + TD_METHOD_COUNT; method++) {
        bool is_public = strcmp(method->name, "ping") == 0 || strcmp(method->name, "hello") == 0;
        expect_part(call(client, method->name, "{}"), "error.code",
                    is_public ? "absent" : "'unauthenticated'");
    }
    expect_error(call(client, "no_such_op", "{}"), "unauthenticated", "hello");

    test_client *trusted = connect_client();
    expect_ok(call(trusted, "hello", "{'token': 'sesame'}"));
    size_t index;
    json_t *op, *ops = json_object_get(json_object_get(call(trusted, "ops", "{}"), "result"), "ops");
    cr_assert_geq(json_array_size(ops), 103);
    json_array_foreach(ops, index, op) expect_error(
        call(client, json_string_value(json_object_get(op, "name")), "{}"), "unauthenticated", "");
}

Test(access, a_wrong_token_closes_the_connection) {
    static const char *const guesses[] = {"", "sesam", "sesame\\n", "sesamesesame", "Sesame"};
    for (size_t i = 0; i < sizeof guesses / sizeof *guesses; i++) {
        test_client *stranger = connect_client();
        expect_error(call(stranger, "hello", text("{'token': '%s'}", guesses[i])), "unauthenticated",
                     "wrong");
        cr_assert_null(receive(stranger));
    }
    cr_assert_null(strstr(daemon_log(), "esam"));
}

Test(access, a_large_request_needs_the_token_first) {
    const char *body = "{'inputs': [{'dtype': 'u8', 'shape': 5000, 'data': {'$zeros': 5000}}]}";
    expect_error(call(client, "neg", body), "limit_exceeded", "4096");
    cr_assert_null(receive(client));
    client = connect_client();
    send_request(client, "hello", "{'token': 'sesame'}");
    send_request(client, "neg", body);
    expect_ok(receive(client));
    expect_ok(receive(client));
}

Test(access, the_socket_is_private) {
    struct stat status;
    cr_assert_eq(stat(the_daemon.socket_path, &status), 0);
    cr_assert_eq(status.st_mode & 0777, 0600);
}
