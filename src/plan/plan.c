/* What every part of the planner may ask of a plan. load.c reads one. */
#include "plan/plan.h"

#include "base/text.h"
#include "build/toolchain.h"
#include "journal/result.h"
#include "plan/space.h"

json_t *variant_tuning(const Variant *variant) {
    json_t *values = json_object();
    for (size_t i = 0; i < variant->kernel->parameters; i++)
        put_text(values, variant->kernel->tune[i].key, variant_value(variant, i));
    return values;
}

bool sweep_uses(const Sweep *sweep, const DeviceKind *kind) {
    int index;
    FOR_EACH(const char, device, sweep->axes[AXIS_DEVICE].values)
        if (device_parse(device, &index, NULL) == kind)
            return true;
    return false;
}

char *case_describe(const Case *c) {
    const Sweep *sweep = c->list->sweep;
    GString *text = g_string_new(c->input->label);
    if (c->values[AXIS_SIZE])
        g_string_append_printf(text, "%s%s", text->len ? " " : "", c->values[AXIS_SIZE]);
    g_string_append_printf(text, "%s(%s, %s", text->len ? " " : "", c->values[AXIS_PRECISION],
                           c->values[AXIS_DEVICE]);
    for (size_t axis = AXIS_CACHE; axis < sweep->axis_count; axis++)
        if (c->values[axis] && sweep->axes[axis].values->len > 1)
            g_string_append_printf(text, ", %s %s", sweep->axes[axis].column, c->values[axis]);
    return g_string_free(g_string_append_c(text, ')'), false);
}

bool kernel_is_python(const Kernel *kernel) {
    return kernel->sources->len && source_is_python(kernel->sources->pdata[0]);
}

bool case_needs_python(const Case *c) {
    const Sweep *sweep = c->list->sweep;
    bool needs = object_is_python(sweep->workload->object);
    FOR_EACH(const Kernel, kernel, sweep->kernels)
        needs |= kernel->device == c->device && kernel_is_python(kernel);
    return needs && !sweep->workload->planning.programs;
}

Digest search_space_digest(const Sweep *sweep, const Kernel *kernel) {
    Digest digest =
        digest_format("%s %s %ld", kernel->require, sweep->rules->written.text, sweep->search.seed);
    for (const Dimension *parameter = kernel->tune; parameter < kernel->tune + kernel->parameters;
         parameter++) {
        g_autofree char *values = text_join(parameter->values, "\n");
        digest = digest_format("%s %s %s", digest.text, parameter->key, values);
    }
    return digest;
}

int64_t search_mark(const Sweep *sweep, const Kernel *kernel) {
    return rival_mark(digest_format("%s %ld %g", search_space_digest(sweep, kernel).text,
                                    sweep->search.tunings, sweep->search.seconds)
                          .text);
}
