/* An op is one row. Shared code reads the row to check inputs and dtypes, to parse the config and to answer
 * `ops`; the row's own steps never see MessagePack. docs/architecture.md walks through adding one. */
#pragma once

#include <inttypes.h>

#include "base/error.h"
#include "base/scalar.h"
#include "kernels/elementwise/map.h"

/* ---- Config ---- */

typedef struct {
    const int64_t *items;
    int count;
} td_ints;

/* A nil in a TD_KEY_BOUNDS list. A real INT64_MIN arrives as INT64_MIN + 1. */
#define TD_OPEN_BOUND INT64_MIN

typedef enum {
    TD_KEY_INT,    /* int64_t */
    TD_KEY_COUNT,  /* int64_t, not negative */
    TD_KEY_FLOAT,  /* double */
    TD_KEY_BOOL,   /* bool */
    TD_KEY_CHOICE, /* int: an index into `choices` */
    TD_KEY_DTYPE,  /* td_dtype */
    TD_KEY_TEXT,   /* td_text, valid UTF-8 */
    TD_KEY_SCALAR, /* td_scalar: a bool, a number or [re, im] */
    TD_KEY_INTS,   /* td_ints, of any length */
    TD_KEY_COUNTS, /* td_ints, none negative */
    TD_KEY_BOUNDS, /* td_ints, with TD_OPEN_BOUND for nil */
    TD_KEY_PAIRS,  /* td_ints: a list of pairs, flattened; a list of one [a] becomes a, a */
} td_key_type;

typedef enum {
    TD_DEFAULTED, /* absent means `fallback`, or an empty list */
    TD_REQUIRED,
    TD_OPTIONAL, /* absent has a meaning of its own: ask td_has_key */
} td_presence;

typedef struct {
    const char *name;
    td_key_type type;
    size_t offset; /* in the op's config struct */
    td_presence presence;
    double fallback;            /* a number, a bool, a choice's index or a td_dtype */
    const char *const *choices; /* ends with NULL */
    const char *doc;
} td_key;

static inline bool td_key_is_list(const td_key *key) { return key->type >= TD_KEY_INTS; }

/* ---- Inputs ---- */

typedef enum {
    TD_ROLE_VALUE,     /* all value inputs share one dtype, which is in the row's `dtypes` */
    TD_ROLE_INDEX,     /* any int or float dtype; a literal is int64 */
    TD_ROLE_PREDICATE, /* any dtype; a literal of booleans is bool */
    TD_ROLE_OWN,  /* one of the input's own `dtypes`; a literal is the last of them that is not unsigned */
    TD_ROLE_ANY,  /* any dtype; a literal is bool, a 64-bit integer or float64, by how it was encoded */
    TD_ROLE_TYPE, /* the same, but only its dtype and shape are read, and `run` sees no such input. Last. */
} td_role;

typedef struct {
    const char *name;
    td_role role;
    td_dtype_set dtypes; /* for TD_ROLE_OWN */
    bool optional;       /* may be nil, or left off the end: ask td_has_input */
    bool variadic;       /* the only input: one or more, up to TD_MAX_OPERANDS */
} td_input;

enum { TD_MAX_OPERANDS = 10000 };

/* A row's inputs and the names of its outputs, any number of each. */
#define TD_TAKES(...) ((const td_input[]){__VA_ARGS__, {0}})
#define TD_GIVES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A second form of a constant input, made once, that an op reads faster. */
typedef struct {
    size_t (*bytes)(const td_view *input); /* 0 where there is nothing to gain */
    void (*pack)(td_runtime *runtime, const td_view *input, void *packed);
} td_packer;

/* For the right-hand side of a product. */
extern const td_packer td_matrix_packer;

/* ---- One use of an op ---- */

typedef struct td_op td_op;
typedef struct td_arena td_arena;

typedef struct {
    const td_op *op;
    const void *config;
    uint32_t given_keys;
    int input_count, output_count;
    const td_view *inputs; /* `data` is NULL until run. It may be shared memory that a client is rewriting. */
    td_view *outputs;      /* in run: dirty, in the row's order, aligned to 64 bytes and private */
    td_error *error;

    /* What infer or plan worked out for run, from td_call_allocate. Runs share it, so they only read it. */
    void *state;
    td_arena *arena;

    /* Per input, what the row's packer made of it, or NULL: ask td_packed_input. */
    const void *const *packed;

    /* Until run. Bit i: input i is a literal, or a number that arithmetic has made of literals alone; and it
     * is such a float64 that Python would have kept an integer. */
    uint32_t literal_inputs, widened_integers;

    /* Set by plan. */
    const char *kernel; /* optional and static: what the profile shows after the op's name */
    double nanoseconds; /* on one core, to within a few times: decides inline or worker, and what a hang is */
    bool is_view;       /* the outputs are views of input 0 with the strides that plan set; nothing runs */
    int64_t *view_offsets; /* per output, in elements from input 0's `data`; 0 at first */

    bool appends; /* the output starts with the bytes of input 0, and run accepts it in the same memory */

    /* For run. */
    td_runtime *runtime;
    struct td_output_allocator *allocator;
    struct td_undo *undo; /* if set, an update in place first shows it every stretch that it may write */
} td_call;

typedef struct td_output_allocator {
    td_status (*allocate)(struct td_output_allocator *self, int output, td_view *view);
} td_output_allocator;

/* How the outputs lie in memory. They are dense in any case. */
typedef enum {
    TD_ROW_MAJOR_ORDER,
    TD_CHANNELS_LAST,   /* axis 1 is innermost: see kernels/layout/channels.h */
    TD_ORDER_OF_INPUTS, /* the same where an input was made so, else row-major; as for elementwise ops */
} td_output_order;

typedef struct td_undo {
    td_status (*save)(struct td_undo *self, const char *data, size_t bytes);
} td_undo;

struct td_op {
    const char *name, *doc;
    const td_input *inputs; /* NULL for none */
    const char *const *outputs;
    td_dtype_set dtypes;
    const td_key *keys; /* ends with {0}; may be NULL */
    size_t config_size;

    /* Optional. Refuses a config that suits no input (invalid_config), before dtypes are looked at, and
     * lowers or raises call->output_count if the config decides it. Sees the config and input_count only. */
    td_status (*configure)(td_call *call);
    bool variable_outputs; /* configure sets output_count */

    /* Checks dtypes beyond the row's, axes and shapes, in that order, and sets each output's dtype and shape.
     * The executor then refuses outputs that are too large, and makes the strides row-major. */
    td_status (*infer)(td_call *call);

    /* Optional. Sees the inputs' strides too. The default cost is that of touching every input and output. */
    td_status (*plan)(td_call *call);

    /* Not called when every output is empty, unless the op has an index input to check. */
    td_status (*run)(const td_call *call);

    /* An elementwise op has this in place of infer, plan and run: the executor broadcasts and fuses. It finds
     * outputs[0].dtype set to that of the value inputs, and may change it. */
    td_status (*elementwise)(td_call *call, td_loop *loop);
    const char *refusal; /* the invalid_value message when the loop returns false */

    td_output_order order;

    int variant; /* tells rows that share their steps apart */

    /* run accepts outputs[0].data == inputs[0].data, and then costs only the update. It borrows and checks
     * everything before its first write. `nanoseconds` leaves out the copy of input 0. */
    bool updates_in_place;

    /* Shapes from data: infer may leave extents TD_UNKNOWN_EXTENT, and run then calls td_size_output. */
    bool sizes_outputs;

    /* Optional. How that input is packed where it is constant, or NULL. */
    const td_packer *(*packer)(const void *config, int input);

    bool packed_suffices; /* given a packed form, it reads neither that input's elements nor its strides */
    bool is_mostly_alias; /* of input 0, so a constant that reaches a product through it is packed */
    bool is_check;        /* it is there to refuse inputs, so it stays even where nothing reads it */
    bool mixes_rows;      /* each result depends on all of input 0, though no `axes` says so */
    bool slow_to_plan;    /* with more than three inputs, planning stays off the event loop */
    bool debug;           /* served only with --debug-ops */
};

/* ---- Helpers for the steps; each failure fills call->error, and the executor adds the op's name ---- */

bool td_has_key(const td_call *call, const char *name);

/* An input that was left out has this rank. */
enum { TD_ABSENT = -1 };
static inline bool td_has_input(const td_call *call, int index) {
    return index < call->input_count && call->inputs[index].rank != TD_ABSENT;
}

/* NULL if the input is not packed. Before run, only that much may be read from the answer. */
static inline const void *td_packed_input(const td_call *call, int index) {
    return call->packed ? call->packed[index] : NULL;
}

/* The `packer` of a product. */
const td_packer *td_pack_second_input(const void *config, int input);

enum { TD_UNKNOWN_EXTENT = -1 };
static inline bool td_has_known_shape(int rank, const int64_t *shape) {
    for (int axis = 0; axis < rank; axis++)
        if (shape[axis] == TD_UNKNOWN_EXTENT) return false;
    return true;
}

/* In run, once for each output that has an unknown extent: gives it this shape, and memory. */
td_status td_size_output(const td_call *call, int output, const int64_t *shape);

/* Makes an output row-major, or fails with limit_exceeded if it could never fit in memory. */
td_status td_lay_out_output(td_view *output, td_error *error);

/* Dirty memory that lives as long as the plan, for configure, infer and plan. On NULL the error is filled in:
 * return call->error->code. */
void *td_call_allocate(td_call *call, size_t count, size_t size);

/* Makes a negative axis positive, or fails with axis_out_of_bounds. `key` names it in the message. */
td_status td_resolve_axis(const td_call *call, const char *key, int64_t axis, int rank, int *resolved);

/* The same for a list, where a repeat is duplicate_axis. `resolved` and `mask` may each be NULL. */
td_status td_resolve_axes(const td_call *call, const char *key, td_ints axes, int rank,
                          int resolved[TD_MAX_RANK], uint32_t *mask);

/* limit_exceeded past TD_MAX_RANK. */
td_status td_check_rank(const td_call *call, int64_t rank);

/* Broadcasts `shape` into `into`'s shape as NumPy does. False, with `into` unchanged, if they do not fit. */
bool td_broadcast_shape(td_view *into, int rank, const int64_t *shape);

void td_set_shape(td_view *view, td_dtype dtype, int rank, const int64_t *shape);

/* "[2,3]", as td_shape_text(view).text */
static inline td_phrase td_shape_text(const td_view *view) { return td_list_text(view->rank, view->shape); }

/* unsupported_dtype, naming the dtypes that would do. */
td_status td_require_dtype(const td_call *call, td_dtype dtype, td_dtype_set allowed);
