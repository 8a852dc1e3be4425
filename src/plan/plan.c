#include "plan/read.h"

void plan_free(Plan *plan) {
    g_ptr_array_unref(plan->cases);
    g_ptr_array_unref(plan->rosters);
    g_ptr_array_unref(plan->sweeps);
    json_decref(plan->config_files);
    json_decref(plan->figures);
    g_ptr_array_unref(plan->slurm.setup);
    g_ptr_array_unref(plan->slurm.options);
    g_free(plan->name);
    g_free(plan->folder);
    g_free(plan);
}

static json_t *read_figures(const Config *config, GError **error) {
    const Setting *figures = setting_member(config_root_setting(&config->tree), "figures");
    g_autoptr(json_t) list = figures ? json_array() : json_null();
    for (size_t i = 0; i < setting_count(figures); i++) {
        const Setting *item = setting_item(figures, i);
        if (config_setting_is_list(item)) {
            (void)setting_fail(item, error, "a figure is a group, as in { kind = \"speedup\"; }");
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

static bool check_top_level(const Config *config, GError **error) {
    const Setting *root = config_root_setting(&config->tree);
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_ptr_array_add(keys, "sweeps");
    g_ptr_array_add(keys, "figures");
    g_ptr_array_add(keys, "slurm");
    g_ptr_array_add(keys, "collection_url");
    if (!setting_member(root, "sweeps"))
        g_ptr_array_add(keys, "name");
    for (const Workload *const *workload = workloads; *workload; workload++)
        sweep_add_keys(*workload, keys);
    return setting_check_keys(root, keys, error);
}

json_t *plan_load_figures(const char *path, GError **error) {
    g_autoptr(Config) config = config_load(path, error);
    return config && check_top_level(config, error) ? read_figures(config, error) : NULL;
}

static bool name_is_taken(const Plan *plan, const Sweep *sweep, const char *name) {
    FOR_EACH(const Sweep, other, plan->sweeps)
        if (other != sweep && same(other->name, name))
            return true;
    return false;
}

/* A sweep with no name is called after its workload, and numbered from the second on. */
static bool name_sweep(const Plan *plan, const Section *section, Sweep *sweep, GError **error) {
    if (sweep->name && name_is_taken(plan, sweep, sweep->name))
        return setting_fail(section->group, error,
                            "two sweeps are called \"%s\"; give each its own name", sweep->name);
    for (int number = 1; !sweep->name || name_is_taken(plan, sweep, sweep->name); number++) {
        g_autofree char *name = number == 1
                                    ? g_strdup(sweep->workload->name)
                                    : g_strdup_printf("%s-%d", sweep->workload->name, number);
        sweep->name = intern(name);
    }
    return true;
}

static bool add_sweep(Plan *plan, const Section *section, PlanSite site, GError **error) {
    Sweep *sweep = g_new(Sweep, 1);
    g_ptr_array_add(plan->sweeps, sweep);
    g_auto(Rules) rules = {0};
    if (!sweep_read(section, sweep, site, error) || !name_sweep(plan, section, sweep, error) ||
        !rules_read(section, sweep, &rules, error))
        return false;
    double runs = (double)plan->runs + sweep_count_runs(sweep, &rules);
    if (runs > MOST_RUNS)
        return setting_fail(
            section->group, error,
            "this makes %.0f runs, and the limit is %d; use fewer values, zip or sample", runs,
            MOST_RUNS);
    size_t before = plan->runs;
    if (!sweep_expand(sweep, &rules, plan, error))
        return setting_blame(section_get(section, "baseline"), error);
    if (plan->runs == before) {
        Place place = setting_place(section->group);
        notice("%s:%d: the sweep \"%s\" has no runs: its kernels are for other devices, or all is "
               "excluded",
               place.file, place.line, sweep->name);
    }
    return true;
}

/* Two files of one name in different folders must stay apart in the results. */
static void separate_labels(const Plan *plan) {
    g_autoptr(GHashTable) owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH(const Sweep, sweep, plan->sweeps)
        FOR_EACH(const Input, input, sweep->inputs) {
            const char *owner = g_hash_table_lookup(owners, input->label);
            g_hash_table_insert(owners, g_strdup(input->label),
                                !owner || same(owner, input->id) ? input->id : "");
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
    if (!config || !check_top_level(config, error))
        return NULL;
    g_autoptr(Plan) plan = g_new(Plan, 1);
    *plan = (Plan){.name = g_path_get_basename(path),
                   .folder = g_strdup(config->folder),
                   .config_files = json_incref(config->mended.files),
                   .figures = read_figures(config, error),
                   .sweeps = g_ptr_array_new_with_free_func((GDestroyNotify)sweep_free),
                   .rosters = g_ptr_array_new_with_free_func((GDestroyNotify)roster_free),
                   .cases = g_ptr_array_new_with_free_func(g_free),
                   .slurm = {.setup = g_ptr_array_new(), .options = g_ptr_array_new()}};
    if (!plan->figures || !slurm_read(setting_member(config_root_setting(&config->tree), "slurm"),
                                      &plan->slurm, error))
        return NULL;
    site.job_has_gpus &= slurm_has_gpus(&plan->slurm);
    char *ending = strrchr(plan->name, '.');
    if (ending && ending != plan->name)
        *ending = '\0';

    /* A config with no `sweeps` is itself one sweep. */
    const Setting *root = config_root_setting(&config->tree),
                  *sweeps = setting_member(root, "sweeps");
    sweeps = sweeps ? sweeps : root;
    for (size_t i = 0; i < setting_count(sweeps); i++)
        if (!add_sweep(plan, &(Section){config, setting_item(sweeps, i)}, site, error))
            return NULL;
    if (!plan->runs) {
        (void)setting_fail(sweeps, error, "there is nothing to run");
        return NULL;
    }
    separate_labels(plan);
    return g_steal_pointer(&plan);
}
