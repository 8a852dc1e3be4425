/* A build is checked against the dump of a plain, strict one. Where that dump is the same with the
 * kernel left out, as for a stencil that starts in its steady state, the suite's data is blind.
 * Then both are also run on disturbed data. */
#include "base/text.h"
#include "workloads/program/dump.h"
#include "workloads/program/program.h"

#include <unistd.h>

typedef enum { AS_IT_IS, DISTURBED } Start;

/* What is kept of the reference from one check to the next. */
static struct {
    Digest key;
    Dump *dumps[2]; /* by Start; the second only where that tells more */
    bool blind;     /* on its own data */
    GError *error;
} reference;

/* `idle` leaves the kernel out, which only the reference can. */
static Dump *dump_of(ProgramCheck *check, const char *executable, Start start, bool idle,
                     GError **error) {
    const char *variables[4] = {"KSWEEP_DUMP"};
    size_t count = 1;
    if (start == DISTURBED)
        variables[count++] = "KSWEEP_DISTURB";
    if (idle)
        variables[count] = "KSWEEP_IDLE";
    int report = check->launch(check, executable, variables, error);
    if (report < 0)
        return NULL;
    Dump *dump = dump_read(report, error);
    close(report);
    if (!dump)
        g_prefix_error(error, "run: ");
    return dump;
}

static ProgramSample sample_of(const Dump *dump) {
    return (ProgramSample){dump->seconds, dump->seconds - dump->transfer - dump->allocation,
                           dump->transfer};
}

bool program_read_sample(int report, ProgramSample *sample, GError **error) {
    g_autoptr(Dump) dump = dump_read(report, error);
    if (!dump)
        return fail_within(error, "run: ");
    *sample = sample_of(dump);
    return true;
}

void program_forget(void) {
    g_clear_pointer(&reference.dumps[AS_IT_IS], dump_free);
    g_clear_pointer(&reference.dumps[DISTURBED], dump_free);
    g_clear_error(&reference.error);
    reference.key = (Digest){""};
    reference.blind = false;
}

static Tolerance tolerance_of(const ProgramCheck *check) {
    Tolerance tolerance = {NAN, same(check->precision, "f32") ? 1e-5 : 1e-10};
    if (json_object_get(check->options, "absolute_tolerance"))
        parse_number(member_text(check->options, "absolute_tolerance"), &tolerance.absolute, NULL);
    if (json_object_get(check->options, "relative_tolerance"))
        parse_number(member_text(check->options, "relative_tolerance"), &tolerance.relative, NULL);
    tolerance.relative = fmax(tolerance.relative, check->allowed_error);
    return tolerance;
}

static bool dumps_agree(const ProgramCheck *check, const Dump *dump, const Dump *wanted) {
    double error = 0;
    return dump_compare(dump, wanted, tolerance_of(check), &error, NULL);
}

/* Whether a build that did nothing would pass. */
static bool is_blind(ProgramCheck *check, const Dump *wanted, Start start) {
    g_autoptr(Dump) idle = dump_of(check, check->reference, start, true, NULL);
    return idle && dumps_agree(check, idle, wanted);
}

static bool run_reference(ProgramCheck *check, GError **error) {
    g_autoptr(GError) problem = NULL;
    const Dump *own = reference.dumps[AS_IT_IS] =
        dump_of(check, check->reference, AS_IT_IS, false, &problem);
    if (!own)
        return fail_as(error, ERROR_TRANSIENT, "the reference failed: %s", problem->message);
    if (!own->values)
        return fail_as(error, ERROR_SKIPPED,
                       "the reference dumps no value inside polybench_prevent_dce");
    if (!dump_is_finite(own, &problem))
        return fail_as(error, ERROR_SKIPPED, "the reference is of no use: %s", problem->message);
    if (!(reference.blind = is_blind(check, own, AS_IT_IS)))
        return true;
    g_autoptr(Dump) disturbed = dump_of(check, check->reference, DISTURBED, false, NULL);
    if (disturbed && dump_is_finite(disturbed, NULL) && !is_blind(check, disturbed, DISTURBED))
        reference.dumps[DISTURBED] = g_steal_pointer(&disturbed);
    return true;
}

static bool load_reference(ProgramCheck *check, GError **error) {
    Tolerance tolerance = tolerance_of(check);
    Digest key =
        digest_format("%s %a %a", check->reference, tolerance.absolute, tolerance.relative);
    if (!same(key.text, reference.key.text)) {
        program_forget();
        reference.key = key;
        run_reference(check, &reference.error);
    }
    if (reference.error)
        g_propagate_error(error, g_error_copy(reference.error));
    return !reference.error;
}

static bool compare(ProgramCheck *check, const Dump *dump, Start start, GError **error) {
    const Dump *wanted = reference.dumps[start];
    bool right = dump_compare(dump, wanted, tolerance_of(check), &check->error, error);
    if (check->values)
        dump_list(dump, wanted, tolerance_of(check), g_string_truncate(check->values, 0));
    return right ||
           fail_within(error, start == DISTURBED ? "compare: on disturbed data: " : "compare: ");
}

static bool check_disturbed(ProgramCheck *check, GError **error) {
    g_autoptr(Dump) dump = NULL;
    if (reference.dumps[DISTURBED] &&
        !(dump = dump_of(check, check->program, DISTURBED, false, error)))
        return false;
    /* A port that copies its input away before the timer starts never sees the disturbance. */
    check->blind = !dump || dumps_agree(check, dump, reference.dumps[AS_IT_IS]);
    if (check->blind) {
        check->note = "the check is blind: a build that computed nothing would pass it";
        return true;
    }
    check->note = "the check is blind on the suite's own data, and passed on disturbed data too";
    return compare(check, dump, DISTURBED, error);
}

/* The dump comes after the timer has stopped, so the checked process is a sample too. */
bool program_check(ProgramCheck *check, GError **error) {
    if (!load_reference(check, error))
        return false;
    check->size = (double)reference.dumps[AS_IT_IS]->values;
    g_autoptr(Dump) dump = dump_of(check, check->program, AS_IT_IS, false, error);
    if (!dump || !compare(check, dump, AS_IT_IS, error) ||
        (reference.blind && !check_disturbed(check, error)))
        return false;
    if (check->on_gpu && !dump->launches)
        return fail_as(error, ERROR_SKIPPED,
                       "it launches no GPU kernel while it is timed, so it is no GPU result");
    check->sample = sample_of(dump);
    return true;
}
