/* What a night, a shared host and other people's folders do to a sweep. */
#include "base/resources.h"
#include "device/topology.h"
#include "support.h"

#include <sys/sysinfo.h>

TIMING_SUITE(mishaps);

static void write_softmax(const char *settings) {
    expect_sh(0, "ksweep init workload . && cp '%s' .", checkout("tests/kernels/mishaps.c"));
    write_sweep("workload.c",
                format("rows = 2; threads = 1; %s kernels = ({ source = \"mishaps.c\"; "
                       "flags = \"-D_GNU_SOURCE\"; });",
                       settings));
}

static const json_t *first_row(const char *folder) {
    return json_array_get(read_csv(format("%s/results.csv", folder)), 0);
}

Test(mishaps, a_failed_report_leaves_no_old_one_in_its_place) {
    write_config("c", "sizes = [100, 200]; #figures");
    expect_sh(0, "ksweep run c.cfg --out out && cp out/results.csv first.csv");
    expect_sh(0, "echo 'figures = \"absent\";' > f.cfg; ! ksweep report out --config f.cfg && test "
                 "-e out/report.html");
    expect_has(expect_sh(1, "sed -i '$d' out/journal/plan-*; ksweep report out").err, "cut short");
    cr_expect(!exists("out/results.csv") && !exists("out/report.html") && !exists("out/plots"));
    expect_sh(0, "cmp first.csv out/outdated/results.csv && ksweep run c.cfg --out out");
    cr_expect(json_array_size(read_csv("out/results.csv")) == 2 && !exists("out/outdated"));
}

Test(mishaps, nothing_is_written_through_a_link) {
    write_config("c", "");
    expect_sh(0, "ksweep run c.cfg --out sent; mkdir private");
    const char *const attempts[][2] = {{"plots", "report out"},
                                       {"compare", "compare sent out"},
                                       {"outputs", "report sent --out out"},
                                       {"kept/x", "report sent --out out"},
                                       {"journal/lock-1-1", "run c.cfg --out out"},
                                       {"slurm", "submit c.cfg --out out --dry-run"}};
    for (size_t i = 0; i < G_N_ELEMENTS(attempts); i++) {
        expect_sh(
            0,
            "rm -rf out; cp -r sent out; mkdir out/kept; rm -rf out/%s; ln -s $PWD/private out/%s",
            attempts[i][0], attempts[i][0]);
        expect_has(expect_sh(2, "ksweep %s", attempts[i][1]).err, "is a link");
    }
    expect_sh(0, "rmdir private; touch empty; ln -sf ../empty sent/results.csv; ksweep report sent "
                 "&& test ! -s empty");
    write_text("mine/slurm/report.sh", "#!/bin/sh\n# my own\n");
    expect_has(expect_sh(2, "ksweep submit c.cfg --out mine --dry-run").err,
               "would be overwritten");
}

Test(mishaps, comments_and_cluster_settings_are_not_published) {
    write_config("c", "/* token hunter2 */ #figures");
    write_text("c.cfg", format("%s// hunter2\nslurm = { account = \"hunter2\"; options = "
                               "\"--mail-user=hunter2@example.org\"; };\n",
                               read_text("c.cfg")));
    expect_sh(
        0,
        "ksweep run c.cfg --out out && ! grep -r hunter2 out && grep -q uniform out/report.html");
}

Test(mishaps, a_suspended_sweep_has_not_timed_out) {
    write_softmax("measure = { samples = 1; timeout = 4; };");
    expect_sh(0,
              "ARRIVED=here AWAITED=go ksweep run c.cfg & until [ -s here ]; do sleep 0.01; done;"
              "kill -STOP $! $(cat here); sleep 5; kill -CONT $!; sleep 0.5; touch go; kill -CONT "
              "$(cat here); wait $!");
}

Test(mishaps, a_build_that_met_a_full_disk_is_made_again) {
    write_softmax("");
    write_text(
        "cc",
        "#!/bin/sh\n[ -n \"$FULL\" -a \"$1\" != --version ] && echo 'fatal error: error writing to "
        "x.s: No space left on device' && exit 1\nexec cc \"$@\"\n");
    expect_sh(
        1,
        "chmod +x cc; sed -i 's|flags =|compiler = \"./cc\"; &|' c.cfg; FULL=1 ksweep run c.cfg");
    expect_sh(0, "ksweep run c.cfg");
}

Test(mishaps, a_worker_that_kernels_have_leaked_in_is_replaced) {
    write_softmax("cols = [1, 2, 3, 4];");
    expect_sh(0, "LEAK=1 ksweep run c.cfg");
    const json_t *rows = read_csv("results/c/results.csv");
    cr_expect_lt(count_records(rows, "worker", cell(json_array_get(rows, 0), "worker")), 4);
}

Test(mishaps, two_sweeps_on_one_host_take_different_cores) {
    if (topology_get()->fast_cores < 2 || usable_processors() < 2)
        cr_skip_test("there is only one core");
    write_softmax("");
    expect_sh(0, "ARRIVED=a AWAITED=b ksweep run c.cfg --out one & ARRIVED=b AWAITED=a ksweep run "
                 "c.cfg --out two && wait $!");
    cr_expect_str_neq(cell(first_row("one"), "processor"), cell(first_row("two"), "processor"));
}

Test(mishaps, two_sweeps_on_one_core_take_turns) {
    write_softmax("");
    expect_sh(
        0,
        "ksweep prepare c.cfg; on=\"taskset -c $(taskset -cp $$ | grep -o '[0-9]*$')\";"
        "ARRIVED=a AWAITED=go $on ksweep run c.cfg --out one & until [ -e a ]; do sleep 0.01; done;"
        "ARRIVED=b $on ksweep run c.cfg --out two & sleep 2; test ! -e b; waited=$?; touch go; "
        "wait; exit $waited");
    cr_expect_str_eq(cell(first_row("two"), "status"), "ok");
}

Test(mishaps, another_program_on_the_core_is_flagged) {
    write_softmax("measure = { samples = 600; };");
    expect_sh(0, "on=\"taskset -c $(taskset -cp $$ | grep -o '[0-9]*$')\"; $on yes > /dev/null &"
                 "$on ksweep run c.cfg; ran=$?; kill $!; exit $ran");
    expect_has(cell(first_row("results/c"), "flags"), "shared-cpu");
}

/* The first processor is of the first kind. */
static void pretend_kinds(const char *name, const char *first, const char *second) {
    hwloc_topology_t tree;
    hwloc_topology_init(&tree);
    hwloc_topology_set_synthetic(tree, format("core:%d pu:1", topology_get()->cores));
    hwloc_topology_load(tree);
    hwloc_obj_t core = hwloc_get_obj_by_type(tree, HWLOC_OBJ_CORE, 0);
    hwloc_bitmap_t others = hwloc_bitmap_alloc();
    hwloc_bitmap_andnot(others, hwloc_topology_get_topology_cpuset(tree), core->cpuset);
    hwloc_cpukinds_register(tree, core->cpuset, -1, 1,
                            &(struct hwloc_info_s){(char *)name, (char *)first}, 0);
    hwloc_cpukinds_register(tree, others, -1, 1,
                            &(struct hwloc_info_s){(char *)name, (char *)second}, 0);
    cr_assert_eq(hwloc_topology_export_xml(tree, "kinds.xml", 0), 0);
    hwloc_bitmap_free(others);
    hwloc_topology_destroy(tree);
}

Test(mishaps, a_hybrid_processors_slow_cores_come_last_and_are_flagged) {
    const int cores = topology_get()->cores;
    if (cores < 2 || topology_get()->fast_cores < cores || usable_processors() < cores ||
        get_nprocs() > usable_processors())
        cr_skip_test("this needs several cores, all alike and all usable");
    write_softmax("");
    expect_sh(0, "sed -i 's/threads = 1/threads = [\"all\", %d]/' c.cfg", cores);
    const char *const kinds[][3] = {{"CoreType", "IntelAtom", "IntelCore"},
                                    {"LinuxCapacity", "446", "1024"},
                                    {"FrequencyMaxMHz", "4900", "5100"}};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        pretend_kinds(kinds[i][0], kinds[i][1], kinds[i][2]);
        expect_sh(0, "rm -rf results; HWLOC_XMLFILE=kinds.xml ksweep run c.cfg");
        bool is_hybrid = i < 2;
        const json_t *rows = read_csv("results/c/results.csv");
        cr_expect_eq(cell_number(json_array_get(rows, 0), "threads"), cores - is_hybrid);
        FOR_RECORDS(row, rows)
            cr_expect_eq(strstr(cell(row, "flags"), "mixed-cores") != NULL,
                         is_hybrid && cell_number(row, "threads") == cores);
    }
}

Test(mishaps, a_pipe_among_the_matrices_fails_its_own_runs) {
    expect_sh(0, "mkfifo pipe.mtx; cp '%s' .; echo nonsense > bad.mtx", checkout("data/wide.mtx"));
    write_config("c", "matrices = \"*.mtx\";");
    Ran planned = expect_sh(1, "ksweep plan c.cfg");
    expect_has(planned.err, "pipe.mtx is a pipe");
    expect_has(planned.err, "bad.mtx:1: not a Matrix Market file");
    expect_sh(1, "ksweep run c.cfg");
    const json_t *rows = read_csv("results/c/results.csv");
    expect_has(cell(find_record(rows, "input", "pipe"), "reason"), "is a pipe");
    cr_expect_eq(count_records(rows, "status", "ok"), 1);
}

Test(mishaps, a_tools_child_is_not_waited_for) {
    write_softmax("");
    write_text("cc", "#!/bin/sh\nsetsid sh -c 'while [ -e \"$0\" ]; do sleep 0.1; done' \"$0\" "
                     "&\nexec cc \"$@\"\n");
    expect_sh(0, "chmod +x cc; sed -i 's|flags =|compiler = \"./cc\"; &|' c.cfg; ksweep run c.cfg");
}

Test(mishaps, a_folder_can_be_finished_on_another_model) {
    write_config("c", "devices = \"gpu\"; sizes = [100, 200];");
    expect_sh(0, "%s", with_gpus("A", 1));
    write_config("c", "devices = \"gpu\"; sizes = [100, 200]; kernels = [\"csr\", \"csr\"];");
    expect_sh(0, "%s", with_gpus("B", 1));
    const json_t *rows = read_csv("out/results.csv");
    cr_expect(count_records(rows, "device_name", "A") == 2 &&
              count_records(rows, "device_name", "B") == 4);
    cr_expect(!exists("out/missing.csv"));
    expect_has(expect_sh(0, "ksweep status out").out, " 0 remaining");
}

Test(mishaps, vast_configs_are_refused_under_a_memory_cap) {
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("ASan cannot start under a memory cap");
#endif
    const char *const ways[] = {
        "echo 'workload = \"gemm\"; sizes = { from = 1; to = 2e9; step = 1; };'",
        "echo 'workload = \"sort\"; sizes = ('; yes '{ from = 1; to = 9e5; step = 1; },' | head -n "
        "999; echo '1);'",
        "seq 300000 | sed 's/.*/key& = 1;/'",
        "for i in $(seq 40); do printf '@include \"%d\"\\n' $((i + 1)) $((i + 1)) > $i; done; "
        "touch 41; cat 1",
        "yes '(' | head -n 200000 | sed '1s/^/a = /'"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
        expect_sh(2, "(%s) > c.cfg; ulimit -v 400000; ulimit -t 5; ksweep plan c.cfg", ways[i]);
}

Test(mishaps, two_stars_match_any_depth) {
    expect_sh(0,
              "mkdir -p t/a/b t/.git; ln -s .. t/a/up; for f in t/top t/a/middle t/a/b/deep "
              "t/.git/x; do cp '%s' $f.mtx; done",
              checkout("data/wide.mtx"));
    for (const char *const *pattern =
             (const char *const[]){"t/**/*.mtx", "t/**", "**.mtx", "**/**/*.mtx", NULL};
         *pattern; pattern++) {
        write_config("c", format("matrices = \"%s\";", *pattern));
        cr_expect_str_eq(
            expect_sh(0, "ksweep plan c.cfg --csv | tail -n +2 | cut -d, -f3 | xargs").out,
            "deep middle top\n", "%s", *pattern);
    }
}

Test(mishaps, x_as_spreadsheets_save_it) {
    write_text("m.mtx",
               "%%MatrixMarket matrix coordinate real general\n1 3 3\n1 1 1\n1 2 10\n1 3 100\n");
    write_config("c",
                 "matrices = \"m.mtx\"; x = \"x.csv\"; save_output = true; threads = \"auto\";");
    const char *const alike[] = {
        "0.5,2,-1", "\"0.5\"\r\n\"2\"\r\n\"-1\"\r\n", "0.5, 2, -1\n", "0.5;2;-1",
        "%%MatrixMarket vector coordinate real general\n3\n1 0.5\n2 2\n3 -1\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(alike); i++) {
        write_text("x.csv", alike[i]);
        expect_has(expect_sh(0, "rm -rf out; ksweep run c.cfg --out out && cat out/outputs/*").out,
                   "-79.5");
    }
    const char *const refused[][2] = {{"\"x\"\n1\n2\n3\n", "x.csv:1: \"x\" is a heading"},
                                      {"0,5\n2\n-1\n", "has a comma"}};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        write_text("x.csv", refused[i][0]);
        expect_has(expect_sh(1, "ksweep run c.cfg").err, refused[i][1]);
    }
}

Test(mishaps, a_program_that_fixes_its_own_dataset_is_not_ok_under_another) {
    expect_sh(0, "cp -r '%s'* .", need_shared("reported/fixed-dataset"));
    expect_has(expect_sh(2, "ksweep run fixed-dataset.cfg").err, "defines LARGE_DATASET itself");
}

Test(mishaps, near_misses_do_the_evident_thing_or_name_the_command) {
    write_config("mine/sweep", "");
    expect_has(expect_sh(0, "ksweep run mine --dry-run && test ! -e results").out, "Total: 1 run");
    expect_sh(0, "ksweep run mine && ksweep report mine/sweep.cfg");
    expect_has(expect_sh(0, "ksweep status mine/sweep.cfg").out, "1 done");
    expect_has(expect_sh(2, "ksweep run results/sweep").err,
               "ksweep run CONFIG --out results/sweep");
    expect_has(expect_sh(0, "LC_ALL=C ksweep run --help").out, "[OPTION...]");
    write_text("g.cfg", "workload = \"gemm\"; sizes = 8; kernels = \"cublas\";");
    expect_has(expect_sh(2, "CUDA_VISIBLE_DEVICES= ksweep run g.cfg").err, "need a GPU");
    write_config("y", "save_output = yes;");
    expect_has(expect_sh(2, "ksweep plan y.cfg").err, "write true or false");
    write_text("s.cfg", "workload = \"program\"; samples = 3;");
    expect_has(expect_sh(2, "ksweep plan s.cfg").err, "measure = { samples = 3; }");
    cr_expect(
        !strstr(expect_sh(0, "ksweep list | sed -n '/^Workload spmv/,/Kernels/p'").out, "opencl"));
}

Test(mishaps, gpu_without_memory_pools) {
    need_gpu();
    write_text("poolless.c",
               "#define _GNU_SOURCE\n#include <dlfcn.h>\n"
               "int cudaDeviceGetAttribute(int *value, int what, int device) {\n"
               "    void *runtime = dlopen(RUNTIME, RTLD_NOW);\n"
               "    int (*real)(int *, int, int) = dlsym(runtime, __func__);\n"
               "    return what == 115 ? (*value = 0) : real(value, what, device);\n}\n"
               "int cudaMallocAsync() { return 801; }\nint cudaFreeAsync() { return 801; }\n"
               "int cudaDeviceGetDefaultMemPool() { return 801; }\n");
    write_config("c", "devices = \"gpu:0\"; kernels = [\"csr\", \"auto\"];");
    expect_sh(0, "runtime=$(ldd \"$(dirname \"$(command -v ksweep)\")/../lib/ksweep/cuda.so\" | "
                 "awk '/cudart/ { print $3 }');"
                 "cc -shared -fPIC -DRUNTIME=\\\"$runtime\\\" poolless.c -o poolless.so && "
                 "LD_PRELOAD=$PWD/poolless.so ksweep run c.cfg");
    cr_expect_eq(count_records(read_csv("results/c/results.csv"), "status", "ok"), 2);
}
