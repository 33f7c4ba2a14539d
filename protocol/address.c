#include "protocol/address.h"

#include <stdlib.h>
#include <string.h>

const char *td_address_parse(const char *text, td_address *address) {
    memset(address, 0, sizeof *address);
    if (strncmp(text, "unix:", 5) == 0) {
        size_t length = strlen(text + 5);
        if (length == 0) return "the path after unix: is empty";
        if (length >= sizeof address->path) return "the path of a unix socket can have at most 107 bytes";
        address->is_unix = true;
        memcpy(address->path, text + 5, length);
        return NULL;
    }
    const char *colon = strrchr(text, ':');
    if (!colon || strchr(text, '/')) return "expected unix:PATH or HOST:PORT";
    const char *host = text, *port = colon + 1;
    size_t length = (size_t)(colon - text), digits = strspn(port, "0123456789");
    if (length >= 2 && host[0] == '[' && host[length - 1] == ']') {
        host++;
        length -= 2;
    } else if (memchr(host, ':', length)) {
        return "an IPv6 address needs brackets, as in [::1]:7654";
    }
    if (length == 0) return "the host is missing, as in 127.0.0.1:7654";
    if (length >= sizeof address->host) return "the host name is too long";
    if (digits == 0 || digits > 5 || port[digits] || strtol(port, NULL, 10) > 65535)
        return "the port must be a number up to 65535";
    memcpy(address->host, host, length);
    memcpy(address->port, port, digits);
    return NULL;
}
