/* From a result folder to a paper and its artifact. */
#include "invented.h"
#include "support.h"

#include <math.h>

SUITE(paper);

#define KERNELS "kernels = [\"csr\", \"csr\", \"csr\"];"

/* Against the first: the second is 2, 8 and 1/2 times as fast; the third 1, is wrong, and 4. */
static double three_by_three(size_t c, size_t run) {
    const double seconds[3][3] = {{8, 4, 8}, {8, 1, NAN}, {8, 16, 2}};
    return 1e-6 * seconds[c % 3][run];
}

static void report_with(const char *sizes, const char *view) {
    write_config("c", format("sizes = %s;" KERNELS, sizes));
    if (!exists("out"))
        invent_results("c.cfg", "out", "Model", three_by_three);
    write_text("view.cfg", view);
    const char *said = expect_sh(1, "ksweep report out --config view.cfg").err;
    cr_expect(!strstr(said, "could not draw") && !strstr(said, "nothing to show"), "%s", said);
}

Test(paper, tables_and_macros_have_the_numbers) {
    report_with("[1, 2, 3]",
                "figures = (); tables = (\"runs\", { kind = \"summary\"; group = \"nnz\"; },"
                "{ kind = \"runs\"; name = \"some\"; y = \"speedup\"; filter = { nnz = { from = "
                "15; to = 20; }; }; labels = ([\"csr-2\", \"Ours\"]); });");
    expect_has(read_text("out/tables/runs.md"), "1 | 8.00 | **4.00** | 8.00 |\n");
    expect_has(read_text("out/tables/runs.tex"), "2 & 8.00 & \\textbf{1.00} & wrong \\\\\n");
    expect_has(read_text("out/tables/summary.md"),
               "| 30 | 1 | 0.50 | **4.00** |\n| All | 3 | **2.00** | 2.00 (not on all cases) |\n");
    const char *some = read_text("out/tables/some.md");
    cr_expect(strstr(some, "| Ours |") && strstr(some, "| 1.00 | **8.00** | wrong |") &&
                  !strstr(some, "0.500") && !strstr(some, "2.00"),
              "%s", some);
    expect_has(read_text("out/macros.tex"), "{csr-2/speedup}{2.00}\n\\ksweepdefine{csr-2/"
                                            "least}{0.50}\n\\ksweepdefine{csr-2/most}{8.00}");
    expect_has(read_text("out/macros.tex"), "{csr-3/speedup}{2.00\\ksweepflag{on 2 cases}}");

    write_text("out/tables/mine.tex", "mine");
    expect_sh(0, "sed -i 's/\"run\":\"csr-2\",/&\"flags\":\"loose\",/' out/journal/log*");
    report_with("[1, 2, 3]", "figures = (); tables = (\"runs\", \"summary\");");
    cr_expect(exists("out/tables/mine.tex") && !exists("out/tables/some.md"));
    expect_sh(0, "test $(grep -l loose out/tables/* out/macros.tex | wc -l) = 5");
}

Test(paper, mistakes_in_the_view_are_named) {
    const char *const mistakes[][2] = {
        {"tables = (\"rans\");", "runs"},
        {"tables = ({ kind = \"inputs\"; columns = [\"nzz\"]; });", "nnz"},
        {"tables = ({ kind = \"runs\"; group = \"kind\"; });", "summary"},
        {"tables = ({ kind = \"runs\"; filter = { nnz = { from = 9; to = 1; }; }; });", "a range"},
        {"baseline = \"absent\";", "has not been measured"}};
    report_with("[1, 2]", "figures = ();");
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        write_text("view.cfg", mistakes[i][0]);
        expect_has(expect_sh(2, "ksweep report out --config view.cfg").err, mistakes[i][1]);
    }
    cr_expect(exists("out/results.csv"));
}

Test(paper, another_baseline_needs_no_measuring) {
    report_with("[1, 2, 3]", "figures = (); baseline = \"csr-2\";");
    for (int again = 0; again < 2; again++) {
        const json_t *first = json_array_get(read_csv("out/results.csv"), 0);
        cr_expect(same(cell(first, "baseline"), "csr-2") && cell_number(first, "speedup") == 0.5);
        cr_expect(cell_number(first, "speedup_low") > 0.49 &&
                  cell_number(first, "speedup_low") < 0.5);
        expect_sh(1, "ksweep report out");
    }
    report_with("[1, 2, 3]",
                "figures = (); sweeps = ({ workload = \"spmv\"; baseline = \"csr-3\"; });");
    cr_expect_eq(cell_number(json_array_get(read_csv("out/results.csv"), 6), "speedup"), 0.25);
}

Test(paper, figures_for_few_inputs_and_for_many) {
    need_program("gnuplot");
    const char *view =
        "tables = (); figures = (\"sorted\", { kind = \"scatter\"; x = \"nnz\"; }, \"box\","
        "{ kind = \"box\"; name = \"groups\"; group = \"nnz\"; }, { kind = \"time\"; series = "
        "\"precision\"; panels = \"kernel\"; });";
    report_with("[1, 2, 3]", view);
    expect_has(read_text("out/plots/sorted.dat"), "1 0.5 NaN NaN\n2 2 NaN NaN\n3 8 NaN NaN\n");
    expect_has(read_text("out/plots/box.dat"), "-0.2 2 0.5 8\n\n\n# x y low high\n-0.2 2 1.25 5\n");
    expect_sh(0, "test $(grep -o '>f64<' out/plots/time.svg | wc -l) = 1 && grep -q '>csr-3<' "
                 "out/plots/time.svg; rm -r out");
    report_with("{ from = 1; to = 500; step = 1; }", view);
    expect_sh(
        0, "test $(ls out/plots/*.pdf | wc -l) = 5 && grep -q '>1k to 2k<' out/plots/groups.svg");
    expect_has(read_text("out/report.html"), "<td class=\"n\">167</td><td class=\"t\">wrong</td>");
}

Test(paper, a_matrix_has_its_properties) {
    write_text(
        "m.mtx",
        "%%MatrixMarket matrix coordinate pattern general\n% name: Some/m\n% kind: a problem\n"
        "4 4 6\n1 1\n1 2\n1 4\n2 1\n3 2\n4 4\n");
    const json_t *row =
        json_array_get(sweep(0, "spmv", "matrices = \"m.mtx\"; kernels = \"csr\";"), 0);
    cr_expect(cell_number(row, "row_length_mean") == 1.5 &&
              cell_number(row, "row_length_max") == 3);
    cr_expect_float_eq(cell_number(row, "row_length_cv"), sqrt(0.75) / 1.5, 1e-6);
    cr_expect(cell_number(row, "bandwidth") == 3 && cell_number(row, "symmetry") == 0.5);
    cr_expect(same(cell(row, "group"), "Some") && same(cell(row, "kind"), "a problem"));
}

Test(paper, the_example_is_one_page) {
    need_program("pdflatex");
    need_program("pdftotext");
    need_program("gnuplot");
    expect_sh(0, "tar -xJf '%s' && ksweep report . --config '%s' && pdflatex -halt-on-error '%s'",
              checkout("plots/spmv.tar.xz"), checkout("docs/paper/paper.cfg"),
              checkout("docs/paper/paper.tex"));
    expect_has(read_text("paper.log"), "(1 page,");
    cr_expect(!strstr(read_text("paper.log"), "Overfull"));
    expect_has(
        expect_sh(0, "pdftotext paper.pdf - | tr '\\n' ' '").out,
        format("auto is %.2f", cell_number(json_array_get(read_csv("summary.csv"), 0), "speedup")));
    expect_sh(1, "sed 's,f32/auto,f16/auto,' '%s' > bad.tex; pdflatex -halt-on-error bad.tex",
              checkout("docs/paper/paper.tex"));
}

Test(paper, the_artifact_has_the_sources_as_measured_and_nothing_private) {
    g_autofree char *here = g_get_current_dir();
    g_setenv("HOME", format("%s/alice", here), true);
    expect_sh(0,
              "mkdir -p alice/inc alice/data; ksweep init workload alice/work; cp '%s' "
              "alice/data/m.mtx; cd alice;"
              "echo '#define OLD 1' > inc/v.h; echo '#include \"v.h\"' >> work/kernel.c; echo "
              "private > work/notes.txt",
              checkout("data/arrow.mtx"));
    write_text(
        "alice/work/mine.cfg",
        format("devices = \"cpu\"; measure = { samples = 1; }; figures = (); # a-secret\n"
               "slurm = { setup = \"export TOKEN=b-secret\"; }; collection_url = "
               "\"https://me:c-secret@localhost\";\n"
               "sweeps = ({ workload = \"workload.c\"; kernels = ({ source = \"~/work/kernel.c\"; "
               "flags = \"-I%s/alice/inc\"; }); },\n"
               "  { workload = \"spmv\"; kernels = \"csr\"; matrices = \"~/data/m.mtx\"; });\n",
               here));
    expect_sh(0, "ksweep run alice/work/mine.cfg --out out");
    expect_has(expect_sh(0, "ksweep run alice/work/mine.cfg --out out").err, "nothing to measure");
    expect_sh(0, "echo '#error new' > alice/inc/v.h; ksweep pack out --out art.tar.gz; rm -r "
                 "alice/work alice/inc; tar xzf art.tar.gz");
    expect_has(expect_sh(2, "ksweep pack out --out art.tar.gz").err, "exists");
    expect_sh(1, "grep -r -e alice -e -secret -e private art");
    expect_has(read_text("art/inc/v.h"), "OLD");
    expect_sh(0, "test $(stat -c %%a out/journal/sources) = 700");
    expect_has(read_text("art/inputs.csv"),
               cell(json_array_get(read_csv("out/inputs.csv"), 0), "xxh128"));
    expect_sh(0, "cd art && ksweep report . && cmp results.csv ../out/results.csv && "
                 "ksweep run sweep/mine.cfg --out again && ksweep compare . again ; test $? -le 1");
    cr_expect_eq(json_array_size(read_csv("art/again/compare/compare.csv")), 2);
}

Test(paper, the_version_and_the_journal_name_one_commit) {
    write_config("c", "");
    expect_sh(0, "ksweep run c.cfg --out out");
    const char *commit =
        member_text(json_array_get(journal_records("out", "session"), 0), "commit");
    if (!exists(checkout(".git")))
        cr_skip_test("this is no clone");
    expect_has(expect_sh(0, "ksweep --version").out, commit);
    expect_sh(0, "git -C '%s' cat-file -e '%.12s'", checkout("."), commit);
}
