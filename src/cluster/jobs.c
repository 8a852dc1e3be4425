#include "cluster/jobs.h"

#include "base/command.h"
#include "base/files.h"
#include "base/text.h"

#include <signal.h>
#include <sys/stat.h>

static char **environment_without(const char *pattern) {
    g_auto(GStrv) all = g_get_environ();
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **variable = all; *variable; variable++)
        if (!g_regex_match_simple(pattern, *variable, G_REGEX_RAW, 0))
            g_strv_builder_add(kept, *variable);
    return g_strv_builder_end(kept);
}

void jobs_tell_of_variables(bool by_hand) {
    g_auto(GStrv) set = environment_without("^(?!SBATCH_)");
    for (char **variable = set; *variable; variable++)
        notice("%.*s is set, and %s", (int)strcspn(*variable, "="), *variable,
               by_hand ? "sbatch would put it before this script's directives"
                       : "counts only where neither the config nor ksweep says otherwise");
}

/* SBATCH_ variables override a script's directives, but not the command line, so that repeats them.
 * Those that are dropped describe the login node, or cannot be overridden. */
char *jobs_submit(const char *script, const char *script_path, const char *after, GError **error) {
    g_auto(GStrv) environment = environment_without(
        "^(CUDA_VISIBLE_DEVICES|SLURM_RESTART_COUNT|SBATCH_(ARRAY_INX|WAIT|NO_REQUEUE))=");
    g_autofree char *dependency = after ? g_strconcat("--dependency=afterany:", after, NULL) : NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    words_add(words, (const char *const[]){"sbatch", "--parsable", NULL});
    script_add_directives(script, words);
    if (dependency)
        g_strv_builder_add(words, dependency);
    g_strv_builder_add(words, script_path);
    g_auto(GStrv) arguments = g_strv_builder_end(words);
    g_autofree char *out = NULL;
    int status;
    if (!g_spawn_sync(NULL, arguments, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, &out, NULL,
                      &status, error)) {
        g_clear_error(error);
        error_set(error, ERROR_USAGE,
                  "sbatch is not on PATH; submit on the cluster's login node, or see the script "
                  "with --dry-run");
        return NULL;
    }
    const char *last = strrchr(g_strchomp(out), '\n');
    last = last ? last + 1 : out;
    size_t digits = strspn(last, G_CSET_DIGITS);
    if (status == 0 && digits)
        return g_strndup(last, digits);
    error_set(error, ERROR_FAILED, "sbatch did not take %s%s%s", script_path, *out ? ":\n" : "",
              out);
    return NULL;
}

static char *record_path(const char *folder) {
    return g_build_filename(folder, SLURM_FOLDER, "jobs.json", NULL);
}

json_t *jobs_read(const char *folder) {
    g_autofree char *path = record_path(folder);
    return json_load_file(path, 0, NULL);
}

bool jobs_match(const Submission *submission, const json_t *record) {
    return same(member_text(record, "frozen"), strrchr(submission->frozen, '/') + 1) &&
           member_integer(record, "shards") == submission->shards;
}

bool jobs_write(const Submission *submission, const json_t *earlier, const char *job,
                GError **error) {
    g_autoptr(json_t) record =
        json_pack("{ss si s{}}", "frozen", strrchr(submission->frozen, '/') + 1, "shards",
                  submission->shards, "jobs");
    json_t *jobs = json_object_get(record, "jobs");
    if (jobs_match(submission, earlier))
        json_object_update(jobs, json_object_get(earlier, "jobs"));
    for (guint i = 0; i < submission->wanted->len; i++)
        put_text(jobs, text_whole(g_array_index(submission->wanted, int, i)).text, job);
    g_autofree char *path = record_path(submission->folder);
    g_autoptr(GString) text = g_string_new(NULL);
    json_append_line(text, record);
    return write_file(path, text->str, text->len, error);
}

/* A busy controller may not answer at once. SQUEUE_ variables would hide jobs. */
static char *ask_queue(const char *const *arguments, GError **error) {
    enum { ATTEMPTS = 3, PATIENCE_SECONDS = 60 };
    for (int attempt = 1;; attempt++) {
        g_autoptr(Command) command = command_new(arguments, NULL, PATIENCE_SECONDS);
        command->environment = environment_without("^SQUEUE_");
        command_run(command);
        if (command->succeeded)
            return g_strdup(command->output->str);
        if (attempt == ATTEMPTS || command->late || !command->wait_status) {
            error_set(error, ERROR_FAILED, "squeue failed: %s", g_strstrip(command->output->str));
            return NULL;
        }
        g_usleep(G_USEC_PER_SEC / 2);
    }
}

/* By user, since squeue refuses the number of a job that it has forgotten. */
json_t *jobs_states(const char *folder, const json_t *record, GError **error) {
    g_autofree char *path = record_path(folder);
    struct stat file;
    if (!record || stat(path, &file) != 0)
        return json_object();
    g_autofree char *user = g_strdup_printf("--user=%u", file.st_uid);
    g_autofree char *listing =
        ask_queue((const char *[]){"squeue", "--noheader", "--all", "--array", "--states=all",
                                   "--format=%F %K %T", user, NULL},
                  error);
    if (!listing)
        return NULL;
    json_t *states = json_object();
    g_auto(GStrv) lines = g_strsplit(listing, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit(*line, " ", 3);
        if (g_strv_length(words) == 3 &&
            same(words[0], member_text(json_object_get(record, "jobs"), words[1])))
            put_text(states, words[1], words[2]);
    }
    return states;
}

bool jobs_state_is_active(const char *state) {
    return *state &&
           !g_regex_match_simple("^(BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|"
                                 "OUT_OF_MEMORY|PREEMPTED|REVOKED|TIMEOUT)",
                                 state, 0, 0);
}

int jobs_most_shards(void) {
    g_autofree char *config = command_output((const char *[]){"scontrol", "show", "config", NULL});
    if (!config)
        return MOST_SHARDS;
    g_autoptr(GPtrArray) sizes = text_matches("^MaxArraySize\\s*=\\s*(\\d+)", config);
    g_autoptr(GPtrArray) tasks = text_matches("\\bmax_array_tasks=(\\d+)", config);
    int64_t most = MOST_SHARDS;
    if (sizes->len) /* its indexes start at 0, and ours at 1 */
        most = MIN(most, g_ascii_strtoll(sizes->pdata[0], NULL, 10) - 1);
    if (tasks->len)
        most = MIN(most, g_ascii_strtoll(tasks->pdata[0], NULL, 10));
    return (int)most;
}

bool jobs_requeue(bool progressed, GError **error) {
    const char *array = g_getenv("SLURM_ARRAY_JOB_ID"), *restarts = g_getenv("SLURM_RESTART_COUNT");
    /* The last task's own number is that of the whole array. */
    g_autofree char *job = array ? g_strconcat(array, "_", g_getenv("SLURM_ARRAY_TASK_ID"), NULL)
                                 : g_strdup(g_getenv("SLURM_JOB_ID"));
    if (!job)
        return fail(error, "this is no Slurm job, so it cannot be requeued");
    /* A first start may have gone on compiling, which the second need not repeat. */
    if (!progressed && restarts && !same(restarts, "0"))
        return fail(error, "no run finished within the time limit, so this task is not requeued; "
                           "raise slurm.time, or lower measure.timeout or measure.budget");
    /* scontrol would bring back even a job that has just been cancelled. Where squeue does not
     * answer, the signal that comes with that must tell. */
    g_autofree char *state = ask_queue(
        (const char *[]){"squeue", "--noheader", "--format=%T", "--jobs", job, NULL}, NULL);
    const bool is_running = state ? starts_with(state, "RUNNING") : stop_signal() == SIGUSR1;
    if (!is_running)
        return fail(error, "the job %s is no longer running, so it is not requeued", job);
    notice("stopped near the time limit; requeueing %s, which goes on from here", job);
    int status = 0;
    return g_spawn_sync(NULL, (char *[]){"scontrol", "requeue", job, NULL}, NULL,
                        G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &status, error) &&
           (status == 0 || stop_signal() == SIGTERM ||
            fail(error, "Slurm did not requeue %s; `ksweep submit` goes on from here", job));
}
