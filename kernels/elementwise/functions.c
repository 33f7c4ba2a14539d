#include "kernels/elementwise/functions.h"

#include "kernels/isa.h"

TD_DISPATCH(td_loop_table, arithmetic_loops, TD_EACH_DTYPE)
TD_DISPATCH(td_loop_table, math_loops, TD_EACH_BLAS)
TD_DISPATCH(td_loop_table, rare_loops, TD_EACH_NATIVE_FLOAT)
TD_DISPATCH(td_conversion_table, conversions, TD_EACH_DTYPE)

td_dtype td_function_dtype(td_function function, td_dtype dtype) {
    switch (function) {
    case TD_FN_ABS:
    case TD_FN_REAL:
    case TD_FN_IMAG: return td_dtype_part(dtype);
    case TD_FN_IS_NAN ... TD_FN_SIGNBIT:
    case TD_FN_EQ ... TD_FN_GE: return TD_BOOL;
    case TD_FN_COMPLEX: return dtype == TD_FLOAT64 ? TD_COMPLEX128 : TD_COMPLEX64;
    default: return dtype;
    }
}

static td_dtype unsigned_twin(td_dtype dtype) { return dtype - TD_INT8 + TD_UINT8; }

/* A signed dtype has no loop of its own where that of the unsigned one gives the same bits. */
static td_loop_entry find_entry(td_function function, td_dtype dtype) {
    td_loop_entry entry = arithmetic_loops_for(dtype)->of[function];
    if (entry.fn) return entry;
    if (td_dtype_in(dtype, TD_SET_SIGNED)) return arithmetic_loops_for(unsigned_twin(dtype))->of[function];
    if (!td_dtype_in(dtype, TD_SET_BLAS)) return entry;
    entry = math_loops_for(dtype)->of[function];
    return entry.fn || td_dtype_in(dtype, TD_SET_COMPLEX) ? entry : rare_loops_for(dtype)->of[function];
}

static bool changes_nothing(td_function function, td_dtype dtype) {
    switch (function) {
    case TD_FN_CONJ:
    case TD_FN_REAL: return td_dtype_in(dtype, TD_SET_REAL);
    case TD_FN_ABS:
    case TD_FN_RELU: return td_dtype_in(dtype, TD_SET_INT & ~TD_SET_SIGNED);
    default: return false;
    }
}

td_loop td_function_loop(td_function function, td_dtype dtype) {
    const bool is_copy = changes_nothing(function, dtype);
    td_loop_entry entry = find_entry(function, dtype);
    if (!entry.fn && td_dtype_in(dtype, TD_SET_HALF)) {
        dtype = TD_FLOAT32;
        entry = find_entry(function, dtype);
        entry.nanoseconds += 0.2F;
    }
    return (td_loop){entry.fn,
                     {function == TD_FN_SELECT ? TD_BOOL : dtype, dtype, dtype},
                     td_function_dtype(function, dtype),
                     .nanoseconds = entry.nanoseconds,
                     .streaming_fn = entry.streaming_fn,
                     .scalar_fns = {entry.scalar_fns[0], entry.scalar_fns[1]},
                     .is_copy = is_copy};
}

td_loop_fn *td_direct_conversion(td_dtype from, td_dtype to) {
    /* Wrapping to a signed dtype gives the same bits as wrapping to the unsigned one. */
    if (td_dtype_in(from, TD_SET_INT | TD_SET_BOOL) && td_dtype_in(to, TD_SET_SIGNED)) to = unsigned_twin(to);
    return conversions_for(from)->to[to];
}

/* Where no one loop does it, the iterator's own conversions of the operand and the result do the rest. */
td_loop td_convert_loop(td_dtype from, td_dtype to) {
    double nanoseconds = 0.04 * (double)(td_element_size(from) + td_element_size(to));
    const bool is_copy = from == to;
    td_loop_fn *fn = td_direct_conversion(from, to);
    if (!fn) {
        from = td_dtype_in(from, TD_SET_HALF) ? TD_FLOAT32 : td_dtype_part(from);
        to = td_dtype_part(to);
        fn = td_direct_conversion(from, to);
    }
    if (!fn) {
        to = TD_FLOAT32;
        fn = conversions_for(from)->to_odd_float32;
    }
    return (td_loop){fn, {from}, to, .nanoseconds = nanoseconds, .is_copy = is_copy};
}
