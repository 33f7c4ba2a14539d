/* All the operators, by family. operators/table.c lists them. */
#pragma once

#include "formats/onnx/lowering.h"

#define TD_DEFAULT_DOMAIN "ai.onnx"
#define TD_ML_DOMAIN "ai.onnx.ml"

typedef struct {
    const char *title, *domain;
    const td_operator *rows; /* ends with {0} */
} td_onnx_family;

/* Ends with {0}. */
const td_onnx_family *td_onnx_families(void);

/* NULL unless the table has it. */
const td_operator *td_find_operator(td_text domain, td_text name);

/* A later one may change what an operator means. */
int td_newest_opset(td_text domain);
