#include "workloads/problem/expectation.h"

#include "base/resources.h"
#include "workloads/problem/view.h"

#include <float.h>
#include <math.h>

enum { UNWRITTEN = 0xff };

void expectation_free(Expectation *expectation) {
    for (guint i = 0; i < expectation->count; i++) {
        pages_free(expectation->outputs[i].values);
        pages_free(expectation->outputs[i].spread);
        pages_free(expectation->outputs[i].cancelled);
    }
    g_free(expectation->outputs);
    g_free(expectation);
}

static double view_get(const Problem *problem, guint operand, size_t index) {
    return element_get(view_element(problem_operand(problem, operand)),
                       problem->view->arrays[operand], index);
}

/* On the view's inputs as they are. */
static void run_reference(Problem *problem, int unwritten) {
    for (guint i = 0; i < problem->operands->len; i++) {
        const Operand *operand = problem_operand(problem, i);
        if (operand->declared.role == KSWEEP_OUTPUT)
            memset(problem->view->arrays[i], unwritten,
                   operand->count * element_bytes(view_element(operand).type, NULL));
    }
    problem->request.plugin->reference(&problem->c, problem->view->fields);
    view_check_guards(problem);
}

/* The typical value is a geometric mean, since a few huge ones must not hide errors in the rest. */
static void keep_output(Problem *problem, guint index, Expected *expected) {
    const size_t count = problem_operand(problem, index)->count;
    double exponents = 0, nonzero = 0, largest = 0;
    size_t first_nan = SIZE_MAX;
#pragma omp parallel for reduction(+ : exponents, nonzero) reduction(max : largest) reduction(min : first_nan) if (count > PARALLEL_ELEMENTS)
    for (size_t i = 0; i < count; i++) {
        double value = expected->values[i] = view_get(problem, index, i);
        if (isnan(value))
            first_nan = MIN(first_nan, i);
        if (isfinite(value) && value != 0) {
            exponents += ilogb(value) + 0.5;
            nonzero++;
            largest = MAX(largest, fabs(value));
        }
    }
    expected->typical = nonzero > 0 ? exp2(exponents / nonzero) : 0;
    expected->largest = largest;
    if (first_nan != SIZE_MAX)
        problem_contradict(problem,
                           "leaves NaN in %s[%zu]: it does not write it, adds to it, or needs "
                           "inputs with a range from `low` to `high`",
                           problem_operand(problem, index)->declared.name, first_nan);
}

/* No integer marks an element as unwritten, so a second run starts from other values. */
static void check_integers_are_written(Problem *problem, void *const *host) {
    bool has_run = false;
    for (guint i = 0; i < problem->operands->len; i++) {
        const Operand *operand = problem_operand(problem, i);
        if (operand->declared.role != KSWEEP_OUTPUT || operand_precision(problem, operand))
            continue;
        if (!has_run) {
            view_take_inputs(problem, host);
            run_reference(problem, 0);
            has_run = true;
        }
        for (size_t at = 0; at < operand->count && !problem->error; at++)
            if (view_get(problem, i, at) != problem->expectation->outputs[i].values[at])
                problem_contradict(problem, "does not write %s[%zu], or adds to what it held",
                                   operand->declared.name, at);
    }
}

static double input_elements(const Problem *problem) {
    double count = 0;
    FOR_EACH(const Operand, operand, problem->operands)
        if (operand->declared.role != KSWEEP_OUTPUT)
            count += (double)operand->count;
    return count;
}

/* At least 1. */
static double output_elements(const Problem *problem) {
    double count = 0;
    FOR_EACH(const Operand, operand, problem->operands)
        if (operand_is_written(operand))
            count += (double)operand->count;
    return fmax(1, count);
}

void expectation_make(Problem *problem, DataSet data, void *const *host) {
    if (problem->expectation && problem->expectation->seed == data.seed)
        return;
    g_clear_pointer(&problem->expectation, expectation_free);
    Expectation *expectation = problem->expectation = g_new(Expectation, 1);
    *expectation = (Expectation){.seed = data.seed,
                                 .count = problem->operands->len,
                                 .outputs = g_new0(Expected, problem->operands->len),
                                 .terms = fmax(1, problem->c.flops / output_elements(problem))};
    view_take_inputs(problem, host);
    run_reference(problem, UNWRITTEN);
    for (guint i = 0; i < expectation->count && !problem->error; i++) {
        if (!operand_is_written(problem_operand(problem, i)))
            continue;
        Expected *expected = &expectation->outputs[i];
        expected->values =
            pages_allocate(problem_operand(problem, i)->count * sizeof(double), &problem->error);
        if (expected->values)
            keep_output(problem, i, expected);
    }
    if (!problem->error && data.kind == KSWEEP_TIMED)
        check_integers_are_written(problem, host);
    if (problem->error)
        g_clear_pointer(&problem->expectation, expectation_free);
}

/* Toward zero, which keeps it inside most ranges. */
static void shrink(const Problem *problem, guint operand, size_t index, double fraction) {
    element_set(view_element(problem_operand(problem, operand)), problem->view->arrays[operand],
                index, view_get(problem, operand, index) * (1 - fraction));
}

static const Precision *perturbable(const Problem *problem, guint index) {
    const Operand *operand = problem_operand(problem, index);
    bool is_input = operand->declared.role != KSWEEP_OUTPUT && operand->count > 0;
    return is_input ? operand_precision(problem, operand) : NULL;
}

/* The outputs that one input reaches, times the inputs, are all the terms that there are. */
static void count_terms(Problem *problem, void *const *host) {
    Expectation *expectation = problem->expectation;
    double inputs = 0, changed = 0, reached = 0;
    view_take_inputs(problem, host);
    for (guint i = 0; i < expectation->count; i++)
        if (perturbable(problem, i)) {
            shrink(problem, i, problem_operand(problem, i)->count / 2, 0x1p-4);
            inputs += (double)problem_operand(problem, i)->count;
            changed++;
        }
    run_reference(problem, UNWRITTEN);
    for (guint i = 0; i < expectation->count; i++) {
        const double *values = expectation->outputs[i].values;
        for (size_t at = 0; values && at < problem_operand(problem, i)->count; at++)
            reached += view_get(problem, i, at) != values[at];
    }
    const double terms = reached * inputs / fmax(changed, 1) / output_elements(problem);
    expectation->terms = fmax(expectation->terms, fmin(terms, input_elements(problem)));
}

/* Only where the result could have been drawn as well, so that the reference must take it: within
 * an operand's range, and where no `fill` or source gives the inputs a structure. Returns whether
 * it has changed any. */
static bool drop_signs(const Problem *problem) {
    bool any = false;
    if (problem->request.plugin->fill)
        return false;
    for (guint i = 0; i < problem->operands->len; i++) {
        const Operand *operand = problem_operand(problem, i);
        if (!perturbable(problem, i) || operand->declared.source)
            continue;
        const double high = operand_has_range(operand) ? operand->declared.high : INFINITY;
        for (size_t at = 0; at < operand->count; at++) {
            const double value = view_get(problem, i, at);
            if (value < 0 && -value < high) {
                element_set(view_element(operand), problem->view->arrays[i], at, -value);
                any = true;
            }
        }
    }
    return any;
}

/* Of the magnitudes that are finite and not 0, to within a factor of two. */
static double upper_quartile(const double *values, size_t count) {
    enum { LEAST_EXPONENT = DBL_MIN_EXP - DBL_MANT_DIG, EXPONENTS = DBL_MAX_EXP - LEAST_EXPONENT };
    size_t by_exponent[EXPONENTS] = {0}, all = 0, above = 0;
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i]) && values[i] != 0) {
            by_exponent[ilogb(values[i]) - LEAST_EXPONENT]++;
            all++;
        }
    for (int bin = EXPONENTS - 1; bin >= 0; bin--) {
        above += by_exponent[bin];
        if (4 * above > all)
            return exp2(bin + LEAST_EXPONENT + 0.5);
    }
    return 0;
}

/* Without signs a result may also explode, as exp does, and that must not hide errors. So a term
 * counts only up to a multiple of the output's ordinary large values. */
static void keep_cancelled(Problem *problem, guint index, Expected *expected) {
    const double most_quartiles = 32;
    const size_t count = problem_operand(problem, index)->count;
    if (problem->error)
        return;
    expected->cancelled = pages_allocate(count * sizeof(double), &problem->error);
    const double most = most_quartiles * upper_quartile(expected->values, count);
    for (size_t i = 0; expected->cancelled && i < count; i++) {
        const double unsigned_result = fabs(view_get(problem, index, i));
        if (!isnan(unsigned_result))
            expected->cancelled[i] = fmin(unsigned_result, most);
    }
}

/* Terms may cancel where no input reaches them, as in 1 + erf(x) for a negative x. Moving the
 * inputs does not show that. On the inputs' magnitudes they add up instead, which shows their size.
 */
static void find_cancelled_terms(Problem *problem, void *const *host) {
    Expectation *expectation = problem->expectation;
    view_take_inputs(problem, host);
    if (!drop_signs(problem))
        return;
    run_reference(problem, UNWRITTEN);
    for (guint i = 0; i < expectation->count; i++)
        if (expectation->outputs[i].values)
            keep_cancelled(problem, i, &expectation->outputs[i]);
}

static void perturb_inputs(Problem *problem, uint64_t seed) {
    for (guint i = 0; i < problem->operands->len; i++) {
        const Precision *precision = perturbable(problem, i);
        const size_t count = precision ? problem_operand(problem, i)->count : 0;
#pragma omp parallel for if (count > PARALLEL_ELEMENTS)
        for (size_t at = 0; at < count; at++) {
            double share = (double)(random_at(random_at(seed, i), at) >> 40) * 0x1p-24;
            shrink(problem, i, at, 2 * precision->epsilon * share);
        }
    }
}

static void widen_spread(Problem *problem, guint index, Expected *expected) {
    const size_t count = problem_operand(problem, index)->count;
    if (!expected->spread && !problem->error)
        expected->spread = pages_allocate(count * sizeof(double), &problem->error);
    if (!expected->spread)
        return;
#pragma omp parallel for if (count > PARALLEL_ELEMENTS)
    for (size_t i = 0; i < count; i++) {
        double moved = fabs(view_get(problem, index, i) - expected->values[i]);
        if (isfinite(moved))
            expected->spread[i] = MAX(expected->spread[i], moved);
    }
}

void expectation_refine(Problem *problem, void *const *host) {
    Expectation *expectation = problem->expectation;
    if (!expectation->perturbed_runs) {
        count_terms(problem, host);
        find_cancelled_terms(problem, host);
    }
    view_take_inputs(problem, host);
    perturb_inputs(problem, random_at(expectation->seed, expectation->perturbed_runs++));
    run_reference(problem, UNWRITTEN);
    for (guint i = 0; i < expectation->count; i++)
        if (expectation->outputs[i].values)
            widen_spread(problem, i, &expectation->outputs[i]);
    view_take_inputs(problem, host);
}
