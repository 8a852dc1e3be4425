/* A build is checked against the dump of a plain, strict one. Where that dump is the same with the
 * kernel left out, as for a stencil that starts in its steady state, the suite's data is blind.
 * Then both are also run on disturbed data. */
#include "worker/program.h"

#include "base/digest.h"
#include "base/files.h"
#include "base/process.h"
#include "base/resources.h"
#include "base/text.h"
#include "worker/trial.h"
#include "workloads/program/dump.h"

#include <math.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DUMP = 1, DISTURB = 2, IDLE = 4 };
enum { FEWEST_SAMPLES = 3, ENOUGH_FOR_INTERVAL = 6, MOST_SAMPLES = 60, LONGEST_OUTPUT = 4000 };
enum { TOTAL, COMPUTE, TRANSFER, PARTS };

typedef struct {
    const json_t *job, *measure;
    char **environment;
    Tolerance tolerance;
    bool gpu;
} Stage;

typedef struct {
    const json_t *run;
    const char *binary;
    char *scratch;
    GString *log, *values;
    const char *status; /* NULL while all is well */
    GError *error;
    GArray *samples[PARTS];
    Estimate time;
    double spent, fraction;
    bool settled, blind;
} Program;

static struct {
    Digest key;
    Dump *own, *disturbed;
    bool blind; /* on its own data */
    GError *error;
} reference;

static Program *program_new(const json_t *run, const char *binary) {
    Program *program = g_new(Program, 1);
    *program = (Program){run, binary, .log = g_string_new(NULL), .values = g_string_new(NULL)};
    for (int part = 0; part < PARTS; part++)
        program->samples[part] = g_array_new(false, false, sizeof(double));
    return program;
}

static void program_free(Program *program) {
    if (program->scratch)
        remove_scratch(program->scratch);
    for (int part = 0; part < PARTS; part++)
        g_array_unref(program->samples[part]);
    g_string_free(program->log, true);
    g_string_free(program->values, true);
    g_clear_error(&program->error);
    g_free(program->scratch);
    g_free(program);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, program_free)

static void end(Program *program, const char *status, const char *stage) {
    program->status = status;
    g_prefix_error(&program->error, "%s: ", stage);
}

/* One process. NULL if it fails, which ends the program. */
static Dump *launch(const Stage *stage, Program *program, int mode) {
    static const char *const modes[] = {"KSWEEP_DUMP", "KSWEEP_DISTURB", "KSWEEP_IDLE"};
    double start = seconds_now();
    if (!program->scratch &&
        !(program->scratch = g_dir_make_tmp("ksweep-XXXXXX", &program->error))) {
        end(program, "failed", "run");
        return NULL;
    }
    g_autoptr(Command) command =
        command_new((const char *[]){program->binary, NULL}, program->scratch,
                    member_number(stage->job, "timeout"));
    command->environment = g_strdupv(stage->environment);
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++)
        command->environment = mode & 1 << i
                                   ? g_environ_setenv(command->environment, modes[i], "1", true)
                                   : g_environ_unsetenv(command->environment, modes[i]);
    command->passed = memfd_create("dump", MFD_CLOEXEC);
    command_run(command);
    g_string_assign(program->log, command->output->str);
    Dump *dump = command->succeeded ? dump_read(command->passed, &program->error) : NULL;
    close(command->passed);
    program->spent += seconds_now() - start;
    if (dump)
        return dump;
    g_autofree char *cause = command_describe(command);
    const char *said = g_strchomp(command->output->str);
    if (!program->error)
        error_set(&program->error, ERROR_FAILED, "%s%s%.*s", cause, *said ? ": " : "",
                  (int)MIN(strcspn(said, "\n"), 200), said);
    end(program,
        command->late                       ? "timeout"
        : WIFSIGNALED(command->wait_status) ? "crashed"
                                            : "failed",
        "run");
    return NULL;
}

void programs_forget(void) {
    g_clear_pointer(&reference.own, dump_free);
    g_clear_pointer(&reference.disturbed, dump_free);
    g_clear_error(&reference.error);
    reference.key = (Digest){""};
    reference.blind = false;
}

/* Whether a build that did nothing would pass. */
static bool is_blind(const Stage *stage, const char *checker, const Dump *dump, int mode) {
    g_autoptr(Program) program = program_new(NULL, checker);
    g_autoptr(Dump) idle = launch(stage, program, mode | IDLE);
    return idle && dump_compare(idle, dump, stage->tolerance, &program->fraction, NULL);
}

static bool load_reference(const Stage *stage, const char *checker) {
    Digest key =
        digest_format("%s %a %a", checker, stage->tolerance.absolute, stage->tolerance.relative);
    if (same(key.text, reference.key.text))
        return !reference.error;
    programs_forget();
    reference.key = key;
    g_autoptr(Program) program = program_new(NULL, checker);
    if (!(reference.own = launch(stage, program, DUMP)))
        return fail_as(&reference.error, ERROR_TRANSIENT, "the reference failed: %s",
                       program->error->message);
    if (!reference.own->values)
        return fail_as(&reference.error, ERROR_SKIPPED,
                       "the reference dumps no value inside polybench_prevent_dce");
    if (!dump_is_finite(reference.own, &program->error))
        return fail_as(&reference.error, ERROR_SKIPPED, "the reference is of no use: %s",
                       program->error->message);
    if (!(reference.blind = is_blind(stage, checker, reference.own, DUMP)))
        return true;
    g_autoptr(Dump) disturbed = launch(stage, program, DUMP | DISTURB);
    if (disturbed && dump_is_finite(disturbed, NULL) &&
        !is_blind(stage, checker, disturbed, DUMP | DISTURB))
        reference.disturbed = g_steal_pointer(&disturbed);
    return true;
}

static bool keeps(const Stage *stage, const char *status) {
    const char *keep = member_text(json_object_get(stage->job, "options"), "keep");
    return same(keep, "all") ||
           (!same(status, "skipped") && same(keep, same(status, "ok") ? "passed" : "failed"));
}

static bool compare(const Stage *stage, Program *program, const Dump *dump, const Dump *wanted,
                    const char *name) {
    bool right = dump_compare(dump, wanted, stage->tolerance, &program->fraction, &program->error);
    if (!right)
        end(program, "wrong", name);
    if (keeps(stage, right ? "ok" : "wrong"))
        dump_list(dump, wanted, stage->tolerance, g_string_truncate(program->values, 0));
    return right;
}

static void add_sample(const Stage *stage, Program *program, const Dump *dump) {
    const double parts[PARTS] = {dump->seconds, dump->seconds - dump->transfer - dump->allocation,
                                 dump->transfer};
    for (int part = 0; part < PARTS; part++)
        g_array_append_val(program->samples[part], parts[part]);
    program->time = estimate_median((double *)program->samples[TOTAL]->data,
                                    program->samples[TOTAL]->len, 1e-8);
    program->settled =
        estimate_is_within(program->time, member_number(stage->measure, "tolerance"));
}

/* The dump comes after the timer has stopped, so the checked process is the first sample. */
static void check(const Stage *stage, Program *program) {
    g_autoptr(Dump) dump = launch(stage, program, DUMP);
    if (!dump || !compare(stage, program, dump, reference.own, "compare"))
        return;
    g_autoptr(Dump) disturbed = reference.disturbed ? launch(stage, program, DUMP | DISTURB) : NULL;
    /* A port that copies its input away before the timer starts never sees the disturbance. */
    program->blind = reference.blind &&
                     (!disturbed ||
                      dump_compare(disturbed, reference.own, stage->tolerance, &(double){0}, NULL));
    if (disturbed && !program->blind)
        compare(stage, program, disturbed, reference.disturbed, "compare: on disturbed data");
    if (!program->status && stage->gpu && !dump->launches) {
        error_set(&program->error, ERROR_SKIPPED,
                  "it launches no GPU kernel while it is timed, so it is no GPU result");
        program->status = "skipped";
    }
    add_sample(stage, program, dump);
}

/* A process has costs of its own, such as a GPU's context. So the budget stretches for an interval.
 */
static bool is_spent(const Stage *stage, const Program *program) {
    guint taken = program->samples[TOTAL]->len,
          wanted = (guint)member_integer(stage->measure, "samples");
    double budget = member_number(stage->measure, "budget") * (taken < ENOUGH_FOR_INTERVAL ? 3 : 1);
    return program->status || (wanted ? taken >= wanted
                                      : taken >= MOST_SAMPLES ||
                                            (taken >= FEWEST_SAMPLES && program->spent >= budget));
}

/* In rounds, each started by another program, so that drift hits all alike. */
static void sample(const Stage *stage, const GPtrArray *programs) {
    for (guint round = 0;; round++) {
        bool wanted = false;
        FOR_EACH(const Program, program, programs)
            wanted |= !is_spent(stage, program) &&
                      (!program->settled || member_integer(stage->measure, "samples"));
        if (!wanted)
            return;
        for (guint i = 0; i < programs->len; i++) {
            Program *program = programs->pdata[(round + i) % programs->len];
            g_autoptr(Dump) dump = is_spent(stage, program) ? NULL : launch(stage, program, 0);
            if (dump)
                add_sample(stage, program, dump);
        }
    }
}

static void put_timings(const Stage *stage, Program *program, json_t *result) {
    GArray **samples = program->samples;
    bool noisy = !program->settled && !member_integer(stage->measure, "samples");
    const char *const notes[] = {
        program->blind ? "the check is blind: a build that computed nothing would pass it"
        : reference.blind
            ? "the check is blind on the suite's own data, and passed on disturbed data too"
            : "",
        member_text(stage->job, "note"), member_text(program->run, "note")};
    g_autoptr(GString) note = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++)
        g_string_append_printf(note, "%s%s", note->len && *notes[i] ? "; " : "", notes[i]);
    result_put_time(result, program->time, samples[TOTAL]);
    put_number(result, "compute_s",
               median_of((double *)samples[COMPUTE]->data, samples[COMPUTE]->len));
    if (stage->gpu)
        put_number(result, "transfer_s",
                   median_of((double *)samples[TRANSFER]->data, samples[TRANSFER]->len));
    put_text(result, "flags",
             !program->blind ? noisy ? "noisy" : ""
             : noisy         ? "noisy blind"
                             : "blind");
    put_text(result, "note", note->str);
    put_number(result, "calls", 1);
}

static json_t *result_of(const Stage *stage, Program *program) {
    json_t *failure = json_object_get(program->run, "failure");
    if (failure)
        return json_deep_copy(failure);
    if (reference.error)
        return result_of_error(reference.error);
    json_t *result = json_pack("{ss}", "status", program->status ? program->status : "ok");
    if (!program->status || program->fraction > 1)
        put_number(result, "error", program->fraction);
    if (!program->status)
        put_timings(stage, program, result);
    else {
        put_text(result, "reason", program->error->message);
        put_text(result, "log",
                 program->log->str + program->log->len - MIN(program->log->len, LONGEST_OUTPUT));
    }
    return result;
}

static bool keep_text(const char *folder, const char *name, const GString *text, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return !text->len || write_file(path, text->str, text->len, error);
}

/* The build's files, whatever the program wrote, its output, and the values that were compared. */
static void keep_files(const Stage *stage, const Program *program, json_t *result) {
    const char *name = member_text(program->run, "kept"),
               *built = member_text(program->run, "folder");
    g_autofree char *folder = g_build_filename(member_text(stage->job, "results"), name, NULL);
    g_autoptr(GError) error = NULL;
    remove_scratch(folder);
    if (!*built || !keeps(stage, member_text(result, "status")))
        return;
    if (copy_folder(built, folder, &error) &&
        (!program->scratch || copy_folder(program->scratch, folder, &error)) &&
        keep_text(folder, "run.log", program->log, &error) &&
        keep_text(folder, "values.tsv", program->values, &error))
        put_text(result, "saved", name);
    else
        put_text(result, "note", error->message);
}

/* CUDA counts devices within CUDA_VISIBLE_DEVICES, and a port may ask for device 0. */
static char **environment_for(const json_t *job) {
    int index, threads = (int)member_integer(job, "threads");
    char **environment = g_environ_setenv(g_get_environ(), "OMP_NUM_THREADS",
                                          text_whole(MAX(threads, 1)).text, true);
    if (device_parse(member_text(job, "device"), &index, NULL) == CPU) {
        cpu_backend.settle(threads);
        return processors_unconfined()
                   ? environment
                   : g_environ_setenv(environment, "OMP_PROC_BIND", "true", true);
    }
    const char *visible = g_getenv("CUDA_VISIBLE_DEVICES");
    g_auto(GStrv) names = g_strsplit(visible ? visible : "", ",", -1);
    environment = g_environ_setenv(
        environment, "CUDA_VISIBLE_DEVICES",
        index < (int)g_strv_length(names) ? names[index] : text_whole(index).text, true);
    /* Or the first launch of each kernel would load it, inside the timed region. */
    return g_environ_setenv(environment, "CUDA_MODULE_LOADING", "EAGER", true);
}

void programs_measure(const json_t *job, json_t *reply) {
    const json_t *options = json_object_get(job, "options"), *runs = json_object_get(job, "runs");
    bool single = same(member_text(json_object_get(job, "axes"), "precision"), "f32");
    g_auto(GStrv) environment = environment_for(job);
    Stage stage = {job,
                   json_object_get(job, "measure"),
                   environment,
                   {NAN, single ? 1e-5 : 1e-10},
                   !member_integer(job, "threads")};
    if (json_object_get(options, "absolute_tolerance"))
        parse_number(member_text(options, "absolute_tolerance"), &stage.tolerance.absolute, NULL);
    if (json_object_get(options, "relative_tolerance"))
        parse_number(member_text(options, "relative_tolerance"), &stage.tolerance.relative, NULL);
    g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func((GDestroyNotify)program_free);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        Program *program = program_new(run, member_text(run, "object"));
        g_ptr_array_add(programs, program);
        if (json_object_get(run, "failure") || !load_reference(&stage, member_text(run, "checker")))
            program->status = "skipped";
        else {
            json_object_set_new(reply, "facts",
                                json_pack("{sI}", "values", (json_int_t)reference.own->values));
            check(&stage, program);
        }
    }
    sample(&stage, programs);
    json_t *results = json_array();
    FOR_EACH(Program, program, programs) {
        json_t *result = result_of(&stage, program);
        keep_files(&stage, program, result);
        json_array_append_new(results, result);
    }
    json_object_set_new(reply, "runs", results);
    put_text(reply, "timing", "program");
}
