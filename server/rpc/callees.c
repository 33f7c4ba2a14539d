#include "server/rpc/callees.h"

#include "engine/run/call.h"

enum { MOST_CALLEES = 1024 };

typedef struct td_bound_callee {
    td_callee callee;
    struct td_bound_callee *next;
    td_binding *binding;
    int first_operand, end_operand; /* its own among the request's */
    int depth;
} td_bound_callee;

static td_status conform(const td_callee *callee, int parameter, td_ndarray *tensor, td_arena *arena,
                         td_job *job) {
    const td_prepared *prepared = ((const td_bound_callee *)callee)->binding->prepared;
    return td_conform_input(&prepared->signature.inputs[parameter], tensor, arena, job);
}

static int depth_of(const td_computation *computation, int operand) {
    for (const td_bound_callee *caller = computation->callees; caller; caller = caller->next)
        if (operand >= caller->first_operand && operand < caller->end_operand) return caller->depth + 1;
    return 1;
}

static td_status add_callee(td_rpc_request *request, int operand) {
    td_computation *computation = request->computation;
    td_operands *operands = &computation->message.operands;
    const td_text name = operands->items[operand].name;
    const int depth = depth_of(computation, operand);
    if (depth > TD_MAX_CALL_DEPTH)
        return td_fail(&request->error, TD_LIMIT_EXCEEDED,
                       "calls are nested deeper than the limit of %d, at %s", TD_MAX_CALL_DEPTH,
                       td_quote(name).text);
    td_binding *binding;
    td_bound_callee *own;
    TD_TRY(td_find_binding(request, name, true, &binding));
    TD_ALLOCATE(own, 1, request->arena, &request->error);
    const td_prepared *prepared = binding->prepared;
    *own = (td_bound_callee){{prepared->module, name, prepared->parameters.count,
                              .conform = prepared->signature.is_declared ? conform : NULL},
                             computation->callees,
                             binding,
                             operands->count,
                             .depth = depth};
    computation->callees = own;
    binding->references++;
    operands->items[operand].tensor.data = (char *)own;
    TD_TRY(td_add_lookups(prepared, operands, &request->error));
    own->end_operand = operands->count;
    return TD_OK;
}

/* Once the operands have stopped moving. */
static td_status point_to_lookups(td_rpc_request *request, td_bound_callee *own) {
    const td_operands *inputs = &own->binding->prepared->inputs;
    const td_operand *lookup = &request->computation->message.operands.items[own->first_operand];
    TD_ALLOCATE(own->callee.inputs, inputs->count, request->arena, &request->error);
    for (int i = 0; i < inputs->count; i++)
        own->callee.inputs[i] = inputs->items[i].origin == TD_FROM_PARAMETER ? NULL : &lookup++->tensor;
    return TD_OK;
}

td_status td_find_callees(td_rpc_request *request) {
    td_computation *computation = request->computation;
    const td_operands *operands = &computation->message.operands;
    if (computation->is_preparing || computation->callees) return TD_OK;
    for (int i = 0, count = 0; i < operands->count; i++) {
        if (operands->items[i].origin != TD_FROM_GRAPH) continue;
        if (++count > MOST_CALLEES || operands->count > TD_MAX_VALUES)
            return td_fail(&request->error, TD_LIMIT_EXCEEDED,
                           "the graph and those that it calls have more than %d call nodes or %d tensors",
                           MOST_CALLEES, TD_MAX_VALUES);
        TD_TRY(add_callee(request, i));
    }
    for (td_bound_callee *own = computation->callees; own; own = own->next)
        TD_TRY(point_to_lookups(request, own));
    return TD_OK;
}

void td_release_callees(td_computation *computation) {
    for (const td_bound_callee *own = computation->callees; own; own = own->next)
        td_binding_release(own->binding);
}
