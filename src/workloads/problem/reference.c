/* Compares outputs with the reference's, within a tolerance that nobody has to choose.
 *
 * An element may be off by some roundings of itself and of its output's typical value. How many
 * grows with the square root of the terms that it sums. That first bound passes most right kernels.
 *
 * Where it does not, the reference is asked more. One run with one input changed shows how many
 * terms an output really has. Runs with every input moved by a rounding show how far that alone
 * moves each element, as it does where terms cancel. The bound then grows by as much. One run on
 * the inputs' magnitudes shows terms that cancel within a formula, and an element may be off by one
 * rounding of those. */
#include "workloads/problem/reference.h"

#include "workloads/problem/expectation.h"
#include "workloads/problem/view.h"

#include <float.h>
#include <math.h>

enum { MOST_PERTURBED_RUNS = 12 };
static const double ROUNDINGS_A_STEP = 4, HOPELESS_ERROR = 1000;

/* The first output that comes within a factor of `margin` of its precision's range, or NULL. */
static const Operand *output_beyond_range(const Problem *problem, double margin) {
    for (guint i = 0; i < problem->operands->len; i++) {
        const Operand *operand = problem_operand(problem, i);
        const Precision *precision = operand_precision(problem, operand);
        if (precision && problem->expectation->outputs[i].largest > precision->largest / margin)
            return operand;
    }
    return NULL;
}

bool reference_can_take(Problem *problem, DataSet data, void *const *host) {
    const double margin = 16;
    problem_enter(problem, "reference");
    expectation_make(problem, data, host);
    return problem_leave(problem, NULL) && !output_beyond_range(problem, margin);
}

/* Kernels in a tensor core's precision keep their intermediate values in f32. */
static double working_epsilon(const Precision *precision) {
    return precision->tensor ? FLT_EPSILON : precision->epsilon;
}

/* How many roundings in its own precision an element of an output may have had. */
static double roundings_of(const Problem *problem, const Precision *precision) {
    const double sum_roundings =
        sqrt(problem->expectation->terms) * working_epsilon(precision) / precision->epsilon;
    return ROUNDINGS_A_STEP * (1 + sum_roundings);
}

/* An element's bound is `absolute`, plus these factors times its magnitude, its spread and its
 * cancelled terms. */
typedef struct {
    double absolute, relative, of_spread, of_cancelled;
} Bound;

/* A kernel may flush subnormal numbers to zero, but for f16, where they are common. */
static double lost_near_zero(const Precision *precision) {
    const bool is_f16 = precision->largest < FLT_MAX / 2;
    return is_f16 ? precision->smallest * precision->epsilon : precision->smallest;
}

static Bound bound_of(const Problem *problem, guint index) {
    const Operand *operand = problem_operand(problem, index);
    const Expected *expected = &problem->expectation->outputs[index];
    const Precision *precision = operand_precision(problem, operand);
    Bound bound = {.relative = operand->declared.tolerance, .of_spread = 1};
    if (bound.relative > 0)
        bound.of_spread = 0;
    else if (precision) {
        bound.of_spread = roundings_of(problem, precision);
        bound.relative = bound.of_spread * precision->epsilon;
        bound.of_cancelled = working_epsilon(precision);
    }
    bound.absolute =
        bound.relative * expected->typical + problem->c.allowed_error * expected->largest;
    if (precision)
        bound.absolute += lost_near_zero(precision);
    return bound;
}

static double bound_at(Bound bound, const Expected *expected, size_t index) {
    double most = bound.relative * fabs(expected->values[index]) + bound.absolute;
    if (expected->spread)
        most += bound.of_spread * expected->spread[index];
    if (expected->cancelled)
        most += bound.of_cancelled * expected->cancelled[index];
    return most;
}

typedef struct {
    double worst;
    size_t wrong, first; /* the first that is wrong */
    bool refuses_zeros;
} Comparison;

static Comparison compare_output(const Problem *problem, guint index, const void *output) {
    const Operand *operand = problem_operand(problem, index);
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
    const Operand *operand = problem_operand(problem, index);
    const Expected *expected = &problem->expectation->outputs[index];
    Comparison comparison = compare_output(problem, index, host[index]);
    while (comparison.wrong && could_still_pass(problem, operand, comparison)) {
        expectation_refine(problem, host);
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
    expectation_make(problem, data, host);
    const Operand *too_large = problem->error ? NULL : output_beyond_range(problem, 1);
    if (too_large)
        ksweep_give_up(&problem->c, KSWEEP_UNSUITED, "%s would be beyond the range of %s",
                       too_large->declared.name, operand_precision(problem, too_large)->name);
    problem->verdict->blind = true;
    for (guint i = 0; i < problem->operands->len && !problem->error; i++)
        if (operand_is_written(problem_operand(problem, i)))
            check_output(problem, i, host);
    return problem_leave(problem, error);
}
