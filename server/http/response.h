/* HTTP's responses: the head, and the status and the body of an error. */
#pragma once

#include <llhttp.h>

#include "server/http/json_writer.h"

/* What a request asks of any response to it. */
typedef struct {
    bool closes, omits_body;
    const char *allowed; /* the methods that the path takes, if it asked with another */
} td_manner;

/* Ends the JSON, and moves it to `output` behind a head. `tensors` may be NULL; it follows as binary data. */
td_status td_respond(td_output *output, td_manner manner, llhttp_status_t status, td_json_writer *json,
                     td_output *tensors, td_error *error);

llhttp_status_t td_status_for(td_status code);

/* On the loop. */
void td_respond_with_error(td_session *session, td_manner manner, llhttp_status_t status,
                           const td_error *error);

/* The same, to any output. False if the system has no memory for it. */
bool td_put_error_response(td_output *output, td_manner manner, llhttp_status_t status,
                           const td_error *error);
