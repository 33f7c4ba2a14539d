#include "kernels/recurrent/lstm.h"

#include "engine/ops/products/products.h"
#include "kernels/layout/copy.h"
#include "kernels/products/packed.h"

enum { GATES, R, H, C };

/* One step must not outlast a cancel by much. */
enum { LARGEST_STATE = 4096 };

typedef struct {
    bool reverse;
} lstm_config;

static const td_key lstm_keys[] = {
    {"reverse", TD_KEY_BOOL, offsetof(lstm_config, reverse),
     .doc = "The first direction starts at the last step."},
    {0},
};

static td_status require_shape(const td_call *call, int input, int rank, const int64_t *shape) {
    const td_view *view = &call->inputs[input];
    if (view->rank == rank && memcmp(view->shape, shape, (size_t)rank * sizeof *shape) == 0) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH, "%s has shape %s; for gates of shape %s it must be %s",
                   call->op->inputs[input].name, td_shape_text(view).text,
                   td_shape_text(&call->inputs[GATES]).text, td_list_text(rank, shape).text);
}

static td_status lstm_infer(td_call *call) {
    const td_view *gates = &call->inputs[GATES];
    if (gates->rank != 4 || gates->shape[2] < 1 || gates->shape[2] > 2 || gates->shape[3] % TD_LSTM_GATES)
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "gates has shape %s; it must be [steps, batch, 1 or 2, 4 * size]",
                       td_shape_text(gates).text);
    const int64_t rows = gates->shape[1], directions = gates->shape[2],
                  size = gates->shape[3] / TD_LSTM_GATES;
    TD_TRY(require_shape(call, R, 3, (int64_t[]){directions, size, gates->shape[3]}));
    for (int input = H; input <= C; input++) {
        const int64_t shape[] = {directions, rows, size};
        if (td_has_input(call, input)) TD_TRY(require_shape(call, input, 3, shape));
        td_set_shape(&call->outputs[1 + input - H], gates->dtype, 3, shape);
    }
    td_set_shape(&call->outputs[0], gates->dtype, 4, (int64_t[]){gates->shape[0], rows, directions, size});
    if (size <= LARGEST_STATE) return TD_OK;
    return td_fail(call->error, TD_LIMIT_EXCEEDED, "the state has %" PRId64 " features; the limit is %d",
                   size, LARGEST_STATE);
}

static td_status lstm_plan(td_call *call) {
    const td_view *gates = &call->inputs[GATES], *r = &call->inputs[R];
    const double weights = (double)td_view_count(r), steps = (double)gates->shape[0],
                 rows = (double)gates->shape[1];
    call->nanoseconds =
        weights * (td_packed_input(call, R) ? 0 : 1) + (steps + 1) * (rows + 2) * (200 + 0.03 * weights);
    return TD_OK;
}

static td_status lstm_run(const td_call *call) {
    const td_view *r = &call->inputs[R], *y = &call->outputs[0];
    for (int input = H; input <= C; input++) {
        if (td_has_input(call, input))
            td_copy(call->runtime, &call->outputs[1 + input - H], &call->inputs[input]);
        else
            td_fill(call->runtime, &call->outputs[1 + input - H], NULL);
    }
    if (y->shape[0] == 0) return TD_OK;
    void *packed = (void *)td_packed_input(call, R);
    const int64_t words = td_packed_words(r->dtype, r->shape[1], r->shape[2]);
    if (!packed) {
        packed = td_borrow(call->runtime, (size_t)(r->shape[0] * words) * td_element_size(r->dtype));
        td_pack(call->runtime, r, packed);
    }
    const td_lstm lstm = {y->dtype,
                          y->shape[0],
                          y->shape[1],
                          y->shape[2],
                          y->shape[3],
                          ((const lstm_config *)call->config)->reverse,
                          td_dense(call->runtime, &call->inputs[GATES]).data,
                          packed,
                          r->strides[0] ? words : 0,
                          call->outputs[1].data,
                          call->outputs[2].data,
                          y->data};
    td_run_lstm(call->runtime, &lstm);
    return TD_OK;
}

const td_op td_lstm_ops[] = {
    {
        .name = "lstm",
        .doc = "The steps of an LSTM in one or two directions, of which the second goes the other way. gates "
               "is [steps, batch, directions, 4 * size]: the layer's input after its weights and bias, in "
               "the order input, output, forget, cell. Each step adds h @ r, for r [directions, size, 4 * "
               "size]. h and c are [directions, batch, size], and start as zeros if they are left out. y is "
               "[steps, batch, directions, size].",
        .inputs = TD_TAKES({"gates"}, {"r"}, {"h", .optional = true}, {"c", .optional = true}),
        .outputs = TD_GIVES("y", "last_h", "last_c"),
        .dtypes = TD_SET_FLOAT & ~TD_SET_HALF,
        .keys = lstm_keys,
        .config_size = sizeof(lstm_config),
        .infer = lstm_infer,
        .plan = lstm_plan,
        .run = lstm_run,
        .packer = td_pack_second_input,
    },
    {0},
};
