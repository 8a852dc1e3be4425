/* Workloads that users write. */
#include "support.h"

SUITE(workloads);

/* The one that `init` writes, edited by a sed script, with a quick c.cfg. */
static void write_softmax(const char *edit, const char *settings) {
    expect_sh(0, "rm -f *.c *.cu *.h sweep.cfg; ksweep init workload . && sed -i '%s' workload.c",
              edit);
    write_sweep("workload.c",
                format("cols = [7, 100]; rows = 3; kernels = ({ source = \"kernel.c\"; },"
                       "{ name = \"twin\"; source = \"kernel.c\"; }); %s",
                       settings));
}

static void expect_examples_pass(const char *device) {
    static const char *const folders[] = {"start/workload", "workloads/stencil",
                                          "workloads/histogram", "workloads/sddmm"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        expect_sh(0,
                  "cp -r '%s/%s' %zu && echo 'devices = \"%s\";' >> %zu/sweep.cfg && ksweep check "
                  "%zu/sweep.cfg",
                  checkout("configs"), folders[i], i, device, i, i);
}

Test(workloads, the_examples_pass) {
    expect_examples_pass("cpu");
    expect_sh(0, "test $(wc -l < 0/workload.c) -le 60 && test ! -e results");
}

Test(workloads, gpu_examples_pass) {
    need_gpu();
    expect_examples_pass("gpu");
}

Test(workloads, parameters_and_metrics_reach_the_results) {
    need_program("gnuplot");
    expect_sh(0, "cp '%s'/* .", checkout("configs/workloads/histogram"));
    write_text(
        "c.cfg",
        "workload = \"workload.c\"; devices = \"cpu\"; measure = { samples = 1; };"
        "n = [100, 200]; bins = [4, 8]; threads = 1; kernels = { source = \"kernel.c\"; };"
        "figures = ({ kind = \"throughput\"; name = \"own\"; x = \"n\"; y = \"private_bins\"; });");
    expect_sh(0, "ksweep run c.cfg && grep -l 'private.*bins (bytes)' results/c/plots/own*.gp");
    const json_t *rows = read_csv("results/c/results.csv");
    cr_expect_eq(count_records(rows, "n", "200"), 2);
    cr_expect_eq(count_records(rows, "spread", "even"), 4);
    FOR_RECORDS(row, rows)
        cr_expect_eq(cell_number(row, "private_bins"), 4 * cell_number(row, "bins"));
}

Test(workloads, a_new_parameter_orphans_no_row) {
    write_softmax("", "");
    expect_sh(0, "ksweep run c.cfg --out old");
    write_softmax("s/^    {0},/{\"scale\", \"1\"}, {0},/", "");
    expect_sh(0, "ksweep run c.cfg --out new");
    cr_expect(!strstr(sh("ksweep compare old new").out, "only in"));
    expect_has(sh("ksweep compare old new").out, "unchanged");
}

Test(workloads, an_edit_of_it_is_measured_again) {
    write_softmax("", "");
    expect_sh(0, "ksweep run c.cfg");
    write_softmax("s|/= sum|/= 2 * sum|", "");
    expect_has(expect_sh(1, "ksweep run c.cfg").err, "4 wrong");
}

Test(workloads, it_gets_the_blame_for_its_own_faults) {
    const char *const faults[][2] = {
        {"s|c->flops = .*|__builtin_trap();|", "during `describe`"},
        {"s|y.i. /= sum;|__builtin_trap();|", "during `reference`"},
        {"s|y.i. /= sum;|for (;;) {}|", "did not return within 2 s"},
        {"s|y.i. /= sum;|y[i + 1] /= sum, y[p->cols] = 1;|", "writes outside y"},
        {"s|row < p->rows|row < 1|", "leaves NaN in y"},
        {"/ksweep_output/d", "declares no output"},
        {"s|(c, \"rows\")|(c, \"rose\")|", "none of its parameters"}};
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        write_softmax(faults[i][0], "measure = { samples = 1; timeout = 2; };");
        expect_sh(1, "ksweep run c.cfg");
        const json_t *rows = read_csv("results/c/results.csv");
        cr_expect_eq(count_records(rows, "status", "failed"), 4, "%s", faults[i][0]);
        FOR_RECORDS(row, rows) {
            expect_has(cell(row, "reason"), "the workload is at fault");
            expect_has(cell(row, "reason"), faults[i][1]);
        }
    }
}

Test(workloads, one_that_cannot_be_loaded_stops_the_plan) {
    const char *const faults[][2] = {
        {"s/.reference = reference//; s/describe,$/describe/", "either a `reference` or a `check`"},
        {"s/{\"rows\"/{\"status\"/", "a name that ksweep uses"},
        {"s/-INFINITY/absent/", "workload.c:"},
        {"$a __attribute__((constructor)) static void f(void) { __builtin_trap(); }",
         "while it was loaded"}};
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        write_softmax(faults[i][0], "");
        expect_has(expect_sh(2, "ksweep plan c.cfg").err, faults[i][1]);
    }
}

/* On a workload of y = f(x), element by element. The first formula is right, and no other. */
static void expect_only_first_right(const char *reference, const char *const *formulas) {
    write_text("f.h", "#include <ksweep/kernel.h>\n#include <math.h>\n"
                      "KSWEEP_PROBLEM({ const ksweep_value *x; ksweep_value *y; });\n"
                      "enum { N = 20000 };\n");
    write_text("f.c",
               format("#include <ksweep/workload.h>\n#include \"f.h\"\n"
                      "static void describe(ksweep_case *c, ksweep_problem *p) {\n"
                      "    ksweep_input(c, p->x, N); ksweep_output(c, p->y, N); }\n"
                      "static void reference(ksweep_case *c, const ksweep_problem *p) {\n"
                      "    for (int i = 0; i < N; i++) { double x = p->x[i]; p->y[i] = %s; } }\n"
                      "KSWEEP_WORKLOAD(.name = \"f\", .describe = describe,"
                      " .reference = reference);\n",
                      reference));
    const char *kernels = "";
    for (int k = 0; formulas[k]; k++) {
        write_text(
            format("k%d.c", k),
            format("#include \"f.h\"\n"
                   "void ksweep_run(ksweep_context *c, const ksweep_problem *p) {\n"
                   "    for (int i = 0; i < N; i++) { float x = p->x[i]; p->y[i] = %s; } }\n",
                   formulas[k]));
        kernels = format("%s{ source = \"k%d.c\"; },", kernels, k);
    }
    FOR_RECORDS(row, sweep(1, "f.c", format("precisions = \"f32\"; kernels = (%s);", kernels)))
        cr_expect_str_eq(cell(row, "status"), same(cell(row, "kernel"), "k0") ? "ok" : "wrong",
                         "%s: %s", cell(row, "kernel"), cell(row, "reason"));
}

/* GELU's usual formula cancels for a negative x, and this reference's does not. The wrong ones are
 * the approximation by tanh, and a tail that is cut off where it is still 1e-6. */
Test(workloads, terms_may_cancel_within_a_formula) {
    expect_only_first_right(
        "0.5 * x * erfc(-x / sqrt(2))",
        (const char *const[]){"0.5f * x * (1 + erff(x * 0.70710678f))",
                              "0.5f * x * (1 + tanhf(0.79788456f * (x + 0.044715f * x * x * x)))",
                              "x < -5 ? 0 : 0.5f * x * erfcf(x * -0.70710678f)", NULL});
}

/* On magnitudes, this is up to 1e13 times what it is on a negative x. */
Test(workloads, a_result_that_explodes_without_signs_hides_no_error) {
    expect_only_first_right("exp(x)",
                            (const char *const[]){"expf(x)", "expf(fmaxf(x, -10))", NULL});
}

Test(workloads, a_check_that_cannot_fail_is_flagged) {
    write_softmax("s/^KSWEEP_WORKLOAD/static void check(ksweep_case *c, const ksweep_problem *p) "
                  "{}\\n&/; s/.reference = reference/.check = check/",
                  "");
    expect_sh(0, "ksweep run c.cfg");
    FOR_RECORDS(row, read_csv("results/c/results.csv"))
        expect_has(cell(row, "flags"), "blind");
}
