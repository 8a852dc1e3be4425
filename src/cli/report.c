#include "report/report.h"
#include "cli/cli.h"
#include "journal/merge.h"
#include "report/view.h"
#include "run/own_workload.h"

static char *out, *config;
static gboolean samples;

static void tell_of_unused_baselines(const json_t *view, const Journal *journal) {
    const char *name;
    json_t *patterns;
    json_object_foreach(json_object_get(view, "baselines"), name, patterns) {
        bool is_used = !*name; /* the top level's is for all sweeps */
        FOR_EACH(const PlannedSweep, sweep, journal->sweeps)
            is_used |= same(sweep->name, name);
        if (!is_used)
            notice("these results have no sweep \"%s\", so its baseline has no effect", name);
    }
}

static int report(char **folders, GError **error) {
    if (folders[1] && !out) {
        error_set(error, ERROR_USAGE, "to merge folders, say where the report goes: --out DIR");
        return EXIT_USAGE;
    }
    find_result_folders(folders);
    const char *folder = out ? out : folders[0];
    g_autoptr(json_t) given = config ? plan_load_view(config, own_workload_load, error) : NULL;
    if (config && !given)
        return EXIT_USAGE;
    g_autoptr(Journal) journal = journal_open((const char *const *)folders, samples, error);
    if (!journal) {
        if (!error_is(*error, ERROR_USAGE))
            report_set_aside(folder);
        return EXIT_USAGE;
    }
    g_autoptr(json_t) view = given ? json_incref(given) : view_in_force(journal, folder);
    if (!view_set_baselines(view, journal, error))
        return EXIT_USAGE;
    tell_of_unused_baselines(given, journal);
    g_autoptr(Table) table = table_new(journal, 0);
    Counts counts = count_runs(table, NULL);
    int status = report_and_judge(table, folder, given, counts, error);
    if (!*error && out && !journal_copy_into(journal, out, error))
        return EXIT_PROBLEM;
    if (!*error && samples)
        say("Samples: %s/samples.csv", folder);
    if (!*error && counts.missing)
        say("Missing: %s/missing.csv", folder);
    return status;
}

const CliCommand report_command = {
    "report",
    "DIR...",
    "Rebuild tables and figures from journals",
    "  ksweep report results/sweep --config sweep.cfg\n  ksweep report shard1 shard2 --out merged",
    1,
    G_MAXINT,
    (const GOptionEntry[]){{"out", 0, 0, G_OPTION_ARG_FILENAME, &out,
                            "Where the report goes; the folder itself by default", "DIR"},
                           {"config", 0, 0, G_OPTION_ARG_FILENAME, &config,
                            "Take the figures, tables and baseline from this config", "CONFIG"},
                           {"samples", 0, 0, G_OPTION_ARG_NONE, &samples,
                            "Also write every sample to samples.csv", NULL},
                           {0}},
    report};
