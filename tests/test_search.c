/* `require`, searches, their winners, and counters. */
#include "base/resources.h"
#include "search/search.h"
#include "support.h"

#include <math.h>

SUITE(search);

#define GRID "tune = { A = { from = 1; to = 8; step = 1; }; B = { from = 1; to = 6; step = 1; }; };"

static void write_tunable(const char *settings, const char *kernel) {
    expect_sh(0, "test -e workload.c || ksweep init workload .; cp '%s' .",
              checkout("tests/kernels/tunable.c"));
    write_sweep("workload.c", format("rows = 2; threads = 1; %s kernels = ({ name = \"mine\"; "
                                     "source = \"tunable.c\"; %s });",
                                     settings, kernel));
}

static const json_t *rows_of(const char *folder) {
    return read_csv(format("%s/results.csv", folder));
}

Test(search, what_breaks_a_requirement_is_not_built_and_has_no_row) {
    write_tunable("cols = [6, 8];",
                  GRID "require = [\"cols % A == 0 && A > 1\", \"B == (A > 4 ? 2 : 1 << 2)\"];");
    expect_sh(0, "ksweep run c.cfg --out out");
    g_autoptr(GString) all = g_string_new(NULL);
    FOR_RECORDS(row, rows_of("out"))
        g_string_append_printf(all, "%s: %s; ", cell(row, "cols"), cell(row, "tuning"));
    cr_expect_str_eq(all->str,
                     "6: A=2 B=4; 6: A=3 B=4; 6: A=6 B=2; 8: A=2 B=4; 8: A=4 B=4; 8: A=8 B=2; ");
}

Test(search, a_bad_requirement_is_named) {
    const char *const mistakes[][2] = {{"A * C < 4", "\"C\""},
                                       {"A = 4", "=="},
                                       {"(A < 4", ")"},
                                       {"A > 100", "no tuning"},
                                       {"A < 1.5", "whole"}};
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        write_tunable("", format(GRID "require = \"%s\";", mistakes[i][0]));
        expect_has(expect_sh(2, "ksweep plan c.cfg").err, mistakes[i][1]);
    }
}

Test(search, a_hundred_million_combinations_are_planned) {
    g_autoptr(GString) tune = g_string_new("tune = {");
    for (const char *name = "ABCDEFGH"; *name; name++)
        g_string_append_printf(tune, " %c = { from = 1; to = 10; step = 1; };", *name);
    write_tunable("search = { tunings = 10; };",
                  format("%s }; require = \"A * B > 50\";", tune->str));
    expect_has(expect_sh(0, "ksweep plan c.cfg").out, "up to 10 of 100000000");
    write_tunable(
        "", format("%s }; require = [\"A + B == 3\", \"C * D * E == 1\", \"F + G + H == 30\"];",
                   tune->str));
    expect_has(expect_sh(0, "ksweep plan c.cfg").out, "2 runs");
    write_tunable("", format("%s }; require = \"A * B > 50\";", tune->str));
    expect_has(expect_sh(2, "ksweep plan c.cfg").err, "search");
}

Test(search, the_winner_is_found_past_failures_and_comes_out_as_a_header) {
    write_tunable("cols = [500, 900]; measure = { budget = 0.05; }; search = { tunings = 30; };",
                  GRID "require = \"A != 6\";");
    expect_sh(1, "ksweep run c.cfg --out out");
    const json_t *rows = rows_of("out");
    cr_expect_eq(json_array_size(rows), 60);
    cr_expect_eq(count_records(rows, "A", "6"), 0);
    size_t dropped = 0;
    FOR_RECORDS(row, rows) {
        dropped += strstr(cell(row, "flags"), "dropped") != NULL;
        cr_expect_eq(same(cell(row, "best"), "yes"), same(cell(row, "tuning"), "A=5 B=2"));
        cr_expect_eq(same(cell(row, "status"), "ok"),
                     cell_number(row, "A") != 7 && cell_number(row, "B") != 6);
    }
    cr_expect_gt(dropped, 10);
    /* Both cases are common, and a tuning that only one search has tried has no mean over them. */
    FOR_RECORDS(row, read_csv("out/summary.csv"))
        cr_expect_str_eq(cell(row, "common_speedup"),
                         cell_number(row, "speedup_cases") == 2 ? cell(row, "speedup") : "");
    write_text("use.c", "#include \"out/best.h\"\n"
                        "int main(void) { return 10 * MINE_A + (int)mine_best_by_case[1].tune_B + "
                        "(int)mine_best_overall[0].worst_loss; }\n");
    expect_sh(52, "cc -std=c99 -Wall -Wextra -Werror use.c && ./a.out");
    g_autoptr(json_t) winners = json_load_file("out/best.json", 0, NULL);
    json_int_t a = 0;
    json_unpack(winners, "{s{s{s[{s{sI}}]}}}", "kernels", "mine", "overall", "tuning", "A", &a);
    cr_expect_eq(a, 5);
}

Test(search, goes_on_where_it_stopped) {
    const char *kernel = GRID "require = \"A != 7 && B != 6\";";
    write_tunable("search = { tunings = 5; };", kernel);
    expect_sh(0, "ksweep run c.cfg --out out");
    const json_t *first = rows_of("out");
    const size_t groups = json_array_size(journal_records("out", "group"));
    expect_sh(0, "ksweep run c.cfg --out out && ksweep status out");
    cr_expect_eq(json_array_size(journal_records("out", "group")), groups);

    write_tunable("search = { tunings = 9; };", kernel);
    expect_sh(0, "ksweep run c.cfg --out out");
    const json_t *more = rows_of("out");
    cr_assert(json_array_size(first) == 5 && json_array_size(more) == 9);
    for (size_t i = 0; i < 9; i++)
        cr_expect_eq(cell_number(json_array_get(more, i), "evaluation"), (double)i + 1);
    for (size_t i = 0; i < 5; i++)
        cr_expect_str_eq(cell(json_array_get(more, i), "tuning"),
                         cell(json_array_get(first, i), "tuning"));
    cr_expect_eq(count_records(more, "best", "yes"), 1);

    write_tunable("search = { tunings = 3; };", kernel);
    expect_sh(0, "echo 'int edited;' >> kernel.c && ksweep run c.cfg --out out");
    cr_expect_eq(json_array_size(rows_of("out")), 3, "rows of the old source are shown");
}

Test(search, a_killed_search_is_finished) {
    write_tunable("search = { tunings = 12; };", GRID "require = \"A != 7 && B != 6\";");
    expect_sh(0, "ksweep run c.cfg --out out & until grep -qs '\"evaluation\":3' out/journal/*; do "
                 "sleep 0.01; done; kill -9 $!; wait;"
                 "ksweep run c.cfg --out out");
    cr_expect(count_records(rows_of("out"), "status", "ok") == 12 &&
              count_records(rows_of("out"), "best", "yes") == 1);
}

Test(search, shards_search_their_own_cases) {
    write_tunable("cols = [100, 200, 300, 400]; search = { tunings = 3; };",
                  GRID "require = \"A < 7 && B < 6\";");
    expect_sh(0, "ksweep run c.cfg --out out --shard 1/2 && ksweep run c.cfg --out out --shard 2/2 "
                 "&& ksweep report out");
    cr_expect(count_records(rows_of("out"), "status", "ok") == 12 &&
              count_records(rows_of("out"), "best", "yes") == 4);
}

Test(search, ends_with_its_time_or_its_space) {
    write_tunable("search = { seconds = 1000; };", GRID "require = \"A + B < 4\";");
    expect_sh(0, "ksweep run c.cfg --out all");
    cr_expect_eq(json_array_size(rows_of("all")), 3);
    write_tunable("search = { seconds = 0.001; };", GRID "require = \"A < 7 && B < 6\";");
    expect_sh(0, "ksweep run c.cfg --out few");
    cr_expect_leq(json_array_size(rows_of("few")), 3);
    cr_expect_eq(count_records(rows_of("few"), "best", "yes"), 1);
}

/* A search of 8 tunings on each stand-in GPU, with builds of its own. Its compiler first runs
 * `prelude`, unwatched, with the unit to compile as $1. Its kernel starts each call with
 * `first_statement`. */
static const char *search_on_gpus(const char *models, const char *timing, const char *prelude,
                                  const char *first_statement) {
    write_text("prelude", prelude);
    write_text("compile", "#!/bin/sh\n"
                          "test \"$1\" = --version && exec c++ --version\n"
                          "while test \"$1\" != -o; do shift; done\n"
                          "LD_PRELOAD= sh prelude \"$3\" &&\n"
                          "exec c++ -shared -fPIC -I. -Itree/include -o \"$2\" -x c++ \"$3\"\n");
    expect_sh(0,
              "chmod +x compile; (echo '#include <unistd.h>'; sed 's/^void ksweep_run.*/& %s/' "
              "'%s') > mine.cu",
              first_statement, checkout("configs/start/spmv/kernel.c"));
    const int gpus = (int)strlen(models);
    write_config("c", format("devices = \"gpu\"; search = { tunings = 8; };"
                             "sizes = { from = 1; to = %d; step = 1; };"
                             "measure = { samples = 3; timing = \"%s\"; };"
                             "kernels = ({ source = \"mine.cu\"; compiler = \"./compile\";"
                             "tune = { CHUNK = { from = 1; to = 30; step = 1; }; };"
                             "require = \"CHUNK %% 2 == size %% 2\"; });",
                             gpus, timing));
    return format("STANDIN_RECORDS=1 %s", with_gpus(models, gpus));
}

Test(search, a_slow_build_holds_up_no_other_tuning) {
    if (usable_processors() < 2)
        cr_skip_test("one processor builds one tuning at a time");
    const char *second_build_waits = "mkdir first 2>&- || ! mkdir second 2>&- && exit\n"
                                     "grep -o 'CHUNK [0-9]*' \"$1\" | tr ' ' = > slow\n"
                                     "timeout 60 sh -c 'until grep -qs \\\"evaluation\\\":7 "
                                     "out/journal/*; do sleep 0.01; done'\n";
    expect_sh(0, "%s", search_on_gpus("A", "graph", second_build_waits, ""));
    const json_t *rows = rows_of("out");
    g_autofree char *slow = g_strchomp(g_strdup(read_text("slow")));
    cr_expect_eq(json_array_size(rows), 8);
    cr_expect_eq(count_records(rows, "status", "ok"), 8);
    cr_expect_eq(count_records(rows, "best", "yes"), 1);
    cr_expect_str_eq(cell(find_record(rows, "evaluation", "8"), "tuning"), slow);
}

Test(search, nothing_is_compiled_while_the_host_times) {
    const char *shows_itself = "touch compiling; sleep 0.3; rm -f compiling\n";
    const char *notices_it = "usleep(10000); if (!access(\"compiling\", F_OK)) return;";
    expect_sh(0, "%s", search_on_gpus("AA", "wall", shows_itself, notices_it));
    cr_expect_eq(count_records(rows_of("out"), "status", "ok"), 16);

    /* With the GPU's own clock they do overlap, and this kernel fails. */
    expect_sh(1, "rm -r out \"$KSWEEP_CACHE\"; %s",
              search_on_gpus("A", "graph", shows_itself, notices_it));
}

static bool is_even(const int *tuning, void *data) {
    return (tuning[0] + tuning[1]) % 2 == 0;
}

Test(search, climbs_a_hill_in_a_space_too_large_to_list) {
    enum { WIDTH = 8, VALUES = 10, TOP = 6 };
    const double numbers[VALUES] = {3, 5, 6, 7, 9, 10, 11, 12, 13, 14};
    Values values[WIDTH];
    for (int p = 0; p < WIDTH; p++)
        values[p] = (Values){VALUES, numbers};
    Search *search = search_new(&(SearchSpace){values, WIDTH, is_even}, 1);
    double least = INFINITY;
    for (int evaluation = 0; evaluation < 150; evaluation++) {
        int tuning[WIDTH];
        double distance = 0;
        cr_assert(search_propose(search, 1, tuning) == 1 && is_even(tuning, NULL));
        for (int p = 0; p < WIDTH; p++)
            distance += pow(tuning[p] - TOP, 2);
        search_tell(search, tuning, tuning[2] < 2 ? 0 : 100 / (100 + distance));
        least = fmin(least, distance);
    }
    cr_expect_leq(least, 3); /* 1 in 200,000 is as near */
    search_free(search);
}

Test(search, counters_are_columns_or_the_reason_is_given_once) {
    write_tunable("cols = [500, 900]; counters = [\"task-clock\", \"rfffffff\"];", "");
    const Ran ran = expect_sh(0, "ksweep run c.cfg --out out");
    const char *notice = strstr(ran.err, "counters stay empty");
    cr_expect(!notice || !strstr(notice + 1, "counters stay empty"));
    FOR_RECORDS(row, rows_of("out"))
        cr_expect(cell_number(row, "task_clock") > 0 || strstr(ran.err, "not permitted") ||
                  strstr(ran.err, "cannot count task-clock"));
    write_tunable("counters = \"cycle\";", "");
    expect_has(expect_sh(2, "ksweep plan c.cfg").err, "cycles");
}

Test(search, gpu_counters_count_one_call) {
    need_gpu();
    write_sweep("gemm", "devices = \"gpu:0\"; sizes = [256, 512]; kernels = \"naive\"; counters = "
                        "\"smsp__sass_thread_inst_executed_op_dfma_pred_on.sum\";");
    if (strstr(expect_sh(0, "ksweep run c.cfg").err, "permits them only to root"))
        cr_skip_test("this GPU's counters are only for root");
    FOR_RECORDS(row, read_csv("results/c/results.csv")) {
        const double side = cell_number(row, "size");
        cr_expect_eq(cell_number(row, "smsp__sass_thread_inst_executed_op_dfma_pred_on_sum"),
                     side * side * side);
    }
}

Test(search, gpu_rows_have_their_kernels_resources) {
    need_gpu();
    expect_sh(0, "ksweep init workload . && sed -i 's/^    int64_t row = .*/&\\n    __shared__ "
                 "volatile float held[1000];"
                 " held[threadIdx.x] = 1;/' kernel.cu");
    const json_t *rows = sweep(
        0, "workload.c",
        "devices = \"gpu\"; kernels = ({ source = \"kernel.cu\"; tune = { WARPS = [1, 8]; }; });");
    FOR_RECORDS(row, rows) {
        cr_expect(cell_number(row, "registers") >= 8 && cell_number(row, "registers") <= 64);
        cr_expect(cell_number(row, "shared_bytes") == 4000 && cell_number(row, "spill_bytes") == 0);
    }
    /* No GPU holds as many blocks as warps, and registers may allow only half of those. */
    cr_expect_leq(cell_number(find_record(rows, "WARPS", "1"), "occupancy"), 0.67);
    cr_expect_geq(cell_number(find_record(rows, "WARPS", "8"), "occupancy"), 0.5);
}
