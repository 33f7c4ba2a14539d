#include "server/net/listener.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "server/util/access.h"
#include "server/util/settings.h"

enum {
    BACKLOG = 16384,
    SOCKET_FLAGS = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
    UNIX_PREFIX = sizeof "unix:" - 1,
    HTTP_PREFIX = sizeof "http://" - 1
};

static td_status fail_with_errno(td_error *error) {
    return td_fail(error, TD_INVALID_CONFIG, "%s", strerror(errno));
}

/* Returns the socket, or -1 with errno set. Connections inherit its options. */
static int bind_socket(const struct sockaddr *address, socklen_t length, bool ipv6_only) {
    int fd = socket(address->sa_family, SOCKET_FLAGS, 0), on = 1;
    if (fd < 0) return -1;
    if (address->sa_family != AF_UNIX) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
        setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on,
                   sizeof on); /* to free the names of a host that vanished */
        setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){120}, sizeof(int));
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    }
    if (address->sa_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ipv6_only}, sizeof(int));
    if (bind(fd, address, length) == 0 && listen(fd, BACKLOG) == 0) return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static td_status remove_if_stale(const struct sockaddr_un *address, td_error *error) {
    struct stat status;
    if (lstat(address->sun_path, &status) < 0) return TD_OK;
    if (!S_ISSOCK(status.st_mode))
        return td_fail(error, TD_INVALID_CONFIG, "a file that is not a socket is in the way");
    int probe = socket(AF_UNIX, SOCKET_FLAGS, 0);
    if (probe < 0) return fail_with_errno(error);
    int cause = connect(probe, (const struct sockaddr *)address, sizeof *address) < 0 ? errno : 0;
    close(probe);
    if (cause == ECONNREFUSED) return unlink(address->sun_path) < 0 ? fail_with_errno(error) : TD_OK;
    return td_fail(error, TD_INVALID_CONFIG, "%s",
                   cause && cause != EAGAIN ? strerror(cause) : "another process is listening there");
}

static td_status open_unix(const char *path, td_listener *listener, td_error *error) {
    struct sockaddr_un address = {AF_UNIX};
    memcpy(address.sun_path, path, strlen(path));
    TD_TRY(remove_if_stale(&address, error));
    mode_t mask =
        umask((mode_t)~td_settings.socket_mode & 0777); /* never more open, not even for an instant */
    listener->socket = bind_socket((struct sockaddr *)&address, sizeof address, false);
    umask(mask);
    if (listener->socket < 0) return fail_with_errno(error);
    struct stat status = {0};
    lstat(path, &status);
    listener->inode = status.st_ino;
    listener->is_local = true;
    snprintf(listener->name, sizeof listener->name, "unix:%s", path);
    return TD_OK;
}

static bool is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET)
        return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == 127;
    const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;
    return IN6_IS_ADDR_LOOPBACK(six) || (IN6_IS_ADDR_V4MAPPED(six) && six->s6_addr[12] == 127);
}

static const char *without_scheme(const char *text) {
    return text + (strncmp(text, "http://", HTTP_PREFIX) == 0 ? HTTP_PREFIX : 0);
}

/* [::] serves IPv4 too, unless 0.0.0.0 is there to do that. */
static bool listens_on_all_ipv4(void) {
    for (int i = 0; i < td_settings.listen.count; i++)
        if (strncmp(without_scheme(td_settings.listen.items[i]), "0.0.0.0:", 8) == 0) return true;
    return false;
}

static void name_after_socket(td_listener *listener) {
    struct sockaddr_storage bound = {0};
    socklen_t length = sizeof bound;
    char host[64] = "", port[8] = "";
    if (getsockname(listener->socket, (struct sockaddr *)&bound, &length) == 0)
        getnameinfo((struct sockaddr *)&bound, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(listener->name, sizeof listener->name, bound.ss_family == AF_INET6 ? "%s[%s]:%s" : "%s%s:%s",
             listener->is_http ? "http://" : "", host, port);
}

static bool repeats_an_earlier(const struct addrinfo *first, const struct addrinfo *entry) {
    for (; first != entry; first = first->ai_next)
        if (first->ai_addrlen == entry->ai_addrlen &&
            memcmp(first->ai_addr, entry->ai_addr, entry->ai_addrlen) == 0)
            return true;
    return false;
}

/* A name may resolve to a family that this host lacks; one address that works is enough. */
static td_status open_resolved(const struct addrinfo *first, const char *text, bool is_probe,
                               td_listeners *listeners, td_error *error) {
    bool is_open_to_all = !is_probe && td_anonymous_access() && !td_settings.no_auth;
    int before = listeners->count;
    for (const struct addrinfo *entry = first; entry && listeners->count < TD_MAX_LISTENERS;
         entry = entry->ai_next) {
        if (is_open_to_all && !is_loopback(entry->ai_addr))
            return td_fail(error, TD_INVALID_CONFIG,
                           "anyone who can reach it could use the daemon: give --token-file, or --no-auth");
        if (repeats_an_earlier(first, entry)) continue;
        td_listener listener = {
            bind_socket(entry->ai_addr, entry->ai_addrlen, !is_probe && listens_on_all_ipv4()), is_probe};
        if (listener.socket < 0 && errno != EADDRNOTAVAIL && errno != EAFNOSUPPORT)
            return fail_with_errno(error);
        if (listener.socket < 0) continue;
        listener.is_http = without_scheme(text) != text;
        if (is_loopback(entry->ai_addr)) listener.loopback = without_scheme(text);
        name_after_socket(&listener);
        listeners->items[listeners->count++] = listener;
    }
    return listeners->count > before ? TD_OK : fail_with_errno(error);
}

static td_status open_address(const char *text, bool is_probe, td_listeners *listeners, td_error *error) {
    td_address address;
    const char *problem = listeners->count == TD_MAX_LISTENERS
                              ? "too many addresses"
                              : td_address_parse(without_scheme(text), &address);
    if (!problem && without_scheme(text) != text && (is_probe || address.is_unix))
        problem = "http:// is for a HOST:PORT of --listen";
    if (problem) return td_fail(error, TD_INVALID_CONFIG, "%s", problem);
    if (address.is_unix) {
        td_listener listener = {.is_probe = is_probe};
        TD_TRY(open_unix(address.path, &listener, error));
        listeners->items[listeners->count++] = listener;
        return TD_OK;
    }
    struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *found;
    int code = getaddrinfo(address.host, address.port, &hints, &found);
    if (code) return td_fail(error, TD_INVALID_CONFIG, "%s", gai_strerror(code));
    td_status status = open_resolved(found, text, is_probe, listeners, error);
    freeaddrinfo(found);
    return status;
}

td_status td_listeners_open(td_listeners *listeners, td_error *error) {
    listeners->count = 0;
    listeners->owner = getpid();
    for (int i = 0; i <= td_settings.listen.count; i++) {
        bool is_probe = i == td_settings.listen.count;
        const char *text = is_probe ? td_settings.http : td_settings.listen.items[i];
        if (!text || !open_address(text, is_probe, listeners, error)) continue;
        td_listeners_close(listeners, false);
        td_listeners_close(listeners, true);
        return td_error_prefix(error, "cannot listen on %s: ", text);
    }
    return TD_OK;
}

void td_listeners_close(td_listeners *listeners, bool probes) {
    for (td_listener *listener = listeners->items; listener < listeners->items + listeners->count;
         listener++) {
        if (listener->is_probe != probes || listener->socket < 0) continue;
        struct stat status;
        const char *path = listener->name + UNIX_PREFIX;
        bool has_own_file = listener->is_local && listeners->owner == getpid() && lstat(path, &status) == 0 &&
                            status.st_ino == listener->inode;
        if (has_own_file) unlink(path);
        close(listener->socket);
        listener->socket = -1;
    }
}
