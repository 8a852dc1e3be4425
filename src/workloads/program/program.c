#include "workloads/program/program.h"

#include "base/text.h"
#include "base/tools.h"
#include "workloads/program/suite.h"

#include <math.h>

static const BuiltIn kernels[] = {
    {"cc", "cpu", NULL, true, "the C compiler alone", NULL},
    {"ppcg-openmp", "cpu", NULL, false, "PPCG's OpenMP, then the C compiler", TUNABLE("TILE")},
    {"ppcg-cuda", "gpu", NULL, false, "PPCG's CUDA, then nvcc",
     TUNABLE("TILE", "BLOCK", "BLOCK2", "BLOCK3", "SHARED", "PRIVATE")},
    {0},
};

static const char *lacks(const BuiltIn *kernel) {
    g_autofree char *ppcg = tool_find(".", "ppcg");
    g_autofree char *nvcc = tool_find(".", "nvcc");
    return !kernel->vendor && !ppcg                   ? "no ppcg on PATH"
           : same(kernel->device, GPU->name) && !nvcc ? "no nvcc on PATH"
                                                      : NULL;
}

static char *parse_dataset(const char *text, GError **error) {
    char *name = g_ascii_strup(text, -1);
    if (g_str_has_suffix(name, "_DATASET"))
        *strrchr(name, '_') = '\0';
    return name;
}

/* Any other name would silently give the program's default size. */
static bool define_dataset(const GPtrArray *inputs, const char *dataset, GError **error) {
    FOR_EACH(const Input, input, inputs) {
        json_t *defined = json_object_get(input->details, "datasets"), *value;
        if (json_object_get(defined, dataset))
            continue;
        g_autoptr(GPtrArray) known = g_ptr_array_new();
        const char *name;
        json_object_foreach(defined, name, value)
            g_ptr_array_add(known, (char *)name);
        g_autofree char *all = text_join(known, ", ");
        return fail(error, "%s defines no dataset %s; it has %s", input->id, dataset,
                    known->len ? all : "none");
    }
    return true;
}

static char *parse_flags(const char *text, GError **error) {
    g_auto(GStrv) words = NULL;
    g_autofree char *flags = g_strstrip(g_strdup(text));
    if (g_regex_match_simple("-D\\s*(\\w+_DATASET|DATA_TYPE\\w*)\\b", flags, G_REGEX_RAW, 0)) {
        error_set(error, ERROR_USAGE,
                  "choose the dataset and type with `datasets` and `precisions`, so that the rows "
                  "say which ran");
        return NULL;
    }
    return g_shell_parse_argv(flags, NULL, &words, error) ? g_steal_pointer(&flags) : NULL;
}

static const Axis axes[] = {
    {"datasets", "dataset", "sizes that the suite defines, such as MINI or LARGE", "SMALL",
     parse_dataset, NULL, define_dataset},
    {"compiler_flags", "compiler_flags", "each a line of flags for the C compiler", "-O3",
     parse_flags},
    {0},
};

static bool is_path(const json_t *value, GError **error) {
    return json_string_length(value) || fail(error, "this needs one name or path, in quotes");
}

static bool is_tolerance(const json_t *value, GError **error) {
    double number;
    return (json_is_string(value) && parse_number(json_string_value(value), &number, NULL) &&
            number >= 0 && isfinite(number)) ||
           fail(error, "a tolerance is one number, 0 or more");
}

static bool are_architectures(const json_t *value, GError **error) {
    for (size_t i = 0; !i || i < json_array_size(value); i++)
        if (!text_at(value, i) || !g_regex_match_simple("\\Asm_\\d+\\z", text_at(value, i), 0, 0))
            return fail(error, "architectures lists names such as [\"sm_80\", \"sm_90\"]");
    return true;
}

static const Option options[] = {
    {"suite", "a folder in PolyBench/C's layout; default: ksweep's own", .check = is_path,
     .incidental = true},
    {"relative_tolerance", "default: 1e-10 in f64, 1e-5 in f32", .check = is_tolerance},
    {"absolute_tolerance", "default: the relative one of the array's typical value",
     .check = is_tolerance},
    {"keep", "whose scratch files stay: \"failed\", \"passed\", \"all\", \"none\"",
     (const char *const[]){"failed", "passed", "all", "none", NULL}, .incidental = true},
    {"architectures", "GPUs to compile for ahead, such as \"sm_90\"; default: all",
     .check = are_architectures, .incidental = true},
    {"cc", "the C compiler, by name or path", .check = is_path, .incidental = true},
    {"nvcc", "the CUDA compiler", .check = is_path, .incidental = true},
    {"ppcg", "PPCG", .check = is_path, .incidental = true},
    {0},
};

/* Nothing is known of a program but what its dataset's name suggests. */
static Cost estimate(Input *input, const char *const *values, const Precision *precision) {
    const char *dataset = values[AXIS_DATASET];
    double seconds = same(dataset, "MINI") || same(dataset, "SMALL") || same(dataset, "MEDIUM")
                         ? 0.01
                     : same(dataset, "EXTRALARGE") ? 30
                                                   : 3;
    return (Cost){.flops = seconds * CPU->typical_peak,
                  .host_memory = 1e7 + 5e7 * seconds,
                  .load_seconds = 1 + seconds};
}

static const char *const facts[][2] = {{"values", "Values checked"}, {0}};

const Workload program_workload = {
    .name = "program",
    .summary = "a suite of whole C programs, built in several ways",
    .input_key = "programs",
    .input_help = "names or patterns, from the suite's benchmark list",
    .input_fallback = "*",
    .input_column = "program",
    .precisions = " f32 f64 ",
    .axes = axes,
    .options = options,
    .kernels = kernels,
    .lacks = lacks,
    .facts = facts,
    .rate = "time_s",
    .find_inputs = suite_find_programs,
    .estimate = estimate,
    .whole_programs = true,
};
