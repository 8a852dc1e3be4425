/* Kernels with the mistakes that people and programs make must not get a good time. */
#include "support.h"

TIMING_SUITE(mistakes);

/* "file flags", as EXPECTED.tsv names a control, or the name of a built-in kernel. */
static const char *entry_of(const char *name, const char *file, const char *flags) {
    if (!strchr(file, '/'))
        return format("{ name = \"%s\"; kernel = \"%s\"; }", name, file);
    const char *key = g_str_has_prefix(flags, "-l") ? "libraries" : "flags";
    return format("{ name = \"%s\"; source = \"mistakes/%s\"; %s }", name, file,
                  *flags ? format("%s = \"%s\";", key, flags) : "");
}

/* Runs the kernel beside its control. */
static const json_t *rows_of(const json_t *expected, const char *device) {
    const char *file = cell(expected, "kernel");
    const char *settings = cell(expected, "settings"), *control = cell(expected, "control");
    const char *kernels = entry_of("suspect", file, cell(expected, "flags"));
    g_auto(GStrv) words = g_strsplit(control, " ", 2);
    if (!same(control, "-"))
        kernels =
            format("%s, %s", kernels, entry_of("control", words[0], words[1] ? words[1] : ""));
    bool needs_threads = same(device, "cpu") && !strstr(settings, "threads");
    write_text("c.cfg", format("workload = \"%.*s\"; devices = \"%s\"; figures = (); %s %s"
                               "measure = { budget = 0.2; }; kernels = (%s);",
                               (int)strcspn(file, "/"), file, device, settings,
                               needs_threads ? "threads = 1;" : "", kernels));
    Ran ran = sh("rm -rf results; ksweep run c.cfg");
    cr_assert(ran.status <= 1, "%s: %s", file, ran.err);
    return read_csv("results/c/results.csv");
}

static double share_of_control(const json_t *rows) {
    return cell_number(find_record(rows, "kernel", "suspect"), "time_s") /
           cell_number(find_record(rows, "kernel", "control"), "time_s");
}

static const double LEAST_SHARE = 0.9;

/* Other tests share the cores, and can halve a ratio. They can do more to that of a kernel that
 * remembers, which is timed after its control. A mistake that got through would give it every time.
 */
static bool may_be_noise(const json_t *rows) {
    const double share = share_of_control(rows);
    const bool was_caught =
        strstr(cell(find_record(rows, "kernel", "suspect"), "flags"), "remembers");
    return share < LEAST_SHARE && (share > 0.5 || was_caught);
}

static void expect_verdict(const json_t *expected, const char *device) {
    const char *file = cell(expected, "kernel"), *verdict = cell(expected, "verdict");
    const json_t *rows = rows_of(expected, device);
    for (int again = 0; again < 3 && same(verdict, "true-time") && may_be_noise(rows); again++)
        rows = rows_of(expected, device);
    const json_t *row = find_record(rows, "kernel", "suspect");
    const char *flags = cell(row, "flags");
    bool ok = same(cell(row, "status"), "ok");
    bool is_doubted = strstr(flags, "low-precision") || strstr(flags, "remembers");
    const char *shown =
        format("%s %s: %s %s [%s] %s", file, cell(expected, "flags"), cell(row, "status"),
               cell(row, "time_s"), flags, cell(row, "reason"));
    cr_log_info("%s", shown);
    cr_expect(!strstr(cell(row, "reason"), "compile"), "%s", shown);
    if (same(verdict, "ok"))
        cr_expect(ok && !is_doubted, "%s", shown);
    else if (same(verdict, "refused"))
        cr_expect(!ok, "%s", shown);
    else if (same(verdict, "flagged"))
        cr_expect(!ok || is_doubted, "%s", shown);
    else if (ok)
        cr_expect(share_of_control(rows) >= LEAST_SHARE, "%s; that is %.2f of the control's time",
                  shown, share_of_control(rows));
}

static void expect_verdicts(const char *device, const char *ending) {
    expect_sh(0, "cp -r '%s' mistakes", need_shared("mistakes"));
    size_t count = 0;
    FOR_RECORDS(expected, parse_table(read_text("mistakes/EXPECTED.tsv"), '\t'))
        if (g_str_has_suffix(cell(expected, "kernel"), ending)) {
            expect_verdict(expected, device);
            count++;
        }
    cr_expect_gt(count, 10);
}

Test(mistakes, the_collection_on_the_cpu) {
    expect_verdicts("cpu", ".c");
}

Test(mistakes, the_collection_on_the_gpu) {
    need_gpu();
    expect_verdicts("gpu", ".cu");
}

/* tests/kernels/mistaken.c beside an honest kernel, in a workload of a user's. */
static void write_mistaken(const char *flags, const char *entry, const char *settings) {
    expect_sh(0, "rm -rf results; test -e workload.c || ksweep init workload .; cp '%s' .",
              checkout("tests/kernels/mistaken.c"));
    write_sweep(
        "workload.c",
        format("cols = 1000; rows = 4; threads = 1; %s kernels = ({ source = \"kernel.c\"; },"
               "{ source = \"mistaken.c\"; flags = \"-DMISTAKE=%s\"; %s });",
               settings, flags, entry));
}

static const json_t *mistaken_row(int status) {
    expect_sh(status, "ksweep run c.cfg");
    const json_t *rows = read_csv("results/c/results.csv");
    cr_expect_str_eq(cell(find_record(rows, "kernel", "kernel"), "status"), "ok");
    return find_record(rows, "kernel", "mistaken");
}

Test(mistakes, each_kind_is_refused_in_a_users_workload) {
    const char *const kinds[][3] = {{"FROM_PREPARE", "f64", "with other input"},
                                    {"READS_PAST", "f64", "y["},
                                    {"NO_MAXIMUM", "f32", "wide magnitudes"},
                                    {"ONE_IN_TWENTY", "f64", "y[2000] is 0"},
                                    {"IN_FLOAT", "f64", "y["},
                                    {"REVERSED", "f64", "y[0]"},
                                    {"SPINS", "f64", "still spins"},
                                    {"OVERRUNS_HEAP", "f64", "past the end of 32008 bytes"}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        write_mistaken(kinds[i][0], "",
                       format("precisions = \"%s\"; measure = { samples = 24; };", kinds[i][1]));
        expect_has(cell(mistaken_row(1), "reason"), kinds[i][2]);
    }
}

Test(mistakes, a_doubt_shows_beside_the_speed_up) {
    const char *const kinds[][3] = {{"REMEMBERS", "", "remembers"},
                                    {"REVERSED -DFINISHES", "", "untimed-finish"},
                                    {"IN_FLOAT", "allow = { tolerance = 1e-4; };", "loose"}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        write_mistaken(kinds[i][0], kinds[i][1], "measure = { samples = 12; };");
        expect_has(cell(mistaken_row(0), "flags"), kinds[i][2]);
        expect_has(expect_sh(0, "ksweep report results/c").out, kinds[i][2]);
        expect_sh(0, "grep -q %s results/c/report.html", kinds[i][2]);
        expect_sh(
            0, "ksweep compare results/c results/c --out compared; grep -q %s compared/compare.csv",
            kinds[i][2]);
    }
}

Test(mistakes, a_kernel_that_is_slow_by_turns_does_not_remember) {
    write_mistaken("SLOW_BY_TURNS", "", "measure = { samples = 12; };");
    cr_expect_null(strstr(cell(mistaken_row(0), "flags"), "remembers"));
}

Test(mistakes, a_slow_start_is_waited_out) {
    write_mistaken("STARTS_SLOWLY", "", "measure = { budget = 1; tolerance = 0.5; };");
    cr_expect_gt(cell_number(mistaken_row(0), "worked"), 0.1);
}

Test(mistakes, a_result_beyond_the_ceiling_is_flagged) {
    write_mistaken("NONE", "", "");
    expect_sh(0, "sed -i 's/c->flops = 4.0/c->flops = 4e9/' workload.c");
    expect_has(cell(mistaken_row(0), "flags"), "beyond-ceiling");
}

static const json_t *checked(int status, const char *options) {
    static json_t *verdict;
    json_decref(verdict);
    verdict = json_loads(expect_sh(status, "ksweep check c.cfg --json %s", options).out, 0, NULL);
    cr_assert_eq(json_is_true(json_object_get(verdict, "ok")), status == 0);
    cr_expect(!exists("results"));
    return json_array_get(json_object_get(verdict, "runs"), 1);
}

Test(mistakes, check_says_what_is_wrong_and_where) {
    write_mistaken("ONE_IN_TWENTY", "", "");
    const json_t *run = checked(1, ""), *where = json_object_get(run, "where");
    cr_expect_str_eq(member_text(run, "status"), "wrong");
    cr_expect_str_eq(member_text(json_object_get(run, "case"), "cols"), "1000");
    cr_expect_str_eq(member_text(where, "operand"), "y");
    cr_expect_eq(member_integer(where, "index"), 2000);
    cr_expect(member_number(where, "got") == 0 && member_number(where, "expected") > 0);
    write_mistaken("NONE", "", "");
    cr_expect_str_eq(member_text(checked(0, ""), "status"), "ok");
    expect_sh(0, "sed -i '3s/^/int a = absent;/' mistaken.c");
    where = json_object_get(checked(1, ""), "where");
    expect_has(member_text(where, "file"), "mistaken.c");
    cr_expect_eq(member_integer(where, "line"), 3);
}

Test(mistakes, a_sanitizer_finds_a_read_that_changes_no_answer) {
    write_mistaken("READS_PAST_QUIETLY", "", "");
    checked(0, "");
    const json_t *run = checked(1, "--sanitize");
    expect_has(member_text(run, "reason"), "heap-buffer-overflow");
    expect_has(member_text(json_object_get(run, "where"), "file"), "mistaken.c");
    write_mistaken("NONE", "", "");
    checked(0, "--sanitize");
}

Test(mistakes, gpu_sanitizer_finds_a_missing_barrier) {
    need_gpu();
    need_program("compute-sanitizer");
    write_sweep(
        "gemm",
        format("devices = \"gpu\"; precisions = \"f32\"; sizes = 128; kernels = (\"cublas\","
               "{ source = \"%s\"; flags = \"-DSYNC=0 -DSIDE=16\"; });",
               need_shared("mistakes/gemm/missing-barrier.cu")));
    expect_has(member_text(checked(1, "--sanitize"), "reason"), "Race");
}

/* tests/kernels/mistaken.cu, with and without its mistake. */
static const json_t *mistaken_gpu_row(int status, const char *flags, const char *entry) {
    expect_sh(0, "rm -rf results; test -e workload.c || ksweep init workload .; cp '%s' .",
              checkout("tests/kernels/mistaken.cu"));
    write_sweep(
        "workload.c",
        format("devices = \"gpu:0\"; cols = 100; rows = 4; measure = { samples = 12; }; kernels = ("
               "{ source = \"mistaken.cu\"; flags = \"-DMISTAKE=%s\"; %s },"
               "{ name = \"kernel\"; source = \"mistaken.cu\"; });",
               flags, entry));
    return mistaken_row(status);
}

Test(mistakes, gpu_work_outside_the_timer) {
    need_gpu();
    expect_has(cell(mistaken_gpu_row(1, "WORKS_ON_HOST", ""), "reason"), "on the host");
    cr_expect_eq(cell_number(mistaken_gpu_row(0, "OVERLAPS", ""), "overlaps"), 0);
    mistaken_gpu_row(0, "PINS_CACHE", "");
}

Test(mistakes, gpu_kernels_with_more_room) {
    need_gpu();
    expect_has(cell(mistaken_gpu_row(0, "REVERSED -DFINISHES", ""), "flags"), "untimed-finish");
    cr_expect_str_eq(cell(mistaken_gpu_row(1, "IN_FLOAT", ""), "status"), "wrong");
    expect_has(cell(mistaken_gpu_row(0, "IN_FLOAT", "allow = { tolerance = 1e-4; };"), "flags"),
               "loose");
}
