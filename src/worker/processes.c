#include "worker/processes.h"

#include "base/command.h"
#include "base/files.h"
#include "base/resources.h"
#include "base/text.h"
#include "worker/trial.h"

#include <math.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_OUTPUT = 4000, LONGEST_REASON = 200 };

/* A Trial's state. */
typedef struct {
    const Setup *setup;
    char **environment;
} Launching;

/* An Entry's state. */
typedef struct {
    ProgramCheck check; /* first, so that `launch` can find the rest */
    const Trial *trial;
    char *scratch; /* where it runs */
    GString *log;  /* of its last process */
    GArray *compute, *transfer;
} Program;

static const Launching *launching_of(const Trial *trial) {
    return trial->state;
}

static const Programs *programs_of(const Trial *trial) {
    return launching_of(trial)->setup->programs;
}

static void fail_for(const Command *command, GError **error) {
    ErrorCode code = ERROR_FAILED;
    if (command->late)
        code = ERROR_TIMEOUT;
    else if (WIFSIGNALED(command->wait_status))
        code = ERROR_CRASHED;
    g_autofree char *cause = command_describe(command);
    const char *said = g_strchomp(command->output->str);
    error_set(error, code, "run: %s%s%.*s", cause, *said ? ": " : "",
              (int)MIN(strcspn(said, "\n"), LONGEST_REASON), said);
}

static int launch(ProgramCheck *check, const char *executable, const char *const *variables,
                  GError **error) {
    Program *program = (Program *)check;
    bool is_own = executable == check->program;
    char *scratch =
        is_own && program->scratch ? program->scratch : g_dir_make_tmp("ksweep-XXXXXX", error);
    if (!scratch)
        return -1;
    g_autoptr(Command) command =
        command_new((const char *[]){executable, NULL}, scratch, program->trial->job->timeout);
    command->environment = g_strdupv(launching_of(program->trial)->environment);
    for (; *variables; variables++)
        command->environment = g_environ_setenv(command->environment, *variables, "1", true);
    int report = command->passed = memfd_create("report", MFD_CLOEXEC);
    command_run(command);
    if (is_own) {
        program->scratch = scratch;
        g_string_assign(program->log, command->output->str);
    } else {
        remove_scratch(scratch);
        g_free(scratch);
    }
    if (command->succeeded)
        return report;
    close(report);
    fail_for(command, error);
    return -1;
}

static bool keeps(const Job *job, Status status) {
    return job->kind == JOB_MEASURE && status != STATUS_SKIPPED &&
           settings_keep_files(&job->settings, status == STATUS_OK);
}

static Program *program_new(const Trial *trial, const JobRun *run) {
    const Job *job = trial->job;
    bool may_keep = keeps(job, STATUS_OK) || keeps(job, STATUS_WRONG);
    Program *program = g_new(Program, 1);
    *program = (Program){.check = {.program = run->object,
                                   .reference = run->checker,
                                   .precision = member_text(job->axes, "precision"),
                                   .options = job->settings.options,
                                   .allowed_error = fmax(run->allowed_error, 0),
                                   .on_gpu = !job->threads,
                                   .launch = launch,
                                   .size = NAN,
                                   .values = may_keep ? g_string_new(NULL) : NULL},
                         .trial = trial,
                         .log = g_string_new(NULL),
                         .compute = g_array_new(false, false, sizeof(double)),
                         .transfer = g_array_new(false, false, sizeof(double))};
    return program;
}

static void program_free(Program *program) {
    if (program->scratch)
        remove_scratch(program->scratch);
    if (program->check.values)
        g_string_free(program->check.values, true);
    g_array_unref(program->compute);
    g_array_unref(program->transfer);
    g_string_free(program->log, true);
    g_free(program->scratch);
    g_free(program);
}

static void add_sample(Entry *entry, ProgramSample sample) {
    Program *program = entry->state;
    g_array_append_val(entry->samples, sample.seconds);
    g_array_append_val(program->compute, sample.compute);
    g_array_append_val(program->transfer, sample.transfer);
}

static bool check_program(Trial *trial, Entry *entry, GError **error) {
    Program *program = entry->state;
    double start = seconds_now();
    bool right = programs_of(trial)->check(&program->check, error);
    const char *size_name = launching_of(trial)->setup->description.metrics[0].name;
    metrics_set(&trial->group->facts, size_name, "", program->check.size);
    if (!right)
        return false;
    /* The reference's runs do not count against its budget. */
    entry->spent = fmin(seconds_now() - start, 2 * program->check.sample.seconds);
    entry->resolution = 1e-8;
    add_sample(entry, program->check.sample);
    entry_estimate(trial, entry);
    return true;
}

static bool take_turn(Trial *trial, Entry *entry, GError **error) {
    Program *program = entry->state;
    ProgramSample sample;
    int report = launch(&program->check, program->check.program, (const char *[]){NULL}, error);
    if (report < 0)
        return false;
    bool is_read = programs_of(trial)->read_sample(report, &sample, error);
    close(report);
    if (is_read)
        add_sample(entry, sample);
    return is_read;
}

static double median_in(GArray *values) {
    return median_of((double *)values->data, values->len);
}

static void describe(Entry *entry) {
    const Program *program = entry->state;
    Result *result = entry->result;
    if (!entry->out || program->check.error > 1)
        metrics_set(&result->metrics, METRIC_ERROR, "", program->check.error);
    if (entry->out) {
        const GString *log = program->log;
        result->log = intern(log->str + log->len - MIN(log->len, LONGEST_OUTPUT));
        return;
    }
    metrics_set(&result->metrics, METRIC_COMPUTE, "", median_in(program->compute));
    if (program->check.on_gpu)
        metrics_set(&result->metrics, METRIC_TRANSFER, "", median_in(program->transfer));
    if (program->check.blind)
        entry_flag(entry, "blind");
    entry_note(entry, program->check.note);
    result->calls = 1;
}

static bool keep_text(const char *folder, const char *name, const GString *text, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return !text->len || write_file(path, text->str, text->len, error);
}

/* The build's files, whatever the program wrote, its output, and the values that were compared. */
static void keep_files(const Job *job, Entry *entry) {
    const Program *program = entry->state;
    const Status status = entry->out ? entry->result->status : STATUS_OK;
    if (!*entry->run->saved || !keeps(job, status))
        return;
    g_autofree char *folder = g_build_filename(job->results, entry->run->saved, NULL);
    g_autoptr(GError) error = NULL;
    remove_scratch(folder);
    if (copy_folder(entry->run->build_folder, folder, &error) &&
        (!program->scratch || copy_folder(program->scratch, folder, &error)) &&
        keep_text(folder, "run.log", program->log, &error) &&
        keep_text(folder, "values.tsv", program->check.values, &error))
        entry->result->saved = entry->run->saved;
    else
        entry_note(entry, error->message);
}

/* Variables of ksweep's own would tell a program's harness to do what it was not asked to. */
static char **plain_environment(void) {
    g_auto(GStrv) all = g_get_environ();
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **variable = all; *variable; variable++)
        if (!starts_with(*variable, "KSWEEP_"))
            g_strv_builder_add(kept, *variable);
    return g_strv_builder_end(kept);
}

/* CUDA counts devices within CUDA_VISIBLE_DEVICES, and a port may ask for device 0. */
static char **environment_for(const Job *job) {
    int index;
    char **environment = g_environ_setenv(plain_environment(), "OMP_NUM_THREADS",
                                          text_whole(MAX(job->threads, 1)).text, true);
    if (device_parse(job->device, &index, NULL) == CPU) {
        cpu_backend.settle((int)job->threads);
        if (processors_unconfined())
            return environment;
        return g_environ_setenv(environment, "OMP_PROC_BIND", "true", true);
    }
    const char *visible = g_getenv("CUDA_VISIBLE_DEVICES");
    g_auto(GStrv) names = g_strsplit(visible ? visible : "", ",", -1);
    Short number = text_whole(index);
    const char *name = index < (int)g_strv_length(names) ? names[index] : number.text;
    environment = g_environ_setenv(environment, "CUDA_VISIBLE_DEVICES", name, true);
    /* Or the first launch of each kernel would load it, inside the timed region. */
    return g_environ_setenv(environment, "CUDA_MODULE_LOADING", "EAGER", true);
}

/* A process has costs of its own, such as a GPU's context. So its budget stretches for an interval.
 */
static const Runner runner = {.take_turn = take_turn, .most_samples = 60, .first_budgets = 3};

void processes_measure(const Job *job, const Setup *setup, Group *group) {
    g_auto(GStrv) environment = environment_for(job);
    Launching launching = {setup, environment};
    Trial trial = trial_new(job, &runner, setup->activity, group, &launching);
    FOR_EACH(Entry, entry, trial.entries)
        entry->state = program_new(&trial, entry->run);
    trial_step_all(&trial, "the check", check_program);
    if (job->kind == JOB_MEASURE)
        trial_sample(&trial);
    FOR_EACH(Entry, entry, trial.entries) {
        describe(entry);
        keep_files(job, entry);
        program_free(entry->state);
    }
    trial_conclude(&trial);
    group->timing = "program";
}
