#include "workloads/sort/sort.h"

#include "base/text.h"
#include "workloads/sort/cpu/highway.h"

#define MOST_KEYS (INT64_C(1) << 40)

enum { AXIS_ORDER = CORE_AXES, AXIS_STAGE, AXIS_RUN_LENGTH, AXIS_WAYS, AXIS_PAYLOAD };

static const BuiltIn kernels[] = {
    {"qsort", "cpu", "qsort", true, "a copy, then the C library's qsort", NULL},
    {"merge", "cpu", "merge", false, "merge sort, with each pass shared evenly among threads",
     NULL},
    {"auto", "cpu", "ours", false, "our fastest: a vectorised quicksort, in buckets where it pays",
     TUNABLE("ISA"), .by_width = true},
    {"vqsort", "cpu", "vqsort", true, "a copy, then Highway's VQSort, on one thread",
     .by_width = true, .opens = HIGHWAY_LIBRARY},
    {"ips4o", "cpu", "ips4o", true, "a copy, then IPS4o's parallel samplesort", .by_width = true},
    {"merge", "gpu", "ours", false, "tiles sorted on chip, then multi-way merge passes",
     TUNABLE("TILE", "PASS", "WAYS"), .by_width = true},
    {"auto", "gpu", "ours", false, "our fastest for the size: ranking, or a sample sort",
     TUNABLE("METHOD", "SAMPLES"), .by_width = true},
    {"cub-merge", "gpu", "cub", true, "CUB's DeviceMergeSort", .by_width = true},
    {"cub-radix", "gpu", "cub", true, "CUB's DeviceRadixSort", .by_width = true},
    {0},
};

static bool is_one_stage(const char *const *values) {
    return !same(values[AXIS_STAGE], "whole");
}

static bool is_pass(const char *const *values) {
    return same(values[AXIS_STAGE], "pass");
}

static const ksweep_parameter parameters[] = {
    {"size", NULL, "keys", .least = 1, .most = MOST_KEYS, .key = "sizes"},
    {"order", "ascending", "\"ascending\", \"descending\"", .choices = "ascending descending",
     .key = "orders"},
    {"stage", "whole", "\"whole\", or one stage of `merge`: \"tiles\" or \"pass\"",
     .choices = "whole tiles pass", .key = "stages"},
    {"run_length", "4096", "of the tiles, or of the runs that a pass merges", .least = 1,
     .most = MOST_KEYS, .key = "run_lengths"},
    {"ways", "2", "runs that a pass merges into one, from 2 to 8", .least = 2, .most = 8},
    {"payload", "none", "what moves with each key: \"none\", \"u32\", \"u64\"",
     .choices = "none u32 u64", .key = "payloads"},
    {0},
};

static const ParameterRules rules[] = {
    {"order", .always_identifies = true},
    {"stage", .always_identifies = true},
    {"run_length", .applies = is_one_stage, .always_identifies = true},
    {"ways", .applies = is_pass, .always_identifies = true},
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

static const ksweep_metric_kind metrics[] = {{"keys", "Keys"}, {0}};

const Planning ksweep_planning = {.input_key = "distributions",
                                  .input_help = "names or patterns, from the list below",
                                  .input_fallback = "uniform",
                                  .input_column = "distribution",
                                  .find_inputs = find_inputs,
                                  .list_inputs = list_inputs,
                                  .rules = rules,
                                  .kernels = kernels,
                                  .estimate = estimate,
                                  .suits = suits};

KSWEEP_WORKLOAD(.name = "sort",
                .summary = "keys, or pairs of a key and a payload, from one buffer into another",
                .precisions = "f32 f64 u32 u64 i32 i64", .parameters = parameters,
                .metrics = metrics, .throughput = "keys_s",
                .throughput_label = "Throughput (keys/s)", .raw = true, .describe = sort_describe,
                .fill = sort_fill, .check = sort_check, .save = sort_save, .release = sort_release);
