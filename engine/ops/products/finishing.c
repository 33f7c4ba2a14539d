#include "engine/ops/products/finishing.h"

#include "kernels/elementwise/functions.h"
#include "kernels/layout/copy.h"

const td_key td_finishing_keys[] = {TD_FINISH_KEYS(td_finishing_config), {0}};

static int64_t last_extent(const td_view *view) { return view->rank ? view->shape[view->rank - 1] : 1; }

bool td_is_per_column(const td_view *term) { return td_view_count(term) == last_extent(term); }

static td_status broadcast_term(td_call *call, const char *name, const td_view *term) {
    if (!term || td_broadcast_shape(&call->outputs[0], term->rank, term->shape)) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH,
                   "%s has shape %s, which does not broadcast with the product's %s", name,
                   td_shape_text(term).text, td_shape_text(&call->outputs[0]).text);
}

td_status td_broadcast_terms(td_call *call, td_finish_terms terms) {
    TD_TRY(broadcast_term(call, "scale", terms.scale));
    TD_TRY(broadcast_term(call, "bias", terms.bias));
    TD_TRY(broadcast_term(call, "residual", terms.residual));
    if (!terms.bias || td_is_per_column(terms.bias)) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH,
                   "bias has shape %s; it must be one row, and residual takes the rest",
                   td_shape_text(terms.bias).text);
}

static const void *dense_as(td_runtime *runtime, const td_view *term, int rank, const int64_t *shape) {
    if (!term) return NULL;
    td_view view = *term;
    td_view_broadcast(&view, rank, shape);
    return td_view_is_row_major(&view) ? view.data : td_dense(runtime, &view).data;
}

static td_finish finish_of(const td_call *call, td_finish_terms terms) {
    const td_finish_config *config = &((const td_finishing_config *)call->config)->finish;
    const td_view *result = &call->outputs[0];
    if (!terms.bias && terms.residual && td_is_per_column(terms.residual))
        terms.bias = terms.residual, terms.residual = NULL;
    int64_t row[TD_MAX_RANK];
    for (int axis = 0; axis < result->rank; axis++)
        row[axis] = axis == result->rank - 1 ? result->shape[axis] : 1;
    return (td_finish){result->dtype,
                       result->data,
                       dense_as(call->runtime, terms.bias, result->rank, row),
                       dense_as(call->runtime, terms.residual, result->rank, result->shape),
                       (td_activation)config->activation,
                       config->alpha,
                       config->beta};
}

void td_begin_finishing(const td_call *call, td_finish_terms terms, const td_view *product,
                        td_finishing *self) {
    self->terms = terms;
    self->is_deferred = td_view_count(product) != td_view_count(&call->outputs[0]) ||
                        (terms.scale && !td_is_per_column(terms.scale));
    self->scale = self->is_deferred ? NULL : terms.scale;
    if (!self->is_deferred) {
        self->finish = finish_of(call, terms);
        return;
    }
    self->product = *product;
    td_view_set_row_major(&self->product);
    self->product.data = td_borrow(call->runtime, td_view_bytes(product));
    self->finish = (td_finish){product->dtype, self->product.data};
}

void td_end_finishing(const td_call *call, const td_finishing *self) {
    if (!self->is_deferred) return;
    const td_view *result = &call->outputs[0];
    td_view product = self->product;
    td_view_broadcast(&product, result->rank, result->shape);
    if (self->terms.scale) {
        const td_map_step step = {td_function_loop(TD_FN_MUL, result->dtype), result->dtype, 2, {0, 1}};
        td_map(call->runtime, &(td_map_program){2, 1, 1, &step}, (td_view[]){product, *self->terms.scale},
               result);
    } else {
        td_copy(call->runtime, result, &product);
    }
    const td_finish finish = finish_of(call, self->terms);
    td_finish_matrix(call->runtime, &finish, td_view_count(result) / last_extent(result),
                     last_extent(result));
}
