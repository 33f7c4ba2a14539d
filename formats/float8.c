#include "formats/float8.h"

#include <math.h>

#include "base/half.h"

static float signed_value(int byte, int mantissa_bits, int bias) {
    const int exponent = (byte & 0x7f) >> mantissa_bits, one = 1 << mantissa_bits,
              mantissa = byte & (one - 1);
    const float magnitude =
        ldexpf((float)(exponent ? one + mantissa : 2 * mantissa), exponent - bias - mantissa_bits);
    return byte & 0x80 ? -magnitude : magnitude;
}

/* FN formats have no infinities, and UZ ones have their one NaN in place of -0. */
static uint16_t widen(td_float8 format, int byte) {
    switch (format) {
    case TD_E4M3FN: return td_float16_narrow((byte & 0x7f) == 0x7f ? NAN : signed_value(byte, 3, 7));
    case TD_E4M3FNUZ: return td_float16_narrow(byte == 0x80 ? NAN : signed_value(byte, 3, 8));
    case TD_E5M2FNUZ: return td_float16_narrow(byte == 0x80 ? NAN : signed_value(byte, 2, 16));
    case TD_E8M0: return td_bfloat16_narrow(byte == 0xff ? NAN : ldexpf(1, byte - 127));
    default: return (uint16_t)(byte << 8); /* E5M2 is the upper half of a float16 */
    }
}

void td_float8_widen(td_float8 format, char *data, size_t count) {
    uint16_t table[256];
    for (int byte = 0; byte < 256; byte++) table[byte] = widen(format, byte);
    while (count-- > 0) memcpy(data + 2 * count, &table[(uint8_t)data[count]], 2);
}
