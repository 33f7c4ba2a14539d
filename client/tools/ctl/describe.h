/* Results for people. */
#pragma once

#include <stdio.h>

#include "base/text.h"
#include "tensord.h"

/* Another client may have chosen the text, so it must not steer the terminal. Returns the width. */
int put_safely(FILE *stream, td_text text);

void describe_tensor(const td_tensor *tensor);
void describe_ops(const td_value *result, bool in_full);
void describe_list(const td_value *result);
void describe_signature(const td_value *result);
void describe_value(const td_value *value);
