/* The elementwise ops of three inputs. */
#include "engine/ops/elementwise/rows.h"

const td_op td_ternary_ops[] = {
    {.name = "select",
     .doc = "Takes `on_true` where `pred` is true, and `on_false` elsewhere. `pred` may have any dtype: all "
            "but zero is true, NaN included. The inputs broadcast.",
     .inputs = TD_TAKES({"pred", TD_ROLE_PREDICATE}, {"on_true"}, {"on_false"}),
     .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_ALL,
     .elementwise = td_use_variant,
     .variant = TD_FN_SELECT},
    {.name = "clamp",
     .doc = "Limits `x` to a range, as `minimum(maximum(x, lower), upper)`: a NaN in any input gives NaN, "
            "and `upper` wins where the bounds cross. The inputs broadcast.",
     .inputs = TD_TAKES({"x"}, {"lower"}, {"upper"}),
     .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_REAL,
     .elementwise = td_use_variant,
     .variant = TD_FN_CLAMP},
    {0},
};
