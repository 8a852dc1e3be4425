#include "support.h"

#include "base/files.h"
#include "run/devices.h"

#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *root, *scratch;
static json_t *kept;

const char *format(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    g_autofree char *text = g_strdup_vprintf(pattern, arguments);
    va_end(arguments);
    return intern(text);
}

static const char *own(char *text) {
    const char *interned = intern(text);
    g_free(text);
    return interned;
}

void enter_scratch(void) {
    root = own(g_get_current_dir());
    scratch = own(g_dir_make_tmp("ksweep-test-XXXXXX", NULL));
    kept = json_array();
    cr_assert(chdir(scratch) == 0);
    g_setenv("KSWEEP_CACHE", format("%s/cache", scratch), true);
    g_setenv("TMPDIR", scratch, true); /* so that tests do not wait for each other's cores */
    g_setenv("PATH", format("%s:%s", own(installed_path("bin")), g_getenv("PATH")), true);
    g_setenv("KSWEEP_SHARED_CORES", "1", true);
    g_setenv("KSWEEP_ROUGH_TIMING", "1", true);
    g_setenv("GOMP_SPINCOUNT", "100", false);
    g_setenv("no_proxy", "127.0.0.1", true);
}

void time_as_users_do(void) {
    g_unsetenv("KSWEEP_ROUGH_TIMING");
}

void enter_scratch_for_timing(void) {
    enter_scratch();
    time_as_users_do();
}

void leave_scratch(void) {
    sh("rm -rf '%s'", scratch);
    json_decref(kept);
}

const char *checkout(const char *relative) {
    return format("%s/%s", root, relative);
}

const char *read_text(const char *path) {
    char *text = NULL;
    cr_assert(g_file_get_contents(path, &text, NULL, NULL), "cannot read %s", path);
    return own(text);
}

void write_text(const char *path, const char *text) {
    cr_assert(write_file(path, text, strlen(text), NULL));
}

bool exists(const char *path) {
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

Ran sh(const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    g_autofree char *line = g_strdup_vprintf(pattern, arguments);
    va_end(arguments);
    char *out = NULL, *err = NULL;
    int status = 0;
    cr_assert(g_spawn_sync(NULL, (char *[]){"/bin/sh", "-c", line, NULL}, NULL, 0, NULL, NULL, &out,
                           &err, &status, NULL));
    return (Ran){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), own(out),
                 own(err)};
}

Ran expect_status(int expected, Ran ran, const char *file, int line) {
    cr_assert_eq(ran.status, expected, "%s:%d: status %d, not %d\n%s%s", file, line, ran.status,
                 expected, ran.out, ran.err);
    return ran;
}

void write_config(const char *name, const char *settings) {
    write_text(format("%s.cfg", name),
               format("workload = \"spmv\"; devices = \"cpu\"; matrices = \"gen:uniform\"; sizes = "
                      "1000; kernels = \"csr\";"
                      "measure = { samples = 6; }; %s\nsweeps = ({ %s });\n",
                      strstr(settings, "#figures") ? "" : "figures = ();",
                      format("%s\n", settings)));
}

/* For a sanitizer, which slows every call: wall timing makes the fewest. */
const char *quick_measure(void) {
    return g_getenv("WITHOUT_GUARDS") ? "samples = 1; guards = false; timing = \"wall\";"
                                      : "samples = 1;";
}

void write_sweep(const char *workload, const char *settings) {
    write_text(
        "c.cfg",
        format("workload = \"%s\"; figures = (); %s %s\n%s\n", workload,
               strstr(settings, "devices") ? "" : "devices = \"cpu\";",
               strstr(settings, "measure") ? "" : format("measure = { %s };", quick_measure()),
               settings));
}

const json_t *sweep(int status, const char *workload, const char *settings) {
    write_sweep(workload, settings);
    expect_sh(status, "ksweep run c.cfg");
    return read_csv("results/c/results.csv");
}

const char *faulty(const char *name, const char *file, int fault) {
    if (!exists(file))
        expect_sh(0, "cp '%s'/* .", checkout("tests/kernels"));
    return format("{ name = \"%s\"; source = \"%s\"; flags = \"-DFAULT=%d\"; }", name, file, fault);
}

static json_t *parse_line(const char **text, char separator) {
    json_t *cells = json_array();
    g_autoptr(GString) value = g_string_new(NULL);
    for (bool quoted = false;; (*text)++) {
        char c = **text;
        if (c == '"' && separator == ',' && !(quoted && (*text)[1] == '"'))
            quoted = !quoted;
        else if (c && (quoted || (c != separator && c != '\n' && c != '\r')))
            g_string_append_c(value, *(*text += c == '"' && quoted));
        else if (c != '\r') {
            json_array_append_new(cells, json_string(value->str));
            g_string_truncate(value, 0);
            if (c != separator) {
                *text += c != '\0';
                return cells;
            }
        }
    }
}

const json_t *parse_table(const char *text, char separator) {
    g_autoptr(json_t) header = parse_line(&text, separator);
    json_t *table = json_array();
    json_array_append_new(kept, table);
    while (*text) {
        g_autoptr(json_t) cells = parse_line(&text, separator);
        json_t *row = json_object();
        cr_assert_eq(json_array_size(cells), json_array_size(header));
        for (size_t i = 0; i < json_array_size(cells); i++)
            json_object_set(row, json_string_value(json_array_get(header, i)),
                            json_array_get(cells, i));
        json_array_append_new(table, row);
    }
    return table;
}

const json_t *read_csv(const char *path) {
    return parse_table(read_text(path), ',');
}

const char *cell(const json_t *row, const char *column) {
    cr_assert(json_object_get(row, column), "there is no column %s", column);
    return member_text(row, column);
}

double cell_number(const json_t *row, const char *column) {
    return *cell(row, column) ? g_ascii_strtod(cell(row, column), NULL) : NAN;
}

const json_t *find_record(const json_t *table, const char *column, const char *value) {
    FOR_RECORDS(row, table)
        if (same(cell(row, column), value))
            return row;
    cr_assert_fail("no row has %s = %s", column, value);
    return NULL;
}

size_t count_records(const json_t *table, const char *column, const char *value) {
    size_t count = 0;
    FOR_RECORDS(row, table)
        count += same(cell(row, column), value);
    return count;
}

const json_t *journal_records(const char *folder, const char *type) {
    g_autoptr(GPtrArray) logs = list_folder(format("%s/journal", folder), "log-*");
    json_t *records = json_array();
    json_array_append_new(kept, records);
    FOR_EACH(const char, path, logs) {
        g_auto(GStrv) lines = g_strsplit(read_text(path), "\n", -1);
        for (char **line = lines; *line; line++) {
            g_autoptr(json_t) record = json_loads(*line, 0, NULL);
            if (same(member_text(record, "type"), type))
                json_array_append(records, record);
        }
    }
    return records;
}

void need_gpu(void) {
    const char *problem;
    if (!json_array_size(devices_of(GPU, &problem)))
        cr_skip_test("no GPU: %s", problem);
}

void need_opencl(void) {
    const char *problem;
    if (!json_array_size(devices_of(&device_kinds[2], &problem)))
        cr_skip_test("no OpenCL device: %s", problem);
}

void need_python(const char *packages) {
    if (sh("python3 -c 'import %s'", packages).status != 0)
        cr_skip_test("the python3 on PATH lacks %s", packages);
#ifdef __SANITIZE_ADDRESS__
    /* It loads a worker that was built for ASan. */
    expect_sh(
        0, "mkdir bin; printf '#!/bin/sh\\nexport ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0\\n"
           "LD_PRELOAD=\"%%s %%s $LD_PRELOAD\" exec %%s \"$@\"' $(cc -print-file-name=libasan.so) "
           "$(cc -print-file-name=libstdc++.so) "
           "$(python3 -c 'import sys; print(sys.executable)') > bin/python3; chmod +x bin/python3");
    g_autofree char *here = g_get_current_dir();
    g_setenv("PATH", format("%s/bin:%s", here, g_getenv("PATH")), true);
#endif
}

void need_program(const char *name) {
    g_autofree char *path = g_find_program_in_path(name);
    if (path)
        return;
    cr_skip_test("%s is not installed", name);
}

const char *need_shared(const char *relative) {
    const char *path = checkout(format("../shared/%s", relative));
    if (!exists(path))
        cr_skip_test("its public files are not in ../shared");
    return path;
}

const char *with_gpus(const char *models, int together) {
    g_autofree char *built = installed_path("%s", "");
    expect_sh(0,
              "rm -rf tree; mkdir -p tree/bin tree/lib/ksweep/spmv; b='%s'; cp $b/bin/ksweep "
              "tree/bin; ln -s "
              "$b/share $b/include tree; cp -r $b/lib/ksweep/spmv/cpu tree/lib/ksweep/spmv/gpu;"
              "ln -s gpu tree/lib/ksweep/spmv/cpu; cp $b/standin/cuda.so tree/lib/ksweep;"
              "cp $b/lib/ksweep/support.so $b/lib/ksweep/watch.so tree/lib/ksweep; cp -r "
              "$b/lib/ksweep/program tree/lib/ksweep;"
              "cp $b/lib/ksweep/spmv/workload.so tree/lib/ksweep/spmv;"
              "ln -s $b/lib/*.so.* tree/lib", /* a bundle has its libraries there */
              built);
    return format("STANDIN_GPUS=%s STANDIN_TOGETHER=%d tree/bin/ksweep run c.cfg --out out", models,
                  together);
}
