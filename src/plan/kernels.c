#include "plan/kernels.h"

#include "base/files.h"
#include "base/frozen.h"
#include "build/toolchain.h"
#include "plan/python.h"
#include "plan/require.h"
#include "plan/tune.h"
#include "workloads/programs.h"

void kernel_free(Kernel *kernel) {
    for (size_t i = 0; i < kernel->parameters; i++) {
        g_ptr_array_unref(kernel->tune[i].values);
        g_free(kernel->tune[i].numbers);
    }
    g_ptr_array_unref(kernel->conditions);
    g_free(kernel->tune);
    g_ptr_array_unref(kernel->sources);
    g_ptr_array_unref(kernel->flags);
    g_ptr_array_unref(kernel->libraries);
    g_ptr_array_unref(kernel->variants);
    json_decref(kernel->words);
    g_free(kernel);
}

static Kernel *find_kernel(const Sweep *sweep, const char *name, const DeviceKind *device) {
    FOR_EACH(Kernel, kernel, sweep->kernels)
        if (kernel->device == device && g_ascii_strcasecmp(kernel->name, name) == 0)
            return kernel;
    return NULL;
}

/* Every key of an entry counts, but for those that only say which runs there are. */
static Digest digest_entry(const Setting *entry, const BuiltIn *built_in) {
    static const char *const incidental[] = {"name", "tune", "require"};
    g_autoptr(json_t) keys = entry ? setting_json(entry) : json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(incidental); i++)
        json_object_del(keys, incidental[i]);
    if (built_in)
        put_text(keys, "kernel", built_in->name);
    return digest_json(keys);
}

/* A name that is given again gets a number, so that a kernel can be measured against itself. */
static Kernel *add_kernel(Sweep *sweep, const char *name, const DeviceKind *device,
                          const BuiltIn *built_in, const Setting *entry) {
    g_autofree char *unique = g_strdup(name);
    for (int number = 2; find_kernel(sweep, unique, device); number++) {
        g_free(unique);
        unique = g_strdup_printf("%s-%d", name, number);
    }
    Kernel *kernel = g_new(Kernel, 1);
    *kernel = (Kernel){.name = intern(unique),
                       .device = device,
                       .built_in = built_in,
                       .entry = digest_entry(entry, built_in),
                       .sources = g_ptr_array_new(),
                       .flags = g_ptr_array_new(),
                       .libraries = g_ptr_array_new(),
                       .words = json_object(),
                       .require = "",
                       .conditions = g_ptr_array_new_with_free_func((GDestroyNotify)condition_free),
                       .variants = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(sweep->kernels, kernel);
    return kernel;
}

static const DeviceKind *device_named(const char *name) {
    return find_named(device_kinds, "device", name, NULL);
}

static bool fail_no_kernel(const Sweep *sweep, const char *pattern, GError **error) {
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const BuiltIn *built_in = sweep->workload->planning.kernels; built_in->name; built_in++)
        if (!g_ptr_array_find_with_equal_func(known, built_in->name, g_str_equal, NULL))
            g_ptr_array_add(known, (char *)built_in->name);
    FOR_EACH(const Kernel, kernel, sweep->kernels)
        if (!kernel->built_in)
            g_ptr_array_add(known, (char *)kernel->name);
    if (strchr(pattern, '.'))
        return fail(error,
                    "unknown kernel \"%s\"; for a file of your own, write { source = \"%s\"; }",
                    pattern, pattern);
    if (!known->len)
        return fail(error,
                    "unknown kernel \"%s\"; %s has no built-in kernels, so each needs a "
                    "source, as in { source = \"kernel.c\"; }",
                    pattern, sweep->workload->name);
    return fail_unknown(error, "kernel", pattern, known);
}

/* A workload in Python lends its reference as two kernels. */
static bool add_references(Sweep *sweep, const char *pattern) {
    static const char *const names[] = {"reference", "reference-compiled"};
    const char *source = sweep->workload->source;
    if (!source || !source_is_python(source))
        return false;
    g_autoptr(GPtrArray) devices = python_devices(NULL, sweep->folder, source, NULL);
    bool matched = false;
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        FOR_EACH(const DeviceKind, device, devices) {
            if (!name_matches(pattern, names[i]))
                continue;
            matched = true;
            if (find_kernel(sweep, names[i], device))
                continue;
            Kernel *kernel = add_kernel(sweep, names[i], device, NULL, NULL);
            g_ptr_array_add(kernel->sources, (char *)source);
            put_text(kernel->words, "function", "reference");
            put_text(kernel->words, "compile", i ? "true" : "false");
        }
    return matched;
}

/* Adds those that match and are not there yet, or with `again`, all that match. */
static bool add_built_ins(Sweep *sweep, const char *pattern, bool again, GError **error) {
    bool matched = add_references(sweep, pattern);
    for (const BuiltIn *built_in = sweep->workload->planning.kernels; built_in->name; built_in++) {
        if (!name_matches(pattern, built_in->name))
            continue;
        matched = true;
        const DeviceKind *device = device_named(built_in->device);
        const Kernel *present = find_kernel(sweep, built_in->name, device);
        if (again || !present || present->built_in != built_in)
            add_kernel(sweep, built_in->name, device, built_in, NULL);
    }
    return matched || fail_no_kernel(sweep, pattern, error);
}

static void add_keys(GPtrArray *keys, const char *const *more) {
    for (; *more; more++)
        g_ptr_array_add(keys, (char *)*more);
}

static const char *const keys_of_all[] = {"name", "source", "tune", "require", "allow", NULL};

/* Those that the entry of a user's kernel takes. */
static void add_own_kernel_keys(const Workload *workload, GPtrArray *keys) {
    const Programs *programs = workload->planning.programs;
    add_keys(keys, keys_of_all);
    if (!programs) {
        add_keys(keys, (const char *const[]){"flags", "libraries", "compiler", NULL});
        add_keys(keys, python_keys);
        return;
    }
    g_ptr_array_add(keys, "device");
    add_keys(keys, programs->own_keys);
    add_keys(keys, programs->common_keys);
}

static bool check_entry_keys(const Setting *entry, const Workload *workload, bool built_in,
                             GError **error) {
    const Programs *programs = workload->planning.programs;
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    if (!built_in)
        add_own_kernel_keys(workload, keys);
    else {
        add_keys(keys, keys_of_all);
        g_ptr_array_add(keys, "kernel");
    }
    if (built_in && programs) {
        add_keys(keys, programs->own_keys);
        add_keys(keys, programs->built_in_keys);
        add_keys(keys, programs->common_keys);
    }
    return setting_check_keys(entry, keys, error);
}

static bool read_allowance(const Setting *allow, Kernel *kernel, GError **error) {
    if (!allow)
        return true;
    if (!setting_check_keys_in(allow, (const char *const[]){"tolerance", NULL}, error) ||
        !setting_positive(setting_member(allow, "tolerance"), &kernel->allowed_error, error))
        return false;
    return (kernel->allowed_error > 0 && kernel->allowed_error < 1) ||
           setting_fail(allow, error,
                        "allow needs a tolerance below 1, as in allow = { tolerance = 1e-9; }");
}

static bool read_words(const Setting *entry, const char *const *keys, Kernel *kernel,
                       GError **error) {
    for (; *keys; keys++) {
        const Setting *setting = setting_member(entry, *keys);
        g_autoptr(GPtrArray) words = g_ptr_array_new();
        /* These are paths, which a shell would split. */
        bool read = same(*keys, "depends") ? setting_values(setting, NULL, words, error)
                                           : setting_arguments(setting, words, error);
        if (!read)
            return false;
        json_t *list = setting ? json_array() : NULL;
        FOR_EACH(const char, word, words)
            json_array_append_new(list, json_string(word));
        if (list)
            json_object_set_new(kernel->words, *keys, list);
    }
    return true;
}

/* The rest of an entry that is a way to build whole programs. */
static bool read_program_steps(const Setting *entry, const Sweep *sweep, Kernel *kernel,
                               GError **error) {
    const Programs *programs = sweep->workload->planning.programs;
    if (!read_words(entry, programs->own_keys, kernel, error) ||
        !read_words(entry, programs->built_in_keys, kernel, error) ||
        !read_words(entry, programs->common_keys, kernel, error))
        return false;
    g_autoptr(json_t) tuning = json_object();
    for (size_t i = 0; i < kernel->parameters; i++)
        put_text(tuning, kernel->tune[i].key, kernel->tune[i].values->pdata[0]);
    const ProgramKernel view = kernel_as_program(kernel, tuning);
    const char *key = NULL;
    if (programs->check_kernel(&view, sweep->inputs, sweep->folder, &key, error))
        return true;
    const Setting *blamed = key ? setting_member(entry, key) : NULL;
    return setting_blame(blamed ? blamed : entry, error);
}

/* What every entry may have. */
static bool read_common(const Setting *entry, const Sweep *sweep, Kernel *kernel, GError **error) {
    bool tunable = !kernel->built_in || kernel->built_in->tunable;
    const Setting *tune = setting_member(entry, "tune");
    if (tunable && !tune_read(tune, kernel, error))
        return false;
    /* A built-in kernel may have these parameters only on another device. */
    bool has_all = !tune || kernel->parameters == (size_t)config_setting_length(tune);
    return (!has_all || require_read(setting_member(entry, "require"), sweep, kernel, error)) &&
           read_allowance(setting_member(entry, "allow"), kernel, error) &&
           (!sweep->workload->planning.programs || read_program_steps(entry, sweep, kernel, error));
}

static bool read_program_kernel(const Setting *entry, const char *name, Sweep *sweep,
                                GError **error) {
    const Setting *where = setting_member(entry, "device");
    const char *pattern = NULL, *kind = NULL;
    if (!setting_text(setting_member(entry, "source"), &pattern, error) ||
        !setting_text(where, &kind, error))
        return false;
    if (!kind)
        kind = pattern && g_str_has_suffix(pattern, ".cu") ? GPU->name : CPU->name;
    g_autofree char *word =
        parse_word(kind, "device", (const char *const[]){"cpu", "gpu", NULL}, error);
    if (!word)
        return setting_blame(where, error);
    Kernel *kernel = add_kernel(sweep, name ? name : "", device_named(word), NULL, entry);
    if (pattern)
        g_ptr_array_add(kernel->sources, (char *)pattern);
    return read_common(entry, sweep, kernel, error) &&
           (name || setting_fail(entry, error, "this kernel needs a name"));
}

bool source_read(const Setting *setting, const char *text, const char *folder, const char **source,
                 GError **error) {
    g_autofree char *path = resolve_path(folder, text);
    g_autofree char *relative = relative_path(folder, path);
    g_autofree char *read = frozen_path(path);
    if (!toolchain_of(text, error))
        return setting_blame(setting, error);
    if (!g_file_test(read, G_FILE_TEST_IS_REGULAR))
        return setting_fail(setting, error,
                            "there is no file %s; paths are relative to the config file", path);
    if (strpbrk(relative, "\"\n\r"))
        return setting_fail(setting, error,
                            "a compiler cannot include a file with \" or a line break in its name");
    *source = intern(relative);
    return true;
}

static bool read_sources(const Setting *setting, const char *folder, GPtrArray *sources,
                         GError **error) {
    if (!setting_values(setting, NULL, sources, error))
        return false;
    for (guint i = 0; i < sources->len; i++)
        if (!source_read(setting, sources->pdata[i], folder, (const char **)&sources->pdata[i],
                         error))
            return false;
    return true;
}

static bool read_python_kernel(const Setting *entry, const char *name, const char *source,
                               Sweep *sweep, GError **error) {
    g_autoptr(GPtrArray) devices = python_devices(entry, sweep->folder, source, error);
    if (!devices)
        return false;
    FOR_EACH(const DeviceKind, device, devices) {
        Kernel *kernel = add_kernel(sweep, name, device, NULL, entry);
        g_ptr_array_add(kernel->sources, (char *)source);
        if (!python_read_options(entry, sweep, kernel, error) ||
            !read_common(entry, sweep, kernel, error))
            return false;
    }
    return true;
}

static bool read_own_kernel(const Setting *entry, const char *name, Sweep *sweep, GError **error) {
    const Setting *source = setting_member(entry, "source");
    g_autoptr(GPtrArray) sources = g_ptr_array_new();
    if (!read_sources(source, sweep->folder, sources, error))
        return false;
    const Toolchain *toolchain = toolchain_linking(sources, error);
    if (!toolchain)
        return setting_blame(source, error);
    g_autofree char *stem = file_stem(sources->pdata[0]);
    if (!name)
        name = stem;
    if (source_is_python(sources->pdata[0]))
        return read_python_kernel(entry, name, sources->pdata[0], sweep, error);
    for (const char *const *key = python_keys; *key; key++)
        if (setting_member(entry, *key))
            return setting_fail(setting_member(entry, *key), error, "%s is for kernels in Python",
                                *key);
    Kernel *kernel = add_kernel(sweep, name, device_named(toolchain->device), NULL, entry);
    g_ptr_array_extend(kernel->sources, sources, NULL, NULL);
    return setting_text(setting_member(entry, "compiler"), &kernel->compiler, error) &&
           setting_arguments(setting_member(entry, "flags"), kernel->flags, error) &&
           setting_arguments(setting_member(entry, "libraries"), kernel->libraries, error) &&
           read_common(entry, sweep, kernel, error);
}

/* On each device, the kernel is tuned by those of the parameters that it has there. */
static bool read_built_in(const Setting *entry, const char *name, Sweep *sweep, GError **error) {
    const Setting *tune = setting_member(entry, "tune");
    const char *wanted = name;
    if (!setting_text(setting_member(entry, "kernel"), &wanted, error))
        return false;
    if (!wanted)
        return setting_fail(entry, error,
                            "a kernel needs a source file, or the name of a built-in one");
    const bool is_renamed = name && name != wanted;
    bool found = false, used = false;
    g_autoptr(GPtrArray) tunable = g_ptr_array_new();
    for (const BuiltIn *built_in = sweep->workload->planning.kernels; built_in->name; built_in++) {
        if (g_ascii_strcasecmp(wanted, built_in->name) != 0)
            continue;
        const char *own_name = is_renamed ? name : built_in->name;
        Kernel *kernel =
            add_kernel(sweep, own_name, device_named(built_in->device), built_in, entry);
        if (built_in->tunable)
            add_keys(tunable, built_in->tunable);
        if (!read_common(entry, sweep, kernel, error))
            return false;
        found = true;
        used |= kernel->parameters && sweep_uses(sweep, kernel->device);
    }
    if (!found)
        return fail_no_kernel(sweep, wanted, error) || setting_blame(entry, error);
    if (tune && !tunable->len)
        return setting_fail(tune, error, "%s has nothing to tune", wanted);
    if (tune && !setting_check_keys(tune, tunable, error))
        return false;
    if (tune && !used)
        setting_idle(tune, "the kernel has these parameters only on another device");
    return true;
}

static bool is_users_own(const Setting *entry, const Programs *programs) {
    if (programs && programs->own_keys)
        for (const char *const *key = programs->own_keys; *key; key++)
            if (setting_member(entry, *key))
                return true;
    return setting_member(entry, "source") != NULL;
}

static bool read_entry(const Setting *entry, GHashTable *listed, Sweep *sweep, GError **error) {
    const Programs *programs = sweep->workload->planning.programs;
    const char *name = NULL;
    if (!config_setting_is_group(entry))
        return setting_text(entry, &name, error) &&
               (add_built_ins(sweep, name, !g_hash_table_add(listed, (char *)name), error) ||
                setting_blame(entry, error));
    bool own = is_users_own(entry, programs);
    if (!check_entry_keys(entry, sweep->workload, !own, error) ||
        !setting_text(setting_member(entry, "name"), &name, error))
        return false;
    if (!own)
        return read_built_in(entry, name, sweep, error);
    return programs ? read_program_kernel(entry, name, sweep, error)
                    : read_own_kernel(entry, name, sweep, error);
}

/* In "mine BLOCK=128", the name ends at the space before the first `=`. */
bool baseline_means(const char *pattern, const Kernel *kernel) {
    const char *equals = strchr(pattern, '=');
    const char *space = equals ? g_strrstr_len(pattern, equals - pattern, " ") : NULL;
    g_autofree char *name = space ? g_strndup(pattern, space - pattern) : g_strdup(pattern);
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
    const char *usual = intern(sweep->workload->planning.cpu_baseline);
    if (!usual || on_cpu)
        return true;
    g_ptr_array_add(sweep->baselines, (char *)usual);
    return add_built_ins(sweep, usual, false, error);
}

bool kernels_read(const Section *section, Sweep *sweep, GError **error) {
    enum { MOST_KERNELS = 2000 };
    const Setting *kernels = section_get(section, "kernels");
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    sweep->all_kernels = !kernels;
    if (!kernels && !add_built_ins(sweep, "*", false, NULL))
        return setting_fail(
            section->group, error,
            "this sweep needs kernels, as in kernels = ({ source = \"kernel.c\"; });");
    if (kernels && !setting_count(kernels))
        return setting_fail(kernels, error,
                            "kernels is an empty list; leave it out to run all built-in ones");
    for (size_t i = 0; i < setting_count(kernels); i++) {
        if (!read_entry(setting_item(kernels, i), listed, sweep, error))
            return false;
        if (sweep->kernels->len > MOST_KERNELS)
            return setting_fail(kernels, error, "a sweep may have at most %d kernels",
                                MOST_KERNELS);
    }
    return read_baselines(section_get(section, "baseline"), sweep, error);
}
