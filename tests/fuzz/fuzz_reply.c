/* A daemon's bytes, through a socket into libtensord and on into tensorctl's printers. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/tools/ctl/describe.h"
#include "client/tools/ctl/print.h"
#include "client/tools/ctl/profile.h"

enum { REQUESTS = 4 };

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    if (!freopen("/dev/null", "w", stdout)) abort();
    return 0;
}

static void show(const td_reply *reply) {
    if (td_reply_status(reply) != TD_OK) return print_json_error(reply);
    for (size_t i = 0; i < td_reply_output_count(reply); i++) {
        const td_tensor *output = td_reply_output(reply, i);
        if (td_tensor_data(output))
            print_tensor(output, (print_style){.precision = (int)(td_tensor_size(output) % 21)});
        else
            describe_tensor(output);
    }
    print_json_outputs(reply, true);
    print_profile(stdout, td_reply_profile(reply));
    describe_value(td_reply_result(reply));
    describe_list(td_reply_result(reply));
    describe_ops(td_reply_result(reply), true);
    describe_ops(td_reply_result(reply), false);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) abort();
    td_client *client = td_client_new();
    td_client_adopt(client, ends[0]);
    td_client_set_reply_limit(client, 1 << 20);
    for (int i = 0; i < REQUESTS; i++) {
        td_client_send(client, td_request_ping(), NULL);
        if (i < REQUESTS / 2) td_client_write(client); /* replies to the others come early */
    }
    for (size_t at = 0, piece = 1 + size % 7; at < size && td_client_status(client) == TD_OK; at += piece) {
        piece = piece * 2 < size - at ? piece * 2 : size - at;
        piece = piece < 16384 ? piece : 16384;
        if (send(ends[1], bytes + at, piece, MSG_NOSIGNAL) != (ssize_t)piece) abort();
        td_client_read(client);
    }
    close(ends[1]);
    int replies = 0;
    for (td_reply *reply; (reply = td_client_next(client)); td_reply_free(reply), replies++) show(reply);
    if (replies != REQUESTS) abort();
    td_client_free(client);
    return 0;
}
