#include "base/process.h"
#include "cli/cli.h"
#include "report/sheet.h"
#include "run/devices.h"
#include "run/run.h"
#include "run/sanitize.h"

static gboolean as_json, sanitize;

static json_t *json_of_case(const Case *c) {
    const Sweep *sweep = c->list->sweep;
    json_t *values = json_object();
    put_text(values, "sweep", sweep->name);
    for (size_t axis = 0; axis < sweep->axis_count; axis++)
        put_text(values, sweep->axes[axis].column,
                 axis == AXIS_INPUT ? c->input->label : c->values[axis]);
    if (sweep->workload->size_column)
        put_text(values, sweep->workload->size_column, c->values[AXIS_SIZE]);
    return values;
}

static json_t *json_of_run(const Checked *checked) {
    const Variant *variant = checked->build->variant;
    const Result *result = &checked->result;
    json_t *run = json_object();
    put_text(run, "kernel", variant->kernel->name);
    json_object_set_new(run, "tuning", variant_tuning(variant));
    json_object_set_new(run, "case", json_of_case(checked->c));
    put_text(run, "status", status_names[result->status]);
    put_text(run, "reason", result->reason);
    put_text(run, "flags", result->flags);
    put_text(run, "note", result->note);
    if (result->status == STATUS_OK)
        return run;
    json_t *where = codec_encode(&fault_layout, &result->fault);
    put_number(where, "got", result->fault.got);
    put_number(where, "expected", result->fault.expected);
    json_object_set_new(run, "where", where);
    put_text(run, "log", result->log);
    return run;
}

/* Takes `runs`. `problem` is why the check as a whole has failed, or NULL. */
static void print_json(bool passed, const char *problem, json_t *runs) {
    g_autoptr(json_t) all = json_pack("{sb}", "ok", passed);
    put_text(all, "error", problem);
    json_object_set_new(all, "runs", runs);
    g_autofree char *dumped = json_dumps(all, JSON_INDENT(2));
    g_autoptr(GString) text = g_string_new(dumped);
    print(g_string_append_c(text, '\n'));
}

static void append_run(const Checked *checked, GString *text) {
    const Result *result = &checked->result;
    g_autofree char *where = case_describe(checked->c);
    const char *detail = result->status == STATUS_OK ? result->flags : result->reason;
    g_autofree char *line = g_strdup_printf("%s on %s: %s: %s\n", result->label, where,
                                            status_names[result->status], detail);
    g_autofree char *advice = recorder_advice(checked->c, checked->build->variant->kernel, result);
    append_printable(text, line);
    if (advice) {
        append_printable(text, advice);
        g_string_append_c(text, '\n');
    }
}

/* Each kernel's first run with each status and flags. A plain `ok` needs no line. */
static void print_text(const GArray *all, Counts counts) {
    g_autoptr(GHashTable) shown = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < all->len; i++) {
        const Checked *checked = &g_array_index(all, Checked, i);
        const Result *result = &checked->result;
        char *kind = g_strdup_printf("%p %d %s", (const void *)checked->build->variant->kernel,
                                     result->status, result->flags);
        if (g_hash_table_add(shown, kind) && (result->status != STATUS_OK || *result->flags))
            append_run(checked, text);
    }
    g_autofree char *words = describe_counts(counts);
    g_string_append_printf(text, "%s\n", words);
    print(text);
}

static int conclude(const GArray *all) {
    Counts counts = {all->len};
    g_autoptr(Skips) skips = skips_new();
    json_t *runs = json_array();
    for (guint i = 0; i < all->len; i++) {
        const Checked *checked = &g_array_index(all, Checked, i);
        const Kernel *kernel = checked->build->variant->kernel;
        counts.statuses[checked->result.status]++;
        counts.failures += status_is_failure(checked->result.status);
        skips_add(skips, kernel->name, !kernel->built_in, &checked->result);
        json_array_append_new(runs, json_of_run(checked));
    }
    g_autofree char *problem =
        all->len ? skips_describe(skips) : g_strdup("it has no run for this machine's devices");
    bool passed = !counts.failures && !problem;
    if (as_json)
        print_json(passed, problem, runs);
    else {
        json_decref(runs);
        print_text(all, counts);
    }
    if (problem)
        say("ksweep: %s", problem);
    return passed ? EXIT_OK : EXIT_PROBLEM;
}

static int check_plan(const char *config, GError **error) {
    g_autoptr(Plan) plan = load_checked_plan(config, devices_include, false, NULL, error);
    if (!plan)
        return EXIT_USAGE;
    stop_on_signals();
    g_autoptr(Builds) builds = builds_new((BuildOptions){0});
    g_autoptr(GArray) all = run_check(plan, builds, console_progress, error);
    if (!all || (sanitize && !sanitize_runs(all, console_progress, error)))
        return EXIT_PROBLEM;
    return stop_signal() ? EXIT_SIGNAL + stop_signal() : conclude(all);
}

static int check(char **operands, GError **error) {
    int status = check_plan(operands[0], error);
    if (*error && as_json)
        print_json(false, (*error)->message, json_array());
    return status;
}

const CliCommand check_command = {
    "check",
    "CONFIG",
    "Build and check each run, and time none",
    "  ksweep check sweep.cfg\n  ksweep check sweep.cfg --json --sanitize",
    1,
    1,
    (const GOptionEntry[]){
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print each run's verdict as JSON", NULL},
        {"sanitize", 0, 0, G_OPTION_ARG_NONE, &sanitize,
         "Also run your kernels under ASan or compute-sanitizer", NULL},
        {0}},
    check};
