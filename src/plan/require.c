#include "plan/require.h"

#include <math.h>

enum { MOST_CONDITIONS = 200 };

/* A number that a case has: an axis's value, a part of its size, or the bytes of its precision. */
typedef struct {
    const char *name;
    size_t axis, part;
} CaseNumber;

static GArray *numbers_of(const Sweep *sweep) {
    const Workload *workload = sweep->workload;
    GArray *numbers = g_array_new(false, false, sizeof(CaseNumber));
    g_array_append_vals(numbers, &(CaseNumber){"value_bytes", AXIS_PRECISION}, 1);
    for (size_t axis = 0; axis < sweep->axis_count; axis++) {
        const ksweep_parameter *parameter = workload->axes[axis].parameter;
        if (axis == AXIS_THREADS || (parameter && parameter->kind == KSWEEP_INTEGER_PARAMETER))
            g_array_append_vals(numbers, &(CaseNumber){sweep->axes[axis].column, axis}, 1);
    }
    if (workload->size_column)
        g_array_append_vals(numbers, &(CaseNumber){workload->size_column, AXIS_SIZE}, 1);
    const char *const *parts = workload->planning.size_parts;
    for (size_t part = 0; parts && parts[part]; part++)
        g_array_append_vals(numbers, &(CaseNumber){parts[part], AXIS_SIZE, part}, 1);
    return numbers;
}

/* One that this case lacks, such as the threads of a GPU, rules nothing out. A size of one number
 * gives that to all parts. */
static Bounds value_in(const Case *c, const CaseNumber *number) {
    if (number->axis == AXIS_PRECISION)
        return (Bounds){(double)case_precision(c)->bytes, (double)case_precision(c)->bytes};
    if (!c->values[number->axis])
        return UNKNOWN_BOUNDS;
    g_auto(GStrv) parts = g_strsplit(c->values[number->axis], "x", -1);
    const char *text = parts[0] ? parts[MIN(number->part, g_strv_length(parts) - 1)] : "";
    double value;
    return parse_number(text, &value, NULL) ? (Bounds){value, value} : UNKNOWN_BOUNDS;
}

Bounds *require_bounds(const Kernel *kernel, const Sweep *sweep, const Case *c) {
    g_autoptr(GArray) numbers = kernel->conditions->len ? numbers_of(sweep) : NULL;
    const guint number_count = numbers ? numbers->len : 0;
    Bounds *bounds = g_new(Bounds, kernel->parameters + number_count);
    for (size_t p = 0; p < kernel->parameters; p++) {
        bounds[p] = (Bounds){NAN, NAN};
        for (guint i = 0; i < kernel->tune[p].values->len; i++)
            bounds[p] = (Bounds){fmin(bounds[p].low, kernel->tune[p].numbers[i]),
                                 fmax(bounds[p].high, kernel->tune[p].numbers[i])};
    }
    for (guint i = 0; i < number_count; i++)
        bounds[kernel->parameters + i] =
            c ? value_in(c, &g_array_index(numbers, CaseNumber, i)) : UNKNOWN_BOUNDS;
    return bounds;
}

bool require_may_hold(const Kernel *kernel, const Bounds *bounds) {
    FOR_EACH(const Condition, condition, kernel->conditions)
        if (!condition_may_hold(condition, bounds))
            return false;
    return true;
}

bool require_uses(const Kernel *kernel, size_t parameter) {
    FOR_EACH(const Condition, condition, kernel->conditions)
        if (condition_uses(condition, parameter))
            return true;
    return false;
}

static bool check_values(const Kernel *kernel, GError **error) {
    for (size_t p = 0; p < kernel->parameters; p++) {
        const Dimension *parameter = &kernel->tune[p];
        for (guint i = 0; require_uses(kernel, p) && i < parameter->values->len; i++)
            if (parameter->numbers[i] != floor(parameter->numbers[i]))
                return fail(error, "require takes whole numbers, and %s can be %s; use exclude",
                            parameter->key, (char *)parameter->values->pdata[i]);
    }
    return true;
}

bool require_read(const Setting *setting, const Sweep *sweep, Kernel *kernel, GError **error) {
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    if (!setting_values(setting, NULL, texts, error))
        return false;
    if (texts->len > MOST_CONDITIONS)
        return setting_fail(setting, error, "require has at most %d conditions", MOST_CONDITIONS);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GArray) numbers = numbers_of(sweep);
    for (size_t p = 0; p < kernel->parameters; p++)
        g_ptr_array_add(names, (char *)kernel->tune[p].key);
    for (guint i = 0; i < numbers->len; i++)
        g_ptr_array_add(names, (char *)g_array_index(numbers, CaseNumber, i).name);
    FOR_EACH(const char, text, texts) {
        Condition *condition = condition_parse(text, names, error);
        if (!condition)
            return setting_blame(setting, error);
        g_ptr_array_add(kernel->conditions, condition);
    }
    for (size_t variable = kernel->parameters; variable < names->len; variable++)
        kernel->depends_on_case |= require_uses(kernel, variable);
    g_autofree char *all = text_join(texts, "\n");
    kernel->require = intern(all);
    return check_values(kernel, error) || setting_blame(setting, error);
}
