#include "base/precision.h"

#include "base/text.h"

#include <float.h>
#include <math.h>

const Precision precisions[] = {
    {"f32", " float single fp32 float32 ", sizeof(float), 1, FLT_EPSILON, FLT_MIN, FLT_MAX},
    {"f64", " double fp64 float64 ", sizeof(double), 1, DBL_EPSILON, DBL_MIN, DBL_MAX},
    {"c32", "", 2 * sizeof(float), 2, FLT_EPSILON, FLT_MIN, FLT_MAX},
    {"c64", "", 2 * sizeof(double), 2, DBL_EPSILON, DBL_MIN, DBL_MAX},
    {"tf32", "", sizeof(float), 1, 0x1p-10, FLT_MIN, FLT_MAX, true},
    {"f16", " half fp16 float16 ", 2, 1, 0x1p-10, 0x1p-14, 65504, true},
    {"bf16", " bfloat16 ", 2, 1, 0x1p-7, FLT_MIN, 0x1.fep127, true},
    {"u32", " uint32 ", sizeof(uint32_t), 1, .kind = UNSIGNED_INTEGER},
    {"u64", " uint64 ", sizeof(uint64_t), 1, .kind = UNSIGNED_INTEGER},
    {"i32", " int32 ", sizeof(int32_t), 1, .kind = SIGNED_INTEGER},
    {"i64", " int64 ", sizeof(int64_t), 1, .kind = SIGNED_INTEGER},
    {0},
};

const Precision *precision_find(const char *name, GError **error) {
    const Precision *named = find_named(precisions, "precision", name, NULL);
    if (named)
        return named;
    g_autofree char *spaced = g_strdup_printf(" %s ", name);
    for (const Precision *precision = precisions; precision->name; precision++)
        if (!strchr(name, ' ') && strcasestr(precision->aliases, spaced))
            return precision;
    return find_named(precisions, "precision", name, error);
}

/* A format's bits, put at the top of a double's fraction, differ from its own only in the bias of
 * the exponent, which a power of two makes up for. That holds for subnormal numbers too. */
static int spare_bits(const Precision *precision) {
    return precision->epsilon < 0x1p-8 ? 42 : 45;
}

double precision_widen(const Precision *precision, uint16_t bits) {
    uint64_t wide = (uint64_t)(bits & 0x7fff) << spare_bits(precision);
    double value;
    memcpy(&value, &wide, sizeof value);
    value *= precision->smallest / DBL_MIN;
    if (value > precision->largest)
        value = wide << 12 ? NAN : INFINITY;
    return bits & 0x8000 ? -value : value;
}

uint16_t precision_narrow(const Precision *precision, double value) {
    if (isnan(value))
        return 0x7fff;
    const double beyond = precision->largest / (1 - precision->epsilon / 2);
    const double scaled = fmin(fabs(value), beyond) * (DBL_MIN / precision->smallest);
    uint64_t wide, half = UINT64_C(1) << (spare_bits(precision) - 1);
    memcpy(&wide, &scaled, sizeof wide);
    wide = (wide + half - !(wide & 2 * half)) >> spare_bits(precision);
    const unsigned sign = signbit(value) ? 0x8000 : 0;
    return (uint16_t)(wide | sign);
}
