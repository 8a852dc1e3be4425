/* An integer expression as in C, such as "BLOCK * ITEMS <= 1024". */
#pragma once

#include "base/base.h"

typedef struct Condition Condition;

/* Its variables are numbered by their place in `names`. */
Condition *condition_parse(const char *text, const GPtrArray *names, GError **error);
void condition_free(Condition *condition);

bool condition_uses(const Condition *condition, size_t variable);

/* What a variable may be. The two are equal once it is known. */
typedef struct {
    double low, high;
} Bounds;

#define UNKNOWN_BOUNDS ((Bounds){-1e30, 1e30})

/* False only if it fails for all values within the bounds. To divide by zero is to fail. */
bool condition_may_hold(const Condition *condition, const Bounds *variables);
