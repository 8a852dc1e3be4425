#include "base/files.h"
#include "base/precision.h"
#include "base/random.h"
#include "support.h"

#include <math.h>

SUITE(gemm);

static const char *fault(const char *name, const char *more) {
    return format("{ name = \"%s\"; source = \"%s\"; flags = \"-DFAULT=%s\"; %s }", name,
                  checkout("tests/kernels/faulty-gemm.c"), name, more);
}

static void need_openblas(void) {
    if (sh("ldconfig -p | grep -q libopenblas.so.0 || /sbin/ldconfig -p | grep -q libopenblas.so.0")
            .status)
        cr_skip_test("OpenBLAS is not installed");
}

static const char *awkward_sizes(void) {
    g_autoptr(GString) sizes =
        g_string_new("1, 2, 16, 17, 64, 129, \"1x1x5000\", \"3x9000x2\", \"900x3x300\", "
                     "\"40x700x900\", \"9x9x20000\", \"256x128x24\", \"24x120x6000\"");
    Random random = {8, 0};
    for (int i = 0; i < 30; i++) {
        uint64_t m = 1 + random_below(&random, 30), n = 1 + random_below(&random, 90);
        g_string_append_printf(sizes, ", \"%lux%lux%lu\"", m, n, 1 + random_below(&random, 70));
    }
    return format("sizes = [%s]; paddings = [0, 3]; cutoff = false;", sizes->str);
}

Test(gemm, cpu_kernels_take_every_size) {
    const json_t *rows = sweep(0, "gemm",
                               format("%s precisions = [\"f32\", \"f64\"]; threads = [1, \"all\"]; "
                                      "zip = [\"paddings\", \"threads\"];"
                                      "kernels = (\"*\", { name = \"small-blocks\"; kernel = "
                                      "\"auto\"; tune = { KC = 5; NC = 20; }; });",
                                      awkward_sizes()));
    FOR_RECORDS(row, rows)
        cr_expect(same(cell(row, "status"), "ok") ||
                      strstr(cell(row, "reason"), "lacks the instruction set") ||
                      strstr(cell(row, "reason"), "libopenblas") ||
                      strstr(cell(row, "reason"), "without LIBXSMM") ||
                      strstr(cell(row, "reason"), "LIBXSMM is for small"),
                  "%s", cell(row, "reason"));
    cr_expect(count_records(rows, "status", "ok") > 1000 &&
              count_records(rows, "status", "skipped") >= 160);
}

Test(gemm, a_row_has_its_rate_and_its_share_of_the_peak) {
    time_as_users_do();
    const json_t *row =
        json_array_get(sweep(0, "gemm", "sizes = \"3x9000x2\"; kernels = \"auto\";"), 0);
    cr_expect_float_eq(cell_number(row, "gflops") * cell_number(row, "time_s") * 1e9,
                       2 * 3 * 9000 * 2, 1);
    cr_expect(cell_number(row, "n") == 9000 && cell_number(row, "ceiling_fraction") > 0);
}

/* Every width of strip and every fold, with heights and depths that leave each remainder. */
Test(gemm, small_products_take_every_width) {
    g_autoptr(GString) sizes = g_string_new("90");
    Random random = {25, 0};
    for (int i = 0; i < 270; i++) {
        const uint64_t m = 1 + random_below(&random, 40), k = 1 + random_below(&random, 90);
        g_string_append_printf(sizes, ", \"%lux%dx%lu\"", m, 1 + i % 90, k);
    }
    const json_t *rows = sweep(0, "gemm",
                               format("sizes = [%s]; paddings = 1; threads = 1; kernels = \"auto\";"
                                      "precisions = [\"f32\", \"f64\"];",
                                      sizes->str));
    cr_expect_eq(count_records(rows, "status", "ok"), json_array_size(rows));
    size_t folded = 0;
    FOR_RECORDS(row, rows)
        folded += strstr(cell(row, "note"), "fold of 2") != NULL;
    cr_expect_gt(folded, 0);
}

Test(gemm, libxsmm_is_the_baseline_of_small_products_only) {
    const json_t *rows =
        sweep(0, "gemm", "sizes = [23, 257]; threads = 1; kernels = [\"auto\", \"libxsmm\"];");
    const json_t *ours = json_array_get(rows, 0), *small = json_array_get(rows, 1),
                 *large = json_array_get(rows, 3);
    if (strstr(cell(small, "reason"), "without LIBXSMM"))
        cr_skip_test("LIBXSMM is not installed");
    expect_has(cell(small, "note"), "on one thread");
    cr_expect(same(cell(ours, "baseline"), "libxsmm") && cell_number(ours, "speedup") > 0);
    cr_expect(same(cell(large, "status"), "skipped"));
}

Test(gemm, mkl_is_flagged_on_amd) {
    write_text("mkl.c",
               "void MKL_Set_Num_Threads(int threads) {}\n"
               "void MKL_Get_Version(struct { int numbers[4]; const char *texts[4]; } *about) {\n"
               "    about->numbers[0] = 2025, about->numbers[2] = 3;\n"
               "    about->texts[2] = \"AVX2 and AVX-512\"; }\n"
               "void cblas_dgemm(int o, int s, int t, int m, int n, int k, double alpha, double "
               "*a, int lda, double *b, int ldb, double beta, double *c) { *c = *a * *b; }\n");
    expect_sh(0, "cc -w -shared -fPIC mkl.c -o fake.so");
    const json_t *rows =
        sweep(0, "gemm", "sizes = 1; kernels = \"blas\"; libraries = \"fake.so\";");
    const json_t *row = json_array_get(rows, 0);
    const bool on_amd = sh("grep -q AuthenticAMD /proc/cpuinfo").status == 0;
    expect_has(cell(row, "note"), "MKL 2025.3");
    cr_expect_eq(strstr(cell(row, "flags"), "mkl-on-amd") != NULL, on_amd);
}

Test(gemm, gpu_kernels_take_every_size) {
    need_gpu();
    const json_t *rows = sweep(
        0, "gemm",
        format("%s devices = \"gpu\"; precisions = [\"f32\", \"f64\", \"tf32\", \"f16\", \"bf16\"];"
               "kernels = (\"naive\", \"auto\", \"cublas\", \"cublaslt\","
               "{ name = \"tiled\"; tune = { TILE = [0, 1, 2]; }; });",
               awkward_sizes()));
    cr_expect_eq(count_records(rows, "status", "ok"), json_array_size(rows));
    /* The two libraries alone take the three precisions of tensor cores. */
    const size_t shapes = count_records(rows, "kernel", "auto") / 2;
    cr_expect_gt(shapes, 0);
    cr_expect_eq(count_records(rows, "kernel", "cublas"), 5 * shapes);
    cr_expect_eq(count_records(rows, "kernel", "cublaslt"), 5 * shapes);
    cr_expect_eq(count_records(rows, "precision", "bf16"), 2 * shapes);
}

/* The race hides most plans, so here each is asked for. The last shape has more tiles than run at
 * once, and the second is in whole packs. */
Test(gemm, gpu_plans_are_all_right) {
    need_gpu();
    const json_t *rows = sweep(
        0, "gemm",
        "devices = \"gpu\"; precisions = [\"f32\", \"f64\"]; paddings = 4;"
        "sizes = [\"131x67x1021\", \"132x68x1020\", \"7x5x3001\", \"1600x1501x100\"];"
        "kernels = ({ name = \"auto\"; tune = { PLAN = { from = 0; to = 47; step = 1; }; }; });");
    cr_expect_eq(count_records(rows, "status", "ok"), json_array_size(rows));
    size_t direct = 0, shared = 0;
    FOR_RECORDS(row, rows) {
        direct += strstr(cell(row, "note"), "direct") != NULL;
        shared += strstr(cell(row, "note"), " 0 shared") == NULL;
    }
    cr_expect(direct > 0 && shared > 0);
}

/* With a short K, a block stores its sums soon after it has started its last copies, and in the
 * same memory. A late copy spoils a few elements in some calls, so there are many of both. */
Test(gemm, gpu_sums_outlast_the_copies_of_a_short_k) {
    need_gpu();
    const json_t *rows = sweep(
        0, "gemm",
        "devices = \"gpu\"; precisions = [\"f32\", \"f64\"]; measure = { samples = 3; };"
        "sizes = [\"4096x4096x16\", \"20000x24x24\"];"
        "kernels = ({ name = \"auto\"; tune = { PLAN = { from = 0; to = 3; step = 1; }; }; });");
    cr_expect_eq(count_records(rows, "status", "ok"), 2 * 2 * 4);
}

/* A deep product, which the libraries split. Sums in 16 bits show as a larger error. */
Test(gemm, gpu_baselines_sum_in_f32_unless_told) {
    need_gpu();
    const json_t *rows = sweep(0, "gemm",
                               "devices = \"gpu\"; precisions = \"f16\"; sizes = \"64x64x2048\";"
                               "kernels = (\"cublas\", \"cublaslt\", { name = \"narrow\";"
                               "kernel = \"cublaslt\"; tune = { SUM_BITS = 16; }; });");
    const json_t *narrow = find_record(rows, "kernel", "narrow");
    expect_has(cell(narrow, "note"), "sums in f16");
    FOR_RECORDS(row, rows)
        if (row != narrow) {
            expect_has(cell(row, "note"), "sums in f32");
            cr_expect_lt(cell_number(row, "error"), cell_number(narrow, "error"));
        }
}

Test(gemm, gpu_baselines_refuse_emulation) {
    need_gpu();
    write_sweep("gemm", "devices = \"gpu\"; precisions = \"f32\"; sizes = 64;"
                        "kernels = [\"naive\", \"cublas*\"];");
    expect_sh(0, "NVIDIA_TF32_OVERRIDE=1 ksweep run c.cfg");
    const json_t *rows = read_csv("results/c/results.csv");
    cr_expect_eq(count_records(rows, "status", "skipped"), 2);
    expect_has(cell(find_record(rows, "kernel", "cublaslt"), "reason"), "NVIDIA_TF32_OVERRIDE");
}

Test(gemm, faults_are_wrong) {
    const char *const faults[][2] = {
        {"ONE_ELEMENT", "C[198][5]"},          {"FEWER_BITS", "a lower precision?"},
        {"NARROW_SUMS", "a lower precision?"}, {"LOST_TERM", "C[199][0]"},
        {"PADDING", "padding after row 0"},    {"UNWRITTEN", "C[1][0] is nan"}};
    g_autoptr(GString) kernels = g_string_new(fault("NONE", ""));
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        g_string_append_printf(kernels, ", %s", fault(faults[i][0], ""));
    const json_t *rows =
        sweep(1, "gemm",
              format("sizes = 200; paddings = 1; precisions = [\"f32\", \"f64\"]; kernels = (%s);",
                     kernels->str));
    cr_expect(count_records(rows, "status", "ok") == 2 &&
              count_records(rows, "status", "wrong") == 12);
    FOR_RECORDS(row, rows)
        for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
            if (same(cell(row, "kernel"), faults[i][0]))
                expect_has(cell(row, "reason"), faults[i][1]);
}

Test(gemm, one_element_in_sixteen_million_is_found) {
    need_openblas();
    const json_t *rows =
        sweep(1, "gemm",
              format("sizes = 4096; precisions = \"f32\"; kernels = (%s);",
                     fault("ONE_ELEMENT",
                           "libraries = [\"-Wl,--no-as-needed\", \"-l:libopenblas.so.0\"];")));
    expect_has(cell(json_array_get(rows, 0), "reason"), "C[4094][5]");
    expect_has(cell(json_array_get(rows, 0), "reason"), "1 of 4096 rows");
}

static const char *outcomes(const json_t *rows) {
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_RECORDS(row, rows)
        g_string_append_printf(text, "%s%c ", cell(row, "size"), *cell(row, "status"));
    return intern(text->str);
}

Test(gemm, slow_kernels_drop_out) {
    const char *kernels =
        format("kernels = (%s, %s);", fault("SLOW_FROM_8", ""), fault("SLOW_FROM_32", ""));
    const json_t *rows = sweep(0, "gemm", format("sizes = [16, 4, 8]; cutoff = 0.1; %s", kernels));
    cr_expect_str_eq(outcomes(rows), "16s 16o 4o 4o 8o 8o ");
    expect_has(cell(json_array_get(rows, 0), "reason"), "at size 8, and the cutoff is 0.1 s");
    const char *open = format("sizes = { from = 4; times = 2; }; cutoff = 0.1; %s", kernels);
    cr_expect_str_eq(outcomes(sweep(0, "gemm", open)), "4o 4o 8o 8o 16s 16o 32s 32o 64s 64s ");
    size_t groups = json_array_size(journal_records("results/c", "group"));
    sweep(0, "gemm", open);
    cr_expect_eq(json_array_size(journal_records("results/c", "group")), groups);
    expect_has(expect_sh(0, "ksweep status results/c").out, "0 remaining");
    cr_expect_str_eq(outcomes(sweep(0, "gemm", format("sizes = [8, 16]; cutoff = 9; %s", kernels))),
                     "8o 8o 16o 16o ");
}

Test(gemm, a_series_stays_in_one_shard) {
    write_sweep("gemm",
                "sizes = [4, 8, 16, 32]; precisions = [\"f32\", \"f64\"]; kernels = \"auto\";");
    expect_sh(0, "ksweep run c.cfg --shard 1/2");
    const json_t *rows = read_csv("results/c/results.csv");
    cr_expect(json_array_size(rows) == 4 && count_records(rows, "precision", "f32") % 4 == 0);
}

/* Each says which process loaded it, and what else was there. */
Test(gemm, libraries_are_an_axis_and_never_share_a_process) {
    write_text("blas.c",
               "#include <stdio.h>\n#include <stdlib.h>\nstatic int threads;\nvoid "
               "openblas_set_num_threads(int n) { threads = n; }\n"
               "int openblas_get_num_threads(void) { return threads; }\nconst char "
               "*openblas_get_corename(void) { return CORE; }\n"
               "const char *openblas_get_config(void) { setenv(\"FIRST_BLAS\", CORE, 0); return "
               "getenv(\"FIRST_BLAS\"); }\n"
               "void cblas_dgemm(int o, int s, int t, int m, int n, int k, double alpha, double "
               "*a, int lda, double *b, int ldb, double beta, double *c) { *c = *a * *b; }\n");
    expect_sh(0, "for core in generic SapphireRapids; do cc -shared -fPIC -DCORE=\\\"$core\\\" "
                 "blas.c -o $core.so; done");
    const char *settings = "sizes = 1; kernels = [\"auto\", \"blas\"]; libraries = "
                           "[\"generic.so\", \"./SapphireRapids.so\", \"libabsent.so\"];";
    const json_t *rows = sweep(0, "gemm", settings), *old = json_array_get(rows, 1),
                 *new = json_array_get(rows, 3);
    cr_expect(same(cell(old, "note"), "generic; core: generic") &&
              strstr(cell(old, "flags"), "old-core"));
    cr_expect(same(cell(new, "note"), "SapphireRapids; core: SapphireRapids") &&
              !strstr(cell(new, "flags"), "old-core"));
    expect_has(cell(json_array_get(rows, 5), "reason"), "install it");
    expect_sh(0, "cc -shared -fPIC -DCORE=\\\"newer\\\" blas.c -o generic.so");
    expect_has(cell(json_array_get(sweep(0, "gemm", settings), 1), "note"), "newer");
}

Test(gemm, a_turn_waits_for_spinning_threads) {
    const char *source = checkout("tests/kernels/spinning-gemm.c");
    const json_t *rows =
        sweep(0, "gemm",
              format("sizes = 1; threads = 1; measure = { samples = 12; };"
                     "kernels = ({ source = \"%s\"; flags = \"-DSPINS\"; }, { source = \"%s\"; });",
                     source, source));
    cr_expect_eq(count_records(rows, "status", "ok"), 2);
}

Test(gemm, slips_are_named) {
    const char *const cases[][2] = {
        {"sizes = \"3x4\";", "three as in"},
        {"", "needs sizes"},
        {"sizes = \"0x4x4\";", "c.cfg:"},
        {"sizes = 4; precisions = \"c32\";", "gemm has no precision c32"},
        {"sizes = 4; libraries = \"opneblas\";", "openblas"},
        {"sizes = { from = 4; times = 2; }; cutoff = false;", "needs a cutoff"},
        {"sizes = 4; precisions = \"f16\";", "nothing to run"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_sweep("gemm", cases[i][0]);
        expect_has(expect_sh(2, "ksweep plan c.cfg").err, cases[i][1]);
    }
    write_sweep("gemm", "sizes = [\"1Ki x 2 X 2^3\", \"5×5×5\", 5]; kernels = \"auto\";");
    cr_expect_str_eq(expect_sh(0, "ksweep plan c.cfg --csv | cut -d, -f4").out,
                     "size\n1024x2x8\n5\n");
}

Test(gemm, sixteen_bit_formats_round_trip) {
    const Precision *half = precision_find("half", NULL), *brain = precision_find("bf16", NULL);
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        float expected;
        memcpy(&expected, &(uint32_t){bits << 16}, sizeof expected);
        cr_assert(isnan(expected) ? isnan(precision_widen(brain, bits))
                                  : precision_widen(brain, bits) == expected &&
                                        precision_narrow(brain, expected) == bits);
        cr_assert((bits & 0x7fff) > 0x7c00
                      ? isnan(precision_widen(half, bits))
                      : precision_narrow(half, precision_widen(half, bits)) == bits,
                  "%x", bits);
    }
    cr_expect(precision_narrow(half, 1) == 0x3c00 && precision_narrow(half, 0x1p-24) == 1 &&
              precision_narrow(half, 1e9) == 0x7c00);
    cr_expect(precision_round(half, 2049) == 2048 && precision_round(half, 2051) == 2052 &&
              precision_round(half, 2049.1) == 2050);
}
