#include "run/records.h"

#include <sys/utsname.h>

static void append_new(GString *text, json_t *record) {
    json_append_line(text, record);
    json_decref(record);
}

static json_t *record_sweep(const Sweep *sweep) {
    json_t *axes = json_array(), *facts = json_array();
    for (size_t axis = 0; axis < sweep->axis_count; axis++)
        json_array_append_new(axes, json_string(sweep->axes[axis].column));
    for (const char *const(*fact)[2] = sweep->workload->facts; (*fact)[0]; fact++)
        json_array_append_new(facts, json_pack("[ss]", (*fact)[0], (*fact)[1]));
    const Workload *workload = sweep->workload;
    return json_pack("{ss ss ss ss ss* ss* so so sI sO}", "type", "sweep", "name", sweep->name,
                     "workload", workload->name, "rate", workload->rate, "rate_label",
                     workload->rate_label, "input_column", workload->input_column, "axes", axes,
                     "facts", facts, "seed", (json_int_t)sweep->seed, "measure", sweep->measure);
}

json_t *record_values(const Variant *variant) {
    json_t *values = json_object();
    for (size_t i = 0; i < variant->kernel->parameters; i++)
        put_text(values, variant->kernel->tune[i].key, variant_value(variant, i));
    return values;
}

static json_t *record_roster(const Plan *plan, const Roster *roster) {
    json_t *runs = json_array();
    for (guint i = 0; i < roster->variants->len; i++) {
        const Variant *variant = roster->variants->pdata[i];
        json_array_append_new(runs,
                              json_pack("{ss ss ss so sb}", "run", variant->label, "kernel",
                                        variant->kernel->name, "tuning", variant->tuning, "values",
                                        record_values(variant), "baseline", roster->baseline[i]));
    }
    guint sweep = 0;
    g_ptr_array_find(plan->sweeps, roster->sweep, &sweep);
    return json_pack("{ss si ss so}", "type", "roster", "sweep", sweep, "settings",
                     roster->settings.text, "runs", runs);
}

static json_t *record_case(const Case *c) {
    json_t *values = json_array();
    for (size_t axis = 0; axis < c->roster->sweep->axis_count; axis++)
        json_array_append_new(values, json_string(axis == AXIS_INPUT ? c->input->label
                                                  : c->values[axis]  ? c->values[axis]
                                                                     : ""));
    return json_pack(
        "{ss ss si so ss* so* ss* ss*}", "type", "case", "id", c->id.text, "roster",
        (int)c->roster->index, "values", values, "file", c->input->path ? c->input->id : NULL,
        "shard", c->shard ? json_integer(c->shard) : NULL, "after",
        c->after ? c->after->id.text : NULL, "against", c->against ? c->against->id.text : NULL);
}

GString *record_plan(const Plan *plan, bool with_cases) {
    GString *text = g_string_new(NULL);
    FOR_EACH(const Sweep, sweep, plan->sweeps)
        append_new(text, record_sweep(sweep));
    FOR_EACH(const Roster, roster, plan->rosters)
        append_new(text, record_roster(plan, roster));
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
    json_t *record = json_pack("{ss ss sO sO s[]}", "version", KSWEEP_VERSION, "shard", shard,
                               "config", plan->config_files, "figures", plan->figures, "devices");
    put_text(record, "name", plan->name);
    put_text(record, "host", g_get_host_name());
    put_text(record, "system", description);
    return record;
}
