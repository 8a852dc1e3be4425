#include "run/run.h"
#include "base/frozen.h"
#include "base/process.h"
#include "cli/cli.h"
#include "cluster/jobs.h"
#include "plan/shard.h"
#include "report/report.h"
#include "run/devices.h"

#include <signal.h>

static char *out, *shard, *frozen;
static gboolean retry, requeue, dry_run;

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

/* Not what the node finds: one with a broken GPU must fail, and not plan something else. */
static bool job_has(const DeviceKind *kind) {
    return kind == GPU && !same(g_getenv("CUDA_VISIBLE_DEVICES"), "");
}

/* By this plan's split, which a later session in the folder may not share. */
static Counts count_own(const Table *table, const Plan *plan, const RunOptions *options) {
    g_autoptr(GHashTable) own = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH(Case, c, plan->cases)
        if (options->shards == 1 || c->shard == options->shard)
            g_hash_table_add(own, c->id.text);
    return count_runs(table, own);
}

/* Another job writes the report. */
static int end_task(Counts counts, bool progressed, GError **error) {
    g_autofree char *words = describe_counts(counts);
    say("%s", words);
    bool unfinished = counts.missing || counts.unconfirmed;
    if (stop_signal() == SIGUSR1 && unfinished && !jobs_requeue(progressed, error))
        return EXIT_PROBLEM;
    if (stop_signal() && unfinished)
        return EXIT_SIGNAL + stop_signal();
    return counts.failures || unfinished ? EXIT_PROBLEM : EXIT_OK;
}

static int end_with_report(const Table *table, const char *folder, Counts counts, bool progressed,
                           GError **error) {
    if (!progressed && !stop_signal() && !counts.missing)
        say("There was nothing to measure.");
    const int status = report_and_judge(table, folder, NULL, counts, error);
    if (stop_signal()) {
        say("Stopped. The same command goes on from here.");
        return EXIT_SIGNAL + stop_signal();
    }
    if (counts.failures)
        say("A kernel that you edit runs again by itself; --retry runs the failures again as they "
            "are.");
    return counts.missing ? EXIT_PROBLEM : status;
}

static int run(char **operands, GError **error) {
    if (dry_run)
        return plan_command.run(operands, error);
    RunOptions options = {.retry = retry, .progress = console_progress};
    if (requeue) /* the warning may come while a large plan is read */
        stop_on_signals();
    if (!parse_shard(&options, error) || (frozen && !frozen_use(frozen, error)))
        return EXIT_USAGE;
    bool (*has_device)(const DeviceKind *) = requeue ? job_has : devices_include;
    g_autoptr(Plan) plan = load_checked_plan(operands[0], has_device, false, NULL, error);
    if (!plan)
        return EXIT_USAGE;
    g_autofree char *folder = result_folder(plan, out);
    options.folder = folder;
    stop_on_signals();
    g_autoptr(Journal) journal = journal_new(false);
    bool progressed = false;
    if ((!out && !check_default_folder(folder, operands[0], error)) ||
        !report_check_folder(folder, error))
        return EXIT_PROBLEM;
    if (!run_plan(plan, &options, journal, &progressed, error)) {
        if (!error_is(*error, ERROR_USAGE))
            report_set_aside(folder);
        return EXIT_PROBLEM;
    }
    if (!out)
        claim_default_folder(folder, operands[0]);
    g_autoptr(Table) table = table_new(journal, 0);
    if (stop_signal())
        mark_stopped_searches(table, plan);
    Counts counts = count_own(table, plan, &options);
    if (requeue)
        return end_task(counts, progressed, error);
    return end_with_report(table, folder, counts, progressed, error);
}

const CliCommand run_command = {
    "run",
    "CONFIG",
    "Run what is not yet done, then report",
    "  ksweep run sweep.cfg\n  ksweep run sweep.cfg --out tonight --shard 2/8",
    1,
    1,
    (const GOptionEntry[]){
        OUT_OPTION(&out),
        {"shard", 0, 0, G_OPTION_ARG_FILENAME, &shard, "Run only part K of N, counted from 1",
         "K/N"},
        {"retry", 0, 0, G_OPTION_ARG_NONE, &retry, "Run the failures again", NULL},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, "Only say what would run, as `plan` does",
         NULL},
        {"frozen", 0, 0, G_OPTION_ARG_FILENAME, &frozen,
         "Read the config and kernels from the copies that submit made", "DIR"},
        {"requeue", 0, 0, G_OPTION_ARG_NONE, &requeue,
         "As a Slurm task: write no report, and requeue at SIGUSR1", NULL},
        {0}},
    run};
