#include "plan/slurm.h"

static bool read_text(const Setting *group, const char *key, const char *pattern,
                      const char *expected, const char **text, GError **error) {
    const Setting *setting = setting_member(group, key);
    return setting_text(setting, text, error) &&
           (!*text || g_regex_match_simple(pattern, *text, G_REGEX_DOLLAR_ENDONLY, 0) ||
            setting_fail(setting, error, "%s is %s", key, expected));
}

/* As sbatch reads it: minutes[:seconds], hours:minutes:seconds or days-hours[:minutes[:seconds]].
 */
static double seconds_of(const char *time) {
    g_auto(GStrv) parts = g_strsplit_set(time, "-:", -1);
    enum { DAYS, HOURS, MINUTES, SECONDS };
    static const double units[] = {[DAYS] = 86400, [HOURS] = 3600, [MINUTES] = 60, [SECONDS] = 1};
    int unit = MINUTES;
    if (strchr(time, '-'))
        unit = DAYS;
    else if (g_strv_length(parts) == 3)
        unit = HOURS;
    double seconds = 0;
    for (char **part = parts; *part && unit <= SECONDS; part++, unit++)
        seconds += g_ascii_strtod(*part, NULL) * units[unit];
    return seconds;
}

static void add_option(Slurm *slurm, const char *name, const char *value, bool joined) {
    SlurmOption option = {intern(name), value ? intern(value) : NULL, joined};
    g_ptr_array_add(slurm->options, g_memdup2(&option, sizeof option));
}

/* As people type one: --qos=long, --qos long, -C gpu or -Cgpu. */
static void parse_option(const char *text, Slurm *slurm) {
    bool is_long = starts_with(text, "--");
    size_t length = is_long ? strcspn(text, "= \t") : MIN(strlen(text), 2);
    g_autofree char *name = g_strndup(text, length);
    bool joined = text[length] && !g_ascii_isspace(text[length]);
    g_autofree char *value = g_strstrip(g_strdup(text + length + (is_long && joined)));
    g_autofree char *unquoted =
        *value == '"' || *value == '\'' ? g_shell_unquote(value, NULL) : NULL;
    if (unquoted)
        add_option(slurm, name, unquoted, joined);
    else if (*value || joined)
        add_option(slurm, name, value, joined);
    else
        add_option(slurm, name, NULL, false);
}

static bool read_options(const Setting *options, Slurm *slurm, GError **error) {
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    if (!setting_arguments(options, words, error))
        return false;
    FOR_EACH(const char, word, words) {
        SlurmOption *last =
            slurm->options->len ? slurm->options->pdata[slurm->options->len - 1] : NULL;
        bool is_value = *word != '-';
        if (strpbrk(word, "\r\n") || (is_value && (!last || last->value)))
            return setting_fail(options, error,
                                "options are sbatch's, as in options = [\"--qos=long\"]");
        if (is_value) {
            last->value = word;
            continue;
        }
        g_auto(GStrv) pieces = g_regex_split_simple(
            "\\s+(?=--?[a-zA-Z])(?=(?:[^\"']|\"[^\"]*\"|'[^']*')*$)", word, G_REGEX_RAW, 0);
        for (char **piece = pieces; *piece; piece++)
            parse_option(*piece, slurm);
    }
    FOR_EACH(const SlurmOption, option, slurm->options)
        if (g_regex_match_simple("^(-a|--array|--signal|--wrap)$", option->name, 0, 0))
            return setting_fail(options, error, "ksweep sets %s itself", option->name);
    return true;
}

static bool asks_for_gpus(const SlurmOption *option) {
    if (!option->value || g_regex_match_simple("(^|[:=])0$", option->value, 0, 0))
        return false;
    if (g_regex_match_simple("^(-G|--gpus(-per-\\w+)?)$", option->name, 0, 0))
        return true;
    return g_regex_match_simple("^--(gres|tres-per-task)$", option->name, 0, 0) &&
           g_regex_match_simple("(^|[,/:])gpu($|[,:=])", option->value, 0, 0);
}

bool slurm_has_gpus(const Slurm *slurm) {
    bool asked = slurm->gpus && !same(slurm->gpus, "0");
    FOR_EACH(const SlurmOption, option, slurm->options)
        asked |= asks_for_gpus(option);
    return asked;
}

bool slurm_read(const Setting *group, Slurm *slurm, GError **error) {
    static const char *const keys[] = {"partition", "account", "time",   "gpus",
                                       "cpus",      "memory",  "shards", "concurrent",
                                       "setup",     "options", NULL};
    const char *name = "^[[:graph:]]+$";
    const Setting *setup = setting_member(group, "setup");
    if (!group)
        return true;
    slurm->given = true;
    if (!setting_check_keys_in(group, keys, error) ||
        !read_text(group, "partition", name, "a name, or several between commas", &slurm->partition,
                   error) ||
        !read_text(group, "account", name, "a name", &slurm->account, error) ||
        !read_text(group, "time", "^(\\d+-)?\\d+(:\\d+){0,2}$",
                   "minutes, \"HH:MM:SS\" or \"D-HH:MM:SS\"", &slurm->time, error) ||
        !read_text(group, "gpus", "^([\\w.-]+:)?\\d+$",
                   "a number, or a type and a number, as in \"h100:2\"", &slurm->gpus, error) ||
        !read_text(group, "memory", "^(0|\\d+[KMGTkmgt][Bb]?)$",
                   "a size with its unit, as in \"32G\"", &slurm->memory, error) ||
        !setting_whole(setting_member(group, "cpus"), 1, INT32_MAX, &slurm->cpus, error) ||
        !setting_whole(setting_member(group, "shards"), 1, MOST_SHARDS, &slurm->shards, error) ||
        !setting_whole(setting_member(group, "concurrent"), 1, MOST_SHARDS, &slurm->concurrent,
                       error) ||
        (setting_count(setup) && !setting_values(setup, NULL, slurm->setup, error)))
        return false;
    slurm->seconds = slurm->time ? seconds_of(slurm->time) : 0;
    return read_options(setting_member(group, "options"), slurm, error);
}

/* The N of "WORD:N", or `otherwise`. */
static int64_t number_after_colon(const char *text, int64_t otherwise) {
    const char *colon = strchr(text, ':');
    return colon ? g_ascii_strtoll(colon + 1, NULL, 10) : otherwise;
}

/* Of "2" or "h100:2". */
static int64_t gpus_asked_for(const Slurm *slurm) {
    return number_after_colon(slurm->gpus, g_ascii_strtoll(slurm->gpus, NULL, 10));
}

bool plan_fit_job(Plan *plan, GError **error) {
    Slurm *slurm = &plan->slurm;
    int64_t gpus = 0, threads = 0;
    bool all_threads = false;
    FOR_EACH(const Case, c, plan->cases) {
        const char *count = c->values[AXIS_THREADS];
        if (c->device == GPU)
            gpus = MAX(gpus, 1 + number_after_colon(c->values[AXIS_DEVICE], 0));
        if (same(count, "all"))
            all_threads = true;
        else if (count)
            threads = MAX(threads, g_ascii_strtoll(count, NULL, 10));
    }
    if (slurm->gpus && gpus_asked_for(slurm) < gpus)
        return fail_as(error, ERROR_USAGE, "the sweeps need %s, and slurm.gpus is %s",
                       text_count(gpus, "GPU").text, slurm->gpus);
    if (slurm->cpus && slurm->cpus < threads)
        return fail_as(error, ERROR_USAGE, "the sweeps need %ld threads, and slurm.cpus is %ld",
                       threads, slurm->cpus);
    if (gpus && !slurm_has_gpus(slurm))
        slurm->gpus = intern(text_whole(gpus).text);
    if (slurm->cpus)
        return true;
    slurm->cpus = threads;
    if (all_threads && threads)
        notice("slurm.cpus is not set, so \"all\" threads are only %ld", threads);
    else if (all_threads)
        notice("slurm.cpus is not set, so \"all\" threads are only the cluster's default, which is "
               "often 1");
    return true;
}
