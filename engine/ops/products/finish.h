/* The settings of an op that finishes its sums with an activation. */
#pragma once

#include "engine/ops/op.h"
#include "kernels/products/finish.h"

typedef struct {
    int activation;
    double alpha, beta;
} td_finish_config;

static const char *const td_activation_names[] = {
    [TD_NO_ACTIVATION] = "none",
    [TD_RELU] = "relu",
    [TD_CLAMP] = "clamp",
    [TD_LEAKY_RELU] = "leaky_relu",
    [TD_HARD_SIGMOID] = "hard_sigmoid",
    [TD_HARD_SWISH] = "hard_swish",
    [TD_SIGMOID] = "sigmoid",
    [TD_SILU] = "silu",
    [TD_TANH] = "tanh",
    [TD_GELU] = "gelu",
    [TD_GELU_TANH] = "gelu_tanh",
    NULL,
};

/* For a config whose member `finish` is a td_finish_config. */
// clang-format off
#define TD_FINISH_KEYS(config)                                                                               \
    {"activation", TD_KEY_CHOICE, offsetof(config, finish.activation), .choices = td_activation_names,       \
     .doc = "Applied last. clamp is from alpha to beta, leaky_relu has the slope alpha, hard_sigmoid is "    \
            "alpha * x + beta clamped from 0 to 1, and hard_swish is x times that."},                        \
    {"alpha", TD_KEY_FLOAT, offsetof(config, finish.alpha), .doc = "See activation."},                       \
    {"beta", TD_KEY_FLOAT, offsetof(config, finish.beta), .doc = "See activation."}
// clang-format on
