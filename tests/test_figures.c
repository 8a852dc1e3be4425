#include "base/random.h"
#include "invented.h"
#include "report/scale.h"
#include "support.h"

#include <math.h>

SUITE(figures);

static double noisy(size_t c, size_t run) {
    uint64_t bits = random_at(c, run);
    return run == 1 && c % 5 == 2 ? NAN
                                  : 1e-6 * (double)(c + 4) * (1 + 0.1 * (double)run) *
                                        (1.5 + 0.3 * random_value(bits));
}

static const char *kernels(int count) {
    const char *list = "\"csr\"";
    for (int i = 1; i < count; i++)
        list = format("%s, { kernel = \"csr\"; name = \"%s-%d\"; }", list,
                      i % 5 == 1 ? "a-kernel-whose-author-could-not-think-of-a-short-name-for-it"
                                 : "mine",
                      i);
    return format("kernels = (%s); #figures", list);
}

/* The names of a sweep's figures. KEEP_FIGURES names a folder to copy them to, for looking at. */
static const char *drawn(const char *name, const char *settings, const char *figures) {
    write_config("c", settings);
    write_text("c.cfg", format("%s%s\n", read_text("c.cfg"), figures));
    invent_results("c.cfg", name, "Model 9000", noisy);
    Ran ran = sh("ksweep report %s", name);
    cr_expect(ran.status < 2 && !strstr(ran.err, "gnuplot could not"), "%s", ran.err);
    sh("[ -z \"$KEEP_FIGURES\" ] || cp -r %s \"$KEEP_FIGURES\"", name);
    return expect_sh(0, "cd %s/plots; ls *.gp | sed 's/.gp$//' | xargs", name).out;
}

Test(figures, a_size_that_all_share_is_said_once) {
    drawn("alike", format("matrices = \"gen:*\"; sizes = \"1Mi\"; %s", kernels(2)), "");
    const char *script = read_text("alike/plots/throughput.gp");
    expect_has(script, "\"gen:rmat\"");
    cr_expect(strstr(script, "1Mi") && strstr(script, "1Mi") == g_strrstr(script, "1Mi"));
}

Test(figures, defaults_follow_the_axes_that_vary) {
    write_text("k.c", "");
    cr_expect_str_eq(drawn("one", kernels(2), ""), "speedup throughput\n");
    cr_expect_str_eq(drawn("series",
                           format("sizes = { from = 1024; to = 1e6; times = 2; }; %s", kernels(3)),
                           ""),
                     "profile speedup throughput\n");
    cr_expect_str_eq(drawn("named",
                           format("matrices = \"gen:*\"; sizes = [1000, \"1Mi\"]; precisions = "
                                  "[\"f32\", \"f64\"]; %s",
                                  kernels(12)),
                           ""),
                     "profile speedup-f32 speedup-f64 throughput-f32 throughput-f64\n");
    cr_expect_str_eq(
        drawn("threads",
              format("matrices = \"gen:stencil*\"; threads = [1, 2, 4, 8]; %s", kernels(2)), ""),
        "scaling speedup throughput\n");
    cr_expect_str_eq(drawn("tuned",
                           "kernels = (\"csr\", { source = \"k.c\"; tune = { A = [1, 2, 4, 8]; B = "
                           "[32, 64, 128]; }; }); sizes = [1, 2, 3]; #figures",
                           ""),
                     "speedup throughput tuning-k\n");
}

Test(figures, two_thousand_inputs) {
    const char *inputs =
        "matrices = \"gen:*\"; sizes = { from = 100; to = 2.5e6; times = 1.0415; };";
    cr_expect_str_eq(drawn("many", format("%s %s", inputs, kernels(12)), ""),
                     "profile sorted speedup throughput\n");
    cr_expect_str_eq(drawn("many-two", format("%s %s", inputs, kernels(2)), ""),
                     "sorted speedup throughput\n");
}

#define EVERY_KIND \
    "figures = (\"bars\", \"throughput\", \"time\", \"speedup\", \"profile\", \"roofline\");"

Test(figures, they_are_reproducible_anywhere) {
    need_program("gnuplot");
    drawn("out", format("sizes = [1000, 4000, 16000, 64000]; %s", kernels(3)), EVERY_KIND);
    expect_sh(1, "mkdir moved; cp -r out/journal moved; LC_ALL=de_DE.UTF-8 TZ=Asia/Tokyo ksweep "
                 "report moved");
    expect_sh(0, "diff -r -x '*.pdf' out moved");
    cr_expect_str_eq(
        expect_sh(
            0,
            "cd moved/plots; rm *.png *.svg *.pdf; for f in *.gp; do gnuplot $f || exit; done 2>&1")
            .out,
        "");
    expect_sh(0, "diff -r -x '*.pdf' out moved && ls moved/plots/*.pdf | wc -l | grep 6");
}

Test(figures, fonts_are_embedded) {
    need_program("gnuplot");
    need_program("pdffonts");
    drawn("fonts", kernels(2), "");
    const char *fonts = expect_sh(0, "pdffonts fonts/plots/speedup.pdf | tail -n +3").out;
    cr_expect(strstr(fonts, " yes ") && !strstr(fonts, "Type 3") && !strstr(fonts, " no "), "%s",
              fonts);
}

static double with_a_failure(size_t c, size_t run) {
    return run == 0 ? 2e-6 : c == 1 ? NAN : c == 2 ? 8e-6 : 1e-6;
}

Test(figures, failures_are_gaps_and_unsolved) {
    write_config("c", "sizes = [10, 20, 30, 40]; kernels = [\"csr\", \"csr\"];");
    invent_results("c.cfg", "out", "Model", with_a_failure);
    write_text(
        "f.cfg",
        "figures = (\"profile\", { kind = \"time\"; x = \"size\"; filter = { kernel = \"csr-2\"; "
        "}; labels = ([\"csr-2\", \"This work\"]); logx = true; width = \"double\"; });");
    expect_sh(1, "ksweep report out --config f.cfg");
    expect_has(read_text("out/plots/time.dat"),
               "10 1e-06 9.9e-07 1.01e-06\n20 NaN NaN NaN\n30 8e-06");
    const char *script = read_text("out/plots/time.gp"),
               *profile = read_text("out/plots/profile.dat");
    cr_expect(strstr(script, "\"This work\"") && strstr(script, "logscale x") &&
              strstr(script, "width = 7") && !strstr(script, "\"csr\""));
    expect_has(profile, " 100 NaN NaN\n\n\n#");
    cr_expect(strstr(profile, "\n4 75 ") && g_str_has_suffix(profile, " 75 NaN NaN\n\n\n"), "%s",
              profile);
}

Test(figures, slips_are_refused_before_anything_runs) {
    const char *const cases[][2] = {
        {"{ kind = \"bar\"; }", "did you mean \"bars\"?"},
        {"{ kind = \"time\"; x = \"nzz\"; }", "did you mean \"nnz\"?"},
        {"{ kind = \"time\"; titel = \"\"; }", "did you mean \"title\"?"},
        {"{ kind = \"heatmap\"; }", "tuning parameters"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_config("c", "#figures");
        write_text("c.cfg", format("%sfigures = (%s);", read_text("c.cfg"), cases[i][0]));
        const char *err = expect_sh(2, "ksweep run c.cfg").err;
        expect_has(err, cases[i][1]);
        expect_has(err, "c.cfg:4:");
    }
}

Test(figures, edited_scripts_and_other_files_are_kept) {
    drawn("edits", kernels(2), "");
    write_text("f.cfg", "figures = \"speedup\";");
    expect_sh(
        0,
        "cd edits/plots; echo '# mine' >> speedup.gp; cp throughput.gp copy.gp; touch notes.txt");
    expect_has(expect_sh(0, "ksweep report edits --config f.cfg").err, "has been edited");
    cr_expect(g_str_has_suffix(read_text("edits/plots/speedup.gp"), "# mine\n"));
    cr_expect(exists("edits/plots/speedup-new.gp") && exists("edits/plots/copy.gp") &&
              exists("edits/plots/notes.txt"));
    expect_sh(0, "ksweep report edits"); /* with the figures last chosen */
    cr_expect(!exists("edits/plots/throughput.gp") && !exists("edits/plots/throughput.png"));
    write_text("paper/plots/speedup.pdf", "mine");
    expect_sh(0, "ksweep report edits --out paper && grep -x mine paper/plots/speedup.pdf");
}

Test(figures, without_gnuplot) {
    write_config("c", "#figures");
    expect_has(expect_sh(0, "k=$(command -v ksweep); PATH=/nowhere $k run c.cfg").err,
               "gnuplot is not installed");
    cr_expect(exists("results/c/plots/throughput.gp") && exists("results/c/plots/throughput.dat") &&
              exists("results/c/report.html"));
}

Test(figures, one_axis_has_one_notation) {
    const double times[] = {1e-4, 1e-3, 0.02, 1}, ratios[] = {0, 0.005, 0.5, 2000};
    const char *const of_times[] = {"100µ", "1m", "20m", "1"};
    const char *const of_ratios[] = {"0", "0.005", "0.5", "2k"};
    g_autoptr(GArray) time_tics = g_array_new(false, false, sizeof(double));
    g_autoptr(GArray) ratio_tics = g_array_new(false, false, sizeof(double));
    g_array_append_vals(time_tics, times, G_N_ELEMENTS(times));
    g_array_append_vals(ratio_tics, ratios, G_N_ELEMENTS(ratios));
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++) {
        const Short time = tic_text(times[i], time_tics), ratio = tic_text(ratios[i], ratio_tics);
        cr_expect_str_eq(time.text, of_times[i]);
        cr_expect_str_eq(ratio.text, of_ratios[i]);
    }
}
