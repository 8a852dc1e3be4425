/* From a config file to its plan. */
#include "base/files.h"
#include "plan/expand.h"
#include "plan/kernels.h"
#include "plan/measure.h"
#include "plan/rules.h"
#include "plan/slurm.h"
#include "plan/sweep.h"

enum { MOST_SWEEPS = 2000 };

void plan_free(Plan *plan) {
    g_ptr_array_unref(plan->cases);
    g_ptr_array_unref(plan->lists);
    g_ptr_array_unref(plan->sweeps);
    g_ptr_array_unref(plan->workloads);
    json_decref(plan->config_files);
    json_decref(plan->view);
    g_ptr_array_unref(plan->slurm.setup);
    g_ptr_array_unref(plan->slurm.options);
    g_free(plan->name);
    g_free(plan->folder);
    g_free(plan);
}

/* Of `figures` or `tables`. */
static json_t *read_exhibits(const Config *config, const char *key, GError **error) {
    const Setting *figures = setting_member(config_root_setting(&config->tree), key);
    g_autoptr(json_t) list = figures ? json_array() : json_null();
    for (size_t i = 0; i < setting_count(figures); i++) {
        const Setting *item = setting_item(figures, i);
        if (config_setting_is_list(item)) {
            (void)setting_fail(item, error, "each of %s is a group, as in { kind = \"%s\"; }", key,
                               same(key, "tables") ? "runs" : "speedup");
            return NULL;
        }
        json_t *figure = config_setting_is_group(item)
                             ? setting_json(item)
                             : json_pack("{so}", "kind", setting_json(item));
        Place place = setting_place(item);
        g_autofree char *name = g_path_get_basename(place.file);
        g_autofree char *where = g_strdup_printf("%s:%d", name, place.line);
        put_text(figure, "@", where);
        json_array_append_new(list, figure);
    }
    return g_steal_pointer(&list);
}

static json_t *read_view(const Config *config, GError **error) {
    g_autoptr(json_t) figures = read_exhibits(config, "figures", error);
    g_autoptr(json_t) tables = figures ? read_exhibits(config, "tables", error) : NULL;
    return tables ? json_pack("{sO sO}", "figures", figures, "tables", tables) : NULL;
}

/* A config with no `sweeps` is itself one sweep. */
static const Setting *sweeps_of(const Config *config) {
    const Setting *root = config_root_setting(&config->tree),
                  *sweeps = setting_member(root, "sweeps");
    return sweeps ? sweeps : root;
}

static const Setting *workload_setting(const Config *config, size_t sweep) {
    const Setting *group = setting_item(sweeps_of(config), sweep);
    return section_get(&(Section){config, config_setting_is_group(group) ? group : NULL},
                       "workload");
}

static const Workload *load_own_workload(Plan *plan, const Setting *setting, const char *name,
                                         PlanSite site, GError **error) {
    const char *source;
    if (!source_read(setting, name, plan->folder, &source, error))
        return NULL;
    FOR_EACH(const Workload, known, plan->workloads)
        if (known->source == source)
            return known;
    Workload *workload = site.load_workload(plan->folder, source, error);
    if (workload)
        g_ptr_array_add(plan->workloads, workload);
    return workload;
}

/* Each sweep's, or NULL for one that names none. */
static GPtrArray *find_workloads(Plan *plan, const Config *config, PlanSite site, GError **error) {
    g_autoptr(GPtrArray) workloads = g_ptr_array_new();
    for (size_t i = 0; i < setting_count(sweeps_of(config)); i++) {
        const Setting *setting = workload_setting(config, i);
        const char *name = NULL;
        const Workload *workload = NULL;
        if (!setting_text(setting, &name, error))
            return NULL;
        if (name && names_workload_file(name))
            workload = load_own_workload(plan, setting, name, site, error);
        else if (name && !(workload = workload_find(name, error)))
            setting_prefix(setting, error);
        if (name && !workload)
            return NULL;
        g_ptr_array_add(workloads, (Workload *)workload);
    }
    return g_steal_pointer(&workloads);
}

/* `own` has the user's workloads. */
static bool check_top_level(const Config *config, const GPtrArray *own, GError **error) {
    const Setting *root = config_root_setting(&config->tree);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_ptr_array_add(keys, "sweeps");
    g_ptr_array_add(keys, "figures");
    g_ptr_array_add(keys, "tables");
    g_ptr_array_add(keys, "slurm");
    g_ptr_array_add(keys, "collection_url");
    if (!setting_member(root, "sweeps"))
        g_ptr_array_add(keys, "name");
    FOR_EACH(const Workload, workload, workloads_built_in())
        sweep_add_keys(workload, keys);
    FOR_EACH(const Workload, workload, own)
        sweep_add_keys(workload, keys);
    return measure_check_misplaced(root, keys, error) && setting_check_keys(root, keys, error);
}

static bool has_own_workload(const Config *config) {
    for (size_t i = 0; i < setting_count(sweeps_of(config)); i++) {
        const char *name = "";
        g_autoptr(GError) ignored = NULL;
        if (setting_text(workload_setting(config, i), &name, &ignored) && names_workload_file(name))
            return true;
    }
    return false;
}

/* Returns `stem`, with a number from the second time on. */
static const char *take_name(GHashTable *taken, const char *stem) {
    const char *name = intern(stem);
    for (int number = 2; !g_hash_table_add(taken, (char *)name); number++) {
        g_autofree char *numbered = g_strdup_printf("%s-%d", stem, number);
        name = intern(numbered);
    }
    return name;
}

/* Empty where it is absent or no text, which `plan` refuses. */
static const char *text_or_empty(const Setting *setting) {
    const char *text = "";
    g_autoptr(GError) ignored = NULL;
    return setting_text(setting, &text, &ignored) ? text : "";
}

/* One in C may name itself. Where that cannot be built, its file's name is the best guess. */
static const char *workload_name(const Config *config, size_t sweep, WorkloadLoader *load) {
    const char *written = text_or_empty(workload_setting(config, sweep));
    g_autoptr(GError) ignored = NULL;
    if (!names_workload_file(written)) {
        const Workload *built_in = workload_find(written, &ignored);
        return built_in ? built_in->name : written;
    }
    g_autofree char *stem = file_stem(written);
    Workload *own =
        g_str_has_suffix(written, ".c") ? load(config->folder, written, &ignored) : NULL;
    const char *name = intern(own ? own->name : stem);
    g_clear_pointer(&own, workload_free);
    return name;
}

static bool has_unnamed_sweep_with_baseline(const Setting *sweeps) {
    for (size_t i = 0; i < setting_count(sweeps); i++) {
        const Setting *sweep = setting_item(sweeps, i);
        if (config_setting_is_group(sweep) && setting_member(sweep, "baseline") &&
            !setting_member(sweep, "name"))
            return true;
    }
    return false;
}

/* By the sweeps' names. The top level's is under "". */
static json_t *read_baselines(const Config *config, WorkloadLoader *load) {
    const Setting *root = config_root_setting(&config->tree),
                  *sweeps = setting_member(root, "sweeps");
    json_t *baselines = json_object();
    if (setting_member(root, "baseline"))
        json_object_set_new(baselines, "", setting_json(setting_member(root, "baseline")));
    const bool needs_all_names = has_unnamed_sweep_with_baseline(sweeps);
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < setting_count(sweeps); i++) {
        const Setting *sweep = setting_item(sweeps, i);
        if (!config_setting_is_group(sweep))
            continue;
        const char *stem = text_or_empty(setting_member(sweep, "name"));
        if (!setting_member(sweep, "name") && needs_all_names)
            stem = workload_name(config, i, load);
        const char *name = take_name(taken, stem);
        if (setting_member(sweep, "baseline"))
            json_object_set_new(baselines, name, setting_json(setting_member(sweep, "baseline")));
    }
    return baselines;
}

/* The keys of a user's workload are not known without building it. */
json_t *plan_load_view(const char *path, WorkloadLoader *load_workload, GError **error) {
    g_autoptr(Config) config = config_load(path, error);
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    if (!config || (!has_own_workload(config) && !check_top_level(config, none, error)))
        return NULL;
    json_t *view = read_view(config, error);
    if (view)
        json_object_set_new(view, "baselines", read_baselines(config, load_workload));
    return view;
}

/* A sweep with no name is called after its workload. */
static bool name_sweep(const Plan *plan, const Section *section, Sweep *sweep, GError **error) {
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    FOR_EACH(const Sweep, other, plan->sweeps)
        if (other != sweep)
            g_hash_table_add(taken, (char *)intern(other->name));
    if (!sweep->name)
        sweep->name = take_name(taken, sweep->workload->name);
    else if (g_hash_table_contains(taken, intern(sweep->name)))
        return setting_fail(section->group, error,
                            "two sweeps are called \"%s\"; give each its own name", sweep->name);
    return true;
}

static const char *why_no_runs(const Sweep *sweep) {
    FOR_EACH(const Kernel, kernel, sweep->kernels)
        if (sweep->finds_devices && kernel->device == GPU && !sweep_uses(sweep, GPU))
            return "its kernels need a GPU, and none was found; `ksweep list` says why. To plan or "
                   "submit it from here, add devices = \"gpu\";";
    return "its kernels are for other devices, or all is excluded";
}

static bool add_sweep(Plan *plan, const Section *section, const Workload *workload, PlanSite site,
                      GError **error) {
    Sweep *sweep = g_new(Sweep, 1);
    g_ptr_array_add(plan->sweeps, sweep);
    if (!sweep_read(section, workload, site, sweep, error) ||
        !name_sweep(plan, section, sweep, error) || !rules_read(section, sweep, error))
        return false;
    if (!sweep_expand_required(sweep, error))
        return setting_blame(section_get(section, "kernels"), error);
    double runs = (double)plan->runs + sweep_count_runs(sweep);
    if (runs > MOST_RUNS)
        return setting_fail(
            section->group, error,
            "this makes %.0f runs, and the limit is %d; use fewer values, zip, sample or search",
            runs, MOST_RUNS);
    size_t before = plan->runs;
    if (!sweep_expand(sweep, plan, error))
        return setting_blame(section_get(section, "baseline"), error);
    if (plan->runs == before) {
        Place place = setting_place(section->group);
        notice("%s:%d: the sweep \"%s\" has no runs: %s", place.file, place.line, sweep->name,
               why_no_runs(sweep));
    }
    return true;
}

/* Two files of one name in different folders must stay apart in the results. */
static void separate_labels(const Plan *plan) {
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH(const Sweep, sweep, plan->sweeps)
        FOR_EACH(const Input, input, sweep->inputs) {
            const char *owner = g_hash_table_lookup(owners, input->label);
            const bool is_shared = owner && !same(owner, input->id);
            g_hash_table_insert(owners, g_strdup(input->label), is_shared ? "" : input->id);
        }
    FOR_EACH(const Sweep, sweep, plan->sweeps)
        FOR_EACH(Input, input, sweep->inputs)
            if (input->path && same(g_hash_table_lookup(owners, input->label), "")) {
                g_free(input->label);
                input->label = g_strdup(input->id);
            }
}

Plan *plan_load(const char *path, PlanSite site, GError **error) {
    g_autoptr(Config) config = config_load(path, error);
    if (!config)
        return NULL;
    g_autoptr(Plan) plan = g_new(Plan, 1);
    *plan = (Plan){
        .name = file_stem(path),
        .folder = g_strdup(config->folder),
        .config_files = json_incref(config->mended.files),
        .view = read_view(config, error),
        .workloads = g_ptr_array_new_with_free_func((GDestroyNotify)workload_free),
        .sweeps = g_ptr_array_new_with_free_func((GDestroyNotify)sweep_free),
        .lists = g_ptr_array_new_with_free_func((GDestroyNotify)run_list_free),
        .cases = g_ptr_array_new_with_free_func(g_free),
        .slurm = {.setup = g_ptr_array_new(), .options = g_ptr_array_new_with_free_func(g_free)}};
    const Setting *root = config_root_setting(&config->tree), *sweeps = sweeps_of(config);
    if (!plan->view)
        return NULL;
    if (setting_count(sweeps) > MOST_SWEEPS) {
        (void)setting_fail(sweeps, error, "a config may have at most %d sweeps", MOST_SWEEPS);
        return NULL;
    }
    g_autoptr(GPtrArray) workloads = find_workloads(plan, config, site, error);
    if (!workloads || !check_top_level(config, plan->workloads, error) ||
        !slurm_read(setting_member(root, "slurm"), &plan->slurm, error))
        return NULL;
    site.job_has_gpus &= slurm_has_gpus(&plan->slurm);
    for (guint i = 0; i < workloads->len; i++)
        if (!add_sweep(plan, &(Section){config, setting_item(sweeps, i)}, workloads->pdata[i], site,
                       error))
            return NULL;
    if (!plan->runs) {
        (void)setting_fail(sweeps, error, "there is nothing to run");
        return NULL;
    }
    separate_labels(plan);
    return g_steal_pointer(&plan);
}
