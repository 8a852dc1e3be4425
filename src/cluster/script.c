#include "cluster/script.h"

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"

#define DIRECTIVE "#SBATCH "
#define FIRST_COMMAND "\nset -e\n"

/* sbatch splits a directive at spaces, and knows quotes, backslashes and comments. */
static void append_word(GString *script, const char *word) {
    if (!strpbrk(word, " \t\"'\\#")) {
        g_string_append(script, word);
        return;
    }
    g_string_append_c(script, '"');
    for (; *word; word++) {
        if (strchr("\"\\", *word))
            g_string_append_c(script, '\\');
        g_string_append_c(script, *word);
    }
    g_string_append_c(script, '"');
}

static void direct(GString *script, const char *option, const char *value) {
    if (!value)
        return;
    g_string_append_printf(script, "#SBATCH --%s=", option);
    append_word(script, value);
    g_string_append_c(script, '\n');
}

/* The report needs no GPU, and no node to itself. */
static bool is_for_measuring(const SlurmOption *option) {
    return g_regex_match_simple("^(-[Gco]$|--(.*gpu|gres|tres|exclusive|cpus|output))",
                                option->name, 0, 0);
}

static void direct_options(GString *script, const Slurm *slurm, bool measuring) {
    FOR_EACH(const SlurmOption, option, slurm->options) {
        if (!measuring && is_for_measuring(option))
            continue;
        append_word(g_string_append(script, DIRECTIVE), option->name);
        if (option->value && !option->joined)
            g_string_append_c(script, ' ');
        else if (option->value && starts_with(option->name, "--"))
            g_string_append_c(script, '=');
        if (option->value)
            append_word(script, option->value);
        g_string_append_c(script, '\n');
    }
}

void script_add_directives(const char *script, GStrvBuilder *arguments) {
    g_autofree char *head = g_strndup(script, strstr(script, FIRST_COMMAND) - script);
    g_autoptr(GPtrArray) lines = text_matches("^" DIRECTIVE "(.*)", head);
    FOR_EACH(const char, line, lines) {
        g_auto(GStrv) words = NULL;
        if (g_shell_parse_argv(line, NULL, &words, NULL))
            words_add(arguments, (const char *const *)words);
    }
}

static char *script_job_name(const Plan *plan) {
    g_autofree char *slug = text_slug(plan->name);
    return g_strconcat("ksweep-", slug, NULL);
}

static void direct_common(GString *script, const Submission *submission, const char *suffix,
                          const char *log) {
    const Slurm *slurm = &submission->plan->slurm;
    g_autofree char *stem = script_job_name(submission->plan);
    g_autofree char *name = g_strconcat(stem, suffix, NULL);
    direct(script, "job-name", name);
    g_autoptr(GString) output = g_string_new(submission->folder);
    g_string_replace(output, "%", "%%", 0);
    direct(script, "output", g_string_append(output, log)->str);
    direct(script, "open-mode", "append");
    direct(script, "partition", slurm->partition);
    direct(script, "account", slurm->account);
    direct(script, "mem", slurm->memory);
}

static void append_quoted(GString *script, const char *before, const char *text) {
    g_autofree char *word = text_shell_word(text);
    g_string_append_printf(script, "%s%s", before, word);
}

/* Up to the program's name. It is exec'd, since Slurm signals the script's own process. */
static void append_start(GString *script, const Submission *submission) {
    g_autofree char *cache = cache_path("%s", "");
    g_autofree char *program = installed_path("bin/ksweep");
    append_quoted(script, FIRST_COMMAND "cd ", submission->plan->folder);
    FOR_EACH(const char, line, submission->plan->slurm.setup)
        g_string_append_printf(script, "\n%s", line);
    append_quoted(script, "\nexport KSWEEP_CACHE=", cache);
    if (!slurm_has_gpus(&submission->plan->slurm))
        g_string_append(script, "\nexport CUDA_VISIBLE_DEVICES=  # the job has no GPU");
    append_quoted(script, "\nexec ", program);
}

static void direct_array(GString *script, const Submission *submission) {
    const int *shards = (const int *)submission->wanted->data;
    g_string_append(script, "#SBATCH --array=");
    for (guint first = 0, last = 0; first < submission->wanted->len; first = ++last) {
        while (last + 1 < submission->wanted->len && shards[last + 1] == shards[last] + 1)
            last++;
        g_string_append_printf(script, "%s%d", first ? "," : "", shards[first]);
        if (last > first)
            g_string_append_printf(script, "-%d", shards[last]);
    }
    if (submission->plan->slurm.concurrent)
        g_string_append_printf(script, "%%%ld", submission->plan->slurm.concurrent);
    g_string_append_c(script, '\n');
}

char *script_for_shards(const Submission *submission, GError **error) {
    const Slurm *slurm = &submission->plan->slurm;
    if (strpbrk(submission->folder, "\r\n\\")) {
        error_set(error, ERROR_USAGE,
                  "Slurm cannot write its logs below a folder with a backslash or line break in "
                  "its name; choose another --out");
        return NULL;
    }
    g_autofree char *report = g_build_filename(submission->folder, SLURM_FOLDER, "report.sh", NULL);
    GString *script =
        g_string_new(SHARDS_SCRIPT_START " For a report once this job, JOB, has ended:\n");
    append_quoted(script, "#   sbatch --dependency=afterany:JOB ", report);
    g_string_append_c(script, '\n');
    direct_common(script, submission, "", "/" SLURM_FOLDER "/shard-%a.log");
    direct_array(script, submission);
    direct(script, "time", slurm->time);
    g_string_append(script, "#SBATCH --nodes=1\n#SBATCH --ntasks=1\n");
    if (slurm->cpus)
        g_string_append_printf(script, "#SBATCH --cpus-per-task=%ld\n", slurm->cpus);
    if (slurm->gpus && !same(slurm->gpus, "0"))
        g_string_append_printf(script, "#SBATCH --gres=gpu:%s\n", slurm->gpus);
    /* Slurm may signal up to a minute sooner, which a short job cannot spare twice. */
    const bool is_short = slurm->seconds > 0 && slurm->seconds < 600;
    const int warning_seconds = is_short ? 10 : 60;
    g_string_append_printf(script, "#SBATCH --requeue\n#SBATCH --signal=B:USR1@%d\n",
                           warning_seconds);
    direct_options(script, slurm, true);
    append_start(script, submission);
    append_quoted(script, " run ", submission->config);
    append_quoted(script, " \\\n    --frozen ", submission->frozen);
    append_quoted(script, " \\\n    --out ", submission->folder);
    g_string_append_printf(script, " \\\n    --shard \"$SLURM_ARRAY_TASK_ID/%d\" --requeue%s\n",
                           submission->shards, submission->retry ? " --retry" : "");
    return g_string_free(script, false);
}

char *script_for_report(const Submission *submission) {
    const Slurm *slurm = &submission->plan->slurm;
    GString *script = g_string_new(REPORT_SCRIPT_START "\n");
    direct_common(script, submission, "-report", "/" SLURM_FOLDER "/report.log");
    direct(script, "time", slurm->seconds > 1800 ? "30" : slurm->time);
    direct_options(script, slurm, false);
    append_start(script, submission);
    append_quoted(script, " report ", submission->folder);
    return g_string_free(g_string_append_c(script, '\n'), false);
}
