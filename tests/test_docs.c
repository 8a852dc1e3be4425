/* What the manual says to type. */
#include "base/files.h"
#include "base/text.h"
#include "support.h"
#include "workloads/workload.h"

TIMING_SUITE(docs);

static GPtrArray *pages(void) {
    GPtrArray *paths = list_folder(checkout("docs"), "*.md");
    g_ptr_array_add(paths, g_strdup(checkout("README.md")));
    g_ptr_array_add(paths, g_strdup(checkout("CHANGELOG.md")));
    return paths;
}

/* Each starts with the line that names its language. */
static GPtrArray *blocks_of(const char *page) {
    return text_matches("(?s)^```(\\w*\\n.*?)^```$", read_text(page));
}

/* Writes the page's first block that holds `text`, without the line of its language. */
static void write_block(const char *path, const char *page, const char *text) {
    g_autoptr(GPtrArray) blocks = blocks_of(checkout(page));
    FOR_EACH(const char, block, blocks)
        if (strstr(block, text)) {
            write_text(path, strchr(block, '\n') + 1);
            return;
        }
    cr_assert_fail("no block of %s has %s", page, text);
}

static void write_square_workload(void) {
    write_block("square.h", "docs/workloads.md", "KSWEEP_PROBLEM(");
    write_block("square.c", "docs/workloads.md", "KSWEEP_WORKLOAD(");
}

Test(docs, the_tutorial_works) {
    need_program("gnuplot");
    g_autoptr(GPtrArray) blocks = blocks_of(checkout("docs/tutorial.md"));
    g_autoptr(GString) script = g_string_new(NULL);
    FOR_EACH(const char, block, blocks)
        g_string_append(script, block + strlen("sh\n"));
    write_text("tutorial.sh", script->str);
    const char *printed = expect_sh(0, "sh -e tutorial.sh").out;
    cr_expect(strstr(printed, "It is wrong.") && strstr(printed, "| gen:road 20000 |"), "%s",
              printed);
    cr_expect(exists("results/first/plots/main.pdf") && exists("first.tar.gz"));
}

Test(docs, the_librarys_example_prints_what_it_says) {
    g_autoptr(GPtrArray) blocks = blocks_of(checkout("docs/library.md"));
#ifdef __SANITIZE_ADDRESS__
    const char *sanitizers = "-fsanitize=address,undefined";
#else
    const char *sanitizers = "";
#endif
    write_block("product.c", "docs/library.md", "int main(");
    const Ran ran = expect_sh(
        0,
        "tree=$(dirname \"$(command -v ksweep)\")/.. && "
        "cc product.c -I\"$tree/include\" -L\"$tree/lib\" -Wl,-rpath,\"$tree/lib\" -lksweep "
        "%s -o product && ./product",
        sanitizers);
    cr_expect(*ran.out && g_str_has_suffix(blocks->pdata[1], ran.out), "%s", ran.out);
}

Test(docs, the_workload_in_c_works) {
    write_square_workload();
    write_block("c.cfg", "docs/workloads.md", "\"square.c\"");
    write_text("kernel.c",
               "#include \"square.h\"\n"
               "void ksweep_run(ksweep_context *context, const ksweep_problem *p) {\n"
               "    for (int64_t i = 0; i < p->n; i++) p->y[i] = p->x[i] * p->x[i]; }\n");
    expect_has(expect_sh(0, "ksweep check c.cfg").out, "2 runs: 2 ok");
}

Test(docs, the_opencl_kernel_works) {
    need_opencl();
    write_square_workload();
    write_block("square.cl", "docs/kernels.md", "__kernel");
    const json_t *rows = sweep(
        0, "square.c",
        "devices = \"opencl\"; precisions = \"f32\"; kernels = ({ source = \"square.cl\"; });");
    cr_expect_geq(count_records(rows, "status", "ok"), 1);
}

Test(docs, the_cuda_kernel_compiles) {
    need_program("nvcc");
    write_block("mine.cu", "docs/kernels.md", "__global__");
    write_config(
        "c", "devices = \"gpu\"; kernels = { source = \"mine.cu\"; tune = { BLOCK = 128; }; };");
    expect_sh(0, "ksweep prepare c.cfg && ls cache/builds/*/*/kernel.so");
}

Test(docs, the_python_kernel_and_workload_work) {
    need_python("torch");
    write_block("mine.py", "docs/python.md", "def run(");
    const json_t *rows = sweep(0, "gemm", "sizes = 33; kernels = ({ source = \"mine.py\"; });");
    cr_expect_eq(count_records(rows, "status", "ok"), 1);
    write_block("softmax.py", "docs/python.md", "def describe(");
    rows = sweep(0, "softmax.py", "kernels = \"reference\";");
    cr_expect_eq(count_records(rows, "status", "ok"), 1);
}

static bool matches(const char *pattern, const char *text) {
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

/* Those that name no file, since the pages do not hold the files. On a workload's page, a config
 * need not name the workload. */
Test(docs, configs_can_be_planned) {
    g_autoptr(GPtrArray) paths = pages();
    int planned = 0;
    FOR_EACH(const char, page, paths) {
        g_autoptr(GPtrArray) blocks = blocks_of(page);
        g_autofree char *name = file_stem(page);
        FOR_EACH(const char, block, blocks) {
            const bool is_config = matches("\\A\\n(#.*\\n)*\\w+ *=", block);
            const bool is_whole = matches("\\bworkload *=", block);
            const bool is_view =
                matches("\\A\\n(figures|tables) *=", block) && !matches("BLOCK", block);
            if (!is_config ||
                matches("^[^#\\n]*(\\.(c|cu|py|mtx)\"|suitesparse|suite *=)", block) ||
                !(is_whole || is_view ||
                  (workload_find(name, NULL) && !matches("\\A\\nkernels", block))))
                continue;
            const char *start = is_view ? "workload = \"spmv\"; matrices = \"gen:fem\"; sizes = 9;"
                                        : format("workload = \"%s\";", name);
            write_text("c.cfg", format("%s%s", is_whole ? "" : start, block));
            const Ran ran = sh("ksweep plan c.cfg");
            cr_expect_eq(ran.status, 0, "%s: %s%s", page, block, ran.err);
            planned++;
        }
    }
    cr_expect_geq(planned, 3);
}

static bool has_heading(const char *page, const char *anchor) {
    g_autoptr(GPtrArray) headings = text_matches("^#+ (.*)", read_text(page));
    FOR_EACH(const char, heading, headings) {
        g_autoptr(GString) slug = g_string_new(NULL);
        for (const char *at = heading; *at; at++)
            if (g_ascii_isalnum(*at) || strchr(" -_", *at))
                g_string_append_c(slug, *at == ' ' ? '-' : g_ascii_tolower(*at));
        if (same(slug->str, anchor))
            return true;
    }
    return false;
}

Test(docs, links_lead_somewhere) {
    g_autoptr(GPtrArray) paths = pages();
    FOR_EACH(const char, page, paths) {
        g_autoptr(GPtrArray) links =
            text_matches("(?:\\]\\(|src=\")(?!https?:)([\\w./#-]+)[)\"]", read_text(page));
        g_autofree char *folder = g_path_get_dirname(page);
        FOR_EACH(const char, link, links) {
            g_auto(GStrv) parts = g_strsplit(link, "#", 2);
            const char *target = *parts[0] ? format("%s/%s", folder, parts[0]) : page;
            cr_expect(exists(target) && (!parts[1] || has_heading(target, parts[1])), "%s: %s",
                      page, link);
        }
    }
}
