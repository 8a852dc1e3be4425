/* SpMM's kernels on awkward matrices and widths, its check, and transposes. */
#include "awkward.h"
#include "base/text.h"

SUITE(spmm);

#define ALL_PRECISIONS "precisions = [\"f32\", \"f64\", \"f16\", \"bf16\"];"
#define ARRAY "%%MatrixMarket matrix array real general\n"

static void write_matrices(void) {
    Random random = {3, 0};
    write_rows("no-entries", 5, 2, (int[]){0}, 1, &random);
    write_rows("one-entry", 1, 1, (int[]){1}, 1, &random);
    write_rows("huge-row", 7, 9000, (int[]){0, 3, 9000, 0, 0, 513, 1}, 7, &random);
    write_rows("mostly-empty", 3000, 50, (int[1000]){[500] = 50}, 1000, &random);
    write_rows("long-rows", 8, 900, (int[]){600, 650, 0}, 3, &random);
    write_rows("ragged", 300, 300, NULL, 0, &random);
}

static void expect_all_right(const char *settings, size_t least) {
    const json_t *rows = sweep(0, "spmm", settings);
    cr_expect(count_records(rows, "status", "ok") >= least);
    FOR_RECORDS(row, rows) {
        const char *reason = cell(row, "reason");
        cr_expect(same(cell(row, "status"), "ok") || strstr(reason, "instruction set") ||
                      starts_with(cell(row, "kernel"), "cusparse"),
                  "%s: %s", cell(row, "input"), reason);
    }
}

Test(spmm, cpu_awkward_matrices) {
    write_matrices();
    expect_all_right("matrices = \"*.mtx\"; widths = [1, 8, 19, 48]; " ALL_PRECISIONS
                     "kernels = (\"csr\", { name = \"auto\"; tune = { CLUSTER = 1; }; });",
                     192);
}

Test(spmm, cpu_each_width_and_instruction_set) {
    expect_all_right("matrices = \"gen:web\"; sizes = 100; precisions = [\"f32\", \"f64\"];"
                     "widths = [1, 2, 3, 4, 7, 9, 16, 24, 31, 40, 64, 65, 96, 100, 128, 300];"
                     "kernels = ({ name = \"auto\"; tune = { ISA = [0, 1, 2, 3, 4]; }; });",
                     32);
}

/* These are beyond a core's cache, so X is fetched ahead and Y bypasses it. */
static void expect_clusters_chosen(const char *settings) {
    const json_t *rows = sweep(
        0, "spmm",
        format("matrices = [\"gen:neighbours\", \"gen:road\", \"gen:uniform\"]; sizes = 20000;"
               "precisions = \"f32\"; kernels = \"auto\"; %s",
               settings));
    cr_expect_eq(count_records(rows, "status", "ok"), 3);
    expect_has(cell(find_record(rows, "input", "gen:neighbours"), "note"), "in clusters");
    expect_has(cell(find_record(rows, "input", "gen:road"), "note"), "as given");
    expect_has(cell(find_record(rows, "input", "gen:uniform"), "note"), "as given");
}

Test(spmm, cpu_auto_clusters_only_where_that_helps) {
    expect_clusters_chosen("widths = 128; threads = 1;");
}

Test(spmm, gpu_auto_clusters_only_where_that_helps) {
    need_gpu();
    expect_clusters_chosen("devices = \"gpu\";");
}

Test(spmm, gpu_auto_stacks_only_rows_that_are_alike) {
    need_gpu();
    const json_t *rows =
        sweep(0, "spmm",
              "devices = \"gpu\"; matrices = [\"gen:elasticity\", \"gen:uniform\"];"
              "sizes = 5000; kernels = \"auto\";");
    expect_has(cell(find_record(rows, "input", "gen:elasticity"), "note"), "in stacks");
    expect_has(cell(find_record(rows, "input", "gen:uniform"), "note"), "as given");
}

Test(spmm, gpu_awkward_matrices) {
    need_gpu();
    write_matrices();
    expect_all_right("devices = \"gpu\"; matrices = \"*.mtx\"; " ALL_PRECISIONS
                     "widths = [1, 3, 8, 12, 33, 50, 128, 296]; kernels = (\"auto\", "
                     "{ name = \"long\"; kernel = \"auto\"; tune = { CLUSTER = 1; STEPS = 32; }; },"
                     "{ name = \"stacks\"; kernel = \"auto\"; tune = { STACK = 1; }; });",
                     576);
}

Test(spmm, gpu_baselines) {
    need_gpu();
    write_matrices();
    expect_all_right("devices = \"gpu\"; matrices = [\"gen:fem\", \"no-entries.mtx\", "
                     "\"huge-row.mtx\"]; sizes = 384;"
                     "precisions = [\"f32\", \"bf16\"]; widths = [1, 9]; transposes = true; "
                     "kernels = [\"csr\", \"cusparse-*\"];",
                     100);
}

/* Column 0 is where padding is most likely to point. */
static void expect_infinity_contained(const char *device, const char *kernels) {
    enum { ROWS = 700, WIDTH = 8 };
    g_autoptr(GString) x = g_string_new(NULL);
    for (int i = 0; i < ROWS * WIDTH; i++)
        g_string_append(x, i % 291 ? "1.5\n" : "-inf\n");
    write_text("x.mtx", format("%s%d %d\n%s", ARRAY, ROWS, WIDTH, x->str));
    write_rows("ragged", 300, ROWS, (int[]){0, 1, 9, 40, 300}, 5, &(Random){5, 0});
    expect_all_right(
        format("devices = \"%s\"; matrices = [\"ragged.mtx\", \"gen:web\"]; sizes = %d;"
               "widths = %d; x = \"x.mtx\"; kernels = (%s);" ALL_PRECISIONS,
               device, ROWS, WIDTH, kernels),
        8);
}

Test(spmm, cpu_auto_keeps_infinity_to_its_rows) {
    expect_infinity_contained("cpu", "\"auto\"");
}

Test(spmm, gpu_auto_keeps_infinity_to_its_rows) {
    need_gpu();
    expect_infinity_contained("gpu", "{ name = \"auto\"; tune = { STACK = [0, 1]; }; }");
}

static const char *saved_by(const json_t *rows, const char *column, const char *value) {
    return read_text(format("results/c/%s", cell(find_record(rows, column, value), "saved")));
}

Test(spmm, x_is_chosen_and_y_is_saved) {
    write_text("a.mtx", BANNER "2 2 3\n1 1 1.5\n1 2 -2\n2 2 40\n");
    write_text("x.txt", "1 2 3\n4 5 6\n");
    const json_t *rows =
        sweep(0, "spmm",
              "matrices = \"a.mtx\"; x = \"x.txt\"; widths = [3, 4]; kernels = \"auto\";"
              "transposes = [false, true]; save_output = true;");
    expect_has(saved_by(rows, "transpose", "false"), "2 3\n-6.5\n160\n-7\n200\n-7.5\n240\n");
    expect_has(saved_by(rows, "transpose", "true"), "2 3\n1.5\n158\n3\n196\n4.5\n234\n");
    expect_has(cell(find_record(rows, "width", "4"), "reason"), "x.txt has 6 values");
    const json_t *row = find_record(rows, "status", "ok");
    const double time = cell_number(row, "time_s");
    cr_expect_float_eq(cell_number(row, "gflops") * time * 1e9, 2 * 3 * 3, 0.01);
    cr_expect_float_eq(cell_number(row, "gbytes_s") * time * 1e9, 3 * 12 + 3 * 4 + 12 * 8, 0.1);
}

static const char *mistaken(int mistake) {
    return format("{ name = \"m%d\"; source = \"%s\"; flags = \"-O1 -DMISTAKE=%d\"; }", mistake,
                  checkout("tests/kernels/faulty-spmm.c"), mistake);
}

static const char *reason_of(const json_t *rows, const char *kernel) {
    return cell(find_record(rows, "kernel", kernel), "reason");
}

Test(spmm, the_check_finds_each_mistake) {
    write_rows("a", 40, 3000, (int[]){30, 2900}, 2, &(Random){7, 0});
    const json_t *rows =
        sweep(1, "spmm",
              format("matrices = \"a.mtx\"; widths = 70; precisions = \"bf16\"; kernels = (%s, %s, "
                     "%s, %s, %s);",
                     mistaken(0), mistaken(1), mistaken(2), mistaken(3), mistaken(4)));
    cr_expect_str_eq(cell(find_record(rows, "kernel", "m0"), "status"), "ok");
    expect_has(reason_of(rows, "m1"), "y[39][69] is nan (never written?)");
    expect_has(reason_of(rows, "m2"), "y[1][66] is");
    expect_has(reason_of(rows, "m3"), "rows are wrong");
    cr_expect_str_eq(cell(find_record(rows, "kernel", "m4"), "status"), "ok");
    expect_has(cell(find_record(rows, "kernel", "m4"), "flags"), "low-precision");
}

/* The kernel that `init` writes knows nothing of transposes. */
Test(spmm, any_spmv_kernel_multiplies_by_the_transpose) {
    write_text("a.mtx", BANNER "2 3 3\n1 1 1.5\n1 3 -2\n2 3 40\n");
    const json_t *rows = sweep(
        0, "spmv",
        format("matrices = \"a.mtx\"; x = \"ones\"; transposes = [false, true]; save_output = true;"
               "kernels = ({ source = \"%s\"; });",
               checkout("configs/start/spmv/kernel.c")));
    expect_has(saved_by(rows, "transpose", "false"), "2 1\n-0.5\n40\n");
    expect_has(saved_by(rows, "transpose", "true"), "3 1\n1.5\n0\n38\n");
    cr_expect(cell_number(find_record(rows, "transpose", "true"), "transpose_s") >= 0);
}

Test(spmm, the_stored_matrix_is_the_input) {
    const json_t *rows = sweep(1, "spmm",
                               format("matrices = \"gen:circuit\"; sizes = 100; widths = 5; "
                                      "precisions = \"bf16\"; transposes = true;"
                                      "kernels = (%s, %s);",
                                      mistaken(5), mistaken(6)));
    cr_expect_str_eq(cell(find_record(rows, "kernel", "m5"), "status"), "ok");
    cr_expect_str_eq(cell(find_record(rows, "kernel", "m6"), "status"), "wrong");
}

Test(spmm, a_complex_transpose_is_not_conjugated) {
    const json_t *rows =
        sweep(0, "spmv",
              format("matrices = \"%s\"; precisions = \"c64\"; x = \"ones\"; transposes = true;"
                     "kernels = \"csr\"; save_output = true;",
                     checkout("tests/fixtures/matrices/hermitian.mtx")));
    /* (2, 3-4i; 3+4i, 0), transposed */
    expect_has(saved_by(rows, "kernel", "csr"), "2 1\n5 4\n3 -4\n");
}

Test(spmm, init_writes_kernels_that_are_right) {
    expect_sh(0, "ksweep init spmm . && sed -i s/32Ki/500/ sweep.cfg && ksweep check sweep.cfg");
}

Test(spmm, each_width_has_its_figures) {
    write_text("c.cfg", "workload = \"spmm\"; devices = \"cpu\"; matrices = \"gen:road\";"
                        "sizes = 100; widths = [2, 5]; kernels = [\"csr\", \"auto\"];"
                        "measure = { samples = 1; };");
    expect_sh(0, "ksweep run c.cfg");
    expect_has(read_text("results/c/plots/speedup-5.gp"), "width 5");
    cr_expect(exists("results/c/plots/speedup-2.gp") && exists("results/c/plots/by-width.gp"));
}
