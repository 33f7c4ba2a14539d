#include "tests/kernels/products/trial.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/scalar.h"
#include "kernels/isa.h"
#include "kernels/products/packed.h"
#include "tests/support/random.h"
#include "tests/support/runtime.h"

/* Floats hold small whole numbers, so that a sum is exact in any order. Integers hold any bits. */
typedef struct {
    uint64_t bits;
    double real, imaginary;
} reference_value;

typedef struct {
    td_view view;
    char *memory; /* no larger than the view needs, so that a sanitizer sees a stray access */
    reference_value *numbers;
    int64_t span, origin, strides[26];
} tensor;

static void store_number(reference_value value, td_dtype dtype, char *element) {
    if (td_dtype_in(dtype, TD_SET_INEXACT))
        td_scalar_store((td_scalar){TD_SCALAR_COMPLEX, .real = value.real, .imaginary = value.imaginary},
                        dtype, element);
    else
        memcpy(element, &value.bits, td_element_size(dtype));
}

static reference_value draw(const product_trial *t, int64_t span, uint64_t *random) {
    reference_value value = {random_bits(random), (double)random_below(random, 9) - 4, 0};
    if (t->dtype == TD_BOOL) value.bits = value.bits % 8 == 0;
    if (td_dtype_in(t->dtype, TD_SET_COMPLEX)) value.imaginary = (double)random_below(random, 5) - 2;
    if (t->special && random_below(random, span) < 2)
        value.real = (double[]){NAN, INFINITY, -INFINITY}[value.bits % 3];
    if (t->semiring == TD_MAX_TIMES) value.real = fabs(value.real);
    return value;
}

static void make_tensor(tensor *x, const product_trial *t, const char *labels, bool is_input,
                        uint64_t *random) {
    *x = (tensor){{.dtype = t->dtype, .rank = (int)strcspn(labels, ",-")}, .span = 1};
    int order[TD_MAX_RANK] = {0};
    for (int i = 0; i < x->view.rank; i++) {
        int place = t->layout == LAYOUT_ROW_MAJOR ? i : (int)random_below(random, i + 1);
        order[i] = order[place], order[place] = i;
    }
    const bool strided = is_input && t->layout == LAYOUT_STRIDED;
    for (int i = x->view.rank - 1; i >= 0; i--) {
        const int axis = order[i], letter = labels[axis] - 'a';
        int64_t stride = x->span + (strided && random_below(random, 3) == 0),
                last = td_max(t->extents[letter] - 1, 0);
        x->span += stride * last;
        if (strided && random_below(random, 4) == 0) x->origin += stride * last, stride = -stride;
        x->view.shape[axis] = t->extents[letter];
        x->view.strides[axis] = x->strides[letter] = stride;
    }
    const size_t size = td_element_size(t->dtype);
    x->memory = malloc((size_t)x->span * size);
    x->numbers = calloc((size_t)x->span, sizeof(reference_value));
    x->view.data = x->memory + (size_t)x->origin * size;
    memset(x->memory, 0xff, (size_t)x->span * size);
    for (int64_t i = 0; is_input && i < x->span; i++)
        store_number(x->numbers[i] = draw(t, x->span, random), t->dtype, x->memory + (size_t)i * size);
}

static double larger(double x, double y) { return isnan(x) || x > y ? x : y; }
static double smaller(double x, double y) { return isnan(x) || x < y ? x : y; }

static reference_value zero_of(td_semiring semiring) {
    if (semiring == TD_PLUS_TIMES || semiring == TD_MAX_TIMES) return (reference_value){0};
    return (reference_value){0, semiring == TD_MIN_PLUS ? INFINITY : -INFINITY};
}

static reference_value one_of(td_semiring semiring) {
    return (reference_value){1, semiring == TD_PLUS_TIMES || semiring == TD_MAX_TIMES ? 1
                                : semiring == TD_MAX_MIN                              ? INFINITY
                                                                                      : 0};
}

static inline void add_product(const product_trial *t, reference_value *sum, reference_value a,
                               reference_value b) {
    switch (t->semiring) {
    case TD_MAX_PLUS: sum->real = larger(sum->real, a.real + b.real); break;
    case TD_MIN_PLUS: sum->real = smaller(sum->real, a.real + b.real); break;
    case TD_MAX_TIMES: sum->real = larger(sum->real, a.real * b.real); break;
    case TD_MAX_MIN: sum->real = larger(sum->real, smaller(a.real, b.real)); break;
    case TD_LOG_SUM_EXP: sum->real = log(exp(sum->real) + exp(a.real + b.real)); break;
    case TD_OR_AND: sum->bits |= a.bits & b.bits; break;
    default:
        sum->bits += a.bits * b.bits;
        sum->real += a.real * b.real - a.imaginary * b.imaginary;
        if (td_dtype_in(t->dtype, TD_SET_COMPLEX))
            sum->imaginary += a.real * b.imaginary + a.imaginary * b.real;
    }
}

/* Any order of the loops will do, and the quickest has the shortest steps innermost. */
static int by_longest_step(const void *x, const void *y) {
    const td_product_axis *axes[] = {x, y};
    int64_t steps[2] = {0};
    for (int i = 0; i < 2; i++)
        for (int operand = 0; operand < TD_OPERANDS; operand++)
            steps[i] += axes[i]->extent == 1 ? INT32_MAX : llabs(axes[i]->strides[operand]);
    return (steps[0] < steps[1]) - (steps[0] > steps[1]);
}

static void sum_by_definition(const product_trial *t, const td_product_axis *axis, int rank,
                              const reference_value *a, const reference_value *b, reference_value *sum) {
    if (rank == 0) add_product(t, sum, *a, *b);
    for (int64_t i = 0; rank > 0 && i < axis->extent; i++) {
        const reference_value *x = a + i * axis->strides[TD_LEFT], *y = b + i * axis->strides[TD_RIGHT];
        reference_value *to = sum + i * axis->strides[TD_RESULT];
        if (rank == 1)
            add_product(t, to, *x, *y);
        else
            sum_by_definition(t, axis + 1, rank - 1, x, y, to);
    }
}

static bool matches(const product_trial *t, const char *got, reference_value want) {
    _Alignas(16) char rounded[16];
    store_number(want, t->dtype, rounded);
    if (!td_dtype_in(t->dtype, TD_SET_INEXACT)) return memcmp(got, rounded, td_element_size(t->dtype)) == 0;
    const td_scalar x = td_scalar_load(t->dtype, got), y = td_scalar_load(t->dtype, rounded);
    if (isnan(y.real)) return isnan(x.real);
    if (t->semiring != TD_LOG_SUM_EXP || isinf(y.real)) return x.real == y.real && x.imaginary == y.imaginary;
    const double tolerance = t->dtype == TD_FLOAT64 ? 1e-13 : t->dtype == TD_FLOAT32 ? 2e-6 : 1e-2;
    return fabs(x.real - y.real) <= tolerance * (1 + fabs(y.real));
}

size_t check_trial(const product_trial *t) {
    uint64_t random = t->seed;
    const char *comma = strchr(t->equation, ','), *second = comma ? comma + 1 : "";
    tensor left, right, result;
    make_tensor(&left, t, t->equation, true, &random);
    make_tensor(&right, t, second, true, &random);
    make_tensor(&result, t, strchr(t->equation, '>') + 1, false, &random);
    if (!comma) right.numbers[0] = one_of(t->semiring);

    td_contraction product;
    td_contraction_begin(&product, t->semiring, t->dtype);
    product.is_unary = !comma;
    uint32_t listed = 0;
    for (int pass = 0; pass < 2; pass++) /* the right operand's axes first, as packing asks */
        for (const char *label = pass ? t->equation : second; *label >= 'a'; label++) {
            const int letter = *label - 'a';
            if (listed >> letter & 1) continue;
            listed |= 1U << letter;
            td_contraction_add(&product, t->extents[letter], left.strides[letter], right.strides[letter],
                               result.strides[letter]);
        }

    td_runtime *runtime = test_runtime_new(t->threads ? t->threads : 1);
    if (t->packed) product.packed_columns = right.view.rank - 1;
    void *plan_memory = malloc(td_product_plan_bytes(&product)), *panels = NULL;
    const td_product_plan *plan = td_plan_product(plan_memory, &product);
    if (t->driver && strcmp(td_product_driver(plan), t->driver) != 0)
        cr_assert_fail("%s, %s: the driver is %s, not %s", t->equation, td_isa_text(td_isa_active),
                       td_product_driver(plan), t->driver);
    if (td_product_reads_packed(plan)) {
        const size_t bytes = td_packed_bytes(&right.view);
        cr_assert(bytes > 0);
        panels = td_borrow(runtime, bytes);
        td_pack(runtime, &right.view, panels);
    }
    td_contract(runtime, plan, left.view.data, panels ? NULL : right.view.data, panels, result.view.data);
    free(plan_memory);
    const size_t peak = test_runtime_peak(runtime);
    test_runtime_free(runtime);

    for (int64_t i = 0; i < result.span; i++) result.numbers[i] = zero_of(t->semiring);
    qsort(product.axes, (size_t)product.rank, sizeof *product.axes, by_longest_step);
    sum_by_definition(t, product.axes, product.rank, left.numbers + left.origin, right.numbers + right.origin,
                      result.numbers);
    int64_t wrong = td_view_count(&result.view) - 1;
    while (wrong >= 0 &&
           matches(t, result.memory + (size_t)wrong * td_element_size(t->dtype), result.numbers[wrong]))
        wrong--;
    if (wrong >= 0) /* an assertion that passes costs a message to another process */
        cr_assert_fail("%s, %s, semiring %d, layout %d, %s, seed %llu: element %lld of %lld is wrong",
                       t->equation, td_dtype_text(t->dtype), t->semiring, t->layout,
                       td_isa_text(td_isa_active), (unsigned long long)t->seed, (long long)wrong,
                       (long long)result.span);
    free(left.memory), free(right.memory), free(result.memory);
    free(left.numbers), free(right.numbers), free(result.numbers);
    return peak;
}
