/* A workload's axes: the core's, then its own parameters. */
#include "workloads/axes.h"

#include "base/text.h"
#include "device/library.h"
#include "workloads/matrices.h"

static char *parse_precision(const char *text, GError **error) {
    const Precision *precision = precision_find(text, error);
    return precision ? g_strdup(precision->name) : NULL;
}

static char *parse_device(const char *text, GError **error) {
    int index;
    if (g_ascii_strcasecmp(text, "all") == 0)
        return g_strdup("all");
    const DeviceKind *kind = device_parse(text, &index, error);
    if (!kind)
        return NULL;
    return index < 0 ? g_strdup(kind->name) : g_strdup_printf("%s:%d", kind->name, index);
}

static char *parse_cache(const char *text, GError **error) {
    return parse_word(text, "cache state", (const char *const[]){"hot", "cold", NULL}, error);
}

static char *parse_threads(const char *text, GError **error) {
    if (name_matches("all", text) || name_matches("auto", text))
        return g_strdup("all");
    if (!g_ascii_isalpha(*text))
        return parse_whole(text, 1, INT64_MAX, error);
    error_set(error, ERROR_USAGE, "threads is a number or \"all\", not \"%s\"", text);
    return NULL;
}

static char *parse_library(const char *text, GError **error) {
    if (strpbrk(text, "./"))
        return g_strdup(text);
    const LibraryName *known = find_named(library_names, "library", text, error);
    return known ? g_strdup(known->name) : NULL;
}

static const Axis core_axes[CORE_AXES] = {
    [AXIS_INPUT] = {NULL, "input"},
    [AXIS_SIZE] = {NULL, "size"},
    [AXIS_PRECISION] = {"precisions", "precision", NULL, "f64", .rules.parse = parse_precision},
    [AXIS_DEVICE] = {"devices", "device",
                     "\"cpu\", \"gpu\", \"gpu:N\", \"all\"; default: the CPU and every GPU",
                     .rules.parse = parse_device},
    [AXIS_CACHE] = {"caches", "cache", "\"hot\", \"cold\"", "hot", .rules.parse = parse_cache},
    [AXIS_THREADS] = {"threads", "threads", "on the CPU: a number, or \"all\" for one a core",
                      "all", .rules.parse = parse_threads},
    [AXIS_LIBRARY] = {"libraries", "library",
                      "the CBLAS that `blas` loads: \"openblas\", \"blis\", \"mkl\", or a file",
                      "openblas", .rules.parse = parse_library},
};

/* The shortest text that reads as the same number. */
static char *spell_number(double number) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, "%.15g", number);
    if (g_ascii_strtod(text, NULL) != number)
        g_ascii_dtostr(text, sizeof text, number);
    return g_strdup(text);
}

char *axis_parse(const Axis *axis, const char *text, GError **error) {
    const ksweep_parameter *parameter = axis->parameter;
    if (axis->rules.parse)
        return axis->rules.parse(text, error);
    if (parameter && parameter->kind == KSWEEP_INTEGER_PARAMETER)
        return parse_whole(text, parameter->least, parameter->most, error);
    double number;
    if (parameter && parameter->kind == KSWEEP_NUMBER_PARAMETER)
        return parse_number(text, &number, error) ? spell_number(number) : NULL;
    if (!parameter || !*parameter->choices)
        return g_strdup(text);
    g_auto(GStrv) choices = g_strsplit(parameter->choices, " ", -1);
    return parse_word(text, parameter->name, (const char *const *)choices, error);
}

static Axis axis_of(const ksweep_parameter *parameter, const Planning *planning) {
    Axis axis = {parameter->key, parameter->name, parameter->help, .parameter = parameter};
    for (const ParameterRules *rules = planning->rules; rules->parameter; rules++)
        if (same(rules->parameter, parameter->name))
            axis.rules = *rules;
    if (parameter->fallback && *parameter->fallback) {
        g_autofree char *spelt = axis_parse(&axis, parameter->fallback, NULL);
        axis.fallback = intern(spelt);
    }
    return axis;
}

static bool loads_library(const Planning *planning) {
    for (const BuiltIn *kernel = planning->kernels; kernel->name; kernel++)
        if (kernel->loads_library)
            return true;
    return false;
}

static bool has_opencl_kernels(const Planning *planning) {
    for (const BuiltIn *kernel = planning->kernels; kernel->name; kernel++)
        if (same(kernel->device, "opencl"))
            return true;
    return false;
}

static void set_size(Workload *workload, const ksweep_parameter *parameter) {
    workload->axes[AXIS_SIZE] = axis_of(parameter, &workload->planning);
    workload->axes[AXIS_SIZE].column = core_axes[AXIS_SIZE].column;
    if (!same(parameter->name, core_axes[AXIS_SIZE].column))
        workload->size_column = parameter->name;
}

static void set_precisions(Axis *axis, const char *names) {
    g_autofree char *help = g_strstrip(g_strdup(names));
    g_autofree char *first = g_strndup(help, strcspn(help, " "));
    axis->help = intern(help);
    if (!strstr(names, " f64 "))
        axis->fallback = intern(first);
}

void workload_make_axes(Workload *workload) {
    const Description *description = &workload->description;
    const Planning *planning = &workload->planning;
    Axis *axes = workload->axes = g_new(Axis, CORE_AXES + description->parameter_count);
    memcpy(axes, core_axes, sizeof core_axes);
    workload->axis_count = CORE_AXES;
    axes[AXIS_INPUT] = (Axis){planning->input_key, axes[AXIS_INPUT].column, planning->input_help,
                              planning->input_fallback};
    set_precisions(&axes[AXIS_PRECISION], description->precisions);
    if (planning->programs) /* a process starts as cold as it makes itself */
        axes[AXIS_CACHE] = (Axis){.column = axes[AXIS_CACHE].column};
    if (has_opencl_kernels(planning))
        axes[AXIS_DEVICE].help = "\"cpu\", \"gpu\", \"gpu:N\", \"opencl\", \"opencl:N\", \"all\"; "
                                 "default: the CPU and every GPU";
    if (!loads_library(planning))
        axes[AXIS_LIBRARY] = (Axis){.column = ""};
    if (description->takes_matrices)
        set_size(workload, &matrix_size_parameter);
    for (size_t i = 0; i < description->parameter_count; i++) {
        const ksweep_parameter *parameter = &description->parameters[i];
        if (parameter->is_size)
            set_size(workload, parameter);
        else
            axes[workload->axis_count++] = axis_of(parameter, planning);
    }
}
