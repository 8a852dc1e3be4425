/* Each value carries a bound on its error through the expression, so cancellation widens the bound
 * just as far as it must. Inputs are drawn until that bound is small: that keeps them inside each
 * function's domain, and away from where a comparison or a floor could go either way. */
#include "workloads/vector/reference.h"

#include "base/random.h"

#include <math.h>

enum { PERIOD = 8191, TRIES = 60, HOPELESS_AFTER = 2000 };

static bool holds(Op op, long double a, long double b) {
    return op == OP_EQUAL        ? a == b
           : op == OP_UNEQUAL    ? a != b
           : op == OP_LESS       ? a < b
           : op == OP_GREATER    ? a > b
           : op == OP_LESS_EQUAL ? a <= b
                                 : a >= b;
}

static long double apply(Op op, long double a, long double b) {
    switch (op) {
    case OP_NEGATE:
        return -a;
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_DIVIDE:
        return a / b;
    case OP_POW:
        return powl(a, b);
    case OP_MIN:
        return a < b ? a : b;
    case OP_MAX:
        return a > b ? a : b;
    default:
        return operators[op].unary ? operators[op].unary(a) : holds(op, a, b);
    }
}

/* A long double may hide what a double's sum or product lost, so exactness is told from few bits.
 */
static bool is_short(long double value, const Precision *precision) {
    return (float)value == value && (value == 0 || fabsl(value) >= precision->smallest);
}

static Bounded combine(Op op, Bounded a, Bounded b, const Precision *precision) {
    Bounded result = {apply(op, a.value, b.value), 0};
    if (operators[op].level == 1)
        return (Bounded){result.value,
                         a.error + b.error > 0 && fabsl(a.value - b.value) <= a.error + b.error};
    for (int corner = 0; corner < (b.error > 0 ? 4 : a.error > 0 ? 2 : 0); corner++) {
        double moved = (double)fabsl(apply(op, a.value + (corner & 1 ? a.error : -a.error),
                                           b.value + (corner & 2 ? b.error : -b.error)) -
                                     result.value);
        result.error = moved <= result.error || isnan(result.error) ? result.error : moved;
    }
    bool waves = op == OP_SIN || op == OP_COS || op == OP_TAN; /* so its corners bound nothing */
    if ((op == OP_DIVIDE && fabsl(b.value) <= b.error) || (waves && a.error > 0.01))
        result.error = NAN;
    bool arithmetic = operators[op].level && op != OP_DIVIDE;
    bool exact =
        result.error == 0 && is_short(a.value, precision) && is_short(b.value, precision) &&
        is_short(result.value, precision) &&
        (op == OP_MULTIPLY || a.value == 0 || b.value == 0 || fabsl(logbl(a.value / b.value)) < 30);
    if (arithmetic ? !exact : operators[op].ulps)
        result.error += MAX(operators[op].ulps, 1) *
                        (precision->epsilon * ((double)fabsl(result.value) + result.error) +
                         precision->smallest);
    return result;
}

/* The error is NaN where any step leaves the domain, or the precision's range. */
static Bounded evaluate(const Expression *e, const double *inputs, const Precision *precision) {
    Bounded values[MOST_NODES], last = {0};
    for (int i = 0; i < e->count; i++) {
        const Node *node = &e->nodes[i];
        if (operators[node->op].operands)
            last = combine(node->op, values[node->left],
                           operators[node->op].operands == 2 ? values[node->right] : (Bounded){0},
                           precision);
        else
            last =
                (Bounded){precision_round(precision, node->op == OP_VECTOR   ? inputs[node->left]
                                                     : node->op == OP_SCALAR ? e->values[node->left]
                                                                             : node->value),
                          0};
        if (!(fabsl(last.value) + last.error < precision->largest / 4))
            return (Bounded){0, NAN};
        values[i] = last;
    }
    return last;
}

typedef struct {
    const Expression *e;
    const Precision *precision;
    Random random;
    int range; /* that the last good tuple came from */
} Chooser;

static double unit(Chooser *chooser) {
    return (double)((random_next(&chooser->random) >> 12) + 1) * 0x1p-52;
}

enum { SIGNED, POSITIVE, SIGNED_SMALL, POSITIVE_SMALL, ANY_SIZE, RANGES };

static double draw(Chooser *chooser, int range) {
    double sign =
        range == POSITIVE || range == POSITIVE_SMALL || random_below(&chooser->random, 2) ? 1 : -1;
    return sign * (range == ANY_SIZE ? exp2(40 * unit(chooser) - 20)
                                     : unit(chooser) * (range < SIGNED_SMALL ? 3 : 1));
}

static bool compares(const Expression *e) {
    for (int i = 0; i < e->count; i++)
        if (operators[e->nodes[i].op].level == 1 || e->nodes[i].op == OP_CEIL ||
            e->nodes[i].op == OP_FLOOR)
            return true;
    return false;
}

/* For comparisons, some tuples repeat a value of the expression's, and some are of halves, on which
 * arithmetic is exact and so gives equal pairs too. */
static Tuple draw_tuple(Chooser *chooser, int range, bool ties) {
    const Expression *e = chooser->e;
    Tuple tuple = {0};
    uint64_t style = ties ? random_below(&chooser->random, 4) : 2;
    for (int v = 0; v < e->vector_count; v++)
        tuple.inputs[v] = style == 0 ? round(2 * draw(chooser, range)) / 2 : draw(chooser, range);
    for (int v = 0; v < e->vector_count; v++) {
        const Node *other = &e->nodes[random_below(&chooser->random, e->count)];
        if (style == 1 && !operators[other->op].operands)
            tuple.inputs[v] = other->op == OP_VECTOR   ? tuple.inputs[other->left]
                              : other->op == OP_SCALAR ? e->values[other->left]
                                                       : other->value;
        tuple.inputs[v] = precision_round(chooser->precision, tuple.inputs[v]);
    }
    tuple.result = evaluate(e, tuple.inputs, chooser->precision);
    return tuple;
}

static double doubt(Bounded result) {
    return isnan(result.error) ? INFINITY : result.error / (1e-3 + (double)fabsl(result.value));
}

/* The first that is good enough, or else the best of `tries`. */
static Tuple choose_tuple(Chooser *chooser, int tries, bool ties) {
    Tuple best = {.result.error = NAN};
    for (int attempt = 0; attempt < tries && doubt(best.result) > 1e-3; attempt++) {
        int range = (chooser->range + attempt / 3) % RANGES;
        Tuple tuple = draw_tuple(chooser, range, ties);
        best = doubt(tuple.result) < doubt(best.result) ? tuple : best;
        chooser->range = doubt(best.result) <= 1e-3 && range < ANY_SIZE ? range : chooser->range;
    }
    return best;
}

static bool choose_tuples(Chooser *chooser, bool wide, Pattern *pattern) {
    bool ties = compares(chooser->e);
    Tuple *tuples = pattern->tuples;
    for (int64_t i = 0, poor = 0; i <= pattern->period; i++) {
        int tries = poor > 20 + i / 2 ? 3 : TRIES;
        if (wide)
            chooser->range = ANY_SIZE;
        tuples[i] = choose_tuple(chooser, i ? tries : HOPELESS_AFTER, ties);
        poor += doubt(tuples[i].result) > 1e-3;
        if (isnan(tuples[i].result.error) && !i)
            return false;
        if (isnan(tuples[i].result.error))
            tuples[i] = tuples[random_below(&chooser->random, i)];
    }
    return true;
}

static long double term_of(Reduction reduction, const Tuple *tuple) {
    return reduction == REDUCE_NORM ? tuple->result.value * tuple->result.value
                                    : tuple->result.value;
}

/* Terms that are small whole numbers, and whose sum stays small: by their signs if they have both,
 * or else by most being 0. So every partial sum is exact, in any order that a kernel would take. */
static bool choose_exact_tuples(Chooser *chooser, Pattern *pattern) {
    enum { KINDS = 64, LARGEST_TERM = 9 };
    Tuple kinds[KINDS];
    int count = 0;
    for (int attempt = 0; attempt < HOPELESS_AFTER && count < KINDS; attempt++) {
        Tuple *tuple = &kinds[count];
        for (int v = 0; v < chooser->e->vector_count; v++)
            tuple->inputs[v] = ((double)random_below(&chooser->random, 7) - 3) *
                               (double)(1 << random_below(&chooser->random, 1 + attempt % 4));
        tuple->result = evaluate(chooser->e, tuple->inputs, chooser->precision);
        long double term = tuple->result.value;
        count += tuple->result.error == 0 && term == rintl(term) && fabsl(term) <= LARGEST_TERM;
    }
    const double slope = 0.25 / chooser->precision->epsilon / (double)pattern->n;
    long double sum = 0;
    for (int64_t i = 0; count && i <= pattern->period; i++) {
        int kind = (int)random_below(&chooser->random, count), tried = 0;
        for (; tried < count; tried++, kind = (kind + 1) % count) {
            long double term = kinds[kind].result.value;
            if (i == pattern->period ? term != 0
                                     : fabsl(sum + term) <= LARGEST_TERM + slope * (double)i)
                break;
        }
        if (tried == count)
            return false;
        pattern->tuples[i] = kinds[kind];
        sum += kinds[kind].result.value;
    }
    return count > 0;
}

/* The smallest term that can be found, and at both ends the largest, which then shows in any sum.
 */
static bool choose_contrast(Chooser *chooser, Pattern *pattern) {
    const double most = pow(chooser->precision->largest, 0.25), least = 1 / most;
    Tuple small = {.result = {INFINITY, NAN}}, large = {.result = {0, NAN}};
    for (int attempt = 0; attempt < HOPELESS_AFTER; attempt++) {
        Tuple tuple = draw_tuple(chooser, attempt % RANGES, false);
        double size = (double)fabsl(tuple.result.value), reach = size + tuple.result.error;
        small = reach > least && reach < (double)fabsl(small.result.value) ? tuple : small;
        large = size < most && doubt(tuple.result) < 1e-3 && size >= fabsl(large.result.value)
                    ? tuple
                    : large;
    }
    for (int64_t i = 0; i <= pattern->period; i++)
        pattern->tuples[i] = i < pattern->period ? small : large;
    pattern->first_too = pattern->n > 1;
    return !isnan(small.result.error + large.result.error);
}

static void plant_best(Pattern *pattern, Reduction reduction) {
    Tuple *own = &pattern->tuples[pattern->period];
    for (Tuple *tuple = pattern->tuples; tuple < own; tuple++)
        if (finds_least(reduction) ? tuple->result.value < own->result.value
                                   : tuple->result.value > own->result.value) {
            Tuple worse = *own;
            *own = *tuple;
            *tuple = worse;
        }
}

static size_t pattern_bytes(int64_t period) {
    return sizeof(Pattern) + (period + 1) * sizeof(Tuple);
}

static bool choose(Chooser *chooser, ksweep_data kind, Pattern *pattern) {
    const Reduction reduction = chooser->e->reduction;
    /* A library's norm scales as it goes, which is not exact even on whole numbers. */
    if (kind == KSWEEP_EXACT) {
        pattern->whole_numbers = true;
        return reduction != REDUCE_NORM && choose_exact_tuples(chooser, pattern);
    }
    if (kind == KSWEEP_WIDE && reduction && !finds_extreme(reduction))
        return choose_contrast(chooser, pattern);
    return choose_tuples(chooser, kind == KSWEEP_WIDE, pattern);
}

Pattern *pattern_new(const Expression *e, const Precision *precision, int64_t n, uint64_t seed,
                     ksweep_data kind, GError **error) {
    Chooser chooser = {e, precision, {random_at(seed, kind), 0}, SIGNED};
    const int64_t period = MIN(n, PERIOD);
    g_autofree Pattern *pattern = g_malloc0(pattern_bytes(period));
    *pattern = (Pattern){n, period, n - 1};
    if (kind == KSWEEP_TIMED)
        pattern->planted = (int64_t)random_below(&chooser.random, n);
    if (!choose(&chooser, kind, pattern)) {
        error_set(error, ERROR_SKIPPED,
                  "no input was found for which it is defined and within the range of %s",
                  precision->name);
        return NULL;
    }
    if (finds_extreme(e->reduction))
        plant_best(pattern, e->reduction);
    return g_steal_pointer(&pattern);
}

Pattern *pattern_rotate(const Pattern *pattern, uint64_t seed) {
    const int64_t period = pattern->period, shift = (int64_t)(seed % (uint64_t)period);
    Pattern *rotated = g_malloc(pattern_bytes(period));
    *rotated = *pattern;
    memcpy(rotated->tuples, pattern->tuples + shift, (period - shift) * sizeof(Tuple));
    memcpy(rotated->tuples + period - shift, pattern->tuples, shift * sizeof(Tuple));
    rotated->tuples[period] = pattern->tuples[period];
    return rotated;
}

/* n additions lose at most n roundings. With several accumulators they hardly ever lose more than a
 * few times the root of n. One alone may, and is allowed to where a lost term shows all the same:
 * on whole numbers, or because the precision is that much finer. */
static double roundings_in(const Pattern *pattern, bool has_exact, const Precision *precision) {
    const double n = (double)pattern->n, few = 4;
    if (pattern->first_too) /* only two terms count */
        return few;
    bool shows_lost_terms = has_exact || n * n / 16 * precision->epsilon < 0.1;
    return fmin(n + 1, fmax(few * sqrt(n), shows_lost_terms ? n / 16 : 0));
}

Bounded pattern_reduce(const Pattern *pattern, bool has_exact, Reduction reduction,
                       const Precision *precision) {
    Bounded total = {finds_extreme(reduction) ? pattern->tuples[pattern->period].result.value : 0,
                     0};
    double magnitude = 0;
    for (int64_t i = 0; i <= pattern->period; i++) {
        const Tuple *tuple = &pattern->tuples[i];
        double error = tuple->result.error, size = (double)fabsl(tuple->result.value);
        int64_t times = i == pattern->period
                            ? 1 + pattern->first_too
                            : (pattern->n - i + pattern->period - 1) / pattern->period -
                                  (pattern->planted % pattern->period == i) -
                                  (!i && pattern->first_too);
        if (finds_extreme(reduction)) {
            total.error =
                times ? fmax(total.error, error - (double)fabsl(tuple->result.value - total.value))
                      : total.error;
            continue;
        }
        total.value += times * term_of(reduction, tuple);
        total.error +=
            (double)times *
            (reduction == REDUCE_NORM ? error * (2 * size + error) + precision->smallest : error);
        magnitude += (double)times * (reduction == REDUCE_NORM ? size * size : size);
    }
    if (!finds_extreme(reduction) && !pattern->whole_numbers)
        total.error +=
            fmin(roundings_in(pattern, has_exact, precision) * precision->epsilon, 0.25) *
            magnitude;
    if (pattern->first_too) /* after the large term, a sum may lose each small one whole */
        total.error +=
            magnitude - 2 * (double)fabsl(term_of(reduction, &pattern->tuples[pattern->period]));
    if (!(magnitude < precision->largest / 4))
        total.error = NAN;
    if (reduction != REDUCE_NORM || isnan(total.error))
        return total;
    long double root = sqrtl(total.value);
    double below = (double)(root - sqrtl(fmaxl(total.value - total.error, 0))),
           above = (double)(sqrtl(total.value + total.error) - root);
    return (Bounded){root, fmax(below, above) + 64 * precision->epsilon * (double)root};
}
