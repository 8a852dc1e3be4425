#include "run/devices.h"

#include "base/text.h"
#include "device/cores.h"
#include "run/link.h"

enum { PATIENCE_SECONDS = 120 };

static json_t *ask_worker(JobKind kind, const char *subject) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Job) job = job_new(kind);
    job->device = job->path = subject;
    json_t *reply = link_ask(NULL, job, PATIENCE_SECONDS, &error);
    if (reply)
        return reply;
    return json_pack("{s[] ss+}", "devices", "problem",
                     "the driver did not answer: ", error->message);
}

const json_t *devices_of(const DeviceKind *kind, const char **problem) {
    static json_t *found;
    found = found ? found : json_object();
    json_t *reply = json_object_get(found, kind->name), *description;
    if (!reply) {
        reply = kind == CPU ? json_pack("{so}", "devices", cpu_backend.describe(NULL))
                            : ask_worker(JOB_DESCRIBE_DEVICES, kind->name);
        json_object_set_new(found, kind->name, reply);
        size_t index;
        json_array_foreach(json_object_get(reply, "devices"), index, description) {
            json_t *id =
                kind == CPU ? json_string(kind->name) : json_sprintf("%s:%zu", kind->name, index);
            json_object_set_new(description, "id", id);
        }
    }
    if (problem)
        *problem = member_text(reply, "problem");
    return json_object_get(reply, "devices");
}

bool devices_include(const DeviceKind *kind) {
    return json_array_size(devices_of(kind, NULL)) > 0;
}

int devices_threads(const char *value) {
    if (!value)
        return 0;
    return same(value, "all") ? cores_count()
                              : (int)MIN(g_ascii_strtoll(value, NULL, 10), INT32_MAX);
}

const char *devices_library(const char *file) {
    static json_t *found;
    found = found ? found : json_object();
    if (!json_object_get(found, file))
        json_object_set_new(found, file, ask_worker(JOB_IDENTIFY_LIBRARY, file));
    return member_text(json_object_get(found, file), "identity");
}
