/* The settings and the shapes that convolution and pooling share. */
#pragma once

#include "engine/ops/op.h"
#include "kernels/images/window.h"

typedef enum { TD_PAD_EXPLICIT, TD_PAD_SAME_UPPER, TD_PAD_SAME_LOWER } td_auto_pad;
extern const char *const td_auto_pad_names[];

/* An empty list stands for the default on every axis. */
typedef struct {
    td_ints strides, dilations, pads;
    int auto_pad;
    bool ceil_mode;
    bool transposed;
    td_ints output_padding, output_shape;
} td_window_config;

/* For a config whose member `window` is a td_window_config. */
// clang-format off
#define TD_WINDOW_KEYS(config)                                                                               \
    {"strides", TD_KEY_COUNTS, offsetof(config, window.strides),                                             \
     .doc = "For each spatial axis, how far the window moves; if empty, 1."},                                \
    {"dilations", TD_KEY_COUNTS, offsetof(config, window.dilations),                                         \
     .doc = "For each spatial axis, how far apart the window's taps are; if empty, 1."},                     \
    {"pads", TD_KEY_PAIRS, offsetof(config, window.pads),                                                    \
     .doc = "For each spatial axis, the padding [before, after]; if empty, none."},                          \
    {"auto_pad", TD_KEY_CHOICE, offsetof(config, window.auto_pad), .choices = td_auto_pad_names,             \
     .doc = "In place of pads, just enough for ceil(extent / stride) outputs. An odd element goes after "    \
            "(same_upper) or before (same_lower)."}
// clang-format on

/* invalid_config unless every entry is from `least` to 2^31 - 1. */
td_status td_check_window_list(const td_call *call, const char *key, td_ints list, int64_t least);

td_status td_configure_window(const td_call *call, const td_window_config *config);

/* shape_mismatch unless input 0 has a batch, channels and one to three spatial axes. */
td_status td_require_image(const td_call *call);

/* Lays a window of these extents over input 0, and gives output 0 its dtype, batch, channels and extents. */
td_status td_infer_window(td_call *call, const td_window_config *config, td_ints taps, td_window *window);
