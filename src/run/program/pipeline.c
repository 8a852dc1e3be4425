#include "run/program/pipeline.h"

#include "base/files.h"
#include "base/frozen.h"
#include "base/process.h"
#include "base/text.h"
#include "base/tools.h"
#include "run/program/recipe.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <math.h>
#include <unistd.h>

#define OUTCOME "outcome.json"

typedef struct {
    char *path; /* NULL where it is missing */
    char *version;
    Digest digest;
    size_t missed;
} Tool;

typedef struct Step {
    Recipe *recipe; /* the pipeline's */
    const Sweep *sweep;
    const GPtrArray *arguments;
    Tool *tool;
    struct Step *before;
    GPtrArray *after;
    char *folder;    /* in the cache; NULL where it is not there, and the tool is missing */
    json_t *outcome; /* NULL until it is known */
    char *scratch;
} Step;

typedef struct {
    bool retry;
    GHashTable *tools, *steps, *read;
    GPtrArray *recipes, *commands, *to_do;
    Progress *progress;
    bool generic; /* a CPU build is the one for any processor, so in fairness all must be */
    size_t done;
    GError *error;
} Pipeline;

static void tool_free(Tool *tool) {
    g_free(tool->path);
    g_free(tool->version);
    g_free(tool);
}

static void step_free(Step *step) {
    if (step->scratch)
        remove_scratch(step->scratch);
    g_ptr_array_unref(step->after);
    json_decref(step->outcome);
    g_free(step->folder);
    g_free(step->scratch);
    g_free(step);
}

static void pipeline_clear(Pipeline *pipeline) {
    g_ptr_array_unref(pipeline->commands);
    g_ptr_array_unref(pipeline->to_do);
    g_hash_table_unref(pipeline->steps);
    g_hash_table_unref(pipeline->tools);
    g_ptr_array_unref(pipeline->recipes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pipeline, pipeline_clear)

/* A user's own tool may be a script that does not know --version. */
static Tool *find_tool(const Pipeline *pipeline, const Sweep *sweep, const char *name, bool usual) {
    char *key = g_strdup_printf("%d %s", usual, name);
    Tool *tool = g_hash_table_lookup(pipeline->tools, key);
    if (!tool) {
        tool = g_new0(Tool, 1);
        tool->path = tool_find(sweep->folder, name);
        if (tool->path)
            digest_file(tool->path, &tool->digest, NULL);
        tool->version = tool->path && usual ? tool_version(tool->path) : g_strdup(name);
        tool->digest = digest_format("%s %s", tool->digest.text, tool->version);
        g_hash_table_insert(pipeline->tools, g_strdup(key), tool);
    }
    g_free(key);
    return tool;
}

static bool is_translation(const Step *step) {
    return step->arguments == step->recipe->translate;
}

static bool succeeded(const Step *step) {
    return same(member_text(step->outcome, "status"), "ok");
}

/* With the tool, what it made; without, what was last used where there was one. */
static void look_in_cache(const Pipeline *pipeline, Step *step, Digest key) {
    g_autofree char *shelf = cache_path("programs/%s", key.text);
    g_autoptr(GPtrArray) folders =
        list_folder(shelf, step->tool->path ? step->tool->digest.text : "*");
    int64_t newest = 0;
    FOR_EACH(const char, folder, folders) {
        g_autofree char *path = g_build_filename(folder, OUTCOME, NULL);
        g_autoptr(json_t) outcome = json_load_file(path, 0, NULL);
        if (step->tool->path)
            utimensat(AT_FDCWD, path, NULL, 0);
        int64_t used = file_modified(path);
        if (!outcome || used < newest)
            continue;
        newest = used;
        json_decref(step->outcome);
        g_free(step->folder);
        step->outcome = g_steal_pointer(&outcome);
        step->folder = g_strdup(folder);
    }
    if (!step->tool->path)
        return;
    if (!step->folder)
        step->folder = g_build_filename(shelf, step->tool->digest.text, NULL);
    if (!succeeded(step) &&
        (pipeline->retry || member_number(step->outcome, "timeout") < step->sweep->timeout))
        g_clear_pointer(&step->outcome, json_decref);
}

static Step *find_step(Pipeline *pipeline, Step wanted, Digest key) {
    Step *step = g_hash_table_lookup(pipeline->steps, key.text);
    if (step)
        return step;
    step = g_memdup2(&wanted, sizeof wanted);
    step->after = g_ptr_array_new();
    g_hash_table_insert(pipeline->steps, g_strdup(key.text), step);
    look_in_cache(pipeline, step, key);
    if (step->outcome || !step->folder)
        return step;
    g_ptr_array_add(pipeline->to_do, step);
    if (step->before && !step->before->outcome)
        g_ptr_array_add(step->before->after, step);
    return step;
}

/* The last step of a recipe, or the first one that cannot be had. */
static Step *plan_steps(Pipeline *pipeline, const Sweep *sweep, const Kernel *kernel,
                        Recipe *recipe) {
    Step *before = NULL;
    if (recipe->translate->len) {
        Tool *tool =
            find_tool(pipeline, sweep, recipe->translate->pdata[0], kernel && kernel->built_in);
        before = find_step(pipeline, (Step){recipe, sweep, recipe->translate, tool},
                           recipe->translation);
        if (!before->folder || (before->outcome && !succeeded(before)))
            return before;
    }
    Tool *tool =
        find_tool(pipeline, sweep, recipe->build->pdata[0], !kernel || !kernel->build->len);
    return find_step(
        pipeline, (Step){recipe, sweep, recipe->build, tool, before},
        digest_format("%s %s", recipe->whole.text, before ? strrchr(before->folder, '/') : ""));
}

/* A machine without the compiler takes what was made for any. */
static Step *plan_build(Pipeline *pipeline, const Build *build, const Variant *variant,
                        const char *target, GError **error) {
    Recipe *recipe = recipe_new(build->c, variant, target, error);
    if (!recipe)
        return NULL;
    g_ptr_array_add(pipeline->recipes, recipe);
    const char *place;
    json_t *file;
    json_object_foreach(recipe->files, place, file)
        g_hash_table_add(pipeline->read, (char *)intern(member_text(file, "path")));
    Step *step = plan_steps(pipeline, build->sweep, variant ? variant->kernel : NULL, recipe);
    if (step->folder || same(target, ANY_TARGET))
        return step;
    step = plan_build(pipeline, build, variant, ANY_TARGET, error);
    pipeline->generic |= step && step->folder && build->c->device == CPU;
    return step;
}

static bool lay_out(Step *step, GError **error) {
    if (!(step->scratch = make_scratch("programs", error)))
        return false;
    const char *place;
    json_t *file;
    if (step->before && !copy_folder(step->before->folder, step->scratch, error))
        return false;
    json_object_foreach(step->before ? NULL : step->recipe->files, place, file) {
        g_autofree char *path = g_build_filename(step->scratch, place, NULL);
        if (!write_file(path, member_text(file, "text"), strlen(member_text(file, "text")), error))
            return false;
    }
    g_autofree char *link = g_build_filename(step->scratch, RECIPE_CONFIG, NULL);
    return symlink(step->sweep->folder, link) == 0 || fail(error, "cannot make the link %s", link);
}

static void enqueue(Pipeline *pipeline, Step *step) {
    g_autoptr(GPtrArray) arguments = g_ptr_array_copy((GPtrArray *)step->arguments, NULL, NULL);
    arguments->pdata[0] = step->tool->path;
    g_ptr_array_add(arguments, NULL);
    if (pipeline->error || !lay_out(step, &pipeline->error))
        return;
    Command *command =
        command_new((const char **)arguments->pdata, step->scratch, step->sweep->timeout);
    command->data = step;
    g_ptr_array_add(pipeline->commands, command);
}

/* PPCG exits with 0 after an option that it cannot parse. */
static json_t *judge(const Step *step, const Command *command) {
    const char *log = command->output->str;
    g_autofree char *output = g_build_filename(step->scratch, RECIPE_OUTPUT, NULL);
    bool made = is_translation(step) ? !strstr(log, "syntax error (")
                                     : g_file_test(output, G_FILE_TEST_IS_EXECUTABLE);
    json_t *outcome = json_pack("{ss}", "status",
                                command->late                ? "timeout"
                                : command->succeeded && made ? "ok"
                                                             : "failed");
    put_text(outcome, "tool", step->tool->version);
    if (command->succeeded && made)
        return outcome;
    g_autofree char *cause =
        command->late || (!*log && !command->succeeded) ? command_describe(command)
        : command->succeeded && !is_translation(step)   ? g_strdup("it made no program at {output}")
                                                        : tool_first_error(log);
    bool linking =
        g_regex_match_simple("ld returned|linker command failed|nvlink", log, G_REGEX_RAW, 0);
    g_autofree char *reason = g_strdup_printf("%s: %s",
                                              is_translation(step) ? "translate"
                                              : linking            ? "link"
                                                                   : "compile",
                                              cause);
    g_autofree char *start = g_strndup(log, LONGEST_LOG);
    put_text(outcome, "reason", reason);
    put_text(outcome, "log", start);
    put_number(outcome, "timeout", command->late ? command->timeout : NAN);
    return outcome;
}

/* Of two processes that make the same, the first to finish wins. */
static bool store(Step *step, const Command *command, GError **error) {
    g_autofree char *line = command_line(command);
    g_autofree char *log = g_strconcat(line, "\n", command->output->str, NULL);
    g_autofree char *text = json_dumps(step->outcome, JSON_COMPACT);
    g_autofree char *log_path =
        g_build_filename(step->scratch, is_translation(step) ? "translate.log" : "build.log", NULL);
    g_autofree char *path = g_build_filename(step->scratch, OUTCOME, NULL);
    g_autofree char *link = g_build_filename(step->scratch, RECIPE_CONFIG, NULL);
    g_autofree char *shelf = g_path_get_dirname(step->folder);
    g_autofree char *old_path = g_build_filename(step->folder, OUTCOME, NULL);
    g_autoptr(json_t) old = json_load_file(old_path, 0, NULL);
    unlink(link);
    if (!write_file(log_path, log, strlen(log), error) ||
        !write_file(path, text, strlen(text), error) || !make_folder(shelf, error))
        return false;
    if (!same(member_text(old, "status"), "ok"))
        remove_scratch(step->folder);
    return g_rename(step->scratch, step->folder) == 0 ||
           g_file_test(old_path, G_FILE_TEST_EXISTS) ||
           fail(error, "cannot write %s", step->folder);
}

static void on_step(Command *command, void *data) {
    Pipeline *pipeline = data;
    Step *step = command->data;
    step->outcome = judge(step, command);
    if (!pipeline->error)
        store(step, command, &pipeline->error);
    FOR_EACH(Step, next, step->after)
        if (succeeded(step))
            enqueue(pipeline, next);
    pipeline->done += 1 + (succeeded(step) ? 0 : step->after->len);
    pipeline->progress("compiling", pipeline->done, pipeline->to_do->len, NAN);
}

/* Translations go first, since they can be slow and have more to follow. */
static bool run_steps(Pipeline *pipeline) {
    for (int translations = 1; translations >= 0; translations--)
        FOR_EACH(Step, step, pipeline->to_do)
            if (is_translation(step) == translations && (!step->before || step->before->outcome))
                enqueue(pipeline, step);
    bool finished = commands_run(pipeline->commands, on_step, pipeline);
    pipeline->progress(NULL, 0, 0, NAN);
    return finished;
}

static json_t *skipped(const char *lead, const char *cause, const char *log) {
    json_t *failure = json_pack("{ss sb}", "status", "skipped", "transient", true);
    g_autofree char *reason = g_strconcat(lead, cause, NULL);
    put_text(failure, "reason", reason);
    put_text(failure, "log", log);
    return failure;
}

static const Step *decisive(const Step *step) {
    return step->before && !succeeded(step->before) ? step->before : step;
}

static void complete(Build *build, const Step *step, const Step *reference) {
    g_autofree char *checker = g_build_filename(reference->folder, RECIPE_OUTPUT, NULL);
    g_autofree char *arguments = text_join(step->arguments, " ");
    g_autofree char *tools =
        g_strconcat(step->before ? member_text(step->before->outcome, "tool") : "",
                    step->before ? "; " : "", member_text(step->outcome, "tool"), NULL);
    g_autofree char *cache = cache_path("%s", "");
    put_text(build->provenance, "compiler", tools);
    put_text(build->provenance, "flags", arguments);
    put_text(build->job, "folder", step->folder);
    put_text(build->job, "checker", checker);
    build->software = digest_format("%s %s %d", step->folder + strlen(cache),
                                    reference->folder + strlen(cache), succeeded(step));
    if (!succeeded(reference))
        json_object_set_new(
            build->job, "failure",
            skipped("the reference failed: ", member_text(reference->outcome, "reason"),
                    member_text(reference->outcome, "log")));
    else if (!succeeded(step))
        json_object_set_new(build->job, "failure",
                            json_pack("{sO sO sO*}", "status",
                                      json_object_get(step->outcome, "status"), "reason",
                                      json_object_get(step->outcome, "reason"), "log",
                                      json_object_get(step->outcome, "log")));
    else
        build->object = g_build_filename(step->folder, RECIPE_OUTPUT, NULL);
}

/* A kernel that the config does not name is only skipped for lack of a tool. */
static bool plan_both(Pipeline *pipeline, Build *build, Step **steps, GError **error) {
    g_autoptr(GError) problem = NULL;
    bool generic = pipeline->generic && build->c->device == CPU;
    json_object_clear(build->job);
    if (generic)
        put_text(build->job, "note", "built for any processor, since a tool is missing here");
    if ((steps[0] = plan_build(pipeline, build, build->variant,
                               generic ? ANY_TARGET : build->target, &problem))) {
        build->source = ((Recipe *)pipeline->recipes->pdata[pipeline->recipes->len - 1])->source;
        steps[1] = plan_build(pipeline, build, NULL, ANY_TARGET, &problem);
    }
    for (int i = 0; i < 2 && !problem; i++)
        if (steps[i] && !steps[i]->folder)
            error_set(
                &problem, build->sweep->all_kernels && !i ? ERROR_SKIPPED : ERROR_USAGE,
                "%s needs %s, which cannot be found; put it on PATH, name it in the config, or "
                "run `ksweep prepare` on a machine that has it",
                i ? "the reference" : build->variant->kernel->name,
                (char *)steps[i]->arguments->pdata[0]);
    if (!problem)
        return true;
    if (!error_is(problem, ERROR_SKIPPED))
        return fail_as(error, ERROR_USAGE, "%s", problem->message);
    json_object_set_new(build->job, "failure", skipped("", problem->message, NULL));
    if (steps[0] && !steps[0]->tool->missed++)
        notice("%s. Its runs are skipped", problem->message);
    steps[0] = NULL;
    return true;
}

bool pipeline_make(const GPtrArray *builds, bool retry, GHashTable *read, Progress *progress,
                   GError **error) {
    g_auto(Pipeline) pipeline = {
        retry,
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)tool_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)step_free),
        read,
        g_ptr_array_new_with_free_func((GDestroyNotify)recipe_free),
        g_ptr_array_new_with_free_func((GDestroyNotify)command_free),
        g_ptr_array_new(),
        progress};
    g_autofree Step **steps = g_new0(Step *, 2 * builds->len);
    for (guint i = 0; i < builds->len; i++) {
        bool generic = pipeline.generic;
        if (!plan_both(&pipeline, builds->pdata[i], steps + 2 * i, error))
            return false;
        if (pipeline.generic != generic) { /* start again */
            g_ptr_array_set_size(pipeline.to_do, 0);
            g_hash_table_remove_all(pipeline.steps);
            i = (guint)-1;
        }
    }
    bool finished = run_steps(&pipeline);
    if (pipeline.error) {
        g_propagate_error(error, pipeline.error);
        return false;
    }
    for (guint i = 0; finished && i < builds->len; i++)
        if (steps[2 * i])
            complete(builds->pdata[i], decisive(steps[2 * i]), steps[2 * i + 1]);
    return true;
}
