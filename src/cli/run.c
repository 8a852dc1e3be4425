#include "run/run.h"
#include "base/process.h"
#include "cli/cli.h"
#include "report/report.h"

enum { MOST_SHARDS = 100000 };

static char *out, *shard;
static gboolean retry;

static bool parse_shard(RunOptions *options, GError **error) {
    g_auto(GStrv) parts = g_strsplit(shard ? shard : "1/1", "/", 2);
    int64_t k, n;
    if (g_strv_length(parts) != 2 || !parse_count(parts[1], 1, MOST_SHARDS, &n, NULL) ||
        !parse_count(parts[0], 1, n, &k, NULL))
        return fail_as(error, ERROR_USAGE, "--shard takes K/N, with K from 1 to N, and N up to %d",
                       MOST_SHARDS);
    options->shard = (int)k;
    options->shards = (int)n;
    return true;
}

static int run(char **operands, GError **error) {
    RunOptions options = {.retry = retry, .progress = console_progress};
    g_autoptr(Plan) plan =
        parse_shard(&options, error) ? load_checked_plan(operands[0], NULL, error) : NULL;
    if (!plan)
        return EXIT_USAGE;
    g_autofree char *folder = out ? g_strdup(out) : g_build_filename("results", plan->name, NULL);
    options.folder = folder;
    stop_on_signals();
    g_autoptr(Journal) journal = journal_new(false);
    g_autoptr(GHashTable) own =
        report_check_folder(folder, error) ? run_plan(plan, &options, journal, error) : NULL;
    if (!own)
        return EXIT_PROBLEM;
    g_autoptr(Table) table = table_new(journal, 0);
    Counts counts = count_runs(table, own);
    int status = report_and_judge(table, folder, NULL, counts, error);
    if (stop_signal())
        say("Stopped. The same command goes on from here.");
    else if (counts.failures)
        say("A kernel that you edit runs again by itself; --retry runs the failures again as they "
            "are.");
    return stop_signal() ? EXIT_SIGNAL + stop_signal() : counts.missing ? EXIT_PROBLEM : status;
}

const CliCommand run_command = {
    "run",
    "CONFIG",
    "Run what is not yet done, then report",
    "  ksweep run sweep.cfg\n  ksweep run sweep.cfg --out tonight --shard 2/8",
    1,
    1,
    (const GOptionEntry[]){
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &out,
         "The result folder; results/<config name> by default", "DIR"},
        {"shard", 0, 0, G_OPTION_ARG_FILENAME, &shard, "Run only part K of N, counted from 1",
         "K/N"},
        {"retry", 0, 0, G_OPTION_ARG_NONE, &retry, "Run the failures again", NULL},
        {0}},
    run};
