/* However a file reaches a kernel, an edit of it shows in the row. */
#include "support.h"

SUITE(builds);

/* It reports the number that `declaration` and `value` lead to, through its row's note. */
static void write_kernel(const char *declaration, const char *value) {
    write_text("k.c",
               format("#include <ksweep/vector.h>\n%s\n"
                      "void ksweep_run(ksweep_context *c, const ksweep_vector *p) {\n"
                      "    long i;\n"
                      "    for (i = 0; i < p->n; i++) p->out.data[i] = p->vectors[0].data[i];\n"
                      "    ksweep_note(c, \"%%d\", %s);\n}\n",
                      declaration, value));
}

static const char *run_with(const char *environment, const char *entry) {
    write_sweep("vector",
                format("expressions = \"copy\"; sizes = 8; threads = 1; kernels = { %s };", entry));
    expect_sh(0, "%s ksweep run c.cfg", environment);
    return cell(json_array_get(read_csv("results/c/results.csv"), 0), "note");
}

/* `make` is a line of sh that puts $V where the kernel gets it. */
static void expect_edit_shows(const char *make, const char *environment, const char *entry) {
    expect_sh(0, "V=1; %s", make);
    cr_assert_str_eq(run_with(environment, entry), "1");
    size_t groups = json_array_size(journal_records("results/c", "group"));
    cr_expect_str_eq(run_with(environment, entry), "1");
    cr_expect_eq(json_array_size(journal_records("results/c", "group")), groups,
                 "it ran again unedited");
    expect_sh(0, "V=2; %s", make);
    cr_expect_str_eq(run_with(environment, entry), "2", "after: %s", make);
}

#define HEADER(path) "echo \"#define V $V\" > " path
#define FUNCTION "echo \"int v(void) { return $V; }\" > v.c && cc -fPIC -c v.c"

Test(builds, a_header_beyond_a_link) {
    write_kernel("#include \"../inc/v.h\"", "V");
    expect_sh(0, "mkdir -p far/src far/inc && mv k.c far/src && ln -s far/src near");
    expect_edit_shows(HEADER("far/inc/v.h"), "", "source = \"near/k.c\";");
}

Test(builds, a_header_of_a_source_in_the_flags) {
    write_kernel("int v(void);", "v()");
    write_text("v.c", "#include \"v.h\"\nint v(void) { return V; }\n");
    expect_edit_shows(HEADER("v.h"), "", "source = \"k.c\"; flags = \"v.c\";");
}

Test(builds, a_header_that_the_environment_leads_to) {
    write_kernel("#include <v.h>", "V");
    expect_edit_shows("mkdir -p inc; " HEADER("inc/v.h"), "C_INCLUDE_PATH=$PWD/inc",
                      "source = \"k.c\";");
    expect_sh(0, "mkdir other; V=3; " HEADER("other/v.h"));
    cr_expect_str_eq(run_with("C_INCLUDE_PATH=$PWD/other", "source = \"k.c\";"), "3");
}

Test(builds, a_header_that_was_looked_for_in_vain) {
    write_kernel("#include <v.h>", "V");
    expect_edit_shows("mkdir -p d1 d2; " HEADER("d$V/v.h"), "",
                      "source = \"k.c\"; flags = \"-Id2 -Id1\";");
}

Test(builds, a_file_of_flags) {
    write_kernel("", "V");
    expect_edit_shows("echo -DV=$V > flags", "", "source = \"k.c\"; flags = \"@flags\";");
}

Test(builds, a_script_as_the_compiler) {
    write_kernel("", "V");
    expect_edit_shows("printf '#!/bin/sh\\nexec cc -DV=%s \"$@\"\\n' $V > wrap; chmod +x wrap", "",
                      "source = \"k.c\"; compiler = \"./wrap\";");
}

Test(builds, a_static_library_by_its_file_name) {
    write_kernel("int v(void);", "v()");
    expect_edit_shows(FUNCTION " && rm -f odd.lib && ar rc odd.lib v.o", "",
                      "source = \"k.c\"; libraries = [\"-L.\", \"-l:odd.lib\"];");
}

Test(builds, the_far_end_of_a_shared_library) {
    write_kernel("int v(void);", "v()");
    expect_edit_shows("echo \"static const volatile int a[9000] = {[8999] = $V}; int v(void) { "
                      "return a[8999]; }\" > v.c && "
                      "cc -shared -fPIC -Wl,--build-id=none v.c -o libv.so",
                      "", "source = \"k.c\"; libraries = \"./libv.so\";");
}

Test(builds, a_damaged_cache_is_made_again) {
    write_kernel("", "7");
    run_with("", "source = \"k.c\";");
    expect_sh(0, "rm -r results; truncate -s 100 cache/builds/*/*/kernel.so");
    cr_expect_str_eq(run_with("", "source = \"k.c\";"), "7");
}

Test(builds, the_reason_is_the_first_error) {
    write_kernel("#warning \"error: only a warning\"", "absent");
    const json_t *rows =
        sweep(1, "vector", "expressions = \"copy\"; sizes = 8; kernels = { source = \"k.c\"; };");
    expect_has(cell(json_array_get(rows, 0), "reason"), "absent");
}

Test(builds, our_headers_suit_old_c) {
    write_kernel("", "89");
    cr_expect_str_eq(run_with("", "source = \"k.c\"; flags = \"-std=c89\";"), "89");
}

Test(builds, c_with_fortran) {
    need_program("gfortran");
    write_kernel("int v(void);", "v()");
    expect_edit_shows(
        "printf 'integer(4) function v() bind(c)\\nv = %s\\nend function\\n' $V > v.f90", "",
        "source = [\"k.c\", \"v.f90\"];");
}

Test(builds, complex_cpp) {
    write_text("k.cpp",
               "#include <ksweep/spmv.h>\n"
               "void ksweep_run(ksweep_context *, const ksweep_spmv *p) {\n"
               "    for (int row = 0; row < p->rows; row++) {\n"
               "        ksweep_value sum{};\n"
               "        for (int i = p->a.row_start[row]; i < p->a.row_start[row + 1]; i++)\n"
               "            sum += p->a.values[i] * p->x[p->a.columns[i]];\n"
               "        p->y[row] = sum;\n    }\n}\n");
    write_config("c",
                 "precisions = [\"c32\", \"c64\", \"f32\"]; kernels = { source = \"k.cpp\"; };");
    expect_has(expect_sh(0, "ksweep check c.cfg").out, "3 ok");
}

Test(builds, opencl) {
    if (!strstr(sh("ksweep list").out, "opencl:0"))
        cr_skip_test("there is no OpenCL device");
    write_text(
        "k.cl",
        "#include \"row.h\"\n"
        "__kernel void ksweep_size(int rows, __global long *work_size) { work_size[0] = rows; }\n"
        "__kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void ksweep_run(\n"
        "    int rows, __global const int *row_start, __global const int *columns,\n"
        "    __global const ksweep_value *values, __global const ksweep_value *x,\n"
        "    __global ksweep_value *y) {\n"
        "    int row = get_global_id(0);\n"
        "    if (row >= rows) return;\n"
        "    ksweep_value sum = START;\n"
        "    for (int i = row_start[row]; i < row_start[row + 1]; i++) sum += values[i] * "
        "x[columns[i]];\n"
        "    y[row] = sum;\n}\n");
    write_config("c", "devices = \"opencl:0\"; precisions = \"f32\"; kernels = { source = "
                      "\"k.cl\"; tune = { GROUP = 16; }; };");
    expect_sh(0, "echo '#define START 0' > row.h; ksweep run c.cfg");
    expect_has(expect_sh(1, "echo '#define START 1' > row.h; ksweep run c.cfg").err, "wrong");
    expect_has(expect_sh(1, "echo '#define START absent' > row.h; ksweep check c.cfg").out,
               "absent");
}

Test(builds, a_tune_name_that_is_never_used) {
    write_kernel("/* BLOCK */", "BLOCK_SIZE");
    expect_has(run_with("", "source = \"k.c\"; tune = { BLOCK = 1; BLOCK_SIZE = 2; };"),
               "`tune` name BLOCK");
    cr_expect_str_eq(run_with("", "source = \"k.c\"; tune = { BLOCK_SIZE = 2; };"), "2");
}
