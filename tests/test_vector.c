#include "base/random.h"
#include "support.h"
#include "workloads/vector/chain.h"

#include <math.h>

SUITE(vector);

static void expect_right(const json_t *rows, size_t least) {
    cr_expect_geq(count_records(rows, "status", "ok"), least);
    FOR_RECORDS(row, rows)
        cr_expect(same(cell(row, "status"), "ok") ||
                      strstr(cell(row, "reason"), "no input was found") ||
                      strstr(cell(row, "reason"), "no product of strided") ||
                      strstr(cell(row, "reason"), "libopenblas"),
                  "%s: %s", cell(row, "input"), cell(row, "reason"));
}

/* The sanitizers see none of the generated code, so for them one kernel in one precision is enough.
 */
static void expect_shipped_config(const char *device, const char *precision) {
#ifdef __SANITIZE_ADDRESS__
    const char *fewer = "s/^sizes/exclude = { kernels = \"unfused\"; }; &/";
    if (same(precision, "f32"))
        cr_skip_test("under the sanitizers, f64 stands for it");
#else
    const char *fewer = "";
#endif
    expect_sh(0,
              "sed 's/\"all\"/\"%s\"/; s/\"f32\", \"f64\"/\"%s\"/; %s; s/samples = 3;/%s/' '%s' > "
              "c.cfg && ksweep run c.cfg",
              device, precision, fewer, quick_measure(), checkout("configs/vector-all.cfg"));
    const json_t *rows = read_csv("results/c/results.csv");
    expect_right(rows, *fewer ? 58 : 116);
    cr_expect_eq(count_records(rows, "precision", precision), json_array_size(rows));
}

static void append_random(GString *text, Random *random, int depth) {
    static const char *const leaves[] = {"x", "y", "w", "x", "y", "a", "b", "2", "0.1"};
    const Operator *op =
        &operators[random_below(random, 2) ? OP_NEGATE + random_below(random, 5)
                                           : OP_NEGATE + random_below(random, OPS - OP_NEGATE)];
    if (!depth || !random_below(random, 8)) {
        g_string_append(text, leaves[random_below(random, G_N_ELEMENTS(leaves))]);
        return;
    }
    g_string_append_printf(text, "%s(", op->level ? "" : op->name);
    for (int i = 0; i < op->operands; i++) {
        g_string_append(text, !i ? "" : op->level ? op->name : ", ");
        append_random(text, random, depth - 1);
    }
    g_string_append_c(text, ')');
}

/* RANDOM_EXPRESSIONS asks for more of them. */
static void expect_random_expressions(const char *device, uint64_t seed) {
    static const char *const starts[] = {"z = (",     "y = (",    "z = (",      "r = sum(",
                                         "r = norm(", "r = min(", "r = argmax("};
    const int count = g_getenv("RANDOM_EXPRESSIONS")
                          ? (int)g_ascii_strtoll(g_getenv("RANDOM_EXPRESSIONS"), NULL, 10)
                          : 14;
    g_autoptr(GString) sweeps = g_string_new(NULL);
    Random random = {seed, 0};
    for (int i = 0; i < count; i++) {
        uint64_t size = 1 + random_below(&random, i % 3 ? 40000 : 300);
        g_autoptr(GString) text = g_string_new(starts[i % G_N_ELEMENTS(starts)]);
        append_random(text, &random, 4);
        g_autoptr(GString) offsets = g_string_new(format("%c=3", *text->str));
        for (const char *name = "xy"; *name; name++)
            if (*name != *text->str &&
                g_regex_match_simple(format("\\b%c\\b", *name), text->str, 0, 0))
                g_string_append_printf(offsets, " %c=%d", *name, i % (*name == 'x' ? 4 : 3));
        g_string_append_printf(sweeps,
                               "{ sizes = %lu; offsets = \"%s\"; strides = \"%s\"; precisions = "
                               "\"f%d\"; kernels = \"%sfused\"; expressions = \"%s)\"; },\n",
                               size, offsets->str,
                               i % 2 && g_regex_match_simple("\\bw\\b", text->str, 0, 0) ? "w=2"
                                                                                         : "1",
                               i / 2 % 2 ? 32 : 64, i % 5 ? "" : "*", text->str);
    }
    expect_right(sweep(0, "vector",
                       format("devices = \"%s\"; device_scalars = \"b\"; sweeps = (%s);", device,
                              sweeps->str)),
                 count * 2 / 3);
}

#define ON_DEVICE(device, need, seed)                                                             \
    Test(vector, device##_every_operator_f32) {                                                   \
        need;                                                                                     \
        expect_shipped_config(#device, "f32");                                                    \
    }                                                                                             \
    Test(vector, device##_every_operator_f64) {                                                   \
        need;                                                                                     \
        expect_shipped_config(#device, "f64");                                                    \
    }                                                                                             \
    Test(vector, device##_random_expressions) {                                                   \
        need;                                                                                     \
        expect_random_expressions(#device, seed);                                                 \
    }                                                                                             \
    Test(vector, device##_tunings) {                                                              \
        need;                                                                                     \
        expect_right(sweep(0, "vector",                                                           \
                           "devices = \"" #device                                                 \
                           "\"; expressions = [\"z = a*x + y\", \"i = argmin(x)\"]; sizes = [1, " \
                           "300001]; offsets = 1;"                                                \
                           "kernels = { name = \"fused\"; tune = { WIDTH = [1, 8]; BLOCK = [32, " \
                           "128]; WORK = [1, 4]; }; }; zip = [\"WIDTH\", \"BLOCK\", \"WORK\"];"), \
                     8);                                                                          \
    }

ON_DEVICE(cpu, (void)0, 1)
ON_DEVICE(opencl, need_opencl(), 2)
ON_DEVICE(gpu, need_gpu(), 3)

Test(vector, cpu_streams_large_vectors) {
    expect_right(sweep(0, "vector",
                       "expressions = [\"triad\", \"scal\"]; sizes = 20000003; offsets = { x = 1; "
                       "z = 3; }; kernels = \"fused\";"),
                 2);
}

/* A piece of the stream is a cache line, or WIDTH, or the whole of a smaller block. */
Test(vector, cpu_streams_in_pieces_of_any_width) {
    expect_right(sweep(0, "vector",
                       "expressions = \"copy\"; sizes = 10000003; offsets = { y = 3; };"
                       "kernels = { name = \"fused\"; tune = { WIDTH = [4, 32, 64]; "
                       "BLOCK = [64, 64, 16]; }; }; zip = [\"WIDTH\", \"BLOCK\"];"),
                 3);
}

Test(vector, faults_are_wrong) {
    g_autoptr(GString) kernels = g_string_new(NULL);
    for (const char *const *fault =
             (const char *const[]){"NONE", "LAST_LOST", "BETWEEN", "SLOPPY", NULL};
         *fault; fault++)
        g_string_append_printf(kernels,
                               "{ name = \"%s\"; source = \"%s\"; flags = \"-DFAULT=%s\"; },",
                               *fault, checkout("tests/kernels/faulty-vector.c"), *fault);
    const json_t *rows =
        sweep(1, "vector",
              format("expressions = [\"x = 100*x\", \"z = x <= y\", \"r = sum(x)\", \"i = "
                     "argmax(x)\"]; sizes = 3000017; strides = 2;"
                     "precisions = \"f32\"; measure = { samples = 3; }; kernels = (%s);",
                     kernels->str));
    cr_assert_eq(json_array_size(rows), 16);
    FOR_RECORDS(row, rows)
        cr_expect_str_eq(cell(row, "status"), same(cell(row, "kernel"), "NONE") ? "ok" : "wrong",
                         "%s on %s: %s", cell(row, "kernel"), cell(row, "input"),
                         cell(row, "reason"));
    expect_has(cell(json_array_get(rows, 2), "reason"), "outside the slice");
    cr_expect_eq(cell_number(json_array_get(rows, 0), "calls"), 1);
}

/* No whole numbers make these sums exact, and their bounds allow thousands of elements. */
Test(vector, a_long_sum_cannot_lose_an_end) {
    write_text("ends.c", "#include <ksweep/vector.h>\n#include <math.h>\n"
                         "void ksweep_run(ksweep_context *context, const ksweep_vector *p) {\n"
                         "  double sum = 0; const int norm = *p->out.name == 'n';\n"
                         "  for (long i = LOST == 1; i < p->n - (LOST == 2); i++) {\n"
                         "    double x = p->vectors->data[i]; sum += norm ? x * x : exp(x); }\n"
                         "  *p->out.data = norm ? sqrt(sum) : sum; }\n");
    const json_t *rows = sweep(1, "vector",
                               "expressions = [\"n = norm(x)\", \"r = sum(exp(x))\"]; sizes = "
                               "4000255; precisions = \"f32\";"
                               "kernels = { source = \"ends.c\"; tune = { LOST = [0, 1, 2]; }; };");
    cr_assert_eq(json_array_size(rows), 6);
    FOR_RECORDS(row, rows)
        cr_expect_str_eq(cell(row, "status"), cell_number(row, "LOST") == 0 ? "ok" : "wrong");
}

Test(vector, a_name_that_no_expression_has_is_an_error) {
    const char *const settings[] = {"strides = { X = 2; };", "offsets = \"q=1\";",
                                    "scalars = { A = 2; };", "device_scalars = \"gama\";"};
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        write_sweep("vector", format("expressions = \"axpy\"; sizes = 9; %s", settings[i]));
        expect_has(expect_sh(2, "ksweep plan c.cfg").err, "unknown operand");
    }
}

Test(vector, results_follow_the_usual_precedence_and_the_scalars_values) {
    sweep(0, "vector",
          "expressions = \"c = -gamma*2 - 12/a/2 - -1 + (1 + 1 < 3)*10 + min(1.5f, 4e0) + 0*b;\"; "
          "scalars = { a = 3; gamma = 0.25; };"
          "vectors = [\"b\", \"c\"]; sizes = 1; kernels = \"fused\"; save_output = true;");
    cr_expect_str_eq(expect_sh(0, "cat results/c/outputs/*").out, "10\n");
}

Test(vector, errors_point_at_their_column) {
    g_autofree char *deep = g_strnfill(40, '(');
    g_autofree char *wide = g_strnfill(2001, 'x');
    const char *const cases[][2] = {
        {"z = a*x +", "c.cfg:2: column 10: expected a number"},
        {"z = 2x", "column 6: expected the end, or an operator; is a * missing?"},
        {"z = x^2", "pow(x, y)"},
        {"z = (x + y", "column 11: expected )"},
        {"z = sine(x)", "column 5: unknown function \"sine\"; did you mean \"sin"},
        {"z = pow(x)", "two operands"},
        {"z = x + sum(y)", "column 9: the reduction sum must be"},
        {"r = sum(x) + 1", "must be the whole"},
        {"c = a + b", "c is a scalar"},
        {"x + y", "needs an output"},
        {"y += x", "write it out"},
        {"z = x \xe2\x88\x92 y", "not ASCII"},
        {"z = x; system(1)", "column 8"},
        {"z = 1e999", "too large"},
        {format("z = %sx", deep), "32 deep"},
        {wide, "2000 characters"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        write_sweep("vector", format("sizes = 1; expressions = \"%s\";", cases[i][0]));
        expect_has(expect_sh(2, "ksweep plan c.cfg").err, cases[i][1]);
    }
}

Test(vector, libraries_get_their_shortest_chain) {
    static const char letters[] = "csabgpdnuSxm"; /* by CallKind */
    const struct {
        const char *text;
        unsigned has;
        const char *calls;
    } cases[] = {{"axpy", CBLAS_HAS, "a"},
                 {"z = a*x + b*y", CUBLAS_HAS, "g"},
                 {"z = a*x + b*y", CBLAS_HAS, "csa"},
                 {"z = a*x + y", CBLAS_HAS, "ca"},
                 {"y = x*a - 2*y", 1 << CALL_AXPBY, "b"},
                 {"z = x - y + w", CUBLAS_HAS, "ga"},
                 {"z = x*y", CUBLAS_HAS, "p"},
                 {"z = x*y", CBLAS_HAS, ""},
                 {"r = sum(x*y)", CBLAS_HAS, "d"},
                 {"r = sum(x)", CBLAS_HAS, ""},
                 {"r = norm(x)", 0, "n"},
                 {"z = x + 1", CUBLAS_HAS, ""},
                 {"fill", CUBLAS_HAS, ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Expression expression;
        char calls[20] = "";
        cr_assert(expression_parse(cases[i].text, NULL, &expression, NULL));
        Chain chain = chain_for(&expression, cases[i].has);
        for (int c = 0; c < chain.count; c++)
            calls[c] = letters[chain.calls[c].kind];
        cr_expect_str_eq(calls, cases[i].calls, "%s gives %s", cases[i].text, calls);
    }
}

Test(vector, a_prepared_sweep_needs_no_compiler) {
    write_sweep("vector", "expressions = \"z = a*x + y\"; sizes = 100; kernels = \"*fused\";");
    expect_sh(0, "ksweep prepare c.cfg && k=$(command -v ksweep) && PATH=/nowhere $k run c.cfg");
}

Test(vector, opencl_without_f64_is_skipped) {
    need_opencl();
    write_text("hide.c",
               "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <stddef.h>\n"
               "int clGetDeviceInfo(void *device, unsigned what, size_t bytes, void *to, size_t "
               "*length) {\n"
               "    int (*real)(void *, unsigned, size_t, void *, size_t *) = "
               "dlsym(dlopen(\"libOpenCL.so.1\", RTLD_NOW), \"clGetDeviceInfo\");\n"
               "    return what == 0x1032 ? 0 : real(device, what, bytes, to, length);\n}\n");
    write_sweep("vector", "devices = \"opencl:0\"; expressions = \"axpy\"; sizes = 100; precisions "
                          "= [\"f32\", \"f64\"];");
    expect_sh(
        0,
        "cc -shared -fPIC hide.c -o hide.so && ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "
        "LD_PRELOAD=$PWD/hide.so ksweep run c.cfg");
    FOR_RECORDS(row, read_csv("results/c/results.csv")) {
        const char *reason = cell(row, "reason");
        const bool lacks_clblast = strstr(reason, "its library is missing: libclblast");
        const bool is_f64 = same(cell(row, "precision"), "f64");
        if (!lacks_clblast)
            cr_expect_str_eq(reason, is_f64 ? "this device has no f64" : "");
    }
}
