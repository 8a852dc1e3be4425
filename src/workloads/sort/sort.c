#include "workloads/sort/sort.h"

#include "base/text.h"

#define MOST_KEYS (INT64_C(1) << 40)

enum { AXIS_ORDER = CORE_AXES, AXIS_STAGE, AXIS_RUN_LENGTH, AXIS_WAYS, AXIS_PAYLOAD };

static const BuiltIn kernels[] = {
    {"qsort", "cpu", "qsort", true, "a copy, then the C library's qsort", NULL},
    {"merge", "cpu", "merge", false, "merge sort, with each pass shared evenly among threads",
     NULL},
    {"auto", "cpu", "auto", false, "our fastest: a vectorised quicksort, in buckets where it pays",
     TUNABLE("ISA"), .by_width = true},
    {"vqsort", "cpu", "vqsort", true, "a copy, then Highway's VQSort, on one thread",
     .by_width = true},
    {"ips4o", "cpu", "ips4o", true, "a copy, then IPS4o's parallel samplesort", .by_width = true},
    {"merge", "gpu", "ours", false, "tiles sorted on chip, then multi-way merge passes",
     TUNABLE("TILE", "PASS", "WAYS"), .by_width = true},
    {"auto", "gpu", "ours", false, "our fastest for the size: ranking, or a sample sort",
     TUNABLE("METHOD", "SAMPLES"), .by_width = true},
    {"cub-merge", "gpu", "cub", true, "CUB's DeviceMergeSort", .by_width = true},
    {"cub-radix", "gpu", "cub", true, "CUB's DeviceRadixSort", .by_width = true},
    {0},
};

static char *parse_order(const char *text, GError **error) {
    return parse_word(text, "order", (const char *const[]){"ascending", "descending", NULL}, error);
}

static char *parse_stage(const char *text, GError **error) {
    return parse_word(text, "stage", sort_stages, error);
}

static char *parse_run_length(const char *text, GError **error) {
    return parse_whole(text, 1, MOST_KEYS, error);
}

static char *parse_ways(const char *text, GError **error) {
    return parse_whole(text, 2, 8, error);
}

static char *parse_payload(const char *text, GError **error) {
    return parse_word(text, "payload", (const char *const[]){"none", "u32", "u64", NULL}, error);
}

static bool is_one_stage(const char *const *values) {
    return !same(values[AXIS_STAGE], "whole");
}

static bool is_pass(const char *const *values) {
    return same(values[AXIS_STAGE], "pass");
}

static const Axis axes[] = {
    {"orders", "order", "\"ascending\", \"descending\"", "ascending", parse_order},
    {"stages", "stage", "\"whole\", or one stage of `merge`: \"tiles\" or \"pass\"", "whole",
     parse_stage},
    {"run_lengths", "run_length", "of the tiles, or of the runs that a pass merges", "4096",
     parse_run_length, is_one_stage},
    {"ways", "ways", "runs that a pass merges into one, from 2 to 8", "2", parse_ways, is_pass},
    {"payloads", "payload", "what moves with each key: \"none\", \"u32\", \"u64\"", "none",
     parse_payload, .added_later = true},
    {0},
};

static bool find_inputs(const json_t *value, const InputPlace *place, GPtrArray *inputs,
                        GError **error) {
    const char *name = json_is_string(value) ? json_string_value(value) : "{}";
    guint before = inputs->len;
    for (const Distribution *distribution = distributions; distribution->name; distribution++)
        if (name_matches(name, distribution->name))
            input_add(inputs, g_strdup(distribution->name), g_strdup(distribution->name));
    return inputs->len > before || find_named(distributions, "distribution", name, error);
}

static void list_inputs(GString *text) {
    g_string_append(text, "  Distributions\n");
    for (const Distribution *distribution = distributions; distribution->name; distribution++)
        g_string_append_printf(text, "    %-15s %s\n", distribution->name, distribution->summary);
}

static Cost estimate(Input *input, const char *const *values, const Precision *precision) {
    enum { TYPICAL_PASSES = 8 };
    size_t pair_bytes = precision->bytes + sort_payload_bytes(values[AXIS_PAYLOAD]);
    double bytes = g_ascii_strtod(values[AXIS_SIZE], NULL) * (double)pair_bytes;
    return (Cost){.bytes = 2 * bytes * (is_one_stage(values) ? 1 : TYPICAL_PASSES),
                  .device_memory = 2 * bytes,
                  .kernel_memory = bytes,
                  .load_seconds = 1e-9 * bytes};
}

static bool suits(const BuiltIn *kernel, const char *const *values, const json_t *options) {
    if (!kernel)
        return true;
    bool pairs = sort_payload_bytes(values[AXIS_PAYLOAD]) > 0;
    if (!same(kernel->name, "merge"))
        return !is_one_stage(values);
    /* `merge` alone has stages. It takes no payloads, and on a GPU no integers. */
    return !pairs && (same(kernel->device, "cpu") || *values[AXIS_PRECISION] == 'f');
}

static void *load(const Request *request, json_t *facts, GError **error) {
    put_number(facts, "keys", (double)request->size);
    return g_strdup(request->id);
}

static const char *const facts[][2] = {{"keys", "Keys"}, {0}};

const Workload sort_workload = {
    .name = "sort",
    .summary = "keys, or pairs of a key and a payload, from one buffer into another",
    .input_key = "distributions",
    .input_help = "names or patterns, from the list below",
    .input_fallback = "uniform",
    .input_column = "distribution",
    .precisions = " f32 f64 u32 u64 i32 i64 ",
    .size_help = "keys",
    .largest_size = MOST_KEYS,
    .axes = axes,
    .kernels = kernels,
    .facts = facts,
    .rate = "keys_s",
    .rate_label = "Throughput (keys/s)",
    .find_inputs = find_inputs,
    .list_inputs = list_inputs,
    .estimate = estimate,
    .suits = suits,
    .load = load,
    .pose = sort_pose,
    .discard = sort_discard,
    .fill = sort_fill,
    .arguments = sort_arguments,
    .check = sort_check,
    .save = sort_save,
    .saved_extension = "txt",
};
