/* Reads `kernels` and `baseline`. */
#include "base/files.h"
#include "base/frozen.h"
#include "plan/read.h"

void kernel_free(Kernel *kernel) {
    for (size_t i = 0; i < kernel->parameters; i++)
        g_ptr_array_unref(kernel->tune[i].values);
    g_ptr_array_unref(kernel->flags);
    g_ptr_array_unref(kernel->libraries);
    g_ptr_array_unref(kernel->translate);
    g_ptr_array_unref(kernel->build);
    g_ptr_array_unref(kernel->depends);
    g_ptr_array_unref(kernel->variants);
    g_free(kernel);
}

static Kernel *find_kernel(const Sweep *sweep, const char *name, const DeviceKind *device) {
    FOR_EACH(Kernel, kernel, sweep->kernels)
        if (kernel->device == device && g_ascii_strcasecmp(kernel->name, name) == 0)
            return kernel;
    return NULL;
}

/* A name that is given again gets a number, so that a kernel can be measured against itself. */
Kernel *add_kernel(Sweep *sweep, const char *name, const DeviceKind *device) {
    g_autofree char *unique = g_strdup(name);
    for (int number = 2; find_kernel(sweep, unique, device); number++) {
        g_free(unique);
        unique = g_strdup_printf("%s-%d", name, number);
    }
    Kernel *kernel = g_new(Kernel, 1);
    *kernel = (Kernel){.name = intern(unique),
                       .device = device,
                       .flags = g_ptr_array_new(),
                       .libraries = g_ptr_array_new(),
                       .depends = g_ptr_array_new(),
                       .translate = g_ptr_array_new(),
                       .build = g_ptr_array_new(),
                       .variants = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(sweep->kernels, kernel);
    return kernel;
}

static const DeviceKind *device_of(const BuiltIn *built_in) {
    return find_named(device_kinds, "device", built_in->device, NULL);
}

static bool fail_no_kernel(const Sweep *sweep, const char *pattern, GError **error) {
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const BuiltIn *built_in = sweep->workload->kernels; built_in->name; built_in++)
        if (!g_ptr_array_find_with_equal_func(known, built_in->name, g_str_equal, NULL))
            g_ptr_array_add(known, (char *)built_in->name);
    FOR_EACH(const Kernel, kernel, sweep->kernels)
        if (!kernel->built_in)
            g_ptr_array_add(known, (char *)kernel->name);
    if (strchr(pattern, '.'))
        return fail(error,
                    "unknown kernel \"%s\"; for a file of your own, write { source = \"%s\"; }",
                    pattern, pattern);
    return fail_unknown(error, "kernel", pattern, known);
}

/* Adds those that match and are not there yet, or with `again`, all that match. */
static bool add_built_ins(Sweep *sweep, const char *pattern, bool again, GError **error) {
    bool matched = false;
    for (const BuiltIn *built_in = sweep->workload->kernels; built_in->name; built_in++) {
        if (!name_matches(pattern, built_in->name))
            continue;
        matched = true;
        const Kernel *present = find_kernel(sweep, built_in->name, device_of(built_in));
        if (again || !present || present->built_in != built_in)
            add_kernel(sweep, built_in->name, device_of(built_in))->built_in = built_in;
    }
    return matched || fail_no_kernel(sweep, pattern, error);
}

/* A value becomes a line of C, and one word of the `tuning` column. */
static char *parse_tuning_value(const char *text, GError **error) {
    if (!strpbrk(text, "\r\n\f\\=") && !strstr(text, "/*") && !strstr(text, "//"))
        return g_strdup(same(text, "true") ? "1" : same(text, "false") ? "0" : text);
    error_set(error, ERROR_USAGE,
              "a tuning value cannot hold a line break, a backslash, = or a comment");
    return NULL;
}

static char *parse_whole_value(const char *text, GError **error) {
    return parse_whole(same(text, "true")    ? "1"
                       : same(text, "false") ? "0"
                                             : text,
                       0, INT64_MAX, error);
}

/* A size, such as 4Ki or 2^10, is not C, and 2^10 would even compile. */
static char *parse_macro_value(const char *text, GError **error) {
    bool size = g_regex_match_simple("\\A[\\d.]+(\\^\\d+|[kKMGT]i?)\\z", text, 0, 0);
    return size ? parse_whole_value(text, error) : parse_tuning_value(text, error);
}

bool read_tune(const Setting *tune, Kernel *kernel, GError **error) {
    if (!tune)
        return true;
    if (!config_setting_is_group(tune) || config_setting_length(tune) > MOST_PARAMETERS)
        return setting_fail(
            tune, error,
            "tune is a group of at most %d parameters, as in tune = { BLOCK = [128, 256]; }",
            MOST_PARAMETERS);
    for (int i = 0; i < config_setting_length(tune); i++) {
        const Setting *member = config_setting_get_elem(tune, i);
        const char *name = intern(config_setting_name(member));
        if (kernel->built_in && !g_strv_contains(kernel->built_in->tunable, name))
            continue;
        Dimension *parameter = &kernel->tune[kernel->parameters++];
        *parameter = (Dimension){name, name, g_ptr_array_new()};
        if (strpbrk(name, "-*"))
            return setting_fail(member, error,
                                "%s becomes a macro, so it can hold only letters, digits and _",
                                name);
        if (!setting_values(member, kernel->built_in ? parse_whole_value : parse_macro_value,
                            parameter->values, error))
            return false;
    }
    return true;
}

const DeviceKind *device_of_source(const Setting *source, const char *name, GError **error) {
    for (const DeviceKind *device = device_kinds; device->name; device++)
        if (device->extension && g_str_has_suffix(name, device->extension))
            return device;
    (void)setting_fail(source, error,
                       "a kernel's source ends in .c, for the CPU, or .cu, for the GPU");
    return NULL;
}

static bool read_own_kernel(const Section *section, const Setting *group, const char *name,
                            Sweep *sweep, GError **error) {
    const Setting *source = setting_member(group, "source");
    const char *text = NULL;
    if (!setting_text(source, &text, error))
        return false;
    const DeviceKind *device = device_of_source(source, text, error);
    if (!device)
        return false;
    g_autofree char *path = resolve_path(section->config->folder, text);
    g_autofree char *relative = relative_path(section->config->folder, path);
    g_autofree char *read = frozen_path(path);
    if (!g_file_test(read, G_FILE_TEST_IS_REGULAR))
        return setting_fail(source, error,
                            "there is no file %s; paths are relative to the config file", path);
    if (strpbrk(relative, "\"\n\r"))
        return setting_fail(source, error,
                            "a compiler cannot include a file with \" or a line break in its name");
    g_autofree char *stem = g_path_get_basename(path);
    stem[MAX(strlen(stem) - strlen(device->extension), 1)] = '\0';
    Kernel *kernel = add_kernel(sweep, name ? name : stem, device);
    kernel->source = intern(relative);
    return setting_text(setting_member(group, "compiler"), &kernel->compiler, error) &&
           setting_arguments(setting_member(group, "flags"), kernel->flags, error) &&
           setting_arguments(setting_member(group, "libraries"), kernel->libraries, error) &&
           read_tune(setting_member(group, "tune"), kernel, error);
}

/* On each device, the kernel is tuned by those of the parameters that it has there. */
static bool read_built_in(const Setting *group, const char *name, Sweep *sweep, GError **error) {
    const Setting *tune = setting_member(group, "tune");
    const char *wanted = name;
    bool programs = sweep->workload->whole_programs;
    if (!setting_check_keys_in(group,
                               (const char *const[]){"name", "kernel", "tune", "source",
                                                     programs ? "flags" : NULL, "ppcg_flags",
                                                     "depends", "translate", "build", NULL},
                               error) ||
        !setting_text(setting_member(group, "kernel"), &wanted, error))
        return false;
    if (!wanted)
        return setting_fail(group, error,
                            "a kernel needs a source file, or the name of a built-in one");
    Kernel *last = NULL;
    bool used = false;
    g_autoptr(GPtrArray) tunable = g_ptr_array_new();
    for (const BuiltIn *built_in = sweep->workload->kernels; built_in->name; built_in++) {
        if (g_ascii_strcasecmp(wanted, built_in->name) != 0)
            continue;
        last =
            add_kernel(sweep, name && name != wanted ? name : built_in->name, device_of(built_in));
        last->built_in = built_in;
        for (const char *const *key = built_in->tunable; key && *key; key++)
            g_ptr_array_add(tunable, (char *)*key);
        if ((built_in->tunable && !read_tune(tune, last, error)) ||
            (programs && !programs_read_flags(group, last, error)))
            return false;
        used |= last->parameters && sweep_uses(sweep, last->device);
    }
    if (!last)
        return fail_no_kernel(sweep, wanted, error) || setting_blame(group, error);
    if (tune && !tunable->len)
        return setting_fail(tune, error, "%s has nothing to tune", wanted);
    if (tune && !setting_check_keys(tune, tunable, error))
        return false;
    if (tune && !used)
        setting_idle(tune, "the kernel has these parameters only on another device");
    return true;
}

static bool read_entry(const Section *section, const Setting *entry, GHashTable *listed,
                       Sweep *sweep, GError **error) {
    const char *name = NULL;
    if (!config_setting_is_group(entry))
        return setting_text(entry, &name, error) &&
               (add_built_ins(sweep, name, !g_hash_table_add(listed, (char *)name), error) ||
                setting_blame(entry, error));
    if (!setting_text(setting_member(entry, "name"), &name, error))
        return false;
    if (sweep->workload->whole_programs &&
        (setting_member(entry, "source") || setting_member(entry, "translate") ||
         setting_member(entry, "build")))
        return programs_read_kernel(section, entry, name, sweep, error);
    if (!setting_member(entry, "source"))
        return read_built_in(entry, name, sweep, error);
    return setting_check_keys_in(entry,
                                 (const char *const[]){"name", "source", "tune", "flags",
                                                       "libraries", "compiler", NULL},
                                 error) &&
           read_own_kernel(section, entry, name, sweep, error);
}

bool baseline_means(const char *pattern, const Kernel *kernel) {
    const char *equals = strchr(pattern, '='),
               *space = equals ? g_strrstr_len(pattern, equals - pattern, " ") : NULL;
    g_autofree char *name = g_strndup(pattern, space ? (size_t)(space - pattern) : strlen(pattern));
    return name_matches(name, kernel->name) || name_matches(pattern, kernel->name);
}

/* A built-in kernel that is named only as the baseline runs too. */
static bool read_baselines(const Setting *baseline, Sweep *sweep, GError **error) {
    if (!setting_values(baseline, NULL, sweep->baselines, error))
        return false;
    bool on_cpu = false;
    FOR_EACH(const char, pattern, sweep->baselines) {
        bool listed = false;
        FOR_EACH(const Kernel, kernel, sweep->kernels)
            listed |= baseline_means(pattern, kernel);
        if (!listed && !add_built_ins(sweep, pattern, false, error))
            return setting_blame(baseline, error);
        FOR_EACH(const Kernel, kernel, sweep->kernels)
            on_cpu |= kernel->device == CPU && baseline_means(pattern, kernel);
    }
    if (!sweep->workload->whole_programs || on_cpu)
        return true;
    const char *first = intern(sweep->workload->kernels->name);
    g_ptr_array_add(sweep->baselines, (char *)first);
    return add_built_ins(sweep, first, false, error);
}

bool kernels_read(const Section *section, Sweep *sweep, GError **error) {
    const Setting *kernels = section_get(section, "kernels");
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    if ((sweep->all_kernels = !kernels))
        add_built_ins(sweep, "*", false, NULL);
    else if (!setting_count(kernels))
        return setting_fail(kernels, error,
                            "kernels is an empty list; leave it out to run all built-in ones");
    for (size_t i = 0; i < setting_count(kernels); i++)
        if (!read_entry(section, setting_item(kernels, i), listed, sweep, error))
            return false;
    return read_baselines(section_get(section, "baseline"), sweep, error);
}
