/* The operands of one expression, and the check of its result. */
#include "workloads/vector/reference.h"
#include "workloads/vector/vector.h"

#include <math.h>

enum { PIECE = 1 << 15 };

/* The operands are the vectors, the output unless it is one of them, and the device's scalars. */
typedef struct {
    Expression e;
    ksweep_vector outline;
    const Precision *precision;
    int output;
    int64_t offsets[KSWEEP_MOST_VECTORS + 1], strides[KSWEEP_MOST_VECTORS + 1];
    Pattern *patterns[DATASETS];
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

static bool make_patterns(Computation *c, const Request *request, Problem *problem,
                          GError **error) {
    for (Dataset dataset = 0; dataset < DATA_EXACT; dataset++) {
        if (!(c->patterns[dataset] =
                  pattern_new(&c->e, c->precision, request->size, request->seed, dataset, error)))
            return false;
        if (c->e.reduction &&
            isnan(pattern_reduce(c->patterns[dataset], NULL, c->e.reduction, c->precision).error))
            return fail_as(error, ERROR_SKIPPED, "its sum may be beyond the range of %s",
                           c->precision->name);
    }
    if (c->e.reduction && !finds_extreme(c->e.reduction))
        c->patterns[DATA_EXACT] =
            pattern_new(&c->e, c->precision, request->size, request->seed, DATA_EXACT, NULL);
    problem->needs_exact = c->patterns[DATA_EXACT] != NULL;
    return true;
}

bool vector_pose(void *input, const Request *request, Problem *problem, GError **error) {
    Computation *c = g_new0(Computation, 1);
    const Expression *e = &c->e;
    const int64_t n = request->size;
    *problem = (Problem){.state = c};
    if (!expression_parse(input, request->options, &c->e, error))
        return false;
    c->precision = request->precision;
    c->outline = vector_outline(e, n, member_text(request->axes, "stride"));
    c->output = e->updated >= 0 ? e->updated : e->vector_count;
    int count = MAX(e->vector_count, c->output + 1),
        operations = e->reduction ? 1 + (e->reduction == REDUCE_NORM) : 0;
    for (int i = 0; i < count; i++) {
        const ksweep_slice *slice = i == c->output ? &c->outline.out : &c->outline.vectors[i];
        bool single = i == c->output && e->reduction;
        c->strides[i] = slice->stride;
        problem->footprint +=
            single ? 0 : (double)n * fmin((double)slice->stride * (double)c->precision->bytes, 64);
        c->offsets[i] =
            single ? 0 : slice_value(member_text(request->axes, "offset"), slice->name, 0);
        problem->operands[i] = (Operand){
            slice->name,
            i != c->output    ? OPERAND_INPUT
            : e->updated >= 0 ? OPERAND_UPDATED
                              : OPERAND_OUTPUT,
            single ? (finds_index(e->reduction) ? 2 * sizeof(int64_t) : c->precision->bytes)
                   : (c->offsets[i] + n * slice->stride) * c->precision->bytes};
    }
    problem->operands[count] = (Operand){e->scalar_count ? "the scalars" : NULL, OPERAND_INPUT,
                                         e->scalar_count * c->precision->bytes};
    for (int i = 0; i < e->count; i++)
        operations += operators[e->nodes[i].op].operands > 0;
    problem->flops = operations ? (double)operations * (double)n : NAN;
    problem->bytes = (double)vector_traffic(e) * (double)n * (double)c->precision->bytes;
    return make_patterns(c, request, problem, error);
}

void vector_discard(Problem *problem) {
    Computation *c = problem->state;
    for (Dataset dataset = 0; dataset < DATASETS; dataset++)
        g_free(c->patterns[dataset]);
    g_free(c);
}

void vector_fill(Problem *problem, Dataset dataset, int operand) {
    const Computation *c = problem->state;
    const Pattern *pattern = c->patterns[dataset];
    const size_t bytes = c->precision->bytes;
    char *host = problem->operands[operand].host;
    if (operand >= c->e.vector_count) {
        for (int s = 0; s < c->e.scalar_count; s++)
            precision_set(c->precision, host, s, c->e.values[s]);
        return;
    }
    const int64_t stride = c->strides[operand];
    char *first =
        (char *)memset(host, 0xff, c->offsets[operand] * bytes) + c->offsets[operand] * bytes;
    memset(first, 0xff, pattern->period * stride * bytes);
    for (int64_t i = 0; i < pattern->period; i++)
        precision_set(c->precision, first, i * stride, pattern->tuples[i].inputs[operand]);
#pragma omp parallel for if (pattern->n > PIECE)
    for (int64_t i = pattern->period; i < pattern->n; i += pattern->period)
        memcpy(first + i * stride * bytes, first,
               MIN(pattern->period, pattern->n - i) * stride * bytes);
    precision_set(c->precision, first, 0, pattern_at(pattern, 0)->inputs[operand]);
    precision_set(c->precision, first, pattern->planted * stride,
                  pattern_at(pattern, pattern->planted)->inputs[operand]);
}

void vector_arguments(const Problem *problem, void *arguments) {
    const Computation *c = problem->state;
    ksweep_vector *p = memcpy(arguments, &c->outline, sizeof *p);
    const int count = MAX(c->e.vector_count, c->output + 1);
    for (int i = 0; i < count; i++) {
        void *data = (char *)problem->operands[i].device + c->offsets[i] * c->precision->bytes;
        if (i < c->e.vector_count)
            p->vectors[i].data = data;
        if (i == c->output && finds_index(c->e.reduction))
            p->index = data;
        else if (i == c->output)
            p->out.data = data;
    }
    for (int s = 0; s < c->e.scalar_count; s++)
        if (c->e.on_device[s])
            p->scalars[s].on_device =
                (char *)problem->operands[count].device + s * c->precision->bytes;
}

static inline double fraction_of(double got, Bounded expected) {
    return error_fraction((double)(got - expected.value), expected.error);
}

static bool fail_with(const char *name, double got, Bounded expected, GError **error) {
    return fail_as(error, ERROR_WRONG, "%s is %.17g%s, not %.17g within %.2g", name,
                   isnan(got) ? NAN : got, isnan(got) ? " (never written?)" : "",
                   (double)expected.value, expected.error);
}

/* The one of the two that the kernel did not write is all ones. */
static int64_t index_in(const int64_t *result) {
    return result[0] >= 0 || result[1] < 0 ? result[0] : result[1] - 1;
}

static bool check_reduction(const Computation *c, const void *result, Dataset dataset,
                            double *fraction, GError **error) {
    const Pattern *pattern = c->patterns[dataset];
    Bounded expected =
        pattern_reduce(pattern, c->patterns[DATA_EXACT], c->e.reduction, c->precision);
    if (!finds_index(c->e.reduction)) {
        double got = precision_get(c->precision, result, 0);
        return (*fraction = fraction_of(got, expected)) <= 1 ||
               fail_with(c->e.output, got, expected, error);
    }
    int64_t index = index_in(result);
    Bounded found =
        index >= 0 && index < pattern->n ? pattern_at(pattern, index)->result : (Bounded){NAN, 0};
    expected.error += found.error;
    return (*fraction = found.value == expected.value
                            ? 0
                            : fraction_of(0, (Bounded){found.value - expected.value,
                                                       expected.error})) <= 1 ||
           fail_as(error, ERROR_WRONG, "%s is %ld, not %ld", c->e.output, index, pattern->planted);
}

static bool is_untouched(const uint8_t *bytes, size_t count) {
    return !count || (*bytes == 0xff && memcmp(bytes, bytes + 1, count - 1) == 0);
}

bool vector_check(Problem *problem, Dataset dataset, double *fraction, GError **error) {
    const Computation *c = problem->state;
    const Pattern *pattern = c->patterns[dataset];
    const uint8_t *host = problem->operands[c->output].host;
    if (c->e.reduction)
        return check_reduction(c, host, dataset, fraction, error);
    const int64_t stride = c->strides[c->output], bytes = (int64_t)c->precision->bytes,
                  period = pattern->period;
    const uint8_t *out = host + c->offsets[c->output] * bytes;
    bool intact = is_untouched(host, out - host);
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
                double own = fraction_of(precision_get(c->precision, out, i * stride),
                                         pattern_at(pattern, i)->result);
                intact &= is_untouched(out + (i * stride + 1) * bytes, (stride - 1) * bytes);
                worst = fmax(worst, own);
                wrong += own > 1;
                first = own > 1 ? MIN(first, i) : first;
            }
            passed = usual && wrong == before ? out + start * stride * bytes : passed;
        }
    }
    *fraction = worst;
    if (!wrong)
        return intact || fail_as(error, ERROR_WRONG,
                                 "it changed an element of %s outside the slice", c->e.output);
    g_autofree char *name = g_strdup_printf("%ld of %ld elements are wrong: %s[%ld]", wrong,
                                            pattern->n, c->e.output, first);
    return fail_with(name, precision_get(c->precision, out, first * stride),
                     pattern_at(pattern, first)->result, error);
}

void vector_save(const Problem *problem, GString *text) {
    const Computation *c = problem->state;
    const void *host = problem->operands[c->output].host;
    if (finds_index(c->e.reduction))
        g_string_append_printf(text, "%ld\n", index_in(host));
    for (int64_t i = 0; i < (c->e.reduction ? !finds_index(c->e.reduction) : c->outline.n); i++)
        g_string_append_printf(
            text, "%.17g\n",
            precision_get(c->precision, host, c->offsets[c->output] + i * c->strides[c->output]));
}
