/* Compares outputs with the reference's, within a tolerance that nobody has to choose.
 *
 * An element may be off by some roundings of itself and of its output's typical value. How many
 * grows with the square root of the terms that it sums. That first bound passes most right kernels.
 *
 * Where it does not, the reference is asked more. One run with one input changed shows how many
 * terms an output really has. Runs with every input moved by a rounding show how far that alone
 * moves each element, as it does where terms cancel. The bound then grows by as much. */
#include "workloads/problem/reference.h"

#include "base/resources.h"
#include "workloads/problem/view.h"

#include <float.h>
#include <math.h>

enum { MOST_PERTURBED_RUNS = 12, UNWRITTEN = 0xff };
static const double ROUNDINGS_A_STEP = 4, HOPELESS_ERROR = 1000;

/* Of one output. */
typedef struct {
    double *values;
    double *spread; /* the most that perturbed inputs have moved each; NULL until that is needed */
    double typical, largest;
} Expected;

struct Expectation {
    uint64_t seed;
    guint count;
    Expected *outputs; /* by operand */
    double terms;      /* that an element sums */
    int perturbed_runs;
};

void expectation_free(Expectation *expectation) {
    for (guint i = 0; i < expectation->count; i++) {
        pages_free(expectation->outputs[i].values);
        pages_free(expectation->outputs[i].spread);
    }
    g_free(expectation->outputs);
    g_free(expectation);
}

static const Operand *operand_at(const Problem *problem, guint index) {
    return problem->operands->pdata[index];
}

static double view_get(const Problem *problem, guint operand, size_t index) {
    return element_get(view_element(operand_at(problem, operand)), problem->view->arrays[operand],
                       index);
}

/* On the view's inputs as they are. */
static void run_reference(Problem *problem, int unwritten) {
    for (guint i = 0; i < problem->operands->len; i++) {
        const Operand *operand = operand_at(problem, i);
        if (operand->declared.role == KSWEEP_OUTPUT)
            memset(problem->view->arrays[i], unwritten,
                   operand->count * element_bytes(view_element(operand).type, NULL));
    }
    problem->request.plugin->reference(&problem->c, problem->view->fields);
    view_check_guards(problem);
}

/* The typical value is a geometric mean, since a few huge ones must not hide errors in the rest. */
static void keep_output(Problem *problem, guint index, Expected *expected) {
    const size_t count = operand_at(problem, index)->count;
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
                           operand_at(problem, index)->declared.name, first_nan);
}

/* No integer marks an element as unwritten, so a second run starts from other values. */
static void check_integers_are_written(Problem *problem, void *const *host) {
    bool has_run = false;
    for (guint i = 0; i < problem->operands->len; i++) {
        const Operand *operand = operand_at(problem, i);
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

static double count_elements(const Problem *problem, bool written) {
    double count = 0;
    FOR_EACH(const Operand, operand, problem->operands)
        if (written ? operand_is_written(operand) : operand->declared.role != KSWEEP_OUTPUT)
            count += (double)operand->count;
    return count;
}

static void expect_outputs(Problem *problem, DataSet data, void *const *host) {
    if (problem->expectation && problem->expectation->seed == data.seed)
        return;
    g_clear_pointer(&problem->expectation, expectation_free);
    Expectation *expectation = problem->expectation = g_new(Expectation, 1);
    *expectation =
        (Expectation){data.seed, problem->operands->len, g_new0(Expected, problem->operands->len),
                      fmax(1, problem->c.flops / fmax(1, count_elements(problem, true)))};
    view_take_inputs(problem, host);
    run_reference(problem, UNWRITTEN);
    for (guint i = 0; i < expectation->count && !problem->error; i++) {
        if (!operand_is_written(operand_at(problem, i)))
            continue;
        Expected *expected = &expectation->outputs[i];
        expected->values =
            pages_allocate(operand_at(problem, i)->count * sizeof(double), &problem->error);
        if (expected->values)
            keep_output(problem, i, expected);
    }
    if (!problem->error && data.kind == KSWEEP_TIMED)
        check_integers_are_written(problem, host);
    if (problem->error)
        g_clear_pointer(&problem->expectation, expectation_free);
}

/* The first output that comes within a factor of `margin` of its precision's range, or NULL. */
static const Operand *output_beyond_range(const Problem *problem, double margin) {
    for (guint i = 0; i < problem->operands->len; i++) {
        const Operand *operand = operand_at(problem, i);
        const Precision *precision = operand_precision(problem, operand);
        if (precision && problem->expectation->outputs[i].largest > precision->largest / margin)
            return operand;
    }
    return NULL;
}

bool reference_can_take(Problem *problem, DataSet data, void *const *host) {
    const double margin = 16;
    problem_enter(problem, "reference");
    expect_outputs(problem, data, host);
    return problem_leave(problem, NULL) && !output_beyond_range(problem, margin);
}

/* How many roundings in its own precision an element of an output may have had. */
static double roundings_of(const Problem *problem, const Precision *precision) {
    double of_sums = precision->tensor ? FLT_EPSILON : precision->epsilon;
    double sum_roundings = sqrt(problem->expectation->terms) * of_sums / precision->epsilon;
    return ROUNDINGS_A_STEP * (1 + sum_roundings);
}

/* An element's bound is relative * its magnitude + absolute + of_spread * its spread. */
typedef struct {
    double relative, absolute, of_spread;
} Bound;

static Bound bound_of(const Problem *problem, guint index) {
    const Operand *operand = operand_at(problem, index);
    const Expected *expected = &problem->expectation->outputs[index];
    const Precision *precision = operand_precision(problem, operand);
    Bound bound = {.relative = operand->declared.tolerance, .of_spread = 1};
    if (bound.relative > 0)
        bound.of_spread = 0;
    else if (precision) {
        bound.of_spread = roundings_of(problem, precision);
        bound.relative = bound.of_spread * precision->epsilon;
    }
    bound.absolute =
        bound.relative * expected->typical + problem->c.allowed_error * expected->largest;
    /* A kernel may flush subnormal numbers to zero, but for f16, where they are common. */
    if (precision)
        bound.absolute +=
            precision->smallest * (precision->largest < FLT_MAX / 2 ? precision->epsilon : 1);
    return bound;
}

static double bound_at(Bound bound, const Expected *expected, size_t index) {
    double spread = expected->spread ? expected->spread[index] : 0;
    return bound.relative * fabs(expected->values[index]) + bound.absolute +
           bound.of_spread * spread;
}

typedef struct {
    double worst;
    size_t wrong, first; /* the first that is wrong */
    bool refuses_zeros;
} Comparison;

static Comparison compare_output(const Problem *problem, guint index, const void *output) {
    const Operand *operand = operand_at(problem, index);
    const Expected *expected = &problem->expectation->outputs[index];
    const Element element = operand_element(problem, operand);
    const Bound bound = bound_of(problem, index);
    double worst = 0;
    size_t wrong = 0, beyond_zero = 0, first = SIZE_MAX;
#pragma omp parallel for reduction(max : worst) reduction(+ : wrong, beyond_zero) reduction(min : first) if (operand->count > PARALLEL_ELEMENTS)
    for (size_t i = 0; i < operand->count; i++) {
        double most = bound_at(bound, expected, i);
        double error = error_between(element_get(element, output, i), expected->values[i], most);
        beyond_zero += fabs(expected->values[i]) > most;
        worst = MAX(worst, error);
        if (error > 1) {
            wrong++;
            first = MIN(first, i);
        }
    }
    return (Comparison){worst, wrong, first, beyond_zero > 0};
}

/* Toward zero, which keeps it inside most ranges. */
static void shrink(const Problem *problem, guint operand, size_t index, double fraction) {
    element_set(view_element(operand_at(problem, operand)), problem->view->arrays[operand], index,
                view_get(problem, operand, index) * (1 - fraction));
}

static const Precision *perturbable(const Problem *problem, guint index) {
    const Operand *operand = operand_at(problem, index);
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
            shrink(problem, i, operand_at(problem, i)->count / 2, 0x1p-4);
            inputs += (double)operand_at(problem, i)->count;
            changed++;
        }
    run_reference(problem, UNWRITTEN);
    for (guint i = 0; i < expectation->count; i++)
        for (size_t at = 0; expectation->outputs[i].values && at < operand_at(problem, i)->count;
             at++)
            reached += view_get(problem, i, at) != expectation->outputs[i].values[at];
    double terms = reached * inputs / fmax(changed, 1) / fmax(1, count_elements(problem, true));
    expectation->terms = fmax(expectation->terms, fmin(terms, count_elements(problem, false)));
}

static void perturb_inputs(Problem *problem, uint64_t seed) {
    for (guint i = 0; i < problem->operands->len; i++) {
        const Precision *precision = perturbable(problem, i);
        const size_t count = precision ? operand_at(problem, i)->count : 0;
#pragma omp parallel for if (count > PARALLEL_ELEMENTS)
        for (size_t at = 0; at < count; at++) {
            double share = (double)(random_at(random_at(seed, i), at) >> 40) * 0x1p-24;
            shrink(problem, i, at, 2 * precision->epsilon * share);
        }
    }
}

static void widen_spread(Problem *problem, guint index, Expected *expected) {
    const size_t count = operand_at(problem, index)->count;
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

static void learn_more(Problem *problem, void *const *host) {
    Expectation *expectation = problem->expectation;
    if (!expectation->perturbed_runs)
        count_terms(problem, host);
    view_take_inputs(problem, host);
    perturb_inputs(problem, random_at(expectation->seed, expectation->perturbed_runs++));
    run_reference(problem, UNWRITTEN);
    for (guint i = 0; i < expectation->count; i++)
        if (expectation->outputs[i].values)
            widen_spread(problem, i, &expectation->outputs[i]);
    view_take_inputs(problem, host);
}

static bool could_still_pass(const Problem *problem, const Operand *operand,
                             Comparison comparison) {
    const int runs = problem->expectation->perturbed_runs;
    bool most_are_far_off =
        comparison.worst > HOPELESS_ERROR && comparison.wrong > operand->count / 4;
    if (operand->declared.tolerance > 0 || problem->error)
        return false;
    return runs < (most_are_far_off ? 2 : MOST_PERTURBED_RUNS);
}

static void check_output(Problem *problem, guint index, void *const *host) {
    const Operand *operand = operand_at(problem, index);
    const Expected *expected = &problem->expectation->outputs[index];
    Comparison comparison = compare_output(problem, index, host[index]);
    while (comparison.wrong && could_still_pass(problem, operand, comparison)) {
        learn_more(problem, host);
        comparison = compare_output(problem, index, host[index]);
    }
    if (comparison.wrong) {
        size_t first = comparison.first;
        ksweep_expect(&problem->c, operand->declared.name, (int64_t)first,
                      element_get(operand_element(problem, operand), host[index], first),
                      expected->values[first], bound_at(bound_of(problem, index), expected, first));
        problem->verdict->wrong = (int64_t)comparison.wrong;
        problem->verdict->compared = (int64_t)operand->count;
    }
    problem->c.error = fmax(problem->c.error, comparison.worst);
    problem->verdict->blind &= !comparison.refuses_zeros;
}

bool reference_check(Problem *problem, DataSet data, void *const *host, GError **error) {
    problem_enter(problem, "reference");
    expect_outputs(problem, data, host);
    const Operand *too_large = problem->error ? NULL : output_beyond_range(problem, 1);
    if (too_large)
        ksweep_give_up(&problem->c, KSWEEP_UNSUITED, "%s would be beyond the range of %s",
                       too_large->declared.name, operand_precision(problem, too_large)->name);
    problem->verdict->blind = true;
    for (guint i = 0; i < problem->operands->len && !problem->error; i++)
        if (operand_is_written(operand_at(problem, i)))
            check_output(problem, i, host);
    return problem_leave(problem, error);
}
