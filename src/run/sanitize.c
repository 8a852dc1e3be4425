#include "run/sanitize.h"

#include "base/command.h"
#include "base/files.h"
#include "base/text.h"
#include "build/tools.h"
#include "run/case_job.h"
#include "run/link.h"

#include <math.h>

enum { SLOWDOWN = 20, LONGEST_LOG = 4000 };

static const char *first_match(const char *pattern, const char *text) {
    g_autoptr(GPtrArray) matches = text_matches(pattern, text);
    return matches->len ? intern(matches->pdata[0]) : NULL;
}

typedef struct {
    const char *reason; /* interned; NULL where the report has none */
    const char *file;
    int line;
} Finding;

static Finding first_finding(const char *report) {
    const char *asan = first_match("ERROR: AddressSanitizer: ([\\w -]+?)(?: on |:|$)", report);
    const char *access = first_match("^((?:READ|WRITE) of size \\d+)", report);
    const char *gpu =
        first_match("^=+ (?:Error: |Warning: "
                    ")?((?:Invalid|Race|Misaligned|Out-of|Use-after)[^\\n]*?)(?: at .*)?$",
                    report);
    const char *place = first_match(
        "(?:^\\s+#\\d+ 0x\\w+ in \\S+ |\\+0x\\w+ in )(?!\\S*sanitizer|/usr/)([^\\n:]+:\\d+)",
        report);
    Finding finding = {NULL, ""};
    if (!asan && !gpu)
        return finding;
    if (place) {
        g_autofree char *file = g_strndup(place, strrchr(place, ':') - place);
        finding.file = intern(starts_with(file, "./") ? file + 2 : file);
        finding.line = (int)g_ascii_strtoll(strrchr(place, ':') + 1, NULL, 10);
    }
    g_autoptr(GString) reason = g_string_new(NULL);
    if (asan)
        g_string_printf(reason, "AddressSanitizer: %s", asan);
    else
        g_string_printf(reason, "compute-sanitizer: %s", gpu);
    if (access)
        g_string_append_printf(reason, ", a %s", access);
    if (place)
        g_string_append_printf(reason, ", at %s:%d", finding.file, finding.line);
    finding.reason = intern(reason->str);
    return finding;
}

static bool launch_with_asan(const char *report, Launcher *launcher, GError **error) {
    g_autofree char *library =
        command_output((const char *[]){usual_c_compiler, "-print-file-name=libasan.so", NULL});
    if (!library || *g_strchomp(library) != '/')
        return fail_as(error, ERROR_USAGE, "--sanitize needs libasan, which %s does not have",
                       usual_c_compiler);
    g_autofree char *options = g_strdup_printf(
        "detect_leaks=0:allocator_may_return_null=1:redzone=256:log_path='%s'", report);
    launcher->environment = g_environ_setenv(g_get_environ(), "LD_PRELOAD", library, true);
    launcher->environment = g_environ_setenv(launcher->environment, "ASAN_OPTIONS", options, true);
    return true;
}

static char *read_reports(const char *folder) {
    g_autoptr(GPtrArray) paths = list_folder(folder, "report*");
    char *text = NULL;
    return paths->len && g_file_get_contents(paths->pdata[0], &text, NULL, NULL) ? text
                                                                                 : g_strdup("");
}

static void take_finding(Result *result, const char *report) {
    Finding finding = first_finding(report);
    g_autofree char *log = g_strndup(report, LONGEST_LOG);
    if (!finding.reason)
        return;
    result->status = STATUS_WRONG;
    result->reason = finding.reason;
    result->log = intern(log);
    result->fault.file = finding.file;
    result->fault.line = finding.line;
}

/* One that has gone wrong in a way that the sanitizer does not explain must not stay `ok`. */
static void take_reply(Result *result, const json_t *reply, const GError *failure) {
    g_autoptr(Group) group = g_new(Group, 1);
    codec_decode(&group_layout, reply, group);
    if (result->status != STATUS_OK || (group->count && group->results[0].status == STATUS_OK))
        return;
    const char *reason = failure ? failure->message : group->lost;
    if (!*reason && group->count)
        reason = group->results[0].reason;
    g_autofree char *whole = g_strconcat("under the sanitizer: ", reason, NULL);
    result->status = STATUS_FAILED;
    result->reason = intern(whole);
}

/* `tool` is compute-sanitizer's, or NULL on a CPU. */
static bool sanitize_once(Checked *checked, const KernelBuild *build, const char *tool,
                          GError **error) {
    g_autofree char *folder = g_dir_make_tmp("ksweep-XXXXXX", error);
    if (!folder)
        return false;
    g_autofree char *report = g_build_filename(folder, "report", NULL);
    const char *command[] = {"compute-sanitizer", "--tool", tool,
                             "--log-file",        report,   "--report-api-errors=no",
                             "--print-limit=4",   NULL};
    Launcher launcher = {tool ? command : NULL};
    bool can_start = tool || launch_with_asan(report, &launcher, error);
    g_autoptr(Job) job = case_job_new(checked->c, checked->device, JOB_CHECK);
    job->settings.measure.guards = false;
    job->settings.measure.timing = "wall";
    case_job_add(job, checked->c, build, false);
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) reply =
        can_start ? link_ask(&launcher, job, SLOWDOWN * job->timeout, &failure) : NULL;
    g_autofree char *text = read_reports(folder);
    take_finding(&checked->result, text);
    take_reply(&checked->result, reply, failure);
    g_strfreev(launcher.environment);
    remove_scratch(folder);
    return can_start;
}

static bool sanitize_run(Checked *checked, const KernelBuild *build, GError **error) {
    if (build->failure) {
        result_set_error(&checked->result, build->failure);
        return true;
    }
    if (checked->c->device == CPU)
        return sanitize_once(checked, build, NULL, error);
    g_autofree char *found = tool_find(".", "compute-sanitizer");
    if (!found)
        return fail_as(error, ERROR_USAGE,
                       "--sanitize needs compute-sanitizer, which is not on PATH");
    if (!sanitize_once(checked, build, "memcheck", error))
        return false;
    return *checked->result.fault.file || sanitize_once(checked, build, "racecheck", error);
}

static bool is_wanted(const Checked *checked) {
    const KernelBuild *build = checked->build;
    Status status = checked->result.status;
    bool is_own_kernel = build->own && !build->reference && !build->failure;
    bool has_sanitizer =
        checked->c->device == GPU || (checked->c->device == CPU && !case_needs_python(checked->c));
    return is_own_kernel && has_sanitizer && status != STATUS_SKIPPED && status != STATUS_TIMEOUT &&
           !checked->result.fault.of_workload;
}

bool sanitize_runs(GArray *all, Progress *progress, GError **error) {
    g_autoptr(Builds) builds = builds_new((BuildOptions){.sanitize = true});
    g_autoptr(GPtrArray) wanted = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (is_wanted(&g_array_index(all, Checked, i)))
            g_ptr_array_add(wanted, &g_array_index(all, Checked, i));
    FOR_EACH(const Checked, checked, wanted)
        builds_get(builds, checked->c, checked->build->variant, checked->build->target);
    bool going = builds_look_up(builds, error) && builds_make(builds, progress, error);
    for (guint i = 0; going && i < wanted->len && !stop_signal(); i++) {
        Checked *checked = wanted->pdata[i];
        progress("sanitizing", i, wanted->len, NAN);
        going = sanitize_run(
            checked,
            builds_get(builds, checked->c, checked->build->variant, checked->build->target), error);
    }
    progress(NULL, 0, 0, NAN);
    return going;
}
