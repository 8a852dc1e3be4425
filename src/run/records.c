#include "run/records.h"

#include "base/files.h"
#include "base/frozen.h"
#include "base/text.h"
#include "device/counters.h"

#include <sys/utsname.h>

static void append_new(GString *text, json_t *record) {
    json_append_line(text, record);
    json_decref(record);
}

/* Those that a kernel names outright are known ahead, so that the config's figures can use them. */
static void add_kernel_metrics(const Sweep *sweep, const char *source, json_t *metrics) {
    g_autofree char *path = resolve_path(sweep->folder, source);
    g_autofree char *text = frozen_text(path);
    if (!text)
        return;
    g_autoptr(GPtrArray) names =
        text_matches("\\bksweep(?:_metric\\s*\\([^,;]*,|\\.metric\\()\\s*[\"'](\\w+)[\"']", text);
    FOR_EACH(const char, name, names)
        if (is_free_column_name(name))
            json_array_append_new(metrics, json_pack("[ss]", name, name));
}

static json_t *record_metrics(const Sweep *sweep) {
    const Description *description = &sweep->workload->description;
    json_t *metrics = json_array();
    for (size_t i = 0; i < description->metric_count; i++)
        json_array_append_new(metrics, json_pack("[ss]", description->metrics[i].name,
                                                 description->metrics[i].label));
    g_auto(GStrv) counters = g_strsplit(sweep->settings.measure.counters, " ", -1);
    for (char **name = counters; *name; name++)
        json_array_append_new(metrics, json_pack("[ss]", counter_column(*name), *name));
    FOR_EACH(const Kernel, kernel, sweep->kernels)
        FOR_EACH(const char, source, kernel->sources)
            add_kernel_metrics(sweep, source, metrics);
    return metrics;
}

/* A user's metrics may be anything, unless its throughput counts the first. */
static const char *size_measure_of(const Workload *workload) {
    const Description *description = &workload->description;
    bool has_own =
        !workload->source || description->takes_matrices || *description->throughput_label;
    return has_own && description->metric_count ? description->metrics[0].name : "size";
}

static json_t *record_sweep(const Sweep *sweep) {
    const Workload *workload = sweep->workload;
    json_t *axes = json_array(), *defaults = json_object();
    for (size_t axis = 0; axis < sweep->axis_count; axis++) {
        json_array_append_new(axes, json_string(sweep->axes[axis].column));
        g_autofree char *usual = NULL;
        if (axis >= CORE_AXES && workload->axes[axis].fallback)
            usual = axis_parse(&workload->axes[axis], workload->axes[axis].fallback, NULL);
        put_text(defaults, sweep->axes[axis].column, usual);
    }
    json_t *record = json_pack("{ss ss ss ss}", "type", "sweep", "name", sweep->name, "workload",
                               workload->name, "rate", workload->description.throughput);
    put_text(record, "rate_label", workload->description.throughput_label);
    put_text(record, "input_column", workload->planning.input_column);
    put_text(record, "size_column", workload->size_column);
    put_text(record, "size_measure", size_measure_of(workload));
    json_object_set_new(record, "axes", axes);
    json_object_set_new(record, "defaults", defaults);
    json_object_set_new(record, "facts", record_metrics(sweep));
    json_object_set_new(record, "seed", json_integer(sweep->settings.seed));
    json_object_set_new(record, "measure", codec_encode(&measure_layout, &sweep->settings.measure));
    return record;
}

static json_t *record_run_list(const Plan *plan, const RunList *list) {
    json_t *runs = json_array();
    for (guint i = 0; i < list->variants->len; i++) {
        const Variant *variant = list->variants->pdata[i];
        const Kernel *kernel = variant->kernel;
        json_t *run =
            json_pack("{ss ss ss so sb sb}", "run", variant->label, "kernel", kernel->name,
                      "tuning", variant->tuning, "values", variant_tuning(variant), "baseline",
                      list->baseline[i], "users", !kernel->built_in);
        if (kernel->searched) {
            put_text(run, "search", search_space_digest(list->sweep, kernel).text);
            json_object_set_new(run, "search_mark", json_integer(search_mark(list->sweep, kernel)));
        }
        json_array_append_new(runs, run);
    }
    guint sweep = 0;
    g_ptr_array_find(plan->sweeps, list->sweep, &sweep);
    return json_pack("{ss si ss so}", "type", "runs", "sweep", sweep, "settings",
                     list->settings.text, "runs", runs);
}

static json_t *record_case(const Case *c) {
    json_t *values = json_array();
    for (size_t axis = 0; axis < c->list->sweep->axis_count; axis++) {
        const char *value = axis == AXIS_INPUT ? c->input->label : c->values[axis];
        json_array_append_new(values, json_string(value ? value : ""));
    }
    json_t *record = json_pack("{ss ss si so}", "type", "case", "id", c->id.text, "list",
                               (int)c->list->index, "values", values);
    if (c->input->path)
        json_object_set_new(record, "file", json_string(c->input->id));
    if (c->shard)
        json_object_set_new(record, "shard", json_integer(c->shard));
    if (c->after)
        put_text(record, "after", c->after->id.text);
    if (c->against)
        put_text(record, "against", c->against->id.text);
    return record;
}

GString *record_plan(const Plan *plan, bool with_cases) {
    GString *text = g_string_new(NULL);
    FOR_EACH(const Sweep, sweep, plan->sweeps)
        append_new(text, record_sweep(sweep));
    FOR_EACH(const RunList, list, plan->lists)
        append_new(text, record_run_list(plan, list));
    for (guint i = 0; with_cases && i < plan->cases->len; i++)
        append_new(text, record_case(plan->cases->pdata[i]));
    return text;
}

json_t *record_session(const Plan *plan, const char *shard) {
    struct utsname system;
    uname(&system);
    g_autofree char *distribution = g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME);
    g_autofree char *description = g_strdup_printf(
        "%s, Linux %s, %s", distribution ? distribution : "?", system.release, system.machine);
    json_t *record = json_pack("{ss ss sO s[]}", "version", KSWEEP_VERSION, "shard", shard,
                               "config", plan->config_files, "devices");
    json_object_update(record, plan->view);
    put_text(record, "commit", installed_commit());
    put_text(record, "name", plan->name);
    put_text(record, "host", g_get_host_name());
    put_text(record, "system", description);
    return record;
}
