/* A folder that is resumed says what a fresh one would. */
#include "base/random.h"
#include "run/devices.h"
#include "run/own_workload.h"
#include "run/task.h"
#include "support.h"

SUITE(resume);

/* What a user can edit. Each shows in a row's note or status. */
enum { HEADER, FLAG, LIBRARY, IS_WRONG, BUILT_IN, SIZES, EDITS };

static void write_project(const int *state) {
    write_text("v.h",
               format("#define IN_HEADER %d\n#define OFF %d\n", state[HEADER], state[IS_WRONG]));
    write_text("v.c", format("int in_library(void) { return %d; }\n", state[LIBRARY]));
    expect_sh(0, "cc -shared -fPIC v.c -o libv.so");
    write_sweep(
        "vector",
        format("expressions = \"copy\"; sizes = [8, %d]; threads = 1; kernels = ({ name = "
               "\"ours\"; kernel = \"%s\"; },"
               "{ source = \"k.c\"; flags = \"-DIN_FLAG=%d\"; libraries = \"./libv.so\"; });",
               16 + state[SIZES], state[BUILT_IN] ? "fused" : "unfused", state[FLAG]));
}

static const char *rows_in(const char *folder) {
    const char *all = "";
    FOR_RECORDS(row, read_csv(format("%s/results.csv", folder)))
        all = format("%s%s %s %s %s\n", all, cell(row, "size"), cell(row, "kernel"),
                     cell(row, "status"), cell(row, "note"));
    return all;
}

static void expect_no_stale_row(const int *state) {
    const char *note = format("%d %d %d", state[HEADER], state[FLAG], state[LIBRARY]);
    sh("ksweep report out");
    FOR_RECORDS(row, read_csv("out/results.csv"))
        if (same(cell(row, "kernel"), "k"))
            cr_expect_str_eq(cell(row, "note"), note);
}

/* STOP_AT makes the compiler or the kernel kill ksweep, as a power cut would. */
Test(resume, any_edits_and_stops_end_as_a_fresh_run) {
    write_text(
        "k.c",
        "#include \"v.h\"\n#include <signal.h>\n#include <stdlib.h>\n#include <unistd.h>\nint "
        "in_library(void);\n"
        "void ksweep_run(ksweep_context *c, const ksweep_vector *p) {\n"
        "    if (getenv(\"STOP_AT\") && p->n == atoi(getenv(\"STOP_AT\"))) kill(getppid(), "
        "SIGKILL), pause();\n"
        "    ksweep_note(c, \"%d %d %d\", IN_HEADER, IN_FLAG, in_library());\n"
        "    for (long i = 0; i < p->n; i++) p->out.data[i] = p->vectors[0].data[i] + OFF;\n}\n");
    Random random = {17};
    int state[EDITS] = {0};
    for (int step = 0; step < 14; step++) {
        state[step < EDITS ? step : (int)random_below(&random, EDITS)] ^= 1;
        write_project(state);
        sh("STOP_AT=%d ksweep run c.cfg --out out", 8 * (int)random_below(&random, 3));
        expect_no_stale_row(state);
    }
    expect_sh(state[IS_WRONG], "ksweep run c.cfg --out out");
    expect_sh(state[IS_WRONG], "KSWEEP_CACHE=$PWD/other ksweep run c.cfg --out fresh");
    cr_expect_str_eq(rows_in("out"), rows_in("fresh"));
}

Test(resume, a_kill_while_compiling_leaves_no_old_row) {
    write_text(
        "wrap",
        "#!/bin/sh\n[ -e stop ] && [ \"$1\" != --version ] && kill -KILL $PPID\nexec cc \"$@\"\n");
    write_config("c", "kernels = (\"csr\", { source = \"kernel.c\"; compiler = \"./wrap\"; });");
    expect_sh(0, "chmod +x wrap; ksweep init spmv . && ksweep run c.cfg");
    expect_sh(137, "echo 'int more;' >> kernel.c; touch stop; ksweep run c.cfg");
    sh("ksweep report results/c");
    const json_t *rows = read_csv("results/c/results.csv");
    cr_expect_eq(count_records(rows, "kernel", "kernel"), 0);
    cr_expect_eq(count_records(rows, "kernel", "csr"), 1);
}

static bool has_only_cpu(const DeviceKind *kind) {
    return kind == CPU;
}

/* Of the first run, with these settings in place of the usual ones. */
static const char *fingerprint_with(const char *settings, const char *entry) {
    const char *usual[][2] = {
        {"expressions", "\"z = a*x + y\""}, {"sizes", "100"}, {"device_scalars", "\"a\""}};
    const char *all = settings;
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++)
        if (!strstr(settings, usual[i][0]) && !(i == 2 && strstr(settings, "vectors")))
            all = format("%s %s = %s;", all, usual[i][0], usual[i][1]);
    write_text("c.cfg",
               format("workload = \"vector\"; %s kernels = ({ name = \"k\"; %s }, \"unfused\");",
                      all, entry));
    GError *error = NULL;
    g_autoptr(Plan) plan =
        plan_load("c.cfg", (PlanSite){has_only_cpu, false, own_workload_load}, &error);
    cr_assert(plan, "%s", error->message);
    g_autoptr(Builds) builds = builds_new((BuildOptions){0});
    const json_t *cpu = json_array_get(devices_of(CPU, NULL), 0);
    task_free(task_new(plan->cases->pdata[0], cpu, builds, JOB_MEASURE));
    cr_assert(builds_look_up(builds, NULL) && builds_make(builds, NULL, NULL));
    g_autoptr(Task) task = task_new(plan->cases->pdata[0], cpu, builds, JOB_MEASURE);
    return format("%s", task->runs[0].fingerprint.text);
}

Test(resume, every_key_is_in_the_fingerprint_unless_it_is_incidental) {
    static const char *const keys[] = {"seed = 2;",
                                       "save_output = true;",
                                       "energy = true;",
                                       "precisions = \"f32\";",
                                       "caches = \"cold\";",
                                       "threads = 977;",
                                       "sizes = 101;",
                                       "expressions = \"z = a*x - y\";",
                                       "vectors = \"a\";",
                                       "strides = 2;",
                                       "offsets = 1;",
                                       "baseline = \"unfused\";",
                                       "measure = { budget = 3; };",
                                       "measure = { tolerance = 0.1; };",
                                       "measure = { samples = 5; };",
                                       "measure = { timing = \"wall\"; };",
                                       "measure = { guards = false; };"};
    static const char *const entries[] = {"source = \"other.c\";",
                                          "source = \"k.c\"; flags = \"-O1\";",
                                          "source = \"k.c\"; libraries = \"m\";",
                                          "source = \"k.c\"; tune = { UNROLL = 1; };",
                                          "source = \"k.c\"; compiler = \"cc\";",
                                          "kernel = \"fused\";",
                                          "kernel = \"unfused\";",
                                          "source = \"k.c\"; allow = { tolerance = 1e-3; };"};
    static const char *const incidental[] = {"measure = { timeout = 77; };", "cutoff = 5;",
                                             "figures = ();", "slurm = { shards = 3; };"};
    const char *entry = "source = \"k.c\";";
    write_text(
        "k.c",
        "void ksweep_run(ksweep_context *c, const ksweep_vector *p) { (void)\"UNROLL\"; }\n");
    write_text(
        "other.c",
        "void ksweep_run(ksweep_context *c, const ksweep_vector *p) { p->out.data[0] = 1; }\n");
    const char *usual = fingerprint_with("", entry);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(seen, (char *)usual);
    Random random = {3};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        cr_expect(g_hash_table_add(seen, (char *)fingerprint_with(keys[i], entry)), "%s", keys[i]);
        const char *other = entries[random_below(&random, G_N_ELEMENTS(entries))];
        cr_expect(g_hash_table_add(seen, (char *)fingerprint_with(keys[i], other)), "%s %s",
                  keys[i], other);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
        cr_expect(g_hash_table_add(seen, (char *)fingerprint_with("", entries[i])), "%s",
                  entries[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(incidental); i++)
        cr_expect_str_eq(fingerprint_with(incidental[i], entry), usual, "%s", incidental[i]);
}

Test(resume, saved_outputs_have_names_of_their_own) {
    write_text("c.cfg", "workload = \"spmv\"; matrices = \"gen:rmat\"; sizes = 100; devices = "
                        "\"cpu\"; figures = ();"
                        "measure = { samples = 1; }; save_output = true; kernels = \"csr\";"
                        "sweeps = ({ name = \"a\"; seed = 1; }, { name = \"b\"; seed = 2; });");
    expect_sh(0, "ksweep run c.cfg");
    const json_t *rows = read_csv("results/c/results.csv");
    expect_sh(1, "cd results/c; cmp -s '%s' '%s'", cell(json_array_get(rows, 0), "saved"),
              cell(json_array_get(rows, 1), "saved"));
}

Test(resume, a_changed_libksweep_measures_its_kernels_again) {
    write_sweep("spmv", "matrices = \"gen:uniform\"; sizes = 100; threads = 1;"
                        "sweeps = ({ name = \"a\"; kernels = \"auto\"; },"
                        "          { name = \"b\"; kernels = \"csr\"; });");
    expect_sh(0, "mkdir tree && cd \"$(dirname \"$(command -v ksweep)\")/..\" && "
                 "cp -r bin lib share include \"$OLDPWD/tree\"");
    const char *run = "tree/bin/ksweep run c.cfg --out out";
    expect_sh(0, "%s && %s", run, run);
    cr_expect_eq(json_array_size(journal_records("out", "group")), 2);

    expect_sh(0, "sed -i 's/the plan is NULL/THE PLAN IS NULL/' tree/lib/libksweep.so.0 && %s",
              run);
    const json_t *groups = journal_records("out", "group");
    cr_assert_eq(json_array_size(groups), 3);
    const json_t *newest = json_object_get(json_array_get(groups, 2), "runs");
    cr_expect_str_eq(member_text(json_array_get(newest, 0), "run"), "auto");
}
