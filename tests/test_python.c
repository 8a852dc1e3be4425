/* Kernels and workloads in Python. */
#include "support.h"

SUITE(python);

static void start(void) {
    need_python("numpy");
    expect_sh(0, "ksweep init python .");
}

/* Of k.py, with this text, on the workload that `init` writes. */
static const json_t *row_of(int status, const char *code) {
    write_text("k.py",
               format("import numpy as np, ksweep\nfrom workload import reference\n%s\n", code));
    return json_array_get(
        sweep(status, "workload.py",
              "cols = 8; rows = 8; threads = 1; kernels = ({ source = \"k.py\"; });"),
        0);
}

Test(python, the_start_runs_with_numpy_alone) {
    start();
    expect_sh(0, "test $(wc -l < workload.py) -le 25; sed -i 's/budget = 0.5/samples = 3/' "
                 "sweep.cfg; ksweep run sweep.cfg");
    const json_t *rows = read_csv("results/sweep/results.csv");
    cr_expect(count_records(rows, "status", "ok") == 18 &&
              count_records(rows, "baseline", "reference") == 18);
    cr_expect_eq(count_records(rows, "ROWS", "64"), 6);
    expect_sh(0, "! ldd \"$(command -v ksweep)\" | grep -i python && test -z \"$(find . -name "
                 "__pycache__)\"");
}

Test(python, c_solves_a_python_workload_and_the_reverse) {
    start();
    expect_sh(0, "ksweep init workload c && sed /softmax.h/d c/kernel.c > kernel.c");
    const char *both = "cols = 33; precisions = [\"f32\", \"f64\"]; kernels = ({ source = "
                       "\"kernel.c\"; }, { source = \"kernel.py\"; });";
    cr_expect_eq(count_records(sweep(0, "workload.py", both), "status", "ok"), 4);
    cr_expect_eq(count_records(sweep(0, "c/workload.c",
                                     format("%s name = \"c\";",
                                            "cols = 33; kernels = ({ source = \"kernel.py\"; });")),
                               "status", "ok"),
                 1);
}

Test(python, kernels_for_the_built_in_workloads) {
    need_python("numpy");
    const char *const kernels[][3] = {
        {"spmv", "matrices = \"gen:fem\"; sizes = 300; precisions = [\"f32\", \"c64\"];",
         "def prepare(row_start, rows):\n    return np.repeat(np.arange(rows), "
         "np.diff(row_start))\n"
         "def run(state, columns, values, x, y):\n    y[:] = 0\n    np.add.at(y, state, values * "
         "x[columns])"},
        {"gemm", "sizes = \"5x70x33\"; precisions = [\"f32\", \"f64\"];",
         "def run(A, B):\n    return A @ B"},
        {"sort", "sizes = 1000; precisions = [\"f32\", \"u64\"];",
         "def run(in_):\n    return np.sort(in_)"},
        {"vector", "expressions = \"z = a*x + y\"; sizes = 100; strides = [1, 3];",
         "def run(a, x, y):\n    return a * x + y"}};
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
        write_text("k.py", format("import numpy as np\n%s\n", kernels[i][2]));
        const json_t *rows =
            sweep(0, kernels[i][0],
                  format("%s threads = 1; kernels = ({ source = \"k.py\"; });", kernels[i][1]));
        cr_expect_eq(count_records(rows, "status", "ok"), 2, "%s", kernels[i][0]);
    }
}

Test(python, an_exception_is_the_reason) {
    start();
    const char *const cases[][2] = {
        {"def run(x):\n    return 1 // 0", "k.py:4: ZeroDivisionError: integer division"},
        {"import absent", "k.py:3: ModuleNotFoundError"},
        {"def run(x:", "k.py:3: error: SyntaxError"},
        {"def run(z): pass", "takes `z`, which is none of"},
        {"def go(x): pass", "no function `run`"},
        {"def run(x): pass", "must take or return y"},
        {"def run(x): return x[0]", "the shape (8,) for y"},
        {"def run(x): raise SystemExit(0)", "SystemExit"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        expect_has(cell(row_of(1, cases[i][0]), "reason"), cases[i][1]);
    expect_has(expect_sh(1, "ksweep check c.cfg --json | tr -d ' \\n'; exit 1").out, "\"line\":3");
    cr_expect_str_eq(cell(row_of(1, "def run(x): ksweep.skip('not today')"), "status"), "skipped");
    expect_sh(0, "sed -i 's/return e . e.sum/return e.absent/' workload.py");
    expect_has(cell(row_of(1, "def run(x): return x"), "reason"),
               "the workload is at fault: workload.py:20: AttributeError");
}

Test(python, a_returned_array_must_be_that_calls_work) {
    start();
    const char *const wrong[] = {
        "kept = {}\ndef run(x): return kept.setdefault(x.ctypes.data, reference(x))",
        "def run(x): return x", "def run(x): return lambda: reference(x)",
        "def run(x): return reference(x.astype('f4'))",
        "def run(x):\n    x[:] = reference(x)\n    return x"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        cr_expect_str_neq(cell(row_of(1, wrong[i]), "status"), "ok");
    const char *lazy = "import time\nclass Lazy:\n    def __init__(self, x): self.x = x\n"
                       "    def __array__(self, *_, **__):\n        time.sleep(0.002)\n        "
                       "return reference(self.x)\ndef run(x): return Lazy(x)";
    cr_expect_geq(cell_number(row_of(0, lazy), "time_s"), 0.002);
    const json_t *row =
        row_of(0, "def run(x):\n    ksweep.note('hello')\n    ksweep.metric('waves', 3)\n    "
                  "return np.asfortranarray(reference(x))");
    cr_expect(same(cell(row, "note"), "hello") && cell_number(row, "waves") == 3 &&
              !strstr(cell(row, "flags"), "finish"));
    expect_has(
        cell(row_of(0, "def run(x, y): y[:] = -reference(x)\ndef finish(y): y *= -1"), "flags"),
        "untimed-finish");
}

Test(python, what_a_kernel_reads_is_noticed) {
    start();
    write_text("lib/near.py", "def word():\n    import far\n    return far.WORD\n");
    write_text("lib/far.py", "WORD = 'a'\n");
    write_text("data.txt", "a");
    write_text("site-packages/pkg/__init__.py", "WORD = 'a'\n");
    write_text("site-packages/pkg-1.dist-info/METADATA", "Name: pkg\nVersion: 1\n");
    write_text("site-packages/pkg-1.dist-info/RECORD", "pkg/__init__.py,,\n");
    g_autofree char *here = g_get_current_dir();
    g_setenv("PYTHONPATH", format("%s/site-packages", here), true);
    const char *code =
        "import sys, pathlib, pkg\nHERE = pathlib.Path(__file__).parent\nsys.path.insert(0, "
        "str(HERE / 'lib'))\nimport near\n"
        "def run(x):\n    ksweep.note(near.word() + (HERE / 'data.txt').read_text() + pkg.WORD)\n  "
        "  return reference(x)";
    const char *const edits[][2] = {{"true", "aaa"},
                                    {"sed -i s/a/b/ lib/far.py", "baa"},
                                    {"printf b > data.txt", "bba"},
                                    {"cd site-packages; sed -i s/a/b/ pkg/*.py; mv pkg-1.dist-info "
                                     "pkg-2.dist-info; sed -i s/1/2/ */METADATA",
                                     "bbb"},
                                    {"touch k.py lib/* other.py; mkdir site-packages/more", "bbb"}};
    for (size_t i = 0; i < G_N_ELEMENTS(edits); i++) {
        expect_sh(0, "%s", edits[i][0]);
        cr_expect_str_eq(cell(row_of(0, code), "note"), edits[i][1]);
    }
    cr_expect_eq(json_array_size(journal_records("results/c", "group")), 4);
}

Test(python, two_kernels_each_have_their_own_modules) {
    start();
    for (const char *folder = "ab"; *folder; folder++) {
        write_text(format("%c/helper.py", *folder), format("WORD = '%c'\n", *folder));
        write_text(format("%c/k.py", *folder),
                   format("%s\nslow = run\ndef run(x, y):\n    import helper, ksweep\n    "
                          "ksweep.note(helper.WORD)\n    slow(x, y)\n",
                          read_text("kernel.py")));
    }
    FOR_RECORDS(row, sweep(0, "workload.py",
                           "cols = 8; kernels = ({ name = \"a\"; source = \"a/k.py\"; }, { name = "
                           "\"b\"; source = \"b/k.py\"; });"))
        cr_expect_str_eq(cell(row, "note"), cell(row, "kernel"));
}

Test(python, all_that_a_workload_can_declare) {
    need_python("numpy");
    write_text("w.py", "import numpy as np, ksweep\n"
                       "def describe(n=50, scale=0.5, mode='sum', twice=False):\n"
                       "    return {'at': ksweep.fixed(n, dtype='int32', high=7, fill=lambda a: "
                       "a.sort()), 'x': ksweep.input((n,), low=1, high=2),\n"
                       "            'total': ksweep.updated(7), 'count': "
                       "ksweep.output(dtype='int64'), 'bins': 7}\n"
                       "def reference(at, x, total, scale, mode, twice, bins):\n"
                       "    assert mode == 'sum' and twice and (np.diff(at) >= 0).all()\n"
                       "    return total + scale * np.bincount(at, x, bins), len(x)\n");
    write_text("k.c",
               "void ksweep_run(ksweep_context *c, const ksweep_problem *p) {\n"
               "    for (int i = 0; i < p->n; i++) p->total[p->at[i]] += p->scale * p->x[i];\n"
               "    *p->count = p->mode[0] == 's' && p->twice && p->bins == 7 ? p->n : 0;\n}\n");
    const json_t *rows =
        sweep(0, "w.py",
              "twice = true; scale = [0.25, 3]; kernels = (\"reference\", { source = \"k.c\"; });");
    cr_expect_eq(count_records(rows, "status", "ok"), 4);
}

Test(python, half_precision_has_its_own_tolerance_and_may_be_blind) {
    start();
    write_text("k.py", "from workload import reference\ndef run(x): return "
                       "reference(x.astype('f4')).astype(x.dtype)\n");
    const char *settings =
        "cols = 500; rows = 4; precisions = \"f16\"; kernels = ({ source = \"k.py\"; });";
    cr_expect(
        !strstr(cell(json_array_get(sweep(0, "workload.py", settings), 0), "flags"), "blind"));
    expect_sh(0, "sed -i 's|return e /|return 1e-30 * e /|' workload.py");
    expect_has(cell(json_array_get(sweep(0, "workload.py", settings), 0), "flags"), "blind");
}

Test(python, imports_say_which_devices_a_kernel_is_for) {
    const char *const cases[][3] = {{"import numpy # cuda", "", "cpu"},
                                    {"import os, torch", "", "cpu gpu"},
                                    {"from triton import jit", "", "gpu"},
                                    {"import helper", "", "gpu"},
                                    {"import torch", "device = \"gpu\";", "gpu"}};
    write_text("helper.py", "import cupy as cp\n");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_text("k.py", cases[i][0]);
        write_sweep(
            "sort",
            format(
                "sizes = 8; devices = [\"cpu\", \"gpu\"]; kernels = ({ source = \"k.py\"; %s });",
                cases[i][1]));
        cr_expect_str_eq(
            expect_sh(0, "ksweep plan c.cfg --csv | tail -n +2 | cut -d, -f6 | xargs").out,
            format("%s\n", cases[i][2]));
    }
}

/* `functions` are those of tests/kernels/mistaken.py. */
static const json_t *products(int status, const char *settings, const char *const *functions) {
    write_text(
        "w.py",
        "import ksweep, torch\ndef describe(n=256):\n    return {'x': ksweep.input(n, n), 'w': "
        "ksweep.fixed(n, n), "
        "'y': ksweep.output(n, n), 'flops': 2 * n**3}\ndef reference(x, w):\n    return x @ w\n");
    const char *kernels = "\"reference\"";
    for (; *functions; functions++)
        kernels = format("%s, { name = \"%s\"; source = \"%s\"; function = \"%s\"; device = "
                         "[\"cpu\", \"gpu\"]; }",
                         kernels, *functions, checkout("tests/kernels/mistaken.py"), *functions);
    return sweep(status, "w.py", format("%s kernels = (%s);", settings, kernels));
}

static void expect_statuses(const json_t *rows, const char *expected) {
    const char *all = "", *reasons = "";
    FOR_RECORDS(row, rows) {
        all = format("%s%s%s", all, *all ? " " : "", cell(row, "status"));
        reasons = format("%s\n%s: %s", reasons, cell(row, "kernel"), cell(row, "reason"));
    }
    cr_expect_str_eq(all, expected, "%s%s", all, reasons);
}

#define MISTAKES \
    "cached_tensor", "returned_input", "lazy_result", "in_half", "lazy_view", "honest", "in_place"

Test(python, torch_mistakes_on_the_cpu) {
    need_python("torch");
    expect_statuses(
        products(1, "precisions = \"f32\"; threads = 1;", (const char *const[]){MISTAKES, NULL}),
        "ok wrong wrong failed wrong ok ok ok");
    expect_statuses(
        products(0, "precisions = \"bf16\"; n = 32;", (const char *const[]){"in_place", NULL}),
        "ok ok");
}

Test(python, torch_mistakes_on_the_gpu) {
    need_gpu();
    need_python("torch");
    const json_t *rows =
        products(1, "devices = \"gpu:0\"; precisions = \"f32\";",
                 (const char *const[]){"with_tf32", "side_stream", MISTAKES, NULL});
    expect_statuses(rows, "ok wrong failed wrong wrong failed wrong ok ok ok");
    cr_expect_str_eq(cell(find_record(rows, "kernel", "honest"), "timing"),
                     g_getenv("WITHOUT_GUARDS") ? "wall" : "graph");
    rows = products(0, "devices = \"gpu:0\"; precisions = [\"tf32\", \"f16\", \"bf16\"];",
                    (const char *const[]){"synchronises", NULL});
    cr_expect_eq(count_records(rows, "timing", "wall"), 6);
}

Test(python, gpu_libraries_share_a_process_with_cublas) {
    need_gpu();
    need_python("torch, cupy");
    write_text("t.py", "import torch\ndef run(A, B): return A @ B\n");
    write_text("c.py", "import cupy\ndef run(A, B, C, k): C[...] = sum(A[:, i, None] * B[None, i] "
                       "for i in range(k))\n");
    expect_statuses(sweep(0, "gemm",
                          "devices = \"gpu:0\"; sizes = \"64x48x5\"; kernels = (\"cublas\", { "
                          "source = \"t.py\"; }, { source = \"c.py\"; });"),
                    "ok ok ok");
}

Test(python, gpu_softmax_example) {
    need_gpu();
    need_python("torch, triton");
    expect_sh(0,
              "cp -r '%s'* . && sed -i 's/^cols.*/cols = 520; figures = (); measure = { %s };/; "
              "s/4096/64/' softmax.cfg && ksweep run softmax.cfg",
              checkout("configs/softmax"), quick_measure());
    cr_expect_eq(count_records(read_csv("results/softmax/results.csv"), "status", "ok"), 12);
}
