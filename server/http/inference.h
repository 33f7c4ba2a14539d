/* The messages of the Open Inference Protocol (KServe V2), with its extension for binary tensors. */
#pragma once

#include "server/http/exchange.h"

/* A translator's steps for a `run` of the exchange's model. */
td_status td_read_inference(td_rpc_request *request, const char *body);
td_status td_write_inference(td_rpc_request *request, td_output *output);

/* One pair of a map: the name without its slash. */
void td_put_model_name(msgpack_packer *packer, const char *key, td_text name);

void td_put_server_metadata(msgpack_packer *packer);
void td_put_model_metadata(msgpack_packer *packer, td_text name, const td_prepared *model);

/* A model that did not come from a numbered folder has version 1. */
td_phrase td_version_of(const td_prepared *model);
