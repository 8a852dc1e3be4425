/* Reads one sweep's axes and settings. */
#include "base/files.h"
#include "device/library.h"
#include "plan/read.h"

#include <math.h>

static char *parse_size(const char *text, GError **error) {
    return parse_whole(text, 1, INT64_MAX, error);
}

static char *parse_precision(const char *text, GError **error) {
    const Precision *precision = precision_find(text, error);
    return precision ? g_strdup(precision->name) : NULL;
}

static char *parse_device(const char *text, GError **error) {
    int index;
    if (g_ascii_strcasecmp(text, "all") == 0)
        return g_strdup("all");
    const DeviceKind *kind = device_parse(text, &index, error);
    return !kind       ? NULL
           : index < 0 ? g_strdup(kind->name)
                       : g_strdup_printf("%s:%d", kind->name, index);
}

static char *parse_cache(const char *text, GError **error) {
    return parse_word(text, "cache state", (const char *const[]){"hot", "cold", NULL}, error);
}

static char *parse_threads(const char *text, GError **error) {
    return g_ascii_strcasecmp(text, "all") == 0 ? g_strdup("all") : parse_size(text, error);
}

static char *parse_library(const char *text, GError **error) {
    const LibraryName *known =
        strpbrk(text, "./") ? NULL : find_named(library_names, "library", text, error);
    return known || strpbrk(text, "./") ? g_strdup(known ? known->name : text) : NULL;
}

static const Axis core_axes[] = {
    [AXIS_INPUT] = {NULL, "input", NULL, NULL, NULL},
    [AXIS_SIZE] = {"sizes", "size", NULL, NULL, parse_size},
    [AXIS_PRECISION] = {"precisions", "precision", NULL, "f64", parse_precision},
    [AXIS_DEVICE] = {"devices", "device",
                     "\"cpu\", \"gpu\", \"gpu:N\", \"opencl\", \"opencl:N\", \"all\"; default: the "
                     "CPU and every GPU",
                     NULL, parse_device},
    [AXIS_CACHE] = {"caches", "cache", "\"hot\", \"cold\"", "hot", parse_cache},
    [AXIS_THREADS] = {"threads", "threads", "on the CPU: a number, or \"all\" for one a core",
                      "all", parse_threads},
    [AXIS_LIBRARY] = {"libraries", "library",
                      "the CBLAS that `blas` loads: \"openblas\", \"blis\", \"mkl\", or a file",
                      "openblas", parse_library},
};

Axis sweep_axis(const Workload *workload, size_t index) {
    if (index >= CORE_AXES)
        return workload->axes ? workload->axes[index - CORE_AXES] : (Axis){0};
    Axis axis = core_axes[index];
    bool loads_library = false;
    for (const BuiltIn *kernel = workload->kernels; kernel->name; kernel++)
        loads_library |= kernel->loads_library;
    if (workload->whole_programs && (index == AXIS_SIZE || index == AXIS_CACHE))
        return (Axis){.column = axis.column};
    if (index == AXIS_INPUT)
        return (Axis){workload->input_key, axis.column, workload->input_help,
                      workload->input_fallback};
    if (index == AXIS_SIZE)
        return (Axis){axis.key, axis.column, workload->size_help, workload->size_fallback,
                      workload->parse_size ? workload->parse_size : axis.parse};
    if (index == AXIS_PRECISION)
        axis.help = workload->precisions + 1;
    return index == AXIS_LIBRARY && !loads_library ? (Axis){.column = ""} : axis;
}

void sweep_add_keys(const Workload *workload, GPtrArray *keys) {
    static const char *const common[] = {"workload", "kernels", "baseline", "measure",
                                         "seed",     "zip",     "exclude",  "sample"};
    static const char *const for_kernels[] = {"energy", "save_output", "cutoff"};
    for (size_t i = 0; i < G_N_ELEMENTS(common); i++)
        g_ptr_array_add(keys, (char *)common[i]);
    for (size_t i = 0; !workload->whole_programs && i < G_N_ELEMENTS(for_kernels); i++)
        g_ptr_array_add(keys, (char *)for_kernels[i]);
    for (size_t axis = 0; sweep_axis(workload, axis).column; axis++)
        if (sweep_axis(workload, axis).key)
            g_ptr_array_add(keys, (char *)sweep_axis(workload, axis).key);
    for (const Option *option = workload->options; option && option->key; option++)
        g_ptr_array_add(keys, (char *)option->key);
}

bool sweep_uses(const Sweep *sweep, const DeviceKind *kind) {
    int index;
    FOR_EACH(const char, device, sweep->axes[AXIS_DEVICE].values)
        if (device_parse(device, &index, NULL) == kind)
            return true;
    return false;
}

void sweep_free(Sweep *sweep) {
    for (size_t axis = 0; axis < sweep->axis_count; axis++)
        g_ptr_array_unref(sweep->axes[axis].values);
    g_ptr_array_unref(sweep->inputs);
    g_ptr_array_unref(sweep->kernels);
    g_ptr_array_unref(sweep->baselines);
    json_decref(sweep->options);
    json_decref(sweep->files);
    json_decref(sweep->measure);
    g_free(sweep);
}

static bool read_inputs(const Section *section, Sweep *sweep, GError **error) {
    const Workload *workload = sweep->workload;
    const Setting *setting = workload->input_key ? section_get(section, workload->input_key) : NULL;
    InputPlace place = {section->config->folder, NULL, sweep->options};
    if (!setting_text(section_get(section, "collection_url"), &place.collection_url, error))
        return false;
    g_autoptr(json_t) fallback = setting ? NULL : json_string(workload->input_fallback);
    if (!workload->input_key)
        input_add(sweep->inputs, g_strdup(""), g_strdup(""));
    else if (fallback && !workload->find_inputs(fallback, &place, sweep->inputs, error))
        return setting_blame(section->group, error);
    else if (!fallback && !setting_count(setting))
        return setting_fail(setting ? setting : section->group, error, "this sweep needs %s: %s",
                            workload->input_key, workload->input_help);
    for (size_t i = 0; i < setting_count(setting); i++) {
        const Setting *item = setting_item(setting, i);
        const char *text;
        if (!config_setting_is_group(item) &&
            (config_setting_is_list(item)
                 ? setting_fail(item, error, "%s has a list inside its list", workload->input_key)
                 : setting_text(item, &text, error)) == false)
            return false;
        g_autoptr(json_t) value = setting_json(item);
        if (!workload->find_inputs(value, &place, sweep->inputs, error))
            return setting_blame(item, error);
    }
    FOR_EACH(const Input, input, sweep->inputs)
        g_ptr_array_add(sweep->axes[AXIS_INPUT].values, (char *)intern(input->id));
    return true;
}

static bool check_sizes(const Section *section, const Sweep *sweep, GError **error) {
    const Setting *sizes = section_get(section, "sizes");
    const Input *generated = NULL;
    if (sweep->workload->whole_programs)
        return true;
    FOR_EACH(const Input, input, sweep->inputs)
        generated = generated || input->path ? generated : input;
    if (generated && !sweep->axes[AXIS_SIZE].values->len)
        return setting_fail(*generated->label && section_get(section, sweep->workload->input_key)
                                ? section_get(section, sweep->workload->input_key)
                                : section->group,
                            error, "%s needs sizes, as in sizes = [\"1Ki\", \"4Ki\"];",
                            *generated->label ? generated->label : "this sweep");
    if (!generated && setting_member(section->group, "sizes"))
        setting_idle(sizes, "files have their own size");
    int64_t size;
    FOR_EACH(const char, text, sweep->axes[AXIS_SIZE].values)
        if (!sweep->workload->parse_size &&
            !parse_count(text, 1, sweep->workload->largest_size, &size, error))
            return setting_blame(sizes, error);
    return true;
}

static bool check_fit(const Section *section, const Sweep *sweep, GError **error) {
    for (size_t index = CORE_AXES; index < sweep->axis_count; index++) {
        Axis axis = sweep_axis(sweep->workload, index);
        const Setting *setting = section_get(section, axis.key);
        FOR_EACH(const char, value, sweep->axes[index].values)
            if (axis.fits && !axis.fits(sweep->inputs, value, error))
                return setting_blame(setting ? setting : section->group, error);
    }
    /* An option of the top level may be there for another sweep. */
    for (const Option *option = sweep->workload->options; option && option->key; option++) {
        const Setting *own = setting_member(section->group, option->key);
        if (!own || !option->fits)
            continue;
        json_t *given = json_object_get(sweep->options, option->key), *value;
        const char *name;
        json_object_foreach(given, name, value)
            if (!option->fits(sweep->inputs, name, error))
                return setting_blame(own, error);
        for (size_t i = 0; text_at(given, i); i++)
            if (!option->fits(sweep->inputs, text_at(given, i), error))
                return setting_blame(own, error);
    }
    return true;
}

/* A top-level list may hold precisions for other workloads' sake. */
static bool check_precisions(const Section *section, Sweep *sweep, GError **error) {
    GPtrArray *values = sweep->axes[AXIS_PRECISION].values;
    for (guint i = values->len; i-- > 0;) {
        g_autofree char *spaced = g_strdup_printf(" %s ", (char *)values->pdata[i]);
        if (strstr(sweep->workload->precisions, spaced))
            continue;
        if (values->len == 1 || setting_member(section->group, "precisions"))
            return setting_fail(section_get(section, "precisions"), error,
                                "%s has no precision%sbut only%s", sweep->workload->name, spaced,
                                sweep->workload->precisions);
        g_ptr_array_remove_index(values, i);
    }
    return true;
}

static bool check_libraries(const Section *section, const Sweep *sweep, GError **error) {
    FOR_EACH(const char, library, sweep->axes[AXIS_LIBRARY].values) {
        g_autofree char *file = library_file(library, section->config->folder);
        if (g_path_is_absolute(file) && !g_file_test(file, G_FILE_TEST_IS_REGULAR))
            return setting_fail(section_get(section, "libraries"), error,
                                "there is no file %s; paths are relative to the config file", file);
    }
    return true;
}

/* A range with no end needs a cutoff to end it. */
static bool read_cutoff(const Section *section, Sweep *sweep, GError **error) {
    const Setting *cutoff = section_get(section, "cutoff");
    bool open = sweep->open_from < sweep->axes[AXIS_SIZE].values->len;
    sweep->cutoff = sweep->workload->cutoff > 0 ? sweep->workload->cutoff : open ? 1 : INFINITY;
    if (!cutoff || !same(config_setting_get_string(cutoff), "false"))
        return setting_positive(cutoff, &sweep->cutoff, error);
    sweep->cutoff = INFINITY;
    return !open || setting_fail(cutoff, error, "a range with no `to` needs a cutoff");
}

static bool read_axes(const Section *section, Sweep *sweep, PlanSite site, GError **error) {
    for (Axis axis; (axis = sweep_axis(sweep->workload, sweep->axis_count)).column;) {
        size_t index = sweep->axis_count++;
        Dimension *dimension = &sweep->axes[index];
        *dimension = (Dimension){intern(axis.key ? axis.key : ""), axis.column, g_ptr_array_new()};
        if (index == AXIS_INPUT || !axis.key)
            continue;
        const Setting *setting = section_get(section, axis.key);
        if (!(index == AXIS_SIZE ? setting_sizes(setting, axis.parse, sweep->workload->largest_size,
                                                 dimension->values, &sweep->open_from, error)
                                 : setting_values(setting, axis.parse, dimension->values, error)))
            return false;
        if (!dimension->values->len && axis.fallback)
            g_ptr_array_add(dimension->values, (char *)intern(axis.fallback));
    }
    GPtrArray *devices = sweep->axes[AXIS_DEVICE].values;
    bool all = g_ptr_array_find(devices, intern("all"), NULL);
    if ((sweep->finds_devices = all || !devices->len)) {
        g_ptr_array_set_size(devices, 0);
        for (const DeviceKind *kind = device_kinds; kind->name && (all || kind <= GPU); kind++)
            if (kind == CPU || (kind == GPU && site.job_has_gpus) || site.has(kind))
                g_ptr_array_add(devices, (char *)intern(kind->name));
    }
    if ((sweep->cpu_for_baseline = sweep->workload->whole_programs && !sweep_uses(sweep, CPU)))
        g_ptr_array_add(devices, (char *)intern(CPU->name));
    return read_inputs(section, sweep, error) && check_sizes(section, sweep, error) &&
           check_fit(section, sweep, error) && check_precisions(section, sweep, error) &&
           check_libraries(section, sweep, error) && read_cutoff(section, sweep, error);
}

static bool read_option(const Section *section, const Option *option, Sweep *sweep,
                        GError **error) {
    const Setting *setting = section_get(section, option->key);
    if (option->check) {
        if (setting)
            json_object_set_new(sweep->options, option->key, setting_json(setting));
        return !setting || option->check(json_object_get(sweep->options, option->key), error) ||
               setting_blame(setting, error);
    }
    const char *text = option->words[0];
    if (!setting_text(setting, &text, error))
        return false;
    g_autofree char *path = resolve_path(section->config->folder, text);
    g_autofree char *word = parse_word(text, option->key, option->words, NULL);
    if (word)
        put_text(sweep->options, option->key, word);
    else if (option->file && g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        g_autofree char *id = relative_path(section->config->folder, path);
        put_text(sweep->options, option->key, path);
        put_text(sweep->files, id, path);
    } else {
        parse_word(text, option->key, option->words, error);
        if (option->file)
            g_prefix_error(error, "there is no file %s, and it is an ", path);
        return setting_blame(setting, error);
    }
    return true;
}

/* A sweep's `measure` overrides the top level's key by key. Whichever of `samples` and `tolerance`
 * or `budget` comes later decides when to stop. */
static bool read_measure_group(const Setting *group, Sweep *sweep, GError **error) {
    static const char *const keys[] = {"tolerance", "budget", "timeout", "samples",
                                       "timing",    "guards", NULL};
    static const char *const timings[] = {"graph", "wall", NULL};
    json_t *measure = sweep->measure;
    double tolerance = member_number(measure, "tolerance"),
           budget = member_number(measure, "budget");
    int64_t samples = setting_member(group, "tolerance") || setting_member(group, "budget")
                          ? 0
                          : member_integer(measure, "samples");
    const char *timing = member_text(measure, "timing");
    bool guards = json_is_true(json_object_get(measure, "guards"));
    if (!setting_check_keys_in(group, keys, error) ||
        !setting_positive(setting_member(group, "tolerance"), &tolerance, error) ||
        !setting_positive(setting_member(group, "budget"), &budget, error) ||
        !setting_positive(setting_member(group, "timeout"), &sweep->timeout, error) ||
        !setting_whole(setting_member(group, "samples"), 1, 1000000, &samples, error) ||
        !setting_text(setting_member(group, "timing"), &timing, error) ||
        !setting_truth(setting_member(group, "guards"), &guards, error))
        return false;
    for (const char *const *key = (const char *const[]){"tolerance", "budget", NULL};
         samples && *key; key++)
        if (setting_member(group, *key))
            setting_idle(setting_member(group, *key), "samples fixes the count");
    if (tolerance >= 1)
        return setting_fail(setting_member(group, "tolerance"), error,
                            "tolerance is a fraction: write 0.01 for 1%%");
    g_autofree char *word = parse_word(timing, "timing", timings, error);
    if (!word)
        return setting_blame(setting_member(group, "timing"), error);
    put_number(measure, "tolerance", tolerance);
    put_number(measure, "budget", budget);
    put_number(measure, "samples", (double)samples);
    put_text(measure, "timing", word);
    json_object_set_new(measure, "guards", json_boolean(guards));
    return true;
}

static bool read_measure(const Section *section, Sweep *sweep, GError **error) {
    const Setting *groups[] = {
        setting_member(config_root_setting(&section->config->tree), "measure"),
        setting_member(section->group, "measure")};
    bool energy = false;
    if (!setting_truth(section_get(section, "energy"), &energy, error))
        return false;
    sweep->timeout = 300;
    sweep->measure = json_pack("{sf sf si ss sb sb}", "tolerance", 0.01, "budget", 2.0, "samples",
                               0, "timing", "graph", "guards", true, "energy", energy);
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        if (groups[i] && !read_measure_group(groups[i], sweep, error))
            return false;
    return true;
}

bool sweep_read(const Section *section, Sweep *sweep, PlanSite site, GError **error) {
    *sweep = (Sweep){.folder = intern(section->config->folder),
                     .inputs = g_ptr_array_new_with_free_func((GDestroyNotify)input_free),
                     .kernels = g_ptr_array_new_with_free_func((GDestroyNotify)kernel_free),
                     .baselines = g_ptr_array_new(),
                     .options = json_object(),
                     .files = json_object()};
    const Setting *workload = section_get(section, "workload");
    const char *name = NULL;
    if (!setting_text(workload, &name, error))
        return false;
    if (name && !(sweep->workload = workload_find(name, error)))
        return setting_blame(workload, error);
    g_assert(workloads[0]);

    /* A misspelt key comes first, since it may be the workload's. */
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_ptr_array_add(keys, "name");
    for (const Workload *const *each = workloads; *each; each++)
        if (!sweep->workload || sweep->workload == *each)
            sweep_add_keys(*each, keys);
    for (const char *const *key = (const char *const[]){"figures", "slurm", "collection_url", NULL};
         *key && config_setting_is_root(section->group); key++)
        g_ptr_array_add(keys, (char *)*key);
    if (!setting_check_keys(section->group, keys, error))
        return false;
    if (!sweep->workload)
        return setting_fail(section->group, error,
                            "there is nothing to run here; a sweep starts like this: "
                            "sweeps = ({ workload = \"%s\"; %s = [...]; });",
                            workloads[0]->name, workloads[0]->input_key);
    int64_t seed = 1;
    if (!setting_text(setting_member(section->group, "name"), &sweep->name, error) ||
        !setting_whole(section_get(section, "seed"), 0, INT64_MAX, &seed, error) ||
        !setting_truth(section_get(section, "save_output"), &sweep->save_output, error))
        return false;
    sweep->seed = seed;
    sweep->save_output &= !sweep->workload->whole_programs; /* a top-level one is for the others */
    for (const Option *option = sweep->workload->options; option && option->key; option++)
        if (!read_option(section, option, sweep, error))
            return false;
    return read_measure(section, sweep, error) && read_axes(section, sweep, site, error) &&
           kernels_read(section, sweep, error);
}
