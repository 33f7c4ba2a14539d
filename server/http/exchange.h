/* An HTTP request on its way through the RPC layer. It lies in the request's arena, so it outlives its
 * client. */
#pragma once

#include "server/http/response.h"

typedef struct {
    td_translator translator;
    td_manner manner;
    size_t json_bytes, body_bytes; /* binary tensors follow the JSON */
    td_text model;                 /* with its slash */
    struct td_wishes *wishes;      /* what an inference request says about its response */
} td_exchange;

static inline td_exchange *td_exchange_of(const td_rpc_request *request) {
    return TD_CONTAINER(request->translator, td_exchange, translator);
}
