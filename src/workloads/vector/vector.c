#include "workloads/vector/vector.h"

#include "base/files.h"
#include "base/text.h"
#include "workloads/vector/chain.h"
#include "workloads/vector/passes.h"
#include "workloads/vector/source.h"

#define MOST_ELEMENTS (INT64_C(1) << 40)

enum { AXIS_STRIDE = CORE_AXES, AXIS_OFFSET };
enum { LARGEST_STRIDE = 1 << 16, LARGEST_OFFSET = 1 << 30 };

#define GENERATED(device)                                         \
    {"fused",                                                     \
     device,                                                      \
     "generated",                                                 \
     false,                                                       \
     "one generated kernel",                                      \
     TUNABLE("WIDTH", "BLOCK", "WORK")},                          \
    {                                                             \
        "unfused", device, "generated", false,                    \
            "a pass for each operator, as array libraries do it", \
            TUNABLE("WIDTH", "BLOCK", "WORK")                     \
    }

static const BuiltIn kernels[] = {
    GENERATED("cpu"),
    {"blas", "cpu", "blas", true, "CBLAS level 1, from each of `libraries`", NULL, true},
    GENERATED("gpu"),
    {"cublas", "gpu", "cublas", true, "cuBLAS level 1, geam and dgmm", NULL},
    GENERATED("opencl"),
    {"clblast", "opencl", "clblast", true, "CLBlast level 1", NULL},
    {0},
};

/* One number for all operands, or "x=2 y=3" for some. */
static char *parse_slices(const char *text, int64_t least, int64_t most, GError **error) {
    if (!strchr(text, '='))
        return parse_whole(text, least, most, error);
    g_autoptr(GRegex) separator = g_regex_new("(?<![=\\s])[\\s,;]+(?![=\\s])", 0, 0, NULL);
    g_auto(GStrv) pairs = g_regex_split(separator, text, 0);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    for (char **pair = pairs; *pair; pair++) {
        g_auto(GStrv) sides = g_strsplit(*pair, "=", 2);
        if (!**pair)
            continue;
        if (!sides[1] || !*g_strstrip(sides[0]) || sides[0][name_length(sides[0])]) {
            error_set(error, ERROR_USAGE,
                      "write a number, or one for each operand, as in { x = 2; y = 3; }");
            return NULL;
        }
        g_autofree char *number = parse_whole(g_strstrip(sides[1]), least, most, error);
        if (!number)
            return NULL;
        g_ptr_array_add(words, g_strconcat(sides[0], "=", number, NULL));
    }
    g_ptr_array_sort(words, compare_texts);
    return text_join(words, " ");
}

int64_t slice_value(const char *value, const char *name, int64_t otherwise) {
    g_autofree char *spaced = g_strconcat(" ", value, NULL);
    g_autofree char *wanted = g_strconcat(" ", name, "=", NULL);
    const char *own = strstr(spaced, wanted);
    if (own)
        return g_ascii_strtoll(own + strlen(wanted), NULL, 10);
    const bool is_for_all = !strchr(value, '=');
    return is_for_all ? g_ascii_strtoll(value, NULL, 10) : otherwise;
}

static char *parse_strides(const char *text, GError **error) {
    return parse_slices(text, 1, LARGEST_STRIDE, error);
}

static char *parse_offsets(const char *text, GError **error) {
    return parse_slices(text, 0, LARGEST_OFFSET, error);
}

/* A misspelt name would be ignored, and its rows would still be labelled with it. */
static bool use_names(const GPtrArray *inputs, const char *value, GError **error) {
    g_autoptr(GPtrArray) used = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) names = text_matches("\\b([A-Za-z_]\\w*)", value);
    FOR_EACH(const Input, input, inputs) {
        const Shorthand *shorthand = find_named(shorthands, "", input->id, NULL);
        g_ptr_array_extend_and_steal(used, text_matches("\\b([A-Za-z_]\\w*+)(?!\\s*\\()",
                                                        shorthand ? shorthand->text : input->id));
    }
    FOR_EACH(const char, name, names)
        if (!g_ptr_array_find_with_equal_func(used, name, g_str_equal, NULL))
            return fail_unknown(error, "operand", name, used) ||
                   fail_within(error, "in this sweep's expressions: ");
    return true;
}

static const ksweep_parameter parameters[] = {
    {"size", NULL, "elements of each slice", .least = 1, .most = MOST_ELEMENTS, .key = "sizes"},
    {"stride", "1", "between elements: one for all operands, or as in { x = 2; y = 3; }",
     KSWEEP_TEXT_PARAMETER, .key = "strides"},
    {"offset", "0", "elements before the first, written the same way", KSWEEP_TEXT_PARAMETER,
     .key = "offsets"},
    {0},
};

static const ParameterRules rules[] = {
    {"stride", parse_strides, .fits = use_names, .always_identifies = true},
    {"offset", parse_offsets, .fits = use_names, .always_identifies = true},
    {0},
};

static bool check_name(const char *name, GError **error) {
    return (name && *name && !name[name_length(name)]) ||
           fail(error, "list names here, as in [\"gamma\", \"t\"]");
}

static bool check_names(const json_t *value, GError **error) {
    for (size_t i = 0; i < (json_is_array(value) ? json_array_size(value) : 1); i++)
        if (!check_name(text_at(value, i), error))
            return false;
    return true;
}

static bool check_scalars(const json_t *value, GError **error) {
    const char *name;
    json_t *given;
    double number;
    json_object_foreach((json_t *)value, name, given)
        if (!check_name(name, error) || !parse_number(member_text(value, name), &number, error))
            return fail_within(error, "%s: ", name);
    return json_is_object(value) || check_names(value, error);
}

static const Option options[] = {
    {"scalars",
     "names beside a, b, c, alpha and beta; or with values, as in { a = 2.5; gamma = 1; }",
     .check = check_scalars, use_names},
    {"vectors", "names that are not scalars after all", .check = check_names, use_names},
    {"device_scalars", "names of scalars that live in device memory", .check = check_names,
     use_names},
    {0},
};

static bool find_inputs(const json_t *value, const InputPlace *place, GPtrArray *inputs,
                        GError **error) {
    if (!json_is_string(value))
        return fail(error, "an expression is a text, as in \"z = a*x + b*y\"");
    g_autofree char *text = g_strdelimit(g_strdup(json_string_value(value)), "\t\r\n", ' ');
    g_autofree char *bare = g_strstrip(g_strdup(text));
    const Shorthand *shorthand = find_named(shorthands, "", bare, NULL);
    Expression expression;
    if (!expression_parse(shorthand ? bare : text, place->options, &expression, error))
        return false;
    const char *name = shorthand ? shorthand->name : bare;
    input_add(inputs, g_strdup(name), g_strdup(name))->details =
        json_pack("{si}", "traffic", MAX(vector_traffic(&expression), 1));
    return true;
}

static void list_inputs(GString *text) {
    g_string_append(text, "  Shorthands\n");
    for (const Shorthand *shorthand = shorthands; shorthand->name; shorthand++)
        g_string_append_printf(text, "    %-15s %s\n", shorthand->name, shorthand->text);
}

int vector_traffic(const Expression *expression) {
    return expression->vector_count + !expression->reduction;
}

static Cost estimate(Input *input, const char *const *values, const Precision *precision) {
    double one = g_ascii_strtod(values[AXIS_SIZE], NULL) * (double)precision->bytes;
    double stride = (double)slice_value(values[AXIS_STRIDE], "", 1);
    double bytes = one * member_number(input->details, "traffic") * stride;
    return (Cost){.bytes = bytes,
                  .device_memory = bytes + one,
                  .kernel_memory = one,
                  .load_seconds = 0.01 + 2e-10 * bytes};
}

static unsigned calls_of(const BuiltIn *library) {
    if (same(library->name, "cublas"))
        return CUBLAS_HAS;
    return same(library->name, "clblast") ? CLBLAST_HAS : CBLAS_HAS;
}

static bool suits(const BuiltIn *kernel, const char *const *values, const json_t *settings) {
    if (!kernel || !kernel->vendor)
        return true;
    Expression expression;
    return expression_parse(values[AXIS_INPUT], settings, &expression, NULL) &&
           chain_for(&expression, calls_of(kernel)).count > 0;
}

static void *no_memory(void *data) {
    return NULL;
}

static long tuned(const RunRequest *run, const char *name, long otherwise) {
    if (!json_object_get(run->tuning, name))
        return otherwise;
    return g_ascii_strtoll(member_text(run->tuning, name), NULL, 10);
}

static void generate(const RunRequest *run, bool anywhere, GPtrArray *builds) {
    const BuiltIn *kernel = run->built_in;
    Expression expression;
    if (kernel->vendor || !same(kernel->device, "cpu") ||
        !expression_parse(run->values[AXIS_INPUT], run->options, &expression, NULL))
        return;
    const Tuning usual = USUAL_CPU_TUNING;
    const Tuning tuning = {tuned(run, "WIDTH", usual.width), tuned(run, "BLOCK", usual.block),
                           tuned(run, "WORK", usual.work)};
    if (!tuning_suits_cpu(tuning))
        return;
    const Precision *precision = precision_find(run->values[AXIS_PRECISION], NULL);
    ksweep_vector outline = vector_outline(&expression, 1, run->values[AXIS_STRIDE]);
    g_autoptr(GPtrArray) passes =
        passes_for(&outline, same(kernel->name, "fused"), no_memory, NULL);
    FOR_EACH(const Pass, pass, passes)
        for (Isa isa = 0; isa < ISAS; isa++) {
            bool wanted = anywhere || isa == isa_widest();
            Build *build = wanted ? source_for_cpu(&pass->p, precision, tuning, isa) : NULL;
            if (build)
                g_ptr_array_add(builds, build);
        }
}

static const ksweep_metric_kind metrics[] = {{"elements", "Elements"}, {0}};

const Planning ksweep_planning = {
    .input_key = "expressions",
    .input_help = "texts such as \"z = a*x + b*y\" and \"r = sum(abs(x))\", or shorthands",
    .input_column = "expression",
    .find_inputs = find_inputs,
    .list_inputs = list_inputs,
    .rules = rules,
    .options = options,
    .kernels = kernels,
    .estimate = estimate,
    .suits = suits,
    .generate = generate};

KSWEEP_WORKLOAD(.name = "vector", .summary = "element-wise expressions and reductions",
                .parameters = parameters, .metrics = metrics, .raw = true,
                .describe = vector_describe, .fill = vector_fill, .check = vector_check,
                .save = vector_save, .release = vector_release);
