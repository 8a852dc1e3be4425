#include "matrix/number.h"

#include <fast_float/fast_float.h>

// A number out of range has still been rounded, to zero or to infinity.
const char *number_parse(const char *text, const char *end, double *value) {
    return fast_float::from_chars(text, end, *value).ptr;
}
