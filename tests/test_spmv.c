/* The built-in kernels on awkward matrices, and the workload's own rules. */
#include "awkward.h"

#include <math.h>

SUITE(spmv);

/* Each row has its entries far apart, with values that count from 1 to `distinct` steps. */
static void write_spread(const char *name, int rows, int length, int distinct, double step) {
    enum { GAP = 131 };
    g_autoptr(GString) lines = g_string_new(NULL);
    for (int i = 0; i < rows * length; i++)
        g_string_append_printf(lines, "%d %d %.17g\n", i / length + 1, i % length * GAP + 1,
                               step * (1 + i % distinct));
    write_text(format("%s.mtx", name),
               format("%s%d %d %d\n%s", BANNER, rows, length * GAP, rows * length, lines->str));
}

/* A band that is symmetric but for a few values and a few missing entries, with zeros of both
 * signs. */
static void write_nearly_symmetric(int rows) {
    g_autoptr(GString) lines = g_string_new(NULL);
    int entries = 0;
    for (int row = 0; row < rows; row++)
        for (int column = MAX(row - 9, 0); column < MIN(row + 10, rows); column++) {
            uint64_t chance = random_at(1, row * rows + column) % 100;
            double value = (row * column % 7) * ((row + column) % 2 ? -1.0 : 1.0);
            if (chance == 0)
                continue;
            g_string_append_printf(lines, "%d %d %.1f\n", row + 1, column + 1,
                                   chance == 1 ? 0.5 : value);
            entries++;
        }
    write_text("nearly-symmetric.mtx",
               format("%s%d %d %d\n%s", BANNER, rows, rows, entries, lines->str));
}

static void write_awkward_matrices(void) {
    Random random = {3, 0};
    expect_sh(0, "cp '%s' .", checkout("tests/fixtures/matrices/hermitian.mtx"));
    write_rows("no-entries", 5, 2, (int[]){0}, 1, &random);
    write_rows("one-entry", 1, 1, (int[]){1}, 1, &random);
    write_rows("one-row", 1, 70001, (int[]){70001}, 1, &random);
    write_rows("one-column", 9001, 1, (int[]){1, 1, 0}, 3, &random);
    write_rows("huge-row", 7, 40000, (int[]){0, 3, 40000, 0, 0, 2049, 1}, 7, &random);
    write_rows("mostly-empty", 30000, 50, (int[1000]){[500] = 50}, 1000, &random);
    write_rows("far-apart", 200, 300000, (int[]){5, 6}, 2, &random);
    write_rows("ragged", 1500, 3000, NULL, 0, &random);
    write_spread("byte-values", 5, 600, 256, 0.1);
    write_spread("short-values", 5, 600, 257, 0.1);
    write_spread("float-values", 9, 600, 5000, 0.5);
    write_nearly_symmetric(301);
    for (int tile = 32; tile <= 1024; tile *= 2) {
        write_rows(format("length-%d", tile), 12, 5000,
                   (int[]){tile - 1, tile, tile + 1, 1, 2 * tile, 0}, 6, &random);
        for (int rows = tile - 1; rows <= tile + 1; rows++)
            write_rows(format("rows-%d", rows), rows, rows + 3, (int[]){2}, 1, &random);
    }
}

static void expect_all_right(const char *precision, const char *settings) {
    write_awkward_matrices();
    write_config("c", format("matrices = [\"*.mtx\", \"gen:*\"]; sizes = [3, 4097, 8192]; "
                             "precisions = \"%s\";"
                             "measure = { %s }; %s",
                             precision, quick_measure(), settings));
    expect_sh(0, "ksweep run c.cfg");
    const json_t *rows = read_csv("results/c/results.csv");
    cr_expect(count_records(rows, "status", "ok") > 300);
    FOR_RECORDS(row, rows)
        if (!same(cell(row, "status"), "ok"))
            cr_expect(
                strstr(cell(row, "reason"), "too padded") || strstr(cell(row, "reason"), "block") ||
                    strstr(cell(row, "reason"), "BSR") || strstr(cell(row, "reason"), "SpMVOp") ||
                    strstr(cell(row, "reason"), "instruction set") ||
                    (*cell(row, "precision") == 'f' && same(cell(row, "input"), "hermitian")),
                "%s", cell(row, "reason"));
}

#define GPU_LAYOUTS                                                                               \
    "{ name = \"layouts\"; kernel = \"auto\";"                                                    \
    "  tune = { LAYOUT = [0, 1, 2, 3, 4, 5]; ITEMS = 4; SIDE = 3; }; },"                          \
    "{ name = \"others\"; kernel = \"auto\"; tune = { LAYOUT = [2, 5]; CHUNKS = 1; SIDE = 2; }; " \
    "},"                                                                                          \
    "{ name = \"packed\"; kernel = \"auto\"; tune = { LAYOUT = 0; ITEMS = [2, 8]; }; }"
#define CPU_LAYOUTS                                                                           \
    "{ name = \"sets\"; kernel = \"auto\"; tune = { ISA = [0, 1, 2, 3, 4]; GATHER = 0; }; }," \
    "{ name = \"gathers\"; kernel = \"auto\"; tune = { GATHER = 1; }; }"
#define GPU_KERNELS                                     \
    "devices = \"gpu\"; kernels = (\"*\", " GPU_LAYOUTS \
    ", { name = \"tiles\"; kernel = \"csr\"; tune = { ITEMS = [4, 8]; }; });"

#define AWKWARD_MATRICES(precision)                                          \
    Test(spmv, cpu_awkward_matrices_##precision) {                           \
        expect_all_right(#precision, "kernels = (\"*\", " CPU_LAYOUTS ");"); \
    }                                                                        \
    Test(spmv, gpu_awkward_matrices_##precision) {                           \
        need_gpu();                                                          \
        expect_all_right(#precision, GPU_KERNELS);                           \
    }

AWKWARD_MATRICES(f32)
AWKWARD_MATRICES(f64)
AWKWARD_MATRICES(c32)
AWKWARD_MATRICES(c64)

/* Column 0 is where padding is most likely to point. */
static void expect_infinity_contained(const char *device, const char *kernels) {
    enum { ROWS = 4100 };
    g_autoptr(GString) x = g_string_new(NULL);
    g_string_printf(x, "%%%%MatrixMarket matrix array real general\n%d 1\n", ROWS);
    for (int i = 0; i < ROWS; i++)
        g_string_append(x, i % 97 ? "1.5\n" : i % 2 ? "-inf\n" : "inf\n");
    write_text("x.mtx", x->str);
    write_rows("ragged", 700, ROWS, NULL, 0, &(Random){5, 0});
    write_rows("long", 9, ROWS, (int[]){90, 3000, 0}, 3, &(Random){6, 0});
    write_config("c", format("devices = \"%s\"; matrices = [\"gen:*\", \"ragged.mtx\", "
                             "\"long.mtx\"]; sizes = %d; x = \"x.mtx\";"
                             "precisions = [\"f32\", \"f64\"]; measure = { %s }; kernels "
                             "= (\"auto\", \"dia\", %s);",
                             device, ROWS, quick_measure(), kernels));
    expect_sh(1, "ksweep run c.cfg");
    const json_t *rows = read_csv("results/c/results.csv");
    FOR_RECORDS(row, rows)
        if (!same(cell(row, "kernel"), "dia") && !same(cell(row, "input"), "gen:ratings"))
            cr_expect(same(cell(row, "status"), "ok") ||
                          strstr(cell(row, "reason"), "instruction set"),
                      "%s on %s: %s", cell(row, "tuning"), cell(row, "input"), cell(row, "reason"));
    /* DIA multiplies its padding, which shows that the check can tell. */
    expect_has(cell(find_record(rows, "status", "wrong"), "reason"), "is nan");
}

Test(spmv, cpu_auto_keeps_infinity_to_its_rows) {
    expect_infinity_contained("cpu", CPU_LAYOUTS);
}

Test(spmv, gpu_auto_keeps_infinity_to_its_rows) {
    need_gpu();
    expect_infinity_contained("gpu", GPU_LAYOUTS);
}

/* Rows of a few lanes, of several warps and of several blocks, with each kind of values and of
 * columns. */
Test(spmv, gpu_packed_takes_every_kind_of_row) {
    need_gpu();
    write_spread("narrow-coded", 8000, 33, 1024, 0.1);
    write_spread("wide-coded", 120, 2100, 3, 0.1);
    write_spread("narrow-same", 300, 270, 1, 0.1);
    write_spread("wide-same", 9, 2100, 1, 0.1);
    const json_t *rows = sweep(0, "spmv",
                               "devices = \"gpu\"; matrices = \"*.mtx\";"
                               "precisions = [\"f32\", \"f64\"];"
                               "kernels = ({ name = \"auto\"; tune = { ITEMS = [2, 4, 8]; }; });");
    cr_expect_eq(count_records(rows, "status", "ok"), 4 * 2 * 3);
    FOR_RECORDS(row, rows)
        cr_expect_eq(strstr(cell(row, "note"), "coded") != NULL,
                     strstr(cell(row, "input"), "coded") != NULL, "%s", cell(row, "note"));
}

/* Hot calls find its threads spinning, and cold ones find them asleep. One row is shared by all. */
Test(spmv, cpu_auto_runs_on_threads_of_its_own) {
    write_rows("one-row", 1, 70001, (int[]){70001}, 1, &(Random){7, 0});
    const json_t *rows =
        sweep(0, "spmv",
              "matrices = [\"one-row.mtx\", \"gen:rmat\"]; sizes = 8192; threads = \"all\";"
              "caches = [\"hot\", \"cold\"]; precisions = \"f64\"; measure = { samples = 3; };"
              "kernels = ({ name = \"auto\"; tune = { OWN_THREADS = 1; }; });");
    cr_expect_eq(count_records(rows, "status", "ok"), 4);
    FOR_RECORDS(row, rows)
        cr_expect_eq(strstr(cell(row, "note"), "own threads") != NULL,
                     cell_number(row, "threads") > 1);
}

Test(spmv, gpu_auto_chooses_by_statistics) {
    need_gpu();
    static const struct {
        const char *input, *size, *note;
    } cases[] = {
        {"gen:poisson3d", "5000", "packed"},
        {"gen:stencil7", "500000", "sliced"},
        {"gen:road", "1500000", "flat"},
        {"gen:circuit", "700000", "flat"},
        {"gen:neighbours", "400000", "tiled"},
        {"gen:cover", "500000", "panels"},
        {"gen:elasticity", "100000", "blocked, side 3, mirrored"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const json_t *rows =
            sweep(0, "spmv",
                  format("devices = \"gpu\"; matrices = \"%s\"; sizes = %s; precisions = \"f64\"; "
                         "kernels = (\"auto\", { name = \"fixed\"; kernel = \"auto\"; tune = { "
                         "ATOMICS = 0; }; });",
                         cases[i].input, cases[i].size));
        cr_expect_eq(count_records(rows, "status", "ok"), 2);
        expect_has(cell(find_record(rows, "kernel", "auto"), "note"), cases[i].note);
        cr_expect(!strstr(cell(find_record(rows, "kernel", "fixed"), "note"), "blocked"));
    }
}

Test(spmv, x_is_chosen_and_y_is_saved) {
    write_text("a.mtx", BANNER "2 3 3\n1 1 1.5\n1 3 -2\n2 2 40\n");
    write_text("x.mtx", "%%MatrixMarket matrix array real general\n3 1\n1\n2\n3\n");
    write_text("x.txt", "\xef\xbb\xbf# x\r\n1\r\n2e0 3\r\n");
    const char *const cases[][2] = {
        {"ones", "2 1\n-0.5\n40\n"}, {"x.mtx", "2 1\n-4.5\n80\n"}, {"x.txt", "2 1\n-4.5\n80\n"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_config("c",
                     format("matrices = \"a.mtx\"; x = \"%s\"; save_output = true;", cases[i][0]));
        expect_sh(0, "ksweep run c.cfg --out %zu", i);
        expect_has(read_text(format(
                       "%zu/%s", i,
                       cell(json_array_get(read_csv(format("%zu/results.csv", i)), 0), "saved"))),
                   cases[i][1]);
    }
    write_text("x.txt", "1 2\n");
    expect_has(expect_sh(1, "ksweep run c.cfg --out 2").err,
               "x.txt has 2 values, and the matrix has 3 columns");
}

Test(spmv, a_complex_product) {
    write_text("x.mtx", "%%MatrixMarket matrix array complex general\n2 1\n1 2\n0 -1\n");
    write_config(
        "c", format("matrices = \"%s\"; precisions = \"c32\"; x = \"x.mtx\"; save_output = true;",
                    checkout("tests/fixtures/matrices/hermitian.mtx")));
    /* (2, 3-4i; 3+4i, 0) times (1+2i, -i) */
    expect_has(expect_sh(0, "ksweep run c.cfg && cat results/c/outputs/*").out,
               "complex general\n2 1\n-2 1\n-5 10\n");
}

Test(spmv, padding_is_refused_with_its_ratio) {
    write_config("c", format("matrices = \"%s\"; kernels = [\"ell\", \"dia\", \"hyb\"];",
                             checkout("data/arrow.mtx")));
    expect_sh(0, "ksweep run c.cfg");
    const json_t *rows = read_csv("results/c/results.csv"),
                 *hybrid = find_record(rows, "kernel", "hyb");
    expect_has(cell(find_record(rows, "kernel", "ell"), "reason"), "501.6 times");
    expect_has(cell(find_record(rows, "kernel", "dia"), "reason"), "1000.1 times");
    cr_expect(cell_number(hybrid, "prepare_s") > 0 &&
              cell_number(hybrid, "memory_bytes") > 4498 * 12);
}

Test(spmv, skips_have_true_reasons) {
    const char *fixtures = checkout("tests/fixtures/matrices");
    write_text("tiny.mtx", BANNER "1 1 1\n1 1 1e-40\n");
    write_config("c", format("matrices = [\"%s/beyond-f32.mtx\", \"%s/hermitian.mtx\", "
                             "\"tiny.mtx\", \"gen:fem\"]; sizes = 1e9; precisions = \"f32\";",
                             fixtures, fixtures));
    expect_sh(0, "ksweep run c.cfg");
    const json_t *rows = read_csv("results/c/results.csv");
    cr_expect_eq(count_records(rows, "status", "skipped"), 3);
    expect_has(cell(find_record(rows, "input", "beyond-f32"), "reason"), "beyond the range of f32");
    expect_has(cell(find_record(rows, "input", "hermitian"), "reason"), "complex");
    expect_has(cell(find_record(rows, "input", "gen:fem"), "reason"), "32-bit");
    expect_has(cell(find_record(rows, "input", "tiny"), "flags"), "denormals");
    write_config("c", "threads = 100000;");
    expect_has(expect_sh(1, "ksweep run c.cfg").err, "every run was skipped");
}

Test(spmv, rows_add_up) {
    time_as_users_do();
    write_config("c", "kernels = [\"csr\", \"csr\"]; caches = [\"hot\", \"cold\"]; threads = 1;");
    expect_sh(0, "ksweep run c.cfg");
    const json_t *rows = read_csv("results/c/results.csv");
    cr_assert_eq(json_array_size(rows), 4);
    FOR_RECORDS(row, rows) {
        double time = cell_number(row, "time_s");
        cr_expect_float_eq(cell_number(row, "gflops") * time * 1e9, 2 * 16000, 0.1);
        cr_expect_float_eq(cell_number(row, "gbytes_s") * time * 1e9,
                           16000 * 12 + 1001 * 4 + 2000 * 8, 1);
        cr_expect_float_eq(cell_number(row, "speedup") * time / cell_number(row, "baseline_time_s"),
                           1, 1e-5);
        cr_expect(cell_number(row, "time_min_s") <= time &&
                  cell_number(row, "time_low_s") <= time &&
                  time <= cell_number(row, "time_high_s"));
        cr_expect(cell_number(row, "samples") == 6 && cell_number(row, "error") < 1 &&
                  same(cell(row, "baseline"), "csr"));
        cr_expect(strstr(cell(row, "flags"), "fits-in-cache") &&
                  isnan(cell_number(row, "ceiling_fraction")));
        cr_expect(same(cell(row, "cache"), "hot") || cell_number(row, "calls") == 1);
    }
}

Test(spmv, a_spent_budget_is_flagged) {
    write_config("c", "measure = { budget = 1e-6; };");
    expect_sh(0, "ksweep run c.cfg");
    const json_t *row = json_array_get(read_csv("results/c/results.csv"), 0);
    cr_expect(strstr(cell(row, "flags"), "noisy") && cell_number(row, "samples") == 3 &&
              !*cell(row, "time_low_s"));
}
