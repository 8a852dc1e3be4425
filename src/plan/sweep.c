#include "plan/sweep.h"

#include "base/files.h"
#include "device/library.h"
#include "plan/kernels.h"
#include "plan/measure.h"
#include "plan/space.h"

#include <math.h>

void sweep_add_keys(const Workload *workload, GPtrArray *keys) {
    static const char *const common[] = {"workload", "kernels", "baseline", "measure", "seed",
                                         "zip",      "exclude", "sample",   "search"};
    static const char *const for_functions[] = {"energy", "counters", "save_output", "cutoff"};
    for (size_t i = 0; i < G_N_ELEMENTS(common); i++)
        g_ptr_array_add(keys, (char *)common[i]);
    for (size_t i = 0; !workload->planning.programs && i < G_N_ELEMENTS(for_functions); i++)
        g_ptr_array_add(keys, (char *)for_functions[i]);
    for (size_t axis = 0; axis < workload->axis_count; axis++)
        if (workload->axes[axis].key)
            g_ptr_array_add(keys, (char *)workload->axes[axis].key);
    for (const Option *option = workload->planning.options; option->key; option++)
        g_ptr_array_add(keys, (char *)option->key);
}

void sweep_free(Sweep *sweep) {
    for (size_t axis = 0; axis < sweep->axis_count; axis++)
        g_ptr_array_unref(sweep->axes[axis].values);
    g_free(sweep->axes);
    g_ptr_array_unref(sweep->inputs);
    g_ptr_array_unref(sweep->kernels);
    g_ptr_array_unref(sweep->baselines);
    codec_clear(&settings_layout, &sweep->settings);
    json_decref(sweep->options);
    json_decref(sweep->files);
    g_clear_pointer(&sweep->rules, rules_free);
    g_free(sweep);
}

/* The place to blame for a setting that may be absent. */
static const Setting *setting_or_group(const Setting *setting, const Section *section) {
    return setting ? setting : section->group;
}

static bool read_inputs(const Section *section, Sweep *sweep, GError **error) {
    const Planning *planning = &sweep->workload->planning;
    const Setting *setting = planning->input_key ? section_get(section, planning->input_key) : NULL;
    InputPlace place = {section->config->folder, NULL, sweep->options};
    if (!setting_text(section_get(section, "collection_url"), &place.collection_url, error))
        return false;
    g_autoptr(json_t) fallback = setting ? NULL : json_string(planning->input_fallback);
    if (!planning->input_key)
        input_add(sweep->inputs, g_strdup(""), g_strdup(""));
    else if (fallback && !planning->find_inputs(fallback, &place, sweep->inputs, error))
        return setting_blame(section->group, error);
    else if (!fallback && !setting_count(setting))
        return setting_fail(setting_or_group(setting, section), error, "this sweep needs %s: %s",
                            planning->input_key, planning->input_help);
    for (size_t i = 0; i < setting_count(setting); i++) {
        const Setting *item = setting_item(setting, i);
        const char *text;
        if (config_setting_is_list(item))
            return setting_fail(item, error, "%s has a list inside its list", planning->input_key);
        if (!config_setting_is_group(item) && !setting_text(item, &text, error))
            return false;
        g_autoptr(json_t) value = setting_json(item);
        if (!planning->find_inputs(value, &place, sweep->inputs, error))
            return setting_blame(item, error);
    }
    FOR_EACH(const Input, input, sweep->inputs)
        g_ptr_array_add(sweep->axes[AXIS_INPUT].values, (char *)intern(input->id));
    return true;
}

static bool check_sizes(const Section *section, const Sweep *sweep, GError **error) {
    const char *key = sweep->workload->axes[AXIS_SIZE].key;
    const Input *generated = NULL;
    if (!key)
        return true;
    FOR_EACH(const Input, input, sweep->inputs)
        if (!generated && !input->path)
            generated = input;
    if (!generated && setting_member(section->group, key))
        setting_idle(section_get(section, key), "files have their own size");
    if (!generated || sweep->axes[AXIS_SIZE].values->len)
        return true;
    const Setting *inputs = NULL;
    const char *subject = "this sweep";
    if (*generated->label) {
        inputs = section_get(section, sweep->workload->planning.input_key);
        subject = generated->label;
    }
    return setting_fail(setting_or_group(inputs, section), error,
                        "%s needs %s, as in %s = [\"1Ki\", \"4Ki\"];", subject, key, key);
}

static bool check_fit(const Section *section, const Sweep *sweep, GError **error) {
    for (size_t index = CORE_AXES; index < sweep->axis_count; index++) {
        const Axis *axis = &sweep->workload->axes[index];
        const Setting *setting = section_get(section, axis->key);
        if (!sweep->axes[index].values->len)
            return setting_fail(section->group, error, "this sweep needs %s%s%s", axis->key,
                                *axis->help ? ": " : "", axis->help);
        FOR_EACH(const char, value, sweep->axes[index].values)
            if (axis->rules.fits && !axis->rules.fits(sweep->inputs, value, error))
                return setting_blame(setting_or_group(setting, section), error);
    }
    /* An option of the top level may be there for another sweep. */
    for (const Option *option = sweep->workload->planning.options; option->key; option++) {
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
        if (strstr(sweep->workload->description.precisions, spaced))
            continue;
        if (values->len == 1 || setting_member(section->group, "precisions"))
            return setting_fail(section_get(section, "precisions"), error,
                                "%s has no precision%sbut only%s", sweep->workload->name, spaced,
                                sweep->workload->description.precisions);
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
    sweep->cutoff = open ? 1 : INFINITY;
    if (sweep->workload->planning.cutoff > 0)
        sweep->cutoff = sweep->workload->planning.cutoff;
    if (!cutoff || !same(config_setting_get_string(cutoff), "false"))
        return setting_positive(cutoff, &sweep->cutoff, error);
    sweep->cutoff = INFINITY;
    return !open || setting_fail(cutoff, error, "a range with no `to` needs a cutoff");
}

static bool read_axis(const Section *section, size_t index, Sweep *sweep, GError **error) {
    const Axis *axis = &sweep->workload->axes[index];
    GPtrArray *values = sweep->axes[index].values;
    if (index == AXIS_INPUT || !axis->key)
        return true;
    const Setting *setting = section_get(section, axis->key);
    bool read = index == AXIS_SIZE ? setting_sizes(setting, axis, axis->parameter->most, values,
                                                   &sweep->open_from, error)
                                   : setting_values(setting, axis, values, error);
    if (!values->len && axis->fallback)
        g_ptr_array_add(values, (char *)intern(axis->fallback));
    return read;
}

static void choose_devices(Sweep *sweep, PlanSite site) {
    GPtrArray *devices = sweep->axes[AXIS_DEVICE].values;
    bool all = g_ptr_array_find(devices, intern("all"), NULL);
    sweep->finds_devices = all || !devices->len;
    if (sweep->finds_devices) {
        g_ptr_array_set_size(devices, 0);
        for (const DeviceKind *kind = device_kinds; kind->name && (all || kind <= GPU); kind++)
            if (kind == CPU || (kind == GPU && site.job_has_gpus) || site.has(kind))
                g_ptr_array_add(devices, (char *)intern(kind->name));
    }
    sweep->cpu_for_baseline = sweep->workload->planning.cpu_baseline && !sweep_uses(sweep, CPU);
    if (sweep->cpu_for_baseline)
        g_ptr_array_add(devices, (char *)intern(CPU->name));
}

static bool read_axes(const Section *section, Sweep *sweep, PlanSite site, GError **error) {
    sweep->axis_count = sweep->workload->axis_count;
    sweep->axes = g_new(Dimension, sweep->axis_count);
    sweep->open_from = G_MAXUINT;
    for (size_t index = 0; index < sweep->axis_count; index++) {
        const Axis *axis = &sweep->workload->axes[index];
        sweep->axes[index] =
            (Dimension){intern(axis->key ? axis->key : ""), axis->column, g_ptr_array_new()};
    }
    for (size_t index = 0; index < sweep->axis_count; index++)
        if (!read_axis(section, index, sweep, error))
            return false;
    choose_devices(sweep, site);
    return read_inputs(section, sweep, error) && check_sizes(section, sweep, error) &&
           check_fit(section, sweep, error) && check_precisions(section, sweep, error) &&
           check_libraries(section, sweep, error) && read_cutoff(section, sweep, error);
}

/* One of an option's words, or the id of a file. */
static json_t *read_word_or_file(const Setting *setting, const Option *option, Sweep *sweep,
                                 GError **error) {
    const char *text = option->words[0];
    if (!setting_text(setting, &text, error))
        return NULL;
    g_autofree char *path = resolve_path(sweep->folder, text);
    g_autofree char *word = parse_word(text, option->key, option->words, NULL);
    if (word)
        return json_string(word);
    if (option->file && g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        g_autofree char *id = relative_path(sweep->folder, path);
        put_text(sweep->files, id, path);
        return json_string(id);
    }
    parse_word(text, option->key, option->words, error);
    if (option->file)
        g_prefix_error(error, "there is no file %s, and it is an ", path);
    setting_prefix(setting, error);
    return NULL;
}

static bool read_option(const Section *section, const Option *option, Sweep *sweep,
                        GError **error) {
    const Setting *setting = section_get(section, option->key);
    if (option->check && !setting)
        return true;
    g_autoptr(json_t) value =
        option->check ? setting_json(setting) : read_word_or_file(setting, option, sweep, error);
    if (!value)
        return false;
    if (option->check && !option->check(value, error))
        return setting_blame(setting, error);
    Settings *settings = &sweep->settings;
    json_t *options = option->incidental ? settings->incidental_options : settings->options;
    json_object_set(options, option->key, value);
    json_object_set(sweep->options, option->key, value);
    return true;
}

/* A misspelt key comes first, since it may be the workload's. */
static bool check_keys(const Section *section, const Workload *workload, GError **error) {
    static const char *const top_level[] = {"figures", "tables", "slurm", "collection_url"};
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_ptr_array_add(keys, "name");
    FOR_EACH(const Workload, each, workloads_built_in())
        if (!workload)
            sweep_add_keys(each, keys);
    if (workload)
        sweep_add_keys(workload, keys);
    for (size_t i = 0; config_setting_is_root(section->group) && i < G_N_ELEMENTS(top_level); i++)
        g_ptr_array_add(keys, (char *)top_level[i]);
    return measure_check_misplaced(section->group, keys, error) &&
           setting_check_keys(section->group, keys, error);
}

/* OpenCL is not among the default devices, but a user's kernel for it asks for one. */
static void add_devices_of_kernels(Sweep *sweep, PlanSite site) {
    FOR_EACH(const Kernel, kernel, sweep->kernels)
        if (sweep->finds_devices && !kernel->built_in && !sweep_uses(sweep, kernel->device) &&
            site.has(kernel->device))
            g_ptr_array_add(sweep->axes[AXIS_DEVICE].values, (char *)intern(kernel->device->name));
}

bool sweep_read(const Section *section, const Workload *workload, PlanSite site, Sweep *sweep,
                GError **error) {
    *sweep = (Sweep){
        .folder = intern(section->config->folder),
        .workload = workload,
        .inputs = g_ptr_array_new_with_free_func((GDestroyNotify)input_free),
        .kernels = g_ptr_array_new_with_free_func((GDestroyNotify)kernel_free),
        .baselines = g_ptr_array_new(),
        .settings = {.seed = 1, .options = json_object(), .incidental_options = json_object()},
        .options = json_object(),
        .files = json_object()};
    if (!check_keys(section, workload, error))
        return false;
    if (!workload)
        return setting_fail(section->group, error,
                            "there is nothing to run here; a sweep starts like this: "
                            "workload = \"NAME\"; and `ksweep list` shows the names");
    Settings *settings = &sweep->settings;
    if (!setting_text(setting_member(section->group, "name"), &sweep->name, error) ||
        !setting_whole(section_get(section, "seed"), 0, INT64_MAX, &settings->seed, error) ||
        !setting_truth(section_get(section, "save_output"), &settings->save_output, error))
        return false;
    if (workload->planning.programs) /* a top-level one is for the other sweeps */
        settings->save_output = false;
    for (const Option *option = workload->planning.options; option->key; option++)
        if (!read_option(section, option, sweep, error))
            return false;
    if (!measure_read(section, sweep, error) || !read_axes(section, sweep, site, error) ||
        !kernels_read(section, sweep, error))
        return false;
    add_devices_of_kernels(sweep, site);
    return true;
}
