/* What the product ops share. */
#pragma once

#include "engine/ops/op.h"
#include "kernels/products/contract.h"

extern const char *const td_semiring_names[];

#define TD_SEMIRING_KEY(config)                                                                              \
    {                                                                                                        \
        "semiring", TD_KEY_CHOICE, offsetof(config, semiring), TD_DEFAULTED, TD_PLUS_TIMES,                  \
            td_semiring_names,                                                                               \
            "What stands for + and *. plus_times takes numeric dtypes, or_and takes bool, and the rest "     \
            "take "                                                                                          \
            "floats. log_sum_exp sums by log(exp(a) + exp(b)) and multiplies by +. max_times refuses "       \
            "negative values. An empty sum is the semiring's zero, and NaN propagates."                      \
    }

/* For infer: unsupported_dtype unless the inputs suit the semiring. */
td_status td_check_semiring_dtype(const td_call *call, td_semiring semiring);

/* For run: invalid_value if an input is outside the semiring's domain. */
td_status td_check_semiring_values(const td_call *call, td_semiring semiring);

/* For plan: chooses the driver, and adds the time to call->nanoseconds. The contraction's packed_columns says
 * how it would use input 1, if that is packed. */
td_status td_plan_contraction(td_call *call, td_contraction *contraction, const td_product_plan **plan);

/* The plan and run steps of an op that is one contraction of its first two inputs. The plan is call->state.
 */
td_status td_plan_single_product(td_call *call, td_contraction *contraction);
td_status td_run_single_product(const td_call *call, td_semiring semiring);

/* The stride with which a view takes part in a contraction; an axis of extent 1 broadcasts. */
static inline int64_t td_product_stride(const td_view *view, int axis) {
    return axis < 0 || view->shape[axis] == 1 ? 0 : view->strides[axis];
}

extern const td_op td_matmul_ops[], td_dot_general_ops[], td_einsum_ops[], td_linear_ops[],
    td_quantized_matmul_ops[], td_attention_ops[], td_lstm_ops[];
