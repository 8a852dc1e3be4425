#include "cli/cli.h"
#include "device/isa.h"
#include "run/devices.h"

static void list_devices(const DeviceKind *kind, GString *text) {
    const char *problem;
    const json_t *devices = devices_of(kind, &problem);
    if (!json_array_size(devices))
        g_string_append_printf(text, "  %-8s unavailable: %s\n", kind->name,
                               *problem ? problem : "there is none");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        g_string_append_printf(text, "  %-8s %s, ", member_text(device, "id"),
                               member_text(device, "name"));
        if (kind == CPU)
            g_string_append(text, text_count(member_integer(device, "cores"), "core").text);
        else
            g_string_append(text, member_text(device, "target"));
        g_string_append_printf(text, ", %s of cache, %s of memory\n",
                               text_bytes(member_number(device, "cache_bytes")).text,
                               text_bytes(member_number(device, "memory_bytes")).text);
    }
}

static void list_peak(int threads, GString *text) {
    cpu_backend.settle(threads);
    const double in_f32 = cpu_backend.measure_peak(precision_find("f32", NULL), NULL);
    const double in_f64 = cpu_backend.measure_peak(precision_find("f64", NULL), NULL);
    g_string_append_printf(text, "\n           peak on %s: %.0f GFLOP/s in f32, %.0f in f64",
                           text_count(threads, "thread").text, 1e-9 * in_f32, 1e-9 * in_f64);
}

static void list_processor(GString *text) {
    g_string_append(text, "           instruction sets:");
    for (Isa isa = 0; isa < ISAS; isa++)
        if (isa_present(isa))
            g_string_append_printf(text, " %s", isa_name(isa));
    const int all = devices_threads("all");
    list_peak(1, text);
    if (all > 1)
        list_peak(all, text);
    g_string_append_c(text, '\n');
}

/* Why it cannot run here, or NULL. */
static const char *obstacle(const Workload *workload, const BuiltIn *kernel) {
    g_autofree char *object = kernel->file ? workload_kernel_path(workload, kernel, "f64") : NULL;
    const char *lack = workload->planning.lacks ? workload->planning.lacks(kernel) : NULL;
    if (lack)
        return lack;
    if (object && !g_file_test(object, G_FILE_TEST_EXISTS))
        return "not built";
    const DeviceKind *kind = find_named(device_kinds, "device", kernel->device, NULL);
    return json_array_size(devices_of(kind, NULL)) ? NULL : "no such device";
}

static void list_kernel(const Workload *workload, const BuiltIn *kernel, GString *text) {
    g_string_append_printf(text, "    %-15s %-6s %s", kernel->name, kernel->device,
                           kernel->summary);
    if (kernel->tunable) {
        g_autofree char *names = g_strjoinv(", ", (char **)kernel->tunable);
        g_string_append_printf(text, "; tune: %s", names);
    }
    const char *why = obstacle(workload, kernel);
    if (why)
        g_string_append_printf(text, " (unavailable: %s)", why);
    g_string_append_c(text, '\n');
}

static void list_setting(const char *key, const char *help, const char *fallback, GString *text) {
    g_autofree char *trimmed = g_strchomp(g_strdup(help));
    g_string_append_printf(text, "    %-18s %s", key, trimmed);
    if (fallback)
        g_string_append_printf(text, "; default: %s", fallback);
    g_string_append_c(text, '\n');
}

static void list_workload(const Workload *workload, GString *text) {
    g_string_append_printf(text, "\nWorkload %s: %s\n  Settings\n", workload->name,
                           workload->description.summary);
    for (const Axis *axis = workload->axes; axis < workload->axes + workload->axis_count; axis++)
        if (axis->key)
            list_setting(axis->key, axis->help, axis->fallback, text);
    for (const Option *option = workload->planning.options; option->key; option++) {
        const char *fallback = option->words ? option->words[0] : NULL;
        list_setting(option->key, option->help, fallback, text);
    }
    g_string_append(text, "  Kernels\n");
    for (const BuiltIn *kernel = workload->planning.kernels; kernel->name; kernel++)
        list_kernel(workload, kernel, text);
    if (workload->planning.list_inputs)
        workload->planning.list_inputs(text);
}

static int list(char **operands, GError **error) {
    g_autoptr(GString) text = g_string_new("Devices\n");
    for (const DeviceKind *kind = device_kinds; kind->name; kind++)
        devices_of(kind, NULL); /* before measuring narrows the cores that a worker would get */
    for (const DeviceKind *kind = device_kinds; kind->name; kind++) {
        list_devices(kind, text);
        if (kind == CPU)
            list_processor(text);
    }
    FOR_EACH(const Workload, workload, workloads_built_in())
        list_workload(workload, text);
    print(text);
    return EXIT_OK;
}

const CliCommand list_command = {
    "list", "",  "Show devices, workloads, kernels and their settings", "  ksweep list", 0, 0,
    NULL,   list};
