/* Judging a problem's outputs, by its reference or its own check, and saving them. */
#include "base/text.h"
#include "workloads/problem/reference.h"
#include "workloads/problem/view.h"

#include <math.h>

static Verdict *verdict_of(Problem *problem, const char *service) {
    if (!problem->verdict)
        problem_contradict(problem, "calls %s, which is for `check`", service);
    return problem->verdict;
}

void ksweep_wrong(ksweep_case *c, const char *operand, int64_t index, const char *format, ...) {
    FORMATTED(reason, format);
    Problem *problem = (Problem *)c;
    Verdict *verdict = verdict_of(problem, "ksweep_wrong");
    if (!verdict || problem->error)
        return;
    verdict->fault.operand = intern(operand ? operand : "");
    verdict->fault.index = index < 0 ? NAN : (double)index;
    error_set(&problem->error, ERROR_WRONG, "%s", g_strchomp(reason));
}

void ksweep_expect(ksweep_case *c, const char *operand, int64_t index, double got, double expected,
                   double bound) {
    Problem *problem = (Problem *)c;
    Verdict *verdict = verdict_of(problem, "ksweep_expect");
    if (!verdict)
        return;
    if (isnan(expected) || !(bound >= 0)) {
        problem_contradict(problem, "expects NaN in %s[%ld], or has no bound for it", operand,
                           index);
        return;
    }
    double error = error_between(got, expected, bound);
    c->error = fmax(c->error, error);
    verdict->compared++;
    if (error <= 1)
        return;
    verdict->wrong++;
    if (verdict->wrong > 1) /* the reason names the first */
        return;
    verdict->fault.got = got;
    verdict->fault.expected = expected;
    int digits = problem->request.precision->epsilon < 1e-10 ? 17 : 9;
    ksweep_wrong(c, operand, index, "%s[%ld] is %.*g%s, not %.*g within %.2g", operand, index,
                 digits, isnan(got) ? NAN : got, isnan(got) ? " (never written?)" : "", digits,
                 expected, bound);
}

static void take_operands(const Problem *problem, void *const *host) {
    view_take_inputs(problem, host);
    for (guint i = 0; i < problem->operands->len; i++)
        if (operand_is_written(problem_operand(problem, i)))
            view_take(problem, i, host[i]);
}

static bool run_own_check(Problem *problem, void *const *host, GError **error) {
    take_operands(problem, host);
    problem_enter(problem, "check");
    problem->request.plugin->check(&problem->c, problem->view->fields);
    view_check_guards(problem);
    if (problem->c.error > 1 && !problem->error)
        ksweep_wrong(&problem->c, NULL, -1, "its error is %.3g times the bound", problem->c.error);
    return problem_leave(problem, error);
}

bool problem_check(Problem *problem, DataSet data, void *const *host, Claims claims,
                   Verdict *verdict, GError **error) {
    *verdict = (Verdict){0};
    codec_decode(&fault_layout, NULL, &verdict->fault);
    if (!view_of(problem, host, error))
        return false;
    g_autofree char *spaced_flags = g_strdup_printf(" %s ", claims.flags);
    ksweep_case *c = &problem->c;
    c->data = data.kind;
    c->data_seed = data.seed;
    c->allowed_error = claims.allowed_error;
    c->kernel_flags = spaced_flags;
    c->error = 0;
    problem->verdict = verdict;
    g_autoptr(GError) failure = NULL;
    bool right = problem->request.plugin->reference ? reference_check(problem, data, host, &failure)
                                                    : run_own_check(problem, host, &failure);
    problem->verdict = NULL;
    verdict->error = c->error;
    if (right)
        return true;
    if (error_is(failure, ERROR_WRONG) && verdict->wrong && verdict->compared > 1)
        return fail_as(error, ERROR_WRONG, "%s; %ld of %ld elements are wrong", failure->message,
                       verdict->wrong, verdict->compared);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

void ksweep_print(ksweep_case *c, const char *format, ...) {
    Problem *problem = (Problem *)c;
    if (!problem->saved) {
        problem_contradict(problem, "calls ksweep_print, which is for `save`");
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(problem->saved, format, arguments);
    va_end(arguments);
}

static void print_outputs(Problem *problem, void *const *host) {
    for (guint i = 0; i < problem->operands->len; i++) {
        const Operand *operand = problem_operand(problem, i);
        const Element element = operand_element(problem, operand);
        if (!operand_is_written(operand))
            continue;
        ksweep_print(&problem->c, "# %s\n", operand->declared.name);
        for (size_t at = 0; at < operand->count; at++)
            ksweep_print(&problem->c, "%.17g\n", element_get(element, host[i], at));
    }
}

bool problem_save(Problem *problem, void *const *host, GString *text, GError **error) {
    const ksweep_workload *plugin = problem->request.plugin;
    if (!view_of(problem, host, error))
        return false;
    problem_enter(problem, "save");
    problem->saved = text;
    if (plugin->save) {
        take_operands(problem, host);
        plugin->save(&problem->c, problem->view->fields);
    } else
        print_outputs(problem, host);
    problem->saved = NULL;
    return problem_leave(problem, error);
}
