/* How an ONNX operator becomes the engine's ops. A lowering reads its node's inputs and attributes, emits
 * ops, and gives the outputs. The first failure is remembered, and every later call does nothing and returns
 * something harmless, so the steps need no checks between them. All that is returned lives until the load
 * ends.
 */
#pragma once

#include "formats/onnx/onnx.h"

typedef struct td_lowering td_lowering;

/* ---- The table ---- */

typedef struct {
    const char *name;
    void (*lower)(td_lowering *node);
    const char *op;   /* for a function that serves several rows */
    int variant;      /* the same */
    const char *note; /* for docs/models.md: what is refused, or differs */
} td_operator;

const td_operator *td_row(const td_lowering *node);

/* The version of the node's domain that the model imports. */
int td_opset(const td_lowering *node);

/* ---- Failures ---- */

/* The message gets the node's place, name and operator in front. Quote the model's text with td_quote. */
void td_refuse(td_lowering *node, td_status code, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

/* Ask before you index by a number from the model, and in a long loop: it also notices a cancel. */
bool td_has_failed(td_lowering *node);

/* Zeros. NULL on failure. */
void *td_scratch(td_lowering *node, size_t count, size_t size);

/* ---- Values ---- */

/* What is known of a value at load. Where its op's inputs and settings are all known, the planner gives its
 * exact shape, and computes it if it is small and constant. Elsewhere the planner is asked about extents of
 * 1, which tells the dtype and the rank. If the op refuses those, they are taken to be its first input's:
 * correct that with td_declare. A key named `shape` is taken to state the result's. */
typedef struct {
    td_dtype dtype;
    int rank;                   /* or TD_UNKNOWN_RANK, which is rare */
    const int64_t *shape;       /* with TD_UNKNOWN_EXTENT where only a run will tell */
    const td_ndarray *constant; /* or NULL; it may be strided */
} td_symbol;

typedef struct {
    const td_symbol *const *items;
    int count;
} td_symbols;

/* TD_OF(a, b) is a td_symbols, and TD_INTS(0, 1) a td_ints. Both last until the end of the block. */
#define TD_LIST(type, ...)                                                                                   \
    { (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type) }
#define TD_OF(...) ((td_symbols)TD_LIST(const td_symbol *, __VA_ARGS__))
#define TD_INTS(...) ((td_ints)TD_LIST(const int64_t, __VA_ARGS__))
#define TD_NO_INPUTS ((td_symbols){0})

int td_input_count(const td_lowering *node);
int td_output_count(const td_lowering *node);
const td_symbol *td_take(td_lowering *node, int input);
const td_symbol *td_take_optional(td_lowering *node, int input); /* NULL if it is left out */
bool td_wants(const td_lowering *node, int output);
void td_give(td_lowering *node, int output, const td_symbol *value); /* ignored unless it is wanted */

/* Refuses an unknown rank, and then gives 0. Prefer negative axes, which need none. */
int td_rank(td_lowering *node, const td_symbol *x);

/* Makes a negative axis positive, or refuses it and gives 0. */
int td_axis(td_lowering *node, int64_t axis, int rank);

/* TD_UNKNOWN_EXTENT unless it is known at load. The axis may be negative. */
int64_t td_known_extent(const td_symbol *x, int64_t axis);

/* For a result of td_emit whose exact shape is not known. Returns it. */
const td_symbol *td_declare(td_lowering *node, const td_symbol *value, td_dtype dtype, int rank);

/* The same for one that has the shape of another value. */
const td_symbol *td_declare_like(td_lowering *node, const td_symbol *value, const td_symbol *like);

/* ---- Constants ---- */

typedef struct {
    const double *items;
    int count;
} td_floats;

/* A scalar. Floats round, to infinity if need be; integers drop the fraction and stop at their range's ends.
 */
const td_symbol *td_number(td_lowering *node, td_dtype dtype, double number);

/* An int64 scalar, and an int64 vector. */
const td_symbol *td_integer(td_lowering *node, int64_t number);
const td_symbol *td_integers(td_lowering *node, td_ints numbers);

/* A dense constant that the caller fills in before its first use. On failure `*data` is NULL. */
const td_symbol *td_new_constant(td_lowering *node, td_dtype dtype, td_ints shape, void **data);

/* The elements in row-major order. A value that is not constant is refused, under the name `what`. */
td_ints td_constant_ints(td_lowering *node, const td_symbol *x, const char *what);
td_floats td_constant_floats(td_lowering *node, const td_symbol *x, const char *what);

/* ---- Attributes; one that is absent gives the fallback, an empty list or NULL ---- */

typedef struct {
    const td_text *items;
    int count;
} td_texts;

bool td_has_attribute(td_lowering *node, const char *name);
void td_require_attribute(td_lowering *node, const char *name);
int64_t td_int_attribute(td_lowering *node, const char *name, int64_t fallback);
double td_float_attribute(td_lowering *node, const char *name, double fallback);
td_text td_text_attribute(td_lowering *node, const char *name, const char *fallback);
td_ints td_ints_attribute(td_lowering *node, const char *name);
td_floats td_floats_attribute(td_lowering *node, const char *name);
td_texts td_texts_attribute(td_lowering *node, const char *name);
const td_symbol *td_tensor_attribute(td_lowering *node, const char *name);

/* An ONNX element type. One that the daemon lacks is refused. */
td_dtype td_dtype_attribute(td_lowering *node, const char *name, td_dtype fallback);

/* The index of its text in `choices`, which ends with NULL and starts with the default. */
int td_choice_attribute(td_lowering *node, const char *name, const char *const *choices);
#define TD_CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The model's classes, for `describe`. They are copied. */
void td_set_classes(td_lowering *node, td_onnx_classes classes);

/* ---- Ops ---- */

/* A key of an op's config. One whose `key` is NULL is skipped. */
typedef struct {
    const char *key;
    enum { TD_OPTION_INT, TD_OPTION_FLOAT, TD_OPTION_TEXT, TD_OPTION_INTS, TD_OPTION_VALUE } kind;
    union {
        int64_t integer;
        double real;
        td_text text;
        td_ints list;
        const td_symbol *value;
    };
} td_option;

/* Also for a bool, a dtype, or a choice by its index. */
static inline td_option td_with_int(const char *key, int64_t integer) {
    return (td_option){key, TD_OPTION_INT, .integer = integer};
}
static inline td_option td_with_float(const char *key, double real) {
    return (td_option){key, TD_OPTION_FLOAT, .real = real};
}
static inline td_option td_with_text(const char *key, td_text text) {
    return (td_option){key, TD_OPTION_TEXT, .text = text};
}
static inline td_option td_with_word(const char *key, const char *choice) {
    return td_with_text(key, td_text_of(choice));
}
static inline td_option td_with_ints(const char *key, td_ints list) {
    return (td_option){key, TD_OPTION_INTS, .list = list};
}

/* An integer or a list from a value, or nothing if that is NULL. What is constant is written in at once, an
 * extent becomes {dim}, and the rest {value}. */
static inline td_option td_with_value(const char *key, const td_symbol *value) {
    return (td_option){value ? key : NULL, TD_OPTION_VALUE, .value = value};
}

/* Gives the op's first output. An input is NULL where it is left out. */
const td_symbol *td_emit(td_lowering *node, const char *op, td_symbols inputs, const td_option *options,
                         int option_count);

/* TD_APPLY(node, "add", a, b), and TD_EMIT(node, "softmax", TD_OF(x), td_with_int("axis", 1)). */
#define TD_APPLY(node, op, ...) td_emit(node, op, TD_OF(__VA_ARGS__), NULL, 0)
#define TD_EMIT(node, op, inputs, ...)                                                                       \
    td_emit(node, op, inputs, (const td_option[]){__VA_ARGS__},                                              \
            sizeof((const td_option[]){__VA_ARGS__}) / sizeof(td_option))

/* Another output of the op, or the loop, whose first one this is. */
const td_symbol *td_sibling(td_lowering *node, const td_symbol *first, int output);

/* ---- Common steps. Arithmetic on extents is done by the plan, and costs a run nothing. ---- */

/* An int64 scalar; the axis may be negative. */
const td_symbol *td_dim(td_lowering *node, const td_symbol *x, int64_t axis);

/* Int64 vectors: all the extents, those from `start` up to `end` by Python's rules, and scalars or vectors
 * joined. */
const td_symbol *td_shape_of(td_lowering *node, const td_symbol *x);
const td_symbol *td_dims(td_lowering *node, const td_symbol *x, int64_t start, int64_t end);
const td_symbol *td_join(td_lowering *node, td_symbols parts);

/* `x` itself where it has that dtype. */
const td_symbol *td_cast(td_lowering *node, const td_symbol *x, td_dtype dtype);

/* The engine's ops, so a 0 in a shape is an extent of 0. */
const td_symbol *td_reshape(td_lowering *node, const td_symbol *x, const td_symbol *shape);
const td_symbol *td_broadcast(td_lowering *node, const td_symbol *x, const td_symbol *shape);
const td_symbol *td_transpose(td_lowering *node, const td_symbol *x, td_ints perm);
const td_symbol *td_unsqueeze(td_lowering *node, const td_symbol *x, td_ints axes);
const td_symbol *td_squeeze(td_lowering *node, const td_symbol *x, td_ints axes);
const td_symbol *td_concat(td_lowering *node, td_symbols parts, int64_t axis);
const td_symbol *td_compare(td_lowering *node, const td_symbol *a, const char *direction, const td_symbol *b);

/* x[start:end] along an axis, and x[index] without that axis. Both are views. */
const td_symbol *td_narrow(td_lowering *node, const td_symbol *x, int64_t axis, int64_t start, int64_t end);
const td_symbol *td_pick(td_lowering *node, const td_symbol *x, int64_t axis, int64_t index);

/* td_narrow with bounds that are values. */
const td_symbol *td_window(td_lowering *node, const td_symbol *x, int64_t axis, const td_symbol *start,
                           const td_symbol *end);

/* The one element of x, the product of a vector of extents, and x with the axes before `axis` as its rows. */
const td_symbol *td_scalar_of(td_lowering *node, const td_symbol *x);
const td_symbol *td_product(td_lowering *node, const td_symbol *extents);
const td_symbol *td_as_matrix(td_lowering *node, const td_symbol *x, int64_t axis);

/* A list that was an attribute in early opsets and is an input in later ones. NULL if it is neither. */
const td_symbol *td_input_or_ints(td_lowering *node, int input, const char *attribute);

/* The dtype to compute in. */
static inline td_dtype td_widened(td_dtype dtype) {
    return td_dtype_in(dtype, TD_SET_HALF) ? TD_FLOAT32 : dtype;
}

/* With that many more axes of extent 1 at the end, and with one axis in another place. */
const td_symbol *td_trail(td_lowering *node, const td_symbol *x, int count);
const td_symbol *td_move_axis(td_lowering *node, const td_symbol *x, int64_t from, int64_t to);

/* `index_select`, which takes no negative index. */
const td_symbol *td_lookup(td_lowering *node, const td_symbol *x, int64_t axis, const td_symbol *indices);

/* Indices that may count from the end, as int64 from the start. One that is out of bounds stays so. */
const td_symbol *td_wrap_index(td_lowering *node, const td_symbol *indices, const td_symbol *extent);

/* Whether x is a constant with that one element. */
bool td_is_number(td_lowering *node, const td_symbol *x, double number);

/* A formula of several steps rounds a half float once: it takes input 0 widened, and gives output 0 in the
 * dtype of input 0. */
const td_symbol *td_take_widened(td_lowering *node);
void td_give_narrowed(td_lowering *node, const td_symbol *y);

/* All its elements as a vector. */
const td_symbol *td_flatten(td_lowering *node, const td_symbol *x);

/* 0 to count - 1, as int64. */
const td_symbol *td_count_up(td_lowering *node, const td_symbol *count);

/* ---- Loops ---- */

/* What is emitted between these two runs once for each index along the sequences' first axis. The body gets
 * the carries and then a slice of each sequence; it gives the next carries, in the same shapes, and then what
 * is to be stacked. Each call returns the first of those, for td_sibling. Emit what is constant before the
 * loop, where it is folded. */
const td_symbol *td_begin_scan(td_lowering *node, td_symbols carries, td_symbols sequences, bool reverse);
const td_symbol *td_end_scan(td_lowering *node, td_symbols results);
