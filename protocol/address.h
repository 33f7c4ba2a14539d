/* The text form of an endpoint, shared by the daemon and its clients. */
#pragma once

#include <stdbool.h>

#define TD_DEFAULT_ADDRESS "127.0.0.1:7654"

typedef struct {
    bool is_unix;
    char path[108];
    char host[256], port[6];
} td_address;

/* Reads unix:PATH, HOST:PORT or [IPV6]:PORT. Returns NULL, or what is wrong as a static string. */
const char *td_address_parse(const char *text, td_address *address);
