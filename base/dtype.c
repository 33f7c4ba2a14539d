#include "base/dtype.h"

#include <string.h>

/* complex64 has no short name: "c64" means other widths in other libraries. */
static const struct {
    char name[12], brief[5], numpy[4];
} spellings[TD_DTYPE_COUNT] = {
    [TD_BOOL] = {"bool", "", "b1"},
    [TD_INT8] = {"int8", "i8", "i1"},
    [TD_INT16] = {"int16", "i16", "i2"},
    [TD_INT32] = {"int32", "i32", "i4"},
    [TD_INT64] = {"int64", "i64", "i8"},
    [TD_UINT8] = {"uint8", "u8", "u1"},
    [TD_UINT16] = {"uint16", "u16", "u2"},
    [TD_UINT32] = {"uint32", "u32", "u4"},
    [TD_UINT64] = {"uint64", "u64", "u8"},
    [TD_FLOAT16] = {"float16", "f16", "f2"},
    [TD_BFLOAT16] = {"bfloat16", "bf16", ""},
    [TD_FLOAT32] = {"float32", "f32", "f4"},
    [TD_FLOAT64] = {"float64", "f64", "f8"},
    [TD_COMPLEX64] = {"complex64", "", "c8"},
    [TD_COMPLEX128] = {"complex128", "c128", "c16"},
};

const char *td_dtype_text(td_dtype dtype) { return spellings[dtype].name; }

static bool spells(const char *word, const char *text, size_t length) {
    return length > 0 && word[0] == text[0] && strlen(word) == length && memcmp(word, text, length) == 0;
}

bool td_dtype_from_text(const char *text, size_t length, td_dtype *dtype) {
    bool numpy = length > 0 && (text[0] == '<' || text[0] == '|' || text[0] == '=');
    for (int i = TD_DTYPE_COUNT; i-- > 0;) {
        if (numpy ? spells(spellings[i].numpy, text + 1, length - 1)
                  : spells(spellings[i].name, text, length) || spells(spellings[i].brief, text, length)) {
            *dtype = (td_dtype)i;
            return true;
        }
    }
    return false;
}
