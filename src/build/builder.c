/* Takes builds through their steps: from the cache where it can, and else by running their tools.
 */
#include "base/command.h"
#include "base/files.h"
#include "base/text.h"
#include "build/build.h"
#include "build/tools.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

/* How often a step is run again because its sources were saved while it ran. */
enum { MOST_ATTEMPTS = 3 };

/* A step with a certain key. Several builds may come to it. */
typedef struct {
    Digest key;
    const Build *build; /* the first that did */
    const BuildStep *step;
    const Outcome *before; /* of the step whose files it starts with, or NULL */
    char *tool;            /* NULL where it is missing */

    Outcome *outcome;   /* NULL until it is known */
    bool transient;     /* the outcome is not in the cache */
    GPtrArray *waiting; /* builds, while it runs */
    Command *command;   /* the same */
    char *scratch, *temporary;
    int attempts;
} Task;

struct Builder {
    bool retry;
    Cache *cache;
    GHashTable *tasks;    /* by key */
    GHashTable *versions; /* of tools, by path */
    CommandQueue *commands;

    /* While it runs. */
    Progress *progress;
    size_t done, total;
    GError *error;
};

static void end_attempt(Task *task) {
    g_clear_pointer(&task->command, command_free);
    if (task->scratch)
        remove_scratch(task->scratch);
    if (task->temporary)
        remove_scratch(task->temporary);
    g_clear_pointer(&task->scratch, g_free);
    g_clear_pointer(&task->temporary, g_free);
}

static void task_free(Task *task) {
    end_attempt(task);
    g_clear_pointer(&task->outcome, outcome_free);
    g_ptr_array_unref(task->waiting);
    g_free(task->tool);
    g_free(task);
}

static void on_finished(Command *command, void *data);

Builder *builder_new(bool retry) {
    Builder *builder = g_new(Builder, 1);
    *builder = (Builder){
        .retry = retry,
        .cache = cache_new(),
        .tasks = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)task_free),
        .versions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .commands = command_queue_new(on_finished, builder)};
    return builder;
}

void builder_free(Builder *builder) {
    command_queue_free(builder->commands);
    g_clear_error(&builder->error);
    cache_free(builder->cache);
    g_hash_table_unref(builder->tasks);
    g_hash_table_unref(builder->versions);
    g_free(builder);
}

static gboolean append_file(void *name, void *text, void *all) {
    g_string_append_printf(all, "%s %s\n", (char *)name, digest_format("%s", (char *)text).text);
    return false;
}

static Digest key_of(const Build *build, const BuildStep *step, const Outcome *before) {
    g_autoptr(GString) text = g_string_new(NULL);
    if (before)
        g_string_append(text, before->content.text);
    else
        g_tree_foreach(build->files, append_file, text);
    FOR_EACH(const char, name, build->declared)
        g_string_append_printf(text, "declared %s\n", name);
    FOR_EACH(const char, argument, step->arguments) {
        g_string_append_len(text, argument, (gssize)strlen(argument) + 1);
        if (strstr(argument, "=native"))
            g_string_append(text, build->target);
    }
    return digest_bytes(text->str, text->len);
}

static bool is_worth_another_try(const Builder *builder, const Task *task) {
    if (task->outcome->status == BUILD_OK || !task->tool)
        return false;
    return builder->retry || task->outcome->timeout < task->build->timeout;
}

static Task *task_for(Builder *builder, const Build *build) {
    const BuildStep *step = build->steps->pdata[build->outcomes->len];
    const Outcome *before = build_outcome(build);
    Digest key = key_of(build, step, before);
    Task *task = g_hash_table_lookup(builder->tasks, key.text);
    if (task)
        return task;
    const char *tool_name = step->arguments->pdata[0];
    task = g_new(Task, 1);
    *task = (Task){key,
                   build,
                   step,
                   before,
                   tool_find(build->folder, tool_name),
                   .waiting = g_ptr_array_new()};
    task->outcome = cache_find(builder->cache, key, build->folder, tool_name, task->tool);
    if (task->outcome && is_worth_another_try(builder, task))
        g_clear_pointer(&task->outcome, outcome_free);
    g_hash_table_insert(builder->tasks, task->key.text, task);
    return task;
}

static void check_tools(Build *build) {
    for (guint i = build->outcomes->len; i < build->steps->len; i++) {
        const BuildStep *step = build->steps->pdata[i];
        g_autofree char *tool = tool_find(build->folder, step->arguments->pdata[0]);
        if (!tool) {
            build->status = BUILD_NO_TOOL;
            build->stage = step->arguments->pdata[0];
            return;
        }
    }
}

/* Returns the step that a pending build must wait for, or NULL once the build has ended. */
static Task *advance(Builder *builder, Build *build) {
    while (build->status == BUILD_PENDING) {
        Task *task = task_for(builder, build);
        if (!task->outcome) {
            check_tools(build);
            return build->status == BUILD_PENDING ? task : NULL;
        }
        g_ptr_array_add(build->outcomes, task->outcome);
        if (task->outcome->status != BUILD_OK || build->outcomes->len == build->steps->len)
            build->status = task->outcome->status;
        build->transient = task->transient;
        build->stage = tool_failed_to_link(task->outcome->log) ? "link" : task->step->stage;
    }
    return NULL;
}

void builder_look_up(Builder *builder, Build *build) {
    advance(builder, build);
}

typedef struct {
    const char *scratch;
    GError **error;
} Destination;

static gboolean write_starting_file(void *name, void *text, void *data) {
    const Destination *destination = data;
    g_autofree char *path = g_build_filename(destination->scratch, name, NULL);
    return !write_file(path, text, strlen(text), destination->error);
}

/* Tools report the paths that they see, so these must be free of links. */
static char *without_links(char *path) {
    char *real = path ? realpath(path, NULL) : NULL;
    g_free(path);
    return real;
}

static bool lay_out(Task *task, GError **error) {
    task->scratch = without_links(make_scratch("builds", error));
    if (!task->scratch)
        return false;
    task->temporary = without_links(g_dir_make_tmp("ksweep-XXXXXX", error));
    if (!task->temporary)
        return false;
    if (task->before)
        copy_folder(task->before->folder, task->scratch, error);
    else
        g_tree_foreach(task->build->files, write_starting_file,
                       &(Destination){task->scratch, error});
    if (*error)
        return false;
    g_autofree char *link = g_build_filename(task->scratch, BUILD_CONFIG_LINK, NULL);
    return symlink(task->build->folder, link) == 0 ||
           fail(error, "cannot make the link %s: %s", link, g_strerror(errno));
}

static StepPlaces places_of(const Task *task) {
    return (StepPlaces){task->build->folder, task->scratch, BUILD_CONFIG_LINK, task->temporary};
}

static void start_task(Builder *builder, Task *task) {
    task->attempts++;
    if (builder->error || !lay_out(task, &builder->error))
        return;
    g_autofree char *tree = installed_path("%s", "");
    g_autofree char *real_tool = realpath(task->tool, NULL);
    g_autofree char *prefix = g_canonicalize_filename("../..", real_tool);
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(arguments, g_strdup(task->tool));
    for (guint i = 1; i < task->step->arguments->len; i++) {
        GString *argument = g_string_new(task->step->arguments->pdata[i]);
        g_string_replace(argument, BUILD_SCRATCH, task->scratch, 0);
        g_string_replace(argument, BUILD_TOOL_PREFIX, prefix, 0);
        g_string_replace(argument, KSWEEP_TREE, tree, 0);
        g_ptr_array_add(arguments, g_string_free(argument, false));
    }
    g_ptr_array_add(arguments, NULL);
    const Build *build = task->build;
    const char *folder = build->works_in_scratch ? task->scratch : build->folder;
    Command *command = command_new((const char **)arguments->pdata, folder, build->timeout);
    StepPlaces places = places_of(task);
    command->environment = inputs_watch(&places, &builder->error);
    command->is_humble = true; /* a GPU may be timed meanwhile */
    command->data = task;
    task->command = command;
    command_queue_add(builder->commands, command);
}

/* Moves a build on, and starts its next step unless another build has. */
static void follow(Builder *builder, Build *build) {
    Task *task = advance(builder, build);
    if (!task) {
        builder->done++;
        return;
    }
    g_ptr_array_add(task->waiting, build);
    if (!task->attempts)
        start_task(builder, task);
}

static const char *version_of(Builder *builder, const Task *task) {
    if (!task->step->has_version)
        return task->step->arguments->pdata[0];
    if (!g_hash_table_contains(builder->versions, task->tool))
        g_hash_table_insert(builder->versions, g_strdup(task->tool), tool_version(task->tool));
    return g_hash_table_lookup(builder->versions, task->tool);
}

/* Why a step has failed, or NULL if it has not. */
static char *fault_of(const Task *task, const Command *command, const char *log) {
    const Build *build = task->build;
    if (command->late || (!command->succeeded && !*log))
        return command_describe(command);
    if (!command->succeeded || (task->step->refusal && strstr(log, task->step->refusal)))
        return tool_first_error(log);
    g_autofree char *output = g_build_filename(task->scratch, build->output, NULL);
    bool is_last = task->step == build->steps->pdata[build->steps->len - 1];
    if (is_last && !g_file_test(output, G_FILE_TEST_IS_REGULAR))
        return g_strdup("it made no file at {output}");
    return NULL;
}

static Outcome *judge(Builder *builder, const Task *task, const Command *command) {
    g_autoptr(GString) log = g_string_new(command->output->str);
    g_string_replace(log, task->scratch, "(ksweep)", 0);
    g_string_replace(log, task->temporary, "(temporary)", 0);
    Outcome *outcome = g_new(Outcome, 1);
    *outcome = (Outcome){.status = BUILD_OK,
                         .reason = fault_of(task, command, log->str),
                         .timeout = command->late ? command->timeout : NAN,
                         .tool = g_strdup(task->tool),
                         .version = g_strdup(version_of(builder, task))};
    if (outcome->reason) {
        outcome->status = command->late ? BUILD_TIMEOUT : BUILD_FAILED;
        outcome->log = tool_shorten_log(log->str, outcome->reason);
    }
    return outcome;
}

static bool keep(Task *task, const Command *command, GError **error) {
    g_autofree char *line = command_line(command);
    g_autofree char *log = g_strconcat(line, "\n", command->output->str, NULL);
    const char *name = same(task->step->stage, "translate") ? "translate.log" : "build.log";
    g_autofree char *log_path = g_build_filename(task->scratch, name, NULL);
    g_autofree char *link = g_build_filename(task->scratch, BUILD_CONFIG_LINK, NULL);
    unlink(link);
    return write_file(log_path, log, strlen(log), error) &&
           cache_store(task->key, task->scratch, task->outcome, error);
}

static void on_finished(Command *command, void *data) {
    Builder *builder = data;
    Task *task = command->data;
    StepPlaces places = places_of(task);
    g_autoptr(Outcome) outcome = judge(builder, task, command);
    bool steady = inputs_collect(&places, task->build->declared, &outcome->inputs);
    if (!steady && task->attempts < MOST_ATTEMPTS) {
        end_attempt(task);
        start_task(builder, task);
        return;
    }
    if (!steady) {
        g_free(outcome->reason);
        outcome->reason = g_strdup("its sources kept changing while they were compiled");
        outcome->status = BUILD_FAILED;
    }
    task->transient = !steady || (outcome->status == BUILD_FAILED && tool_lacked_room(command));
    task->outcome = g_steal_pointer(&outcome);
    if (builder->error || (!task->transient && !keep(task, command, &builder->error)))
        return;
    end_attempt(task);
    FOR_EACH(Build, build, task->waiting)
        follow(builder, build);
    if (builder->progress)
        builder->progress("compiling", builder->done, builder->total, NAN);
}

void builder_add(Builder *builder, const GPtrArray *builds) {
    FOR_EACH(Build, build, builds) {
        if (build->is_started || !advance(builder, build) || stop_signal())
            continue;
        build->is_started = true;
        builder->total++;
        follow(builder, build);
    }
}

bool builder_advance(Builder *builder, bool waits, GError **error) {
    if (!builder->error)
        command_queue_advance(builder->commands, waits);
    if (!builder->error)
        return true;
    g_propagate_error(error, g_error_copy(builder->error));
    return false;
}

bool builder_run(Builder *builder, const GPtrArray *builds, Progress *progress, GError **error) {
    builder->done = builder->total = 0;
    builder_add(builder, builds);
    builder->progress = progress;
    if (progress && builder->total)
        progress("compiling", builder->done, builder->total, NAN);
    bool is_sound = true;
    do
        is_sound = builder_advance(builder, true, error);
    while (is_sound && !command_queue_is_empty(builder->commands));
    builder->progress = NULL;
    if (progress)
        progress(NULL, 0, 0, NAN);
    return is_sound;
}
