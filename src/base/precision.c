#include "base/precision.h"

#include "base/text.h"

#include <float.h>

const Precision precisions[] = {
    {"f32", " float single fp32 float32 ", sizeof(float), 1, FLT_EPSILON, FLT_MIN, FLT_MAX},
    {"f64", " double fp64 float64 ", sizeof(double), 1, DBL_EPSILON, DBL_MIN, DBL_MAX},
    {"c32", "", 2 * sizeof(float), 2, FLT_EPSILON, FLT_MIN, FLT_MAX},
    {"c64", "", 2 * sizeof(double), 2, DBL_EPSILON, DBL_MIN, DBL_MAX},
    {0},
};

const Precision *precision_find(const char *name, GError **error) {
    g_autofree char *spaced = g_strdup_printf(" %s ", name);
    for (const Precision *precision = precisions; precision->name; precision++)
        if (!strchr(name, ' ') && strcasestr(precision->aliases, spaced))
            return precision;
    return find_named(precisions, "precision", name, error);
}
