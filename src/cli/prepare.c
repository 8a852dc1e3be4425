#include "base/files.h"
#include "base/process.h"
#include "cli/cli.h"
#include "run/devices.h"
#include "run/run.h"

static int prepare(char **operands, GError **error) {
    g_autoptr(Plan) plan = load_checked_plan(operands[0], devices_include, true, NULL, error);
    if (!plan)
        return EXIT_USAGE;
    stop_on_signals();
    size_t not_fetched = 0;
    g_autoptr(Builds) builds = run_prepare(plan, &not_fetched, console_progress, error);
    if (!builds)
        return EXIT_PROBLEM;
    if (stop_signal())
        return EXIT_SIGNAL + stop_signal();
    if (not_fetched) {
        error_set(error, ERROR_FAILED, "%s failed", text_count(not_fetched, "download").text);
        return EXIT_PROBLEM;
    }
    g_autofree char *cache = cache_path("%s", "");
    say("Ready. A machine that sees %s needs no network and no compiler for this sweep.", cache);
    return EXIT_OK;
}

const CliCommand prepare_command = {
    "prepare",
    "CONFIG",
    "Download and compile all that a sweep needs",
    "  ksweep prepare sweep.cfg\n  KSWEEP_CACHE=/scratch/me/ksweep ksweep prepare sweep.cfg",
    1,
    1,
    NULL,
    prepare};
