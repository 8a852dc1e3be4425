#include "matrix/number.h"

#include <fast_float/fast_float.h>

#include <cmath>

// A number out of range has still been rounded, to zero or to infinity. The sign is taken off
// first, without a branch, because in many matrices it cannot be predicted.
__attribute__((flatten)) const char *number_parse(const char *text, const char *end,
                                                  double *value) {
    int negative = *text == '-';
    const char *digits = text + negative;
    double magnitude = 0;
    const char *stop = *digits == '-' ? digits : fast_float::from_chars(digits, end, magnitude).ptr;
    *value = std::copysign(magnitude, 0.5 - negative);
    return stop == digits ? text : stop;
}
