#include "base/files.h"
#include "base/frozen.h"
#include "base/process.h"
#include "cli/cli.h"
#include "cluster/jobs.h"
#include "journal/writer.h"
#include "plan/shard.h"
#include "report/report.h"
#include "run/run.h"

static char *out;
static gboolean dry_run, retry;

static bool write_script(const Submission *submission, const char *name, const char *start,
                         const char *text, char **path, GError **error) {
    *path = g_build_filename(submission->folder, SLURM_FOLDER, name, NULL);
    return report_check_file(*path, start, error) && write_file(*path, text, strlen(text), error);
}

static bool hand_over(const Submission *submission, const json_t *earlier, GError **error) {
    g_autofree char *shards = script_for_shards(submission, error);
    g_autofree char *report = script_for_report(submission);
    g_autofree char *shards_path = NULL;
    g_autofree char *report_path = NULL;
    if (!shards ||
        !write_script(submission, "report.sh", REPORT_SCRIPT_START, report, &report_path, error))
        return false;
    jobs_tell_of_variables(dry_run);
    if (dry_run) {
        g_autoptr(GString) text = g_string_new(shards);
        print(text);
        return true;
    }
    if (!write_script(submission, "shards.sh", SHARDS_SCRIPT_START, shards, &shards_path, error))
        return false;
    g_autofree char *job = jobs_submit(shards, shards_path, NULL, error);
    if (!job || !jobs_write(submission, earlier, job, error))
        return false;
    g_autofree char *report_job = jobs_submit(report, report_path, job, error);
    g_autofree char *folder = text_shell_word(submission->folder);
    if (!report_job)
        return fail_within(
            error, "the shards are job %s, and after them you must run `ksweep report %s`: ", job,
            folder);
    say("Submitted %u of %s as job %s, and the report as job %s.\nProgress: ksweep status "
        "%s\nLogs:     %s/" SLURM_FOLDER "/",
        submission->wanted->len, text_count(submission->shards, "shard").text, job, report_job,
        folder, submission->folder);
    return true;
}

/* The shards with something to do that no task is at. */
static void choose_shards(const Submission *submission, const Journal *journal,
                          const json_t *states, GArray *wanted) {
    const int shards = submission->shards;
    g_autoptr(Table) table = table_new(journal, 0);
    mark_stopped_searches(table, submission->plan);
    g_autofree Counts *counts = count_shards(table, shards);
    for (int shard = 1; shard <= shards; shard++) {
        const Counts *own = &counts[shard];
        const bool has_work = own->missing || own->unconfirmed || (retry && own->runs);
        if (has_work && !jobs_state_is_active(member_text(states, text_whole(shard).text)))
            g_array_append_val(wanted, shard);
    }
}

/* The job of any shard that is running or in the queue, or NULL. */
static const char *active_job(const json_t *record, json_t *states) {
    const char *shard, *job = NULL;
    json_t *state;
    json_object_foreach(states, shard, state)
        if (jobs_state_is_active(json_string_value(state)))
            job = member_text(json_object_get(record, "jobs"), shard);
    return job;
}

static bool show_script(Submission submission, GError **error) {
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(int));
    for (int shard = 1; shard <= submission.shards; shard++)
        g_array_append_val(all, shard);
    submission.wanted = all;
    return hand_over(&submission, NULL, error);
}

static bool submit_what_is_missing(Submission submission, Builds *builds, GError **error) {
    /* The lock of shard 0, which is no task's, keeps a second `submit` out. */
    g_autoptr(Writer) lock = writer_open(submission.folder, "0", error);
    if (!lock)
        return false;
    g_autoptr(json_t) earlier = jobs_read(submission.folder);
    g_autoptr(json_t) states = jobs_states(submission.folder, earlier, error);
    if (!states)
        return fail_within(
            error, "this sweep's jobs may still be in the queue, so nothing is submitted; ");
    const char *active = active_job(earlier, states);
    if (active && !jobs_match(&submission, earlier))
        return fail_as(error, ERROR_USAGE,
                       "job %s is still at an earlier version of this sweep in %s; wait for it, "
                       "scancel it, or choose another --out",
                       active, submission.folder);
    g_autoptr(Journal) journal = journal_new(false);
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(int));
    const RunOptions options = {submission.folder, 0, submission.shards};
    if (!run_announce(submission.plan, &options, builds, journal, error))
        return false;
    choose_shards(&submission, journal, states, wanted);
    submission.wanted = wanted;
    if (wanted->len)
        return hand_over(&submission, earlier, error);
    if (active)
        say("Nothing to submit: what is missing is in the queue already.");
    else
        say("Nothing to submit: no run is missing. --retry runs the failures again.");
    return true;
}

static bool job_has_gpus;

static bool ask_job(const DeviceKind *kind) {
    return kind == GPU && job_has_gpus;
}

/* As its tasks will see it: GPUs that one sweep needs are a default for the others too. */
static Plan *load_for_job(const char *path, GError **error) {
    g_autoptr(Plan) plan = load_checked_plan(path, ask_job, true, NULL, error);
    bool had_gpus = plan && (job_has_gpus || slurm_has_gpus(&plan->slurm));
    if (!plan || !plan_fit_job(plan, error))
        return NULL;
    job_has_gpus = slurm_has_gpus(&plan->slurm);
    return job_has_gpus && !had_gpus ? load_for_job(path, error) : g_steal_pointer(&plan);
}

/* Fewer shards only take longer each, and a task that meets its time limit is requeued. */
static int shards_for(const Plan *plan, GError **error) {
    int wanted = plan_job_shards(plan), most = jobs_most_shards();
    if (most < 1)
        error_set(error, ERROR_FAILED,
                  "this cluster's MaxArraySize allows no job array; put "
                  "`ksweep run` in a batch script of your own");
    else if (most < wanted)
        notice("this cluster's MaxArraySize allows %s, so there are that many and not %d",
               text_count(most, "shard").text, wanted);
    return MIN(wanted, most);
}

/* As in `run`, a tuning that does not compile costs only its own runs. A kernel that is of no use
 * at all is not worth the wait in the queue. */
static bool accept_setbacks(Setbacks setbacks, GError **error) {
    if (setbacks.unusable)
        return fail(error, "%s does not compile, so nothing is submitted", setbacks.unusable->name);
    if (setbacks.builds)
        notice("%s failed; all other runs go ahead", text_count(setbacks.builds, "build").text);
    if (setbacks.downloads)
        notice("%s failed; the tasks will try again, and all other runs go ahead",
               text_count(setbacks.downloads, "download").text);
    return true;
}

/* Returns the folder with the copies of the config and the sources. */
static char *freeze(const Plan *plan, const Builds *builds, GError **error) {
    g_autoptr(GPtrArray) files = builds_files(builds);
    const char *name;
    json_t *text;
    json_object_foreach(plan->config_files, name, text)
        g_ptr_array_add(files, resolve_path(plan->folder, name));
    return frozen_make(files, error);
}

static int submit(char **operands, GError **error) {
    g_autoptr(Plan) plan = load_for_job(operands[0], error);
    if (!plan)
        return EXIT_USAGE;
    g_autofree char *config = g_canonicalize_filename(operands[0], NULL);
    g_autofree char *relative = result_folder(plan, out);
    g_autofree char *folder = g_canonicalize_filename(relative, NULL);
    if (!out && !check_default_folder(folder, config, error))
        return EXIT_USAGE;
    int shards = shards_for(plan, error);
    if (shards < 1 || !report_check_folder(folder, error))
        return EXIT_PROBLEM;
    stop_on_signals();
    Setbacks setbacks;
    g_autoptr(Builds) builds = run_prepare(plan, !dry_run, &setbacks, console_progress, error);
    if (!builds)
        return EXIT_PROBLEM;
    if (stop_signal())
        return EXIT_SIGNAL + stop_signal();
    if (!accept_setbacks(setbacks, error))
        return EXIT_PROBLEM;
    g_autofree char *frozen = freeze(plan, builds, error);
    if (!frozen)
        return EXIT_PROBLEM;
    const Submission submission = {plan, config, frozen, folder, shards, .retry = retry};
    if (dry_run)
        return show_script(submission, error) ? EXIT_OK : EXIT_PROBLEM;
    if (!submit_what_is_missing(submission, builds, error))
        return EXIT_PROBLEM;
    if (!out)
        claim_default_folder(folder, config);
    return EXIT_OK;
}

const CliCommand submit_command = {
    "submit",
    "CONFIG",
    "Run what is not yet done as a Slurm job array",
    "  ksweep submit sweep.cfg && ksweep status results/sweep\n  ksweep submit sweep.cfg --dry-run "
    "> job.sh",
    1,
    1,
    (const GOptionEntry[]){OUT_OPTION(&out),
                           {"dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run,
                            "Print the script; download and submit nothing", NULL},
                           {"retry", 0, 0, G_OPTION_ARG_NONE, &retry,
                            "Submit every shard, and run the failures again", NULL},
                           {0}},
    submit};
