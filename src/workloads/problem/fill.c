/* Gives a problem's inputs their values: random ones, and then whatever its workload makes of them.
 */
#include "workloads/problem/expectation.h"
#include "workloads/problem/reference.h"
#include "workloads/problem/view.h"

#include <math.h>
#include <stdlib.h>

static double unit_of(uint64_t bits) {
    return (double)(int64_t)(bits >> 11) * 0x1p-53;
}

double ksweep_random(const ksweep_case *c, int64_t index) {
    return unit_of(random_at(((const Problem *)c)->operand_seed, (uint64_t)index));
}

/* Either sign, and a magnitude within `spread` powers of two of 1. One in eight is a power of two,
 * so that values repeat. */
static double wide_value(uint64_t bits, int spread) {
    double exponent = (2 * unit_of(bits) - 1) * spread;
    bool repeats = (bits >> 1) % 8 == 0;
    double magnitude = exp2(repeats ? trunc(exponent) : exponent);
    return bits & 1 ? -magnitude : magnitude;
}

/* `spread` is 0 for data that is not wide. */
static void fill_randomly(const Problem *problem, const Operand *operand, int spread,
                          void *values) {
    const ksweep_operand *declared = &operand->declared;
    const Precision *precision = operand_precision(problem, operand);
    const Element element = view_element(operand);
    double low = precision ? -1 : 0, high = precision ? 1 : 100;
    if (operand_has_range(operand)) {
        low = declared->low;
        high = declared->high;
    }
    const bool wide = spread && precision && !operand_has_range(operand);
#pragma omp parallel for if (operand->count > PARALLEL_ELEMENTS)
    for (size_t i = 0; i < operand->count; i++) {
        uint64_t bits = random_at(problem->operand_seed, i);
        double value = wide ? wide_value(bits, spread) : low + (high - low) * unit_of(bits);
        value = precision ? precision_round(precision, value) : floor(value);
        if (!wide && value >= high) /* by rounding */
            value = low;
        element_set(element, values, i, value);
    }
}

static void copy_source(const Problem *problem, const Operand *operand, void *to) {
    const double *source = operand->declared.source;
    if (!operand_precision(problem, operand)) {
        memcpy(to, source, operand->bytes);
        return;
    }
    const Element element = operand_element(problem, operand);
    const size_t parts = element.type == KSWEEP_VALUE ? element.precision->parts : 1;
#pragma omp parallel for if (operand->count > PARALLEL_ELEMENTS)
    for (size_t i = 0; i < operand->count * parts; i++)
        element_set(element, to, i, source[i]);
}

static void fill_operand(Problem *problem, guint index, int spread, void *host) {
    const Operand *operand = problem_operand(problem, index);
    const ksweep_workload *plugin = problem->request.plugin;
    void *values = problem->view->arrays[index];
    if (operand->declared.source)
        copy_source(problem, operand, host);
    else {
        problem->operand_seed = random_at(problem->c.data_seed, index);
        if (!plugin->raw)
            fill_randomly(problem, operand, spread, values);
        srand((unsigned)problem->operand_seed); /* for a workload that calls rand() */
        if (plugin->fill)
            plugin->fill(&problem->c, problem->view->fields, operand->declared.name, values);
        view_give(problem, index, host);
    }
    if (plugin->fill) /* the next call sees this operand as kernels will */
        view_take(problem, index, host);
}

static bool fill_inputs(Problem *problem, DataSet data, bool fixed_too, int spread,
                        void *const *host, GError **error) {
    const DataSet of_fixed = {data.kind == KSWEEP_EXACT ? KSWEEP_EXACT : KSWEEP_TIMED,
                              problem->request.seed};
    problem_enter(problem, "fill");
    for (guint i = 0; i < problem->operands->len && !problem->error; i++) {
        ksweep_role role = problem_operand(problem, i)->declared.role;
        bool is_fixed = role == KSWEEP_FIXED;
        if (role == KSWEEP_OUTPUT || (is_fixed && !fixed_too))
            continue;
        const DataSet own = is_fixed ? of_fixed : data;
        problem->c.data = own.kind;
        problem->c.data_seed = own.seed;
        fill_operand(problem, i, is_fixed ? 0 : spread, host[i]);
    }
    view_check_guards(problem);
    g_clear_pointer(&problem->expectation, expectation_free);
    return problem_leave(problem, error);
}

/* Wide data is as wide as the reference can take without leaving the precision's range. */
bool problem_fill(Problem *problem, DataSet data, bool fixed_too, void *const *host,
                  GError **error) {
    static const int spreads[] = {7, 4, 2};
    if (!view_of(problem, host, error))
        return false;
    bool widens = data.kind == KSWEEP_WIDE && problem->request.plugin->reference;
    for (size_t i = 0; widens && i < G_N_ELEMENTS(spreads); i++) {
        /* Sums of squares of the inputs must fit too. */
        if (exp2(2 * spreads[i] + 4) > problem->request.precision->largest)
            continue;
        if (!fill_inputs(problem, data, fixed_too, spreads[i], host, error))
            return false;
        if (reference_can_take(problem, data, host))
            return true;
    }
    return fill_inputs(problem, data, fixed_too, 0, host, error);
}
