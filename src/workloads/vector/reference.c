/* Inputs are drawn until the bound on their result's error is small. That keeps them inside each
 * function's domain, and away from where a comparison or a floor could go either way. */
#include "workloads/vector/reference.h"

#include "base/random.h"

#include <math.h>

enum { PERIOD = 8191, TRIES = 60, FEW_TRIES = 3, HOPELESS_AFTER = 2000 };

/* Of a result's error, relative to the result. */
static const double SMALL_DOUBT = 1e-3;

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
    const bool is_signed = range != POSITIVE && range != POSITIVE_SMALL;
    const double sign = is_signed && random_below(&chooser->random, 2) == 0 ? -1 : 1;
    const double fraction = unit(chooser);
    if (range == ANY_SIZE)
        return sign * exp2(40 * fraction - 20);
    const bool is_small = range == SIGNED_SMALL || range == POSITIVE_SMALL;
    return is_small ? sign * fraction : sign * fraction * 3;
}

static bool compares(const Expression *e) {
    for (int i = 0; i < e->count; i++) {
        const Op op = e->nodes[i].op;
        if (is_comparison(op) || op == OP_CEIL || op == OP_FLOOR)
            return true;
    }
    return false;
}

/* For comparisons, some tuples repeat a value of the expression's, and some are of halves, on which
 * arithmetic is exact and so gives equal pairs too. */
static Tuple draw_tuple(Chooser *chooser, int range, bool ties) {
    enum { HALVES, REPEATS, ORDINARY, ALSO_ORDINARY, STYLES };
    const Expression *e = chooser->e;
    const uint64_t style = ties ? random_below(&chooser->random, STYLES) : ORDINARY;
    Tuple tuple = {0};
    for (int v = 0; v < e->vector_count; v++) {
        const double value = draw(chooser, range);
        tuple.inputs[v] = style == HALVES ? round(2 * value) / 2 : value;
    }
    for (int v = 0; v < e->vector_count; v++) {
        const Node *other = &e->nodes[random_below(&chooser->random, e->count)];
        if (style == REPEATS && !operators[other->op].operands)
            tuple.inputs[v] = leaf_value(e, other, tuple.inputs);
        tuple.inputs[v] = precision_round(chooser->precision, tuple.inputs[v]);
    }
    tuple.result = bounded_value(e, tuple.inputs, chooser->precision);
    return tuple;
}

static double doubt(Bounded result) {
    return isnan(result.error) ? INFINITY : result.error / (1e-3 + (double)fabsl(result.value));
}

/* The first that is good enough, or else the best of `tries`. */
static Tuple choose_tuple(Chooser *chooser, int tries, bool ties) {
    Tuple best = {.result.error = NAN};
    for (int attempt = 0; attempt < tries; attempt++) {
        const int range = (chooser->range + attempt / 3) % RANGES;
        const Tuple tuple = draw_tuple(chooser, range, ties);
        if (doubt(tuple.result) < doubt(best.result))
            best = tuple;
        if (doubt(best.result) > SMALL_DOUBT)
            continue;
        if (range != ANY_SIZE)
            chooser->range = range;
        break;
    }
    return best;
}

static bool choose_tuples(Chooser *chooser, bool wide, Pattern *pattern) {
    const bool ties = compares(chooser->e);
    Tuple *tuples = pattern->tuples;
    int64_t poor = 0;
    for (int64_t i = 0; i <= pattern->period; i++) {
        const bool most_are_poor = poor > 20 + i / 2;
        const int tries = most_are_poor ? FEW_TRIES : TRIES;
        if (wide)
            chooser->range = ANY_SIZE;
        tuples[i] = choose_tuple(chooser, i == 0 ? HOPELESS_AFTER : tries, ties);
        poor += doubt(tuples[i].result) > SMALL_DOUBT;
        if (!isnan(tuples[i].result.error))
            continue;
        if (i == 0)
            return false;
        tuples[i] = tuples[random_below(&chooser->random, i)];
    }
    return true;
}

enum { WHOLE_TUPLES = 64, LARGEST_TERM = 9 };

/* Tuples whose result is exact, and a small whole number. Returns how many it has found. */
static int find_whole_tuples(Chooser *chooser, Tuple *found) {
    int count = 0;
    for (int attempt = 0; attempt < HOPELESS_AFTER && count < WHOLE_TUPLES; attempt++) {
        Tuple *tuple = &found[count];
        for (int v = 0; v < chooser->e->vector_count; v++) {
            const double small = (double)random_below(&chooser->random, 7) - 3;
            const int scale = 1 << random_below(&chooser->random, 1 + attempt % 4);
            tuple->inputs[v] = small * scale;
        }
        tuple->result = bounded_value(chooser->e, tuple->inputs, chooser->precision);
        const long double term = tuple->result.value;
        if (tuple->result.error == 0 && term == rintl(term) && fabsl(term) <= LARGEST_TERM)
            count++;
    }
    return count;
}

/* Terms that are small whole numbers, and whose sum stays small: by their signs if they have both,
 * or else by most being 0. So every partial sum is exact, in any order that a kernel would take. */
static bool choose_exact_tuples(Chooser *chooser, Pattern *pattern) {
    Tuple whole[WHOLE_TUPLES];
    const int count = find_whole_tuples(chooser, whole);
    if (!count)
        return false;
    const double growth = 0.25 / chooser->precision->epsilon / (double)pattern->n;
    long double sum = 0;
    for (int64_t i = 0; i <= pattern->period; i++) {
        const bool is_planted = i == pattern->period;
        const double largest_sum = LARGEST_TERM + growth * (double)i;
        const int first = (int)random_below(&chooser->random, count);
        const Tuple *chosen = NULL;
        for (int tried = 0; tried < count && !chosen; tried++) {
            const Tuple *tuple = &whole[(first + tried) % count];
            const long double term = tuple->result.value;
            const bool suits = is_planted ? term != 0 : fabsl(sum + term) <= largest_sum;
            if (suits)
                chosen = tuple;
        }
        if (!chosen)
            return false;
        pattern->tuples[i] = *chosen;
        sum += chosen->result.value;
    }
    return true;
}

/* The smallest term that can be found, and at both ends the largest, which then shows in any sum.
 */
static bool choose_contrast(Chooser *chooser, Pattern *pattern) {
    const double most = pow(chooser->precision->largest, 0.25), least = 1 / most;
    Tuple small = {.result = {INFINITY, NAN}}, large = {.result = {0, NAN}};
    for (int attempt = 0; attempt < HOPELESS_AFTER; attempt++) {
        Tuple tuple = draw_tuple(chooser, attempt % RANGES, false);
        double size = (double)fabsl(tuple.result.value), reach = size + tuple.result.error;
        if (reach > least && reach < (double)fabsl(small.result.value))
            small = tuple;
        if (size < most && doubt(tuple.result) < SMALL_DOUBT && size >= fabsl(large.result.value))
            large = tuple;
    }
    for (int64_t i = 0; i <= pattern->period; i++)
        pattern->tuples[i] = i < pattern->period ? small : large;
    pattern->first_too = pattern->n > 1;
    return !isnan(small.result.error + large.result.error);
}

static void plant_best(Pattern *pattern, Reduction reduction) {
    Tuple *planted = &pattern->tuples[pattern->period];
    for (Tuple *tuple = pattern->tuples; tuple < planted; tuple++) {
        const long double value = tuple->result.value, best = planted->result.value;
        const bool is_better = finds_least(reduction) ? value < best : value > best;
        if (is_better) {
            const Tuple worse = *planted;
            *planted = *tuple;
            *tuple = worse;
        }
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

/* How many elements have tuple `index`. */
static int64_t uses_of(const Pattern *pattern, int64_t index) {
    if (index == pattern->period)
        return pattern->first_too ? 2 : 1;
    int64_t uses = (pattern->n - index + pattern->period - 1) / pattern->period;
    if (pattern->planted % pattern->period == index)
        uses--;
    if (index == 0 && pattern->first_too)
        uses--;
    return uses;
}

/* It is the planted value, unless rounding lets another pass that. */
static Bounded extreme_of(const Pattern *pattern) {
    Bounded extreme = {pattern->tuples[pattern->period].result.value, 0};
    for (int64_t i = 0; i <= pattern->period; i++) {
        const Bounded result = pattern->tuples[i].result;
        const double behind = (double)fabsl(result.value - extreme.value);
        if (uses_of(pattern, i))
            extreme.error = fmax(extreme.error, result.error - behind);
    }
    return extreme;
}

/* Of the results, or of their squares. */
static Bounded sum_of(const Pattern *pattern, bool of_squares, bool has_exact,
                      const Precision *precision) {
    Bounded sum = {0};
    double magnitude = 0, planted_magnitude = 0;
    for (int64_t i = 0; i <= pattern->period; i++) {
        Bounded term = pattern->tuples[i].result;
        double size = (double)fabsl(term.value);
        if (of_squares) {
            term.value *= term.value;
            term.error = term.error * (2 * size + term.error) + precision->smallest;
            size *= size;
        }
        const int64_t uses = uses_of(pattern, i);
        sum.value += uses * term.value;
        sum.error += (double)uses * term.error;
        magnitude += (double)uses * size;
        if (i == pattern->period)
            planted_magnitude = (double)uses * (double)fabsl(term.value);
    }
    if (!pattern->whole_numbers) {
        const double roundings = roundings_in(pattern, has_exact, precision);
        sum.error += fmin(roundings * precision->epsilon, 0.25) * magnitude;
    }
    if (pattern->first_too) /* after the large term, a sum may lose each small one whole */
        sum.error += magnitude - planted_magnitude;
    if (!(magnitude < precision->largest / 4))
        sum.error = NAN;
    return sum;
}

static Bounded root_of(Bounded sum, const Precision *precision) {
    if (isnan(sum.error))
        return sum;
    const long double root = sqrtl(sum.value);
    const double below = (double)(root - sqrtl(fmaxl(sum.value - sum.error, 0)));
    const double above = (double)(sqrtl(sum.value + sum.error) - root);
    return (Bounded){root, fmax(below, above) + 64 * precision->epsilon * (double)root};
}

Bounded pattern_reduce(const Pattern *pattern, bool has_exact, Reduction reduction,
                       const Precision *precision) {
    if (finds_extreme(reduction))
        return extreme_of(pattern);
    if (reduction == REDUCE_NORM)
        return root_of(sum_of(pattern, true, has_exact, precision), precision);
    return sum_of(pattern, false, has_exact, precision);
}
