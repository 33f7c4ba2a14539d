#include "kernels/products/scale.h"
#include "kernels/template.h"

/* A real factor scales each part of a complex number alone, so an infinite part leaves the other be. */
static void run(const td_scaling *scaling, int64_t first, int64_t end) {
    const part alpha = (part)scaling->alpha, beta = (part)scaling->beta;
    const wide *product = scaling->product;
    elem *result = (elem *)scaling->result->data;
    const td_view *addend = scaling->addend;
    if (!addend) {
        for (int64_t i = first; i < end; i++) result[i] = narrow(alpha * product[i]);
        return;
    }
    const int64_t width = addend->shape[1], step = addend->strides[1];
    for (int64_t row = first / width, column = first % width; first < end; row++, column = 0) {
        const int64_t count = td_min(width - column, end - first);
        const elem *c = (const elem *)addend->data + row * addend->strides[0] + column * step;
        if (step == 1)
            for (int64_t i = 0; i < count; i++)
                result[first + i] = narrow(alpha * product[first + i] + beta * widen(c[i]));
        else
            for (int64_t i = 0; i < count; i++)
                result[first + i] = narrow(alpha * product[first + i] + beta * widen(c[i * step]));
        first += count;
    }
}

const td_scaler TD_NAME(scaler) = {run};
