#include "engine/ops/products/products.h"

/* Each entry is an array of rows that ends with {0}. */
const td_op *const td_products_family[] = {
    td_matmul_ops,           td_dot_general_ops, td_einsum_ops, td_linear_ops,
    td_quantized_matmul_ops, td_attention_ops,   td_lstm_ops,   NULL};
