#include "cluster/jobs.h"

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"

char *jobs_submit(const char *script_path, const char *after, GError **error) {
    g_autofree char *dependency = after ? g_strconcat("--dependency=afterany:", after, NULL) : NULL;
    char *arguments[] = {"sbatch", "--parsable", after ? dependency : (char *)script_path,
                         after ? (char *)script_path : NULL, NULL};
    /* These two describe the login node, and Slurm would pass them on. */
    g_auto(GStrv) environment = g_environ_unsetenv(
        g_environ_unsetenv(g_get_environ(), "CUDA_VISIBLE_DEVICES"), "SLURM_RESTART_COUNT");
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
    g_autofree char *name = script_job_name(submission->plan);
    g_autoptr(json_t) record =
        json_pack("{ss ss si s{}}", "name", name, "frozen", strrchr(submission->frozen, '/') + 1,
                  "shards", submission->shards, "jobs");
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

/* By name, since squeue refuses the number of a job that it has forgotten. */
json_t *jobs_states(const json_t *record) {
    g_autofree char *name = g_strconcat("--name=", member_text(record, "name"), NULL);
    g_autofree char *listing =
        !record ? NULL
                : command_output((const char *[]){"squeue", "--noheader", "--all", "--array",
                                                  "--states=all", "--format=%F %K %T", name, NULL});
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
    return g_regex_match_simple(
        "^(PENDING|RUNNING|CONFIGURING|COMPLETING|SUSPENDED|STOPPED|SIGNALING|RE)", state, 0, 0);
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
    /* scontrol would bring back even a job that has just been cancelled. */
    g_autofree char *state = command_output(
        (const char *[]){"squeue", "--noheader", "--format=%T", "--jobs", job, NULL});
    if (!state || !starts_with(state, "RUNNING"))
        return fail(error, "the job %s is no longer running, so it is not requeued", job);
    notice("stopped near the time limit; requeueing %s, which goes on from here", job);
    int status = 0;
    return g_spawn_sync(NULL, (char *[]){"scontrol", "requeue", job, NULL}, NULL,
                        G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, &status, error) &&
           (status == 0 || stop_signal() == SIGTERM ||
            fail(error, "Slurm did not requeue %s; `ksweep submit` goes on from here", job));
}
