/* A kernel is prepared, and on a GPU recorded, while its inputs hold other values than those it is
 * then checked and timed with. So an answer that it kept, or work that the recording missed, shows
 * as a wrong result. */
#include "worker/checks.h"

#include "worker/conduct.h"
#include "worker/judge.h"

#include <math.h>

/* Checked calls in a row, which find an error that only some calls make. */
enum { FEWEST_REPEATS = 2, MOST_REPEATS = 1000 };
static const double THOROUGH_SECONDS = 0.02, BRIEF_SECONDS = 1e-3, SLOW_CALL = 0.1;

/* With so few, a fault can pass by luck. */
enum { FEW_OUTPUT_BYTES = 4096 };

static const char *when_of(ksweep_data kind) {
    if (kind == KSWEEP_EXACT)
        return "on data that shows each lost term or bit: ";
    return "on data with both signs, wide magnitudes and duplicates: ";
}

/* Whether a kernel or a workload takes the input is for the real one to decide. */
static bool pass_on_unless_declined(GError *failure, GError **error) {
    if (error_is(failure, ERROR_SKIPPED) || error_is(failure, ERROR_MEMORY)) {
        g_error_free(failure);
        return true;
    }
    g_propagate_error(error, failure);
    return false;
}

static bool check_on_more_data(Trial *trial, Entry *entry, GError **error) {
    GError *failure = NULL;
    ksweep_data kind = bench_of(trial)->loaded.kind;
    if (kernel_call_and_judge(trial, entry, when_of(kind), &failure))
        return true;
    if (kind != KSWEEP_PRECISE || !error_is(failure, ERROR_WRONG) || !*entry->result->fault.operand)
        return pass_on_unless_declined(failure, error);
    g_error_free(failure);
    codec_decode(&fault_layout, NULL, &entry->result->fault);
    entry_flag(entry, "low-precision");
    return true;
}

static bool check_with_own_prepare(Trial *trial, Entry *entry, GError **error) {
    GError *failure = NULL;
    bool passed = kernel_prepare(trial, entry, &failure) ? check_on_more_data(trial, entry, error)
                                                         : pass_on_unless_declined(failure, error);
    entry->time.value = NAN;
    return passed && kernel_release(trial, entry, error);
}

/* A kernel that finds no memory waits for a later job if others hold some. If only the baseline
 * that came along does, that goes instead. */
static bool prepare_first(Trial *trial, Entry *entry, GError **error) {
    while (!kernel_prepare(trial, entry, error)) {
        Entry *reference = NULL;
        for (int i = 0; error_is(*error, ERROR_MEMORY) && i < entry->index; i++) {
            Entry *other = trial->entries->pdata[i];
            if (!other->out && !other->run->reference) {
                g_clear_error(error);
                return false;
            }
            if (!other->out)
                reference = other;
        }
        if (!reference)
            return false;
        g_clear_error(error);
        instance_release(kernel_of(entry)->instance);
        trial_withdraw(trial, reference, NULL);
        activity_begin(trial->activity, entry->index, "prepare");
    }
    return true;
}

static bool check_first_call(Trial *trial, Entry *entry, GError **error) {
    if (!kernel_call_and_judge(trial, entry, "", error) ||
        !conduct_threads_sleep(trial, entry, error))
        return false;
    if (kernel_record(entry, 1, error))
        return bench_of(trial)->backend->finish(error);
    if (!error_is(*error, ERROR_FAILED))
        return false;
    g_autoptr(GError) refusal = g_steal_pointer(error);
    if (!entry_is_python(entry))
        return fail(error, "%s" WALL_ADVICE, refusal->message);
    trial_time_by_wall(trial, entry, refusal->message);
    return true;
}

static bool check_one_timed_call(Trial *trial, Entry *entry, const char *when, double *seconds,
                                 GError **error) {
    return timer_sample_first(&kernel_of(entry)->timer, seconds, error) &&
           kernel_judge(trial, entry, when, error);
}

#define LATER_CALL "on a later call, with other input: "

/* On the loaded data, and at once on other. Leaves the first loaded. */
static bool plain_calls_are_right(Trial *trial, Entry *entry) {
    Bench *bench = bench_of(trial);
    const DataSet timed = bench->loaded;
    g_autoptr(GError) error = NULL;
    const bool right = kernel_call_and_judge(trial, entry, "", &error) &&
                       bench_load(bench, bench_new_data(bench), NULL) &&
                       kernel_call_and_judge(trial, entry, "", &error);
    if (bench->loaded.seed != timed.seed)
        bench_load(bench, timed, NULL);
    return right;
}

/* The recording goes first, before a real call could do the work that it lacks. */
static bool check_recording(Trial *trial, Entry *entry, GError **error) {
    GError *replayed = NULL;
    double seconds;
    bench_poison(bench_of(trial));
    if (check_one_timed_call(trial, entry, LATER_CALL, &seconds, &replayed))
        return entry_is_python(entry) || conduct_host_is_idle(trial, entry, seconds, error);
    const bool is_recording_at_fault =
        error_is(replayed, ERROR_WRONG) && plain_calls_are_right(trial, entry);
    if (!is_recording_at_fault) {
        g_propagate_error(error, replayed);
        return false;
    }
    g_error_free(replayed);
    return fail(error, "it does work on the host or on a stream of its own, which the GPU's clock "
                       "would miss" WALL_ADVICE);
}

static bool check_later_call(Trial *trial, Entry *entry, GError **error) {
    trial_settle(trial);
    if (calling_of(trial)->recorded && !check_recording(trial, entry, error))
        return false;
    if (!kernel_call_and_judge(trial, entry, LATER_CALL, error))
        return false;
    if (!*entry->run->saved)
        return true;
    g_autofree char *path = g_build_filename(trial->job->results, entry->run->saved, NULL);
    if (!judge_save(bench_of(trial), path, error))
        return false;
    entry->result->saved = entry->run->saved;
    return true;
}

static bool check_many_calls(Trial *trial, Entry *entry, GError **error) {
    const Bench *bench = bench_of(trial);
    const bool has_time = trial->job->kind == JOB_CHECK || bench->backend->host_memory;
    const bool is_thorough = has_time && !entry->run->built_in;
    const double end = seconds_now() + (is_thorough ? THOROUGH_SECONDS : BRIEF_SECONDS);
    const int most = entry->time.value < SLOW_CALL && bench->guards ? MOST_REPEATS : 0;
    trial_settle(trial);
    for (int i = 0; i < most && (i < FEWEST_REPEATS || seconds_now() < end); i++)
        if (!kernel_call(trial, entry, error) ||
            !kernel_judge_again(trial, entry, "in one call of several on the same input: ", error))
            return false;
    return instance_check_guards(kernel_of(entry)->instance, error);
}

static bool has_fixed_operands(const Bench *bench) {
    return bench_bytes(bench, KSWEEP_FIXED) > 0;
}

void checks_before_timing(Trial *trial) {
    Bench *bench = bench_of(trial);
    bool needs_exact = bench->problem->c.more_data & KSWEEP_EXACT;
    bool has_exact_pass = needs_exact && has_fixed_operands(bench);
    DataSet first = has_exact_pass ? bench_data(bench, KSWEEP_EXACT, 0) : bench_new_data(bench);
    bool is_loaded = bench->loaded.kind == first.kind;
    if (!is_loaded && !trial_load(trial, first))
        return;
    bench->blind |= judge_rehearse(bench);
    trial_step_all(trial, "loading it", kernel_load);
    if (has_exact_pass) {
        trial_step_all(trial, "the exact check", check_with_own_prepare);
        trial_load(trial, bench_new_data(bench));
    }
    FOR_EACH(Entry, entry, trial->entries)
        if (trial_step(trial, entry, "prepare", prepare_first))
            trial_step(trial, entry, "the first call", check_first_call);
    trial_load(trial, bench_data(bench, KSWEEP_TIMED, 0));
    trial_step_all(trial, "the second check", check_later_call);
    bench->rotating = true;
    trial_step_all(trial, "repeated calls", check_many_calls);
    bench->rotating = false;
}

static bool record_one_call(Trial *trial, Entry *entry, GError **error) {
    return kernel_record(entry, 1, error);
}

/* Zeros look like an answer, to a kernel that asks whether its output is done already. */
static bool check_last_call(Trial *trial, Entry *entry, GError **error) {
    trial_settle(trial);
    bench_poison_with_zeros(bench_of(trial));
    return check_one_timed_call(trial, entry,
                                "after many calls, with new input and an output of zeros: ",
                                &kernel_of(entry)->on_new_data, error);
}

void checks_after_timing(Trial *trial) {
    static const ksweep_data kinds[] = {KSWEEP_WIDE, KSWEEP_EXACT, KSWEEP_PRECISE};
    Bench *bench = bench_of(trial);
    int sets = bench_written_bytes(bench) < FEW_OUTPUT_BYTES ? 2 : 1;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        bool is_done = kinds[i] == KSWEEP_EXACT && has_fixed_operands(bench);
        if (is_done || !(bench->problem->c.more_data & kinds[i]))
            continue;
        for (int set = 0; set < sets && trial_load(trial, bench_data(bench, kinds[i], set)); set++)
            trial_step_all(trial, "a check on other data", check_on_more_data);
    }
    trial_step_all(trial, "the last check", record_one_call);
    trial_load(trial, bench_new_data(bench));
    trial_step_all(trial, "the last check", check_last_call);
}
