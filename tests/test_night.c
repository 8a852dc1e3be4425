/* Resuming, stopping, being killed, and sharing the work. */
#include "base/files.h"
#include "base/random.h"
#include "base/resources.h"
#include "kernels/faults.h"
#include "support.h"

#include <signal.h>
#include <sys/wait.h>

SUITE(night);

static size_t groups_in(const char *folder) {
    return json_array_size(journal_records(folder, "group"));
}

/* The number of groups that running the config adds. */
static size_t rerun(int status, const char *options) {
    size_t before = groups_in("out");
    expect_sh(status, "ksweep run c.cfg --out out %s", options);
    return groups_in("out") - before;
}

static GPid start(void) {
    GPid pid = 0;
    cr_assert(g_spawn_async(NULL, (char *[]){"ksweep", "run", "c.cfg", "--out", "out", NULL}, NULL,
                            G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
                            NULL, NULL, &pid, NULL));
    return pid;
}

static int stop(GPid pid, int number) {
    int status = 0;
    kill(pid, number);
    waitpid(pid, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

#define wait_until(condition)                                                 \
    for (double deadline = seconds_now() + 120; !(condition); g_usleep(5000)) \
    cr_assert(seconds_now() < deadline, "waited in vain for " #condition)

/* Processes whose working directory is this test's, but for the test and the shell that looks. */
static bool workers_remain(void) {
    return *sh("for p in $(pgrep -f 'ksweep worke[r]'); do [ /proc/$p/cwd -ef . ] && echo $p; done")
                .out;
}

static void expect_each_run_once(const char *folder) {
    const json_t *planned = parse_table(expect_sh(0, "ksweep plan c.cfg --csv").out, ','),
                 *rows = read_csv(format("%s/results.csv", folder));
    cr_assert_eq(json_array_size(rows), json_array_size(planned));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const char *column;
        json_t *value;
        json_object_foreach(json_array_get(planned, i), column, value)
            cr_assert_str_eq(cell(json_array_get(rows, i), column), json_string_value(value));
    }
    cr_expect_eq(count_records(rows, "status", "ok"), json_array_size(rows));
}

Test(night, edits_rerun_only_what_they_affect) {
    expect_sh(0, "cp '%s'/*.mtx .", checkout("data"));
    const char *both =
        format("matrices = \"*.mtx\"; kernels = (\"csr\", %s);", faulty("mine", "faulty.c", NONE));
    write_config("c", both);
    cr_expect_eq(rerun(0, ""), 3);
    expect_sh(0, "touch wide.mtx faulty.c; echo '# a comment' >> c.cfg");
    cr_expect_eq(rerun(0, "--retry"), 0);
    expect_sh(0, "echo '%% edited' >> wide.mtx");
    cr_expect_eq(rerun(0, ""), 1);
    write_config("c", format("%s precisions = [\"f64\", \"f32\"];", both));
    cr_expect_eq(rerun(0, ""), 3);
    write_config("c", format("%s x = \"ones\";", both));
    cr_expect_eq(rerun(0, ""), 3);
    expect_each_run_once("out");
    write_config("c", "matrices = \"arrow.mtx\"; x = \"ones\";");
    cr_expect_eq(rerun(0, ""), 0);
    expect_each_run_once("out");
}

Test(night, stale_rows_never_appear) {
    write_config("c", format("sizes = [100, 200, 300, 400]; kernels = (\"csr\", %s);",
                             faulty("mine", "faulty.c", NONE)));
    rerun(0, "");
    expect_sh(0, "echo '/* edited */' >> faults.h");
    cr_expect_eq(rerun(0, "--shard 1/2"), 2);
    cr_expect_eq(count_records(read_csv("out/results.csv"), "kernel", "mine"), 2);
    cr_expect_eq(count_records(read_csv("out/missing.csv"), "kernel", "mine"), 2);
    expect_has(expect_sh(0, "ksweep status out").out, "2 remaining");
}

Test(night, a_retry_brings_its_baseline) {
    write_text("moody.c", format("#include <stdlib.h>\n%svoid ksweep_prepare(ksweep_context *c, "
                                 "const ksweep_spmv *p) { if (getenv(\"MOOD\")) abort(); }\n",
                                 read_text(checkout("configs/start/spmv/kernel.c"))));
    write_config("c", "kernels = (\"csr\", \"csr\", { source = \"moody.c\"; });");
    expect_sh(1, "MOOD=bad ksweep run c.cfg --out out");
    expect_has(expect_sh(0, "ksweep status out").out, "1 failed");
    cr_expect_eq(rerun(1, ""), 0);
    cr_expect_eq(rerun(0, "--retry"), 1);
    const json_t *groups = journal_records("out", "group"),
                 *runs =
                     json_object_get(json_array_get(groups, json_array_size(groups) - 1), "runs");
    cr_expect_eq(json_array_size(runs), 2);
    cr_expect_eq(
        cell_number(find_record(read_csv("out/results.csv"), "kernel", "moody"), "baseline_time_s"),
        member_number(json_array_get(runs, 0), "time"));
}

Test(night, fifty_kills) {
    write_config("c", "sizes = { from = 100; to = 399; step = 1; }; kernels = [\"csr\", \"csr\"]; "
                      "threads = 1; measure = { samples = 1; };");
    Random random = {50, 0};
    int cut_short = 0;
    for (int kills = 0; kills < 50; kills++) {
        size_t before = groups_in("out");
        GPid pid = start();
        if (kills % 2) /* the others meet it while it starts */
            wait_until(groups_in("out") > before || before == 300);
        g_usleep(random_below(&random, 30000));
        cut_short += stop(pid, SIGKILL) < 0;
    }
    wait_until(!workers_remain());
    rerun(0, "");
    expect_each_run_once("out");
    cr_expect_eq(groups_in("out"), 300, "something finished was measured again");
    cr_expect(cut_short > 25);
}

Test(night, torn_and_damaged_records) {
    write_config("c", "sizes = [100, 200, 300, 400];");
    rerun(0, "");
    expect_sh(0, "truncate -s -40 out/journal/log-* && sed -i '3s/runs/ru\"ns/' out/journal/log-*");
    expect_has(expect_sh(0, "ksweep status out").err, ":3: this record is damaged");
    cr_expect_eq(rerun(0, ""), 2);
    expect_each_run_once("out");
    expect_has(
        expect_sh(2, "sed -i '1s/\"format\":2/\"format\":9/' out/journal/log-*; ksweep report out")
            .err,
        "format 9");
}

Test(night, a_full_disk) {
    write_config("c", "sizes = { from = 100; to = 139; step = 1; }; measure = { samples = 1; };");
    expect_has(expect_sh(1, "ulimit -f 24; ksweep run c.cfg --out out").err,
               "what is finished is kept");
    size_t kept = groups_in("out");
    cr_expect(kept > 0 && kept < 40);
    cr_expect_eq(rerun(0, ""), 40 - kept);
    expect_each_run_once("out");
}

Test(night, signals_stop_it_cleanly_and_it_runs_once) {
    write_config("c", format("}, { kernels = %s;", faulty("stuck", "faulty.c", HANGS)));
    for (const int *number = (const int[]){SIGINT, SIGTERM, SIGUSR1, SIGKILL, 0}; *number;
         number++) {
        expect_sh(0, "rm -rf out");
        GPid pid = start();
        wait_until(groups_in("out") == 1);
        expect_has(expect_sh(0, "ksweep status out").out, "1 remaining\nRunning now");
        expect_has(expect_sh(2, "ksweep run c.cfg --out out").err, "already running");
        cr_expect(workers_remain());
        cr_expect_eq(stop(pid, *number), *number == SIGKILL ? -1 : 128 + *number);
        wait_until(!workers_remain());
        cr_expect(*number == SIGKILL || json_array_size(read_csv("out/results.csv")) == 1);
    }
}

Test(night, files_of_others_are_safe) {
    write_config("c", "");
    write_text("out/results.csv", "a year's work\n");
    expect_has(expect_sh(2, "ksweep run c.cfg --out out").err, "would be overwritten");
    cr_expect_str_eq(read_text("out/results.csv"), "a year's work\n");
}

Test(night, provenance_without_the_environment) {
    write_config("c", format("kernels = %s; seed = 77; # https://me:hunter2@example.org",
                             faulty("mine", "faulty.c", NONE)));
    expect_sh(0, "TOKEN=hunter2 ksweep run c.cfg --out out && ! grep -r hunter2 out");
    const json_t *session = json_array_get(journal_records("out", "session"), 0),
                 *build = json_array_get(journal_records("out", "build"), 0);
    cr_expect_str_eq(member_text(session, "host"), g_get_host_name());
    expect_has(member_text(json_object_get(session, "config"), "c.cfg"), "seed = 77");
    expect_has(member_text(build, "flags"), "-DFAULT=0");
    cr_expect(*member_text(build, "compiler") &&
              *member_text(json_object_get(session, "processor"), "name"));
}

Test(night, identical_gpus_share_the_cases) {
    write_config("c", "devices = [\"cpu\", \"gpu\"]; sizes = { from = 100; to = 111; step = 1; };");
    expect_sh(0, "%s", with_gpus("AAB", 3));
    const json_t *rows = read_csv("out/results.csv"), *groups = journal_records("out", "group");
    cr_expect(count_records(rows, "device_name", "A") == 12 &&
              count_records(rows, "device_name", "B") == 12);
    cr_expect(count_records(rows, "device_id", "gpu:0") > 0 &&
              count_records(rows, "device_id", "gpu:1") > 0);
    cr_expect_eq(json_array_size(read_csv("out/summary.csv")), 3);
    cr_assert_eq(json_array_size(groups), 36);
    for (size_t i = 0; i < 36; i++) /* the CPU is timed alone */
        cr_expect_eq(same(member_text(json_array_get(groups, i), "device"), "cpu"), i >= 24);
}

Test(night, numbered_gpus_each_get_all) {
    write_config("c", "devices = [\"gpu:0\", \"gpu:2\"]; sizes = [100, 200, 300];");
    expect_sh(0, "%s", with_gpus("AAA", 2));
    const json_t *rows = read_csv("out/results.csv");
    cr_expect(count_records(rows, "device_id", "gpu:0") == 3 &&
              count_records(rows, "device_id", "gpu:2") == 3);
    expect_each_run_once("out");
}

Test(night, kernels_that_do_not_fit_together_take_turns) {
    write_config("c", "devices = \"gpu\"; kernels = [\"csr\", \"csr\", \"csr\", \"csr\"];");
    const char *command = with_gpus("A", 1);
    expect_sh(
        0,
        "cc -shared -fPIC -DKSWEEP_F64 -I tree/include '%s' -o tree/lib/ksweep/spmv/gpu/csr-f64.so",
        checkout("tests/kernels/faulty.c"));
    /* The operands take five buffers, and each kernel one. */
    const struct {
        int buffers, status;
        size_t groups, ok;
    } cases[] = {{9, 0, 1, 4}, {7, 0, 3, 4}, {6, 0, 4, 4}, {5, 1, 1, 0}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        expect_sh(cases[i].status, "rm -rf out; STANDIN_BUFFERS=%d %s", cases[i].buffers, command);
        cr_expect_eq(groups_in("out"), cases[i].groups, "%zu groups with %d buffers",
                     groups_in("out"), cases[i].buffers);
        cr_expect_eq(count_records(read_csv("out/results.csv"), "baseline", "csr"), cases[i].ok);
    }
    expect_sh(0, "%s --retry", command);
}

Test(night, a_terminal_gets_a_bar) {
    need_program("script");
    write_config("c", "sizes = [100, 200];");
    expect_has(expect_sh(0, "TERM=xterm script -qec 'ksweep run c.cfg' /dev/null").out,
               "] measuring: 0 of 2 runs, about");
    cr_expect(!strchr(expect_sh(0, "ksweep run c.cfg --out log").err, '\r'));
}

Test(night, a_speedup_is_never_against_an_outdated_baseline) {
    expect_sh(0, "ksweep init spmv . && cp kernel.c base.c");
    write_config("c", "kernels = ({ source = \"base.c\"; }, { source = \"kernel.c\"; });");
    expect_sh(0, "ksweep run c.cfg --out out && cp out/results.csv first.csv && echo '/* slower "
                 "*/' >> base.c");
    cr_expect_eq(rerun(0, ""), 1);
    expect_sh(0,
              "cp kernel.c base.c && ksweep run c.cfg --out out && cmp first.csv out/results.csv");
}

Test(night, files_of_one_name_in_two_folders_both_count) {
    for (int i = 0; i < 2; i++) {
        write_config(format("%d/c", i), format("name = \"s%d\"; matrices = \"m.mtx\";", i));
        expect_sh(0, "cp '%s' %d/m.mtx && ksweep run %d/c.cfg --out %d/out",
                  checkout(i ? "data/wide.mtx" : "data/arrow.mtx"), i, i, i);
    }
    expect_sh(0, "ksweep report 0/out 1/out --out both");
    cr_expect_eq(json_array_size(read_csv("both/results.csv")), 2);
    expect_has(expect_sh(0, "ksweep status both").out, "2 runs: 2 done");
}

Test(night, all_threads_count_once_and_skips_follow_the_machine) {
    write_config("c", "threads = [1, 2, \"all\"];");
    expect_sh(0, "taskset -c $(taskset -cp $$ | grep -o '[0-9]*$') ksweep run c.cfg --out out");
    const json_t *rows = read_csv("out/results.csv");
    cr_expect(json_array_size(rows) == 2 && count_records(rows, "status", "skipped") == 1);
    rerun(0, "");
    cr_expect_eq(count_records(read_csv("out/results.csv"), "status", "skipped"),
                 usable_processors() == 1);
}

Test(night, the_limits_of_a_cgroup_hold) {
    if (sh("grep -qx '0::/.*' /proc/self/cgroup && unshare -rm true").status != 0)
        cr_skip_test("there is no cgroup version 2, or no private mount to stand in for it");
    write_text("group/cpu.max", "100000 100000\n");
    write_text("group/memory.max", "500000000\n");
    write_text("group/memory.stat", "anon 100000000\n");
    write_config("c", "sizes = [1000, 1e7];");
    expect_sh(0, "unshare -rm sh -c 'mount --bind group /sys/fs/cgroup && ksweep run c.cfg'");
    const json_t *rows = read_csv("results/c/results.csv");
    cr_expect_eq(count_records(rows, "threads", "1"), 2);
    expect_has(cell(find_record(rows, "status", "skipped"), "reason"), "381 MiB is free");
}

/* `body` follows the right product. */
static void write_kernel_that(const char *body) {
    write_text("mine.c",
               format("#include <ksweep/spmv.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
                      "void ksweep_run(ksweep_context *c, const ksweep_spmv *p) {\n"
                      "for (int row = 0; row < p->rows; row++) { p->y[row] = 0;\n"
                      "for (int i = p->a.row_start[row]; i < p->a.row_start[row + 1]; i++)\n"
                      "p->y[row] += p->a.values[i] * p->x[p->a.columns[i]]; }\n%s }\n",
                      body));
    write_config("c", "kernels = ({ source = \"mine.c\"; });");
}

Test(night, a_crash_shows_the_last_that_was_printed) {
    write_kernel_that(
        "for (int i = 1; i <= 50; i++) fprintf(stderr, \"step %d.\\n\", i); abort();");
    const char *said = expect_sh(1, "ksweep run c.cfg").err;
    expect_has(said, "step 50.\n(report.html has the rest)");
    cr_expect(!strstr(said, "step 1."), "%s", said);
}

Test(night, only_an_error_like_rounding_points_to_allow) {
    write_kernel_that("p->y[0] *= 1 + 1e-11;");
    expect_has(expect_sh(1, "ksweep check c.cfg").out, "off by 1.0e-11 of its value");
    expect_has(expect_sh(1, "ksweep run c.cfg").err, "allow = {");
    g_autoptr(json_t) verdict = json_loads(expect_sh(1, "ksweep check c.cfg --json").out, 0, NULL);
    const json_t *where =
        json_object_get(json_array_get(json_object_get(verdict, "runs"), 0), "where");
    cr_expect_float_eq(member_number(where, "got") / member_number(where, "expected"), 1 + 1e-11,
                       1e-13);
    write_kernel_that("p->y[0] *= 1.001;");
    cr_expect(!strstr(expect_sh(1, "ksweep check c.cfg").out, "allow"));
}
