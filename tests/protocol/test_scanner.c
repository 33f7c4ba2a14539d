#include <criterion/criterion.h>

#include "protocol/scanner.h"

TestSuite(scanner, .timeout = 60);

#define HEAD "\x94\x00\x07\xa1m"
#define BYTES(literal) (const uint8_t *)(literal), sizeof(literal) - 1

static td_scanner scanner;
static td_error error;
static size_t position;

/* Feeds pieces until something happens. */
static td_scan_event scan(const uint8_t *bytes, size_t length, size_t piece) {
    td_scan_event event = TD_SCAN_MORE;
    for (size_t consumed; position < length && (event == TD_SCAN_MORE || event == TD_SCAN_DROPPED);
         position += consumed)
        event = td_scan(&scanner, bytes + position, length - position < piece ? length - position : piece,
                        1 << 30, &consumed, &error);
    return event;
}

static td_scan_event scan_afresh(const uint8_t *bytes, size_t length) {
    scanner = (td_scanner){0};
    position = 0;
    return scan(bytes, length, SIZE_MAX);
}

Test(scanner, finds_the_end_however_the_bytes_are_cut) {
    static const char message[] =
        "\x94\xca\0\0\0\0\xce\xff\xff\xff\xff\xc4\x01m\x91\x83\xa1k\xcb\0\0\0\0\0\0\0\0\xa1u\xd4\0\0"
        "\xd9\x01x\xdc\0\x02\xc7\x02\x05xy\x90";
    for (size_t piece = 1; piece < sizeof message; piece++) {
        position = 0;
        cr_assert_eq(scan(BYTES(message), piece), TD_SCAN_MESSAGE);
        cr_assert(position == sizeof message - 1 && scanner.id == UINT32_MAX && scanner.body_key_count == 3);
        cr_assert(td_text_is(td_token_text(td_peek((td_item)message + scanner.body_keys[2])), "x"));
    }
}

Test(scanner, nesting_stops_at_32_and_the_next_message_is_read) {
    uint8_t bytes[64] = HEAD;
    memset(bytes + 5, 0x91, 31);
    cr_assert_eq(scan_afresh(bytes, 37), TD_SCAN_MESSAGE);
    bytes[36] = 0x91;
    memcpy(bytes + 38, "\x93\x02\xa1m\x90", 6);
    cr_assert_eq(scan_afresh(bytes, 43), TD_SCAN_REFUSED);
    cr_assert(error.code == TD_LIMIT_EXCEEDED && scanner.id == 7);
    cr_assert_eq(scan(bytes, 43, 1), TD_SCAN_MESSAGE);
    cr_assert(scanner.is_notification);
}

Test(scanner, a_header_alone_can_pass_a_limit) {
    cr_assert_eq(scan_afresh(BYTES(HEAD "\xdf\xff\xff\xff\xff")), TD_SCAN_REFUSED);
    cr_assert_eq(scan_afresh(BYTES(HEAD "\xc6\x40\0\0\0")), TD_SCAN_REFUSED);
    cr_assert_eq(scan_afresh(BYTES(HEAD "\x81\xa6values\xdd\x01\0\0\x01")), TD_SCAN_REFUSED);
    cr_assert_eq(scan_afresh(BYTES(HEAD "\x81\xa6values\xdd\x01\0\0\0")), TD_SCAN_MORE);
    cr_assert_eq(scan_afresh(BYTES(HEAD "\x81\xa4\x44\x61ta\xdd\x01\0\0\x01")), TD_SCAN_MORE);
    cr_assert_eq(scan_afresh(BYTES(HEAD "\xc5\x10\0")), TD_SCAN_PAYLOAD);
}

Test(scanner, other_protocols_are_malformed) {
    static const char *const streams[] = {"GET / HTTP/1.1", "\x94\x01\x07\xc0\xc0", "\x92\x02\xa1m",
                                          "\x93\x02\x05\x90", "\x93\x02\xa1m\xc1"};
    for (size_t i = 0; i < sizeof streams / sizeof *streams; i++) {
        cr_assert_eq(scan_afresh((const uint8_t *)streams[i], strlen(streams[i])), TD_SCAN_MALFORMED);
        cr_assert_eq(error.code, TD_PARSE_ERROR);
    }
    cr_assert_eq(scan_afresh(BYTES("\x94\x00\xff")), TD_SCAN_MALFORMED);
}
