#include <criterion/criterion.h>
#include <math.h>

#include "base/error.h"
#include "base/half.h"
#include "base/scalar.h"
#include "protocol/address.h"

TestSuite(values, .timeout = 60);

/* From the definition of the format. */
static double float16_value(int bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    return exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
}

Test(values, every_float16_widens_exactly_and_every_midpoint_rounds_once) {
    for (int bits = 0; bits < 0x7c00; bits++) {
        double low = float16_value(bits), middle = (low + float16_value(bits + 1)) / 2;
        bool is_right = td_float16_widen((uint16_t)bits) == low &&
                        td_float16_widen((uint16_t)(bits | 0x8000)) == -low &&
                        td_float16_narrow((float)middle) == bits + (bits & 1) &&
                        td_float16_narrow(td_round_to_odd(nextafter(middle, 0))) == bits &&
                        td_float16_narrow(td_round_to_odd(nextafter(middle, INFINITY))) == bits + 1;
        if (!is_right) cr_assert_fail("0x%04x", bits);
    }
    cr_assert(isnan(td_float16_widen(td_float16_narrow(NAN))) &&
              isnan(td_bfloat16_widen(td_bfloat16_narrow(td_bits_float(0x7f800001)))));
}

Test(values, a_scalar_fits_a_dtype_or_is_refused) {
    static const struct {
        double value;
        td_dtype dtype;
        bool fits;
    } cases[] = {
        {127, TD_INT8, true},         {128, TD_INT8, false},       {-128, TD_INT8, true},
        {-129, TD_INT8, false},       {255, TD_UINT8, true},       {-1, TD_UINT64, false},
        {0x1p63, TD_INT64, false},    {-0x1p63, TD_INT64, true},   {0x1p63, TD_UINT64, true},
        {0x1p64, TD_UINT64, false},   {1.5, TD_INT32, false},      {NAN, TD_INT32, false},
        {2, TD_BOOL, false},          {65504, TD_FLOAT16, true},   {1e5, TD_FLOAT16, false},
        {INFINITY, TD_FLOAT16, true}, {1e39, TD_COMPLEX64, false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char element[16];
        cr_assert_eq(
            td_scalar_store((td_scalar){TD_SCALAR_FLOAT, .real = cases[i].value}, cases[i].dtype, element),
            cases[i].fits, "case %zu", i);
        if (cases[i].fits)
            cr_assert_eq(td_scalar_real(td_scalar_load(cases[i].dtype, element)), cases[i].value);
    }
}

Test(values, quoted_text_is_harmless_and_valid) {
    cr_assert_str_eq(td_quote(td_text_of("a\"\n\x1b[2J\xff\xc3\xa9\xc2\x9b\xed\xa0\x80")).text,
                     "\"a\\\"\\x0a\\x1b[2J\\xff\xc3\xa9\\xc2\\x9b\\xed\\xa0\\x80\"");
    char euros[901] = "";
    for (int i = 0; i < 900; i++) euros[i] = "\xe2\x82\xac"[i % 3];
    td_error error;
    td_fail(&error, TD_NOT_FOUND, "x%s", euros);
    cr_assert(td_utf8_valid(td_text_of(error.message)) &&
              td_utf8_valid(td_text_of(td_quote(td_text_of(euros)).text)));
}

Test(values, addresses) {
    td_address address;
    cr_assert(!td_address_parse("[::1]:80", &address) && strcmp(address.host, "::1") == 0 &&
              strcmp(address.port, "80") == 0);
    cr_assert(!td_address_parse("unix:/a:b", &address) && address.is_unix &&
              strcmp(address.path, "/a:b") == 0);
    static const char *const wrong[] = {"",    "unix:",      "::1:80",  "host",
                                        ":80", "host:65536", "host:8x", "/tmp/socket"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        cr_assert(td_address_parse(wrong[i], &address), "%s", wrong[i]);
}
