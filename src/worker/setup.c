#include "worker/setup.h"

#include "base/files.h"
#include "worker/python.h"

#include <dlfcn.h>
#include <math.h>

static void drop_matrix(Setup *setup) {
    g_clear_pointer(&setup->bench, bench_free);
    g_clear_pointer(&setup->matrix, matrix_input_free);
    g_clear_error(&setup->matrix_error);
    setup->matrix_key = setup->ordering_key = (Digest){""};
}

static void drop_workload(Setup *setup) {
    g_clear_pointer(&setup->bench, bench_free);
    if (setup->programs)
        setup->programs->forget();
    codec_clear(&description_layout, &setup->description);
    setup->programs = NULL;
    setup->plugin_path = NULL;
}

void setup_clear(Setup *setup) {
    drop_workload(setup);
    drop_matrix(setup);
    metrics_clear(&setup->ceilings);
}

bool setup_load_workload(Setup *setup, const Job *job, GError **error) {
    if (setup->plugin_path == job->plugin)
        return true;
    drop_workload(setup);
    activity_begin(setup->activity, ACTOR_WORKLOAD, "loading it");
    const Planning *planning = NULL;
    const char *declarations = "";
    setup->plugin = object_is_python(job->plugin)
                        ? python_workload_load(job->plugin, &declarations, error)
                        : workload_load(job->plugin, &planning, error);
    if (!setup->plugin ||
        !description_of(setup->plugin, planning != NULL, &setup->description, error))
        return false;
    setup->description.declarations = declarations;
    setup->programs = planning ? planning->programs : NULL;
    setup->plugin_path = job->plugin;
    return true;
}

static bool open_device(Setup *setup, const Job *job, GError **error) {
    int index;
    activity_begin(setup->activity, ACTOR_HARNESS, "opening the device");
    const DeviceKind *kind = device_parse(job->device, &index, error);
    const Backend *backend = kind ? backend_load(kind, error) : NULL;
    if (!backend || !backend->open(index, error))
        return false;
    setup->backend = backend;
    return true;
}

static bool reorder_matrix(Setup *setup, const Job *job, GError **error) {
    const char *ordering = member_text(job->axes, matrix_ordering_parameter.name);
    Digest key = digest_format("%s %ld", ordering, job->settings.seed);
    if (same(key.text, setup->ordering_key.text))
        return true;
    activity_begin(setup->activity, ACTOR_HARNESS, "reordering the input");
    g_clear_pointer(&setup->bench, bench_free);
    setup->backend->settle(0);
    bool done = matrix_input_reorder(setup->matrix, ordering, (uint64_t)job->settings.seed, error);
    setup->ordering_key = done ? key : (Digest){""};
    return done;
}

void setup_open_ahead(Setup *setup, const Job *job) {
    if (!open_device(setup, job, NULL))
        return;
    if (setup->backend->clock_tick)
        setup->backend->clock_tick();
    for (size_t i = 0; setup_load_workload(setup, job, NULL) && i < job->count; i++)
        dlopen(job->runs[i].object, RTLD_NOW | RTLD_NODELETE);
}

static bool load_matrix(Setup *setup, const Job *job, Group *group, GError **error) {
    const char *id = member_text(job->axes, "input"), *size = member_text(job->axes, "size");
    uint64_t seed = (uint64_t)job->settings.seed;
    const bool is_generated = !*job->path;
    Digest key = digest_format("%s %s %lu", id, size, is_generated ? seed : 0);
    if (!same(key.text, setup->matrix_key.text)) {
        activity_begin(setup->activity, ACTOR_HARNESS, "loading the input");
        drop_matrix(setup);
        setup->matrix_key = key;
        setup->backend->settle(0);
        double start = seconds_now();
        setup->matrix = matrix_input_load(id, job->path, g_ascii_strtoll(size, NULL, 10), seed,
                                          &setup->matrix_error);
        group->load_s = seconds_now() - start;
    }
    if (!setup->matrix) {
        g_propagate_error(error, g_error_copy(setup->matrix_error));
        return false;
    }
    bool reordered = reorder_matrix(setup, job, error);
    matrix_input_report(setup->matrix, &group->facts);
    json_decref(group->labels);
    group->labels = matrix_input_labels(setup->matrix);
    return reordered;
}

/* Hot and cold cases share their operands. Thread counts do not, since pages go to the memory that
 * is nearest to the thread that touches them first. */
static Digest bench_key_of(const Job *job) {
    g_autoptr(json_t) axes = json_copy(job->axes);
    json_object_del(axes, "cache");
    json_object_update(axes, job->values);
    return digest_format("%s %ld %d", digest_json(axes).text, job->settings.seed,
                         job->settings.measure.guards);
}

static bool make_bench(Setup *setup, const Job *job, GError **error) {
    int index;
    g_autoptr(json_t) values = json_copy(job->axes);
    json_object_update(values, job->values);
    const ProblemRequest request = {
        .plugin = setup->plugin,
        .description = &setup->description,
        .precision = precision_find(member_text(job->axes, "precision"), NULL),
        .device = device_parse(job->device, &index, NULL)->name,
        .seed = (uint64_t)job->settings.seed,
        .values = values,
        .matrix = setup->description.takes_matrices ? setup->matrix : NULL};
    g_clear_pointer(&setup->bench, bench_free);
    setup->bench_key = bench_key_of(job);
    setup->backend->settle(0);
    setup->bench =
        bench_new(setup->backend, &request, job->settings.measure.guards, setup->activity, error);
    return setup->bench != NULL;
}

bool setup_for_job(Setup *setup, const Job *job, Group *group, GError **error) {
    if (!setup->backend && !open_device(setup, job, error))
        return false;
    if (!setup->description.takes_matrices && setup->matrix)
        drop_matrix(setup);
    if (setup->description.takes_matrices && !load_matrix(setup, job, group, error))
        return false;
    bool is_ready = setup->bench && same(bench_key_of(job).text, setup->bench_key.text);
    if (!is_ready && !make_bench(setup, job, error))
        return false;
    setup->backend->settle((int)job->threads);
    const Problem *problem = setup->bench->problem;
    metrics_set_all(&group->facts, &problem->facts);
    group->flops = problem->c.flops > 0 ? problem->c.flops : NAN;
    group->bytes = problem->c.bytes;
    group->arithmetic = problem->c.compute_bound;
    return true;
}
