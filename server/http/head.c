#include "server/http/head.h"

#include <arpa/inet.h>
#include <strings.h>

td_header td_header_named(td_text name) {
    static const char *const names[TD_HEADER_COUNT] = {
        "host", "origin", "authorization", "expect", "content-encoding", "inference-header-content-length"};
    td_header header = 0;
    while (header < TD_HEADER_COUNT && !td_text_is_key(name, names[header])) header++;
    return header;
}

static bool equal_in_any_case(td_text a, td_text b) {
    return a.length == b.length && (a.length == 0 || strncasecmp(a.bytes, b.bytes, a.length) == 0);
}

static bool skip_prefix(td_text *text, const char *prefix) {
    const size_t length = strlen(prefix);
    if (text->length < length || strncasecmp(text->bytes, prefix, length) != 0) return false;
    *text = (td_text){text->bytes + length, text->length - length};
    return true;
}

static td_text without_port(td_text host) {
    size_t end = host.length;
    while (end > 0 && host.bytes[end - 1] >= '0' && host.bytes[end - 1] <= '9') end--;
    return end > 0 && host.bytes[end - 1] == ':' ? (td_text){host.bytes, end - 1} : host;
}

static bool names_this_machine(td_text host, const char *listener) {
    char terminated[INET_ADDRSTRLEN] = "";
    struct in_addr address;
    if (td_text_is_key(host, "localhost") || td_text_is(host, "[::1]") ||
        equal_in_any_case(host, without_port(td_text_of(listener))))
        return true;
    if (host.length < sizeof terminated) memcpy(terminated, host.bytes, host.length);
    return inet_pton(AF_INET, terminated, &address) == 1 && ntohl(address.s_addr) >> 24 == 127;
}

/* A page can point its own name at loopback, and then its Origin and its Host agree. It has no token. */
td_status td_check_site(const td_head *head, const char *loopback, td_error *error) {
    const td_text host = head->headers[TD_HOST], origin = head->headers[TD_ORIGIN];
    td_text site = origin;
    if (origin.bytes &&
        !((skip_prefix(&site, "http://") || skip_prefix(&site, "https://")) && equal_in_any_case(site, host)))
        return td_fail(error, TD_PERMISSION_DENIED, "a web page from %s may not call this daemon",
                       td_quote(origin).text);
    if (host.bytes && loopback && td_anonymous_access() && !names_this_machine(without_port(host), loopback))
        return td_fail(error, TD_PERMISSION_DENIED,
                       "the Host %s is not this machine; on loopback, another name needs --token-file",
                       td_quote(host).text);
    return TD_OK;
}

td_status td_read_access(const td_head *head, td_access *access, td_error *error) {
    td_text token = head->headers[TD_AUTHORIZATION];
    if ((*access = td_anonymous_access()) || !token.bytes) return TD_OK;
    if (!skip_prefix(&token, "Bearer "))
        return td_fail(error, TD_UNAUTHENTICATED, "Authorization must be Bearer and the token");
    while (skip_prefix(&token, " ")) continue;
    return (*access = td_access_of(token)) ? TD_OK : td_fail(error, TD_UNAUTHENTICATED, "the token is wrong");
}
