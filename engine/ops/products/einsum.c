#include "engine/memory/buffer.h"
#include "engine/ops/products/equation.h"
#include "engine/ops/products/products.h"
#include "engine/ops/products/schedule.h"

typedef struct {
    td_text equation;
    td_ints path;
    int semiring;
} einsum_config;

static const td_key keys[] = {
    {"equation", TD_KEY_TEXT, offsetof(einsum_config, equation), TD_REQUIRED,
     .doc =
         "A term per input, such as \"ij,jk->ik\". Letters, digits and characters beyond ASCII are labels, "
         "\"...\" stands for the axes that have none, and spaces are ignored. Without \"->\" the result has "
         "the ellipsis, then the labels that occur once, in the order of their code points."},
    {"path", TD_KEY_PAIRS, offsetof(einsum_config, path), TD_OPTIONAL,
     .doc =
         "The order of contraction, as opt_einsum writes it: each pair names two positions in the list of "
         "operands, which leave the list while their product joins its end. Without it the daemon searches "
         "for an order, for about as long as the contraction takes and under a second, and remembers it."},
    TD_SEMIRING_KEY(einsum_config),
    {0},
};

typedef struct {
    td_network network;
    td_join *joins; /* NULL without a path */
    td_schedule schedule;
} einsum_state;

static td_status parse(td_call *call, td_equation *equation, td_join **joins) {
    const einsum_config *config = call->config;
    TD_TRY(td_parse_equation(call, config->equation, equation));
    return td_has_key(call, "path") ? td_parse_path(call, config->path, joins) : TD_OK;
}

static td_status configure(td_call *call) {
    td_equation equation;
    td_join *joins;
    return parse(call, &equation, &joins);
}

static td_status infer(td_call *call) {
    TD_TRY(td_check_semiring_dtype(call, ((const einsum_config *)call->config)->semiring));
    einsum_state *state = call->state = td_call_allocate(call, 1, sizeof *state);
    if (!state) return call->error->code;
    state->joins = NULL;
    td_equation equation;
    TD_TRY(parse(call, &equation, &state->joins));
    TD_TRY(td_bind_equation(call, &equation, &state->network));

    const td_network *network = &state->network;
    td_view *result = &call->outputs[0];
    result->dtype = call->inputs[0].dtype, result->rank = td_term_rank(network, call->input_count);
    for (int axis = 0; axis < result->rank; axis++)
        result->shape[axis] = network->extents[td_term_labels(network, call->input_count)[axis]];
    return TD_OK;
}

/* One input of which nothing is summed is a transpose or a diagonal. */
static bool plan_view(td_call *call, const td_network *network) {
    const td_view *input = &call->inputs[0];
    td_view *result = &call->outputs[0];
    if (call->input_count > 1 || result->rank < network->label_count) return false;
    for (int axis = 0; axis < result->rank; axis++) {
        result->strides[axis] = 0;
        for (int source = 0; source < input->rank; source++)
            if (td_term_labels(network, 0)[source] == td_term_labels(network, 1)[axis] &&
                input->shape[source] > 1)
                result->strides[axis] += input->strides[source];
    }
    return call->is_view = true;
}

static td_status plan(td_call *call) {
    einsum_state *state = call->state;
    if (plan_view(call, &state->network)) return TD_OK;
    TD_TRY(td_make_schedule(call, ((const einsum_config *)call->config)->semiring, &state->network,
                            state->joins, &state->schedule));
    if (state->schedule.step_count > 1) call->kernel = NULL; /* each step has a driver of its own */
    if (state->schedule.peak_bytes <= td_memory_limit()) return TD_OK;
    return td_fail(call->error, TD_LIMIT_EXCEEDED,
                   "the intermediates of %s need %zu bytes at once; the limit is %zu (--max-memory)",
                   state->joins ? "the path" : "the best order found", state->schedule.peak_bytes,
                   td_memory_limit());
}

static void run_step(const td_call *call, const td_schedule *schedule, int number, char **intermediates) {
    const td_einsum_step *step = &schedule->steps[number];
    char *sides[2] = {NULL, NULL}, *result = call->outputs[0].data;
    for (int side = 0; side < 2; side++)
        if (step->sides[side] >= call->input_count)
            sides[side] = intermediates[step->sides[side] - call->input_count];
        else if (step->sides[side] >= 0)
            sides[side] = call->inputs[step->sides[side]].data;
    if (number < schedule->step_count - 1)
        result = intermediates[number] = td_borrow(call->runtime, step->bytes);

    const void *packed = call->input_count == 2 ? td_packed_input(call, 1) : NULL;
    td_contract(call->runtime, step->plan, sides[0], sides[1], packed, result);
    for (int side = 0; side < 2; side++)
        if (step->sides[side] >= call->input_count) td_give_back(call->runtime, sides[side]);
}

static td_status run(const td_call *call) {
    enum { FEW_STEPS = 8 };
    const td_schedule *schedule = &((const einsum_state *)call->state)->schedule;
    TD_TRY(td_check_semiring_values(call, ((const einsum_config *)call->config)->semiring));

    char *few[FEW_STEPS], **intermediates = few;
    if (schedule->step_count > FEW_STEPS)
        intermediates = td_borrow(call->runtime, (size_t)schedule->step_count * sizeof(char *));
    for (int number = 0; number < schedule->step_count; number++)
        run_step(call, schedule, number, intermediates);
    return TD_OK;
}

const td_op td_einsum_ops[] = {
    {
        .name = "einsum",
        .doc =
            "Multiplies up to 10,000 tensors and sums over the labels that the result lacks, as NumPy's "
            "einsum "
            "does. A label repeated in one term takes a diagonal, and an extent of 1 broadcasts between "
            "terms. The tensors are contracted in pairs; an intermediate that cannot fit is limit_exceeded.",
        .inputs = TD_TAKES({"x", .variadic = true}),
        .outputs = TD_GIVES("result"),
        .dtypes = TD_SET_ALL,
        .keys = keys,
        .config_size = sizeof(einsum_config),
        .configure = configure,
        .infer = infer,
        .plan = plan,
        .run = run,
        .packer = td_pack_second_input,
        .slow_to_plan = true,
    },
    {0},
};
