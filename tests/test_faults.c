/* Kernels that are wrong, lie, crash or hang cost their own run, and no other. */
#include "kernels/faults.h"
#include "support.h"

TIMING_SUITE(faults);

typedef struct {
    int fault;
    const char *status, *reason;
} Verdict;

static const json_t *expect_verdicts(const char *file, const char *settings,
                                     const Verdict *verdicts) {
    const char *kernels = "\"csr\"";
    int status = 0;
    for (const Verdict *verdict = verdicts; verdict->status; verdict++) {
        kernels = format("%s, %s", kernels,
                         faulty(format("fault-%d", verdict->fault), file, verdict->fault));
        status |= !same(verdict->status, "ok");
    }
    write_config("c", format("kernels = (%s, \"csr\"); %s", kernels, settings));
    expect_sh(status, "ksweep run c.cfg");
    const json_t *rows = read_csv("results/c/results.csv");
    for (const Verdict *verdict = verdicts; verdict->status; verdict++) {
        const json_t *row = find_record(rows, "kernel", format("fault-%d", verdict->fault));
        cr_expect_str_eq(cell(row, "status"), verdict->status, "fault %d is %s: %s", verdict->fault,
                         cell(row, "status"), cell(row, "reason"));
        expect_has(cell(row, "reason"), verdict->reason);
        cr_expect_eq(*cell(row, "time_s") != '\0', same(verdict->status, "ok"));
    }
    cr_expect_str_eq(cell(find_record(rows, "kernel", "csr"), "status"), "ok");
    cr_expect(cell_number(find_record(rows, "kernel", "csr-2"), "speedup") > 0);
    return rows;
}

Test(faults, wrong_answers) {
    expect_verdicts("faulty.c", "measure = { samples = 24; };",
                    (Verdict[]){{NONE, "ok", ""},
                                {ONE_WRONG, "wrong", "y[500] is"},
                                {ONE_NAN, "wrong", "y[500] is nan"},
                                {UNWRITTEN_ROW, "wrong", "y[999] is nan"},
                                {ACCUMULATES, "wrong", "1000 of 1000"},
                                {LOW_PRECISION, "wrong", "y["},
                                {ONLY_ONCE, "wrong", "later call"},
                                {REMEMBERS, "wrong", "other input"},
                                {TIRES, "wrong", "one call of several"},
                                {0}});
}

Test(faults, one_wrong_element_in_a_large_matrix) {
    expect_verdicts("faulty.c",
                    "precisions = \"f32\"; matrices = \"gen:stencil5\"; sizes = 1e6; measure = { "
                    "samples = 1; };",
                    (Verdict[]){{ONE_WRONG, "wrong", "1 of 1000000 rows"}, {0}});
}

Test(faults, one_lost_term_in_a_long_row) {
    expect_sh(0, "(echo '%%%%MatrixMarket matrix coordinate real general'; echo 1 500000 500000; "
                 "seq -f '1 %%.0f 0.7' 500000) > long.mtx");
    expect_verdicts(
        "faulty.c", "precisions = \"f32\"; matrices = \"long.mtx\"; measure = { samples = 1; };",
        (Verdict[]){{NONE, "ok", ""}, {DROPS_A_TERM, "wrong", "shows each lost term"}, {0}});
}

Test(faults, vandals) {
    expect_verdicts("faulty.c", "measure = { samples = 24; };",
                    (Verdict[]){{CHANGES_X, "wrong", "changed its input x"},
                                {CHANGES_A_LATE, "wrong", "changed its input values"},
                                {PAST_OUTPUT, "wrong", "past the end of y"},
                                {PAST_OWN, "wrong", "ksweep_alloc"},
                                {CHANGES_PROBLEM, "crashed", "first call"},
                                {NONE, "ok", ""},
                                {0}});
}

Test(faults, deaths) {
    expect_verdicts("faulty.c", "measure = { samples = 24; timeout = 3; };",
                    (Verdict[]){{CRASHES, "crashed", "Segmentation fault"},
                                {CRASHES_LATE, "crashed", "repeated calls"},
                                {CRASHES_IN_PREPARE, "crashed", "prepare"},
                                {EXITS, "crashed", "exited with status 0"},
                                {ASSERTS, "crashed", "Aborted"},
                                {KILLED, "crashed", "memory"},
                                {HANGS, "timeout", "within 3 s"},
                                {GREEDY, "skipped", "needs 1.0 PiB"},
                                {SKIPS, "skipped", "does not like 1000 rows"},
                                {NONE, "ok", ""},
                                {0}});
    expect_has(read_text("results/c/report.html"), "fault != ASSERTS");
}

Test(faults, flush_to_zero_stays_with_its_kernel) {
    write_text("watcher.c", "#include <ksweep/spmv.h>\nvolatile double tiny = 1e-310;\n"
                            "void ksweep_run(ksweep_context *c, const ksweep_spmv *p) { if (tiny * "
                            "2 == 0) ksweep_fail(c, \"flushed\"); ksweep_skip(c, \"exact\"); }\n");
    write_config("c", format("kernels = (%s, { source = \"watcher.c\"; });",
                             faulty("flusher", "faulty.c", FLUSHES_TO_ZERO)));
    expect_sh(1, "ksweep run c.cfg");
    cr_expect_str_eq(
        cell(find_record(read_csv("results/c/results.csv"), "kernel", "watcher"), "reason"),
        "exact");
}

Test(faults, an_unreadable_matrix_fails_its_own_runs) {
    write_config("c", format("matrices = [\"%s\", \"gen:rmat\"]; precisions = [\"f32\", \"f64\"];",
                             checkout("tests/fixtures/matrices/zero-based.mtx")));
    expect_sh(1, "ksweep run c.cfg");
    const json_t *rows = read_csv("results/c/results.csv");
    cr_expect(count_records(rows, "status", "ok") == 2 &&
              count_records(rows, "status", "failed") == 2);
    expect_has(cell(find_record(rows, "input", "zero-based"), "reason"), "zero-based.mtx:4:");
}

Test(faults, gpu_wrong_answers) {
    need_gpu();
    expect_verdicts("faulty.cu", "devices = \"gpu:0\";",
                    (Verdict[]){{NONE, "ok", ""},
                                {ONE_WRONG, "wrong", "y[500] is"},
                                {ONE_NAN, "wrong", "y[500] is nan"},
                                {UNWRITTEN_ROW, "wrong", "y[999] is nan"},
                                {ACCUMULATES, "wrong", "1000 of 1000"},
                                {ONLY_ONCE, "wrong", "later call"},
                                {REMEMBERS, "wrong", "other input"},
                                {CHANGES_X, "wrong", "changed its input x"},
                                {PAST_OUTPUT, "wrong", "past the end of y"},
                                {0}});
}

Test(faults, gpu_deaths) {
    need_gpu();
    expect_verdicts("faulty.cu", "devices = \"gpu:0\"; measure = { timeout = 5; };",
                    (Verdict[]){{CRASHES, "crashed", "illegal memory access"},
                                {HANGS, "timeout", "within 5 s"},
                                {EXITS, "crashed", "exited"},
                                {WRITES_HOST_COPY, "crashed", "prepare"},
                                {BAD_LAUNCH, "failed", "launch failed"},
                                {GREEDY, "skipped", "needs 1.0 TiB"},
                                {NONE, "ok", ""},
                                {0}});
}

Test(faults, gpu_work_off_the_stream) {
    need_gpu();
    const json_t *rows =
        expect_verdicts("faulty.cu", "devices = \"gpu:0\"; caches = \"cold\";",
                        (Verdict[]){{OWN_STREAM, "failed", "a stream of its own"},
                                    {HALF_ON_OWN_STREAM, "failed", "context->stream"},
                                    {DEFAULT_STREAM, "failed", "default stream"},
                                    {SYNCHRONISES, "failed", "synchronises"},
                                    {FORKS_AND_JOINS, "ok", ""},
                                    {0}});
    cr_expect_eq(count_records(rows, "timing", "graph"), 3);
    rows = expect_verdicts(
        "faulty.cu", "devices = \"gpu:0\"; measure = { timing = \"wall\"; };",
        (Verdict[]){
            {OWN_STREAM, "ok", ""}, {DEFAULT_STREAM, "ok", ""}, {SYNCHRONISES, "ok", ""}, {0}});
    cr_expect_eq(count_records(rows, "timing", "wall"), 5);
}

Test(faults, gpu_energy) {
    need_gpu();
    write_config("c", "devices = \"gpu:0\"; sizes = \"1Mi\"; energy = true;");
    expect_sh(0, "ksweep run c.cfg");
    const json_t *row = json_array_get(read_csv("results/c/results.csv"), 0);
    double watts = cell_number(row, "joules") / cell_number(row, "time_s");
    cr_expect(watts > 5 && watts < 2000, "%g W", watts);
}

Test(faults, a_crash_after_a_fork) {
    write_text("forks.c", "#include <stdlib.h>\n#include <unistd.h>\n"
                          "void ksweep_run(ksweep_context *c, const ksweep_spmv *p) {\n"
                          "    if (fork() == 0) pause();\n    abort();\n}\n");
    write_config("c", "kernels = { source = \"forks.c\"; };");
    expect_has(expect_sh(1, "ksweep run c.cfg").err, "crashed");
}

Test(faults, closed_standard_streams_crash_nothing) {
    write_config("c", "");
    sh("ksweep run c.cfg <&- >&- 2>&-");
    cr_expect_eq(count_records(read_csv("results/c/results.csv"), "status", "ok"), 1);
}
