/* The worker's loop, and its answers to each kind of job. */
#include "worker/worker.h"

#include "base/files.h"
#include "base/process.h"
#include "base/resources.h"
#include "base/text.h"
#include "device/cores.h"
#include "device/library.h"
#include "worker/functions.h"
#include "worker/processes.h"
#include "worker/python.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static json_t *describe_devices(const Job *job) {
    g_autoptr(GError) error = NULL;
    const Backend *backend =
        backend_load(find_named(device_kinds, "device", job->device, NULL), &error);
    json_t *devices = backend ? backend->describe(&error) : NULL;
    json_t *reply = json_pack("{so}", "devices", devices ? devices : json_array());
    put_text(reply, "problem", error ? error->message : NULL);
    return reply;
}

static json_t *describe_workload(Setup *setup, const Job *job) {
    g_autoptr(GError) error = NULL;
    json_t *reply = json_object();
    if (setup_load_workload(setup, job, &error))
        json_object_set_new(reply, "description",
                            codec_encode(&description_layout, &setup->description));
    else
        put_text(reply, "problem", error->message);
    return reply;
}

static void reserve_cores(const Setup *setup, const Job *job, Group *group) {
    activity_begin(setup->activity, ACTOR_HARNESS, "waiting for cores");
    if (!cores_reserve((int)job->threads))
        group->flags = flags_add(group->flags, "shared-cpu");
    if (cores_are_mixed((int)job->threads))
        group->flags = flags_add(group->flags, "mixed-cores");
}

static bool run_job(Setup *setup, const Job *job, Group *group, GError **error) {
    if (job->threads > usable_processors())
        return fail_as(error, ERROR_SKIPPED, "it needs %ld threads, and this process may use %s",
                       job->threads, text_count(usable_processors(), "processor").text);
    python_import_libraries(job, setup->activity);
    if (!setup_load_workload(setup, job, error))
        return false;
    if (job->threads && job->kind == JOB_MEASURE)
        reserve_cores(setup, job, group);
    if (setup->programs) {
        processes_measure(job, setup, group);
        return true;
    }
    if (!setup_for_job(setup, job, group, error))
        return false;
    functions_measure(job, setup, group);
    return true;
}

/* Sets *last if the worker can take no further job. */
static json_t *measure(Setup *setup, const Job *job, bool *last) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Group) group = group_new(job->count);
    if (!run_job(setup, job, group, &error))
        for (size_t i = 0; i < group->count; i++)
            result_set_error(&group->results[i], error);
    cores_release();
    *last = *group->lost || group->worn;
    return codec_encode(&group_layout, group);
}

static json_t *answer(Setup *setup, const Job *job, bool *last) {
    switch (job->kind) {
    case JOB_DESCRIBE_DEVICES:
        return describe_devices(job);
    case JOB_IDENTIFY_LIBRARY:
        return json_pack("{ss}", "identity", library_identity(job->path).text);
    case JOB_DESCRIBE_WORKLOAD:
        return describe_workload(setup, job);
    default:
        return measure(setup, job, last);
    }
}

/* A kernel's crash should leave no core file, and its greed should cost only this process. */
static void become_expendable(void) {
    ignore_stop_signals();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    write_all(score, "1000", 4);
    close(score);
    setvbuf(stdout, NULL, _IOLBF, 0);
    fcntl(WORKER_SOCKET, F_SETFD, FD_CLOEXEC);
}

int worker_main(void) {
    Activity *activity =
        mmap(NULL, sizeof *activity, PROT_READ | PROT_WRITE, MAP_SHARED, WORKER_ACTIVITY, 0);
    FILE *socket = activity == MAP_FAILED ? NULL : fdopen(WORKER_SOCKET, "r");
    if (!socket)
        return 2;
    become_expendable();
    cores_count(); /* before anything narrows the affinity mask */
    Setup setup = {activity};
    const pid_t worker = getpid();
    json_t *message;
    while ((message = json_loadf(socket, JSON_DISABLE_EOF_CHECK, NULL))) {
        g_autoptr(Job) job = g_new(Job, 1);
        codec_decode(&job_layout, message, job);
        json_decref(message);
        if (job->kind == JOB_OPEN_DEVICE) {
            setup_open_ahead(&setup, job);
            continue;
        }
        bool last = false;
        g_autoptr(json_t) reply = answer(&setup, job, &last);
        g_autoptr(GString) line = g_string_new(NULL);
        json_append_line(line, reply);
        bool forked = getpid() != worker; /* by a kernel, and its child has come all this way */
        if (forked || !write_all(WORKER_SOCKET, line->str, line->len) || last)
            _exit(1);
    }
    setup_clear(&setup);
    fclose(socket);
    return 0;
}
