#include "kernels/axes/lines.h"

#include "kernels/axes/rank.h"
#include "kernels/axes/staging.h"
#include "kernels/isa.h"

TD_DISPATCH(td_key_codec, key_codec, TD_EACH_REAL)

const td_ranker *td_active_ranker(void) { return TD_VARIANT(td_ranker, td_ranker); }

const td_key_codec *td_key_codec_for(td_dtype dtype) {
    return key_codec_for(dtype == TD_BOOL ? TD_UINT8 : dtype);
}

td_lines td_lines_along(td_runtime *runtime, const td_view *x, int axis, bool descending) {
    td_view moved = td_axis_last(x, axis);
    return (td_lines){
        .codec = td_key_codec_for(x->dtype),
        .x = td_dense(runtime, &moved).data,
        .count = td_view_count(x) / x->shape[axis],
        .length = x->shape[axis],
        .element_size = (int64_t)td_element_size(x->dtype),
        .descending = descending,
    };
}
