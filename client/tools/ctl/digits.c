#include "client/tools/ctl/digits.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DOUBLE_PRECISION = 16 };

static bool reads_back(double value, td_dtype dtype, int precision) {
    char text[32];
    double element;
    snprintf(text, sizeof text, "%.*e", precision, value);
    td_scalar_store((td_scalar){TD_SCALAR_FLOAT, .real = strtod(text, NULL)}, dtype, &element);
    return td_scalar_load(dtype, &element).real == value;
}

int shortest_precision(double value, td_dtype dtype) {
    int low = 0, high = DOUBLE_PRECISION;
    while (low < high) {
        int middle = (low + high) / 2;
        if (reads_back(value, dtype, middle))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static digits without_final_zeros(digits number) {
    char *end = number.text + strcspn(number.text, "e"), *kept = end;
    while (kept[-1] == '0') kept--;
    memmove(kept, end, strlen(end) + 1);
    return number;
}

digits scientific_digits(double value, td_dtype dtype, int precision) {
    int shortest = shortest_precision(value, dtype);
    digits number;
    snprintf(number.text, sizeof number.text, "%#.*e", shortest < precision ? shortest : precision, value);
    return without_final_zeros(number);
}

static digits shortest_digits(double value, td_dtype dtype, int *places) {
    digits number;
    int precision = shortest_precision(value, dtype);
    snprintf(number.text, sizeof number.text, "%#.*e", precision, value);
    *places = precision - (int)strtol(strchr(number.text, 'e') + 1, NULL, 10);
    return number;
}

static digits fixed_digits(double value, int places) {
    digits number;
    snprintf(number.text, sizeof number.text, "%#.*f", places < 0 ? 0 : places, value);
    return number;
}

digits positional_digits(double value, td_dtype dtype, int precision) {
    int places;
    shortest_digits(value, dtype, &places);
    return without_final_zeros(fixed_digits(value, places < precision ? places : precision));
}

digits python_digits(double value, td_dtype dtype) {
    if (isnan(value)) return (digits){"nan"};
    if (isinf(value)) return value < 0 ? (digits){"-inf"} : (digits){"inf"};
    int places;
    digits number = shortest_digits(value, dtype, &places);
    if (value == 0 || (fabs(value) >= 1e-4 && fabs(value) < 1e16))
        return fixed_digits(strtod(number.text, NULL), places < 1 ? 1 : places);
    char *point = strchr(number.text, '.');
    if (point[1] == 'e') memmove(point, point + 1, strlen(point));
    return number;
}
