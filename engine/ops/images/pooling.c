#include "kernels/images/pooling.h"
#include "engine/ops/images/window.h"

typedef struct {
    td_ints taps;
    td_window_config window;
    bool counts_padding;
    int64_t divisor;
} pool_config;

static td_status pool_configure(td_call *call) {
    const pool_config *config = call->config;
    if (config->taps.count == 0) return td_fail(call->error, TD_INVALID_CONFIG, "window must not be empty");
    TD_TRY(td_check_window_list(call, "window", config->taps, 1));
    return td_configure_window(call, &config->window);
}

static td_status pool_infer(td_call *call) {
    const pool_config *config = call->config;
    TD_TRY(td_require_image(call));
    if (!(call->state = td_call_allocate(call, 1, sizeof(td_window)))) return call->error->code;
    TD_TRY(td_infer_window(call, &config->window, config->taps, call->state));
    if (call->op->variant == TD_POOL_ARGMAX) call->outputs->dtype = TD_INT64;
    return TD_OK;
}

static td_status pool_plan(td_call *call) {
    const int64_t count = td_view_count(call->outputs), channels = call->outputs->shape[1];
    const int64_t pixels = count ? count / channels : 0;
    call->nanoseconds += (double)pixels * td_pool_nanoseconds(call->op->variant, call->state, channels);
    return TD_OK;
}

static td_status pool_run(const td_call *call) {
    const pool_config *config = call->config;
    const bool gives_values = call->op->variant != TD_POOL_ARGMAX;
    const td_image y =
        gives_values ? td_begin_image(call->runtime, call->outputs) : (td_image){call->outputs->data};
    td_pool(call->runtime, &(td_pooling){call->op->variant, *(const td_window *)call->state,
                                         td_read_image(call->runtime, call->inputs), y.data,
                                         .counts_padding = config->counts_padding, config->divisor});
    td_end_image(call->runtime, &y, call->outputs);
    return TD_OK;
}

// clang-format off
#define POOL_KEYS                                                                                            \
    {"window", TD_KEY_COUNTS, offsetof(pool_config, taps), TD_REQUIRED,                                      \
     .doc = "For each spatial axis, how many taps the window has."},                                         \
    TD_WINDOW_KEYS(pool_config),                                                                             \
    {"ceil_mode", TD_KEY_BOOL, offsetof(pool_config, window.ceil_mode),                                      \
     .doc = "Keeps a last window that reaches past the padding, if it starts before the input's end."}
// clang-format on

static const td_key max_keys[] = {POOL_KEYS, {0}};

static const td_key mean_keys[] = {
    POOL_KEYS,
    {"count_padding", TD_KEY_BOOL, offsetof(pool_config, counts_padding),
     .doc = "Counts the padding as zeros, where otherwise it is left out."},
    {"divisor", TD_KEY_COUNT, offsetof(pool_config, divisor),
     .doc = "Unless it is 0, every sum is divided by this; so 1 gives the sums."},
    {0},
};

#define POOL_OP                                                                                              \
    .inputs = TD_TAKES({"x"}), .config_size = sizeof(pool_config), .configure = pool_configure,              \
    .infer = pool_infer, .plan = pool_plan, .run = pool_run, .order = TD_CHANNELS_LAST

enum { ORDERED_DTYPES = TD_SET_FLOAT | 1 << TD_INT8 | 1 << TD_UINT8 };

const td_op td_pooling_ops[] = {
    {"max_pool",
     "The largest element under a window that pools over x, of shape [batch, channels, spatial...] with 1 "
     "to 3 "
     "spatial axes. A NaN wins. Padding never does, and a window of padding alone gives the dtype's lowest "
     "value.",
     POOL_OP, .outputs = TD_GIVES("y"), .dtypes = ORDERED_DTYPES, .keys = max_keys, .variant = TD_POOL_MAX},
    {"argmax_pool",
     "Where max_pool finds each result: the row-major position among the spatial axes, as int64. Of equal "
     "elements it is the first, and for a window of padding alone -1.",
     POOL_OP, .outputs = TD_GIVES("positions"), .dtypes = ORDERED_DTYPES, .keys = max_keys,
     .variant = TD_POOL_ARGMAX},
    {"avg_pool",
     "The mean of the elements under a window that pools over x, of shape [batch, channels, spatial...] "
     "with 1 "
     "to 3 spatial axes. The mean of none is NaN.",
     POOL_OP, .outputs = TD_GIVES("y"), .dtypes = TD_SET_FLOAT, .keys = mean_keys, .variant = TD_POOL_MEAN},
    {0},
};
