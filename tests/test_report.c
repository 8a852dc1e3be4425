/* Tables, the page, and comparing two sweeps. */
#include "invented.h"
#include "report/table.h"
#include "support.h"

#include <math.h>

SUITE(report);

#define THREE_KERNELS "kernels = [\"csr\", \"csr\", \"csr\"];"

/* Against the first: the second is 2, 8 and 1/2 times as fast; the third 1, is wrong, and 4. */
static double three_by_three(size_t c, size_t run) {
    const double seconds[3][3] = {{8, 4, 8}, {8, 1, NAN}, {8, 16, 2}};
    return 1e-6 * seconds[c % 3][run];
}

static double second_is_wrong(size_t c, size_t run) {
    return run == 1 ? NAN : 2e-3;
}

Test(report, summary) {
    write_config("c", "sizes = [1, 2, 3];" THREE_KERNELS);
    invent_results("c.cfg", "out", "Model", three_by_three);
    expect_has(expect_sh(1, "ksweep report out --samples").out, "2.00*");
    const json_t *rows = read_csv("out/summary.csv"),
                 *second = find_record(rows, "kernel", "csr-2"),
                 *third = find_record(rows, "kernel", "csr-3");
    cr_expect(cell_number(second, "speedup") == 2 && cell_number(second, "wins") == 2 &&
              cell_number(second, "losses") == 1 && !*cell(second, "note"));
    cr_expect(cell_number(third, "speedup") == 2 && cell_number(third, "wins") == 1 &&
              cell_number(third, "losses") == 0);
    cr_expect(cell_number(third, "speedup_cases") == 2 && cell_number(third, "failures") == 1 &&
              *cell(third, "note"));
    cr_expect(cell_number(second, "common_speedup") == 1 &&
              cell_number(second, "common_cases") == 2);
    expect_has(read_text("out/summary.tex"), "2.00\\rlap{$^\\dagger$}");
    cr_expect_eq(json_array_size(read_csv("out/samples.csv")), 24);
}

Test(report, slow_runs_with_few_samples_still_win_and_lose) {
    write_config("c", "sizes = [1, 2, 3];" THREE_KERNELS);
    invent_results("c.cfg", "out", "Model", three_by_three);
    expect_sh(1, "sed -i 's/\"low\":[^,]*,\"high\":[^,]*,//g' out/journal/log*; ksweep report out");
    cr_expect(!*cell(find_record(read_csv("out/results.csv"), "kernel", "csr-2"), "speedup_low"));
    const json_t *rows = read_csv("out/summary.csv"),
                 *second = find_record(rows, "kernel", "csr-2");
    cr_expect(cell_number(second, "wins") == 2 && cell_number(second, "losses") == 1);
    cr_expect_eq(cell_number(find_record(rows, "kernel", "csr-3"), "wins"), 1);
}

/* Whole programs have two more columns in a terminal than in LaTeX. */
Test(report, latex_has_each_count_under_its_own_head) {
    write_sweep("program",
                "programs = \"matmul\"; kernels = (\"cc\", { kernel = \"cc\"; name = \"other\"; });"
                "datasets = \"MINI\";");
    invent_results("c.cfg", "out", "Model", second_is_wrong);
    expect_sh(1, "ksweep report out");
    const char *latex = read_text("out/summary.tex");
    expect_has(latex, "Kernel & Speed-up & Cases & Wins & Losses & Failed \\\\\n");
    expect_has(latex, " cc & 1.00 & 1 & 0 & 0 & 0 \\\\\n");
    expect_has(latex, " other & - & 0 & 0 & 0 & 1 \\\\\n");
}

Test(report, a_doubt_shows_beside_each_tunings_speedup) {
    write_text("k.c", "");
    write_config("c", "kernels = (\"csr\", { source = \"k.c\"; tune = { A = [1, 2]; }; });");
    invent_results("c.cfg", "out", "Model", second_is_wrong);
    write_text("view.cfg", "figures = ({ kind = \"heatmap\"; x = \"A\"; });");
    expect_sh(1, "sed -i 's/\"run\":\"k A=2\",/&\"flags\":\"loose\",/' out/journal/log*;"
                 "ksweep report out --config view.cfg");
    cr_expect_str_eq(cell(json_array_get(read_csv("out/best.csv"), 0), "flags"), "loose");
    expect_has(expect_sh(0, "cat out/plots/heatmap*.gp").out, "loose on 1");
}

Test(report, a_filter_takes_any_name_of_a_precision) {
    write_sweep("sort", "sizes = 100; precisions = [\"u32\", \"u64\"]; kernels = \"auto\";");
    invent_results("c.cfg", "out", "Model", second_is_wrong);
    write_text("view.cfg", "figures = (); tables = ({ kind = \"runs\"; "
                           "filter = { precision = \"uint32\"; }; });");
    expect_sh(0, "ksweep report out --config view.cfg");
    expect_has(read_text("out/tables/runs.md"), "u32");
}

Test(report, a_tiny_speedup_keeps_two_digits) {
    cr_expect_str_eq(speedup_text(123.456).text, "123.46");
    cr_expect_str_eq(speedup_text(0.1).text, "0.10");
    cr_expect_str_eq(speedup_text(0.0123).text, "0.012");
    cr_expect_str_eq(speedup_text(0.000123).text, "0.00012");
}

Test(report, the_fastest_of_several_baselines) {
    write_config("c", "sizes = [1, 2, 3]; baseline = \"csr-*\";" THREE_KERNELS);
    invent_results("c.cfg", "out", "Model", three_by_three);
    expect_sh(1, "ksweep report out");
    const json_t *rows = read_csv("out/results.csv");
    const char *const expected[] = {"csr-2 0.5", "csr-2 0.125", "csr-3 0.25"};
    for (size_t c = 0; c < 3; c++)
        cr_expect_str_eq(format("%s %s", cell(json_array_get(rows, 3 * c), "baseline"),
                                cell(json_array_get(rows, 3 * c), "speedup")),
                         expected[c]);
}

Test(report, nothing_is_averaged_across_devices_or_precisions) {
    write_config("c",
                 "precisions = [\"f32\", \"f64\"]; caches = [\"hot\", \"cold\"];" THREE_KERNELS);
    invent_results("c.cfg", "a", "One", three_by_three);
    invent_results("c.cfg", "b", "Other", three_by_three);
    expect_sh(1, "ksweep report a b --out out");
    cr_expect_eq(count_records(read_csv("out/summary.csv"), "cases", "1"), 24);
}

#define NASTY "=a\\\"b'`touch hacked`,100%s_<i>&@x \\\\ é λ 日本 $#{~^"
#define NASTY_PLAIN "=a\"b'`touch hacked`,100%s_<i>&@x \\ é λ 日本 $#{~^"

static void report_nasty_names(void) {
    write_text("<`touch hacked`%d_é\".mtx", "");
    write_text("c.cfg", "workload = \"spmv\"; devices = \"cpu\"; name = \"" NASTY
                        "\"; matrices = [\"*.mtx\", \"gen:fem\"]; sizes = [1, 2];"
                        "kernels = (\"csr\", { kernel = \"csr\"; name = \"" NASTY "\"; }, \"csr\");"
                        "figures = ({ kind = \"bars\"; width = \"double\"; name = \"|touch "
                        "hacked\"; xlabel = \"" NASTY "\"; });");
    invent_results("c.cfg", "out", NASTY_PLAIN, three_by_three);
    cr_expect(!strstr(expect_sh(1, "ksweep report out").err, "could not draw"));
}

Test(report, names_stay_text_in_tables_and_figures) {
    need_program("gnuplot");
    report_nasty_names();
    cr_expect_eq(count_records(read_csv("out/results.csv"), "kernel", "'" NASTY_PLAIN), 3);
    cr_expect_eq(count_records(read_csv("out/summary.csv"), "sweep", "'" NASTY_PLAIN), 3);
    const char *svg = read_text("out/plots/touch-hacked.svg");
    expect_has(svg, ">=a\"b'`touch hacked`,100%s_&lt;i>&amp;@x \\ é λ 日本 $#{~^<");
    expect_has(svg, ">&lt;`touch hacked`%d_é\"<");
    expect_sh(0, "cd out/plots && gnuplot *.gp && cd ../.. && test -z \"$(find . -name hacked)\"");
}

Test(report, latex_compiles_alone_and_in_a_paper) {
    need_program("pdflatex");
    need_program("pdftotext");
    report_nasty_names();
    write_text("paper.tex",
               "\\documentclass[twocolumn]{article}\\usepackage{booktabs,graphicx}\\input{out/"
               "macros}\\begin{document}\\begin{"
               "table}\\input{out/summary}\\end{table}\\input{out/tables/runs}\\input{out/tables/"
               "inputs}\\input{out/tables/machines}\\ksweep{device}\\end{document}\n");
    expect_sh(0, "pdflatex -halt-on-error out/summary.tex && pdflatex -halt-on-error paper.tex");
    const char *text = expect_sh(0, "pdftotext paper.pdf - | tr '\\n' ' '").out;
    expect_has(text, "100%s");
    expect_has(text, "λ");
    expect_has(text, "<i>&@x \\");
}

Test(report, the_page_works_in_a_browser) {
    need_program("chromium");
    report_nasty_names();
    const char *page = read_text("out/report.html");
    cr_expect(!strstr(page, "<i>") && !strstr(page, "http"));
    write_text("elsewhere/page.html",
               format("%s<script>onload = () => {"
                      "const head = [...document.querySelectorAll('th')].find((th) => "
                      "th.textContent == 'wins');"
                      "const order = () => { head.firstChild.click(); return "
                      "[...head.closest('table').tBodies[0].rows].map((row) => "
                      "row.cells[head.cellIndex].textContent).join(''); };"
                      "const $ = (id) => document.getElementById(id);"
                      "const shown = () => $('plot').querySelectorAll('path').length + '/' + "
                      "$('rows').tBodies[0].rows.length;"
                      "const all = shown(); $('plot').querySelector('path').dispatchEvent(new "
                      "MouseEvent('mouseover'));"
                      "const hovered = $('point').textContent.startsWith('<`touch hacked`');"
                      "$('kernels').querySelector('input').click(); const fewer = shown();"
                      "$('filter').value = 'speedup>1.5 fem'; $('filter').oninput();"
                      "document.title = [all, hovered, fewer, shown(), order(), order(), "
                      "document.images[0].naturalWidth, "
                      "document.body.innerText.includes('y[3] is <off>')].join(' '); };</script>",
                      page));
    expect_has(expect_sh(0, "chromium --headless --no-sandbox --disable-background-networking "
                            "--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile "
                            "--dump-dom elsewhere/page.html | grep -a '<title>'")
                   .out,
               "<title>8/9 true 5/6 2/2 012 210 2100 true</title>");
}

/* Beside three_by_three: one run slower, one faster, one broken, one fixed, one a little slower,
 * and one not done. */
static double changed(size_t c, size_t run) {
    const double seconds[3][3] = {{8, 6, 4}, {NAN, 1.05, 3}, {8, 16, 0}};
    return 1e-6 * seconds[c][run];
}

Test(report, compare) {
    write_config("c", "sizes = [1, 2, 3];" THREE_KERNELS);
    invent_results("c.cfg", "old", "One", three_by_three);
    invent_results("c.cfg", "new", "Other", changed);
    expect_has(expect_sh(0, "ksweep compare old old").out, "0 broken, 0 slower, 0 faster");
    const char *out = expect_sh(1, "ksweep compare old new").out;
    expect_has(out, "1 broken, 1 slower, 1 faster, 1 unfinished in new, 1 fixed, 4 unchanged");
    expect_has(out, "0.667 (0.657 to 0.676)");
    expect_has(out, "model: One -> Other");
    cr_expect_str_eq(
        cell(find_record(read_csv("new/compare/compare.csv"), "change", "slower"), "kernel"),
        "csr-2");
    expect_has(read_text("new/compare/compare.gp"), "new over old");
    expect_has(expect_sh(1, "ksweep compare old new --threshold 0.02").out, "2 slower");
    write_config("c", "sizes = 9;");
    invent_results("c.cfg", "unrelated", "One", three_by_three);
    expect_has(expect_sh(2, "ksweep compare old unrelated").err, "no run in common");
}

/* Every later version must read it. New columns may come, but no cell may change. */
Test(report, a_folder_of_format_1_opens_whole) {
    const char *fixture = checkout("tests/fixtures/format-1");
    expect_sh(0, "mkdir old; cp -r '%s/journal' old", fixture);
    cr_expect(!strstr(expect_sh(1, "ksweep report old").err, "damaged"));
    for (const char *const *name = (const char *const[]){"results", "summary", NULL}; *name;
         name++) {
        const json_t *then = read_csv(format("%s/%s.csv", fixture, *name)),
                     *now = read_csv(format("old/%s.csv", *name));
        cr_assert(json_array_size(then) > 10 && json_array_size(now) == json_array_size(then));
        for (size_t i = 0; i < json_array_size(then); i++) {
            const char *column;
            json_t *value;
            json_object_foreach(json_array_get(then, i), column, value)
                cr_expect_str_eq(cell(json_array_get(now, i), column), json_string_value(value),
                                 "%s", column);
        }
    }
}

Test(report, a_merge_into_one_of_its_sources_is_whole) {
    write_config("a", "name = \"a\";");
    write_config("b", "name = \"b\"; save_output = true;");
    expect_sh(0,
              "ksweep run a.cfg --out A && ksweep run b.cfg --out B && ksweep report A B --out A");
    expect_sh(0, "rm -r B && ksweep report A && ksweep report A --out A");
    const json_t *rows = read_csv("A/results.csv");
    cr_expect_eq(json_array_size(rows), 2);
    cr_expect_str_not_empty(
        read_text(format("A/%s", cell(find_record(rows, "sweep", "b"), "saved"))));
}

Test(report, compare_spares_a_file_of_the_users) {
    write_config("c", "");
    write_text("compare.csv", "mine\n");
    expect_sh(0, "ksweep run c.cfg --out A && ksweep compare A A && ksweep compare A A");
    expect_has(expect_sh(2, "ksweep compare A A --out .").err, "would be overwritten");
    cr_expect_str_eq(read_text("compare.csv"), "mine\n");
}

Test(report, two_projects_do_not_share_the_default_folder) {
    write_config("c", "");
    expect_sh(0, "mkdir one two; cp c.cfg one; mv c.cfg two; ksweep run one/c.cfg && ksweep run "
                 "./one/../one/c.cfg");
    expect_has(expect_sh(2, "ksweep run two/c.cfg").err, "has the results of");
    expect_sh(0, "mv one moved; ksweep run moved/c.cfg");
}
