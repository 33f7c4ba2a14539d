/* Discrete Fourier transforms, with NumPy's rules. */
#include <math.h>

#include "engine/ops/axes/axis.h"
#include "kernels/fft/fft.h"
#include "kernels/fft/tables.h"

typedef struct {
    int64_t n, axis;
    int norm;
} fft_config;

typedef struct {
    td_fft_problem problem;
    const td_fft_plan *plan; /* NULL if it is too large to keep, and each run makes it */
} fft_state;

enum { INVERSE = 1, REAL = 2 }; /* the bits of a variant */
enum { BACKWARD, ORTHO, FORWARD };
static const char *const norms[] = {[BACKWARD] = "backward", [ORTHO] = "ortho", [FORWARD] = "forward", NULL};

static td_status fft_configure(td_call *call) {
    const fft_config *config = call->config;
    if (!td_has_key(call, "n") || config->n > 0) return TD_OK;
    return td_fail(call->error, TD_INVALID_CONFIG, "n must be at least 1, not %" PRId64, config->n);
}

static td_status find_length(const td_call *call, int axis, int64_t *n) {
    const td_view *x = call->inputs;
    const int64_t extent = x->shape[axis];
    if (td_has_key(call, "n"))
        *n = ((const fft_config *)call->config)->n;
    else
        *n = call->op->variant == (REAL | INVERSE) ? 2 * (extent - 1) : extent;
    if (*n > 0) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH,
                   "axis %d of shape %s is too short to make a signal, so give n", axis,
                   td_shape_text(x).text);
}

static td_status fft_infer(td_call *call) {
    const fft_config *config = call->config;
    const td_view *x = call->inputs;
    int axis;
    int64_t n;
    TD_TRY(td_resolve_axis(call, "axis", config->axis, x->rank, &axis));
    TD_TRY(find_length(call, axis, &n));
    fft_state *state = call->state = td_call_allocate(call, 1, sizeof *state);
    if (!state) return call->error->code;

    const bool is_real = call->op->variant & REAL, is_inverse = call->op->variant & INVERSE;
    const td_dtype part = td_dtype_part(x->dtype), dtype = part == TD_FLOAT32 ? TD_COMPLEX64 : TD_COMPLEX128;
    const double divisor = config->norm == ORTHO                               ? sqrt((double)n)
                           : config->norm == (is_inverse ? BACKWARD : FORWARD) ? (double)n
                                                                               : 1;
    *state = (fft_state){{dtype, n, is_real, is_inverse, 1 / divisor}};
    td_set_shape(call->outputs, is_real && is_inverse ? part : dtype, x->rank, x->shape);
    call->outputs[0].shape[axis] = is_real && !is_inverse ? n / 2 + 1 : n;
    return TD_OK;
}

static int axis_of(const td_call *call) {
    return td_checked_axis(call, ((const fft_config *)call->config)->axis);
}

static td_status fft_plan(td_call *call) {
    fft_state *state = call->state;
    const int64_t rows = td_view_count(call->outputs) / call->outputs[0].shape[axis_of(call)];
    if (rows == 0) return TD_OK;
    call->nanoseconds = td_fft_nanoseconds(&state->problem, rows);
    const size_t bytes = td_fft_kept_plan_bytes(&state->problem);
    if (bytes == 0) return TD_OK;
    void *memory = td_call_allocate(call, 1, bytes);
    if (!memory) return call->error->code;
    state->plan = td_fft_keep_plan(&state->problem, memory);
    return TD_OK;
}

static td_status fft_run(const td_call *call) {
    const fft_state *state = call->state;
    const td_fft_plan *plan = state->plan ? state->plan : td_fft_borrow_plan(call->runtime, &state->problem);
    td_fft(call->runtime, plan, call->inputs, axis_of(call), call->outputs);
    return TD_OK;
}

#define AXIS_AND_NORM_KEYS                                                                                   \
    {"axis", TD_KEY_INT, offsetof(fft_config, axis), .fallback = -1, .doc = "The axis to transform."}, {     \
        "norm", TD_KEY_CHOICE, offsetof(fft_config, norm),                                                   \
            .fallback = BACKWARD, .choices = norms,                                                          \
            .doc =                                                                                           \
                "Which direction divides by n: the inverse (backward) or the forward one. With ortho, both " \
                "divide by its square root."                                                                 \
    }

static const td_key fft_keys[] = {
    {"n", TD_KEY_INT, offsetof(fft_config, n), TD_OPTIONAL,
     .doc = "The length that the axis is cut to, or padded to with zeros; without it, its extent."},
    AXIS_AND_NORM_KEYS,
    {0},
};

static const td_key irfft_keys[] = {
    {"n", TD_KEY_INT, offsetof(fft_config, n), TD_OPTIONAL,
     .doc =
         "The length of the result; without it, 2 * (extent - 1). The axis is cut or padded to n / 2 + 1."},
    AXIS_AND_NORM_KEYS,
    {0},
};

#define FFT_OP                                                                                               \
    .inputs = TD_TAKES({"x"}), .outputs = TD_GIVES("y"), .config_size = sizeof(fft_config),                  \
    .configure = fft_configure, .infer = fft_infer, .plan = fft_plan, .run = fft_run

static const td_op fft_ops[] = {
    {"fft",
     "The discrete Fourier transform along an axis: y[k] is the sum of x[j] * exp(-2 pi i j k / n). The "
     "result "
     "is complex, in the precision of x. It takes O(n log n) time at any length.",
     FFT_OP, .dtypes = TD_SET_BLAS, .keys = fft_keys},
    {"ifft", "The inverse of fft.", FFT_OP, .dtypes = TD_SET_BLAS, .keys = fft_keys, .variant = INVERSE},
    {"rfft", "The first n / 2 + 1 terms of the fft of a real signal. The others are their conjugates.",
     FFT_OP, .dtypes = TD_SET_BLAS & TD_SET_REAL, .keys = fft_keys, .variant = REAL},
    {"irfft",
     "The inverse of rfft: a real signal of length n. It ignores the imaginary part of term 0 and, if n is "
     "even, that of term n / 2.",
     FFT_OP, .dtypes = TD_SET_BLAS, .keys = irfft_keys, .variant = REAL | INVERSE},
    {0},
};

const td_op *const td_fft_family[] = {fft_ops, NULL};
