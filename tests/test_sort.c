#include "base/files.h"
#include "base/precision.h"
#include "support.h"
#include "workloads/sort/sort.h"

#include <math.h>

SUITE(sort);

#define BOTH "precisions = [\"f32\", \"f64\"]; orders = [\"ascending\", \"descending\"];"

/* A library may be missing, and so may an instruction set, or CUB's sorts of pairs for this GPU. */
static bool may_skip(const json_t *row) {
    static const char *const reasons[] = {"its tile holds", "Highway", "without IPS4o",
                                          "lacks the instruction set", "CUDA_ARCHS"};
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (strstr(cell(row, "reason"), reasons[i]))
            return same(cell(row, "status"), "skipped");
    return false;
}

static void expect_ok(const json_t *rows, size_t least) {
    cr_expect_geq(count_records(rows, "status", "ok"), least);
    FOR_RECORDS(row, rows)
        cr_expect(same(cell(row, "status"), "ok") || may_skip(row), "%s", cell(row, "reason"));
}

static void expect_whole_sorts(const char *device, const char *more) {
    expect_ok(sweep(0, "sort",
                    format("devices = \"%s\"; " BOTH
                           "kernels = (\"*\"%s); zip = [\"precisions\", \"orders\"];"
                           "sweeps = ({ distributions = \"*\"; sizes = [1, 2, 33, 1281, 70001]; },"
                           "{ distributions = \"bits\"; sizes = [511, 513, 4096, 4353, 8193, "
                           "10241, 16385, 300007]; orders = [\"descending\", \"ascending\"]; });",
                           device, more)),
              200);
}

/* Each run length with one, two and many runs, and with last runs that are whole, short, and one
 * key. */
static void expect_stages(const char *device, const char *kernel) {
    static const int lengths[] = {1,    2,    3,    7,    97,   1279, 1280, 1281, 4351, 4352,
                                  4353, 4608, 4609, 8447, 8448, 8449, 8704, 8705, 65536};
    g_autoptr(GString) sweeps = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lengths); i++) {
        int n = lengths[i];
        g_string_append_printf(sweeps,
                               "{ run_lengths = %d; sizes = [%d, %d, %d, %d]; ways = [2, %d]; "
                               "distributions = \"%s\"; precisions = [%s]; },",
                               n, n, 2 * n + 1, (n < 9000 ? 9 : 3) * n + n / 2,
                               (n < 9000 ? 16 : 4) * n - 1, 3 + (int)i % 6,
                               i % 2 ? "bits" : "few-unique",
                               i % 4 < 2 ? "\"f32\", \"f64\"" : "\"f64\", \"f32\"");
    }
    expect_ok(sweep(0, "sort",
                    format("devices = \"%s\"; " BOTH
                           "zip = [\"precisions\", \"orders\"]; stages = [\"tiles\", \"pass\"]; "
                           "kernels = (%s); sweeps = (%s);",
                           device, kernel, sweeps->str)),
              400);
}

Test(sort, cpu_whole) {
    expect_whole_sorts("cpu", "");
}

/* Every type of key, alone and with each payload. */
static void expect_all_types(const char *device) {
    expect_ok(sweep(0, "sort",
                    format("devices = \"%s\"; payloads = [\"none\", \"u32\", \"u64\"];"
                           "precisions = [\"f32\", \"f64\", \"u32\", \"u64\", \"i32\", \"i64\"];"
                           "orders = [\"ascending\", \"descending\"];"
                           "distributions = [\"bits\", \"zipf\"]; sizes = [1, 77, 20011];",
                           device)),
              6 * 3 * 2 * 2 * 3);
}

Test(sort, cpu_types) {
    expect_all_types("cpu");
}

/* Every size of network, both partitions and the dealing, in each instruction set. */
Test(sort, cpu_auto) {
    const json_t *rows = sweep(
        0, "sort",
        "precisions = [\"f32\", \"i64\"]; payloads = [\"none\", \"u32\"]; threads = 1;"
        "kernels = { kernel = \"auto\"; tune = { ISA = [0, 2, 3, 4]; }; };"
        "sweeps = ({ distributions = \"bits\"; sizes = [3, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129, "
        "256, 257, 4097]; }, { distributions = \"*\"; sizes = 40009; threads = [1, 2]; });");
    expect_ok(rows, 4 * (14 + 9 * 2));
    FOR_RECORDS(row, rows)
        if (same(cell(row, "status"), "ok") && same(cell(row, "payload"), "u32"))
            expect_has(cell(row, "flags"), "stable");
}

static void expect_awkward_keys_sorted(const char *built_in, const char *extension,
                                       const char *settings, size_t cases) {
    g_autofree char *files = installed_path("lib/ksweep/sort/%s", built_in);
    const char *source = format("awkward.%s", extension);
    write_text(source, format("#define BUILT_IN \"%s\"\n%s", files,
                              read_text(checkout("tests/kernels/awkward-sort.c"))));
    expect_ok(sweep(0, "sort",
                    format("precisions = [\"u32\", \"u64\"]; payloads = [\"none\", \"u32\"];"
                           "kernels = { source = \"%s\"; }; %s",
                           source, settings)),
              4 * cases);
}

Test(sort, cpu_awkward_keys) {
    expect_awkward_keys_sorted("cpu/ours", "c", "sizes = [700, 100003]; threads = [1, 2];", 4);
}

Test(sort, gpu_awkward_keys) {
    need_gpu();
    expect_awkward_keys_sorted("gpu/ours", "cu",
                               "devices = \"gpu\"; sizes = [700, 100003, 4000037];", 3);
}

Test(sort, gpu_types) {
    need_gpu();
    expect_all_types("gpu");
}

Test(sort, cpu_stages) {
    expect_stages("cpu", "\"merge\"");
}

Test(sort, gpu_whole) {
    need_gpu();
    expect_whole_sorts(
        "gpu", ", { name = \"sampled\"; kernel = \"auto\"; tune = { METHOD = 2; }; }, { name = "
               "\"large\"; kernel = \"merge\"; tune = { TILE = 3; PASS = [3, 4]; WAYS = 4; }; }");
}

Test(sort, gpu_stages) {
    need_gpu();
    expect_stages("gpu", "\"merge\"");
}

/* With one sample a bucket, some bucket overflows. */
Test(sort, gpu_overflow) {
    need_gpu();
    expect_ok(
        sweep(0, "sort",
              "devices = \"gpu\"; " BOTH
              "zip = [\"precisions\", \"orders\"]; sizes = 1048000; kernels = { kernel = "
              "\"auto\"; tune = { METHOD = 2; SAMPLES = 1; }; }; payloads = [\"none\", \"u64\"];"),
        4);
}

/* So many keys that the co-ranks get a launch of their own, and the sample sort two passes. */
Test(sort, gpu_large) {
    need_gpu();
    expect_ok(sweep(0, "sort",
                    "devices = \"gpu\"; " BOTH
                    "zip = [\"precisions\", \"orders\"]; kernels = [\"merge\", \"auto\"]; sizes = "
                    "4300003; distributions = [\"bits\", \"few-unique\", \"zipf\", \"sorted\"];"
                    "payloads = [\"none\", \"u32\", \"u64\"];"),
              32);
}

/* The largest tiles and blocks, and buckets in two batches. */
Test(sort, gpu_batches) {
    need_gpu();
    expect_ok(
        sweep(0, "sort",
              "devices = \"gpu\"; precisions = \"i32\"; payloads = \"u32\"; kernels = \"auto\";"
              "sizes = 134300003; distributions = \"zipf\";"),
        1);
}

Test(sort, faults_are_wrong) {
    const char *const faults[][2] = {{"NONE", ""},
                                     {"OTHER_ZERO_FIRST", ""},
                                     {"SWAPPED", "out[33334] is"},
                                     {"REPEATED", "not the input's"},
                                     {"ONE_ZERO", "not the input's"},
                                     {"FLUSHED", "not the input's"},
                                     {"UNWRITTEN", "out[99999] is nan"}};
    g_autoptr(GString) kernels = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        g_string_append_printf(kernels,
                               "{ name = \"%s\"; source = \"%s\"; flags = \"-DFAULT=%s\"; },",
                               faults[i][0], checkout("tests/kernels/faulty-sort.c"), faults[i][0]);
    const json_t *rows = sweep(1, "sort",
                               format("sizes = 1e5; distributions = \"bits\"; precisions = "
                                      "[\"f32\", \"f64\"]; kernels = (%s);",
                                      kernels->str));
    cr_expect(count_records(rows, "status", "ok") == 4 &&
              count_records(rows, "status", "wrong") == 10);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(faults); i++)
        expect_has(cell(json_array_get(rows, i), "reason"), faults[i % G_N_ELEMENTS(faults)][1]);
    const json_t *row = json_array_get(rows, 0);
    cr_expect_float_eq(cell_number(row, "keys_s") * cell_number(row, "time_s"), 1e5, 1);
    cr_expect(same(cell(row, "distribution"), "bits") && !*cell(row, "gflops"));
}

Test(sort, faults_with_pairs_are_wrong) {
    const char *const faults[][2] = {{"NONE", ""},
                                     {"UNSTABLE", ""},
                                     {"FALSE_CLAIM", "it claims to be stable"},
                                     {"UNMOVED", "each key's own payload"},
                                     {"PLACES", "each key's own payload"},
                                     {"CROSSED", "each key's own payload"},
                                     {"LOW_BYTES", "each key's own payload"}};
    g_autoptr(GString) kernels = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        g_string_append_printf(
            kernels, "{ name = \"%s\"; source = \"%s\"; flags = \"-DFAULT=%s\"; },", faults[i][0],
            checkout("tests/kernels/faulty-pairs.c"), faults[i][0]);
    const json_t *rows = sweep(1, "sort",
                               format("sizes = 300; distributions = \"few-unique\"; precisions = "
                                      "\"i64\"; payloads = [\"u32\", \"u64\"]; kernels = (%s);",
                                      kernels->str));
    cr_expect_eq(count_records(rows, "status", "ok"), 4);
    cr_expect_eq(count_records(rows, "status", "wrong"), 10);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(faults); i++)
        expect_has(cell(json_array_get(rows, i), "reason"), faults[i % G_N_ELEMENTS(faults)][1]);
    expect_has(cell(json_array_get(rows, 0), "flags"), "stable");
    cr_expect_str_eq(cell(json_array_get(rows, 0), "payload"), "u32");
}

Test(sort, a_kernel_that_knows_no_payloads_is_wrong_on_pairs) {
    const json_t *rows =
        sweep(1, "sort",
              format("sizes = [1, 1000]; distributions = [\"equal\", \"sorted\"]; "
                     "payloads = [\"none\", \"u32\"]; kernels = { source = \"%s\"; };",
                     checkout("tests/kernels/faulty-sort.c")));
    cr_expect_eq(json_array_size(rows), 8);
    FOR_RECORDS(row, rows)
        cr_expect_str_eq(cell(row, "status"), same(cell(row, "payload"), "none") ? "ok" : "wrong");
}

/* Neither a comparison as doubles, nor one of the wrong signedness, may pass. */
Test(sort, integer_keys_are_compared_exactly) {
    write_text("cast.c", "#include <ksweep/sort.h>\n#include <stdlib.h>\n#include <string.h>\n"
                         "static int compare(const void *a, const void *b) {\n"
                         "  AS x = *(ksweep_value *)a, y = *(ksweep_value *)b;\n"
                         "  return (x > y) - (x < y); }\n"
                         "void ksweep_run(ksweep_context *context, const ksweep_sort *p) {\n"
                         "  qsort(memcpy(p->out, p->in, 8 * p->count), p->count, 8, compare); }\n");
    const json_t *rows = sweep(
        1, "sort",
        "sizes = 20000; distributions = \"bits\"; precisions = [\"u64\", \"i64\"]; kernels = "
        "{ source = \"cast.c\"; tune = { AS = [\"uint64_t\", \"int64_t\", \"double\"]; }; };");
    cr_expect_eq(json_array_size(rows), 6);
    FOR_RECORDS(row, rows) {
        const char *own = same(cell(row, "precision"), "u64") ? "AS=uint64_t" : "AS=int64_t";
        cr_expect_str_eq(cell(row, "status"), same(cell(row, "tuning"), own) ? "ok" : "wrong");
    }
}

/* The id is the one that version 0.1.0, which had no payloads, gave to this case. */
Test(sort, a_case_without_payloads_keeps_its_identity) {
    sweep(0, "sort", "sizes = 100; kernels = \"qsort\";");
    expect_sh(0, "grep -q 7cda31a149011c72216579cfe60e7284 results/c/journal/plan-*");
}

Test(sort, the_runs_of_a_pass_are_sorted) {
    enum { COUNT = 30000, RUN = 7001 };
    static int64_t keys[COUNT];
    const Precision *precision = precision_find("i64", NULL);
    for (const Distribution *distribution = distributions; distribution->name; distribution++) {
        keys_generate(distribution, precision, 1, COUNT, keys);
        uint64_t sum = 0, faults = 0;
        for (size_t i = 0; i < COUNT; i++)
            sum += keys[i];
        keys_sort_runs(keys, precision, true, COUNT, RUN);
        for (size_t i = 0; i < COUNT; i++) {
            sum -= keys[i];
            faults += i % RUN && keys[i] > keys[i - 1];
        }
        cr_expect(sum == 0 && faults == 0, "%s", distribution->name);
    }
}

/* A merge that compares bits would never end on zeros in any other order. */
Test(sort, the_runs_of_a_pass_have_their_zeros_in_order) {
    write_text("zeros.c",
               "#include <ksweep/sort.h>\n#include <math.h>\n"
               "void ksweep_run(ksweep_context *context, const ksweep_sort *p) {\n"
               "  for (long i = 0; i < p->count; p->out[i] = p->in[i], i++)\n"
               "    if (i && !signbit(p->in[i]) < !signbit(p->in[i - 1]) != p->descending &&\n"
               "        !signbit(p->in[i]) != !signbit(p->in[i - 1])) ksweep_fail(context, "
               "\"mixed\"); }\n");
    expect_ok(sweep(0, "sort",
                    BOTH "stages = \"pass\"; sizes = 20000; run_lengths = 20000; distributions = "
                         "\"bits\"; kernels = { source = \"zeros.c\"; };"),
              4);
}

/* A processor would learn the branches. */
Test(sort, timed_calls_on_few_keys_get_other_keys) {
    write_text(
        "watch.c",
        "#include <ksweep/sort.h>\n"
        "static double first; static long calls, changes;\n"
        "void ksweep_run(ksweep_context *context, const ksweep_sort *p) {\n"
        "  changes += first != p->in[0]; first = p->in[0];\n"
        "  if (++calls == 1000 && changes < 900) ksweep_fail(context, \"the same keys\");\n"
        "  int swap = p->in[1] < p->in[0]; p->out[0] = p->in[swap]; p->out[1] = p->in[!swap]; }\n");
    const json_t *row =
        json_array_get(sweep(0, "sort", "sizes = 2; kernels = { source = \"watch.c\"; };"), 0);
    cr_expect_gt(cell_number(row, "calls"), 1000);
}

Test(sort, distributions_are_what_they_say) {
    enum { COUNT = 50000 };
    static double keys[COUNT];
    const struct {
        double mean, ascents, distinct;
    } expected[] = {{0.5, 0.5, 1},  {0, 0.5, 1},    {NAN, 0.5, 1}, {0.5, 1, 1},       {0.5, 0, 1},
                    {0.5, 0.99, 1}, {NAN, 0.47, 0}, {NAN, 0, 0},   {NAN, 0.495, 0.26}};
    for (size_t d = 0; distributions[d].name; d++) {
        g_autoptr(GHashTable) seen = g_hash_table_new(g_int64_hash, g_int64_equal);
        double sum = 0, ascents = 0;
        keys_generate(&distributions[d], precision_find("f64", NULL), 1, COUNT, keys);
        for (size_t i = 0; i < COUNT; i++) {
            sum += keys[i];
            ascents += i && keys[i] > keys[i - 1];
            g_hash_table_add(seen, &keys[i]);
        }
        cr_expect(!(fabs(sum / COUNT - expected[d].mean) > 0.02) &&
                      fabs(ascents / COUNT - expected[d].ascents) < 0.006 &&
                      fabs((double)g_hash_table_size(seen) / COUNT - expected[d].distinct) < 0.02,
                  "%s: %g %g %u", distributions[d].name, sum / COUNT, ascents / COUNT,
                  g_hash_table_size(seen));
    }
}

/* A stand-in for Highway that sorts a single key, and then another build of it. */
Test(sort, a_changed_highway_is_measured_again) {
    write_text("hwy.c", "int release = RELEASE;\n"
                        "void _ZN3hwy6VQSortEPjmNS_13SortAscendingE(void) {}\n");
    write_sweep("sort", "sizes = 1; precisions = \"u32\"; kernels = \"vqsort\";");
    const int releases[] = {1, 1, 2};
    for (size_t i = 0; i < G_N_ELEMENTS(releases); i++) {
        expect_sh(0, "cc -shared -fPIC -DRELEASE=%d hwy.c -o libhwy_contrib.so.1", releases[i]);
        expect_sh(0, "LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH ksweep run c.cfg");
        cr_expect_eq(count_records(read_csv("results/c/results.csv"), "status", "ok"), 1);
        cr_expect_eq(json_array_size(journal_records("results/c", "group")), (size_t)releases[i]);
    }
}

Test(sort, the_summary_names_the_payload) {
    write_sweep("sort", "sizes = 9; precisions = \"u32\"; payloads = [\"none\", \"u64\"];"
                        "kernels = \"auto\";");
    const char *summary = expect_sh(0, "ksweep run c.cfg").out;
    expect_has(summary, "whole, no payload");
    expect_has(summary, "whole, payload u64");
}
