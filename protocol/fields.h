/* Reading maps and simple values from a frame, with the leniency that other languages' libraries need. */
#pragma once

#include "base/error.h"
#include "protocol/reader.h"

/* Where a failure is reported, and under which code. */
typedef struct {
    td_error *error;
    td_status code;
} td_complaint;

/* Enters a map; nil, an absent value and [] serve as an empty one. `what` names it in a message. */
td_status td_enter_map(td_item *cursor, const char *what, uint32_t *pairs, td_complaint complaint);

/* Sorts the map at the cursor into found[i] for keys[i], which is NULL where absent or nil, and moves past
 * it. Only keys whose bit is set in `allowed` are known, and none may repeat. */
td_status td_read_fields(td_item *cursor, const char *what, const char *const *keys, int key_count,
                         uint32_t allowed, td_item *found, td_complaint complaint);

/* The value of one key in what may be a map, without checking the rest. */
td_item td_find_field(td_item map, const char *key);

/* Each of these fails on an absent value. */
td_status td_read_integer(td_item item, const char *key, int64_t lowest, int64_t *value,
                          td_complaint complaint);
td_status td_read_number(td_item item, const char *key, double *value, td_complaint complaint);
td_status td_read_bool(td_item item, const char *key, bool *value, td_complaint complaint);
td_status td_read_text(td_item item, const char *key, td_text *value, td_complaint complaint);
td_status td_read_dtype(td_item item, const char *key, td_dtype *value, td_complaint complaint);
td_status td_read_choice(td_item item, const char *key, const char *const *choices, int *index,
                         td_complaint complaint);

/* A name that a user chose: UTF-8, not empty, and within the limit. */
td_status td_read_name(td_item item, const char *key, td_text *name, td_complaint complaint);

/* "KEY must be EXPECTED, not ...", or that the key is missing. */
td_status td_complain(td_item item, const char *key, const char *expected, td_complaint complaint);
