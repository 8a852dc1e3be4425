#include "device/device.h"

#include "base/files.h"
#include "base/text.h"

const DeviceKind device_kinds[] = {
    {"cpu", NULL, 3e10, 1e11},
    {"gpu", "cuda", 1e12, 1e13},
    {"opencl", "opencl", 1e11, 1e12},
    {0},
};

const Backend *backend_load(const DeviceKind *kind, GError **error) {
    if (!kind->module)
        return &cpu_backend;
    const Backend *(*get)(void);
    *(void **)&get = module_symbol(kind->module, "backend", error);
    return get ? get() : NULL;
}

const DeviceKind *device_parse(const char *text, int *index, GError **error) {
    const char *colon = strchr(text, ':');
    g_autofree char *name = g_strndup(text, colon ? (size_t)(colon - text) : strlen(text));
    const DeviceKind *kind = find_named(device_kinds, "device", name, error);
    int64_t number = -1;
    if (kind == CPU && colon) {
        error_set(error, ERROR_USAGE,
                  "\"cpu\" takes no number; use `threads` to choose how much of it");
        return NULL;
    }
    if (!kind || (colon && !parse_count(colon + 1, 0, 1023, &number, error)))
        return NULL;
    *index = (int)number;
    return kind;
}

void restore_operands(const Backend *backend, const Restore *restore) {
    for (size_t i = 0; i < restore->count; i++)
        backend->copy(restore->copies[i].to, restore->copies[i].from, restore->copies[i].bytes);
}
