/* Correctly rounded decimal numbers, by fast_float. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Returns where the number at `text` ends, or `text` if there is none. A character must
 * be readable at `end`. */
const char *number_parse(const char *text, const char *end, double *value);

#ifdef __cplusplus
}
#endif
