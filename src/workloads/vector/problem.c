/* The operands of one expression, and the check of its result. */
#include "workloads/vector/reference.h"
#include "workloads/vector/vector.h"

enum { PIECE = 1 << 15, DRAWN_ANEW_UP_TO = 256 };

typedef struct {
    Expression e;
    const Precision *precision;
    const char *offsets;
    Pattern *timed, *other, *wide, *exact; /* the last two may be NULL */

    Pattern *newest; /* of the kind KSWEEP_OTHER, with its seed */
    uint64_t newest_seed;
} Computation;

ksweep_vector vector_outline(const Expression *e, int64_t n, const char *strides) {
    ksweep_vector outline = {
        e->text,
        n,
        e->vector_count,
        e->scalar_count,
        .parsed = e,
        .out = {e->output, NULL, e->reduction ? 1 : slice_value(strides, e->output, 1)}};
    for (int v = 0; v < e->vector_count; v++)
        outline.vectors[v] =
            (ksweep_slice){e->vectors[v], NULL, slice_value(strides, e->vectors[v], 1)};
    for (int s = 0; s < e->scalar_count; s++)
        outline.scalars[s] =
            (ksweep_scalar){e->scalars[s], e->on_device[s] ? NAN : e->values[s], NULL};
    return outline;
}

static bool sum_fits(const Computation *computation, const Pattern *pattern) {
    const Reduction reduction = computation->e.reduction;
    return !reduction ||
           !isnan(pattern_reduce(pattern, false, reduction, computation->precision).error);
}

static Pattern *draw_pattern(const Computation *computation, int64_t n, uint64_t seed,
                             ksweep_data kind, GError **error) {
    Pattern *pattern = pattern_new(&computation->e, computation->precision, n, seed, kind, error);
    if (!pattern || sum_fits(computation, pattern))
        return pattern;
    g_free(pattern);
    error_set(error, ERROR_SKIPPED, "its sum may be beyond the range of %s",
              computation->precision->name);
    return NULL;
}

static bool make_patterns(ksweep_case *c, int64_t n, GError **error) {
    Computation *computation = c->state;
    const Reduction reduction = computation->e.reduction;
    if (!(computation->timed = draw_pattern(computation, n, c->seed, KSWEEP_TIMED, error)) ||
        !(computation->other = draw_pattern(computation, n, c->seed, KSWEEP_OTHER, error)))
        return false;
    computation->wide = draw_pattern(computation, n, c->seed, KSWEEP_WIDE, NULL);
    if (reduction && !finds_extreme(reduction))
        computation->exact = draw_pattern(computation, n, c->seed, KSWEEP_EXACT, NULL);
    c->more_data = (computation->wide ? KSWEEP_WIDE : 0) | (computation->exact ? KSWEEP_EXACT : 0);
    return true;
}

static const Pattern *pattern_of(const ksweep_case *c) {
    Computation *computation = c->state;
    const Pattern *other = computation->other;
    if (c->data == KSWEEP_TIMED)
        return computation->timed;
    if (c->data == KSWEEP_WIDE)
        return computation->wide;
    if (c->data != KSWEEP_OTHER)
        return computation->exact;
    if (computation->newest && computation->newest_seed == c->data_seed)
        return computation->newest;
    g_clear_pointer(&computation->newest, g_free);
    if (other->period <= DRAWN_ANEW_UP_TO)
        computation->newest = draw_pattern(computation, other->n, c->data_seed, KSWEEP_OTHER, NULL);
    if (!computation->newest)
        computation->newest = pattern_rotate(other, c->data_seed);
    computation->newest_seed = c->data_seed;
    return computation->newest;
}

static int64_t offset_of(const Computation *computation, const char *name) {
    return slice_value(computation->offsets, name, 0);
}

static ksweep_operand *declare_slice(ksweep_case *c, ksweep_role role, int64_t n,
                                     ksweep_slice *slice) {
    const Computation *computation = c->state;
    const double bytes = (double)computation->precision->bytes, cache_line = 64;
    c->cache_bytes += (double)n * fmin((double)slice->stride * bytes, cache_line);
    return ksweep_declare(c, &(ksweep_operand){slice->name, role, .field = (void *)&slice->data,
                                               .shape = {n}, .strides = {slice->stride},
                                               .offset = offset_of(computation, slice->name)});
}

static void declare_operands(ksweep_case *c, ksweep_vector *p) {
    const Computation *computation = c->state;
    const Expression *e = &computation->e;
    for (int v = 0; v < e->vector_count; v++) {
        if (v != e->updated)
            declare_slice(c, KSWEEP_INPUT, p->n, &p->vectors[v]);
        else
            declare_slice(c, KSWEEP_UPDATED, p->n, &p->vectors[v])->second_field =
                (void *)&p->out.data;
    }
    if (finds_index(e->reduction))
        ksweep_declare(
            c, &(ksweep_operand){e->output, KSWEEP_OUTPUT, KSWEEP_INT64, (void *)&p->index, {2}});
    else if (e->reduction)
        ksweep_declare(c, &(ksweep_operand){
                              e->output, KSWEEP_OUTPUT, KSWEEP_VALUE, (void *)&p->out.data, {1}});
    else if (e->updated < 0)
        declare_slice(c, KSWEEP_OUTPUT, p->n, &p->out);
    ksweep_name_integer(c, "n", p->n);
    for (int s = 0; s < e->scalar_count; s++) {
        ksweep_scalar *scalar = &p->scalars[s];
        if (e->on_device[s])
            ksweep_declare(
                c, &(ksweep_operand){
                       scalar->name, KSWEEP_INPUT, KSWEEP_VALUE, (void *)&scalar->on_device, {1}});
        else
            ksweep_name_number(c, scalar->name, scalar->value);
    }
}

static int count_operations(const Expression *e) {
    int operations = e->reduction ? 1 + (e->reduction == REDUCE_NORM) : 0;
    for (int i = 0; i < e->count; i++)
        operations += operators[e->nodes[i].op].operands > 0;
    return operations;
}

static json_t *read_options(ksweep_case *c) {
    static const char *const keys[] = {"scalars", "vectors", "device_scalars"};
    json_t *options = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        json_object_set_new(options, keys[i],
                            json_loads(ksweep_text(c, keys[i]), JSON_DECODE_ANY, NULL));
    return options;
}

void vector_describe(ksweep_case *c, ksweep_problem *problem) {
    Computation *computation = c->state = g_new0(Computation, 1);
    Expression *e = &computation->e;
    const int64_t n = ksweep_integer(c, "size");
    g_autoptr(json_t) options = read_options(c);
    GError *error = NULL;
    computation->precision = precision_of_case(c);
    computation->offsets = ksweep_text(c, "offset");
    if (!expression_parse(ksweep_text(c, "input"), options, e, &error)) {
        give_up_for(c, error);
        return;
    }
    for (int s = 0; s < e->scalar_count; s++)
        e->values[s] = precision_round(computation->precision, e->values[s]);
    problem->vector = vector_outline(e, n, ksweep_text(c, "stride"));
    declare_operands(c, &problem->vector);
    ksweep_report(c, "elements", (double)n);
    c->flops = (double)count_operations(e) * (double)n;
    c->bytes = (double)vector_traffic(e) * (double)n * (double)computation->precision->bytes;
    if (!make_patterns(c, n, &error))
        give_up_for(c, error);
}

void vector_release(ksweep_case *c) {
    Computation *computation = c->state;
    g_free(computation->timed);
    g_free(computation->other);
    g_free(computation->wide);
    g_free(computation->exact);
    g_free(computation->newest);
    g_free(computation);
}

static void fill_slice(const ksweep_case *c, const ksweep_slice *slice, int vector, char *start) {
    const Computation *computation = c->state;
    const Precision *precision = computation->precision;
    const Pattern *pattern = pattern_of(c);
    const int64_t stride = slice->stride, step = stride * (int64_t)precision->bytes;
    char *first = slice->data;
    memset(start, 0xff, first + pattern->period * step - start);
    for (int64_t i = 0; i < pattern->period; i++)
        precision_set(precision, first, i * stride, pattern->tuples[i].inputs[vector]);
#pragma omp parallel for if (pattern->n > PIECE)
    for (int64_t i = pattern->period; i < pattern->n; i += pattern->period)
        memcpy(first + i * step, first, MIN(pattern->period, pattern->n - i) * step);
    precision_set(precision, first, 0, pattern_at(pattern, 0)->inputs[vector]);
    precision_set(precision, first, pattern->planted * stride,
                  pattern_at(pattern, pattern->planted)->inputs[vector]);
}

void vector_fill(ksweep_case *c, const ksweep_problem *problem, const char *operand, void *values) {
    const Computation *computation = c->state;
    const Expression *e = &computation->e;
    for (int v = 0; v < e->vector_count; v++)
        if (same(operand, e->vectors[v]))
            fill_slice(c, &problem->vector.vectors[v], v, values);
    for (int s = 0; s < e->scalar_count; s++)
        if (same(operand, e->scalars[s]))
            precision_set(computation->precision, values, 0, e->values[s]);
}

static inline double fraction_of(double got, Bounded expected) {
    return error_fraction((double)(got - expected.value), expected.error);
}

static void blame(ksweep_case *c, int64_t index, const char *name, double got, Bounded expected) {
    const Computation *computation = c->state;
    wrong_element(c, computation->e.output, index, got, (double)expected.value,
                  "%s is %.17g%s, not %.17g within %.2g", name, isnan(got) ? NAN : got,
                  isnan(got) ? " (never written?)" : "", (double)expected.value, expected.error);
}

/* The one of the two that the kernel did not write is all ones. */
static int64_t index_in(const int64_t *result) {
    return result[0] >= 0 || result[1] < 0 ? result[0] : result[1] - 1;
}

static void check_reduction(ksweep_case *c, const ksweep_vector *p) {
    const Computation *computation = c->state;
    const Expression *e = &computation->e;
    const Pattern *pattern = pattern_of(c);
    g_assert(pattern); /* the case has only the kinds of data that it has asked for */
    Bounded expected =
        pattern_reduce(pattern, computation->exact != NULL, e->reduction, computation->precision);
    const bool claims_inexactness = c->allowed_error > 0;
    if (pattern->whole_numbers && claims_inexactness)
        return;
    expected.error += c->allowed_error * (double)fabsl(expected.value);
    if (!finds_index(e->reduction)) {
        const double got = precision_get(computation->precision, p->out.data, 0);
        const double error = fraction_of(got, expected);
        if (error > 1)
            blame(c, 0, e->output, got, expected);
        c->error = error;
        return;
    }
    const int64_t index = index_in(p->index);
    Bounded found = {NAN, 0};
    if (index >= 0 && index < pattern->n)
        found = pattern_at(pattern, index)->result;
    c->error = error_fraction((double)(found.value - expected.value), expected.error + found.error);
    if (c->error > 1)
        ksweep_wrong(c, e->output, 0, "%s is %ld, not %ld", e->output, index, pattern->planted);
}

static bool is_untouched(const uint8_t *bytes, size_t count) {
    return !count || (*bytes == 0xff && memcmp(bytes, bytes + 1, count - 1) == 0);
}

static double largest_result(const Pattern *pattern) {
    double largest = 0;
    for (int64_t i = 0; i <= pattern->period; i++)
        largest = fmax(largest, (double)fabsl(pattern->tuples[i].result.value));
    return largest;
}

static inline Bounded expected_at(const Pattern *pattern, int64_t element, double allowed) {
    Bounded expected = pattern_at(pattern, element)->result;
    expected.error += allowed;
    return expected;
}

static void check_elements(ksweep_case *c, const ksweep_vector *p) {
    const Computation *computation = c->state;
    const Precision *precision = computation->precision;
    const Pattern *pattern = pattern_of(c);
    const int64_t stride = p->out.stride, bytes = (int64_t)precision->bytes,
                  period = pattern->period;
    const int64_t before_first = offset_of(computation, p->out.name) * bytes;
    const double allowed = c->allowed_error > 0 ? c->allowed_error * largest_result(pattern) : 0;
    const uint8_t *out = p->out.data;
    bool intact = is_untouched(out - before_first, before_first);
    int64_t first = INT64_MAX, wrong = 0;
    double worst = 0;
#pragma omp parallel reduction(min : first) reduction(+ : wrong) reduction(max : worst) reduction(& : intact) if (pattern->n > PIECE)
    {
        const uint8_t *passed = NULL; /* a whole period; the same again needs no second look */
#pragma omp for
        for (int64_t start = 0; start < pattern->n; start += period) {
            const int64_t end = MIN(start + period, pattern->n), before = wrong;
            const bool usual =
                end - start == period && (pattern->planted < start || pattern->planted >= end);
            if (usual && passed &&
                memcmp(passed, out + start * stride * bytes, period * stride * bytes) == 0)
                continue;
            for (int64_t i = start; i < end; i++) {
                double own = fraction_of(precision_get(precision, out, i * stride),
                                         expected_at(pattern, i, allowed));
                intact &= is_untouched(out + (i * stride + 1) * bytes, (stride - 1) * bytes);
                worst = fmax(worst, own);
                if (own > 1) {
                    wrong++;
                    first = MIN(first, i);
                }
            }
            if (usual && wrong == before)
                passed = out + start * stride * bytes;
        }
    }
    if (wrong) {
        g_autofree char *name = g_strdup_printf("%ld of %ld elements are wrong: %s[%ld]", wrong,
                                                pattern->n, p->out.name, first);
        blame(c, first, name, precision_get(precision, out, first * stride),
              expected_at(pattern, first, allowed));
    } else if (!intact)
        ksweep_wrong(c, p->out.name, -1, "it changed an element of %s outside the slice",
                     p->out.name);
    c->error = worst;
}

void vector_check(ksweep_case *c, const ksweep_problem *problem) {
    if (problem->vector.parsed->reduction)
        check_reduction(c, &problem->vector);
    else
        check_elements(c, &problem->vector);
}

void vector_save(ksweep_case *c, const ksweep_problem *problem) {
    const ksweep_vector *p = &problem->vector;
    const Precision *precision = precision_of_case(c);
    const int64_t count = p->parsed->reduction ? 1 : p->n;
    if (finds_index(p->parsed->reduction)) {
        ksweep_print(c, "%ld\n", index_in(p->index));
        return;
    }
    for (int64_t i = 0; i < count; i++)
        ksweep_print(c, "%.17g\n", precision_get(precision, p->out.data, i * p->out.stride));
}
