#include "cli/cli.h"
#include "run/build.h"
#include "run/devices.h"

static void list_devices(const DeviceKind *kind, GString *text) {
    const char *problem;
    const json_t *devices = devices_of(kind, &problem);
    if (!json_array_size(devices))
        g_string_append_printf(text, "  %-7s unavailable: %s\n", kind->name,
                               *problem ? problem : "there is none");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        g_string_append_printf(text, "  %-7s %s, ", member_text(device, "id"),
                               member_text(device, "name"));
        g_string_append(text, kind == CPU ? text_count(member_integer(device, "cores"), "core").text
                                          : member_text(device, "target"));
        g_string_append_printf(text, ", %s of cache, %s of memory\n",
                               text_bytes(member_number(device, "cache_bytes")).text,
                               text_bytes(member_number(device, "memory_bytes")).text);
    }
}

static void list_kernel(const Workload *workload, const BuiltIn *kernel, GString *text) {
    g_autofree char *object = built_in_path(workload, kernel, "f64");
    g_autofree char *tunable = kernel->tunable ? g_strjoinv(", ", (char **)kernel->tunable) : NULL;
    bool has_device =
        json_array_size(devices_of(find_named(device_kinds, "device", kernel->device, NULL), NULL));
    g_string_append_printf(text, "    %-15s %-4s %s%s%s", kernel->name, kernel->device,
                           kernel->summary, tunable ? "; tune: " : "", tunable ? tunable : "");
    g_string_append(text, !g_file_test(object, G_FILE_TEST_EXISTS) ? " (unavailable: not built)\n"
                          : has_device                             ? "\n"
                                       : " (unavailable: no such device)\n");
}

static void list_workload(const Workload *workload, GString *text) {
    g_string_append_printf(text, "\nWorkload %s: %s\n  Settings\n    %-11s %s\n", workload->name,
                           workload->summary, workload->input_key, workload->input_help);
    for (size_t i = AXIS_INPUT + 1; sweep_axis(workload, i); i++) {
        const Axis *axis = sweep_axis(workload, i);
        g_string_append_printf(text, "    %-11s %s%s%s\n", axis->key, axis->help,
                               axis->fallback ? "; default: " : "",
                               axis->fallback ? axis->fallback : "");
    }
    for (const Option *option = workload->options; option->key; option++)
        g_string_append_printf(text, "    %-11s %s; default: %s\n", option->key, option->help,
                               option->words[0]);
    g_string_append(text, "  Kernels\n");
    for (const BuiltIn *kernel = workload->kernels; kernel->name; kernel++)
        list_kernel(workload, kernel, text);
    g_string_append(text, "  Generators\n");
    workload->list_inputs(text);
}

static int list(char **operands, GError **error) {
    g_autoptr(GString) text = g_string_new("Devices\n");
    for (const DeviceKind *kind = device_kinds; kind->name; kind++)
        list_devices(kind, text);
    for (const Workload *const *workload = workloads; *workload; workload++)
        list_workload(*workload, text);
    print(text);
    return EXIT_OK;
}

const CliCommand list_command = {
    "list", "",  "Show devices, workloads, kernels and their settings", "  ksweep list", 0, 0,
    NULL,   list};
