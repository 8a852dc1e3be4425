#include "support.h"
#include "workloads/workload.h"

SUITE(config);

#define ONE_ENTRY "%%MatrixMarket matrix coordinate pattern general\n1 1 1\n1 1\n"

static const json_t *planned(const char *settings) {
    write_config("c", settings);
    return parse_table(expect_sh(0, "ksweep plan c.cfg --csv").out, ',');
}

static const char *joined(const json_t *rows, const char *column) {
    const char *all = "";
    FOR_RECORDS(row, rows)
        all = format("%s%s%s", all, *all ? " " : "", cell(row, column));
    return all;
}

Test(config, shipped_sweeps_are_valid) {
    cr_assert_eq(workloads_built_in()->len, 7);
    FOR_EACH(const Workload, workload, workloads_built_in()) {
        const char *path = checkout(format("configs/%s.cfg", workload->name));
        cr_expect_str_empty(expect_sh(0, "ksweep plan '%s'", path).err);
    }
    expect_has(read_text(checkout("README.md")), read_text(checkout("configs/gemm.cfg")));
}

Test(config, files_as_people_type_them) {
    const json_t *cases =
        parse_table(read_text(checkout("tests/fixtures/configs/EXPECTED.tsv")), '\t');
    cr_assert_eq(json_array_size(cases), 18);
    FOR_RECORDS(expected, cases) {
        const char *file = cell(expected, "file"), *verdict = cell(expected, "verdict");
        Ran ran = expect_sh(same(verdict, "plan") ? 0 : 2, "ksweep plan --csv '%s/%s'",
                            checkout("tests/fixtures/configs"), file);
        if (same(verdict, "plan"))
            cr_expect_str_eq(joined(parse_table(ran.out, ','), "size"), cell(expected, "sizes"),
                             "%s", file);
        else
            expect_has(ran.err, same(verdict, "refuse")
                                    ? format("%s:%s:", file, cell(expected, "line"))
                                    : cell(expected, "sizes"));
    }
}

Test(config, refusals_name_line_and_fix) {
    const char *const cases[][2] = {
        {"workload = \"spvm\";", "c.cfg:2: unknown workload \"spvm\"; did you mean \"spmv\"?"},
        {"kernels = [\"csr\",\n \"cusprase-coo\"\n];",
         "c.cfg:3: unknown kernel \"cusprase-coo\"; did you mean \"cusparse-coo\"?"},
        {"kernels = \"mine.cu\";", "{ source = \"mine.cu\"; }"},
        {"baseline = \"crs\";", "unknown kernel"},
        {"precision = \"f32\";", "did you mean \"precisions\"?"},
        {"precisions = [f32];", "text needs quotes: \"f32\""},
        {"precisions = ['f32'];", "single quote"},
        {"precisions = [\"f32];", "not closed"},
        {"precisions = [];", "empty list"},
        {"sizes = 1,500;", "comma inside a number"},
        {"sizes = [1 000];", "no spaces inside a number"},
        {"sizes = [1, 2;", "c.cfg:2: ; inside the list"},
        {"sizes = 5; sizes = 6;", "give each key once"},
        {"sizes = 0;", "too small"},
        {"sizes = { from = 1; to = 1e9; step = 1; };", "1000000000 values"},
        {"sizes = { from = 1; to = 1e5; step = 1; }; threads = { from = 1; to = 1000; step = 1; };",
         "100000000 runs"},
        {"measure = { tolerance = 5; };", "fraction"},
        {"measure = { budget = \"2s\"; };", "no unit"},
        {"matrices = \"rmat\";", "put gen: before it"},
        {"matrices = \".\";", "is a folder"},
        {"x = \"once\";", "did you mean \"ones\"?"},
        {"exclude = { sizes = 999; };", "unknown value of sizes"},
        {"sizes = [1, 2]; threads = [1, 2, 3]; zip = [\"sizes\", \"threads\"];", "one length"},
        {"@include \".\"", "cannot read"},
        {"@include \"c.cfg\"", "include itself"},
        {"kernels = \"cusparse-*\";", "nothing to run"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_config("c", cases[i][0]);
        expect_has(expect_sh(2, "ksweep plan c.cfg").err, cases[i][1]);
    }
}

Test(config, axes_apply_only_where_they_can) {
    write_text("a.mtx", ONE_ENTRY);
    const json_t *rows = planned("devices = [\"CPU\", \"gpu:1\"]; matrices = [\"*.mtx\", "
                                 "\"gen:rmat\"]; sizes = [\"1Ki\", 1024, 2^11];"
                                 "threads = [1, 2]; kernels = [\"CSR\", \"cusparse-coo\"];");
    cr_expect_eq(json_array_size(rows), 12);
    cr_expect_eq(count_records(rows, "threads", ""), 6);
    cr_expect_eq(count_records(rows, "size", ""), 4);
    cr_expect_eq(count_records(rows, "kernel", "cusparse-coo"), 3);
}

Test(config, ranges) {
    cr_expect_str_eq(joined(planned("sizes = ({ from = 1; to = 10; step = 4; }, 7, { from = 100; "
                                    "to = 230; times = 1.5; });"),
                            "size"),
                     "1 5 9 7 100 150 225");
}

Test(config, includes_and_paths_are_relative) {
    write_text("odd [dir]/sub/first.cfg", "@include \"second.cfg\"\n");
    write_text("odd [dir]/sub/second.cfg", "\nmatrices = \"*/m.mtx\";");
    write_text("odd [dir]/a/m.mtx", ONE_ENTRY);
    write_text("odd [dir]/b/m.mtx", ONE_ENTRY);
    write_text(
        "odd [dir]/c.cfg",
        "workload = \"spmv\"; devices = \"cpu\"; kernels = \"csr\";\n@include \"sub/first.cfg\"\n");
    cr_expect_str_eq(
        joined(parse_table(expect_sh(0, "ksweep plan odd*/c.cfg --csv").out, ','), "input"),
        "a/m.mtx b/m.mtx");
    write_text("odd [dir]/sub/second.cfg", "\nmatricse = 1;");
    expect_has(expect_sh(2, "ksweep plan odd*/c.cfg").err, "sub/second.cfg:2: unknown key");
}

#define TUNED \
    "kernels = { source = \"k.c\"; tune = { A = [1, 2, 3]; B = [\"x\", \"y\", \"z\"]; }; };"

Test(config, zip_and_exclude) {
    write_text("k.c", "");
    cr_expect_eq(json_array_size(planned(TUNED)), 9);
    cr_expect_str_eq(joined(planned(TUNED "zip = [\"A\", \"B\"];"), "tuning"),
                     "A=1 B=x A=2 B=y A=3 B=z");
    const json_t *rows = planned(TUNED "sizes = [10, 20, 30]; zip = [\"sizes\", \"A\", \"B\"];");
    cr_expect_str_eq(format("%s; %s", joined(rows, "size"), joined(rows, "A")), "10 20 30; 1 2 3");
    rows = planned(TUNED "precisions = [\"f32\", \"f64\"]; exclude = ({ A = [1, 2]; }, { B = "
                         "\"z\"; precisions = \"double\"; });");
    cr_expect_str_eq(joined(rows, "B"), "x y z x y");
}

Test(config, samples_of_a_vast_space_are_seeded) {
    write_text("k.c", "");
    const char *range = "{ from = 1; to = 1000; step = 1; }";
    const char *space = format("kernels = { source = \"k.c\"; tune = { A = %s; B = %s; C = %s; D = "
                               "[0, 1]; }; }; exclude = { D = 0; };",
                               range, range, range);
    const json_t *rows = planned(format("%s sample = 40;", space));
    cr_expect_eq(count_records(rows, "D", "1"), 40);
    cr_expect_eq(json_array_size(rows), 40);
    cr_expect_str_eq(joined(planned(format("%s sample = 40;", space)), "tuning"),
                     joined(rows, "tuning"));
    cr_expect_str_neq(
        joined(planned(format("%s sample = { tunings = 40; seed = 2; };", space)), "tuning"),
        joined(rows, "tuning"));
    cr_expect_eq(json_array_size(planned("matrices = \"gen:*\"; sample = 3;")), 3);
}

Test(config, calls) {
    expect_has(expect_sh(0, "ksweep --version").out, KSWEEP_VERSION);
    expect_has(expect_sh(0, "ksweep --help").out, "Examples:");
    expect_has(expect_sh(0, "ksweep run --help").out, "--shard");
    expect_has(expect_sh(0, "ksweep list").out, "cusparse-sell");
    expect_has(expect_sh(2, "ksweep rnu").err, "did you mean \"run\"?");
    expect_has(expect_sh(2, "ksweep run").err, "usage");
    expect_has(expect_sh(2, "ksweep status .").err, "no journal");
    write_config("c", "devices = \"gpu:99\";");
    expect_has(expect_sh(2, "ksweep run c.cfg --shard 0/2").err, "K/N");
    expect_has(expect_sh(0, "ksweep plan c.cfg").out, "Peak memory");
    expect_has(expect_sh(2, "ksweep run c.cfg").err, "gpu:99");
    cr_expect(!exists("results"));
}

Test(config, a_baseline_is_never_replaced) {
    write_text("k.c", "");
    write_config("c", TUNED "baseline = \"k A=4 B=x\";");
    expect_has(expect_sh(2, "ksweep plan c.cfg").err, "none of the runs");
    write_config("c", "kernels = [\"csr\", \"csr\"]; sizes = [10, 20]; exclude = { kernels = "
                      "\"csr\"; sizes = 20; };");
    expect_sh(0, "ksweep run c.cfg");
    cr_expect_str_eq(joined(read_csv("results/c/results.csv"), "baseline"), "csr csr ");
}

/* The workload in workload.c calls itself softmax. */
static void write_two_sweeps(const char *first_baseline, const char *second_settings) {
    write_text(
        "c.cfg",
        format("devices = \"cpu\"; figures = (); measure = { samples = 1; guards = false; }; "
               "sweeps = ("
               "{ workload = \"workload.c\"; cols = 8; rows = 2; baseline = \"%s\"; kernels = ("
               "  { name = \"a\"; source = \"kernel.c\"; }, { name = \"b\"; source = \"kernel.c\"; "
               "}); },"
               "{ workload = \"SpMV\"; matrices = \"gen:fem\"; sizes = 99; kernels = [\"csr\", "
               "\"coo\"];"
               "  %s });",
               first_baseline, second_settings));
}

Test(config, a_later_baseline_finds_a_sweep_that_has_no_name) {
    expect_sh(0, "ksweep init workload .");
    write_two_sweeps("a", "baseline = \"csr\";");
    expect_sh(0, "ksweep run c.cfg");
    write_two_sweeps("b", "baseline = \"coo\";");
    const char *summary = expect_sh(0, "ksweep report c.cfg --config c.cfg").out;
    expect_has(summary, "against b\n");
    expect_has(summary, "against coo\n");
    write_two_sweeps("b", "baseline = \"coo\"; name = \"new\";");
    expect_has(expect_sh(0, "ksweep report c.cfg --config c.cfg").err, "have no sweep \"new\"");
}

Test(config, plan_does_not_guess_the_memory_of_a_users_workload) {
    expect_sh(0, "ksweep init workload .");
    expect_has(expect_sh(0, "ksweep plan sweep.cfg").out, "Peak memory: not known");
}
