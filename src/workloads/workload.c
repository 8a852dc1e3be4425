#include "workloads/workload.h"

#include "base/files.h"
#include "base/text.h"
#include "build/binary.h"
#include "workloads/axes.h"
#include "workloads/matrices.h"

#include <dlfcn.h>

/* Of a problem of which only the size is known. It serves to order sizes and to balance shards. */
static Cost estimate_by_size(Input *input, const char *const *values, const Precision *precision) {
    const double typical_elements = 1024; /* for each of the size */
    double size = values[AXIS_SIZE] ? g_ascii_strtod(values[AXIS_SIZE], NULL) : 1;
    double bytes = (size + typical_elements * MIN(size, 1024)) * 2 * (double)precision->bytes;
    return (Cost){.bytes = bytes, .device_memory = bytes, .load_seconds = 4e-9 * bytes};
}

static void complete_planning(Planning *planning, bool takes_matrices) {
    static const ParameterRules no_rules = {0};
    static const Option no_options = {0};
    static const BuiltIn no_kernels = {0};
    if (takes_matrices)
        matrices_plan(planning);
    if (!planning->rules)
        planning->rules = &no_rules;
    if (!planning->options)
        planning->options = &no_options;
    if (!planning->kernels)
        planning->kernels = &no_kernels;
    if (!planning->estimate)
        planning->estimate = estimate_by_size;
}

Workload *workload_new(Description *description, const Planning *planning, const char *object) {
    Workload *workload = g_new(Workload, 1);
    *workload = (Workload){.name = description->name,
                           .description = *description,
                           .object = intern(object),
                           .code = binary_code_digest(object),
                           .files = g_ptr_array_new_with_free_func(g_free)};
    *description = (Description){0};
    if (planning)
        workload->planning = *planning;
    complete_planning(&workload->planning, workload->description.takes_matrices);
    workload_make_axes(workload);
    return workload;
}

void workload_free(Workload *workload) {
    codec_clear(&description_layout, &workload->description);
    g_ptr_array_unref(workload->files);
    g_free(workload->axes);
    g_free(workload);
}

const ksweep_workload *workload_load(const char *object, const Planning **planning,
                                     GError **error) {
    void *library = dlopen(object, RTLD_NOW | RTLD_NODELETE);
    if (!library) {
        const char *cause = dlerror(), *symbol = strstr(cause, "undefined symbol");
        error_set(error, ERROR_WORKLOAD, "%s", symbol ? symbol : cause);
        return NULL;
    }
    const ksweep_workload *plugin = dlsym(library, "ksweep_this_workload");
    if (!plugin)
        error_set(error, ERROR_WORKLOAD, "it has no KSWEEP_WORKLOAD(...)");
    else if (planning)
        *planning = dlsym(library, "ksweep_planning");
    return plugin;
}

/* Templates and the like, in share/ksweep/NAME. */
static Digest add_data_files(Digest code, const char *name) {
    g_autofree char *folder = installed_path("share/ksweep/%s", name);
    g_autoptr(GPtrArray) paths = list_folder(folder, "*");
    FOR_EACH(const char, path, paths) {
        Digest content = {""};
        digest_file(path, &content, NULL);
        code = digest_format("%s %s", code.text, content.text);
    }
    return code;
}

static Workload *load_built_in(const char *object, GError **error) {
    const Planning *planning = NULL;
    Description description = {0};
    const ksweep_workload *plugin = workload_load(object, &planning, error);
    if (!plugin || !description_of(plugin, true, &description, error))
        return NULL;
    Workload *workload = workload_new(&description, planning, object);
    workload->code = add_data_files(workload->code, workload->name);
    return workload;
}

const GPtrArray *workloads_built_in(void) {
    static GPtrArray *all;
    if (all)
        return all;
    all = g_ptr_array_new();
    g_autofree char *plugins = installed_path("lib/ksweep");
    g_autoptr(GPtrArray) folders = list_folder(plugins, "*");
    FOR_EACH(const char, folder, folders) {
        g_autofree char *object = g_build_filename(folder, "workload.so", NULL);
        if (!g_file_test(object, G_FILE_TEST_EXISTS))
            continue;
        g_autoptr(GError) error = NULL;
        Workload *workload = load_built_in(object, &error);
        if (workload)
            g_ptr_array_add(all, workload);
        else
            notice("cannot load %s: %s", object, error->message);
    }
    return all;
}

const Workload *workload_find(const char *name, GError **error) {
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    FOR_EACH(const Workload, workload, workloads_built_in()) {
        if (g_ascii_strcasecmp(workload->name, name) == 0)
            return workload;
        g_ptr_array_add(known, (char *)workload->name);
    }
    error_set_unknown(error, "workload", name, known);
    return NULL;
}

char *workload_kernel_path(const Workload *workload, const BuiltIn *kernel, const char *precision) {
    if (kernel->by_width)
        precision = precision_find(precision, NULL)->bytes == sizeof(uint32_t) ? "u32" : "u64";
    return installed_path("lib/ksweep/%s/%s/%s-%s.so", workload->name, kernel->device, kernel->file,
                          precision);
}
